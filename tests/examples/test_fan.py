import runpy

import numpy as np
import pytest
from support import ROOT

FAN = ROOT / "examples" / "fan"


def test_the_script_reproduces_the_shipped_table(capsys):
    runpy.run_path(FAN / "make_table.py", run_name="__main__")
    assert capsys.readouterr().out == (FAN / "fan.csv").read_text()


def test_the_heat_sink_matches_hand_arithmetic():
    # At full flow and 25 degC: 10.06 g/s, Re 31,040, h 35.2 W/(m2 K), fins 90.6% efficient, NTU 0.209.
    sink_to_air = runpy.run_path(FAN / "make_table.py")["sink_to_air"]
    assert sink_to_air(100, 25) == pytest.approx(0.523, abs=0.002)


def test_the_fan_never_slows_for_hotter_air_or_more_power():
    duty = np.loadtxt(FAN / "fan.csv", delimiter=",", skiprows=1)[:, 2].reshape(15, 21)
    assert (np.diff(duty, axis=0) >= 0).all()
    assert (np.diff(duty, axis=1) >= 0).all()
    assert (duty.min(), duty.max()) == (15, 100)
