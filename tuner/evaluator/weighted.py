"""Stage 4 for Sugeno and Tsukamoto: the weighted average or sum of what each rule proposes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints, Numbers
from fuzzyforge.tuner.evaluator.aggregation import Activation, Conclusions
from fuzzyforge.tuner.evaluator.strengths import Firing
from fuzzyforge.tuner.evaluator.variants import Lookup, TermParameters, trapezoids
from fuzzyforge.tuner.model import Controller, Output


class WeightedOutput:
    # Arrays that a row needs at once, which sets the size of a chunk.
    depth = 1

    def __init__(self, controller: Controller, output: Output, parameters: TermParameters, varied: Ints | None) -> None:
        self._output = output
        self._conclusions = Conclusions(controller, output, varied)
        self._is_term = Lookup(np.append(np.ones(len(output.terms)), 0.0)[None])
        self._curves = False
        variants = max((values.shape[1] for values in parameters), default=1)
        # Sugeno: a slope per input, then the constant. Tsukamoto: the slope on the strength, then the foot.
        factors = len(controller.inputs) if output.kind == "sugeno" else 1
        table = np.zeros((factors + 1, variants, len(output.terms) + 1))
        if output.kind == "sugeno":
            for index, values in enumerate(parameters):
                table[-len(values) :, :, index] = values[:, :, 0]
        elif (corners := trapezoids(output, parameters)) is not None and _are_right_angled(output):
            a, b, c, d = corners[:, :, :, 0].transpose(0, 2, 1)
            rises = (c == d) | ((a < b) & (c >= output.range[1]))
            table[:, :, :-1] = np.where(rises, b - a, c - d), np.where(rises, a, d)
        else:
            self._curves = True
            self._terms = [
                [replace(term, parameters=tuple(each)) for each in values[:, :, 0].T]
                for term, values in zip(output.terms, parameters, strict=True)
            ]
        self._constants = Lookup(table[-1])
        self._slopes = {axis: Lookup(slopes) for axis, slopes in enumerate(table[:-1]) if slopes.any()}

    def __call__(
        self, firings: Sequence[Firing], columns: Sequence[Floats], shape: tuple[int, int]
    ) -> tuple[Floats, Floats]:
        """The value, and the total strength behind it."""
        if self._output.aggregation is None:
            activations = [self._conclusions.activate(firing) for firing in firings]
        else:
            every_term = np.arange(len(self._output.terms))[:, None, None]
            activations = [Activation(every_term, self._conclusions.heights(firings, shape))]
        total, weight = np.zeros(shape), np.zeros(shape)
        for activation in activations:
            is_term, proposals = self._is_term[activation.terms], self._proposals(activation, columns)
            if proposals.size == len(proposals):
                sums = tuple(np.tensordot([proposals.ravel(), is_term.ravel()], activation.strengths, 1))
            else:
                strengths = activation.strengths if is_term.all() else activation.strengths * is_term
                sums = (strengths * proposals).sum(axis=0), strengths.sum(axis=0)
            total += sums[0]
            weight += sums[1]
        return (total if self._output.defuzzifier == "weighted_sum" else total / weight), weight

    def _proposals(self, activation: Activation, columns: Sequence[Floats]) -> Numbers:
        values = self._constants[activation.terms]
        factors = columns if self._output.kind == "sugeno" else [np.minimum(activation.strengths, 1)]
        for axis, slopes in self._slopes.items():
            values = values + slopes[activation.terms] * factors[axis]
        if self._curves:
            for index, variants in enumerate(self._terms):
                degrees = np.broadcast_to(factors[0], np.broadcast_shapes(factors[0].shape, (len(variants), 1)))
                parts = np.split(degrees, len(variants), axis=1)
                places = [term.inverse(part, *self._output.range) for term, part in zip(variants, parts, strict=True)]
                finite = np.clip(np.concatenate(places, axis=1), -1e305, 1e305)
                values = np.where(activation.terms == index, finite, values)
        return values


def _are_right_angled(output: Output) -> bool:
    return all(term.shape in ("triangle", "trapezoid") for term in output.terms)
