"""Runs the stages over rows, in chunks that fit the processor's cache."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fuzzyforge.tuner.arrays import Bools, Flags, Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator.degrees import Degrees
from fuzzyforge.tuner.evaluator.mamdani import ExactOutput, SampledOutput, has_closed_form
from fuzzyforge.tuner.evaluator.strengths import Firing, Strengths
from fuzzyforge.tuner.evaluator.variants import Variants, term_parameters
from fuzzyforge.tuner.evaluator.weighted import WeightedOutput
from fuzzyforge.tuner.model import Controller, Output
from fuzzyforge.tuner.model.reach import reach

CLAMPED, NO_RULE, FAULT = 1, 2, 4
CHUNK_NUMBERS = 1 << 17
CHUNK_LANES = (256, 4000)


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
        degrees = [
            Degrees(variable, term_parameters(variable, variants.inputs.get(axis)))
            for axis, variable in enumerate(controller.inputs)
        ]
        self._strengths = Strengths(controller, degrees)
        self._outputs: list[WeightedOutput | ExactOutput | SampledOutput] = []
        for index, output in enumerate(controller.outputs):
            mamdani = ExactOutput if output.kind == "mamdani" and has_closed_form(controller, output) else SampledOutput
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
        shape = (self._variants, table.shape[1])
        outputs = np.empty((*shape, len(self._outputs)))
        flags, fired = np.zeros(shape, np.uint8), np.empty(outputs.shape, bool)
        with np.errstate(divide="ignore", invalid="ignore"):
            for start in range(0, shape[1], self._chunk):
                part = np.s_[:, start : start + self._chunk]
                self._evaluate(table[part], outputs[part], flags[part], fired[part])
        return Evaluation(outputs, flags, fired) if self._is_population else Evaluation(outputs[0], flags[0], fired[0])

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
        return [
            np.minimum(np.maximum(table[..., axis], each.range[0]), each.range[1]) for axis, each in enumerate(inputs)
        ]

    def _evaluate(self, table: Floats, outputs: Floats, flags: Flags, fired: Bools) -> None:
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
                value = np.minimum(np.maximum(value, bounds[0]), bounds[1])
            fired[..., index] = has_fired = weight > 0
            if not has_fired.all():
                value = np.where(has_fired, value, output.resting_value)
                flags[~has_fired] |= NO_RULE
            outputs[..., index] = value
        if broken.any():
            outputs[broken], fired[broken] = [output.fault_value for output in self.controller.outputs], True
            flags[broken] = flags[broken] & CLAMPED | FAULT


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
