"""Sugeno and Tsukamoto: each rule puts its strength at one place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fuzzyforge.codegen.interface import Field
from fuzzyforge.codegen.wide.axes import Axis, Frame
from fuzzyforge.codegen.wide.curves import Curve, fit_curve
from fuzzyforge.codegen.wide.numbers import AND_FUNCTIONS, OR_FUNCTIONS, Precision
from fuzzyforge.codegen.wide.stage import Stage, live_conclusions, targets_of
from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.evaluator.logic import DUALS
from fuzzyforge.tuner.model import Controller, Output, Term
from fuzzyforge.tuner.model.reach import consequent_bounds

# Room at each end of the frame for the rounding of a linear term.
MARGIN = 2.0**-10


@dataclass(frozen=True, kw_only=True)
class WeightedStage(Stage):
    # "constant", "linear" or "ramp"
    form: str
    # Per target. Constant: the place. Linear: the origin, then the slopes. Else the places of strength 0 and 1.
    rows: tuple[tuple[int, ...], ...]
    # The inputs that have a slope.
    axes: tuple[int, ...] = ()
    # For a weighted sum, the place of zero.
    zero: int | None = None
    doubt_merge: str | None = None
    # Per target, if there are curves: whether its pull is upwards, and what a value of 1 in its curve stands for.
    pulls: tuple[tuple[bool, str], ...] = ()
    # For Mamdani terms that are scaled and summed, the area by which each multiplies a strength.
    areas: tuple[str, ...] = ()


def has_curves(output: Output) -> bool:
    return output.kind == "tsukamoto" and any(term.as_ramp(*output.range) is None for term in output.terms)


def weighted_merge(output: Output) -> str | None:
    """A sum of strengths that share a Sugeno term weighs what they weigh apart."""
    return None if (output.kind, output.aggregation) == ("sugeno", "sum") else output.aggregation


def proposed_range(controller: Controller, output: Output, field: Field, axes: Sequence[Axis]) -> tuple[float, float]:
    """It holds the field's values and all that the rules propose."""
    values = [field.low, field.high, *([0.0] if output.defuzzifier == "weighted_sum" else [])]
    steepest = 0.0
    for rule, _, target in live_conclusions(controller, output):
        is_curve = output.kind == "tsukamoto" and target.term.as_ramp(*output.range) is None
        values += (
            [_anchor(output, target.term)] if is_curve else consequent_bounds(controller, rule, output, target.term)
        )
        if target.term.shape == "linear":
            steepest = max(steepest, *map(abs, _slopes(target.term, axes)))
    low, high = min(values), max(values)
    # A slope per count must fit a signed word of places.
    margin = max(MARGIN * (high - low), 2 * steepest - (high - low) / 2) if steepest else 0.0
    return low - margin, high + margin


def _slopes(term: Term, axes: Sequence[Axis]) -> list[float]:
    """Per count of each input."""
    slopes = term.parameters[:-1] or [0.0] * len(axes)
    return [slope * axis.field.scale for slope, axis in zip(slopes, axes, strict=True)]


def plan_weighted(
    controller: Controller, output: Output, field: Field, axes: Sequence[Axis], precision: Precision
) -> WeightedStage:
    frame = Frame(*proposed_range(controller, output, field, axes), precision)
    targets = targets_of(controller, output)
    terms = [target.term for target in targets]
    sloping, pulled = [], []
    if output.kind == "tsukamoto":
        ends = [term.as_ramp(*output.range) or [_anchor(output, term)] * 2 for term in terms]
        form, rows = "ramp", [tuple(map(frame.place, pair)) for pair in ends]
        pulled = [_pull(output, term, frame) for term in terms if has_curves(output)]
    elif sloping := np.flatnonzero(np.any([_slopes(term, axes) for term in terms], axis=0)).tolist():
        form, rows = "linear", [_linear_row(term, frame, axes, sloping) for term in terms]
    else:
        form, rows = "constant", [(frame.place(term.parameters[-1]),) for term in terms]
    merge = weighted_merge(output)
    return WeightedStage(
        template="wide_weighted.j2",
        frame=frame,
        targets=targets,
        merge=OR_FUNCTIONS[merge] if merge else None,
        size=precision.word_bytes
        * (len(rows) * len(rows[0]) * (2 if sloping else 1) + (90 if form == "constant" else 200)),
        curves=tuple(curve for curve, _ in pulled),
        form=form,
        rows=tuple(rows),
        axes=tuple(sloping),
        zero=frame.place(0) if output.defuzzifier == "weighted_sum" else None,
        doubt_merge=AND_FUNCTIONS[DUALS[merge]] if merge and pulled else None,
        pulls=tuple(pull for _, pull in pulled),
    )


def _linear_row(term: Term, frame: Frame, axes: Sequence[Axis], sloping: Sequence[int]) -> tuple[int, ...]:
    """In 2^-bits of a place. It is exact in the middle of the inputs, and the origin may wrap."""
    bits = frame.precision.bits
    unit = math.ldexp(frame.precision.word_max / (frame.high - frame.low), bits)
    slopes = [round(slope * unit) for slope in _slopes(term, axes)]
    middles = [axis.length // 2 for axis in axes]
    reals = [(axis.first + at) * axis.field.scale + axis.field.offset for axis, at in zip(axes, middles, strict=True)]
    value = math.fsum([term.parameters[-1], -frame.low, *map(float.__mul__, term.parameters[:-1], reals)])
    origin = round(value * unit) + (1 << bits - 1) - sum(map(int.__mul__, slopes, middles))
    return origin % (1 << 2 * bits), *(slopes[axis] for axis in sloping)


def _falls(output: Output, term: Term) -> bool:
    weak, strong = term.inverse(np.array([0.5, 1.0]), *output.range)
    return bool(strong < weak)


def _anchor(output: Output, term: Term) -> float:
    """A little beyond where a curve reaches 1, so that the distance from there is never zero."""
    top = float(term.inverse(np.array(1.0), *output.range))
    return top + output.span / 64 * (-1 if _falls(output, term) else 1)


def _pull(output: Output, term: Term, frame: Frame) -> tuple[Curve, tuple[bool, str]]:
    """A curve can propose a place that no word holds, but its strength times its distance from the anchor is small.

    That pull is tabled over ff_wide_log_odds, on which every inverse is smooth at both ends. A ramp has none.
    """
    label, precision = f"the pull of {output.name} is {term.name}", frame.precision
    if term.as_ramp(*output.range):
        return Curve(label, (), is_straight=True), (False, "0u")
    anchor, octave = _anchor(output, term), 2 ** (precision.bits - 11)

    def pull(words: Ints) -> tuple[Floats, Floats]:
        strengths = np.exp2(-np.logaddexp2(0, 1024 - (words + 0.5) / octave))
        places, nearby = (term.inverse(each, *output.range) for each in (strengths, strengths - np.spacing(strengths)))
        distances = np.minimum(np.abs(places - anchor), 1e305)
        return strengths * distances, strengths * np.nan_to_num(np.abs(places - nearby), posinf=0)

    last = (1024 + 64) * octave
    with np.errstate(over="ignore", invalid="ignore"):
        unit = 2 * float(pull(np.arange(0, last, octave // 4))[0].max())

        def function(words: Ints) -> tuple[Floats, Floats]:
            values, noise = pull(words)
            return values / unit, noise / unit

        curve = fit_curve(label, function, last, [1024 * octave - 0.5], False, precision)
    return curve, (_falls(output, term), precision.literal(unit / (frame.high - frame.low)))
