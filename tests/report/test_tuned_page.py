"""The pages that need a tuning run."""

import json
from html import unescape

import pytest
from support import ROOT, run_cli

FAN = ROOT / "examples" / "fan"
PLANT = """
sample_time = {}
plant = {{ numerator = [1], denominator = [10, 1], dead_time = 1 }}
sensor = {{ name = "level", unit = "cm", range = [0, 100] }}
actuator = {{ name = "valve", unit = "%", range = [0, 100] }}
scenario = [{{ setpoint = 40, duration = 100 }}]
"""


def text_of(path):
    return unescape(path.read_text("utf-8"))


def test_builds_page_shows_the_tuning_and_is_the_same_every_time(tmp_path):
    options = [FAN / "fan.csv", "--from", FAN / "fan.toml", "--generations", 4]
    done = run_cli("build", *options, "-o", tmp_path / "one")
    run_cli("build", *options, "-o", tmp_path / "two")
    page = text_of(tmp_path / "one" / "fan.html")
    assert page == text_of(tmp_path / "two" / "fan.html")
    assert next(line for line in done.stdout.splitlines() if "linear fit" in line) in page
    for part in ("before tuning dashed", "Convergence", "Residuals of duty", "White dots are the table's rows"):
        assert part in page
    assert "Cost on simulated chips" not in page


@pytest.fixture(scope="module")
def built_loop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    (folder / "tank.toml").write_text(PLANT.format(1))
    done = run_cli("build", "--plant", "tank.toml", "--structure", "pi", "--generations", 8, "-o", "out", cwd=folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


def test_a_plants_page_has_step_responses_beside_the_pids(built_loop):
    page = text_of(built_loop / "out" / "tank.html")
    for label in ("time [s]", "level [cm]", "valve [%]", "set point", "PID", "C", "float"):
        assert f">{label}</text>" in page


def test_report_runs_a_loop_on_its_plant(built_loop):
    done = run_cli("report", "out/tank.toml", "--plant", "tank.toml", "-o", "again.html", "--json", cwd=built_loop)
    assert {cost["function"] for cost in json.loads(done.stdout)["costs"]} <= {"tank_step"}
    assert ">set point</text>" in text_of(built_loop / "again.html")


def test_report_refuses_a_plant_that_the_controller_cannot_run_in(built_loop):
    (built_loop / "faster.toml").write_text(PLANT.format(0.5))
    for controller, cause in (("out/tank.toml", "sample time is 1 s"), (FAN / "fan.toml", "has no loop")):
        done = run_cli("report", controller, "--plant", "faster.toml", "-o", "refused.html", cwd=built_loop)
        assert (done.returncode, cause in done.stderr) == (2, True)
    assert not (built_loop / "refused.html").exists()
