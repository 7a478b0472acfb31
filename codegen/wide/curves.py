"""The one table through which every membership function reaches the C."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice

import numpy as np

from fuzzyforge.codegen.wide.numbers import Precision
from fuzzyforge.codegen.wide.pieces import Fitter, Function, Piece
from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model import Term
from fuzzyforge.tuner.model.operators import HEDGES

MAX_CURVE_PIECES = 4000
MAX_PIECES = 2**16 - 1


@dataclass(frozen=True, eq=False)
class Curve:
    """It is zero before its first piece and after its last, and everywhere if it has none."""

    label: str
    pieces: tuple[Piece, ...]
    is_straight: bool

    @property
    def first(self) -> int:
        return self.pieces[0].start if self.pieces else 1

    @property
    def last(self) -> int:
        return self.pieces[-1].end if self.pieces else 0


def degree_noise(term: Term, degrees: Floats) -> Floats:
    """How far the rounding of doubles can have moved these degrees."""
    noise: Floats = 2.5 * np.spacing(np.ones_like(degrees) if term.complement else degrees)
    return noise


def term_function(term: Term, hedges: Sequence[str], to_real: Callable[[Ints], Floats]) -> Function:
    def function(words: Ints) -> tuple[Floats, Floats]:
        values = term.degree(to_real(words))
        noise = degree_noise(term, values)
        for name in reversed(hedges):
            hedged = HEDGES[name](values)
            nearby = np.where(values < 0.5, values + noise, values - noise)
            values, noise = hedged, np.abs(HEDGES[name](nearby) - hedged) + 2 * np.spacing(hedged)
        return values, noise

    return function


def fit_curve(
    label: str, function: Function, last: int, breaks: Iterable[float], is_straight: bool, precision: Precision
) -> Curve:
    pieces = list(islice(Fitter(function, is_straight, precision).pieces(last, breaks), MAX_CURVE_PIECES + 1))
    if len(pieces) > MAX_CURVE_PIECES:
        raise InputError(
            f'"{label}" needs a table of over {MAX_CURVE_PIECES} pieces; simplify it or raise the tolerance'
        )
    lit = [index for index, piece in enumerate(pieces) if not piece.is_zero]
    return Curve(label, tuple(pieces[lit[0] : lit[-1] + 1] if lit else ()), is_straight)


@dataclass(frozen=True)
class CurveTable:
    """The curves that bend come first, so that only they need a row in the table of bends."""

    curves: tuple[Curve, ...]
    precision: Precision

    def __post_init__(self) -> None:
        if self.piece_count > MAX_PIECES:
            raise InputError(
                f"the terms need a table of over {MAX_PIECES} pieces; simplify them or raise the tolerance"
            )

    @cached_property
    def ordered(self) -> list[Curve]:
        return sorted((curve for curve in self.curves if curve.pieces), key=lambda curve: curve.is_straight)

    @cached_property
    def rows(self) -> dict[Curve, tuple[int, int, int, int]]:
        """Each curve's ff_curve_t."""
        ends = dict(zip(self.ordered, accumulate(len(curve.pieces) for curve in self.ordered), strict=True))
        return {
            curve: (curve.first, curve.last, ends.get(curve, 0) - len(curve.pieces), ends.get(curve, 1) - 1)
            for curve in self.curves
        }

    @property
    def piece_count(self) -> int:
        return sum(len(curve.pieces) for curve in self.curves)

    @property
    def bend_count(self) -> int:
        return sum(len(curve.pieces) for curve in self.curves if not curve.is_straight)

    @property
    def size(self) -> int:
        word = self.precision.word_bytes
        return (2 * word + 4) * len(self.curves) + (6 * word + 2) * self.piece_count + 4 * word * self.bend_count
