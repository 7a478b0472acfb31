"""fuzzylite's terms, which it also writes into .fis and .fcl files."""

from collections.abc import Sequence

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats.assembly import straight_term
from fuzzyforge.tuner.formats.fll_words import SHAPES
from fuzzyforge.tuner.formats.source import look_up
from fuzzyforge.tuner.model import Term


def fuzzylite_term(name: str, word: str, numbers: Sequence[float], inputs: int) -> Term:
    """One number more than a shape needs is its height."""
    shape, order = look_up("the shape", word, SHAPES)
    if shape == "linear":
        if len(numbers) not in (inputs, inputs + 1):
            raise InputError(f'linear term "{name}" needs {inputs + 1} numbers, one per input and then the constant')
        return Term(name, shape, (*numbers, 0.0)[: inputs + 1])
    order = order or tuple(range(len(numbers) // 2 * 2))
    count = len(set(order))
    if len(numbers) - count not in ((0,) if shape == "constant" else (0, 1)):
        raise InputError(f'term "{name}": {word} takes {count} numbers, not {len(numbers)}')
    values, height = tuple(numbers[index] for index in order), (*numbers, 1.0)[count]
    if shape in ("triangle", "trapezoid"):
        return straight_term(name, shape, values, height)
    if shape == "binary":
        start, direction = values
        return Term(name, "points", (start, direction <= start, start, direction > start), height)
    if shape == "ramp" and values[0] == values[1]:
        return Term(name, "points", (values[0], 0))
    return Term(name, shape, values, height)
