"""Builds each example plant with five seeds, and times the simulator beside pyfuzzylite. Prints Markdown.

    python benchmarks/plants.py [--only builds|speed] [--seeds N] [--peer-python PATH]

pyfuzzylite is GPL and needs an older NumPy, so it runs in a process and an environment of its own. Without
--peer-python, one is made in a temporary folder.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import timeit
import venv
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from fuzzyforge.codegen.verification.host import compile_controller
from fuzzyforge.tuner.evaluator.law import float_law
from fuzzyforge.tuner.fitting.constraints import Constraints, Freedom
from fuzzyforge.tuner.formats import controller_text
from fuzzyforge.tuner.loop.families import Table
from fuzzyforge.tuner.loop.judges import PlantJudge
from fuzzyforge.tuner.loop.plant import Plant, Scenario
from fuzzyforge.tuner.loop.plant_file import read_plant
from fuzzyforge.tuner.loop.plant_source import plant_settings
from fuzzyforge.tuner.loop.scenarios import corner_scenarios
from fuzzyforge.tuner.loop.structures import rule_table, wired
from fuzzyforge.tuner.model.loop import Loop

HERE = Path(__file__).resolve().parent
PLANTS = [HERE.parent / "examples/plants" / name for name in ("heater.toml", "motor.py", "tank.py")]
SATURATED_STEPS = 1_000_000
POPULATION = 32


def stays_saturated(folder: Path, name: str) -> bool:
    """A million steps at each limit, with any overflow a crash."""
    with compile_controller(folder, name, ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]) as compiled:
        sensor, actuator = compiled.description.loop_fields
        inset = (sensor.raw_max - sensor.raw_min) // 20
        low, high, resets = sensor.raw_min + inset, sensor.raw_max - inset, np.arange(SATURATED_STEPS) == 0
        return all(
            (compiled.replay(np.tile(step, (SATURATED_STEPS, 1)), resets, 0).outputs[1000:] == limit).all()
            for step, limit in (((high, low), actuator.raw_max), ((low, high), actuator.raw_min))
        )


def build(plant: Path, seed: int) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        command = [
            sys.executable,
            "-m",
            "fuzzyforge",
            "build",
            "--plant",
            plant,
            "-o",
            folder,
            "--seed",
            seed,
            "--json",
        ]
        began, cpu_before = time.perf_counter(), sum(os.times()[2:4])
        done = subprocess.run(list(map(str, command)), capture_output=True, check=True)
        seconds, cpu = time.perf_counter() - began, sum(os.times()[2:4]) - cpu_before
        tuning = json.loads(done.stdout)["tuning"]
        shipped, floats, pid = (tuning["performance"][label] for label in ("C", "float", "PID"))
        count = json.loads(Path(folder, f"{plant.stem}.json").read_text())["loop"]["sensor"]["scale"]
        figures = {
            "seconds": seconds,
            "CPU seconds": cpu,
            "cost / PID's": shipped["cost"] / pid["cost"],
            "C's cost from float's, %": abs(shipped["cost"] / floats["cost"] - 1) * 100,
            "offset, counts": shipped["offset"] / abs(count),
            "overshoot, %": shipped["overshoot"],
            "overflows": float(not stays_saturated(Path(folder), plant.stem)),
        }
    print(plant.name, seed, tuning["structure"], figures, file=sys.stderr)
    return figures


def print_builds(seeds: int) -> None:
    runs = {plant.stem: [build(plant, seed) for seed in range(seeds)] for plant in PLANTS}
    print(f"| Median (worst) of {seeds} seeds | {' | '.join(runs)} |\n|---|{'---|' * len(runs)}")
    for figure in runs[PLANTS[0].stem][0]:
        values = ([run[figure] for run in each] for each in runs.values())
        print(f"| {figure} | {' | '.join(f'{median(each):.3g} ({max(each):.3g})' for each in values)} |")


def peer_python(folder: Path) -> str:
    venv.create(folder / "peer", with_pip=True)
    python = str(folder / "peer" / ("Scripts" if os.name == "nt" else "bin") / "python")
    subprocess.run([python, "-m", "pip", "install", "--quiet", "pyfuzzylite"], check=True)
    return python


def print_speed(python: str | None) -> None:
    """Both sides run the same 25-rule fuzzy PID on the heater, which their equal IAE shows."""
    plant = read_plant(plant_settings(PLANTS[0], []))
    assert isinstance(plant, Plant)
    pid = Loop(sample_time=plant.sample_time, sensor=plant.sensor, actuator=plant.actuator, kp=2.4, ki=0.02, kd=10)
    controller = wired(rule_table("heater", "pid", 5), "pid", pid, 50)
    assert controller.loop is not None
    alone = PlantJudge(plant, [Scenario(setpoint=60, duration=700, noise=0.0)])
    judge, family = (
        PlantJudge(plant, corner_scenarios(plant, np.random.default_rng(0))),
        Table(controller, Constraints(odd=True), Freedom()),
    )
    population = family.space.encode(
        family.start + family.steps * np.random.default_rng(0).normal(size=(POPULATION, len(family.start)))
    )
    with TemporaryDirectory() as folder:
        rules = Path(folder, "heater.fll")
        rules.write_text(controller_text(replace(controller, loop=None), ".fll"))
        gains = [wire.gain for wire in controller.loop.inputs + controller.loop.outputs]
        command = [python or peer_python(Path(folder)), HERE / "plants_peer.py", rules, *gains, controller.loop.ki]
        peer = json.loads(subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout)
    print("\n| Simulator | Control steps a CPU second | Times pyfuzzylite | IAE |\n|---|---|---|---|")
    print(f"| pyfuzzylite {peer['version']} in a Python loop | {peer['rate']:,.0f} | 1 | {peer['iae']:.1f} |")
    lanes, iae = POPULATION * len(judge.simulator.scenarios), alone.scores(float_law(controller)).iae[0, 0]
    for label, steps, run, shown in (
        ("one loop alone", alone.simulator.samples, lambda: alone.scores(float_law(controller)), f"{iae:.1f}"),
        (
            f"a generation of tuning, {lanes} loops",
            lanes * judge.simulator.samples,
            lambda: judge(family, population),
            "",
        ),
    ):
        rate = steps / median(timeit.repeat(run, number=1, repeat=5, timer=time.process_time))
        print(f"| fuzzyforge, {label} | {rate:,.0f} | {rate / peer['rate']:,.0f} | {shown} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=("builds", "speed"))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--peer-python", metavar="PATH", help="a Python that has pyfuzzylite")
    arguments = parser.parse_args()
    if arguments.only != "speed":
        print_builds(arguments.seeds)
    if arguments.only != "builds":
        print_speed(arguments.peer_python)


if __name__ == "__main__":
    main()
