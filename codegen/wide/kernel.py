"""Puts the general kernel together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fuzzyforge.codegen.interface import Interface
from fuzzyforge.codegen.wide.axes import Axis
from fuzzyforge.codegen.wide.budget import Budget
from fuzzyforge.codegen.wide.curves import CurveTable
from fuzzyforge.codegen.wide.numbers import Precision
from fuzzyforge.codegen.wide.outputs import OutputPlan, plan_outputs, wants_doubt
from fuzzyforge.codegen.wide.rule_tables import Conditions, RuleTable, plan_conditions, plan_table
from fuzzyforge.codegen.wide.rules import grow_tree
from fuzzyforge.codegen.wide.weighted import WeightedStage
from fuzzyforge.tuner.evaluator.logic import LEAST_STRENGTH
from fuzzyforge.tuner.model import Controller

# What a header adds on AVR, in words of the kernel's width.
RUNTIME_WORDS = {"ff_wide_face.h": 550, "ff_wide_step.h": 250, "ff_wide_sample.h": 450, "ff_wide_logic.h": 500}
PLAIN_OPERATORS = {"min", "product", "max", "sum", None}


@dataclass(frozen=True)
class Reading:
    """An input that the kernel reads."""

    index: int
    axis: Axis
    # Where its terms start and stop among the degrees.
    run: tuple[int, int] | None
    has_slope: bool
    # The fractions of a count by which the range's ends lie above its first and its last but one position.
    end_fractions: tuple[int, int]


@dataclass(frozen=True)
class WideKernel:
    precision: Precision
    readings: tuple[Reading, ...]
    conditions: Conditions
    curves: CurveTable
    tables: tuple[RuleTable, ...]
    outputs: tuple[OutputPlan, ...]
    has_logic: bool
    headroom: float

    template = "wide.c.j2"

    @property
    def runtime(self) -> tuple[str, ...]:
        stages = [plan.stage for plan in self.outputs if plan.stage]
        parts = ["curve"] * bool(self.curves.curves) + ["logic"] * self.has_logic
        parts += [stage.runtime for stage in stages if stage.runtime]
        common = "ff_flash.h", f"ff_wide{self.precision.bits}.h", "ff_wide_word.h", "ff_wide.h"
        return *common, *dict.fromkeys(f"ff_wide_{part}.h" for part in parts)

    @property
    def least_strength(self) -> str:
        return self.precision.literal(LEAST_STRENGTH)

    @property
    def summary(self) -> str:
        return f"general, with {self.precision.bits}-bit mantissas"

    @property
    def flash_estimate(self) -> int:
        words = 600 + 45 * len(self.readings) + 150 * len(self.tables) + 25 * len(self.conditions.compounds)
        words += sum(RUNTIME_WORDS.get(header, 0) for header in self.runtime) + 200 * bool(self.curves.bend_count)
        stages = sum(plan.stage.size for plan in self.outputs if plan.stage)
        return words * self.precision.word_bytes + self.curves.size + stages + sum(table.size for table in self.tables)


def wide_kernels(controller: Controller, interface: Interface, tolerance: float) -> Iterator[WideKernel]:
    """With 16-bit words if their rounding fits the tolerance, and then with 32-bit words."""
    axes = [Axis(field) for field in interface.inputs]
    has_doubt = any(wants_doubt(controller, output) for output in controller.outputs)
    trees = [grow_tree(controller, block, has_doubt) for block in controller.blocks]
    budget = Budget(controller, interface, trees, axes)
    for precision, headroom in budget.precisions(tolerance):
        outputs = tuple(plan_outputs(controller, interface, budget.firing, precision, tolerance))
        computed = {plan.output.name for plan in outputs if plan.stage}
        useful = [
            tree
            for tree in trees
            if any(each.variable in computed for _, row in tree.rows if row.rule for each in row.rule.conclusions)
        ]
        conditions = plan_conditions(controller, useful, axes, interface.name, precision)
        curves = [
            *conditions.curves.values(),
            *(curve for plan in outputs if plan.stage for curve in plan.stage.curves),
        ]
        yield WideKernel(
            precision,
            tuple(_readings(axes, conditions, outputs, precision)),
            conditions,
            CurveTable(tuple(curves), precision),
            tuple(plan_table(tree, conditions, outputs, precision) for tree in useful),
            outputs,
            has_doubt or _has_rare_operators(controller, conditions),
            headroom,
        )


def _has_rare_operators(controller: Controller, conditions: Conditions) -> bool:
    used = {name for block in controller.blocks for name in (block.conjunction, block.implication)}
    used |= {output.aggregation or "max" for output in controller.outputs}
    is_plain = all((block.conjunction, block.disjunction) == ("min", "max") for block in controller.blocks)
    return not used <= PLAIN_OPERATORS or (bool(conditions.compounds) and not is_plain)


def _readings(
    axes: Sequence[Axis], conditions: Conditions, outputs: Sequence[OutputPlan], precision: Precision
) -> Iterator[Reading]:
    runs = {axis: (start, stop) for axis, start, stop in conditions.runs}
    sloping = {axis for plan in outputs if isinstance(plan.stage, WeightedStage) for axis in plan.stage.axes}
    for index in sorted({*runs, *sloping}):
        low, high = (max(precision.word(end % 1 * 2**precision.bits), end % 1 > 0) for end in axes[index].ends)
        yield Reading(index, axes[index], runs.get(index), index in sloping, (int(low), int(high)))
