"""The structure of a Sugeno controller that is a sum of full rule tables, each over a few of the inputs."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

# A set of inputs, a bit for each.
InputSet = int


def members(inputs: InputSet) -> list[int]:
    return [axis for axis in range(inputs.bit_length()) if inputs >> axis & 1]


def covers(table: InputSet, inputs: InputSet) -> bool:
    return inputs & table == inputs


@dataclass(frozen=True)
class Layout:
    # Triangles per input. It has no bearing on an input that is in no table.
    counts: tuple[int, ...]
    tables: tuple[InputSet, ...]
    # The inputs on which consequents have a slope, which bends the surface between two peaks into a parabola.
    curved: InputSet = 0

    @cached_property
    def used(self) -> list[int]:
        return sorted({axis for table in self.tables for axis in members(table)})

    def is_curved(self, axis: int) -> bool:
        return bool(self.curved >> axis & 1)

    def nodes(self, axis: int) -> int:
        """How many values along an input the consequents can set."""
        return 2 * self.counts[axis] - 1 if self.is_curved(axis) else self.counts[axis]

    def shape(self, table: InputSet) -> list[int]:
        return [self.counts[axis] for axis in members(table)]

    @property
    def rules(self) -> int:
        return sum(math.prod(self.shape(table)) for table in self.tables)

    def cost(self, outputs: int) -> int:
        """Roughly the bytes of C. It only ranks layouts: the caller's `size` has the last word."""
        total = 200 + sum(60 + 12 * self.counts[axis] for axis in self.used)
        for table in self.tables:
            cells = math.prod(self.shape(table))
            sizes = [cells, *(cells - cells // self.counts[axis] for axis in members(table & self.curved))]
            total += outputs * sum(50 + 15 * 2 ** table.bit_count() + 2 * size for size in sizes)
        return total

    def with_count(self, axis: int, count: int) -> "Layout":
        return replace(self, counts=(*self.counts[:axis], count, *self.counts[axis + 1 :]))

    def with_tables(self, tables: Iterable[InputSet]) -> "Layout":
        """A table that lies within another adds nothing, and is left out."""
        given = set(tables) - {0}
        kept = (table for table in given if not any(other != table and covers(other, table) for other in given))
        return replace(self, tables=tuple(sorted(kept, key=lambda table: (table.bit_count(), table))))

    def with_fewer_inputs(self) -> Iterator["Layout"]:
        """Without an input, without a table, or with a table that has lost an input or fallen into its faces."""
        for axis in self.used:
            yield self.with_tables(table & ~(1 << axis) for table in self.tables)
        for table in self.tables:
            others = [other for other in self.tables if other != table]
            faces = [table & ~(1 << axis) for axis in members(table)]
            singles = [1 << axis for axis in members(table)]
            yield self.with_tables([*others, *faces])
            yield from (self.with_tables([*others, *singles, face]) for face in (0, *faces))
