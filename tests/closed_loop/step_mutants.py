"""Mutates NAME_reset and NAME_step, and sees which mutants the loop check lets through.

Run with PYTHONPATH=tests, it tries every mutant of each loop, or of those named, and prints the missed ones.
"""

import random
import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from closed_loop.loops import ACTUATOR, PID, SENSOR, ready
from verification.mutants import changes

import fuzzyforge
from fuzzyforge.codegen.loop_check import check_loop
from fuzzyforge.codegen.verification.host import compile_controller
from fuzzyforge.tuner.errors import CheckFailedError

STATEMENT = re.compile(r"^ +(?:\(void\)|state->|\*?\w+ [-+]?= )[^;]*;", re.MULTILINE)
# A 1 kHz loop with a 16-bit sensor and 8-bit PWM, whose integrator and lags take many thousands of samples.
SLOW = replace(
    PID,
    sample_time=0.001,
    sensor=replace(SENSOR, raw=(0, 65535)),
    actuator=replace(ACTUATOR, raw=(0, 255)),
    ki=0.05,
    kd=2.0,
    filter_time=0.5,
    setpoint_time=20.0,
)


def loops():
    return {"pid": ready("pid"), "pi": ready("pi"), "scheduled": ready("scheduled"), "slow": ready("scheduled", SLOW)}


def mutants(folder):
    """Each is a file, and its text with one constant or operator changed, or one statement left out."""
    for path, first_words in (
        (folder / "tank.c", "static int32_t tank_loop_sense"),
        (folder / "ff_loop.h", "/* One sample"),
    ):
        before, found, after = path.read_text().partition(first_words)
        text = found + after
        shortened = [text[: each.start()] + text[each.end() :] for each in STATEMENT.finditer(text)]
        yield from ((path, before + each) for each in (*changes(text), *shortened))


def behaviour(compiled):
    """Outputs and flags on runs that the check does not use: wandering ones with faults, and small errors held."""
    (sensor, actuator), rng = compiled.description.loop_fields, np.random.default_rng(1)
    span, runs = sensor.raw_max, []
    for size in np.geomspace(1, span, 60):
        levels = rng.uniform(0, span) + size * rng.uniform(-1, 1, (40, 2))
        levels[:, 0] = levels[::8, 0].repeat(8)
        levels[rng.random(40) < 0.1, 1] = rng.choice([0, span])
        runs.append(levels.clip(0, span).astype(int).repeat(rng.choice([1, 3, 30, 900], 40), axis=0))
    runs += [np.repeat([(span // 3,) * 2, (span // 3 + error, span // 3)], [1, 2_000_000], axis=0) for error in (1, -3)]
    resets = np.concatenate([np.arange(len(run)) == 0 for run in runs])
    return compiled.replay(np.concatenate(runs), resets, actuator.raw_max // 3)[:2]


def fates(controller, folder, count=None):
    """Yields each mutant's fate and its changed lines. One that moves the output by over a count must be caught."""
    fuzzyforge.generate(controller, folder)
    with compile_controller(folder, "tank") as compiled:
        outputs, flags = behaviour(compiled)
    every = list(mutants(folder))
    random.Random(0).shuffle(every)
    for path, mutated in every[:count]:
        text = path.read_text()
        path.write_text(mutated)
        try:
            with compile_controller(folder, "tank") as compiled:
                if check_loop(controller, compiled):
                    fate = "caught"
                else:
                    new_outputs, new_flags = behaviour(compiled)
                    fate = (
                        "missed" if (abs(new_outputs - outputs) > 1).any() or (new_flags != flags).any() else "harmless"
                    )
        except CheckFailedError:
            fate = "caught"
        path.write_text(text)
        yield (
            fate,
            next(pair for pair in zip(text.split("\n"), mutated.split("\n"), strict=False) if pair[0] != pair[1]),
        )


if __name__ == "__main__":
    for name in sys.argv[1:] or loops():
        with TemporaryDirectory() as scratch:
            found = list(fates(loops()[name], Path(scratch)))
        print(name, dict(Counter(fate for fate, _ in found)))
        print(*(f"- {old}\n+ {new}\n" for fate, (old, new) in found if fate == "missed"), sep="", flush=True)
