"""What the readers share in putting a controller together."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats.source import Source
from fuzzyforge.tuner.model import Controller, Input, Output, RuleBlock, Term
from fuzzyforge.tuner.model.controller import MAX_INPUTS, MAX_OUTPUTS
from fuzzyforge.tuner.model.variables import MAX_RULES, MAX_TERMS

_LIMITS = {
    "inputs": MAX_INPUTS,
    "outputs": MAX_OUTPUTS,
    "terms": MAX_TERMS,
    "consequents": MAX_RULES,
    "rules": MAX_RULES,
}


def check_limit(what: str, count: int) -> None:
    """Readers call it as they go, so that a file past a limit is refused before the work is done."""
    if count > _LIMITS[what]:
        raise InputError(f"there are more {what} than the limit of {_LIMITS[what]}")


def usual_conjunction(kind: str) -> str:
    return "product" if kind == "sugeno" else "min"


def straight_term(name: str, shape: str, numbers: Sequence[float], height: float = 1.0) -> Term:
    """A triangle or trapezoid. One whose foot is at infinity is a shoulder."""
    if len(numbers) == (3 if shape == "triangle" else 4):
        a, b, c, d = numbers[0], numbers[1], numbers[-2], numbers[-1]
        left = [] if a == -math.inf else [a, 0, b, 1]
        right = [] if d == math.inf else [c, 1, d, 0]
        if not left or not right:
            return Term(name, "points", tuple(left + right or (0, 1)), height)
    return Term(name, shape, tuple(numbers), height)


def range_of_terms(terms: Sequence[Term]) -> tuple[float, float]:
    """For a variable that states no range."""
    if not terms or any(term.shape == "linear" for term in terms):
        raise InputError("this variable needs a range, since its terms give none")
    places = [x for term in terms for x in (term.parameters if term.is_consequent else term.landmarks)]
    low, high = min(places), max(places)
    return (low, high) if low < high else (low - 1, high + 1)


def assemble(
    source: Source, name: str, inputs: Sequence[Input], outputs: Sequence[Output], blocks: Sequence[RuleBlock]
) -> Controller:
    used = [block for block in blocks if block.rules]
    for what, found in (("inputs", inputs), ("outputs", outputs), ("rules", used)):
        if not found:
            raise source.error(source.text.rstrip().count("\n") + 1, f"the file ends, and has no {what}")
    if len(used) == 1:
        used = [replace(used[0], name="")]
    with source.at(None):
        return Controller(name=name or source.stem, inputs=tuple(inputs), outputs=tuple(outputs), blocks=tuple(used))
