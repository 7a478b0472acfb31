"""Rows per CPU second through `fuzzyforge.eval`, on the reference controllers in ../shared.

python benchmarks/evaluator.py
"""

import os
import time
from dataclasses import replace
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

import fuzzyforge
from fuzzyforge.tuner.formats import read_controller
from fuzzyforge.tuner.model import Controller, Sampling

CONTROLLERS = Path(__file__).resolve().parents[2] / "shared" / "controllers"
ROWS = 1_000_000
# The fastest other evaluators, from ../shared/tables/README.md: ferrifuzz and pyfuzzylite.
PEERS = {"pd7_mamdani": 386_000, "pd7_sugeno": 607_000}


def rows_per_second(controller: Controller) -> float:
    low, high = np.array([variable.range for variable in controller.inputs]).T
    rows = np.random.default_rng(0).uniform(low, high, (ROWS, len(low)))
    seconds = []
    for _ in range(5):
        start = time.process_time()
        fuzzyforge.eval(controller, rows)
        seconds.append(time.process_time() - start)
    return ROWS / float(np.median(seconds))


def main() -> None:
    controllers = {path.stem: read_controller(path, []) for path in sorted(CONTROLLERS.glob("*.fll"))}
    for name in ("pd7_mamdani", "pd7_loose_mamdani"):
        outputs = tuple(replace(output, sampling=Sampling(101)) for output in controllers[name].outputs)
        controllers[f"{name}, 101 points"] = replace(controllers[name], outputs=outputs)
    print("| Controller | Million rows per CPU second | Times the fastest peer |\n|---|---|---|")
    for name, controller in controllers.items():
        speed = rows_per_second(controller)
        print(f"| {name} | {speed / 1e6:.1f} | {f'{speed / PEERS[name]:.0f}' if name in PEERS else ''} |", flush=True)


if __name__ == "__main__":
    main()
