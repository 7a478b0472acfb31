"""Sugeno and Tsukamoto: each rule puts its strength at one place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fuzzyforge.codegen.interface import Field
from fuzzyforge.codegen.wide.axes import Axis, Frame
from fuzzyforge.codegen.wide.curves import Curve, fit_curve, term_function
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
    # "constant", "linear", "ramp" or "curve"
    form: str
    # Per target. Constant: the place. Linear: the origin, then the slopes. Else the places of strength 0, 1 and 1/2.
    rows: tuple[tuple[int, ...], ...]
    # The inputs that have a slope.
    axes: tuple[int, ...]
    # For a weighted sum, the place of zero.
    zero: int | None
    doubt_merge: str | None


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
        values += consequent_bounds(controller, rule, output, target.term)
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
    sloping, curves = [], []
    if output.kind == "tsukamoto":
        strengths = np.array([0.0, 1.0, 0.5][: 2 + has_curves(output)])
        rows = [tuple(map(frame.place, term.inverse(strengths, *output.range))) for term in terms]
        form = "curve" if has_curves(output) else "ramp"
        curves = [_folded(output, term, frame, row) for term, row in zip(terms, rows, strict=True) if form == "curve"]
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
        curves=tuple(curves),
        form=form,
        rows=tuple(rows),
        axes=tuple(sloping),
        zero=frame.place(0) if output.defuzzifier == "weighted_sum" else None,
        doubt_merge=AND_FUNCTIONS[DUALS[merge]] if merge and curves else None,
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


def _folded(output: Output, term: Term, frame: Frame, row: Sequence[int]) -> Curve:
    """The lesser of the degree and its complement, which is precise at both ends. A ramp needs no curve."""
    label = f"{output.name} is {term.name}, or is not"
    if term.as_ramp(*output.range):
        return Curve(label, (), is_straight=True)
    first, last = sorted(row[:2])
    rising, falling = (term_function(term, hedges, frame.to_real) for hedges in ((), ("not",)))

    def function(places: Ints) -> tuple[Floats, Floats]:
        (degrees, noise), (doubts, doubt_noise) = rising(places), falling(places)
        is_inside = (first <= places) & (places <= last)
        return np.minimum(degrees, doubts) * is_inside, np.where(degrees < doubts, noise, doubt_noise)

    breaks = [*row, *map(frame.exact_place, term.landmarks)]
    return fit_curve(label, function, frame.precision.word_max, breaks, False, frame.precision)
