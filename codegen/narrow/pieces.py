"""The fixed shapes that output terms have in common: bands with straight sides, or sets of samples."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from fuzzyforge.codegen.narrow.fixed import ONE, WORD_MAX, word
from fuzzyforge.tuner.arrays import Floats

# A side's foot, and how far it moves inwards over a whole level.
Edge = tuple[float, float]


@dataclass(frozen=True)
class Band:
    """A shape with two straight sides between two levels. Lengths are in positions."""

    floor: float
    top: float
    left: float
    right: float
    # How far each side moves inwards over a whole level.
    left_lean: float
    right_lean: float

    @property
    def lean(self) -> float:
        return self.left_lean + self.right_lean

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def largest_word(self) -> float:
        return max(0.75 * self.width, self.lean / 2)

    @property
    def is_triangle(self) -> bool:
        return self.floor == 0 and abs(self.width - self.lean) < 0.01

    @property
    def is_wedge(self) -> bool:
        return self.floor == 0 and max(abs(self.width - self.left_lean), abs(self.width - self.right_lean)) < 0.01

    def area(self, level: float = 1.0) -> float:
        height = max(min(level, self.top) - self.floor, 0)
        return height * (self.width - height * self.lean / 2)

    def words(self, gain: float) -> tuple[int, ...]:
        """As ff_add_band reads them."""
        middle = (self.left + self.right) / 2
        drift = (self.left_lean - self.right_lean) / 3
        body = word(0.75 * self.width * gain)
        # Rounding must not make the width shrink past zero.
        shrink = min(word(self.lean / 2 * gain), math.floor(body / (self.top - self.floor)))
        return shrink, body, word(middle + drift), word(max(self.width * gain - body, 0)), word(middle)

    def short_words(self, gain: float) -> tuple[int, ...]:
        """As ff_add_triangle and ff_add_wedge read them."""
        _, _, upper_middle, _, middle = self.words(gain)
        if self.is_wedge:
            return word(self.width * gain), middle
        return word(self.width * gain / 4), middle, upper_middle


@dataclass(frozen=True, eq=False)
class Samples:
    """The samples at which a shape is above zero. Each is one unit wide."""

    degrees: Floats
    positions: Floats
    floor = 0.0
    is_triangle = is_wedge = False

    @property
    def top(self) -> float:
        return float(self.degrees.max())

    @property
    def left(self) -> float:
        return float(self.positions.min())

    @property
    def right(self) -> float:
        return float(self.positions.max())

    @property
    def width(self) -> float:
        return len(self.degrees)

    largest_word = width

    def area(self, level: float = 1.0) -> float:
        return float(np.minimum(self.degrees, level).sum())

    def steps(self, gain: float, is_fine: bool) -> tuple[tuple[int, ...], ...]:
        """As ff_add_steps and ff_fine_add_steps read them, with the level that ends them."""
        unit = 2**32 if is_fine else ONE
        rounded = np.minimum(np.rint(self.degrees * unit), unit - 1)
        steps: list[tuple[int, ...]] = []
        for level in np.unique([0, *rounded[rounded < unit - 1]]):
            above, below = rounded > level, np.minimum(self.degrees, level / unit)
            slab = word(above.sum() * gain), word(self.positions[above].mean() if above.any() else 0)
            centre = word(below @ self.positions / below.sum() if level else 0)
            if is_fine:
                width = word(below.sum() * gain / (level / unit) if level else 0)
                steps.append((*divmod(int(level), ONE), width, centre, *slab))
            else:
                steps.append((int(level), word(below.sum() * gain), centre, *slab))
        return *steps, (WORD_MAX,) * (2 if is_fine else 1)


def common_bands(trapezoids: Sequence[Sequence[float]], low: float, high: float) -> list[Band]:
    """What trapezoids have in common between two positions, from the lowest band up."""
    lefts = [(low, 0.0), *((a, b - a) for a, b, _, _ in trapezoids)]
    # Right sides are mirrored, so that on both sides the innermost is the greatest.
    rights = [(-high, 0.0), *((-d, d - c) for _, _, c, d in trapezoids)]
    bands = []
    for floor, top in pairwise(sorted({0.0, 1.0, *_takeovers(lefts), *_takeovers(rights)})):
        (left, left_lean), (right, right_lean) = (_innermost(each, (floor + top) / 2) for each in (lefts, rights))
        left, right = left + floor * left_lean, -(right + floor * right_lean)
        if right - left > 1e-6:
            tip = floor + (right - left) / max(left_lean + right_lean, 1e-9)
            bands.append(Band(floor, min(top, tip), left, right, left_lean, right_lean))
    return bands


def _innermost(edges: Sequence[Edge], level: float) -> Edge:
    return max(edges, key=lambda edge: edge[0] + level * edge[1])


def _takeovers(edges: Sequence[Edge]) -> Iterator[float]:
    """The levels at which another side becomes the innermost."""
    for (foot, lean), (other_foot, other_lean) in combinations(edges, 2):
        if lean != other_lean and 1e-9 < (level := (other_foot - foot) / (lean - other_lean)) < 1 - 1e-9:
            inner_foot, inner_lean = _innermost(edges, level)
            if inner_foot + level * inner_lean <= foot + level * lean + 1e-6:
                yield level
