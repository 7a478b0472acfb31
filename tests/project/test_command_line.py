import json

import numpy as np
from support import ROOT, run_cli

import fuzzyforge


def test_a_failure_under_json_is_one_json_document_too(tmp_path):
    done = run_cli("generate", tmp_path / "absent.toml", "-o", tmp_path, "--json")
    assert done.returncode == 2
    assert json.loads(done.stdout) == {"passed": False, "error": done.stderr.strip()}
    assert "absent.toml" in done.stderr


def test_other_columns_can_stand_for_a_controllers_variables(tmp_path):
    square = ROOT / "examples/textbook/square.toml"
    (tmp_path / "log.csv").write_text("x,side,area\n0,5,25\n0,5,25\n")
    assert run_cli("eval", square, tmp_path / "log.csv", "--inputs", "side", "--seed", 1).stdout == "y\n25.0\n25.0\n"
    assert run_cli("generate", square, "-o", tmp_path, "--seed", 1).returncode == 0
    words = ["verify", square, "--code", tmp_path, "--table", tmp_path / "log.csv", "--inputs", "side", "--outputs"]
    assert "RMSE 0 in float, 0 in C" in run_cli(*words, "area").stdout
    assert run_cli(*words, "absent").returncode == 2


def test_python_functions_take_numpy_values(tmp_path):
    square = ROOT / "examples/textbook/square.toml"
    generated = fuzzyforge.generate(square, tmp_path, raw={"x": np.array([0, 1023])}, layouts="cmake")
    assert generated.interface.inputs[0].raw_max == 1023
    assert (tmp_path / "CMakeLists.txt").exists()
    assert fuzzyforge.explain(square, np.array([5.0])).readings[0].value == 5
