"""The shapes of one variable as genes, such that every chromosome is a sound set of terms.

A gene is a knot's distance from an end of the range, or the logarithm of a factor on a curve's width.
"""

import math
from collections.abc import Collection

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.fitting.constraints import Freedom
from fuzzyforge.tuner.fitting.knots import GapTest, Knots
from fuzzyforge.tuner.fitting.symmetry import mirror_terms
from fuzzyforge.tuner.model import Input, Output, Term, Variable

WIDEST_FACTOR = 3.0


def _is_right_triangle_at(term: Term, end: float) -> bool:
    return term.shape == "triangle" and term.parameters.count(end) >= 2


class TermGenes:
    """`bounds` and `start` have an entry per gene."""

    def __init__(
        self, variable: Variable, locked: Collection[int], freedom: Freedom, odd: bool, gap_test: GapTest | None = None
    ) -> None:
        self._variable, terms = variable, variable.terms
        mirrors = mirror_terms(variable) if odd else list(range(len(terms)))
        locked = {*locked, *(mirrors[index] for index in locked)}
        # The textbook's chromosomes are the bare bases of right triangles, gaps and all.
        is_textbook = (
            freedom.bits is not None
            and all(any(_is_right_triangle_at(term, end) for end in variable.range) for term in terms)
            and (variable.kind == "tsukamoto" if isinstance(variable, Output) else not getattr(variable, "peaks", None))
        )
        self._knots = knots = Knots(
            variable, locked, gap_test, loose=freedom.loose or is_textbook, unchecked=is_textbook
        )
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
        tables = self._knots.tables(places)
        for (index, slot), factor in self._factors.items():
            value = self._variable.terms[index].parameters[slot]
            scaled = np.round(value * factors[:, factor], 4 - math.floor(math.log10(abs(value) or 1)))
            tables[index][:, slot] = np.where(factors[:, factor] == 1, value, scaled)
        return tables
