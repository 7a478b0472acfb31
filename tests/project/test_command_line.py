import json

from support import run_cli


def test_a_failure_under_json_is_one_json_document_too(tmp_path):
    done = run_cli("generate", tmp_path / "absent.toml", "-o", tmp_path, "--json")
    assert done.returncode == 2
    assert json.loads(done.stdout) == {"passed": False, "error": done.stderr.strip()}
    assert "absent.toml" in done.stderr
