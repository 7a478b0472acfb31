"""Where each rule can fire, as boxes in the input space.

Each input is cut into pieces, which are single points and the open stretches between them. On a piece a
proposition is zero throughout or nowhere, so one value stands for it however thin it is. Boxes never
miss a place where a rule fires. They are too large where degrees that are not zero give a strength that is,
as under a bounded operator or a threshold.
"""

from collections.abc import Iterable
from functools import reduce
from itertools import cycle
from operator import or_

import numpy as np

from fuzzyforge.tuner.arrays import Bools, Floats
from fuzzyforge.tuner.evaluator.sampled import stated_places
from fuzzyforge.tuner.model import And, Condition, Controller, Input, Is, Not, Output, Term
from fuzzyforge.tuner.model.operators import hedge

# For each input that it constrains, by index, a bit per piece.
Box = dict[int, int]
# A term with its hedges, and the same by the names of the input and the term.
Literal = tuple[Term, tuple[str, ...]]
Proposition = tuple[str, str, tuple[str, ...]]

MAX_BOXES_PER_RULE = 64
# A lower threshold only shaves a sliver from a straight side, which would blur `x = 20` into a range.
SLIGHT_THRESHOLD = 1e-4
# A curve that fades this close to a cut, as a share of the span, fades at the cut.
NEAR = 1e-7


def bit_set(members: Bools) -> int:
    return int.from_bytes(np.packbits(members, bitorder="little").tobytes(), "little")


def with_midpoints(cuts: Floats) -> Floats:
    values = np.repeat(cuts, 2)[:-1]
    values[1::2] = (cuts[:-1] + cuts[1:]) / 2
    return values


def cuts_between(low: float, high: float, terms: Iterable[Term]) -> Floats:
    return np.unique([low, high, *(x for term in terms for x in term.landmarks if low < x < high)])


class Axis:
    """One input's pieces. Piece 2k is cut k, and piece 2k + 1 lies between that cut and the next."""

    def __init__(self, variable: Input, literals: Iterable[Literal], threshold: float) -> None:
        self.variable, self._threshold = variable, threshold
        literals = list(literals)
        low, high = np.clip(variable.valid or variable.range, *variable.range)
        self.cuts = cuts_between(low, high, (term for term, _ in literals))
        # Twice, because the middle of a new piece can fall in a notch that the first scan stepped over.
        for _ in range(2):
            scan = np.append(np.linspace(self.cuts[:-1], self.cuts[1:], 8, endpoint=False, axis=1), high)
            fades = [x for literal in literals for x in self._fades(literal, scan)]
            self.cuts = np.union1d(self.cuts, [x for x in fades if np.abs(self.cuts - x).min() > NEAR * variable.span])
        self.values = with_midpoints(self.cuts)
        self.whole = (1 << len(self.values)) - 1

    def pieces(self, literal: Literal) -> int:
        return bit_set(self._is_lit(literal, self.values))

    def _is_straight(self, term: Term) -> bool:
        return term.corners is not None and self._threshold < SLIGHT_THRESHOLD

    def _is_lit(self, literal: Literal, x: Floats) -> Bools:
        term, hedges = literal
        degree = hedge(hedges, term.degree(x))
        lit: Bools = (degree > 0) & (degree >= (0 if self._is_straight(term) else self._threshold))
        return lit

    def _fades(self, literal: Literal, x: Floats) -> Floats:
        """Where a degree drops under the threshold or underflows, found by zooming in on each change."""
        if self._is_straight(literal[0]):
            return np.empty(0)
        changes = np.flatnonzero(np.diff(self._is_lit(literal, x)))
        left, right, each = x[changes], x[changes + 1], np.arange(len(changes))
        for _ in range(5 if len(changes) else 0):
            grid = np.linspace(left, right, 129)
            step = np.diff(self._is_lit(literal, grid), axis=0).argmax(axis=0)
            left, right = grid[step, each], grid[step + 1, each]
        return left


class Coverage:
    """`axes` may come from `shared_axes`, so that two controllers' boxes can be compared."""

    def __init__(self, controller: Controller, axes: list[Axis] | None = None) -> None:
        self.controller = controller
        self.axes = axes or shared_axes(controller)
        self._literals: dict[Proposition, list[Box]] = {}
        self.boxes = [
            self._boxes(rule.condition, False) if rule.weight > 0 and rule.weight >= block.threshold else []
            for rule, block in zip(controller.rules, controller.rule_blocks, strict=True)
        ]
        # Per output, the rules that move it when they fire.
        self.drivers = [self._drivers(output) for output in controller.outputs]

    def _drivers(self, output: Output) -> tuple[int, ...]:
        solid = {term.name for term in output.terms if _has_weight(output, term)}
        return tuple(index for index, each in self.controller.conclusions(output).items() if each.term in solid)

    def _boxes(self, condition: Condition, negated: bool) -> list[Box]:
        if isinstance(condition, Not):
            return self._boxes(condition.operand, not negated)
        if isinstance(condition, Is):
            key = (condition.variable, condition.term, ("not",) * negated + condition.hedges)
            if key not in self._literals:
                self._literals[key] = self._literal_boxes(*key)
            return self._literals[key]
        parts = [self._boxes(operand, negated) for operand in condition.operands]
        if isinstance(condition, And) == negated:
            return [box for part in parts for box in part]
        boxes: list[Box] = [{}]
        for part in parts:
            if len(part) > 1 and len(boxes) * len(part) > MAX_BOXES_PER_RULE:
                part = [_hull(part)]
            copies = boxes if len(part) == 1 else [dict(box) for box in boxes for _ in part]
            boxes = [box for box, other in zip(copies, cycle(part)) if _narrow(box, other)]
        return boxes

    def _literal_boxes(self, name: str, term: str, hedges: tuple[str, ...]) -> list[Box]:
        index = self.controller.input_index[name]
        variable, axis = self.controller.inputs[index], self.axes[index]
        pieces = axis.pieces((variable.terms[variable.term_index[term]], hedges))
        return [{}] if pieces == axis.whole else [{index: pieces}] if pieces else []


def _narrow(box: Box, other: Box) -> bool:
    """Cuts a box down to its part inside the other, and says whether any is left."""
    for index, pieces in other.items():
        box[index] = common = box.get(index, pieces) & pieces
        if not common:
            return False
    return True


def _hull(boxes: list[Box]) -> Box:
    constrained = [index for index in boxes[0] if all(index in box for box in boxes)]
    return {index: reduce(or_, (box[index] for box in boxes)) for index in constrained}


def _has_weight(output: Output, term: Term) -> bool:
    """A Mamdani term with no area in the range, or none on a sample, adds nothing to the output."""
    if output.kind != "mamdani":
        return True
    if output.sampling:
        return bool(term.degree(stated_places(output, output.sampling)).any())
    return bool(term.degree(with_midpoints(cuts_between(*output.range, [term]))[1::2]).any())


def shared_axes(*controllers: Controller) -> list[Axis]:
    """Pieces fine enough for the rules of all these controllers, which have the same inputs."""
    literals: list[list[Literal]] = [[] for _ in controllers[0].inputs]
    for controller in controllers:
        used: set[Proposition] = set()
        for rule in controller.rules:
            _collect(rule.condition, False, used)
        for name, term, hedges in used:
            variable = controller.inputs[controller.input_index[name]]
            literals[controller.input_index[name]].append((variable.terms[variable.term_index[term]], hedges))
    threshold = min(block.threshold for controller in controllers for block in controller.blocks)
    return [Axis(variable, own, threshold) for variable, own in zip(controllers[0].inputs, literals, strict=True)]


def _collect(condition: Condition, negated: bool, used: set[Proposition]) -> None:
    if isinstance(condition, Is):
        used.add((condition.variable, condition.term, ("not",) * negated + condition.hedges))
    elif isinstance(condition, Not):
        _collect(condition.operand, not negated, used)
    else:
        for operand in condition.operands:
            _collect(operand, negated, used)
