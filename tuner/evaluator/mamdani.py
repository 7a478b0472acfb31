"""Stage 4 for Mamdani: join the implied terms into one shape, and reduce it to a number."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.evaluator.aggregation import Conclusions, lit_terms
from fuzzyforge.tuner.evaluator.exact_centroid import Layers, OrderedTrapezoids, Polylines
from fuzzyforge.tuner.evaluator.logic import implications
from fuzzyforge.tuner.evaluator.sampled import defuzzify, sample_places
from fuzzyforge.tuner.evaluator.strengths import Firing
from fuzzyforge.tuner.evaluator.variants import TermParameters, trapezoids
from fuzzyforge.tuner.model import Controller, Output, Term
from fuzzyforge.tuner.model.operators import AGGREGATIONS, IMPLICATIONS

LAYER_CELLS = 8192


def has_closed_form(controller: Controller, output: Output) -> bool:
    """Whether a row needs no samples: the exact centroid of terms that are clipped by min and joined by max."""
    is_min_max = (
        output.kind == "mamdani" and output.aggregation == "max" and implications(controller, output) == ["min"]
    )
    return is_min_max and output.sampling is None


class ExactOutput:
    def __init__(self, controller: Controller, output: Output, parameters: TermParameters, varied: Ints | None) -> None:
        self._low = output.range[0]
        self._conclusions = Conclusions(controller, output, varied)
        corners = trapezoids(output, parameters)
        self._integrals: Sequence[OrderedTrapezoids | Polylines | Layers]
        if corners is not None and OrderedTrapezoids.fit(corners - self._low, output.span):
            self._integrals = [OrderedTrapezoids(corners - self._low)]
        else:
            variants = zip(*(values[:, :, 0].T for values in parameters), strict=True) if parameters else [()]
            self._integrals = [
                _integral(replace(output, terms=tuple(map(_with_parameters, output.terms, variant))))
                for variant in variants
            ]
        self.depth = self._integrals[0].depth

    def __call__(
        self, firings: Sequence[Firing], columns: Sequence[Floats], shape: tuple[int, int]
    ) -> tuple[Floats, Floats]:
        """The value, and the area behind it."""
        heights = self._conclusions.heights(firings, shape)
        if len(self._integrals) == 1:
            area, moment = self._integrals[0](heights)
        else:
            each = [integral(heights[:, variant]) for variant, integral in enumerate(self._integrals)]
            area, moment = np.stack(each, axis=1)
        return self._low + moment / area, area


def _with_parameters(term: Term, parameters: Floats) -> Term:
    return replace(term, parameters=tuple(parameters))


def _integral(output: Output) -> Polylines | Layers:
    if all(term.corners for term in output.terms):
        return Polylines(output.terms, *output.range)
    return Layers(output.terms, *sample_places(output, LAYER_CELLS), output.range[0])


class SampledOutput:
    def __init__(self, controller: Controller, output: Output, parameters: TermParameters, varied: Ints | None) -> None:
        self._output = output
        self._places, self._weights = sample_places(output)
        self._conclusions = {
            name: Conclusions(controller, output, varied, name) for name in implications(controller, output)
        }
        # Per term: the samples at which it is not zero, and its (sample, variant, 1) degrees there.
        self._terms = []
        for term, values in zip(output.terms, parameters, strict=True):
            degrees = term.degree(self._places, values).T[:, :, None]
            lit = np.flatnonzero(degrees.any(axis=(1, 2)))
            samples = slice(lit[0], lit[-1] + 1) if len(lit) else slice(0, 0)
            self._terms.append((samples, degrees[samples]))
        self.depth = len(self._places)

    def __call__(
        self, firings: Sequence[Firing], columns: Sequence[Floats], shape: tuple[int, int], tie: float | None = None
    ) -> tuple[Floats, Floats]:
        """The value, and the area behind it."""
        active = [
            (IMPLICATIONS[implication], *self._terms[term], strength)
            for implication, conclusions in self._conclusions.items()
            for term, strength in self._activated(conclusions, firings, shape)
        ]
        start, stop = 0, len(self._places)
        if self._output.defuzzifier == "centroid":
            # Samples that no active term covers add nothing.
            start = min((samples.start for _, samples, _, _ in active), default=0)
            stop = max([start + 1, *(samples.stop for _, samples, _, _ in active)])
        joined = np.zeros((stop - start, *shape))
        aggregate = AGGREGATIONS[self._output.aggregation or "max"]
        for imply, samples, degrees, strength in active:
            part = joined[samples.start - start : samples.stop - start]
            if isinstance(aggregate, np.ufunc):
                aggregate(part, imply(degrees, strength), out=part)
            else:
                part[:] = aggregate(part, imply(degrees, strength))
        return defuzzify(self._output, joined, self._places[start:stop], self._weights[start:stop], tie)

    def _activated(
        self, conclusions: Conclusions, firings: Sequence[Firing], shape: tuple[int, int]
    ) -> list[tuple[int, Floats]]:
        if self._output.aggregation == "max":
            # Under max only a term's strongest rule shows.
            heights = conclusions.heights(firings, shape)
            return [(term, heights[term]) for term in lit_terms(heights)]
        return [
            (term, strengths * (terms == term))
            for activation in map(conclusions.activate, firings)
            for terms, strengths in zip(activation.terms, activation.strengths, strict=True)
            for term in np.unique(terms)
            if term < len(self._terms) and strengths.any()
        ]
