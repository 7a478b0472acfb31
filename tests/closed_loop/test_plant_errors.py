"""A mistake in a plant file gets one message, at the user's line."""

import re

import control
import pytest
from closed_loop.loops import QUICK, QUICK_TOML, plant_of
from scipy import signal
from support import run_cli

import fuzzyforge
from fuzzyforge.tuner.errors import CheckFailedError, InputError

PYTHON = """sample_time = 1.0
sensor = {"range": [0, 100]}
actuator = dict(range=(0, 50))
scenario = [
    {"setpoint": 40, "duration": 70},
]
initial_state = 0.0
def step(level, u, dt):
    inflow = 2 * u
    return level + dt * (inflow - level) / 10
"""
OWN_COST = PYTHON[: PYTHON.index("scenario")] + "def cost(controller):\n    return controller.step(1, 0)\n"
MISTAKES = [
    (QUICK_TOML, "numerator = [2]", "numerator = [1, 2, 3]", "2: the transfer function is improper"),
    (QUICK_TOML, "sample_time = 1.0\n", "", "1: sample_time is missing"),
    (QUICK_TOML, "sample_time = 1.0", "sample_time = 0", "1: sample_time must be above 0"),
    (QUICK_TOML, "sample_time = 1.0", "sample_time = 1e-6", "5: 70 s is 70000000 samples"),
    (QUICK_TOML, "dead_time", "deadtime", '2: unknown key "deadtime"; did you mean "dead_time"'),
    (QUICK_TOML, "dead_time = 2", "dead_time = -2", "2: dead_time must be 0 or more"),
    (QUICK_TOML, "[10, 1]", "[0, 0]", "2: neither the numerator nor the denominator can be zero"),
    (QUICK_TOML, "[10, 1]", "[10, nan]", "2: denominator must be a list of finite numbers"),
    (QUICK_TOML, "[10, 1]", "[1, -5000]", "2: the plant grows without bound"),
    (QUICK_TOML, "numerator = [2]", "numerator = [2, 0]", "5: no steady input holds the plant at 30"),
    (QUICK_TOML, "numerator = [2], denominator = [10, 1]", "a = [[1, 2]], b = [1], c = [1]", "2: with one input"),
    (QUICK_TOML, "[0, 100]", "[100, 0]", '3: input "sensor": its range 100..0 must rise'),
    (QUICK_TOML, "setpoint = 50", "setpoint = 500", "5: 500 is outside the sensor's range"),
    (QUICK_TOML, "70 }]", '70 }]\ncost.kind = "rms"', '6: cost.kind cannot be "rms"'),
    (QUICK_TOML, "70 }]", "70 }]\nspread.gain = 20", "6: the spread of gain is a share below 1"),
    (PYTHON, "2 * u", "2 * flow", "9: NameError: name 'flow' is not defined"),
    (PYTHON, "2 * u", "2 * u / 0", "9: ZeroDivisionError"),
    (PYTHON, "2 * u", "2 * (u", "9: SyntaxError"),
    (PYTHON, "initial_state = 0.0", "import no_such_module", "7: ModuleNotFoundError"),
    (PYTHON, "initial_state = 0.0", "", "8: initial_state is missing"),
    (PYTHON, "    return level", "    level", "8: TypeError: step must return the next state"),
    (PYTHON, '"duration": 70', '"duration": "70"', "5: scenario.duration must be a number"),
    (PYTHON, "(0, 50)", "(0, 50, 1)", "3: actuator.range must be two numbers"),
    (OWN_COST, "controller.step(1, 0)", "1 / 0", "5: ZeroDivisionError"),
    (OWN_COST, "controller.step(1, 0)", "controller.stop()", "5: AttributeError"),
    (OWN_COST, "controller.step(1, 0)", '"low"', "4: cost must return one number"),
]


@pytest.mark.parametrize(("text", "old", "new", "message"), MISTAKES, ids=[each[-1] for each in MISTAKES])
def test_a_mistake_is_named_with_its_line(text, old, new, message, tmp_path):
    path = tmp_path / ("rig.toml" if text is QUICK_TOML else "rig.py")
    path.write_text(text.replace(old, new))
    with pytest.raises(InputError, match=re.escape(f"{path}:{message}")):
        fuzzyforge.tune(plant=path)


def test_the_command_exits_2_with_no_traceback_and_leaves_nothing(tmp_path):
    (tmp_path / "rig.py").write_text(PYTHON.replace("2 * u", "2 * flow"))
    done = run_cli("build", "--plant", "rig.py", "-o", "out", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (2, "rig.py:9: NameError: name 'flow' is not defined\n")
    assert [path.name for path in tmp_path.iterdir()] == ["rig.py"]


def test_a_set_point_that_the_actuator_cannot_hold_fails_before_any_tuning():
    with pytest.raises(CheckFailedError, match="holding 50 takes an output of 25, and the actuator has 0 to 20"):
        plant_of(actuator={"range": [0, 20]})


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (control.tf([1, 0, 0], [1, 1]), "improper"),
        (signal.lti([1, 0, 0], [1, 1]), "improper"),
        (control.tf([1], [1, -0.5], 0.1), "own sample time is 0.1"),
        (control.tf([[[1], [1]]], [[[1, 1], [1, 2]]]), "one input and one output"),
        ("heater", "not a transfer function"),
    ],
)
def test_a_model_that_cannot_be_simulated_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        fuzzyforge.tune(plant=QUICK | {"plant": model})
