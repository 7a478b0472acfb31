"""Where a controller's output jumps, found from its structure, and the values on the sides of each jump."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np

from fuzzyforge.codegen.interface import SNAP, Field, Interface
from fuzzyforge.tuner.arrays import Bools, Floats, Ints
from fuzzyforge.tuner.evaluator import FAULT, NO_RULE, Evaluation, Evaluator
from fuzzyforge.tuner.evaluator.mamdani import SampledOutput
from fuzzyforge.tuner.evaluator.strengths import Firing
from fuzzyforge.tuner.evaluator.variants import term_parameters
from fuzzyforge.tuner.model import Controller, Input

# Two strengths tie when they differ by less than this share: one step of a 15-bit degree.
TIE = 2.0**-15
# A degree that changes by more than this across a breakpoint has a vertical edge there.
VERTICAL = 0.01
# Up to this many inputs step across their edges in every combination; further ones follow these.
JOINT_AXES = 4
# A tie may fall in every way among this many of the strongest terms.
TIED_TERMS = 6


class Edges:
    """The counts of one input that lie on a breakpoint."""

    def __init__(self, variable: Input, field: Field) -> None:
        self.step = min(2 * SNAP * field.span, abs(field.scale) / 4)
        counts = np.unique([at for mark in field.marks if (at := field.position(mark)) % 1 == 0])
        self.breakpoints = counts[(field.raw_min <= counts) & (counts <= field.raw_max)]
        places = field.to_real(self.breakpoints)
        around = np.clip([places - self.step, places, places + self.step], *variable.range)
        degrees = np.array([term.degree(around) for term in variable.terms]).reshape(len(variable.terms), *around.shape)
        left, on, right = degrees.transpose(1, 0, 2)
        # A term that differs from all around it exists only on that count, so missing it is an error.
        lone = (np.abs(on - left) > VERTICAL) | (places == field.low)
        lone &= (np.abs(on - right) > VERTICAL) | (places == field.high)
        self.spikes = self.breakpoints[lone.any(axis=0)]
        self.vertical = self.breakpoints[(np.abs(left - right) > VERTICAL).any(axis=0) & ~lone.any(axis=0)]


class Jumps:
    def __init__(self, controller: Controller, interface: Interface, evaluator: Evaluator) -> None:
        self._controller, self._evaluator = controller, evaluator
        self._low, self._high = np.array([variable.range for variable in controller.inputs]).T
        self._edges = [Edges(*pair) for pair in zip(controller.inputs, interface.inputs, strict=True)]
        # The outputs that pick samples, and so move in steps.
        self.stepped = [
            index
            for index, output in enumerate(controller.outputs)
            if output.kind == "mamdani" and output.defuzzifier != "centroid"
        ]

    def on_edge(self, counts: Ints, real: Floats, nominal: Evaluation) -> Bools:
        """The rows on a vertical edge, or on a breakpoint where a gap begins."""
        found: Bools = self._on("vertical", counts).any(axis=1) & (nominal.flags & FAULT == 0)
        silent = np.flatnonzero(nominal.flags & NO_RULE)
        steps = self._steps(counts[silent], real[silent]) * self._on("breakpoints", counts[silent])
        rows, steps = silent[steps.any(axis=1)], steps[steps.any(axis=1)]
        for sign in (-1, 1) if len(rows) else ():
            found[rows] |= (self._evaluator(real[rows] + sign * steps).fired != nominal.fired[rows]).any(axis=1)
        return found

    def sides(self, counts: Ints, real: Floats, nominal: Evaluation) -> Iterator[tuple[Bools, Floats, Evaluation]]:
        """For each way to step off a jump: the rows that it applies to, their inputs, and what they then give."""
        is_sound = nominal.flags & FAULT == 0
        steps, vertical = self._steps(counts, real), self._on("vertical", counts)
        for signs in _directions(self._on("breakpoints", counts) & (steps > 0)):
            moved = np.clip(real + signs * steps, self._low, self._high)
            side = self._evaluator(moved)
            crosses_edge = (vertical & (signs != 0)).any(axis=1)
            crosses_rim = (side.fired != nominal.fired).any(axis=1)
            yield (crosses_edge | crosses_rim) & is_sound, moved, side
        for evaluator in self._thresholds:
            yield is_sound, real, evaluator(real)

    def _on(self, kind: Literal["breakpoints", "vertical", "spikes"], counts: Ints) -> Bools:
        found = np.zeros(counts.shape, bool, order="F")
        for axis, edges in enumerate(self._edges):
            if len(places := getattr(edges, kind)):
                found[:, axis] = np.isin(counts[:, axis], places)
        return found

    def _steps(self, counts: Ints, real: Floats) -> Floats:
        """(row, input): how far aside each input may be read. A clamped one is past any jump at its range's end."""
        is_free = (self._low <= real) & (real <= self._high) & ~self._on("spikes", counts)
        steps: Floats = np.array([edges.step for edges in self._edges]) * is_free
        return steps

    @cached_property
    def _thresholds(self) -> list[Evaluator]:
        """They differ from the controller only where a rule's strength ties with the threshold for firing."""
        blocks = self._controller.blocks
        if not any(block.threshold for block in blocks):
            return []
        shifted = [
            tuple(replace(block, threshold=min(block.threshold * factor, 1)) for block in blocks)
            for factor in (1 - TIE, 1 + TIE)
        ]
        return [Evaluator(replace(self._controller, blocks=each)) for each in shifted]

    def tie_values(self, real: Floats, index: int) -> Iterator[Floats]:
        """What a stepped output gives when ties among its terms, and with its samples, fall each way."""
        output = self._controller.outputs[index]
        stage = SampledOutput(self._controller, output, term_parameters(output, None), None)
        term_of_rule = np.full(len(self._controller.rules) + 1, len(output.terms))
        for rule, conclusion in self._controller.conclusions(output).items():
            term_of_rule[rule] = output.term_index[conclusion.term]
        firings = self._evaluator.firings(real)
        ranks, contenders = _ranks(firings, term_of_rule, len(real))

        def values(fired: Sequence[Firing], tie: float | None = None) -> Floats:
            with np.errstate(divide="ignore", invalid="ignore"):
                value, area = stage(fired, [], (1, len(real)), tie)
            return np.where(area[0] > 0, value[0], np.nan)

        for lead, grid in product((TIE / 4, TIE), (0.0, 0.5)):
            levelled = [_levelled(firing.strengths, grid) for firing in firings]
            for *raised, common in product(*[(0, 1)] * min(contenders, TIED_TERMS), (0, 1, -1)):
                gains = [1 + TIE / 2 * common + lead * np.isin(rank, np.flatnonzero(raised)) for rank in ranks]
                nudged = map(Firing, (firing.rules for firing in firings), map(np.multiply, levelled, gains))
                yield values(list(nudged))
        # Samples on a flat top, or in a far tail, can tie with each other whatever the strengths are.
        for tie in np.geomspace(1e-14, TIE, 96):
            yield values(firings, tie)


def _ranks(firings: Sequence[Firing], term_of_rule: Ints, rows: int) -> tuple[list[Ints], int]:
    """For each strength, its term's place among the row's terms, strongest first; and the most terms that fire."""
    heights, lanes = np.zeros((term_of_rule[-1] + 1, rows)), np.arange(rows)
    for firing in firings:
        np.maximum.at(heights, (term_of_rule[firing.rules], lanes), firing.strengths)
    heights[-1] = 0
    places = np.argsort(np.argsort(-heights, axis=0, kind="stable"), axis=0)
    return [places[term_of_rule[firing.rules], lanes] for firing in firings], int((heights > 0).sum(axis=0).max())


def _levelled(strengths: Floats, grid: float) -> Floats:
    """Rounds, so that a near tie becomes exact. A pair that one grid splits, the other joins."""
    step = TIE / 2
    with np.errstate(divide="ignore"):
        levelled: Floats = np.exp((np.rint(np.log(strengths) / step + grid) - grid) * step)
    return levelled


def _directions(on_breakpoint: Bools) -> Iterator[Ints]:
    """(row, input) signs: each input alone, then the inputs that are on a breakpoint together."""
    count = on_breakpoint.shape[1]
    for axis, sign in product(range(count), (-1, 1)):
        yield np.broadcast_to(sign * (np.arange(count) == axis), on_breakpoint.shape)
    rank = np.maximum(np.cumsum(on_breakpoint, axis=1) - 1, 0)
    together = min(int(rank.max()) + 1, JOINT_AXES)
    for signs in product((-1, 0, 1), repeat=together):
        if together > 1 and any(signs):
            yield np.array(signs)[rank % together] * on_breakpoint
