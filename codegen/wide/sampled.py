"""A Mamdani output whose shape is worked out sample by sample."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

import numpy as np

from fuzzyforge.codegen.wide.axes import Frame
from fuzzyforge.codegen.wide.curves import Curve, degree_noise, fit_curve
from fuzzyforge.codegen.wide.numbers import AND_FUNCTIONS, OR_FUNCTIONS, Precision, Unsigned
from fuzzyforge.codegen.wide.quadrature import Panel, plan_panels
from fuzzyforge.codegen.wide.stage import Shelf, Stage, Target
from fuzzyforge.codegen.wide.weighted import WeightedStage
from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator.sampled import TIE, stated_places, tie_of_maxima
from fuzzyforge.tuner.model import Output, Term

# Samples are several times faster stored than as curves, and up to so many bytes they always are.
SMALL_TABLE = 2048


@dataclass(frozen=True)
class StoredTerm:
    label: str
    first: int
    last: int
    # Where its degrees start in the output's table.
    start: int
    degrees: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class SampledStage(Stage):
    sample_count: int
    stored: tuple[StoredTerm, ...]
    # Per panel: its last sample, its cells' width, and the place of sample 0 and the step in 2^-bits of a place.
    panels: tuple[tuple[int, str, int, int], ...]
    aggregation: str
    # Each implication's C function, and the first target that is beyond it.
    implications: tuple[tuple[str, int], ...]
    # How many targets or rules can be active at once.
    capacity: Unsigned
    # Each target's greatest degree, where the maximum follows from those alone.
    peaks: tuple[str, ...]
    # Otherwise a sample ties with the greatest when it is at least this share of it.
    tie: str
    # Whether each term is kept only from its peak to the foot that a smallest or largest of maximum looks for.
    is_one_sided: bool

    @property
    def stored_index(self) -> Unsigned:
        return Unsigned(sum(len(term.degrees) for term in self.stored))

    @property
    def only_clips(self) -> bool:
        return all(target.implication == "min" for target in self.targets)

    @property
    def last_sample(self) -> int:
        return self.sample_count - 1


def sampled_merge(output: Output, targets: Sequence[Target]) -> str | None:
    """How rules that share a term can be merged before it is shaped, if they can."""
    if output.aggregation == "max":
        return "max"
    is_linear = output.aggregation in ("sum", "bounded") and all(each.implication == "product" for each in targets)
    return "sum" if is_linear else None


def plan_sampled(
    output: Output, targets: tuple[Target, ...], frame: Frame, shelf: Shelf, firing: int, tolerance: float
) -> SampledStage | None:
    """None if no term is above zero at any sample."""
    precision = frame.precision
    # Long words are the last resort, so they get samples to spare.
    panels, places = _samples(output, targets, tolerance if precision.bits == 16 else tolerance / 2)
    if len(places) >= precision.word_max:
        raise InputError(f'the exact centroid of "{output.name}" needs {len(places)} samples; state a sampling')
    finds_top = output.defuzzifier.endswith("maximum") and output.aggregation == "max"
    degrees = [target.term.degree(places) for target in targets]
    if finds_top:
        degrees = _with_clear_tops(degrees, precision)
    is_one_sided = finds_top and output.defuzzifier != "mean_of_maximum"
    if is_one_sided:
        degrees = [_one_side(each, 1 if output.defuzzifier == "smallest_of_maximum" else -1) for each in degrees]
    stored = _stored(targets, degrees, precision)
    size = 2 * precision.word_bytes * sum(len(term.degrees) for term in stored)
    if size == 0:
        return None
    curves: list[Curve] = []
    pairs = list(zip((target.term for target in targets), degrees, strict=True))
    # A fitted curve would break the ties between samples on which the other methods turn.
    if output.defuzzifier == "centroid":
        prefers_curves = size > SMALL_TABLE and not shelf.owner(output.name, size, output.name)
    else:
        prefers_curves = is_one_sided and all(term.corners for term, _ in pairs)
    if prefers_curves:
        stored, size = [], 0
        curves = [_curve(output, term, values, panels, places, precision) for term, values in pairs]
    merge = sampled_merge(output, targets)
    kinds = [(AND_FUNCTIONS[name], len(list(run))) for name, run in groupby(each.implication for each in targets)]
    return SampledStage(
        template="wide_sampled.j2",
        runtime="sample",
        frame=frame,
        targets=targets,
        merge=OR_FUNCTIONS[merge] if merge else None,
        size=size + precision.word_bytes * (7 * len(panels) + 3 * len(targets) + 300),
        curves=tuple(curves),
        sample_count=len(places),
        stored=tuple(stored),
        panels=_panel_rows(panels, frame),
        aggregation=OR_FUNCTIONS[output.aggregation or "max"],
        implications=tuple(zip((name for name, _ in kinds), accumulate(count for _, count in kinds), strict=True)),
        capacity=Unsigned(max(min(len(targets), firing) if merge else firing, 1)),
        peaks=tuple(precision.literal(each.max()) for each in degrees if finds_top),
        is_one_sided=is_one_sided,
        tie=precision.literal(1 - tie_of_maxima(output)),
    )


def plan_scaled(output: Output, targets: tuple[Target, ...], frame: Frame, tolerance: float) -> WeightedStage | None:
    """The centroid of a sum of scaled terms is the average of their own centroids, by strength times area."""
    if (output.defuzzifier, output.aggregation, sampled_merge(output, targets)) != ("centroid", "sum", "sum"):
        return None
    panels, places = _samples(output, targets, tolerance / 64)
    widths = np.repeat([panel.step / output.span for panel in panels], [panel.count for panel in panels])
    cells = [target.term.degree(places) * widths for target in targets]
    return WeightedStage(
        template="wide_weighted.j2",
        frame=frame,
        targets=targets,
        merge=None,
        size=frame.precision.word_bytes * (3 * len(targets) + 120),
        form="constant",
        rows=tuple((frame.place(np.average(places, weights=each)) if each.any() else 0,) for each in cells),
        areas=tuple(frame.precision.literal(each.sum()) for each in cells),
    )


def _samples(output: Output, targets: Sequence[Target], tolerance: float) -> tuple[list[Panel], Floats]:
    if output.sampling is None:
        panels = plan_panels(output, targets, tolerance)
        return panels, np.concatenate([panel.places for panel in panels])
    places = stated_places(output, output.sampling)
    step = (places[-1] - places[0]) / (len(places) - 1)
    return [Panel(places[0] - step / 2, step, len(places))], places


def _with_clear_tops(degrees: Sequence[Floats], precision: Precision) -> list[Floats]:
    """Keeps rounding from making or breaking a tie with a term's greatest degree, or between those of two terms."""
    clearly_below = 1 - 2.0 ** (2 - precision.bits)
    peaks = sorted({float(each.max()) for each in degrees}, reverse=True)
    kept = {peaks[0]: peaks[0]}
    for higher, peak in pairwise(peaks):
        kept[peak] = kept[higher] if peak >= higher * (1 - TIE) else min(peak, kept[higher] * clearly_below)
    tops = [kept[float(each.max())] for each in degrees]
    return [
        np.where(each >= each.max() * (1 - TIE), top, np.minimum(each, top * clearly_below))
        for each, top in zip(degrees, tops, strict=True)
    ]


def _one_side(degrees: Floats, direction: int) -> Floats:
    """The greatest degree so far, coming from one end as far as the peak. It first reaches a level where they do."""
    inwards: Floats = np.maximum.accumulate(degrees[::direction])
    inwards[np.argmax(inwards) + 1 :] = 0
    return inwards[::direction]


def _stored(targets: Sequence[Target], degrees: Sequence[Floats], precision: Precision) -> list[StoredTerm]:
    stored, start = [], 0
    for target, values in zip(targets, degrees, strict=True):
        lit = np.flatnonzero(values).tolist()
        first, last = (lit[0], lit[-1]) if lit else (1, 0)
        literals = tuple(map(precision.literal, values[first : last + 1].tolist()))
        stored.append(StoredTerm(target.term.name, first, last, start if lit else 0, literals))
        start += len(literals)
    return stored


def _curve(
    output: Output, term: Term, degrees: Floats, panels: Sequence[Panel], places: Floats, precision: Precision
) -> Curve:
    marks = [x for x in term.landmarks if places[0] <= x <= places[-1]]
    breaks = [*np.interp(marks, places, np.arange(len(places))), *accumulate((p.count for p in panels), initial=-0.5)]
    noise = degree_noise(term, degrees)

    def function(samples: Ints) -> tuple[Floats, Floats]:
        return degrees[samples], noise[samples]

    return fit_curve(f"{output.name} is {term.name}", function, len(places) - 1, breaks, bool(term.corners), precision)


def _panel_rows(panels: Sequence[Panel], frame: Frame) -> tuple[tuple[int, str, int, int], ...]:
    rows, first, bits = [], 0, frame.precision.bits
    for panel in panels:
        share = panel.step / (frame.high - frame.low)
        step = round(math.ldexp(share * frame.precision.word_max, bits))
        origin = round(math.ldexp(frame.exact_place(panel.start + panel.step / 2) + 0.5, bits)) - first * step
        first += panel.count
        rows.append((first - 1, frame.precision.literal(share), origin % (1 << 2 * bits), step))
    return tuple(rows)
