"""The tuner's accuracy and time on the public tables, beside its peers. It prints the tables of docs/tuning.md.

    python benchmarks/tuner.py accuracy ablation mamdani build million
    python benchmarks/tuner.py anfis pygad --peers ENV/bin/python

The peers need an environment of their own: `python -m venv ENV && ENV/bin/pip install anfis-toolbox pygad pyfuzzylite`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np

import fuzzyforge
from fuzzyforge.tuner.evaluator import evaluate
from fuzzyforge.tuner.formats import read_controller
from fuzzyforge.tuner.model import Controller

HERE = Path(__file__).resolve().parent
TABLES = HERE.parent.parent / "shared" / "tables"
# Test RMSE from the tables' README: the best triangles, the linear fit, and anfis-toolbox with its CPU seconds.
PUBLISHED = {
    "hahn1": (0.236, 3.03, 0.236, 0.5),
    "gasfurnace": (0.697, 0.823, 0.697, 2.8),
    "ele1": (670, 690, 2322, 4.5),
    "ele2": (75.4, 166, 75.4, 16.3),
    "plastic": (1.561, 1.58, 1.561, 12.8),
    "mackeyglass": (0.00288, 0.0959, 0.00288, 16.1),
    "ccpp": (3.98, 4.54, 3.98, 14.0),
    "airfoil": (2.61, 4.57, 2.61, 13.3),
}
PYGAD_PUBLISHED = {"gasfurnace": 1.46, "ele2": 584}
# Reference controllers whose surfaces make tables. The training rows get noise, as a share of the output's span.
SAMPLED = ("pd7_sugeno", "pd3_mamdani", "pd7_mamdani")
SAMPLED_ROWS = 2000
SAMPLED_NOISE = 0.002
WAYS: dict[str, dict[str, Any]] = {"First guess": {"generations": 0}, "GA": {}, "PSO": {"method": "pso"}}
Table = Iterator[Sequence[object]]


@cache
def split(name: str) -> tuple[Path | dict[str, Any], Any]:
    """The table to tune, and the rows to test on."""
    if name in PUBLISHED:
        return TABLES / f"{name}.train.csv", np.loadtxt(TABLES / f"{name}.test.csv", delimiter=",", skiprows=1)
    controller, rng = read_controller(TABLES.parent / "controllers" / f"{name}.fll", []), np.random.default_rng(0)
    inputs = np.column_stack([rng.uniform(*each.range, 2 * SAMPLED_ROWS) for each in controller.inputs])
    train, test = np.split(np.hstack([inputs, evaluate(controller, inputs).outputs]), 2)
    train[:, -1] += rng.normal(0, SAMPLED_NOISE * controller.outputs[0].span, SAMPLED_ROWS)
    return {each.name: train[:, at] for at, each in enumerate((*controller.inputs, *controller.outputs))}, test


def once(name: str, **options: Any) -> tuple[Controller, dict[str, float]]:
    """Time is that of the Python function, as it is for the peers."""
    (table, test), began = split(name), time.process_time()
    result: Any = fuzzyforge.tune(table, **options)
    seconds = time.process_time() - began
    misses = evaluate(result.controller, test[:, :-1]).outputs[:, 0] - test[:, -1]
    return result.controller, {"rmse": float(np.sqrt(np.mean(misses**2))), "seconds": seconds, "flash": result.flash}


def medians(runs: Sequence[dict[str, float]]) -> dict[str, float]:
    return {key: median(run[key] for run in runs) for key in runs[0]}


@cache
def tuned(name: str, seeds: int, **options: Any) -> dict[str, float]:
    return medians([once(name, seed=seed, **options)[1] for seed in range(seeds)])


def against_even(name: str, seed: int) -> dict[str, float]:
    """Each way's error over that of evenly spaced triangles, all with as many as the default run chose."""
    controller, default = once(name, seed=seed)
    terms = {each.name: len(each.terms) for each in controller.inputs if each.terms}
    if max(terms.values()) == 2:
        return {"terms": sum(terms.values()), "even": default["rmse"], **dict.fromkeys([*WAYS, "default"], 1.0)}
    even = once(name, seed=seed, terms=terms, method="none")[1]["rmse"]
    ratios = {label: once(name, seed=seed, terms=terms, **way)[1]["rmse"] / even for label, way in WAYS.items()}
    return {"terms": sum(terms.values()), "even": even, **ratios, "default": default["rmse"] / even}


def seconds_to_reach(name: str, rmse: float, seeds: int) -> float:
    """The CPU time of the least effort that is as accurate."""
    runs = (tuned(name, seeds, **options) for options in ({"effort": 0}, {"effort": 0.25}, {}))
    return next((run["seconds"] for run in runs if run["rmse"] <= rmse), np.inf)


def accuracy(options: argparse.Namespace) -> Table:
    yield "Table", "RMSE", "Over best triangles", "Over linear", "Flash B", "CPU s", "Share of anfis's time to reach it"
    ratios, shares = [], []
    for name, (triangles, linear, anfis_rmse, anfis_seconds) in PUBLISHED.items():
        run = tuned(name, options.seeds)
        ratios.append(run["rmse"] / triangles)
        shares.append(seconds_to_reach(name, anfis_rmse, options.seeds) / anfis_seconds)
        yield name, run["rmse"], ratios[-1], run["rmse"] / linear, round(run["flash"]), run["seconds"], shares[-1]
    yield "all", "", geometric_mean(ratios), "", "", "", median(shares)


def ablation(options: argparse.Namespace) -> Table:
    yield "Table", "Terms", "RMSE, evenly spaced", *WAYS, "The default run"
    for group in (PUBLISHED, SAMPLED):
        runs = []
        for name in group:
            runs.append(medians([against_even(name, seed) for seed in range(options.seeds)]))
            yield name, *runs[-1].values()
        yield "all", "", "", *(geometric_mean(run[way] for run in runs) for way in (*WAYS, "default"))


def mamdani(options: argparse.Namespace) -> Table:
    yield "Table", "Kind", "RMSE", "CPU s", "PyGAD with pyfuzzylite, 60 s"
    for name, published in PYGAD_PUBLISHED.items():
        for kind in ("mamdani", "tsukamoto"):
            run = tuned(name, options.seeds, kind=kind)
            yield name, kind, run["rmse"], run["seconds"], published


def peer_run(options: argparse.Namespace, peer: str, name: str) -> dict[str, float]:
    files = [TABLES / f"{name}.{part}.csv" for part in ("train", "test")]
    commands = ([options.peers, HERE / "tuner_peers.py", peer, *files, str(seed)] for seed in range(options.seeds))
    one_thread = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    return medians([json.loads(subprocess.check_output(command, env=one_thread)) for command in commands])


def anfis(options: argparse.Namespace) -> Table:
    yield "Table", "RMSE", "CPU s", "Share of that for us to reach it", "Share for our whole default run"
    for name in PUBLISHED:
        run = peer_run(options, "anfis", name)
        ours = seconds_to_reach(name, run["rmse"], options.seeds), tuned(name, options.seeds)["seconds"]
        yield name, run["rmse"], run["seconds"], *(seconds / run["seconds"] for seconds in ours)


def pygad(options: argparse.Namespace) -> Table:
    yield "Table", "RMSE", "CPU s", "Our Mamdani RMSE", "Our CPU s"
    for name in PYGAD_PUBLISHED:
        runs = peer_run(options, "pygad", name), tuned(name, options.seeds, kind="mamdani")
        yield name, *(run[key] for run in runs for key in ("rmse", "seconds"))


def built(table: Path, seed: int = 0) -> tuple[float, float, int]:
    """Wall seconds, CPU seconds and peak megabytes of the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "fuzzyforge", "build", str(table), "-o", folder, "--seed", str(seed)]
        began = time.monotonic()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
        return time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def build(options: argparse.Namespace) -> Table:
    yield "Table", "Wall s", "CPU s", "MB"
    for name in PUBLISHED:
        runs = [built(TABLES / f"{name}.train.csv", seed) for seed in range(options.seeds)]
        yield name, *map(median, zip(*runs, strict=True))


def million(options: argparse.Namespace) -> Table:
    yield "Rows", "Wall s", "CPU s", "MB"
    rng = np.random.default_rng(0)
    for rows in (10_000, 100_000, 1_000_000):
        a, b, c = rng.uniform(-1, 1, (3, rows))
        table = np.column_stack([a, b, c, np.sin(3 * a * b) + np.tanh(4 * c) * a + rng.normal(0, 0.05, rows)])
        with tempfile.TemporaryDirectory() as folder:
            np.savetxt(Path(folder, "big.csv"), table, "%.5f", ",", header="a,b,c,y", comments="")
            yield rows, *built(Path(folder, "big.csv"))


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, ablation, mamdani, anfis, pygad, build, million)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument(
        "--peers", metavar="PYTHON", default=sys.executable, help="the Python of the peers' environment"
    )
    options = parser.parse_args()
    for part in options.parts:
        for number, row in enumerate(parts[part](options)):
            print(
                "|",
                " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row),
                "|",
                flush=True,
            )
            if number == 0:
                print("|---" * len(row) + "|")
        print()


if __name__ == "__main__":
    main()
