"""What the readers share in putting a controller together."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats.source import Source
from fuzzyforge.tuner.model import Controller, Input, Output, RuleBlock, Term
from fuzzyforge.tuner.model.controller import MAX_INPUTS, MAX_OUTPUTS
from fuzzyforge.tuner.model.variables import MAX_RULES, MAX_TERMS

# The OR that each AND pairs with.
DE_MORGAN = {"min": "max", "product": "probabilistic", "bounded": "bounded", "einstein": "einstein"}
_LIMITS = {
    "inputs": MAX_INPUTS,
    "outputs": MAX_OUTPUTS,
    "terms": MAX_TERMS,
    "consequents": MAX_RULES,
    "rules": MAX_RULES,
    "rule blocks": 1_000,
    "points in a term": 2_000,
}


def check_limit(what: str, count: int) -> None:
    """Readers call it as they go, so that a file past a limit is refused before the work is done."""
    if count > _LIMITS[what]:
        raise InputError(f"there are more {what} than the limit of {_LIMITS[what]}")


def distinct(name: str, taken: Collection[str]) -> str:
    return name if name not in taken else distinct(f"{name}_{len(taken) + 1}", taken)


def usual_conjunction(kind: str) -> str:
    return "product" if kind == "sugeno" else "min"


# The model's shape, and where each of its parameters stands in a file. A list of any length has no places.
Spelling = tuple[str, tuple[int, ...]]


def spelled_term(name: str, spelling: Spelling, numbers: Sequence[float], height: float = 1.0) -> Term:
    """A term from its numbers in a file's order, with the odd cases that the tools accept."""
    shape, places = spelling
    if places and len(numbers) != len(set(places)):
        raise InputError(f'term "{name}" takes {len(set(places))} numbers, and has {len(numbers)}')
    check_limit("points in a term", len(numbers) // 2)
    values = tuple(numbers[place] for place in places) or tuple(numbers)
    points = _as_points(shape, values)
    return Term(name, "points", points, height) if points else Term(name, shape, values, height)


def _as_points(shape: str, values: tuple[float, ...]) -> tuple[float, ...]:
    if shape == "binary":
        start, direction = values
        return (start, direction <= start, start, direction > start)
    if shape in ("s", "z") and values[0] >= values[1]:
        return (sum(values) / 2, shape == "z", sum(values) / 2, shape == "s")
    if shape not in ("triangle", "trapezoid"):
        return ()
    a, b, c, d = values[0], values[1], values[-2], values[-1]
    if a == -math.inf or d == math.inf:
        return (() if a == -math.inf else (a, 0, b, 1)) + (() if d == math.inf else (c, 1, d, 0)) or (0, 1)
    if a < b and c < d and a < d and c < b:
        # The two sides cross below full height.
        top = (d - a) / (b - a + d - c)
        return (a, 0, a + top * (b - a), top, d, 0)
    return ()


def linear_term(name: str, numbers: Sequence[float], inputs: int) -> Term:
    if len(numbers) != inputs + 1:
        raise InputError(f'linear term "{name}" needs {inputs + 1} numbers, one per input and then the constant')
    return Term(name, "linear", tuple(numbers))


def range_of_terms(terms: Sequence[Term]) -> tuple[float, float]:
    """For a variable that states no range."""
    if not terms or any(term.shape == "linear" for term in terms):
        raise InputError("this variable needs a range, since its terms give none")
    places = [x for term in terms for x in _extent(term)]
    low, high = min(places), max(places)
    return (low, high) if low < high else (low - 1, high + 1)


def _extent(term: Term) -> Sequence[float]:
    """Endless tails are cut where jFuzzyLogic cuts them."""
    values = term.parameters
    if term.shape.startswith("sigmoid"):
        return [at + side * 9 / slope for at, slope in zip(values[::2], values[1::2], strict=True) for side in (-1, 1)]
    if term.shape == "bell" and values[2] > 0.01:
        return [values[0] + side * values[1] * 999 ** (0.5 / values[2]) for side in (-1, 1)]
    return values if term.is_consequent else term.landmarks


def assemble(
    source: Source, name: str, inputs: Sequence[Input], outputs: Sequence[Output], blocks: Sequence[RuleBlock]
) -> Controller:
    used = [block for block in blocks if block.rules]
    for what, found in (("inputs", inputs), ("outputs", outputs), ("rules", used)):
        if not found:
            raise source.error(source.last_line, f"the file ends, and has no {what}")
    if len(used) == 1:
        used = [replace(used[0], name="")]
    with source.at(None):
        return Controller(name=name or source.stem, inputs=tuple(inputs), outputs=tuple(outputs), blocks=tuple(used))
