"""Runs the stages over rows, in chunks that fit the processor's cache."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from fuzzyforge.tuner.arrays import Bools, Flags, Floats, Ints
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator.degrees import Degrees, count_passed
from fuzzyforge.tuner.evaluator.mamdani import ExactOutput, SampledOutput, has_closed_form
from fuzzyforge.tuner.evaluator.patches import Multilinear, Simplices, find_patches
from fuzzyforge.tuner.evaluator.strengths import Firing, Strengths
from fuzzyforge.tuner.evaluator.variants import Variants, term_parameters
from fuzzyforge.tuner.evaluator.weighted import WeightedOutput
from fuzzyforge.tuner.model import Controller, Output
from fuzzyforge.tuner.model.reach import reach

CLAMPED, NO_RULE, FAULT = 1, 2, 4
CHUNK_NUMBERS = 1 << 17
CHUNK_LANES = (256, 4000)
LONG_CHUNK = 8000
# A long table is sorted, a block at a time, so that the rows of a chunk fire the same rules. Those chunks are lighter.
BLOCK_ROWS = 1 << 19
ROWS_PER_CELL = 2000
SORTED_CHUNK_GROWTH = 4


@dataclass(frozen=True)
class Evaluation:
    """`outputs` and `fired` are (..., row, output), and `flags` is (..., row) with the bits of the C.

    Where no rule fired an output is its default. `carry_held` applies hold to rows that are a sequence.
    """

    outputs: Floats
    flags: Flags
    fired: Bools


class Evaluator:
    """A controller, or a population of variants of it, made ready for many calls."""

    def __init__(self, controller: Controller, variants: Variants | None = None) -> None:
        self.controller = controller
        self._is_population = variants is not None
        variants = variants or Variants()
        self._variants = variants.count
        self._degrees = [
            Degrees(variable, term_parameters(variable, variants.inputs.get(axis)))
            for axis, variable in enumerate(controller.inputs)
        ]
        self._strengths = Strengths(controller, self._degrees)
        self._outputs: list[WeightedOutput | ExactOutput | SampledOutput] = []
        for index, output in enumerate(controller.outputs):
            # Tables for curves take too long to make for every variant.
            is_tabled = index not in variants.outputs or all(t.is_consequent or t.corners for t in output.terms)
            mamdani = ExactOutput if is_tabled and has_closed_form(controller, output) else SampledOutput
            stage = mamdani if output.kind == "mamdani" else WeightedOutput
            parameters = term_parameters(output, variants.outputs.get(index))
            self._outputs.append(stage(controller, output, parameters, variants.conclusions.get(index)))
        self._bounds = [reach(controller, each) if _is_bounded(each) else None for each in controller.outputs]
        depth = max(self._strengths.slots, *(output.depth for output in self._outputs))
        lanes = min(max(CHUNK_NUMBERS // depth, CHUNK_LANES[0]), CHUNK_LANES[1])
        self._chunk = max(lanes // self._variants, 32)

    def __call__(self, rows: ArrayLike) -> Evaluation:
        """`rows` is (row, input). A population also takes (variant, row, input), and leads with that axis."""
        table = self._table(rows)
        result = self._blank(table.shape[1])
        is_long = not self._is_population and table.shape[1] >= LONG_CHUNK
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            if is_long and (patches := find_patches(self.controller, table.shape[1], self._defuzzified)):
                self._by_patch(table, result, patches)
            else:
                self._by_stages(table, result)
        return result if self._is_population else _part(result, 0)

    def _by_stages(self, table: Floats, result: Evaluation) -> None:
        cells = math.prod(len(degrees.marks) + 1 for degrees in self._degrees)
        is_sorted = self._variants == 1 and 1 < cells <= min(table.shape[1], BLOCK_ROWS) / ROWS_PER_CELL
        size = BLOCK_ROWS if is_sorted else self._chunk
        for start in range(0, table.shape[1], size):
            part = np.s_[:, start : start + size]
            if is_sorted:
                self._by_cell(table[part], _part(result, part), cells)
            else:
                self._evaluate(table[part], _part(result, part))

    def _by_patch(self, table: Floats, result: Evaluation, patches: Multilinear | Simplices) -> None:
        is_done = np.empty(table.shape[1], bool)
        for start in range(0, len(is_done), LONG_CHUNK):
            part = slice(start, start + LONG_CHUNK)
            values, is_done[part] = patches(table[0, part])
            for index, (value, bounds) in enumerate(zip(values, self._bounds, strict=True)):
                value.clip(*bounds or (-np.inf, np.inf), out=result.outputs[0, part, index])
        self._redo(table, result, np.flatnonzero(~is_done), self._by_stages)

    def _redo(
        self, table: Floats, result: Evaluation, rows: Ints, method: Callable[[Floats, Evaluation], None]
    ) -> None:
        """Evaluates just these rows, of a result that is still free of flags."""
        found = self._blank(len(rows))
        method(table[0].take(rows, axis=0)[None], found)
        for index in range(len(self._outputs)):
            result.outputs[0, :, index][rows] = found.outputs[0, :, index]
        if found.flags.any():
            result.flags[0, rows], result.fired[0, rows] = found.flags[0], found.fired[0]

    def _defuzzified(self, rows: Floats) -> list[tuple[Floats, Floats]]:
        columns = self._clamped(rows[None])
        firings = self._strengths.fire(columns)
        pairs = (stage(firings, columns, (1, len(rows))) for stage in self._outputs)
        return [(value[0], weight[0]) for value, weight in pairs]

    def _blank(self, rows: int) -> Evaluation:
        shape = (self._variants, rows, len(self._outputs))
        return Evaluation(np.empty(shape), np.zeros(shape[:2], np.uint8), np.ones(shape, bool))

    def _by_cell(self, table: Floats, result: Evaluation, cells: int) -> None:
        keys = np.zeros(table.shape[1], np.min_scalar_type(cells))
        for start in range(0, len(keys), LONG_CHUNK):
            part = keys[start : start + LONG_CHUNK]
            for column, degrees in zip(table[0, start : start + LONG_CHUNK].T.copy(), self._degrees, strict=True):
                part *= len(degrees.marks) + 1
                part += count_passed(column, degrees.marks)[0]
        order = np.argsort(keys, kind="stable")
        ends = np.searchsorted(keys.take(order), np.arange(cells, dtype=keys.dtype), side="right").tolist()
        size = self._chunk * SORTED_CHUNK_GROWTH
        for start, stop in pairwise([0, *ends]):
            for rows in np.array_split(order[start:stop], -(-(stop - start) // size)) if start < stop else ():
                self._redo(table, result, rows, self._evaluate)

    def firings(self, rows: ArrayLike) -> list[Firing]:
        """The rules that can fire on each row, and their strengths, all at once."""
        return self._strengths.fire(self._clamped(self._table(rows)))

    def strengths(self, rows: ArrayLike) -> Floats:
        """(row, rule): the strength of every rule of the controller, or of its first variant."""
        count = self._table(rows).shape[1]
        dense = np.zeros((count, len(self.controller.rules) + 1))
        for firing in self.firings(rows):
            dense[np.arange(count), firing.rules[:, 0]] = firing.strengths[:, 0]
        return dense[:, :-1]

    def _table(self, rows: ArrayLike) -> Floats:
        table = np.asarray(rows, dtype=float)
        if table.ndim not in (2, 3) or table.shape[-1] != len(self.controller.inputs):
            raise InputError(f"expected rows of {len(self.controller.inputs)} inputs, not an array of {table.shape}")
        return table if table.ndim == 3 else table[None]

    def _clamped(self, table: Floats) -> Sequence[Floats]:
        inputs = self.controller.inputs
        return [table[..., axis].clip(*each.range) for axis, each in enumerate(inputs)]

    def _evaluate(self, table: Floats, result: Evaluation) -> None:
        outputs, flags, fired = result.outputs, result.flags, result.fired
        columns = self._clamped(table)
        broken = np.zeros(flags.shape, bool)
        for axis, (variable, column) in enumerate(zip(self.controller.inputs, columns, strict=True)):
            reading = table[..., axis]
            moved = column != reading
            if moved.any():
                flags |= moved.view(np.uint8)
                broken |= np.isnan(reading)
            if variable.valid is not None:
                broken |= (reading < variable.valid[0]) | (reading > variable.valid[1])
        firings = self._strengths.fire(columns)
        for index, (output, stage) in enumerate(zip(self.controller.outputs, self._outputs, strict=True)):
            value, weight = stage(firings, columns, (flags.shape[0], flags.shape[1]))
            if bounds := self._bounds[index]:
                value = value.clip(*bounds)
            fired[..., index] = has_fired = weight > 0
            if not has_fired.all():
                value = np.where(has_fired, value, output.resting_value)
                flags[~has_fired] |= NO_RULE
            outputs[..., index] = value
        if broken.any():
            outputs[broken], fired[broken] = [output.fault_value for output in self.controller.outputs], True
            flags[broken] = flags[broken] & CLAMPED | FAULT


def _part(result: Evaluation, index: int | tuple[slice, slice]) -> Evaluation:
    return Evaluation(result.outputs[index], result.flags[index], result.fired[index])


def _is_bounded(output: Output) -> bool:
    """A Tsukamoto term with an endless tail can propose any value at all."""
    return output.clamp or (output.kind == "tsukamoto" and any(t.shape in ("sigmoid", "concave") for t in output.terms))


def evaluate(controller: Controller, rows: ArrayLike) -> Evaluation:
    return Evaluator(controller)(rows)


def carry_held(controller: Controller, evaluation: Evaluation) -> Floats:
    """The (row, output) values of a sequence of rows, with each held output kept where no rule fired."""
    outputs = evaluation.outputs
    for index, output in enumerate(controller.outputs):
        if output.hold:
            source = np.maximum.accumulate(np.where(evaluation.fired[:, index], np.arange(len(outputs)), 0))
            outputs = outputs.copy()
            outputs[:, index] = outputs[source, index]
    return outputs
