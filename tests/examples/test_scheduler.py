import io
import subprocess

import numpy as np
import pytest
from support import ROOT, require_tool

import fuzzyforge

EXAMPLE = ROOT / "examples" / "scheduler"
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scheduler")
    result = fuzzyforge.generate(EXAMPLE / "scheduler.fis", folder)
    assert {finding.kind for finding in result.findings} == {"unreachable"}
    return folder


@pytest.fixture(scope="module")
def response(generated):
    require_tool("cc")
    sources = [EXAMPLE / "demo.c", EXAMPLE / "pid.c", generated / "scheduler.c"]
    subprocess.run(["cc", *STRICT, f"-I{generated}", *sources, "-o", generated / "demo"], check=True)
    printed = subprocess.run([generated / "demo"], check=True, capture_output=True, text=True).stdout
    return np.loadtxt(io.StringIO(printed), delimiter=",", skiprows=1).T


def test_the_motor_reaches_its_set_point_and_shrugs_off_the_load(response):
    time, setpoint, speed, duty = response
    assert speed.max() < 1.02 * 1500
    assert np.abs(speed - setpoint)[(time % 2) >= 1.5].max() < 5
    # Half of the top speed takes half of the duty, and the load takes 20% more.
    assert (duty[199], duty[-1]) == pytest.approx((50, 70), abs=0.5)


def test_the_integer_pid_follows_the_same_law_in_floats(response):
    speeds = np.floor(response[2] + 0.5)
    rates = [0.0]
    for change in -np.diff(speeds) * 100:
        rates.append((rates[-1] + change) / 2)
    rows = {"error": 1500 - speeds, "rate": np.array(rates)}
    integral, duties = 0.0, []
    for error, rate, (kp, ki, kd) in zip(*rows.values(), fuzzyforge.eval(EXAMPLE / "scheduler.fis", rows), strict=True):
        wanted = kp * error + integral + ki * error / 100 + kd * rate
        duties.append(np.clip(wanted, 0, 100))
        integral += ki * error / 100 * (duties[-1] == wanted)
    # The printed speed is rounded twice, and one rpm moves the derivative term by 0.3%.
    assert np.abs(duties - response[3]).max() < 0.6


def test_no_float_reaches_a_cortex_m0(generated):
    require_tool("arm-none-eabi-gcc", "arm-none-eabi-nm")
    command = ["arm-none-eabi-gcc", "-mcpu=cortex-m0", "-Os", *STRICT, f"-I{generated}", "-c", EXAMPLE / "pid.c"]
    subprocess.run(command, check=True, cwd=generated)
    needed = subprocess.run(["arm-none-eabi-nm", "-u", generated / "pid.o"], capture_output=True, text=True).stdout
    assert "scheduler_eval" in needed
    assert not any(helper in needed for helper in ("__aeabi_d", "__aeabi_f", "2d", "2f"))
