import re

from support import ROOT


def test_every_guarantee_names_tests_that_exist():
    sources = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/test_*.py"))
    rows = re.findall(r"^\| \d+ \|.*", (ROOT / "docs/guarantees.md").read_text("utf-8"), re.MULTILINE)
    named = [re.findall(r"`(test_\w+)`", row) for row in rows]
    assert named and all(named)
    assert [name for names in named for name in names if f"def {name}(" not in sources] == []
