"""fuzzylite's terms, which it also writes into .fcl files."""

from collections.abc import Sequence

from fuzzyforge.tuner.formats.assembly import linear_term, spelled_term
from fuzzyforge.tuner.formats.fll_words import SHAPES
from fuzzyforge.tuner.formats.source import look_up
from fuzzyforge.tuner.model import Term


def fuzzylite_term(name: str, word: str, numbers: Sequence[float], inputs: int) -> Term:
    """One number more than a shape needs is its height."""
    shape, places = spelling = look_up("the shape", word, SHAPES)
    if shape == "linear":
        return linear_term(name, [*numbers, 0.0] if len(numbers) == inputs else numbers, inputs)
    has_height = shape != "constant" and len(numbers) == (len(set(places)) or len(numbers) // 2 * 2) + 1
    return (
        spelled_term(name, spelling, numbers[:-1], numbers[-1]) if has_height else spelled_term(name, spelling, numbers)
    )
