"""Chooses the inputs at which fixed-point code errs most, and climbs from the worst of them."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from fuzzyforge.codegen.interface import Field, Interface
from fuzzyforge.tuner.arrays import Floats, Ints, Numbers
from fuzzyforge.tuner.model import Controller, Input
from fuzzyforge.tuner.model.rules import propositions

_STEPS = np.array([1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377, 610])
OFFSETS = np.concatenate([[0], np.column_stack([_STEPS, -_STEPS]).ravel()])
# Degrees, crowded towards 0 and 1. The list is symmetric, so reversing it gives one minus each.
_TAIL = np.geomspace(1e-7, 0.02, 192)
LEVELS = np.concatenate([[0], _TAIL, np.linspace(0.02, 0.98, 641)[1:-1], 1 - _TAIL[::-1], [1]])
CLIMB_ROUNDS = 12
CLIMB_STARTS = 256


class Axis:
    """The telling counts of one input."""

    def __init__(self, variable: Input, field: Field) -> None:
        self.low, self.high, self.limits = field.raw_min, field.raw_max, field.limits
        marks = np.array([field.position(x) for x in (*field.marks, field.low, field.high)])
        breaks = self._inside(np.concatenate([np.floor(marks), np.ceil(marks)]))
        grid = self._inside(np.append(np.add.outer(breaks, OFFSETS), np.linspace(self.low, self.high, 1024)))
        real = field.to_real(grid)
        degrees = np.array([term.degree(real) for term in variable.terms] or [np.ones(len(grid))])
        self.anchors = self._inside(np.append(breaks, _crossings(grid, degrees)))
        # (term, flank, level): the count at which a term has a degree.
        self.flanks = np.array([_flanks(grid, each) for each in degrees])
        edges = np.floor(np.clip([*marks, *self.limits, -1], *self.limits))
        around = np.clip(np.add.outer(edges, OFFSETS).astype(np.int64), *self.limits)
        beyond = around[(around < self.low) | (around > self.high)]
        # Past the range: near its ends and the valid bounds, and at the limits of the C type.
        self.outside = np.unique(np.append(beyond, self.limits))

    def _inside(self, counts: Numbers) -> Ints:
        return np.unique(np.clip(counts, self.low, self.high).astype(np.int64))

    def near_anchors(self, random: np.random.Generator, size: int) -> Ints:
        offsets = _leaps(random, size, OFFSETS.max()) * (random.random(size) < 0.8)
        counts: Ints = np.clip(random.choice(self.anchors, size) + offsets, self.low, self.high)
        return counts

    def anywhere(self, random: np.random.Generator, size: int) -> Ints:
        return random.integers(self.low, self.high, size, endpoint=True)


def _crossings(grid: Ints, degrees: Floats) -> Floats:
    """Where two of an input's terms that lie near each other have the same degree."""
    by_peak = degrees[np.argsort(degrees.argmax(axis=1), kind="stable")]
    leads = np.concatenate([by_peak[apart:] - by_peak[:-apart] for apart in (1, 2)])
    pair, at = np.nonzero(leads[:, :-1] * leads[:, 1:] < 0)
    before, after = leads[pair, at], leads[pair, at + 1]
    crossings: Floats = np.rint(grid[at] + (grid[at + 1] - grid[at]) * before / (before - after))
    return crossings


def _flanks(grid: Ints, degrees: Floats) -> list[Ints]:
    flanks = []
    for counts, values in ((grid, degrees), (grid[::-1], degrees[::-1])):
        rise = np.maximum.accumulate(values)
        # From the first count with a degree, because among many inputs one on its foot would silence the rule.
        climb = slice(int(np.argmax(rise > 0)), int(np.argmax(rise)) + 1)
        flanks.append(np.rint(np.interp(LEVELS, rise[climb], counts[climb])).astype(np.int64))
    return flanks


def _leaps(random: np.random.Generator, size: int, longest: float) -> Ints:
    """Steps either way, with every order of magnitude as likely as another."""
    lengths = np.exp(random.random(size) * math.log(longest + 1)).astype(np.int64)
    leaps: Ints = lengths * (2 * random.integers(0, 2, size) - 1)
    return leaps


class Sweep:
    """Every method gives (row, input) counts. The same controller always gets the same rows."""

    def __init__(self, controller: Controller, interface: Interface) -> None:
        self._axes = [Axis(*pair) for pair in zip(controller.inputs, interface.inputs, strict=True)]
        self._random = np.random.default_rng(0)
        # (input, rule): the term that a rule names, or -1.
        self._terms = np.full((len(self._axes), len(controller.rules)), -1)
        for index, rule in enumerate(controller.rules):
            for each in propositions(rule.condition):
                axis = controller.input_index[each.variable]
                self._terms[axis, index] = controller.inputs[axis].term_index[each.term]

    def rows(self, budget: int) -> Iterator[Ints]:
        """About `budget` rows, in batches; more if that would leave out a rule or a breakpoint."""
        yield self._crossed([axis.anchors for axis in self._axes], budget // 4)
        yield self._firmly_in_rules(self._terms.shape[1])
        yield self._along_each_axis([np.add.outer(axis.anchors, OFFSETS).ravel() for axis in self._axes], budget // 8)
        # These never share a row, since one broken sensor would hide another.
        outside = [axis.outside for axis in self._axes]
        yield self._along_each_axis(outside, len(outside) * max(map(len, outside)))
        yield self._past_the_ranges(budget // 16)
        yield self._tied(budget // 4)
        yield self._mixed(budget // 4)
        yield np.column_stack([axis.anywhere(self._random, budget // 16) for axis in self._axes])

    def _crossed(self, anchors: list[Ints], size: int) -> Ints:
        """Every input's breakpoints against every other's, with as many offsets as fit; else a sample of that."""
        for offsets in range(len(OFFSETS), 0, -2):
            values = [
                np.unique(np.clip(np.add.outer(counts, OFFSETS[:offsets]), *axis.limits))
                for counts, axis in zip(anchors, self._axes, strict=True)
            ]
            if math.prod(map(len, values)) <= size:
                return np.stack(np.meshgrid(*values, indexing="ij"), axis=-1).reshape(-1, len(values))
        return np.column_stack([self._random.choice(counts, size) for counts in anchors])

    def _in_rules(self, size: int, levels: Callable[[], Ints]) -> Ints:
        """Rows that fire each rule in turn, since among many inputs chance alone would fire none."""
        rules = np.resize(self._random.permutation(self._terms.shape[1]), size)
        columns = []
        for axis, named in zip(self._axes, self._terms[:, rules], strict=True):
            terms = np.where(named < 0, self._random.integers(0, len(axis.flanks), size), named)
            columns.append(axis.flanks[terms, self._random.integers(0, 2, size), levels()])
        return np.column_stack(columns)

    def _any_level(self, size: int) -> Ints:
        return self._random.integers(1, len(LEVELS), size)

    def _firmly_in_rules(self, size: int) -> Ints:
        return self._in_rules(size, lambda: self._random.integers(len(LEVELS) // 4, len(LEVELS), size))

    def _tied(self, size: int) -> Ints:
        """Degrees of different inputs that are equal, or sum to one: the ridges of min, and the rims of gaps."""
        shared = self._any_level(size)
        choices = np.array([shared, shared, shared, len(LEVELS) - 1 - shared])

        def levels() -> Ints:
            tied = choices[self._random.integers(0, len(choices), size), np.arange(size)]
            return np.where(self._random.random(size) < 0.8, tied, self._any_level(size))

        rows = self._in_rules(size, levels)
        return self._legal(rows + self._random.integers(-1, 2, rows.shape) * self._some_axes(size))

    def _along_each_axis(self, counts: list[Ints], size: int) -> Ints:
        """Every one of each input's counts, in rows that otherwise fire a rule. Inputs share rows if they must."""
        groups = min(max(size // max(map(len, counts)), 1), len(counts))
        rows = self._firmly_in_rules(groups * max(size // groups, *map(len, counts)))
        for axis, own in enumerate(counts):
            column = rows[axis % groups :: groups, axis]
            column[:] = np.resize(self._random.permutation(own), len(column))
        return self._legal(rows)

    def _mixed(self, size: int) -> Ints:
        rows = self._in_rules(size, lambda: self._any_level(size))
        near = np.column_stack([axis.near_anchors(self._random, size) for axis in self._axes])
        return np.where(self._some_axes(size), near, rows)

    def _past_the_ranges(self, size: int) -> Ints:
        outside = np.column_stack([self._random.choice(axis.outside, size) for axis in self._axes])
        anywhere = np.column_stack([self._random.integers(*axis.limits, size) for axis in self._axes])
        outside[::4] = anywhere[::4]
        ends = [np.unique([*axis.limits, axis.low, axis.high]) for axis in self._axes]
        return np.vstack([np.where(self._some_axes(size), outside, self._mixed(size)), self._crossed(ends, size // 4)])

    def _some_axes(self, size: int) -> Ints:
        """(row, input) ones and zeros that pick anything from one input to all of them."""
        count = len(self._axes)
        picked = self._random.random((size, count)) < float(count) ** -self._random.random((size, 1)) * 0.9
        picked[np.arange(size), self._random.integers(0, count, size)] = True
        return picked.astype(np.int64)

    def _legal(self, rows: Ints) -> Ints:
        legal: Ints = np.clip(rows, *np.array([axis.limits for axis in self._axes]).T)
        return legal

    def climb(self, rows: Ints, badness: Floats, measure: Callable[[Ints], Floats], budget: int) -> None:
        """Searches around the worst rows, halving their number as the steps shorten."""
        rows, badness = self._worst_per_cell(rows, badness)
        widths = [axis.high - axis.low + 1 for axis in self._axes]
        for turn in range(CLIMB_ROUNDS):
            kept = np.argsort(-badness, kind="stable")[: CLIMB_STARTS >> (turn // 2)]
            rows, badness = rows[kept], badness[kept]
            tries = max(budget // CLIMB_ROUNDS // len(rows), 2)
            size = tries * len(rows)
            longest = [max(width / (16 + 16 * turn), 4) for width in widths]
            steps = np.column_stack([_leaps(self._random, size, each) for each in longest]) * self._some_axes(size)
            tried = self._legal(np.repeat(rows, tries, axis=0) + steps)
            found = measure(tried)
            best = found.reshape(-1, tries).argmax(axis=1) + tries * np.arange(len(rows))
            is_worse = found[best] > badness
            rows[is_worse], badness[is_worse] = tried[best[is_worse]], found[best[is_worse]]

    def _worst_per_cell(self, rows: Ints, badness: Floats) -> tuple[Ints, Floats]:
        """One start between each set of neighbouring breakpoints, so that one hill does not take them all."""
        order = np.argsort(-badness, kind="stable")[: 32 * CLIMB_STARTS]
        cells = [np.searchsorted(axis.anchors, rows[order, index]) for index, axis in enumerate(self._axes)]
        firsts = order[np.unique(np.column_stack(cells), axis=0, return_index=True)[1]]
        return rows[firsts], badness[firsts]
