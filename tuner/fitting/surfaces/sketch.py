"""Guesses each layout's error from one rich fit, at almost no cost, to propose layouts that are worth a real trial."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from operator import or_

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.fitting.surfaces.layout import InputSet, Layout, covers, members
from fuzzyforge.tuner.fitting.surfaces.waves import input_sets

# A controller of twice the size must have this much less error.
PRICE = 0.01 / math.log(2)
MOST_TABLE_INPUTS = 5
LIKELIEST_SETS = 24


@dataclass(frozen=True)
class Limits:
    """What a layout may be."""

    # Per input: the fewest and the most triangles.
    counts: Sequence[tuple[int, int]]
    outputs: int
    cost: float
    rules: int
    may_curve: bool = True
    one_table: bool = False
    # Inputs that must be in no more than one table.
    undivided: InputSet = 0
    # Inputs that must be used.
    required: InputSet = 0

    def mended(self, layout: Layout) -> Layout:
        if not (self.required or self.one_table or self.undivided):
            return layout
        tables = [*layout.tables, *(1 << axis for axis in members(self.required))]
        for inputs in [-1] if self.one_table else [1 << axis for axis in members(self.undivided)]:
            tables.append(reduce(or_, (table for table in tables if table & inputs), 0))
        return layout.with_tables(tables)

    def allow(self, layout: Layout) -> bool:
        return bool(layout.tables) and layout.rules <= self.rules and layout.cost(self.outputs) <= self.cost

    def finer(self, layout: Layout) -> Iterator[Layout]:
        for axis in layout.used:
            count, most = layout.counts[axis], self.counts[axis][1]
            if count < most:
                yield layout.with_count(axis, min(count + 1 + count // 5, most))
                if self.may_curve and not layout.is_curved(axis):
                    yield replace(self._with_count(layout, axis, (count + 2) // 2), curved=layout.curved | 1 << axis)
            if self.may_curve and not layout.is_curved(axis):
                yield replace(layout, curved=layout.curved | 1 << axis)

    def coarser(self, layout: Layout) -> Iterator[Layout]:
        for axis in layout.used:
            count = layout.counts[axis]
            if count > self.counts[axis][0]:
                yield self._with_count(layout, axis, count - 1 - count // 6)
            if layout.is_curved(axis):
                yield layout.straight(axis)
                yield self._with_count(layout, axis, 2 * count - 1).straight(axis)

    def narrower(self, layout: Layout) -> Iterator[Layout]:
        return map(self.mended, dict.fromkeys(layout.with_fewer_inputs()))

    def _with_count(self, layout: Layout, axis: int, count: int) -> Layout:
        return layout.with_count(axis, min(max(count, self.counts[axis][0]), self.counts[axis][1]))


class Sketch:
    """`energies` is each feature's share of the outputs' variance, in units of the noise that is left."""

    def __init__(self, orders: Ints, energies: Floats, limits: Limits) -> None:
        self.limits = limits
        sets, places = np.unique(input_sets(orders), return_inverse=True)
        self._sets, self._energies = sets, np.bincount(places, energies)
        likeliest = sets[np.argsort(-self._energies, kind="stable")].tolist()
        self._likeliest = [inputs for inputs in likeliest if inputs.bit_count() > 1][:LIKELIEST_SETS]
        self._likeliest += [1 << axis for axis in range(orders.shape[1])]
        # Per set and input: the energy in each wave.
        self._waves = np.zeros((len(sets), orders.shape[1], orders.max() + 1))
        for axis, column in enumerate(np.maximum(orders, 0).T):
            np.add.at(self._waves[:, axis], (places, column), energies)
        self._losses: dict[tuple[int, int, bool], Floats] = {}
        self._held: dict[tuple[InputSet, ...], tuple[Floats, float]] = {}
        self._errors: dict[Layout, float] = {}
        # How many layouts it has judged.
        self.guesses = 0

    def _lost(self, axis: int, count: int, curved: bool) -> Floats:
        """Per set: the energy that interpolation between this many peaks misses."""
        if (key := (axis, count, curved)) not in self._losses:
            waves = np.arange(self._waves.shape[2])
            turn = np.pi * np.maximum(waves - 0.75, 0) / (count - 1)
            share = np.where(waves > 1 + curved, turn**6 / 30240 if curved else turn**4 / 300, 0)
            is_exact = count >= self.limits.counts[axis][1] > self.limits.counts[axis][0] and count < 16
            self._losses[key] = self._waves[:, axis] @ (np.minimum(share, 1) * (not is_exact))
        return self._losses[key]

    def error(self, layout: Layout) -> float:
        """The logarithm of the expected error."""
        if layout not in self._errors:
            self.guesses += 1
            if layout.tables not in self._held:
                is_held = ((self._sets[:, None] & ~np.array(layout.tables)) == 0).any(axis=1)
                self._held[layout.tables] = is_held.astype(float), self._energies[~is_held].sum()
            held, dropped = self._held[layout.tables]
            lost = sum([self._lost(axis, layout.counts[axis], layout.is_curved(axis)) for axis in layout.used])
            self._errors[layout] = math.log(1 + dropped + held @ np.minimum(lost, self._energies)) / 2
        return self._errors[layout]

    def score(self, layout: Layout) -> float:
        return self.error(layout) + PRICE * math.log(layout.cost(self.limits.outputs))

    def wider(self, layout: Layout, most_inputs: int) -> Iterator[Layout]:
        """With a new table, or with a table that has taken in one more set of inputs."""
        missing = [inputs for inputs in self._likeliest if not any(covers(table, inputs) for table in layout.tables)]
        joins = {inputs | table for inputs, table in product(missing[:4], layout.tables) if inputs & table}
        for inputs in sorted({*missing[:6], *(each for each in missing if each.bit_count() == 1), *joins}):
            if inputs.bit_count() <= most_inputs:
                yield self.limits.mended(layout.with_tables([*layout.tables, inputs]))

    def grown(self, most_inputs: int) -> Layout | None:
        """Grows the smallest layout by the steps that gain the most per byte, and returns the best on the way."""
        limits = self.limits
        seeds = (Layout(tuple(least for least, _ in limits.counts), (1 << axis,)) for axis in range(len(limits.counts)))
        path = sorted(filter(limits.allow, map(limits.mended, seeds)), key=self.error)[:1]
        while path:
            last = path[-1]
            steps = [each for each in (*limits.finer(last), *self.wider(last, most_inputs)) if limits.allow(each)]
            steps = [each for each in steps if self.error(each) < self.error(last) - 1e-5]
            if not steps or self.error(last) < PRICE * 0.02:
                break
            path.append(max(steps, key=lambda step: self._gain_per_byte(last, step)))
        return min(path, key=self.score, default=None)

    def curved(self, layout: Layout) -> Layout | None:
        """The like with linear consequents, which growth by single steps rarely reaches."""
        counts = tuple(
            max((count + 2) // 2, least) for count, (least, _) in zip(layout.counts, self.limits.counts, strict=True)
        )
        return self.squeezed(Layout(counts, layout.tables, layout.inputs))

    def _gain_per_byte(self, smaller: Layout, larger: Layout) -> float:
        gain = math.exp(2 * self.error(smaller)) - math.exp(2 * self.error(larger))
        return gain / max(larger.cost(self.limits.outputs) - smaller.cost(self.limits.outputs), 1)

    def squeezed(self, layout: Layout, avoiding: Layout | None = None) -> Layout | None:
        """Gives up the terms that matter least, and then tables, until the layout is allowed."""
        limits = self.limits
        while not limits.allow(layout):
            last, cost = layout, layout.cost(limits.outputs)
            for moves in (limits.coarser, limits.narrower):
                steps = [each for each in moves(last) if each.tables and each != avoiding]
                if steps := [each for each in steps if each.cost(limits.outputs) < cost]:
                    break
            else:
                return None
            layout = min(steps, key=lambda step: self._gain_per_byte(step, last))
        return layout

    def neighbours(self, layout: Layout) -> Iterator[Layout]:
        """One step away, the most promising first."""
        steps = dict.fromkeys(
            (
                *self.limits.coarser(layout),
                *self.limits.narrower(layout),
                *self.limits.finer(layout),
                *self.wider(layout, MOST_TABLE_INPUTS),
            )
        )
        for step in sorted((each for each in steps if each.tables and each != layout), key=self.score):
            if (allowed := self.squeezed(step, layout)) is not None:
                yield allowed
