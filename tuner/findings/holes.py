"""Finds the places that a set of boxes leaves uncovered. Sets of boxes are integers, with a bit per box.

The question is as hard as satisfiability, so the search has a budget.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from operator import and_, or_

import numpy as np

from fuzzyforge.tuner.findings.coverage import Axis, Box, bit_set

# The first and last piece on each axis.
Region = list[tuple[int, int]]


class BudgetSpentError(Exception):
    """The search stopped before it had an answer."""


class Holes:
    def __init__(self, axes: Sequence[Axis], boxes: Sequence[Box], budget: int) -> None:
        self._axes, self.budget = axes, budget
        self._count = len(boxes)
        self._all = (1 << len(boxes)) - 1
        by_pieces: list[dict[int, list[int]]] = [defaultdict(list) for _ in axes]
        by_inputs: dict[frozenset[int], list[int]] = defaultdict(list)
        for number, box in enumerate(boxes):
            by_inputs[frozenset(box)].append(number)
            for index, pieces in box.items():
                by_pieces[index][pieces].append(number)
        self._tables = [self._set(members) for members in by_inputs.values() if len(members) > 1]
        # Per axis: the boxes that do not constrain it, and for each piece the boxes that admit it.
        self._free: list[int] = []
        self._admits: list[list[int]] = []
        for axis, groups in zip(axes, by_pieces, strict=True):
            sets = {pieces: self._set(members) for pieces, members in groups.items()}
            free = self._all & ~reduce(or_, sets.values(), 0)
            self._free.append(free)
            self._admits.append([free] * len(axis.values))
            for pieces, members in sets.items():
                for piece in range((pieces & -pieces).bit_length() - 1, pieces.bit_length()):
                    if pieces >> piece & 1:
                        self._admits[-1][piece] |= members

    def _set(self, members: list[int]) -> int:
        flags = np.zeros(self._count, bool)
        flags[members] = True
        return bit_set(flags)

    def one_table_covers(self) -> bool:
        """Rules over the same inputs are quick to search alone, and one full table leaves no hole."""
        return len(self._tables) > 1 and any(self._search(table, {}) is None for table in self._tables[:64])

    def find(self, within: Box) -> list[int] | None:
        """A piece on each axis, inside the given box, that no box covers."""
        return self._search(self._all, within)

    def _search(self, boxes: int, within: Box) -> list[int] | None:
        # settled[k] holds the boxes that constrain no axis from k on.
        settled = [*accumulate(reversed(self._free), and_, initial=self._all)][::-1]
        covered: set[tuple[int, int]] = set()

        def descend(index: int, alive: int) -> list[int] | None:
            if alive & settled[index] or (index, alive) in covered:
                return None
            if index == len(self._axes):
                return []
            for remaining, piece in self._choices(index, alive, within.get(index, -1)):
                if (rest := descend(index + 1, remaining)) is not None:
                    return [piece, *rest]
            covered.add((index, alive))
            return None

        return descend(0, boxes)

    def _choices(self, index: int, alive: int, allowed: int) -> list[tuple[int, int]]:
        """The boxes that each piece leaves alive, fewest first. One that keeps all of another's is no better."""
        admits = self._admits[index]
        self.budget -= len(admits) * (1 + self._count // 2048)
        if self.budget < 0:
            raise BudgetSpentError
        options = {alive & boxes: piece for piece, boxes in enumerate(admits) if allowed >> piece & 1}
        kept: list[tuple[int, int]] = []
        for boxes in sorted(options, key=int.bit_count):
            self.budget -= len(kept) // 2
            if all(fewer & boxes != fewer for fewer, _ in kept):
                kept.append((boxes, options[boxes]))
        return kept

    def grow(self, point: list[int], originals: int) -> Region:
        """Widens an uncovered point as far as the first `originals` boxes allow, freeing whole axes first."""
        region = [(piece, piece) for piece in point]
        touching = [admits[piece] for admits, piece in zip(self._admits, point, strict=True)]
        for whole_axes_only in (True, False):
            for index, admits in enumerate(self._admits):
                blockers = reduce(and_, touching[:index] + touching[index + 1 :], (1 << originals) - 1)
                blocked = [piece for piece, boxes in enumerate(admits) if boxes & blockers]
                if blocked and whole_axes_only:
                    continue
                first = max((piece + 1 for piece in blocked if piece < point[index]), default=0)
                last = min((piece for piece in blocked if piece > point[index]), default=len(admits)) - 1
                region[index], touching[index] = (first, last), reduce(or_, admits[first : last + 1])
        return region

    def fill(self, region: Region) -> None:
        """Adds a box over the region, so that the next search looks elsewhere."""
        bit = 1 << self._count
        self._count, self._all = self._count + 1, self._all | bit
        for index, (first, last) in enumerate(region):
            admits = self._admits[index]
            admits[first : last + 1] = [boxes | bit for boxes in admits[first : last + 1]]
            if last - first + 1 == len(admits):
                self._free[index] |= bit
