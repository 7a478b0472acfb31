"""How far each output goes. This is a search over the inputs' breakpoints, and no proof."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator import Evaluator
from fuzzyforge.tuner.evaluator.mamdani import has_closed_form
from fuzzyforge.tuner.evaluator.sampled import sample_places
from fuzzyforge.tuner.findings.coverage import Axis
from fuzzyforge.tuner.findings.finding import Finding
from fuzzyforge.tuner.model import Controller, Output
from fuzzyforge.tuner.model.rules import spell

# Rows times rules and samples, for one round.
WORK = 1_000_000
ROWS = (64, 4096)
CLIMBS = 8
# The share of the span that an output may fall short by, or go over by, without remark.
SHORTFALL, EXCESS = 0.05, 0.001


@dataclass(frozen=True)
class Survey:
    """Per output: its least and greatest value where a rule fires, and a row where none does."""

    extremes: list[tuple[float, float] | None]
    silent_rows: list[list[float] | None]


def survey(controller: Controller, axes: Sequence[Axis]) -> Survey:
    affordable = affordable_rows(controller)
    budget = min(max(affordable, ROWS[0]), ROWS[1])
    evaluator, random = Evaluator(controller), np.random.default_rng(0)
    rows = _starting_rows(axes, budget, random)
    # The best row so far for each goal: every output's least value, then every output's greatest.
    goals = np.arange(2 * len(controller.outputs))
    leaders, records = np.tile(rows[0], (len(goals), 1)), np.full(len(goals), -np.inf)
    silent: list[list[float] | None] = [None] * len(controller.outputs)
    for _ in range(1 + min(CLIMBS, affordable)):
        result = evaluator(rows)
        for index in np.flatnonzero(~result.fired.all(axis=0)):
            silent[index] = silent[index] or rows[result.fired[:, index].argmin()].tolist()
        scores = np.where(np.tile(result.fired, 2), np.hstack([-result.outputs, result.outputs]), -np.inf)
        best = scores.argmax(axis=0)
        improved = scores[best, goals] > records
        if not improved.any():
            break
        leaders[improved], records[improved] = rows[best[improved]], scores[best, goals][improved]
        rows = _neighbours(axes, leaders[improved], budget // 2, random)
    lows, highs = records.reshape(2, -1).tolist()
    return Survey([(-low, high) if high > -np.inf else None for low, high in zip(lows, highs, strict=True)], silent)


def affordable_rows(controller: Controller) -> int:
    """About how many rows the evaluator gets through in some milliseconds."""
    samples = sum(_samples(controller, output) for output in controller.outputs)
    return WORK // (len(controller.rules) * len(controller.inputs) + samples)


def _samples(controller: Controller, output: Output) -> int:
    """About how many samples of implied terms one row costs. A term covers about a quarter of the range."""
    if output.kind != "mamdani" or has_closed_form(controller, output):
        return 0
    shapes = len(output.terms if output.aggregation == "max" else controller.rules)
    return len(sample_places(output)[0]) * shapes // 4


def _starting_rows(axes: Sequence[Axis], budget: int, random: np.random.Generator) -> Floats:
    if math.prod(len(axis.values) for axis in axes) <= budget:
        return np.array([*product(*(axis.values for axis in axes))])
    # Extremes favour the corners, so half of the rows keep to the ends of the ranges.
    halves = [
        (random.choice(axis.values, budget // 2), random.choice(axis.cuts[[0, -1]], budget // 2)) for axis in axes
    ]
    return np.column_stack([np.concatenate(pair) for pair in halves])


def _neighbours(axes: Sequence[Axis], leaders: Floats, budget: int, random: np.random.Generator) -> Floats:
    """The leaders with a few inputs moved: to a piece, or just beside a cut, where weak rules act alone."""
    rows = leaders[random.integers(len(leaders), size=budget)]
    for index, axis in enumerate(axes):
        nudge = random.choice([0, 0, -1e-4, 1e-4], budget) * axis.variable.span
        moved = np.clip(random.choice(axis.values, budget) + nudge, axis.cuts[0], axis.cuts[-1])
        rows[:, index] = np.where(random.random(budget) < min(1.5 / len(axes), 0.7), moved, rows[:, index])
    return rows


def reach_findings(controller: Controller, seen: Survey) -> Iterator[Finding]:
    # The range of a scheduled gain is only its scale.
    are_gains = controller.loop is not None and controller.loop.structure == "scheduled"
    overruns = []
    for output, extremes in zip(controller.outputs, seen.extremes, strict=True):
        if extremes is None:
            continue
        (least, most), (low, high) = extremes, output.range
        details = {"output": output.name, "reached": [least, most], "range": [low, high]}
        digits = 3 - math.floor(math.log10(max(output.span, most - least)))
        reached = "..".join(dict.fromkeys(f"{round(value, digits) + 0.0:.10g}" for value in extremes))
        name, declared = spell(output.name), f"its range {low:g}..{high:g}"
        if max(low - least, most - high) > EXCESS * output.span:
            overruns.append(Finding("overrun", f"the rules take {name} to {reached}, outside {declared}", details))
        elif max(least - low, high - most) > SHORTFALL * output.span and not are_gains:
            yield Finding("unreachable", f"the rules were found to give {name} only {reached} of {declared}", details)
    yield from overruns
