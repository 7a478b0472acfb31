"""Tables of AND rules on straight-sided terms: visit the rules that can fire, then find a centre of mass."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from fuzzyforge.codegen.interface import Field, Interface
from fuzzyforge.codegen.narrow.axes import SAME, Knots, Sides, plan_knots, plan_sides
from fuzzyforge.codegen.narrow.centroid import Centroid, Shapes
from fuzzyforge.codegen.narrow.fixed import ONE, WORD_MAX, UnfitError, require
from fuzzyforge.codegen.narrow.proposals import Average, plan_average
from fuzzyforge.tuner.arrays import Ints
from fuzzyforge.tuner.model import Controller, Input, Output
from fuzzyforge.tuner.model.grids import NO_RULE, Grid

# With 16-bit strengths, some rule must always be at least this strong.
FAINTEST = 1 / 8
MAX_GRIDS = 12
MAX_COMPANIES = 20_000
# Below this tolerance, the rounding of 16-bit masses is always too much.
FINEST_TOLERANCE = 5e-5


@dataclass(frozen=True, eq=False)
class Reading:
    """An input as the rule tables see it."""

    axis: Knots | Sides
    # The term at each index of a table.
    order: tuple[int, ...]
    # The sets of indices that are above zero together.
    company: tuple[tuple[int, ...], ...]
    floor: float
    total: float

    @property
    def most(self) -> int:
        return max(map(len, self.company))


@dataclass(frozen=True)
class RuleTable:
    """A cell per combination of terms: its rule's text, each output's slot, and its weight."""

    strides: tuple[tuple[Knots | Sides, int], ...]
    conjunction: str
    cells: tuple[tuple[str, tuple[int, ...], int], ...]

    @property
    def is_weighted(self) -> bool:
        return any(weight != WORD_MAX for _, _, weight in self.cells)

    @property
    def size(self) -> int:
        return len(self.cells) * len(self.cells[0][1])


@dataclass(frozen=True)
class FiringKernel:
    has_fine_strengths: bool
    has_fine_masses: bool
    axes: tuple[Knots | Sides, ...]
    unused: tuple[Field, ...]
    tables: tuple[RuleTable, ...]
    outputs: tuple[Centroid | Average, ...]
    # A fine strength below this does not fire.
    threshold: int
    template = "narrow/firing.c.j2"
    # Its error is measured and not bounded. The rarest sums of rounding errors exceed those that a sweep meets.
    headroom = 0.25

    @property
    def runtime(self) -> tuple[str, ...]:
        return "ff_flash.h", "ff_narrow.h", "ff_narrow_firing.h", *["ff_narrow_fine.h"] * self.has_fine_masses

    @property
    def summary(self) -> str:
        return f"{32 if self.has_fine_strengths else 16}-bit strengths, {32 if self.has_fine_masses else 16}-bit masses"

    def owner_of_steps(self, output: Centroid) -> str:
        """Outputs with the same sampled shapes share one table, which is named after the first."""
        twins = (each for each in self.outputs if isinstance(each, Centroid) and each.steps == output.steps)
        return next(twins).ruler.field.c_name

    @property
    def flash_estimate(self) -> int:
        tables = sum(
            table.size + 2 * len(table.cells) * table.is_weighted + 60 * len(table.strides) for table in self.tables
        )
        parts = sum(axis.flash for axis in self.axes) + sum(output.flash for output in self.outputs)
        return 480 + 500 * self.has_fine_masses + 450 * self.has_fine_strengths + parts + tables


def plan_firing(
    controller: Controller, interface: Interface, tolerance: float, is_fine: bool, has_fine_masses: bool
) -> FiringKernel:
    """Fine strengths and masses are 32 bits wide. Fine strengths need fine masses."""
    grids, others = controller.grids
    require(tolerance >= FINEST_TOLERANCE and not others and len(grids) <= MAX_GRIDS)
    require(not any(conclusion.hedges for rule in controller.rules for conclusion in rule.conclusions))
    thresholds = {grid.block.threshold for grid in grids}
    require(len(thresholds) == 1 if is_fine else max(thresholds) < 1 / ONE)
    for grid in grids:
        # A product of three faint degrees would be lost even in 32 bits.
        can_multiply = grid.block.conjunction == "product" and not (is_fine and len(grid.inputs) > 2)
        require(len(grid.inputs) == 1 or grid.block.conjunction == "min" or can_multiply)
        require(grid.rules.size <= 1024 + 8 * (grid.rules != NO_RULE).sum())
    read = cache(lambda axis: _reading(controller.inputs[axis], interface.inputs[axis], is_fine))
    views = [_View(controller, grid, [read(axis) for axis in grid.inputs]) for grid in grids]
    outputs = [
        _plan_output(controller, interface, output, field, views, has_fine_masses)
        for output, field in zip(controller.outputs, interface.outputs, strict=True)
    ]
    for output, plan in zip(controller.outputs, outputs, strict=True):
        require(is_fine or max(view.floor(output, plan.terms) for view in views) >= FAINTEST)
    used = sorted({axis for grid in grids for axis in grid.inputs})
    return FiringKernel(
        is_fine,
        has_fine_masses,
        tuple(read(axis).axis for axis in used),
        tuple(field for axis, field in enumerate(interface.inputs) if axis not in used),
        tuple(view.table(outputs) for view in views),
        tuple(outputs),
        min(math.ceil(max(thresholds) * 2**32), 2**32 - 1) if is_fine else 0,
    )


def _reading(variable: Input, field: Field, is_fine: bool) -> Reading:
    with suppress(UnfitError):
        require(not is_fine)
        knots = plan_knots(variable, field, WORD_MAX)
        order = knots.degrees.argmax(axis=1).tolist()
        require(knots.degrees.max(axis=1).min() > 1 - SAME and len(set(order)) == len(order))
        return Reading(knots, tuple(order), tuple((knot, knot + 1) for knot in range(len(order) - 1)), 0.5, 1.0)
    sides = plan_sides(variable, field, is_fine)
    return Reading(sides, tuple(range(len(variable.terms))), sides.company, sides.floor, sides.total)


class _View:
    """A grid in the order of the C's table."""

    def __init__(self, controller: Controller, grid: Grid, readings: Sequence[Reading]) -> None:
        self._controller, self._readings = controller, readings
        self._conjunction = grid.block.conjunction
        self._rules = grid.rules[np.ix_(*(reading.order for reading in readings))]
        self._weights = np.array([*(rule.weight for rule in controller.rules), 1.0])[self._rules]
        # Two rules differ in some input, whose degrees sum to at most 1, so one of them is at most 1/2.
        self.is_halved = all(reading.total < 1 + SAME for reading in readings)
        self.most = math.prod(reading.most for reading in readings)

    @property
    def total(self) -> float:
        """The most that the strengths sum to."""
        if self._conjunction == "product":
            return math.prod(reading.total for reading in self._readings)
        return min(reading.total * self.most / max(reading.most, 1) for reading in self._readings)

    def slots(self, output: Output, terms: Sequence[str]) -> Ints:
        """Per cell, the index in `terms` of what its rule concludes, or one past the last."""
        numbers = {term: number for number, term in enumerate(terms)}
        by_rule = np.full(len(self._controller.rules) + 1, len(terms))
        for index, conclusion in self._controller.conclusions(output).items():
            by_rule[index] = numbers.get(conclusion.term, len(terms))
        return np.where(self._weights > 0, by_rule[self._rules], len(terms))

    def floor(self, output: Output, terms: Sequence[str]) -> float:
        """The strongest rule for this output is never weaker than this."""
        if (self.slots(output, terms) == len(terms)).any():
            return 0.0
        floors = [reading.floor for reading in self._readings]
        return float(self._weights.min() * (math.prod(floors) if self._conjunction == "product" else min(floors)))

    def company(self, output: Output, terms: Sequence[str]) -> list[set[str]]:
        """The sets of the output's terms that can fire together."""
        if math.prod(len(reading.company) for reading in self._readings) > MAX_COMPANIES:
            return [set(terms)]
        fired = self.slots(output, terms)[..., None] == np.arange(len(terms))
        for axis, reading in enumerate(self._readings):
            fired = np.stack([fired.take(np.array(each, int), axis).any(axis) for each in reading.company], axis)
        return [set(np.array(terms)[row]) for row in np.unique(fired.reshape(-1, len(terms)), axis=0)]

    def table(self, outputs: Sequence[Centroid | Average]) -> RuleTable:
        pairs = zip(self._controller.outputs, outputs, strict=True)
        slots = np.stack([self.slots(output, plan.terms).ravel() for output, plan in pairs], axis=1)
        texts = ["no rule" if index == NO_RULE else str(self._controller.rules[index]) for index in self._rules.flat]
        weights = np.minimum(np.ceil(self._weights.ravel() * ONE - 0.5), WORD_MAX).astype(int).tolist()
        strides = [math.prod(self._rules.shape[place + 1 :]) * len(outputs) for place in range(len(self._readings))]
        return RuleTable(
            tuple((reading.axis, stride) for reading, stride in zip(self._readings, strides, strict=True)),
            self._conjunction,
            tuple(zip(texts, map(tuple, slots.tolist()), weights, strict=True)),
        )


def _plan_output(
    controller: Controller, interface: Interface, output: Output, field: Field, views: Sequence[_View], is_fine: bool
) -> Centroid | Average:
    plan: Centroid | Average
    if output.kind == "mamdani":
        concluded = controller.conclusions(output)
        require(output.defuzzifier == "centroid" and output.aggregation == "max")
        require(all(controller.rule_blocks[index].implication == "min" for index in concluded))
        shapes = Shapes(
            output, field, {each.term for index, each in concluded.items() if controller.rules[index].weight}
        )
        names = shapes.names
        plan = shapes.plan(
            views[0].company(output, names) if len(views) == 1 else [set(names)],
            is_fine,
            len(views) == 1 and views[0].is_halved,
        )
    else:
        most, total = sum(view.most for view in views), sum(view.total for view in views)
        plan = plan_average(controller, interface, output, field, most, max(total, 1.0))
    require(len(plan.terms) < 255)
    return plan
