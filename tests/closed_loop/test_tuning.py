"""Whole runs, on plants that are quick to simulate."""

import json
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from closed_loop.loops import QUICK, QUICK_TOML
from distributed import Client, LocalCluster
from support import ROOT, heed_ctrl_c, run_cli, run_tool
from targets.catalogue import grid_controller

import fuzzyforge
from fuzzyforge.cli.plant import plant_lines
from fuzzyforge.codegen.interface import plan_interface
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator import evaluate
from fuzzyforge.tuner.formats import controller_text

OWN_LOOP = """import random
sample_time, sensor, actuator = 1.0, {"range": [0, 100]}, {"range": [0, 50]}
def cost(controller, seed):
    level, total, setpoint = 30.0, 0.0, random.Random(seed).uniform(40, 50)
    controller.reset(level, 15)
    for _ in range(12):
        if (u := controller.step(setpoint, level)) > 45:
            raise RuntimeError("the solver gave up")
        level += (2 * u - level) / 10
        total += abs(setpoint - level) / (setpoint - 30)
    return total
"""


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    """A plant file, and the controller that an unbroken run on one core gives."""
    path = tmp_path_factory.mktemp("serial") / "rig.toml"
    path.write_text(QUICK_TOML)
    return path, controller_text(fuzzyforge.tune(plant=path, generations=4).controller)


def test_the_tank_builds_with_one_command_and_beats_the_pid_by_40_per_cent(tmp_path):
    done = run_cli("build", "--plant", ROOT / "examples/plants/tank.py", "-o", tmp_path, "--json")
    assert done.returncode == 0, done.stderr
    tuning = json.loads(done.stdout)["tuning"]
    shipped, floats, pid = (tuning["performance"][label] for label in ("C", "float", "PID"))
    assert tuning["structure"] == "scheduled"
    assert tuning["evaluations"]["pid"] >= tuning["evaluations"]["fuzzy"]
    assert shipped["cost"] <= 0.6 * pid["cost"]
    assert shipped["cost"] == pytest.approx(floats["cost"], rel=0.01)
    assert shipped["offset"] <= 100 / 4095
    assert run_cli("verify", tmp_path / "tank.toml", "--code", tmp_path).returncode == 0
    assert list(tmp_path.glob("*.checkpoint")) == []


def test_a_linear_plant_ties_with_the_pid_and_its_margins_are_the_stability_limits():
    result = fuzzyforge.tune(plant=QUICK, structure="scheduled")
    pid, figures = result.pid, result.performance["PID"]
    assert result.passed
    assert result.performance["C"].cost <= 1.02 * figures.cost
    # The gain at which the sampled loop's phase reaches -180 degrees, from its transfer functions.
    z = np.exp(1j * np.linspace(0.05, 1.5, 3000))
    rate = (1 - 1 / z) / (1 + pid.filter_time * (1 - 1 / z))
    loop = (pid.kp + pid.ki / (1 - 1 / z) + pid.kd * rate) * 2 * (1 - np.exp(-0.1)) / (z - np.exp(-0.1)) / z**2
    limit = 1 / abs(loop[np.argmax(np.unwrap(np.angle(loop)) < -np.pi)])
    assert 0.75 * limit <= figures.gain_margin <= 1.2 * limit


def test_the_verdict_says_when_the_pid_wins_and_a_loop_that_cannot_settle_exits_1(tmp_path):
    (tmp_path / "rig.toml").write_text(QUICK_TOML)
    done = run_cli("tune", "--plant", "rig.toml", "--structure", "pd", "--generations", 3, cwd=tmp_path)
    assert done.returncode == 1
    assert "The classical PID wins" in done.stdout
    assert "it does not settle" in done.stdout


def test_a_limit_that_no_controller_could_keep_fails_on_the_users_own_scenario():
    result = fuzzyforge.tune(plant=QUICK | {"cost": {"settling_time": 2}}, structure="scheduled", generations=1)
    assert "(30 to 50)" in result.failures[0]


@pytest.mark.parametrize(
    ("model", "actuator"),
    [
        ({"numerator": [-2], "denominator": [10, 1], "output_offset": 90}, [0, 50]),
        ({"numerator": [0.2], "denominator": [2, 1, 0]}, [-20, 20]),
        ({"numerator": [2], "denominator": [20, -1], "output_offset": 40}, [-50, 50]),
    ],
    ids=["cooler", "integrating", "unstable"],
)
def test_the_direction_and_the_gains_are_found_for_any_kind_of_plant(model, actuator):
    plant = QUICK | {"plant": model, "actuator": {"range": actuator}}
    result = fuzzyforge.tune(plant=plant, structure="scheduled", generations=8)
    assert result.failures == ()
    assert result.controller.loop.reverse == (model["numerator"][0] < 0)


def test_constraints_hold_on_the_tuned_rules():
    options = {"monotone": {"error": "rising", "rate": "rising"}, "pins": [{"error": 1, "rate": 1, "drive": 0.9}]}
    controller = fuzzyforge.tune(plant=QUICK, terms=3, generations=2, **options).controller
    axis = np.linspace(-1, 1, 41)
    surface = evaluate(controller, np.dstack(np.meshgrid(axis, axis)).reshape(-1, 2)).outputs.reshape(41, 41)
    assert min(np.diff(surface, axis=0).min(), np.diff(surface, axis=1).min()) >= -1e-9
    assert surface == pytest.approx(-surface[::-1, ::-1], abs=1e-9)
    assert surface[-1, -1] == pytest.approx(0.9)


def test_the_users_own_controller_keeps_its_interface_and_is_scored_beside_the_new_one():
    own = grid_controller(kind="mamdani")
    first = fuzzyforge.tune(plant=QUICK, start=own, structure="pid", generations=4, lock=["rate"])
    assert replace(first.given, loop=None) == own
    assert first.controller.inputs[1] == own.inputs[1]
    assert [each.as_json() for each in plan_interface(first.controller).inputs] == [
        each.as_json() for each in plan_interface(own).inputs
    ]
    assert any("your controller" in line.lower() for line in plant_lines(first))
    again = fuzzyforge.tune(plant=QUICK, start=first.controller, generations=1)
    assert again.given == first.controller
    assert again.performance["given"].cost == first.performance["float"].cost


def test_a_controller_that_fits_no_structure_is_refused():
    with pytest.raises(InputError, match=r"add a \[loop\]"):
        fuzzyforge.tune(plant=QUICK, start=grid_controller(inputs=("a", "b", "c")))


def test_the_users_own_cost_is_tuned_past_its_failures_and_is_given_the_c(tmp_path):
    (tmp_path / "rig.py").write_text(OWN_LOOP)
    costs = fuzzyforge.tune(plant=tmp_path / "rig.py", structure="scheduled", generations=4).performance
    # An output that never moves costs 12.
    assert costs["C"].cost < 3
    assert costs["C"].cost != costs["float"].cost
    assert costs["C"].cost == pytest.approx(costs["float"].cost, rel=0.01)


def test_a_cost_alone_tunes_a_controller_with_no_loop():
    def cost(controller):
        return (controller(5, 0) - 20) ** 2

    result = fuzzyforge.tune(plant={"cost": cost}, start=grid_controller())
    assert result.controller.loop is None
    assert result.performance["given"].cost == pytest.approx(30**2)
    assert result.performance["C"].cost < 1


def test_worker_processes_give_the_serial_result(serial):
    assert controller_text(fuzzyforge.tune(plant=serial[0], generations=4, workers=2).controller) == serial[1]


# Python 3.12 and later warn of a fork when this prints more than 1.
COUNT_THREADS_AT_FORKS = """import os, sys, threading
from fuzzyforge.cli.main import main
os.register_at_fork(before=lambda: print("threads at a fork:", threading.active_count(), flush=True))
"""


@pytest.mark.parametrize(
    "setting",
    ["sys.stderr.isatty = lambda: True", "threading.Thread(target=threading.Event().wait, daemon=True).start()"],
    ids=["with a progress bar", "in a threaded program"],
)
def test_workers_are_not_forked_beside_a_thread(serial, tmp_path, setting):
    script = f"{COUNT_THREADS_AT_FORKS}{setting}\nsys.exit(main())"
    options = ["--plant", serial[0], "-o", tmp_path / "rig.toml", "--generations", 4, "--workers", 2]
    done = run_tool(sys.executable, "-c", script, "tune", *options)
    assert set(re.findall(r"threads at a fork: (\d+)", done.stdout)) <= {"1"}
    assert "Traceback" not in done.stderr
    assert (tmp_path / "rig.toml").read_text() == serial[1]


def test_a_dask_cluster_gives_the_serial_result_with_no_copy_of_the_file(tmp_path):
    path = tmp_path / "rig.py"
    path.write_text(OWN_LOOP)
    options = {"plant": path, "structure": "pid", "generations": 1}
    expected = fuzzyforge.tune(**options).controller
    # With no dashboard the scheduler still serves HTTP, by default on a fixed port.
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    workers = {"n_workers": 2, "threads_per_worker": 1, "local_directory": tmp_path}
    with LocalCluster(dashboard_address=None, **loopback, **workers) as cluster, Client(cluster) as client:
        executor = client.get_executor(pure=False)
        tuned = fuzzyforge.tune(**options, executor=executor, progress=lambda _: path.unlink(missing_ok=True))
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 100
    assert controller_text(tuned.controller) == controller_text(expected)


def stopped_run(plant, output, stop):
    command = [sys.executable, "-m", "fuzzyforge", "tune", "--plant", plant, "-o", output, "--generations", "4"]
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as process:
        while process.poll() is None and not (checkpoint.exists() and checkpoint.read_text().count("\n") > 12):
            time.sleep(0.002)
        process.send_signal(stop)
        return checkpoint, process.communicate()[1]


def test_resuming_after_a_kill_gives_the_unbroken_result_and_repeats_no_work(serial, tmp_path):
    checkpoint, _ = stopped_run(serial[0], output := tmp_path / "rig.toml", signal.SIGKILL)
    assert not output.exists()
    checkpoint.write_text(saved := checkpoint.read_text()[:-9])
    with pytest.raises(InputError, match="another plant or other options"):
        fuzzyforge.tune(plant=serial[0], output=output, generations=4, seed=1, resume=True)
    seen = []
    fuzzyforge.tune(
        plant=serial[0],
        output=output,
        generations=4,
        resume=True,
        progress=lambda _: seen.append(checkpoint.read_text()),
    )
    assert seen[:8] == [saved] * 8
    assert output.read_text() == serial[1]
    assert not checkpoint.exists()


def test_ctrl_c_keeps_the_best_so_far_and_the_checkpoint(serial, tmp_path):
    checkpoint, errors = stopped_run(serial[0], tmp_path / "rig.toml", signal.SIGINT)
    assert "--resume goes on from here" in errors
    assert checkpoint.exists() and (tmp_path / "rig.toml").exists()


def test_a_file_that_is_not_a_checkpoint_is_left_alone(serial):
    with pytest.raises(InputError):
        fuzzyforge.tune(plant=serial[0], checkpoint=serial[0])
    assert serial[0].read_text() == QUICK_TOML
