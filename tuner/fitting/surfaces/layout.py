"""The structure of a Sugeno controller that is a sum of full rule tables, each over a few of the inputs."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from operator import or_

# A set of inputs, a bit for each.
InputSet = int


@lru_cache(4096)
def members(inputs: InputSet) -> tuple[int, ...]:
    return tuple(axis for axis in range(inputs.bit_length()) if inputs >> axis & 1)


def covers(table: InputSet, inputs: InputSet) -> bool:
    return inputs & table == inputs


@dataclass(frozen=True)
class Layout:
    # Triangles per input. It has no bearing on an input that is in no table.
    counts: tuple[int, ...]
    tables: tuple[InputSet, ...]
    # The inputs on which consequents have a slope, which bends the surface between two peaks into a parabola.
    curved: InputSet = 0

    @property
    def inputs(self) -> InputSet:
        return reduce(or_, self.tables, 0)

    @property
    def used(self) -> tuple[int, ...]:
        return members(self.inputs)

    @property
    def is_plane(self) -> bool:
        return len(self.tables) == len(self.used) and all(self.nodes(axis) == 2 for axis in self.used)

    def is_curved(self, axis: int) -> bool:
        return bool(self.curved >> axis & 1)

    def nodes(self, axis: int) -> int:
        """How many values along an input the consequents can set."""
        return 2 * self.counts[axis] - 1 if self.is_curved(axis) else self.counts[axis]

    def shape(self, table: InputSet) -> list[int]:
        return [self.counts[axis] for axis in members(table)]

    @cached_property
    def _sizes(self) -> tuple[int, int, int]:
        rules = per_output = 0
        for table in self.tables:
            cells, code = math.prod(self.shape(table)), 50 + (15 << table.bit_count())
            rules, per_output = rules + cells, per_output + code + 2 * cells
            for axis in members(table & self.curved):
                per_output += code + 2 * (cells - cells // self.counts[axis])
        return rules, 200 + sum([60 + 12 * self.counts[axis] for axis in self.used]), per_output

    @property
    def rules(self) -> int:
        return self._sizes[0]

    def cost(self, outputs: int) -> int:
        """Roughly the bytes of C. It only ranks layouts: the caller's `size` has the last word."""
        return self._sizes[1] + outputs * self._sizes[2]

    def with_count(self, axis: int, count: int) -> "Layout":
        return Layout((*self.counts[:axis], count, *self.counts[axis + 1 :]), self.tables, self.curved)

    def straight(self, axis: int) -> "Layout":
        return Layout(self.counts, self.tables, self.curved & ~(1 << axis))

    def with_tables(self, tables: Iterable[InputSet]) -> "Layout":
        """A table that lies within another adds nothing, and is left out."""
        kept: list[InputSet] = []
        for table in sorted(set(tables) - {0}, key=lambda table: (table.bit_count(), table), reverse=True):
            if table not in [table & other for other in kept]:
                kept.append(table)
        return Layout(self.counts, tuple(reversed(kept)), self.curved & reduce(or_, kept, 0))

    def without(self, axis: int) -> "Layout":
        return self.with_tables(table & ~(1 << axis) for table in self.tables)

    def with_fewer_inputs(self) -> Iterator["Layout"]:
        """Without an input, without a table, or with a table that has lost an input or fallen into its faces."""
        yield from map(self.without, self.used)
        for table in self.tables:
            others = [other for other in self.tables if other != table]
            faces = [table & ~(1 << axis) for axis in members(table)]
            singles = [1 << axis for axis in members(table)]
            yield self.with_tables([*others, *faces])
            yield from (self.with_tables([*others, *singles, face]) for face in (0, *faces))
