"""`explain`: what a controller does with one input, stage by stage."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from fuzzyforge.adjustments import Ranges, Raws, adjusted
from fuzzyforge.api.generate import verified_files
from fuzzyforge.codegen.interface import DEFAULT_TOLERANCE, Field, plan_interface, resting_counts
from fuzzyforge.sources import ControllerSource, load_controller
from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator import FAULT, Evaluator
from fuzzyforge.tuner.model import Controller, Input


@dataclass(frozen=True)
class Reading:
    name: str
    unit: str
    value: float
    # The value inside the range, which the degrees are of.
    clamped: float
    is_broken: bool
    # The nearest count, which the C is given.
    count: int
    degrees: Mapping[str, float]


@dataclass(frozen=True)
class FiredRule:
    # From 1, in the file's order.
    number: int
    text: str
    strength: float


@dataclass(frozen=True)
class Answer:
    """`value` is the float evaluator's, and `c_value` is what the C's `count` stands for."""

    name: str
    unit: str
    value: float
    c_value: float
    count: int
    # Why it does not come from the rules: "default", "held" or "failsafe".
    fallback: str | None


@dataclass(frozen=True)
class Explanation:
    inputs: tuple[Reading, ...]
    # The strongest first.
    rules: tuple[FiredRule, ...]
    outputs: tuple[Answer, ...]
    flags: int
    c_flags: int
    notes: tuple[str, ...]

    def as_json(self) -> dict[str, object]:
        return asdict(self)


def explain(
    controller: ControllerSource,
    values: Mapping[str, float] | Sequence[float] | Floats = (),
    /,
    *,
    ranges: Ranges | None = None,
    raw: Raws | None = None,
    exact_centroid: bool = False,
    tolerance: float = DEFAULT_TOLERANCE,
    **named: float,
) -> Explanation:
    """Input values, in real units, come in order, by name or as a keyword. Options are those of `generate`."""
    notes: list[str] = []
    model = adjusted(load_controller(controller, notes), ranges, raw, exact_centroid)
    interface = plan_interface(model)
    if not isinstance(values, Mapping):
        if len(values) > len(model.inputs):
            raise InputError(f"the controller has {len(model.inputs)} inputs, and was given {len(values)} values")
        values = dict(zip(model.input_index, values, strict=False))
    row = _row(interface.inputs, {**values, **named})
    readings = tuple(map(_reading, model.inputs, interface.inputs, row))
    evaluator = Evaluator(model)
    exact = evaluator([row])
    is_broken = bool(exact.flags[0] & FAULT)
    resting = resting_counts(model, interface)
    with verified_files(model, tolerance=tolerance) as verified:
        counts, flags = verified.compiled.run([[reading.count for reading in readings]], resting)
    answers = []
    for index, (output, field) in enumerate(zip(model.outputs, interface.outputs, strict=True)):
        silent = None if exact.fired[0, index] else "held" if output.hold else "default"
        value, count = float(exact.outputs[0, index]), int(counts[0, index])
        fallback = "failsafe" if is_broken else silent
        answers.append(Answer(output.name, output.unit, value, float(field.to_real(count)), count, fallback))
    rules = () if is_broken else _fired(model, evaluator, row)
    return Explanation(readings, rules, tuple(answers), int(exact.flags[0]), int(flags[0]), tuple(notes))


def _row(fields: tuple[Field, ...], values: Mapping[str, float]) -> list[float]:
    """An input goes by its name, or failing that by its field's in C, in any letter case."""
    names = [field.name for field in fields]
    loose = {spelling.casefold(): field.name for field in fields for spelling in (field.c_name, field.name)}
    found: dict[str, float] = {}
    for given, value in values.items():
        name = given if given in names else loose.get(str(given).casefold())
        if name is None:
            raise InputError(f'there is no input "{given}"; the inputs are {", ".join(names)}')
        if name in found:
            raise InputError(f'input "{name}" is given twice')
        try:
            found[name] = float(value)
        except (TypeError, ValueError):
            found[name] = math.nan
        if not math.isfinite(found[name]):
            raise InputError(f'input "{name}" must be a finite number, not "{value}"')
    if missing := [f"{field.name} ({field.low:g}..{field.high:g})" for field in fields if field.name not in found]:
        raise InputError(f"give a value for every input; there is none for {', '.join(missing)}")
    return [found[name] for name in names]


def _reading(variable: Input, field: Field, value: float) -> Reading:
    clamped = float(np.clip(value, *variable.range))
    degrees = {term.name: float(term.degree(np.float64(clamped))) for term in variable.terms}
    is_broken = variable.valid is not None and not variable.valid[0] <= value <= variable.valid[1]
    return Reading(variable.name, variable.unit, value, clamped, is_broken, int(field.to_counts(value)), degrees)


def _fired(controller: Controller, evaluator: Evaluator, row: list[float]) -> tuple[FiredRule, ...]:
    strengths = evaluator.strengths([row])[0]
    order = [index for index in np.argsort(-strengths, kind="stable").tolist() if strengths[index] > 0]
    return tuple(FiredRule(index + 1, str(controller.rules[index]), float(strengths[index])) for index in order)
