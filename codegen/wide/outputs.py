"""Chooses how each output is computed."""

from collections.abc import Iterator
from dataclasses import dataclass

from fuzzyforge.codegen.interface import Field, Interface
from fuzzyforge.codegen.wide.axes import Axis, Frame, Scaling, plan_scaling
from fuzzyforge.codegen.wide.numbers import Precision
from fuzzyforge.codegen.wide.sampled import plan_sampled, plan_scaled
from fuzzyforge.codegen.wide.stacks import plan_stacks
from fuzzyforge.codegen.wide.stage import Shelf, Stage, live_conclusions, targets_of
from fuzzyforge.codegen.wide.weighted import has_curves, plan_weighted
from fuzzyforge.tuner.evaluator.logic import caps_strengths
from fuzzyforge.tuner.model import Controller, Output


@dataclass(frozen=True)
class OutputPlan:
    output: Output
    field: Field
    # None if no rule can ever give it a value.
    stage: Stage | None
    scaling: Scaling
    # The distinct chains of hedges on its conclusions.
    hedgings: tuple[tuple[str, ...], ...]
    takes_doubt: bool
    caps_strengths: bool


def wants_doubt(controller: Controller, output: Output) -> bool:
    """Whether it turns on how far a strength is below 1, even when that is very little."""
    return has_curves(output) or any(conclusion.hedges for _, conclusion, _ in live_conclusions(controller, output))


def plan_outputs(
    controller: Controller, interface: Interface, firing: dict[str, int], precision: Precision, tolerance: float
) -> Iterator[OutputPlan]:
    axes, shelf = [Axis(field) for field in interface.inputs], Shelf()
    for output, field in zip(controller.outputs, interface.outputs, strict=True):
        targets, frame = targets_of(controller, output), Frame(*output.range, precision)
        stage: Stage | None = None
        if targets and output.kind == "mamdani":
            stage = (
                plan_scaled(output, targets, frame, tolerance)
                or plan_stacks(output, field.c_name, targets, frame, shelf)
                or plan_sampled(output, targets, frame, shelf, firing[output.name], tolerance)
            )
        elif targets:
            stage = plan_weighted(controller, output, field, axes, precision)
        yield OutputPlan(
            output,
            field,
            stage,
            plan_scaling(stage.frame if stage else frame, field, output.resting_value, tolerance),
            tuple(sorted({each.hedges for _, each, _ in live_conclusions(controller, output) if each.hedges})),
            has_curves(output),
            caps_strengths(controller, output),
        )
