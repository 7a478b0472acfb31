import json

import pytest
from support import ROOT, run_cli

import fuzzyforge
from fuzzyforge.tuner.errors import InputError

FAN = ROOT / "examples" / "fan" / "fan.toml"
GUARDED = """
format = 1
name = "guarded"
kind = "sugeno"
rules = ['if "air temp" is cold then y is low and z is low', 'if "air temp" is hot then y is high and z is high']
[inputs."air temp"]
range = [0, 10]
valid = [-5, 15]
terms.cold = { triangle = [0, 0, 4] }
terms.hot = { triangle = [6, 10, 10] }
[outputs.y]
range = [0, 8]
default = 3
failsafe = 8
terms.low = { constant = 1 }
terms.high = { constant = 7 }
[outputs.z]
range = [0, 8]
hold = true
terms.low = { constant = 1 }
terms.high = { constant = 7 }
"""


@pytest.fixture
def guarded(tmp_path):
    (tmp_path / "guarded.toml").write_text(GUARDED)
    return tmp_path / "guarded.toml"


def test_degrees_and_strengths_match_hand_arithmetic():
    result = fuzzyforge.explain(FAN, ambient=31, power=55)
    assert result.inputs[0].degrees == pytest.approx({"cool": 0, "warm": 0.8, "hot": 0.2})
    assert result.inputs[1].degrees == pytest.approx({"light": 0, "medium": 0.6, "heavy": 0.4})
    assert [rule.number for rule in result.rules] == [5, 6, 8, 9]
    assert [rule.strength for rule in result.rules] == pytest.approx([0.6, 0.4, 0.2, 0.2])


def test_one_rule_gives_its_triangles_centroid_in_float_and_in_c():
    done = run_cli("explain", FAN, "ambient=27.5", "power=70", "--raw", "duty=0:1000", "--json")
    (duty,) = json.loads(done.stdout)["outputs"]
    assert duty["value"] == pytest.approx((35 + 70 + 100) / 3)
    assert (duty["count"], duty["c_value"]) == (683, pytest.approx(68.3))


def test_the_terminal_shows_each_stage():
    shown = run_cli("explain", FAN, "power=-1", "ambient=10").stdout
    assert "power = -1 W, clamped to 20" in shown
    assert "1  rule 1  if ambient is cool and power is light then duty is idle" in shown
    assert "float 11.6667 %" in shown
    assert "C CLAMPED" in shown


def test_a_gap_gives_the_default_or_holds(guarded):
    result = fuzzyforge.explain(guarded, {"air temp": 5})
    assert (result.rules, result.flags, result.c_flags) == ((), 2, 2)
    assert [(each.fallback, each.value, each.c_value) for each in result.outputs] == [("default", 3, 3), ("held", 4, 4)]


def test_a_broken_sensor_gives_the_failsafe_and_fires_no_rule(guarded):
    result = fuzzyforge.explain(guarded, AIR_TEMP=-1e9)
    assert result.rules == ()
    assert (result.outputs[0].fallback, result.outputs[0].c_value, result.c_flags & 4) == ("failsafe", 8, 4)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"ambient": 20}, r"there is none for power \(20..70\)"),
        ({"ambient": 20, "watts": 1}, 'no input "watts"; the inputs are ambient, power'),
        ({"ambient": 20, "power": float("nan")}, "must be a finite number"),
        ({"ambient": 20, "Ambient": 21}, "given twice"),
    ],
)
def test_bad_values_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        fuzzyforge.explain(FAN, values)


@pytest.mark.parametrize("words", [["ambient=hot", "power=1"], ["power=1", "ambient=1", "power=2"], []])
def test_bad_arguments_exit_2_without_a_traceback(words):
    done = run_cli("explain", FAN, *words)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
