"""Stage 1: from an input's count to its place between two knots, or to the degrees of its terms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fuzzyforge.codegen.interface import Field
from fuzzyforge.codegen.narrow.fixed import ONE, WORD_MAX, require
from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.model import Input, Term

# Degrees that differ by less than this differ only by float rounding.
SAME = 1e-9
# A search that takes this many steps on average is worth a better start.
LONG_WALK = 0.75


@dataclass(frozen=True)
class Axis:
    """An input's counts inside its range, numbered from zero."""

    field: Field

    def __post_init__(self) -> None:
        require(self.top <= WORD_MAX)

    @property
    def top(self) -> int:
        return self.field.raw_max - self.field.raw_min

    @property
    def ends_on_counts(self) -> bool:
        return all(self.field.position(end) % 1 == 0 for end in (self.field.low, self.field.high))

    @property
    def wraps_after(self) -> int:
        """In 16 bits, a reading below the range wraps to a count above this."""
        return self.field.limits[1] - self.field.raw_min

    @property
    def can_be_below(self) -> bool:
        return self.field.raw_min > self.field.limits[0]

    @property
    def can_be_above(self) -> bool:
        return self.field.raw_max < self.field.limits[1]


@dataclass(frozen=True)
class Index:
    """Where a search may begin, so that its cost does not grow with the terms.

    That is `starts[count >> shift]`, or `(count >> shift) * pace >> 8` where a guess is as good as a table.
    """

    shift: int
    pace: int = 0
    starts: tuple[int, ...] = ()

    @property
    def flash(self) -> int:
        return len(self.starts) + 14 if self.starts else 8


def plan_index(lasts: Sequence[int], top: int) -> Index:
    require(len(lasts) < 256)

    def starts(shift: int) -> Ints:
        return np.searchsorted(np.maximum.accumulate(lasts), np.arange((top >> shift) + 1) << shift)

    shift = max(top.bit_length() - 8, 0)
    exact = starts(shift)
    guesses = np.arange(256)[:, None] * np.arange(len(exact)) >> 8
    pace = 0 if exact.mean() < LONG_WALK else int(np.flatnonzero((guesses <= exact).all(axis=1))[-1])
    if (exact - guesses[pace]).mean() < LONG_WALK:
        return Index(shift, pace)
    shift = (top // (3 * len(lasts))).bit_length()
    return Index(shift, starts=tuple(starts(shift).tolist()))


@dataclass(frozen=True)
class Run:
    """The C's ff_run_t."""

    last: int
    base: int
    slope: int
    label: str


def fit_run(first: int, last: int, degrees: Sequence[float], label: str, unit: int = ONE) -> tuple[Run, float]:
    """A line between the degrees at two counts that never leaves 16 bits, and its worst error in units."""
    length = max(last - first, 0)
    end, start = (degree * unit for degree in degrees)
    base = min(round(start), WORD_MAX)
    if not length:
        return Run(last, base, 0, label), abs(base - start)
    slope = math.trunc((min(end, WORD_MAX + 0.49) - base) * ONE / length)
    # Before it is rounded, the line is off by an amount that is linear in the distance.
    return Run(last, base, slope % 2**32, label), 0.5 + max(abs(base - start), abs(base + slope * length / ONE - end))


@dataclass(frozen=True, eq=False)
class Knots(Axis):
    """An input whose degrees are straight between knots and sum to 1. Knots are in the order of their counts."""

    values: Floats
    # (knot, term)
    degrees: Floats
    labels: tuple[str, ...]
    runs: tuple[Run, ...]
    index: Index
    # The most by which a share is off, in units of 2^-16.
    error: float
    form = "knots"

    @property
    def last_run(self) -> int:
        return len(self.runs) - 1

    @property
    def flash(self) -> int:
        return 8 * len(self.runs) + self.index.flash + 56


def plan_knots(variable: Input, field: Field, unit: int = ONE) -> Knots:
    """With a `unit` of 65535, flipping the bits of a share gives the upper knot's."""
    axis = Axis(field)
    low, high = variable.range
    require(all(term.corners for term in variable.terms))
    inner = {x for term in variable.terms for x in term.landmarks if low < x < high}
    values = np.array(sorted({low, high, *inner}, reverse=field.scale < 0))
    degrees = np.array([term.degree(values) for term in variable.terms]).reshape(-1, len(values)).T
    if variable.terms:
        # A vertical edge shows as a midpoint that is off the line between its knots.
        middles = np.array([term.degree((values[:-1] + values[1:]) / 2) for term in variable.terms]).T
        require(np.abs(middles - (degrees[:-1] + degrees[1:]) / 2).max() < SAME)
        require(np.abs(degrees.sum(axis=1) - 1).max() < SAME)
    labels = [
        " and ".join(term.name for term, degree in zip(variable.terms, row, strict=True) if degree > SAME) or f"{at:g}"
        for at, row in zip(values, degrees, strict=True)
    ]
    places = [field.position(value) - field.raw_min for value in values]
    runs, error, first = [], 1.0, 0
    for knot, (left, right) in enumerate(pairwise(places)):
        last = math.floor(right)
        require(last >= 0 and right > left)
        shares = [(right - count) / (right - left) if first <= last else 0.0 for count in (first, last)]
        run, run_error = fit_run(first, last, shares, f"{labels[knot]} to {labels[knot + 1]}", unit)
        runs.append(run)
        error, first = max(error, run_error), last + 1
    index = plan_index([run.last for run in runs], axis.top)
    return Knots(field, values, degrees, tuple(labels), tuple(runs), index, error)


@dataclass(frozen=True)
class Side:
    """A stretch of counts on which one term is straight and above zero. `run` is 32 bits wide when fine."""

    first: int
    term: int
    run: Run
    degrees: tuple[float, float]


@dataclass(frozen=True)
class Sides(Axis):
    """Any straight-sided terms. Count 0 and count `top + 2` stand for the two ends of the range."""

    sides: tuple[Side, ...]
    index: Index
    # The sets of terms that are above zero together.
    company: tuple[tuple[int, ...], ...]
    # The greatest degree is never below `floor`, and the degrees never sum to more than `total`.
    floor: float
    total: float
    form = "sides"

    @property
    def most(self) -> int:
        return max(map(len, self.company))

    @property
    def above(self) -> int:
        return self.top + 2

    @property
    def flash(self) -> int:
        return 12 * len(self.sides) + self.index.flash + 70


def plan_sides(variable: Input, field: Field, is_fine: bool) -> Sides:
    axis = Axis(field)
    require(axis.top + 2 <= WORD_MAX and all(term.corners for term in variable.terms))
    values = np.clip(field.to_real(np.arange(-1, axis.top + 2) + field.raw_min), *variable.range)
    degrees = np.array([term.degree(values) for term in variable.terms])
    sides = [
        Side(first, number, _side_run(first, last, row, term.name, is_fine), (row[first], row[last]))
        for number, (term, row) in enumerate(zip(variable.terms, degrees, strict=True))
        for first, last in _straight_stretches(term, field, row)
    ]
    require(sides)
    sides.sort(key=lambda side: side.first)
    changes = {0, *(side.first for side in sides)}
    company = {tuple(np.flatnonzero(degrees[:, count]).tolist()) for count in changes}
    index = plan_index([side.run.last for side in sides], axis.top + 2)
    floor, total = float(degrees.max(axis=0).min()), float(degrees.sum(axis=0).max())
    return Sides(field, tuple(sides), index, tuple(sorted(company)), floor, total)


def _straight_stretches(term: Term, field: Field, degrees: Floats) -> list[tuple[int, int]]:
    """Cuts on both sides of every corner and range end, then rejoins what lies on one line."""
    corners = [field.position(x) - field.raw_min + 1 for x in term.landmarks]
    cuts = {0, 1, len(degrees) - 1, len(degrees)}
    cuts |= {cut for at in corners for cut in (math.ceil(at), math.floor(at) + 1) if 0 < cut < len(degrees)}
    stretches: list[tuple[int, int]] = []
    for first, after in pairwise(sorted(cuts)):
        last = after - 1
        if degrees[first] == 0 and degrees[last] == 0:
            continue
        if stretches and stretches[-1][1] == first - 1:
            start = stretches[-1][0]
            seam = np.array([first - 1, first])
            if np.abs(np.interp(seam, (start, last), degrees[[start, last]]) - degrees[seam]).max() < SAME:
                first = stretches.pop()[0]
        stretches.append((first, last))
    return stretches


def _side_run(first: int, last: int, degrees: Floats, label: str, is_fine: bool) -> Run:
    if not is_fine:
        return fit_run(first, last, (degrees[first], degrees[last]), label)[0]
    # The line is exact at its low end, where a ratio of tiny strengths needs every bit.
    start, end = (min(max(round(degrees[count] * 2**32), 1), 2**32 - 1) for count in (last, first))
    slope = math.trunc((end - start) / (last - first)) if last > first else 0
    return Run(last, start if start <= end else end - slope * (last - first), slope % 2**32, label)
