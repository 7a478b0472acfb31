"""A Sugeno output's numbers as one vector, in which the output and every constraint are linear.

Inputs and the output are scaled to -1..1. A constant term has one entry. A linear term has a slope for each input
that it uses, then its value in the middle of the ranges.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, product

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator import Evaluator, Variants
from fuzzyforge.tuner.evaluator.aggregation import Conclusions
from fuzzyforge.tuner.fitting.constraints import Constraints
from fuzzyforge.tuner.fitting.quadratic import Conditions
from fuzzyforge.tuner.fitting.symmetry import mirror_rules
from fuzzyforge.tuner.model import Controller, Input, Output
from fuzzyforge.tuner.model.grids import Grid

MOST_BOUNDED = 400


class Consequents:
    def __init__(self, controller: Controller, index: int, locked: Collection[int] = ()) -> None:
        self._controller, self._index, self._output = controller, index, controller.outputs[index]
        self._ends = np.array([variable.range for variable in controller.inputs]).T
        self._middles, self._halves = self._ends.mean(axis=0), (self._ends[1] - self._ends[0]) / 2
        self.middle, self.half = sum(self._output.range) / 2, self._output.span / 2
        terms, count = self._output.terms, len(controller.inputs)
        self._original = np.zeros((len(terms), count + 1))
        for row, term in zip(self._original, terms, strict=True):
            row[-len(term.parameters) :] = term.parameters
        # A slope that is zero costs no flash, and stays zero. All of them zero is a blank, made to be filled in.
        used = self._original != 0 if self._original[:, :-1].any() else np.ones(self._original.shape, bool)
        used[[term.shape != "linear" for term in terms]] = False
        used[:, -1] = True
        # Per entry: its term, and its input or else the number of inputs.
        self.terms, self.factors = np.nonzero(used)
        self._values = np.flatnonzero(self.factors == count)
        slopes = self._original[:, :-1]
        middles = self._original[:, -1] + slopes @ self._middles - self.middle
        self.start: Floats = np.column_stack([slopes * self._halves, middles])[used] / self.half
        self.is_free = ~np.isin(self.terms, list(locked))

    def parameters(self, vectors: Floats, constraints: Constraints) -> list[Floats]:
        """From (variant, entry), a (variant, parameter) array per term, with no more digits than matter."""
        change = np.zeros((len(vectors), *self._original.shape))
        change[:, self.terms, self.factors] = (vectors - self.start) * self.half * self.is_free
        change[..., :-1] /= self._halves
        change[..., -1] -= change[..., :-1] @ self._middles
        is_plain = len(self.start) == len(self._original) and self.is_free.all()
        is_exact = bool(constraints.pins or (constraints and not is_plain))
        tables = tidied(self._original + change, self._controller.inputs, self._output, is_exact=is_exact)
        tables = np.where(abs(change) <= 1e-13 * abs(self._original), self._original, tables)
        return [tables[:, index, -len(term.parameters) :] for index, term in enumerate(self._output.terms)]

    def design(self, rows: Floats, variants: Variants) -> Floats:
        """(variant, row, entry): times a vector, it gives the output as `scaled` has it. Zero where no rule fires."""
        conclusions = Conclusions(self._controller, self._output, variants.conclusions.get(self._index))
        shares = conclusions.heights(Evaluator(self._controller, variants).firings(rows), (variants.count, len(rows)))
        if self._output.defuzzifier == "weighted_average":
            shares /= np.maximum(shares.sum(axis=0), np.finfo(float).tiny)
        scaled = (np.clip(rows, *self._ends) - self._middles) / self._halves
        factors = np.column_stack([scaled, np.ones(len(rows))])[:, self.factors]
        design: Floats = shares[self.terms].transpose(1, 2, 0) * factors
        return design

    def scaled(self, targets: Floats, design: Floats) -> Floats:
        """What `design` times a vector must be for the output to meet these targets."""
        scaled: Floats = (targets - self.middle * design[..., self._values].sum(axis=-1)) / self.half
        return scaled

    def limits(self) -> Floats:
        """(entry, 2): constants stay within the range. The entries of a linear term have no limit."""
        is_constant = np.array([term.shape == "constant" for term in self._output.terms])[self.terms]
        reach = np.where(is_constant, 1.0, np.inf)
        return np.column_stack([np.minimum(self.start, -reach), np.maximum(self.start, reach)])

    def bounded(self) -> list[Floats]:
        """Rows of `Conditions.at_least` that keep constants within their limits, and shared ones in their order."""
        unit, limits = np.eye(len(self.start)), self.limits()
        constants = np.flatnonzero(np.isfinite(limits[:, 0]))
        if abs(limits[constants]).max(initial=1) > 1 + 1e-9 or len(constants) > MOST_BOUNDED:
            # Tables that add up need constants beyond the range, and the output's clamp bounds their sum.
            return []
        rows = [np.column_stack([unit, limits[:, 0]])[constants], -np.column_stack([unit, limits[:, 1]])[constants]]
        concluded = [conclusion.term for conclusion in self._controller.conclusions(self._output).values()]
        if len(set(concluded)) < len(concluded):
            ordered = sorted(constants.tolist(), key=lambda entry: self.start[entry])
            rows += [
                self._row((high, 1), (low, -1)) for low, high in pairwise(ordered) if self.start[low] < self.start[high]
            ]
        return rows

    def conditions(self, candidate: Controller, constraints: Constraints, *, bounded: bool = True) -> Conditions:
        """What the vector must meet, given the input terms and rules of `candidate`."""
        output = candidate.outputs[self._index]
        concluded = {rule: output.term_index[each.term] for rule, each in candidate.conclusions(output).items()}
        locked = np.column_stack([np.eye(len(self.start)), self.start])[~self.is_free]
        equals = [locked, *self._pinned(candidate, constraints)]
        if constraints.odd:
            equals += self._mirrored(candidate, concluded)
        at_least = [*self._monotone(candidate, constraints, concluded), *(self.bounded() if bounded else [])]
        return Conditions.of(len(self.start), equals, at_least)

    def _row(self, *factors: tuple[int, int]) -> Floats:
        row = np.zeros(len(self.start) + 1)
        for entry, factor in factors:
            row[entry] += factor
        return row

    def _mirrored(self, candidate: Controller, concluded: dict[int, int]) -> list[Floats]:
        pairs = {(concluded[rule], concluded[image]) for rule, image in mirror_rules(candidate, self._index).items()}
        entries = {key: entry for entry, key in enumerate(zip(self.terms.tolist(), self.factors.tolist(), strict=True))}
        count = len(candidate.inputs)
        # Mirror images have the same slopes, and opposite values.
        return [
            self._row(*((entries[term, factor], sign) for term, sign in signs if (term, factor) in entries))
            for first, second in sorted(pairs)
            if first <= second
            for factor in sorted(set(self.factors[np.isin(self.terms, (first, second))].tolist()))
            for signs in [((first, 1), (second, 1 if factor == count else -1))]
        ]

    def _monotone(self, candidate: Controller, constraints: Constraints, concluded: dict[int, int]) -> Iterator[Floats]:
        for axis, variable in enumerate(candidate.inputs):
            if sign := constraints.direction(self._output.name, variable.name):
                for grid in self._tables(candidate, "monotone"):
                    if axis in grid.inputs:
                        rules = np.moveaxis(grid.rules, grid.inputs.index(axis), 0)
                        for before, after in zip(rules[:-1].flat, rules[1:].flat, strict=True):
                            yield self._row((concluded[int(after)], sign), (concluded[int(before)], -sign))

    def _pinned(self, candidate: Controller, constraints: Constraints) -> Iterator[Floats]:
        inputs = candidate.inputs
        for pin in constraints.pins:
            if self._output.name not in pin:
                continue
            point = [pin.get(variable.name, variable.range[0]) for variable in inputs]
            points = [tuple(point)]
            if any(variable.name not in pin for variable in inputs):
                # A sum of tables is constant on a slice if it is so at the peaks of each table in turn.
                for grid in self._tables(candidate, "pinned whatever its other inputs are"):
                    free = {axis: inputs[axis].peaks for axis in grid.inputs if inputs[axis].name not in pin}
                    points += product(*(free.get(axis) or [at] for axis, at in enumerate(point)))
            design = Consequents(candidate, self._index).design(np.unique(points, axis=0), Variants())[0]
            yield np.column_stack([design, self.scaled(np.array(pin[self._output.name]), design)])

    def _tables(self, candidate: Controller, wish: str) -> list[Grid]:
        """The output's rules as full tables between whose peaks it is multilinear."""
        conclusions = candidate.conclusions(self._output)
        every, others = candidate.grids
        grids = [grid for grid in every if conclusions.keys() & set(grid.rules.flat)]
        if not (
            len(self.start) == len(self._output.terms)
            and self._output.aggregation in (None, "sum")
            and not conclusions.keys() & set(others)
            and all(candidate.rules[rule].weight == 1 and not each.hedges for rule, each in conclusions.items())
            and all(conclusions.keys() >= set(grid.rules.flat) for grid in grids)
            and all(grid.block.conjunction == "product" or len(grid.inputs) == 1 for grid in grids)
            and all(candidate.inputs[axis].peaks for grid in grids for axis in grid.inputs)
        ):
            raise cannot_guarantee(self._output.name, wish)
        return grids


def cannot_guarantee(output: str, wish: str) -> InputError:
    return InputError(
        f'"{output}" cannot be kept exactly {wish}. That takes a Sugeno controller with constants, product AND, '
        "strict partitions and full rule tables; other kinds ripple between their rules. Tune without --from to get one"
    )


def tidied(numbers: Floats, inputs: Sequence[Input], output: Output, *, is_exact: bool) -> Floats:
    """(..., slopes and constant) with no more digits than matter.

    Rounding keeps constants in order and opposite to each other, but would move a pin: that takes `is_exact`.
    """
    sizes = [*(max(map(abs, variable.range)) for variable in inputs), 1.0]
    decimals = [-math.floor(math.log10((1e-11 if is_exact else 2e-6) * output.span / size)) for size in sizes]
    return np.stack([np.round(numbers[..., factor], each) + 0.0 for factor, each in enumerate(decimals)], axis=-1)
