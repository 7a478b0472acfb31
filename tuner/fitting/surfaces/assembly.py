"""Between real units and a surface's: rows on the way in, and a Sugeno controller on the way out."""

from dataclasses import replace
from itertools import product

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.fitting.consequents import Consequents, tidied
from fuzzyforge.tuner.fitting.constraints import Constraints
from fuzzyforge.tuner.fitting.frame import Frame, partition, placed
from fuzzyforge.tuner.fitting.quadratic import Conditions
from fuzzyforge.tuner.fitting.rows import Rows
from fuzzyforge.tuner.fitting.surfaces.layout import InputSet, members
from fuzzyforge.tuner.fitting.surfaces.surface import Scaled, Surface
from fuzzyforge.tuner.model import And, Controller, Is, Rule, RuleBlock, Term

STRAIN_LIMIT = 12.5


class Assembly:
    def __init__(self, frame: Frame, training: Rows, constraints: Constraints) -> None:
        self._frame, self._constraints = frame, constraints
        self._lows, self._spans = np.array([(each.range[0], each.span) for each in frame.inputs]).T
        middles = np.array([sum(output.range) / 2 for output in frame.outputs])
        self._centres = middles if constraints.odd else np.average(training.targets, axis=0, weights=training.weights)
        squares = np.average((training.targets - self._centres) ** 2, axis=0, weights=training.weights)
        self.deviations: Floats = np.maximum(np.sqrt(squares), [1e-6 * output.span for output in frame.outputs])
        # Per output: the most `Features.strain` that the fast C can take within its usual tolerance.
        self.strain_limits = STRAIN_LIMIT * np.array([output.span for output in frame.outputs]) / self.deviations

    def scaled(self, rows: Rows) -> Scaled:
        columns = np.clip((rows.inputs - self._lows) / self._spans, 0, 1).T.copy()
        return Scaled(columns, ((rows.targets - self._centres) / self.deviations).T.copy(), rows.weights)

    def _peaks(self, surface: Surface) -> list[Floats]:
        return [placed(peaks, each.range) for peaks, each in zip(surface.peaks, self._frame.inputs, strict=True)]

    def rounded(self, surface: Surface) -> Surface:
        """With the peaks where the file will have them."""
        places = zip(self._peaks(surface), self._lows, self._spans, strict=True)
        return replace(surface, peaks=[(peaks - low) / span for peaks, low, span in places])

    def conditions(self, surface: Surface, output: int) -> Conditions:
        """The constraints, on the features' coefficients. Odd symmetry needs none, since the features are odd."""
        count, tables = len(surface.features), surface.layout.tables
        if not (self._constraints.monotone or self._constraints.pins):
            return Conditions.of(count)
        blank = self.controller(surface, np.zeros((len(self._centres), count)))
        consequents = Consequents(blank, output)
        values = np.hstack(
            [surface.features.table(np.eye(count), surface.peaks, each).reshape(count, -1) for each in tables]
        )
        conditions = consequents.conditions(blank, replace(self._constraints, odd=False), bounded=False)
        origin = np.full(values.shape[1], (self._centres[output] - consequents.middle) / consequents.half)
        return conditions.through(values.T * len(tables) * self.deviations[output] / consequents.half, origin)

    def controller(self, surface: Surface, coefficients: Floats) -> Controller:
        layout, frame, peaks = surface.layout, self._frame, self._peaks(surface)
        inputs = tuple(
            replace(each, terms=partition(peaks[axis])) if axis in layout.used else each
            for axis, each in enumerate(frame.inputs)
        )
        cells = [
            cell
            for table in layout.tables
            for cell in product(
                *([Is(inputs[axis].name, term.name) for term in inputs[axis].terms] for axis in members(table))
            )
        ]
        names = [f"rule_{number}" for number in range(1, len(cells) + 1)]
        rules = tuple(
            Rule(And(cell) if len(cell) > 1 else cell[0], tuple(Is(output.name, name) for output in frame.outputs))
            for cell, name in zip(cells, names, strict=True)
        )
        outputs = []
        for index, output in enumerate(frame.outputs):
            # The output is the mean of the tables, so each holds its own part that many times over.
            sizes = coefficients[index] * self.deviations[index] * len(layout.tables)
            numbers = np.vstack([self._consequents(surface, table, sizes, peaks) for table in layout.tables])
            numbers[:, -1] += self._centres[index]
            numbers = tidied(
                numbers, inputs, output, is_exact=bool(self._constraints.pins or (self._constraints and layout.curved))
            )
            terms = (
                Term(name, "linear", row) if any(row[:-1]) else Term(name, "constant", row[-1:])
                for name, row in zip(names, numbers.tolist(), strict=True)
            )
            outputs.append(replace(output, terms=tuple(terms)))
        return Controller(name=frame.name, inputs=inputs, outputs=tuple(outputs), blocks=(RuleBlock(rules, "product"),))

    def _consequents(self, surface: Surface, table: InputSet, sizes: Floats, peaks: list[Floats]) -> Floats:
        """(cell, parameter): a slope per input, then the constant."""
        numbers = np.zeros((*surface.layout.shape(table), len(peaks) + 1))
        numbers[..., -1] = surface.features.table(sizes, surface.peaks, table)
        for place, axis in enumerate(members(table)):
            if surface.layout.is_curved(axis):
                bulges = surface.features.table(sizes, surface.peaks, table, axis)
                # Midway between two peaks the surface bulges by a quarter of the gap times the fall in slope.
                falls = np.moveaxis(bulges, place, -1) * 4 / np.diff(peaks[axis])
                slopes = -np.cumsum(np.insert(falls, 0, 0, axis=-1), axis=-1)
                slopes -= slopes.mean(axis=-1, keepdims=True)
                numbers[..., axis] = np.moveaxis(slopes, -1, place)
                numbers[..., -1] -= np.moveaxis(slopes * peaks[axis], -1, place)
        return numbers.reshape(-1, len(peaks) + 1)
