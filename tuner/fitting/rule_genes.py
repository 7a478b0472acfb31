"""What the rules conclude about one output, as a symbol per rule."""

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.fitting.symmetry import mirror_rules, mirror_terms
from fuzzyforge.tuner.model import Controller


class RuleGenes:
    """Symbols count the output's terms from the lowest up, so that neighbouring symbols mean much the same."""

    def __init__(self, controller: Controller, index: int, odd: bool) -> None:
        output = controller.outputs[index]
        centres = [term.parameters[-1] if term.is_consequent else np.mean(term.landmarks) for term in output.terms]
        self._terms = np.argsort(np.array(centres), kind="stable")
        self._original = np.full(len(controller.rules), -1)
        for rule, conclusion in controller.conclusions(output).items():
            self._original[rule] = output.term_index[conclusion.term]
        self._rules, self._images = np.flatnonzero(self._original >= 0).tolist(), []
        self._opposites = self._terms[::-1][np.argsort(self._terms)]
        if odd:
            images = mirror_rules(controller, index)
            self._rules = [rule for rule in self._rules if images[rule] > rule]
            self._images = [images[rule] for rule in self._rules]
            if output.kind != "sugeno":
                self._opposites = np.array(mirror_terms(output))
        self.counts = np.full(len(self._rules), len(output.terms))
        self.start: Floats = np.argsort(self._terms)[self._original[self._rules]].astype(float)

    def conclusions(self, symbols: Floats) -> Ints:
        """(variant, rule): the index of a term, or -1 for a rule that says nothing of this output."""
        table = np.tile(self._original, (len(symbols), 1))
        table[:, self._rules] = self._terms[symbols.astype(int)]
        if self._images:
            table[:, self._images] = self._opposites[table[:, self._rules]]
        return table
