"""`build`, from a table and from a plant."""

import json
import re
import tempfile
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from support import ROOT

import fuzzyforge
from fuzzyforge.api import build as building
from fuzzyforge.api import generate as generating
from fuzzyforge.cli.main import main
from fuzzyforge.codegen.verification.host import compile_controller
from fuzzyforge.tuner.errors import CheckFailedError, FuzzyforgeError, InputError
from fuzzyforge.tuner.formats import controller_text, read_controller

QUICK = {"effort": 0.1, "report": False}
PLANT = """sample_time = 1.0
plant = { numerator = [0.8], denominator = [20, 1] }
sensor = { range = [0, 100] }
actuator = { range = [0, 100] }
scenario = [{ setpoint = 40, duration = 100 }]
"""


def table(last=10):
    x = np.linspace(0, last, 101)
    return {"x": x, "y": np.abs(x - 4)}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_a_table_becomes_a_controller_c_that_follows_it_and_a_page(tmp_path, capsys):
    np.savetxt("vee.log.csv", np.column_stack(list(table().values())), delimiter=",", header="x,y", comments="")
    assert main(["build", "vee.log.csv", "-o", "out", "--effort", "0.3", "--layout", "cmake"]) == 0
    verdict = capsys.readouterr().out
    for words in ("held-out", "1 count = ", "worst difference", "on the table's 101 rows", "vee.toml"):
        assert words in verdict
    assert {"vee.toml", "vee.c", "vee.h", "vee.json", "vee.html", "CMakeLists.txt"} <= {
        path.name for path in (tmp_path / "out").iterdir()
    }
    (x,), (y,) = (json.loads((tmp_path / "out/vee.json").read_text())[side] for side in ("inputs", "outputs"))
    with compile_controller("out", "vee") as compiled:
        counts = compiled.run([[round((value - x["offset"]) / x["scale"])] for value in (1, 9)])[0]
    assert counts[:, 0] * y["scale"] + y["offset"] == pytest.approx([3, 5], abs=0.1)
    assert fuzzyforge.verify("out/vee.toml", "out").passed


def test_new_data_may_not_change_the_interface_but_tuning_from_the_old_controller_keeps_it(tmp_path):
    first = fuzzyforge.build(table(), "out", name="vee", **QUICK)
    before = [path.read_bytes() for path in first.files]
    with pytest.raises(CheckFailedError, match="the interface would change") as refusal:
        fuzzyforge.build(table(40), "out", name="vee", **QUICK)
    assert read_controller(refusal.value.kept, []).inputs[0].range == (0, 40)
    assert [path.read_bytes() for path in first.files] == before
    again = fuzzyforge.build(table(40), "out", start="out/vee.toml", **QUICK)
    assert again.as_json()["inputs"] == first.as_json()["inputs"]


@pytest.mark.parametrize(
    ("options", "compiler", "words"),
    [
        ({"output": "mine.toml"}, "", "a folder is needed"),
        ({"output": ".", "name": "mine"}, "", "did not generate"),
        ({"output": "out", "tolerance": 5}, "", "the tolerance"),
        ({"output": "out", "layouts": ["floppy"]}, "", "not a layout"),
        ({"output": "out"}, "no-such-cc", "not installed"),
    ],
)
def test_what_would_stop_the_job_is_found_before_the_tuning(tmp_path, monkeypatch, options, compiler, words):
    (tmp_path / "mine.toml").write_text("# The user's own.\n")
    monkeypatch.setenv("CC", compiler)
    monkeypatch.setattr(building, "tune", lambda *_, **__: pytest.fail("the tuning started"))
    with pytest.raises(FuzzyforgeError, match=words):
        fuzzyforge.build(table(), **options)


@pytest.mark.parametrize(
    ("rows", "words"),
    [(None, "bad.csv"), ("1,2\n2,oops\n3,5\n4,6\n5,9\n", "bad.csv:3"), ("1,2\n2,2\n4,2\n", "constant|same|never")],
)
def test_a_bad_table_gets_one_message_and_no_folder(tmp_path, capsys, rows, words):
    if rows:
        (tmp_path / "bad.csv").write_text(f"x,y\n{rows}")
    assert main(["build", "bad.csv", "-o", "out"]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert re.search(words, message)
    assert not (tmp_path / "out").exists()


def test_a_plant_gives_a_loop_whose_step_function_is_verified_too(tmp_path, capsys):
    (tmp_path / "lag.toml").write_text(PLANT)
    assert main(["build", "--plant", "lag.toml", "-o", "out", "--structure", "pi", "--generations", "3"]) == 0
    assert re.search(r"lag_step every 1 s\n +sensor +int16_t +0\.\.100", capsys.readouterr().out)
    assert fuzzyforge.verify("out/lag.toml", "out", exhaustive=False).verdict.checks["loop"] is None
    source = tmp_path / "out/lag.c"
    source.write_text(re.sub(r"(lag_step\([^)]*\)\s*\{)", r"\1 setpoint ^= 64;", source.read_text()))
    assert "lag_step" in fuzzyforge.verify("out/lag.toml", "out", exhaustive=False).verdict.checks["loop"]
    header = tmp_path / "out/lag.h"
    header.write_text(re.sub(r"(define LAG_(SENSOR_SCALE|SAMPLE_TIME)) .*", r"\1 (3.0)", header.read_text()))
    problem = fuzzyforge.verify("out/lag.toml", "out").verdict.checks["interface"]
    assert "LAG_SENSOR_SCALE is 3" in problem
    assert "LAG_SAMPLE_TIME is 3" in problem


def test_a_loop_that_breaks_a_limit_exits_1_and_gives_no_c(tmp_path, capsys):
    # Full drive takes 14 s to reach the set-point.
    (tmp_path / "lag.toml").write_text(PLANT + "operating_range = [10, 60]\ncost = { settling_time = 2 }\n")
    assert (
        main(["build", "--plant", "lag.toml", "-o", "out", "--structure", "pi", "--generations", "2", "--no-report"])
        == 1
    )
    errors = capsys.readouterr().err
    assert "nothing was written" in errors
    assert not list(tmp_path.glob("out/*"))
    assert read_controller(re.search(r"is kept in (.*);", errors)[1], []).loop.sample_time == 1


def test_a_refused_plant_build_keeps_the_controller_that_tune_gives(tmp_path, capsys):
    (tmp_path / "lag.toml").write_text(PLANT)
    first = fuzzyforge.generate(ROOT / "examples/textbook/square.toml", "out", name="lag")
    before = {path: path.read_bytes() for path in first.files}
    assert main(["build", "--plant", "lag.toml", "-o", "out", "--structure", "pi", "--generations", "3", "--json"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert "the interface would change" in result["error"]
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
    tuned = fuzzyforge.tune(plant="lag.toml", structure="pi", generations=3)
    assert Path(result["kept"]).read_text() == controller_text(tuned.controller)
    assert main(["generate", result["kept"], "-o", "out", "--new-interface"]) == 0


def test_a_loop_whose_c_fails_its_check_is_kept(tmp_path, monkeypatch):
    (tmp_path / "lag.toml").write_text(PLANT)
    monkeypatch.setattr(generating, "plans", lambda *_: ())
    with pytest.raises(CheckFailedError) as refusal:
        fuzzyforge.build(plant="lag.toml", output="out", structure="pi", generations=1)
    assert read_controller(refusal.value.kept, []).name == "lag"


@pytest.mark.parametrize(("stop", "code"), [(OSError(28, "No space left on device"), 2), (KeyboardInterrupt(), 130)])
def test_a_full_disk_or_ctrl_c_after_the_tuning_keeps_the_controller(monkeypatch, capsys, stop, code):
    monkeypatch.setattr(building, "write_files", Mock(side_effect=stop))
    assert main(["build", str(ROOT / "examples/textbook/square.csv"), "-o", "out", "--no-report"]) == code
    assert read_controller(re.search(r"is kept in (.*);", capsys.readouterr().err)[1], []).name == "square"


def test_an_edited_controller_file_is_not_built_over_but_can_be_tuned_on(tmp_path):
    table, written = ROOT / "examples/textbook/square.csv", tmp_path / "square.toml"
    for _ in range(2):
        fuzzyforge.build(table, tmp_path, report=False)
    written.write_text(edited := written.read_text().replace("[inputs.x]", '[inputs.x]\nunit = "cm"'))
    with pytest.raises(InputError, match="has been edited"):
        fuzzyforge.build(table, tmp_path, report=False)
    assert written.read_text() == edited
    assert fuzzyforge.build(table, tmp_path, start=written, report=False).controller.inputs[0].unit == "cm"
