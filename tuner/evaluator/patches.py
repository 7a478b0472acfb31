"""A full rule table over strict partitions is a patchwork of polynomials, which long tables read off directly.

The stages themselves supply the polynomials, by being run at a few points of each patch. They also keep the rows
that no patch covers: those on a peak, outside a range, or with a rule below the threshold for firing.
"""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from fuzzyforge.tuner.arrays import Bools, Floats, Ints
from fuzzyforge.tuner.evaluator.degrees import count_passed
from fuzzyforge.tuner.evaluator.mamdani import has_closed_form
from fuzzyforge.tuner.model import Controller, Input, Output

# From (row, input) to each output's values and the weights behind them.
Stages = Callable[[Floats], list[tuple[Floats, Floats]]]

# Setting up a patch takes as long as this many rows save.
ROWS_PER_PATCH = 100
GREATEST_THRESHOLD = 1e-3


class _Axis:
    """Cuts an input into parts, and says how far along its part a value is, from `starts` towards `ends`."""

    def __init__(self, starts: Floats, ends: Floats) -> None:
        self.starts, self.lengths = starts, ends - starts
        self._marks, self._rates = np.maximum(starts, ends)[:-1, None], 1 / self.lengths

    def locate(self, x: Floats) -> tuple[Ints, Floats]:
        part = count_passed(x, self._marks).astype(np.int64)
        along = x - self.starts.take(part, mode="clip")
        along *= self._rates.take(part, mode="clip")
        return part, along


def _locate(axes: Sequence[_Axis], rows: Floats) -> tuple[Ints, list[Floats]]:
    parts, alongs = zip(*(axis.locate(x) for axis, x in zip(axes, rows.T.copy(), strict=True)), strict=True)
    patch = parts[0]
    for axis, part in zip(axes[1:], parts[1:], strict=True):
        patch *= len(axis.starts)
        patch += part
    return patch, list(alongs)


class Multilinear:
    """Sugeno with product AND and constants interpolates between its values at the peaks."""

    def __init__(self, peaks: Sequence[Floats], threshold: float, stages: Stages) -> None:
        self._axes, self._threshold = [_Axis(each[:-1], each[1:]) for each in peaks], threshold
        nodes = np.stack(np.meshgrid(*peaks, indexing="ij"), axis=-1)
        self._tables = []
        for values, _ in stages(nodes.reshape(-1, len(peaks))):
            terms = [values.reshape(nodes.shape[:-1])]
            for axis in range(len(peaks)):
                terms = [each for term in terms for each in (np.delete(term, -1, axis), np.diff(term, axis=axis))]
            self._tables.append([term.ravel() for term in terms])

    def __call__(self, rows: Floats) -> tuple[list[Floats], Bools]:
        patch, alongs = _locate(self._axes, rows)
        outputs = []
        for table in self._tables:
            terms = [term.take(patch, mode="clip") for term in table]
            for along in reversed(alongs):
                for constant, slope in zip(terms[::2], terms[1::2], strict=True):
                    slope *= along
                    constant += slope
                terms = terms[::2]
            outputs.append(terms[0])
        weakest = math.prod(np.maximum(along - along * along, 0) for along in alongs)
        return outputs, np.greater(weakest, self._threshold)


class Simplices:
    """Mamdani with min and max, onto a strict partition.

    Let u be how far each input is from its nearest peak towards the midpoint, with the greatest first. Then every
    strength is u[k] / 2 or 1 - u[0] / 2, so while those peaks and that order stay, the area is a sum of quadratics
    in the u[k], and the moment a sum of cubics.
    """

    def __init__(self, peaks: Sequence[Floats], threshold: float, stages: Stages) -> None:
        self._axes = [_Axis(np.repeat(each, 2)[1:-1], np.repeat((each[1:] + each[:-1]) / 2, 2)) for each in peaks]
        self._threshold, count = threshold, len(peaks)
        probes = -np.sort(-np.random.default_rng(0).uniform(0.05, 0.95, (8 * count, count)))
        parts = np.indices([len(axis.starts) for axis in self._axes]).reshape(count, -1, 1, 1)
        alongs = np.array([probes[:, order] for order in itertools.permutations(range(count))]).transpose(2, 0, 1)
        columns = [
            axis.starts[at] + axis.lengths[at] * u for axis, at, u in zip(self._axes, parts, alongs, strict=True)
        ]
        rows = np.stack(columns, axis=-1).reshape(-1, count)
        patches = self._locate(rows)[0][:: len(probes)]

        def fitted(values: Floats, degree: int) -> Floats:
            powers = [np.ones(len(probes)), *(u**power for u in probes.T for power in range(degree, 0, -1))]
            table = np.zeros((len(powers), patches.max() + 1))
            table[:, patches] = np.linalg.pinv(np.transpose(powers)) @ values.reshape(-1, len(probes)).T
            return table

        self._tables = [
            (values[0], fitted((values - values[0]) * areas, 3), fitted(areas, 2)) for values, areas in stages(rows)
        ]

    def _locate(self, rows: Floats) -> tuple[Ints, list[Floats]]:
        patch, alongs = _locate(self._axes, rows)
        for first, second in itertools.combinations(range(len(alongs)), 2):
            one, other = alongs[first], alongs[second]
            patch += patch + (one < other)
            alongs[first], alongs[second] = np.maximum(one, other), np.minimum(one, other)
        return patch, alongs

    def __call__(self, rows: Floats) -> tuple[list[Floats], Bools]:
        patch, alongs = self._locate(rows)
        outputs = [
            origin + _polynomials(moments, patch, alongs) / _polynomials(areas, patch, alongs)
            for origin, moments, areas in self._tables
        ]
        return outputs, alongs[-1] > 2 * self._threshold


def _polynomials(table: Floats, patch: Ints, alongs: Sequence[Floats]) -> Floats:
    total: Floats = table[0].take(patch, mode="clip")
    for along, (highest, *others) in zip(alongs, table[1:].reshape(len(alongs), -1, table.shape[1]), strict=True):
        value = highest.take(patch, mode="clip")
        for coefficients in others:
            value *= along
            value += coefficients.take(patch, mode="clip")
        value *= along
        total += value
    return total


def find_patches(controller: Controller, rows: int, stages: Stages) -> Multilinear | Simplices | None:
    """None unless the controller is such a patchwork, and there are rows enough to pay for it."""
    peaks = [np.array(variable.peaks) for variable in controller.inputs if variable.peaks and _is_valid(variable)]
    cells = math.prod(len(each) for each in peaks)
    if len(peaks) < len(controller.inputs) or rows < ROWS_PER_PATCH * cells or not _is_full_table(controller):
        return None
    block = controller.rule_blocks[0]
    if block.conjunction == "product" and all(map(_averages_constants, controller.outputs)):
        return Multilinear(peaks, block.threshold, stages)
    is_cheap = len(peaks) <= 3 and rows >= ROWS_PER_PATCH * cells * math.factorial(len(peaks)) * 2 ** len(peaks)
    if (
        block.conjunction == "min"
        and is_cheap
        and all(_clips_partition(controller, each) for each in controller.outputs)
    ):
        return Simplices(peaks, block.threshold, stages)
    return None


def _is_valid(variable: Input) -> bool:
    return not variable.valid or variable.valid[0] <= variable.range[0] < variable.range[1] <= variable.valid[1]


def _is_full_table(controller: Controller) -> bool:
    grids, others = controller.grids
    if others or len(grids) > 1 or not grids[0].is_full or len(grids[0].inputs) < len(controller.inputs):
        return False
    return grids[0].block.threshold <= GREATEST_THRESHOLD and all(
        rule.weight == 1 and sum(not each.hedges for each in rule.conclusions) == len(controller.outputs)
        for rule in controller.rules
    )


def _averages_constants(output: Output) -> bool:
    is_average = output.defuzzifier == "weighted_average" and output.aggregation in (None, "sum")
    return is_average and all(term.shape == "constant" for term in output.terms)


def _clips_partition(controller: Controller, output: Output) -> bool:
    if not has_closed_form(controller, output):
        return False
    return Input(name=output.name, range=output.range, terms=output.terms).peaks is not None
