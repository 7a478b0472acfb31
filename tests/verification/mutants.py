"""Mutates constants and operators in generated C, and sees which mutants `verify` lets through.

As a script it tries every mutant of each controller, or as many as its argument says.
"""

import random
import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import fuzzyforge
from fuzzyforge.codegen.verification.host import CrashError, compile_controller
from fuzzyforge.tuner.model import And, Controller, Input, Is, Output, Rule, RuleBlock, Term

_PAIRS = "+ -, - +, * +, / *, << >>, >> <<, & |, | &, && ||, || &&, < >=, > <=, <= <, >= >, == !=, != ==, += -=, -= +="
SWAPS = dict(pair.split() for pair in _PAIRS.split(","))
# Comments and preprocessor lines come first, so that what is inside them is passed over.
TOKEN = re.compile(
    r"/\*.*?\*/|^#(?:if|include|endif|else)[^\n]*"
    r"|(?P<number>(?<![\w.])\d+(?![\dx.]))|(?<= )(?P<operator>[-+*/<>&|=!]{1,2})(?= )",
    re.DOTALL | re.MULTILINE,
)
# Every count in range, forty past each end, and a stride across the rest of the type.
COUNTS = np.unique([*range(-40, 296), *range(-32768, 32768, 771)])
INPUTS = np.stack(np.meshgrid(COUNTS, COUNTS), axis=-1).reshape(-1, 2)


def partition(*peaks):
    feet = [peaks[0], *peaks, peaks[-1]]
    return tuple(Term(f"t{index}", "triangle", feet[index : index + 3]) for index in range(len(peaks)))


def small_controllers():
    """Two 8-bit inputs each, and each with a kernel of its own."""
    error = Input(name="error", range=(-1, 1), raw=(0, 255), terms=partition(-1, 0.13, 1))
    rate = Input(name="rate", range=(0, 10), raw=(0, 255), terms=partition(0, 3.7, 10))
    rules = tuple(
        Rule(And((Is("error", f"t{row}"), Is("rate", f"t{column}"))), (Is("duty", f"t{(2 * row + column) % 3}"),))
        for row in range(3)
        for column in range(3)
    )

    def controller(name, first, conjunction, kind, terms):
        output = Output(name="duty", range=(0, 100), kind=kind, terms=terms)
        return Controller(name=name, inputs=(first, rate), outputs=(output,), blocks=(RuleBlock(rules, conjunction),))

    constants = tuple(Term(f"t{index}", "constant", (value,)) for index, value in enumerate((3, 41, 97)))
    ramps = tuple(Term(f"t{index}", "ramp", ends) for index, ends in enumerate(((40, 0), (30, 70), (50, 100))))
    gapped = Term("t0", "trapezoid", (-1, -1, -0.2, -0.2)), *partition(0.1, 0.5, 1)[1:]
    return {
        "sugeno": controller("sugeno", error, "product", "sugeno", constants),
        "mamdani": controller("mamdani", error, "min", "mamdani", partition(0, 35, 100)),
        "tsukamoto": controller("tsukamoto", replace(error, terms=gapped), "min", "tsukamoto", ramps),
    }


def changes(text):
    """The text, each time with one constant or operator changed."""
    for match in TOKEN.finditer(text):
        number, operator = match["number"], match["operator"]
        numbers = {int(number) + 1, int(number) * 15 // 16} - {int(number)} if number else ()
        for new in [SWAPS[operator]] if operator in SWAPS else sorted(numbers):
            yield f"{text[: match.start()]}{new}{text[match.end() :]}"


def mutants(folder):
    """Each is a file, and its text with one change."""
    for path in sorted([*folder.glob("*.c"), *folder.glob("ff_*.h")]):
        yield from ((path, text) for text in changes(path.read_text()))


def outputs(folder, name):
    with compile_controller(folder, name) as compiled:
        return compiled.run(INPUTS)[0][:, 0]


def fates(controller, folder, count=None):
    """How many mutants `verify` caught, how many were harmless, and how many it missed."""
    (field,) = fuzzyforge.generate(controller, folder).interface.outputs
    twice_the_tolerance = 2 * (0.0002 * 100 / field.scale + 0.5)
    original, tally = outputs(folder, controller.name), Counter()
    every = list(mutants(folder))
    random.Random(0).shuffle(every)
    for path, mutated in every[:count]:
        text = path.read_text()
        path.write_text(mutated)
        verdict = fuzzyforge.verify(controller, folder).verdict
        if verdict.passed:
            try:
                moved = np.abs(outputs(folder, controller.name) - original).max()
            except CrashError:
                moved = np.inf
            tally["missed" if moved > twice_the_tolerance else "harmless"] += 1
        else:
            tally["did not compile" if verdict.checks["builds"] else "caught"] += 1
        path.write_text(text)
    return tally


if __name__ == "__main__":
    for name, controller in small_controllers().items():
        with TemporaryDirectory() as scratch:
            print(name, dict(fates(controller, Path(scratch), *map(int, sys.argv[1:]))), flush=True)
