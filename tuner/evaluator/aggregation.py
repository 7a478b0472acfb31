"""Stage 3: from the rules' strengths to what they say about one output."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.evaluator.logic import LEAST_STRENGTH, caps_strengths
from fuzzyforge.tuner.evaluator.strengths import Firing
from fuzzyforge.tuner.evaluator.variants import Lookup
from fuzzyforge.tuner.model import Controller, Output
from fuzzyforge.tuner.model.operators import AGGREGATIONS, hedge


@dataclass(frozen=True)
class Activation:
    """Output terms and their strengths along the first axis. One past the last term stands for none."""

    terms: Ints
    strengths: Floats

    @property
    def is_shared(self) -> bool:
        """Whether every variant and row has the same terms."""
        return self.terms.size == len(self.terms)


def lit_terms(heights: Floats) -> list[int]:
    """The terms that have fired anywhere. The others need no work."""
    lit: list[int] = np.flatnonzero(heights.max(axis=tuple(range(1, heights.ndim)), initial=0) != 0).tolist()
    return lit


class Conclusions:
    """Turns firings into activations, from the rules of the given blocks' implication or from all."""

    def __init__(
        self, controller: Controller, output: Output, varied: Ints | None, implication: str | None = None
    ) -> None:
        self._count = len(output.terms)
        self._merge = AGGREGATIONS[output.aggregation or "sum"]
        self._is_capped = caps_strengths(controller, output)
        terms = np.full((1 if varied is None else len(varied), len(controller.rules) + 1), self._count)
        self._hedged: dict[tuple[str, ...], list[int]] = {}
        for index, conclusion in controller.conclusions(output).items():
            terms[:, index] = output.term_index[conclusion.term]
            if conclusion.hedges:
                self._hedged.setdefault(conclusion.hedges, []).append(index)
        if varied is not None:
            terms[:, :-1] = np.where(varied < 0, self._count, varied)
        if implication is not None:
            terms[:, :-1][:, [block.implication != implication for block in controller.rule_blocks]] = self._count
        self._terms = Lookup(terms)

    def activate(self, firing: Firing) -> Activation:
        strengths = np.minimum(firing.strengths, 1) if self._is_capped else firing.strengths
        for hedges, rules in self._hedged.items():
            applies = np.isin(firing.rules, rules) & (firing.strengths > 0)
            hedged = hedge(hedges, np.minimum(strengths, 1))
            strengths = np.where(applies, hedged * (hedged >= LEAST_STRENGTH), strengths)
        return Activation(self._terms[firing.rules], strengths)

    def heights(self, firings: Sequence[Firing], shape: tuple[int, int]) -> Floats:
        """(term, variant, row): the strengths of the rules that share a term, merged by the aggregation."""
        heights = np.zeros((self._count + 1, *shape))
        flat, size = heights.reshape(-1), shape[0] * shape[1]
        for activation in map(self.activate, firings):
            if activation.is_shared:
                for term, strengths in zip(activation.terms.flat, activation.strengths, strict=True):
                    heights[term] = self._merge(heights[term], strengths)
            else:
                every_place = activation.terms * size + np.arange(size).reshape(shape)
                for places, strengths in zip(every_place, activation.strengths, strict=True):
                    flat[places] = self._merge(flat.take(places, mode="clip"), strengths)
        return heights[:-1]
