import json
import os

import numpy as np
from support import ROOT, require_tool, run_cli

import fuzzyforge
from fuzzyforge.tuner.formats import controller_text

SQUARE = ROOT / "examples/textbook/square.toml"


def test_a_failure_under_json_is_one_json_document_too(tmp_path):
    done = run_cli("generate", tmp_path / "absent.toml", "-o", tmp_path, "--json")
    assert done.returncode == 2
    assert json.loads(done.stdout) == {"passed": False, "error": done.stderr.strip()}
    assert "absent.toml" in done.stderr


def test_other_columns_can_stand_for_a_controllers_variables(tmp_path):
    (tmp_path / "log.csv").write_text("x,side,area\n0,5,25\n0,5,25\n")
    assert run_cli("eval", SQUARE, tmp_path / "log.csv", "--inputs", "side", "--seed", 1).stdout == "y\n25.0\n25.0\n"
    assert run_cli("generate", SQUARE, "-o", tmp_path, "--seed", 1).returncode == 0
    words = ["verify", SQUARE, "--code", tmp_path, "--table", tmp_path / "log.csv", "--inputs", "side", "--outputs"]
    assert "RMSE 0 in float, 0 in C" in run_cli(*words, "area").stdout
    assert run_cli(*words, "absent").returncode == 2


def test_python_functions_take_numpy_values(tmp_path):
    generated = fuzzyforge.generate(SQUARE, tmp_path, raw={"x": np.array([0, 1023])}, layouts="cmake")
    assert generated.interface.inputs[0].raw_max == 1023
    assert (tmp_path / "CMakeLists.txt").exists()
    assert fuzzyforge.explain(SQUARE, np.array([5.0])).inputs[0].value == 5


def test_eval_keeps_a_row_whatever_its_output_column_holds():
    done = run_cli("eval", SQUARE, "-", input="y,x\n1,5\n,5\nsoon,5\n")
    assert done.stdout.split() == ["y", "25.0", "25.0", "25.0"]


def test_an_option_may_stand_between_positional_arguments():
    assert json.loads(run_cli("explain", SQUARE, "--json", "x=5").stdout)["inputs"][0]["value"] == 5


def test_a_legal_name_keeps_its_capitals_and_cpp_can_verify_it(tmp_path):
    require_tool("g++")
    done = run_cli("generate", SQUARE, "-o", tmp_path, "--name", "BigFan", env=os.environ | {"CC": "g++"})
    assert done.returncode == 0, done.stderr
    assert "uint8_t BigFan_eval(" in (tmp_path / "BigFan.h").read_text()
    assert run_cli("verify", SQUARE, "--code", tmp_path, "--junit", tmp_path / "BigFan.c").returncode == 2
    assert run_cli("verify", SQUARE, "--code", tmp_path).returncode == 0


def test_a_valid_bound_that_no_count_can_pass_is_noted(tmp_path):
    guarded = SQUARE.read_text().replace("[inputs.x]", "[inputs.x]\nvalid = [0, 5]\nraw = [0, 32767]")
    (tmp_path / "guarded.toml").write_text(guarded)
    assert "that fault cannot show" in fuzzyforge.generate(tmp_path / "guarded.toml", tmp_path).notes[0]


def test_build_checks_the_c_on_another_table(tmp_path):
    (tmp_path / "other.csv").write_text("x,y\n1.5,2.25\n2.5,6.25\n")
    words = ["build", SQUARE.with_suffix(".csv"), "--from", SQUARE, "--table", tmp_path / "other.csv", "-o", tmp_path]
    assert "on the table's 2 rows" in run_cli(*words).stdout


def test_a_self_test_in_the_folder_follows_the_new_c(tmp_path):
    fuzzyforge.generate(SQUARE, tmp_path / "kept", layouts=["self-test"])
    fuzzyforge.generate(SQUARE, tmp_path / "kept", raw={"x": (0, 100)}, new_interface=True)
    fuzzyforge.generate(SQUARE, tmp_path / "fresh", raw={"x": (0, 100)}, layouts=["self-test"])
    kept, fresh = ((tmp_path / each / "selftest/square_selftest.h").read_text() for each in ("kept", "fresh"))
    assert kept == fresh


def test_tune_takes_numpy_numbers_as_it_takes_pythons():
    table = SQUARE.with_suffix(".csv")
    plain = fuzzyforge.tune(table, seed=3, terms=3, ranges={"x": (0, 8)})
    numpy = fuzzyforge.tune(table, seed=np.int64(3), terms=np.int64(3), ranges={"x": np.array([0, 8])})
    assert controller_text(numpy.controller) == controller_text(plain.controller)
