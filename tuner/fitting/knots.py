"""A *knot* is a place on a variable's axis that terms use: a foot, a peak, a mean.

Terms that share a knot go on sharing it, so a strict partition stays strict. Knots keep the order that makes the terms
ordered and keeps every overlap, so no gap opens.
"""

import math
from collections.abc import Callable, Collection, Sequence
from itertools import combinations, pairwise, product

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.model import Input, Output, Term, Variable

# Knots keep this share of the span between them, or half of what they had.
CLEARANCE = 0.02
STRAIGHT = ("triangle", "trapezoid")
# Whether a (1, parameter) array per term would leave the controller silent somewhere that it fires now.
GapTest = Callable[[Sequence[Floats]], bool]


class Knots:
    """Where a variable's knots are, how far each may go, and which must stay in order."""

    def __init__(
        self, variable: Variable, locked: Collection[int], gap_test: GapTest | None, *, loose: bool, unchecked: bool
    ) -> None:
        self._variable, self._nudge = variable, 1e-9 * variable.span
        self._is_tsukamoto = isinstance(variable, Output) and variable.kind == "tsukamoto"
        self._loose = loose or self._is_tsukamoto
        walls = {at for term in variable.terms for at in _places(term) if self._is_wall(term, at)}
        keys: dict[tuple[int, float], int] = {}
        # Per term: the knot of each of its places.
        self.of_term = [
            {
                at: keys.setdefault((index if self._loose and at not in walls else -1, at), len(keys))
                for at in _places(term)
            }
            for index, term in enumerate(variable.terms)
        ]
        self.places = np.array([at for _, at in keys])
        self._low, self._high = (np.full(len(keys), end) for end in variable.range)
        # The least distance from one knot up to another, or -inf where they are free of each other.
        self._distance = np.where(np.eye(len(keys)), 0.0, -np.inf)
        if not unchecked:
            self._keep_order()
        self._anchor(locked)
        if gap_test and not unchecked:
            self._keep_gaps_narrow(gap_test)
        for via in range(len(keys)):
            self._distance = np.maximum(self._distance, self._distance[:, via, None] + self._distance[via])
        self._order = np.where(np.isfinite(self._distance), 0.0, -np.inf)
        finest = self._distance[self._distance > 0].min(initial=variable.span)
        step = min((1e-8 if unchecked else 2e-5) * variable.span, finest / 4)
        self._decimals = math.ceil(-math.log10(step) - 1e-9)
        self.is_free = self._high > self._low

    def _is_wall(self, term: Term, at: float) -> bool:
        return bool(_degree(term, at) - min(_degree(term, at - self._nudge), _degree(term, at + self._nudge)) > 0.01)

    def _anchor(self, locked: Collection[int]) -> None:
        low, high = self._variable.range
        for index, (term, knots) in enumerate(zip(self._variable.terms, self.of_term, strict=True)):
            # A term with no width must stay on its count, or on its sample.
            is_spike = len(knots) == 1 and term.corners is not None and not self._is_tsukamoto
            for at, knot in knots.items():
                if (
                    index in locked
                    or is_spike
                    or not low <= at <= high
                    or (at in (low, high) and _degree(term, at) > 0)
                ):
                    self._low[knot] = self._high[knot] = at

    def _keep_gaps_narrow(self, widens: GapTest) -> None:
        """A knot at the edge of a gap may only move into the gap."""
        step = min(1e-5 * self._variable.span, np.diff(np.unique(self.places)).min(initial=np.inf) / 2)
        for knot in np.flatnonzero(self._high > self._low):
            for side, bounds in ((-1, self._low), (1, self._high)):
                if widens(self.tables(self.places[None] + side * step * (np.arange(len(self.places)) == knot))):
                    bounds[knot] = self.places[knot]

    def tables(self, places: Floats) -> list[Floats]:
        """From (variant, knot), a (variant, parameter) array per term."""
        tables = [np.tile(term.parameters, (len(places), 1)) for term in self._variable.terms]
        for term, knots, table in zip(self._variable.terms, self.of_term, tables, strict=True):
            table[:, np.array(term.roles) == "position"] = places[:, [knots[at] for at in _places(term)]]
        return tables

    def _precede(self, first: int, second: int, *, may_meet: bool = False) -> None:
        first, second = sorted((first, second), key=lambda knot: (self.places[knot], knot))
        room = min((self.places[second] - self.places[first]) / 2, CLEARANCE * self._variable.span)
        self._distance[first, second] = max(self._distance[first, second], 0.0 if may_meet else room)

    def _keep_order(self) -> None:
        tops, starts, ends = [], [], []
        for term, knots in zip(self._variable.terms, self.of_term, strict=True):
            for before, after in pairwise(sorted(knots)):
                self._precede(knots[before], knots[after], may_meet=self._is_tsukamoto and term.shape in STRAIGHT)
            tops.append(knots[max(knots, key=lambda at: _degree(term, at))])
            for at, knot in knots.items():
                left, right = _degree(term, at - self._nudge), _degree(term, at + self._nudge)
                starts += [knot] * bool(left == 0 < right)
                ends += [knot] * bool(right == 0 < left)
        for pair in combinations(tops, 2):
            self._precede(*pair)
        if not self._is_tsukamoto:
            self._keep_overlaps(starts, ends)

    def _keep_overlaps(self, starts: list[int], ends: list[int]) -> None:
        variable, places = self._variable, self.places
        low, high = variable.range
        for pair in (*combinations(starts, 2), *combinations(ends, 2)):
            self._precede(*pair, may_meet=True)
        # Feet with nothing beyond them.
        bare = {
            knot
            for side, knots in ((-1, starts), (1, ends))
            for knot in knots
            if isinstance(variable, Input)
            and not any(term.degree(np.clip(places[knot] + side * self._nudge, low, high)) for term in variable.terms)
        }
        room = CLEARANCE * variable.span
        for knot in starts:
            self._high[knot] = max(places[knot], high - room)
        for knot in ends:
            self._low[knot] = min(places[knot], low + room)
        for start, end in product(starts, ends):
            # Terms that did not overlap do not start to, since the C visits every term that can be active.
            if places[start] < places[end] or not (self._loose or start in bare or end in bare):
                self._precede(start, end)

    def repaired(self, places: Floats) -> Floats:
        """(variant, knot): nearby places that keep the order, rounded so that a person can read them."""
        places = np.clip(places, _pushed_up(self._low, self._distance), _pushed_down(self._high, self._distance))
        places = (_pushed_up(places, self._distance) + _pushed_down(places, self._distance)) / 2
        is_unmoved = abs(places - self.places) < 1e-3 * self._nudge
        places = np.where(is_unmoved, self.places, np.round(places, self._decimals) + 0.0)
        places = np.clip(places, _pushed_up(self._low, self._order), _pushed_down(self._high, self._order))
        return _pushed_up(places, self._order)


def _pushed_up(places: Floats, distance: Floats) -> Floats:
    pushed: Floats = (places[..., :, None] + distance).max(axis=-2, initial=-np.inf)
    return pushed


def _pushed_down(places: Floats, distance: Floats) -> Floats:
    return -_pushed_up(-places, distance.T)


def _degree(term: Term, at: float) -> float:
    return float(term.degree(np.float64(at)))


def _places(term: Term) -> list[float]:
    return [value for value, role in zip(term.parameters, term.roles, strict=True) if role == "position"]
