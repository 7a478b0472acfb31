"""Stage 2: how strongly each rule fires."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.evaluator.degrees import Degrees
from fuzzyforge.tuner.evaluator.logic import ANDS, Operators, least_strength, needs_subtraction
from fuzzyforge.tuner.model import Condition, Controller, Is, Not, RuleBlock
from fuzzyforge.tuner.model.grids import NO_RULE, Grid
from fuzzyforge.tuner.model.operators import DISJUNCTIONS, hedge


@dataclass(frozen=True)
class Firing:
    """Rules and their strengths along the first axis. One past the last rule stands for none."""

    rules: Ints
    strengths: Floats


class _GridWalk:
    """Visits only the cells of a grid whose terms lie in each input's window."""

    def __init__(self, grid: Grid, widths: Sequence[int], no_rule: int) -> None:
        self.grid = grid
        self._rules = np.where(grid.rules == NO_RULE, no_rule, grid.rules).ravel()
        self._strides = [stride // grid.rules.itemsize for stride in grid.rules.strides]
        self._offsets = np.ravel_multi_index(tuple(np.indices(widths)), grid.rules.shape).reshape(-1, 1, 1)

    def fire(self, windows: Sequence[tuple[Ints, Floats]]) -> Firing:
        conjoin = ANDS[self.grid.block.conjunction]
        corner, strengths = windows[0][0] * self._strides[0], windows[0][1]
        for (first, degrees), stride in zip(windows[1:], self._strides[1:], strict=True):
            corner = corner + (first if stride == 1 else first * stride)
            strengths = conjoin(strengths[:, None], degrees)
            strengths = strengths.reshape(-1, *strengths.shape[2:])
        return Firing(self._rules.take(corner + self._offsets, mode="clip"), strengths)


class Strengths:
    def __init__(self, controller: Controller, degrees: Sequence[Degrees]) -> None:
        self._controller, self._degrees = controller, degrees
        grids, self._others = controller.grids
        self._walks = []
        # How many strengths a row yields.
        self.slots = len(self._others)
        for grid in grids:
            widths = [degrees[axis].width for axis in grid.inputs]
            present = grid.rules[grid.rules != NO_RULE].tolist()
            self.slots += min(math.prod(widths), len(present))
            if math.prod(widths) <= len(present):
                self._walks.append(_GridWalk(grid, widths, len(controller.rules)))
            else:
                self._others += tuple(present)
        weights = np.array([*(rule.weight for rule in controller.rules), 1.0])
        self._weights = None if (weights == 1).all() else weights
        # Only a curve's tail comes near the least strength, so other controllers skip that test.
        self._has_tails = any(term.corners is None for variable in controller.inputs for term in variable.terms)

    def fire(self, columns: Sequence[Floats]) -> list[Firing]:
        window = cache(lambda axis: self._degrees[axis].window(columns[axis]))
        firings = [
            self._weighted(walk.fire([window(axis) for axis in walk.grid.inputs]), self._threshold(walk.grid.block))
            for walk in self._walks
        ]
        if self._others:
            degree = cache(lambda axis, term: self._degrees[axis].of_term(columns[axis], term))
            rules, blocks = self._controller.rules, self._controller.rule_blocks
            truths = [
                self._truth(rules[index].condition, Operators.of(blocks[index]), degree) for index in self._others
            ]
            firing = Firing(np.array(self._others)[:, None, None], np.stack(np.broadcast_arrays(*truths)))
            thresholds = np.array([self._threshold(blocks[index]) for index in self._others])[:, None, None]
            firings.append(self._weighted(firing, thresholds))
        return firings

    def _threshold(self, block: RuleBlock) -> float:
        return least_strength(block) if self._has_tails else block.threshold

    def _weighted(self, firing: Firing, threshold: float | Floats) -> Firing:
        strengths = firing.strengths
        if self._weights is not None:
            strengths = strengths * self._weights[firing.rules]
        if np.any(threshold) and not strengths.min(initial=1) >= np.max(threshold):
            strengths = strengths * (strengths >= threshold)
        return Firing(firing.rules, strengths)

    def _truth(
        self, condition: Condition, operators: Operators, degree: Callable[[int, int], Floats], negated: bool = False
    ) -> Floats:
        """NOT moves inwards where it can, since 1 - (a OR b) loses the digits that (1 - a) AND (1 - b) keeps."""
        truth: Floats
        if isinstance(condition, Is):
            axis = self._controller.input_index[condition.variable]
            term = self._controller.inputs[axis].term_index[condition.term]
            truth = hedge(("not",) * negated + condition.hedges, degree(axis, term))
        elif negated and needs_subtraction(condition, operators):
            truth = np.maximum(1 - self._truth(condition, operators, degree), 0)
        elif isinstance(condition, Not):
            truth = self._truth(condition.operand, operators, degree, not negated)
        else:
            is_and, name = operators.joining(condition, negated)
            operands = [self._truth(operand, operators, degree, negated) for operand in condition.operands]
            truth = reduce((ANDS if is_and else DISJUNCTIONS)[name], operands or [np.full((1, 1), float(is_and))])
        return truth
