"""Shares the tolerance between tables and rounding, and so finds which word widths can hold it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from fuzzyforge.codegen.interface import Field, Interface
from fuzzyforge.codegen.wide.axes import Axis
from fuzzyforge.codegen.wide.conditions import CANCELLING, ROUNDINGS, Call, Leaf, error_terms, parts
from fuzzyforge.codegen.wide.numbers import OR_FUNCTIONS, Precision
from fuzzyforge.codegen.wide.quadrature import CORNER_SHARE
from fuzzyforge.codegen.wide.rules import Tree, most_firing
from fuzzyforge.codegen.wide.stage import live_conclusions
from fuzzyforge.codegen.wide.weighted import has_curves, proposed_range, weighted_merge
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model import Controller, Output
from fuzzyforge.tuner.model.reach import support

# The least and the greatest relative error that is asked of a table, with 16-bit and 32-bit words.
SHORT_TABLE_ERRORS = (2.0**-18, 2.0**-14)
LONG_TABLE_ERRORS = (2.0**-30, 2.0**-17)
# What a table is held to where a difference magnifies its error, and where the output turns on ties.
CANCELLING_TABLE_ERROR = 2.0**-27
STEPPED_TABLE_ERROR = 2.0**-21
# The bound has every rounding at its worst, which does not happen. So 16-bit words are also tried when the
# bound is up to so many times the tolerance, and kept if the check then leaves this much of it unused.
OPTIMISM = 6
HEADROOM = 0.5
# Below this a 16-bit place alone takes up the tolerance.
SHORT_TOLERANCE = 2e-5


class Budget:
    def __init__(
        self, controller: Controller, interface: Interface, trees: Sequence[Tree], axes: Sequence[Axis]
    ) -> None:
        self._controller, self._interface, self._axes = controller, interface, axes
        strengths = [strength for tree in trees for strength in tree.strengths]
        pieces = {part for strength in strengths for part in parts(strength)}
        self._cancels = any(isinstance(part, Call) and part.function in CANCELLING for part in pieces)
        supports = {leaf: self._support(leaf) for leaf in pieces if isinstance(leaf, Leaf)}
        # By output: no more rules than this conclude it at once.
        self.firing = {
            output.name: sum(most_firing(tree.roots, output.name, supports) for tree in trees)
            for output in controller.outputs
        }
        self._tables, roundings = map(max, zip((1.0, 0.0), *map(error_terms, strengths), strict=True))
        is_curved = any(term.corners is None for variable in controller.inputs for term in variable.terms)
        is_weighted = any(rule.weight < 1 for rule in controller.rules)
        self._roundings = roundings + self._tables * (1 + is_curved) + 2 * is_weighted

    def _support(self, leaf: Leaf) -> tuple[float, float]:
        """The first and last count at which the degree may be above zero."""
        variable, axis = self._controller.inputs[leaf.axis], self._axes[leaf.axis]
        term = variable.terms[leaf.term]
        if {"not", "any"} & set(leaf.hedges):
            return 0, axis.length
        start, end = sorted(map(axis.word, support(variable, term)))
        first, last = math.floor(start), math.ceil(end)
        # A straight side is zero at its foot, and whatever lies between is not. A curve may be anything.
        is_dark = [bool(term.corners) and term.degree(axis.to_real(np.array(end))) == 0 for end in (first, last)]
        return first + int(is_dark[0]), last - int(is_dark[1])

    def precisions(self, tolerance: float) -> Iterator[tuple[Precision, float]]:
        """The narrower first, each with the share of the tolerance that a check of it must leave unused."""
        if tolerance >= SHORT_TOLERANCE and self._suits_short_words():
            if self._spare(16, tolerance)[0] >= SHORT_TABLE_ERRORS[0]:
                yield Precision(16, min(self._spare(16, tolerance)[0], SHORT_TABLE_ERRORS[1])), 0.0
            elif self._spare(16, tolerance * OPTIMISM)[0] >= SHORT_TABLE_ERRORS[0]:
                yield Precision(16, 2 * SHORT_TABLE_ERRORS[0]), HEADROOM
        error, name = self._spare(32, tolerance)
        if error < LONG_TABLE_ERRORS[0]:
            raise InputError(
                f'32-bit words cannot hold output "{name}" to a tolerance of {tolerance:g}; '
                "raise the tolerance, or bring its terms nearer to its range"
            )
        most = CANCELLING_TABLE_ERROR if self._cancels else LONG_TABLE_ERRORS[1] / self._tables
        if any(output.kind == "mamdani" and output.defuzzifier != "centroid" for output in self._controller.outputs):
            most = min(most, STEPPED_TABLE_ERROR)
        yield Precision(32, min(error, most)), 0.0

    def _spare(self, bits: int, tolerance: float) -> tuple[float, str]:
        """The error that is left for a table, and the output that leaves least."""
        pairs = zip(self._controller.outputs, self._interface.outputs, strict=True)
        return min((self._table_error(output, field, bits, tolerance), output.name) for output, field in pairs)

    def _suits_short_words(self) -> bool:
        outputs = self._controller.outputs
        adds_up_maxima = any(each.defuzzifier.endswith("maximum") and each.aggregation != "max" for each in outputs)
        fits = all(axis.length < 2**16 for axis in self._axes)
        fits &= all(field.raw_max - field.raw_min <= 2**24 for field in self._interface.outputs)
        return fits and not (self._cancels or adds_up_maxima or any(map(has_curves, outputs)))

    def _table_error(self, output: Output, field: Field, bits: int, tolerance: float) -> float:
        """What is left for each table. A relative error e in the weights moves their mean by e/2 of their spread."""
        tables, roundings, firing = self._tables, self._roundings, self.firing[output.name]
        hedges = max((len(each.hedges) for _, each, _ in live_conclusions(self._controller, output)), default=0)
        tables, roundings = tables * 2**hedges, (roundings + 2 * hedges) * 2**hedges
        gain, addends = 1.0, firing
        if output.kind == "mamdani":
            merge = output.aggregation
            tables, roundings = tables + 1, roundings + 3
            addends = output.sampling.count if output.sampling else len(output.terms)
            if output.sampling is None and not all(term.corners for term in output.terms):
                tolerance *= 1 - CORNER_SHARE / 2
        else:
            merge = weighted_merge(output)
            low, high = proposed_range(self._controller, output, field, self._axes)
            gain = (high - low) / field.span * (2 * max(firing, 1) if output.defuzzifier == "weighted_sum" else 1)
            if output.kind == "tsukamoto":
                # The strength also moves the place.
                tables, roundings = 3 * tables, 3 * roundings
            roundings += len(self._axes) / 2 * any(term.shape == "linear" for term in output.terms)
        roundings += ROUNDINGS.get(OR_FUNCTIONS[merge], 1) * max(firing - 1, 0) if merge else 0
        # A place is rounded when it is stored and when it is averaged, and each addend loses its last bits.
        roundings += 2 + 4 * addends * 2.0 ** (-bits / 2)
        return float((2 * tolerance / gain - roundings * 2.0**-bits) / tables)
