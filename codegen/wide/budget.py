"""Shares the tolerance between tables and rounding, and so finds which word widths can hold it."""

import math
from collections.abc import Iterator, Sequence

from fuzzyforge.codegen.interface import Field, Interface
from fuzzyforge.codegen.wide.axes import Axis
from fuzzyforge.codegen.wide.conditions import CANCELLING, ROUNDINGS, Call, Leaf, error_terms, parts
from fuzzyforge.codegen.wide.numbers import OR_FUNCTIONS, Precision
from fuzzyforge.codegen.wide.quadrature import CORNER_SHARE
from fuzzyforge.codegen.wide.rules import Tree, most_firing
from fuzzyforge.codegen.wide.stage import live_conclusions
from fuzzyforge.codegen.wide.weighted import proposed_range, weighted_merge
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model import Controller, Output
from fuzzyforge.tuner.model.reach import support

# By width: the least and the greatest relative error that is asked of a table.
TABLE_ERRORS = {16: (2.0**-16, 2.0**-14), 32: (2.0**-30, 2.0**-21)}
# What a table is held to where a difference magnifies its error.
CANCELLING_TABLE_ERROR = 2.0**-27


class Budget:
    def __init__(
        self, controller: Controller, interface: Interface, trees: Sequence[Tree], axes: Sequence[Axis]
    ) -> None:
        self._controller, self._interface, self._trees, self._axes = controller, interface, trees, axes
        strengths = [strength for tree in trees for strength in tree.strengths]
        pieces = {part for strength in strengths for part in parts(strength)}
        self._cancels = any(isinstance(part, Call) and part.function in CANCELLING for part in pieces)
        self._supports = {leaf: self._support(leaf) for leaf in pieces if isinstance(leaf, Leaf)}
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
        return first + bool(term.degree(axis.to_real(first)) == 0 and term.corners), last - bool(
            term.degree(axis.to_real(last)) == 0 and term.corners
        )

    def firing(self, output: Output) -> int:
        """No more rules than this conclude the output at once."""
        return sum(most_firing(tree.roots, output.name, self._supports) for tree in self._trees)

    def precisions(self, tolerance: float) -> Iterator[Precision]:
        """The narrower first."""
        pairs = list(zip(self._controller.outputs, self._interface.outputs, strict=True))
        for bits, (least, most) in TABLE_ERRORS.items():
            error, output = min(
                ((self._table_error(*pair, bits, tolerance), pair[0]) for pair in pairs), key=lambda each: each[0]
            )
            if error >= least and (bits == 32 or self._suits_short_words()):
                yield Precision(bits, min(error, CANCELLING_TABLE_ERROR if self._cancels else most))
            elif bits == 32:
                raise InputError(
                    f'32-bit words cannot hold output "{output.name}" to a tolerance of {tolerance:g}; '
                    "raise the tolerance, or bring its terms nearer to its range"
                )

    def _suits_short_words(self) -> bool:
        outputs = self._controller.outputs
        adds_up_maxima = any(each.defuzzifier.endswith("maximum") and each.aggregation != "max" for each in outputs)
        fits = all(axis.length < 2**16 for axis in self._axes)
        fits &= all(field.raw_max - field.raw_min <= 2**24 for field in self._interface.outputs)
        return fits and not self._cancels and not adds_up_maxima

    def _table_error(self, output: Output, field: Field, bits: int, tolerance: float) -> float:
        """What is left for each table. A relative error e in the weights moves their mean by e/2 of their spread."""
        tables, roundings, firing = self._tables, self._roundings, self.firing(output)
        hedges = max((len(each.hedges) for _, each, _ in live_conclusions(self._controller, output)), default=0)
        tables, roundings = tables * 2**hedges, (roundings + 2 * hedges) * 2**hedges
        gain, addends = 1.0, firing
        if output.kind == "mamdani":
            merge = output.aggregation
            tables, roundings = tables + 1, roundings + 4
            addends = output.sampling.count if output.sampling else len(output.terms)
            if output.sampling is None and not all(term.corners for term in output.terms):
                tolerance *= 1 - CORNER_SHARE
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
