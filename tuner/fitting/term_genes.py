"""The shapes of one variable as genes, such that every chromosome is a sound set of terms.

A *knot* is a place on the axis that terms use: a foot, a peak, a mean. Terms that share a knot go on sharing it, so
a strict partition stays strict. Knots keep the order that makes the terms ordered and keeps every overlap, so no gap
opens. A gene is a knot's distance from an end of the range, or the logarithm of a factor on a curve's width.
"""

import math
from collections.abc import Collection
from itertools import combinations, pairwise, product

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.fitting.constraints import Freedom
from fuzzyforge.tuner.fitting.symmetry import mirror_terms
from fuzzyforge.tuner.model import Input, Output, Term, Variable

# Knots keep this share of the span between them, or half of what they had.
CLEARANCE = 0.02
WIDEST_FACTOR = 3.0
STRAIGHT = ("triangle", "trapezoid")


class Knots:
    """Where a variable's knots are, how far each may go, and which must stay in order."""

    def __init__(self, variable: Variable, locked: Collection[int], *, loose: bool, unchecked: bool) -> None:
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
        # The foot at the edge of a gap may only move into the gap.
        bare = {
            knot
            for side, knots in ((-1, starts), (1, ends))
            for knot in knots
            if isinstance(variable, Input)
            and not any(term.degree(np.clip(places[knot] + side * self._nudge, low, high)) for term in variable.terms)
        }
        room = CLEARANCE * variable.span
        for knot in starts:
            self._high[knot] = places[knot] if knot in bare else max(places[knot], high - room)
        for knot in ends:
            self._low[knot] = places[knot] if knot in bare else min(places[knot], low + room)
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


def _is_right_triangle_at(term: Term, end: float) -> bool:
    return term.shape == "triangle" and term.parameters.count(end) >= 2


class TermGenes:
    """`bounds` and `start` have an entry per gene."""

    def __init__(self, variable: Variable, locked: Collection[int], freedom: Freedom, odd: bool) -> None:
        self._variable, terms = variable, variable.terms
        mirrors = mirror_terms(variable) if odd else list(range(len(terms)))
        locked = {*locked, *(mirrors[index] for index in locked)}
        # The textbook's chromosomes are the bare bases of right triangles, gaps and all.
        is_textbook = (
            freedom.bits is not None
            and all(any(_is_right_triangle_at(term, end) for end in variable.range) for term in terms)
            and (variable.kind == "tsukamoto" if isinstance(variable, Output) else not getattr(variable, "peaks", None))
        )
        self._knots = knots = Knots(variable, locked, loose=freedom.loose or is_textbook, unchecked=is_textbook)
        self._images = self._mirror_knots(mirrors) if odd else None
        is_gene = (
            knots.is_free if self._images is None else knots.is_free & (self._images > np.arange(len(self._images)))
        )
        self._moving = np.flatnonzero(is_gene)
        from_top = {
            knot
            for term, own in zip(terms, knots.of_term, strict=True)
            if _is_right_triangle_at(term, variable.range[1])
            for knot in own.values()
        }
        self._signs = np.array([-1.0 if knot in from_top else 1.0 for knot in self._moving])
        self._origins = np.where(self._signs < 0, variable.range[1], variable.range[0])
        factors: dict[tuple[int, object], int] = {}
        # Per (term, parameter): the factor that scales it. Mirror images scale together.
        self._factors = {
            (index, slot): factors.setdefault((min(index, mirrors[index]), role if odd else slot), len(factors))
            for index, term in enumerate(terms)
            for slot, role in enumerate(term.roles)
            if role != "position" and term.shape != "points" and index not in locked
        }
        reach = math.log(WIDEST_FACTOR)
        self.bounds = [(0.0, variable.span)] * len(self._moving) + [(-reach, reach)] * len(factors)
        self.start = np.append(self._signs * (knots.places[self._moving] - self._origins), np.zeros(len(factors)))
        self._probes = np.linspace(*variable.range, 257)
        self._least_cover = None
        if factors and isinstance(variable, Input):
            self._least_cover = np.minimum(self._cover(self._parameters(self.start[None])) / 2, 0.05)

    def _mirror_knots(self, mirrors: list[int]) -> Ints:
        images = np.arange(len(self._knots.places))
        for knots, mirror in zip(self._knots.of_term, mirrors, strict=True):
            for at, knot in knots.items():
                image = sum(self._variable.range) - at
                others = self._knots.of_term[mirror]
                if (
                    abs((nearest := min(others, key=lambda other: abs(other - image))) - image)
                    < 1e-8 * self._variable.span
                ):
                    images[knot] = others[nearest]
        return images

    def parameters(self, genes: Floats) -> list[Floats]:
        """A (variant, parameter) array per term."""
        parameters = self._parameters(genes)
        if self._least_cover is not None:
            # A curve has no foot to keep in order, so one that leaves a place uncovered goes back towards its start.
            for share in (0.5, 0.5, 0.5, 0.0):
                is_thin = (self._cover(parameters) < self._least_cover).any(axis=1, keepdims=True)
                if not is_thin.any():
                    break
                genes = np.where(is_thin, self.start + share * (genes - self.start), genes)
                parameters = self._parameters(genes)
        return parameters

    def _cover(self, parameters: list[Floats]) -> Floats:
        pairs = zip(self._variable.terms, parameters, strict=True)
        cover: Floats = np.max([term.degree(self._probes, values.T[:, :, None]) for term, values in pairs], axis=0)
        return cover

    def _parameters(self, genes: Floats) -> list[Floats]:
        places = np.tile(self._knots.places, (len(genes), 1))
        places[:, self._moving] = self._origins + self._signs * genes[:, : len(self._moving)]
        if self._images is not None:
            places[:, self._images[self._moving]] = sum(self._variable.range) - places[:, self._moving]
        places = self._knots.repaired(places)
        if self._images is not None:
            # Rounding may have gone either way on the two sides.
            places[:, self._images[self._moving]] = sum(self._variable.range) - places[:, self._moving]
        factors = np.exp(genes[:, len(self._moving) :])
        tables = [np.tile(term.parameters, (len(genes), 1)) for term in self._variable.terms]
        for index, (term, table) in enumerate(zip(self._variable.terms, tables, strict=True)):
            for slot, (value, role) in enumerate(zip(term.parameters, term.roles, strict=True)):
                if role == "position":
                    table[:, slot] = places[:, self._knots.of_term[index][value]]
                elif (factor := self._factors.get((index, slot))) is not None:
                    scaled = np.round(value * factors[:, factor], 4 - math.floor(math.log10(abs(value) or 1)))
                    table[:, slot] = np.where(factors[:, factor] == 1, value, scaled)
        return tables
