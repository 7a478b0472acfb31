"""Stage 4 for a min/max Mamdani centroid: the clipped terms as masses, less what they have in common.

The union of clipped terms is their sum, minus each pair's overlap clipped at the lower height, plus each
triple's, and so on. Each of those is a fixed shape, so only its clipping level is left for the C to find.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from fuzzyforge.codegen.interface import Field
from fuzzyforge.codegen.narrow.fixed import ONE, WORD_MAX, Ruler, finest_bits, plan_ruler, require, word
from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator.sampled import sample_places
from fuzzyforge.tuner.model import Output, Term

MAX_PIECES = 120
MAX_OVERLAP = 4
MAX_STEP_WORDS = 4000
# Positions keep this far from wrapping, which is several times any tolerance that these kernels can meet.
SLACK = 48
# The least mass of a whole term. Clipped as low as it can be, it still outweighs all the rounding.
LIGHTEST = 256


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
    def area(self) -> float:
        height = self.top - self.floor
        return height * (self.width - height * self.lean / 2)

    @property
    def is_triangle(self) -> bool:
        return self.floor == 0 and abs(self.width - self.lean) < 0.01

    @property
    def is_wedge(self) -> bool:
        return self.floor == 0 and max(abs(self.width - self.left_lean), abs(self.width - self.right_lean)) < 0.01

    def short_words(self, gain: float) -> tuple[int, ...]:
        """As ff_add_triangle and ff_add_wedge read them."""
        _, _, middle, upper_middle, _ = self.words(gain)
        if self.is_wedge:
            return word(self.width * gain), middle
        return word(self.width * gain / 4), middle, upper_middle

    def words(self, gain: float) -> tuple[int, ...]:
        """As ff_add_band reads them."""
        middle = (self.left + self.right) / 2
        drift = (self.left_lean - self.right_lean) / 3
        body = word(0.75 * self.width * gain)
        # The width must not shrink past zero at the tip of a triangle.
        shrink = min(word(self.lean / 2 * gain), math.floor(body / (self.top - self.floor)))
        return shrink, body, word(middle), word(middle + drift), word(self.width * gain - body)


@dataclass(frozen=True, eq=False)
class Samples:
    """The samples at which a shape is above zero. Each is one unit wide."""

    degrees: Floats
    positions: Floats
    floor = 0.0
    lean = 0.0

    @property
    def top(self) -> float:
        return float(self.degrees.max())

    @property
    def width(self) -> float:
        return len(self.degrees)

    @property
    def area(self) -> float:
        return float(self.degrees.sum())

    def steps(self, gain: float, is_fine: bool) -> list[tuple[int, ...]]:
        """As ff_add_steps and ff_fine_add_steps read them."""
        unit = 2**32 if is_fine else ONE
        rounded = np.minimum(np.rint(self.degrees * unit), unit - 1)
        steps = []
        for level in np.unique([0, *rounded[rounded < unit - 1]]):
            above, below = rounded > level, np.minimum(self.degrees, level / unit)
            slab = word(above.sum() * gain), word(self.positions[above].mean() if above.any() else 0)
            centre = word(below @ self.positions / below.sum() if level else 0)
            if is_fine:
                width = word(below.sum() * gain / (level / unit) if level else 0)
                steps.append((*divmod(int(level), ONE), *slab, width, centre))
            else:
                steps.append((int(level), *slab, word(below.sum() * gain), centre))
        return steps


@dataclass(frozen=True)
class Piece:
    """A row of the C's table. `others` are the further terms that clip it, padded with the first."""

    label: str
    others: tuple[int, ...]
    is_overlap: bool
    floor: int
    top: int
    words: tuple[int, ...]


@dataclass(frozen=True)
class Centroid:
    ruler: Ruler
    terms: tuple[str, ...]
    # By their first term.
    pieces: tuple[tuple[Piece, ...], ...]
    steps: tuple[tuple[str, tuple[tuple[int, ...], ...]], ...]
    # Terms overlap only their neighbours, so each has one row, and no search is needed.
    is_chain: bool
    has_floors: bool
    # A chain of whole triangles that cross at level 1/2, which has shorter rows and cheaper arithmetic.
    is_partition: bool
    # No two terms are ever above level 1/2 together.
    is_halved: bool
    form = "centroid"

    @property
    def rows(self) -> list[list[tuple[str, tuple[int, ...]]]]:
        """Per term: the label and words of each of its rows in the C's table."""
        if self.is_partition:
            return [
                [(own.label, own.words), *([(each.label, each.words) for each in rest] or [("", (0, 0))])]
                for own, *rest in self.pieces
            ]
        if self.is_chain:
            blank = (0,) * len(self.pieces[0][0].words)
            return [
                [
                    (own.label, own.words),
                    *([(each.label, (each.top, *each.words)) for each in rest] or [("", (0, *blank))]),
                ]
                for own, *rest in self.pieces
            ]
        return [
            [
                (
                    each.label,
                    (*each.others, each.top, *[each.floor] * self.has_floors, int(each.is_overlap), *each.words),
                )
                for each in group
            ]
            for group in self.pieces
        ]

    @property
    def starts(self) -> list[int]:
        """Where each term's rows start, in words, and where the last term's end."""
        return np.cumsum([0, *(sum(len(words) for _, words in group) for group in self.rows)]).tolist()

    @property
    def piece_words(self) -> int:
        return len(self.pieces[0][0].words)

    @property
    def step_words(self) -> int:
        return sum(len(step) for _, steps in self.steps for step in steps)

    @property
    def flash(self) -> int:
        return (200 if self.is_chain else 300) + 4 * len(self.terms) + 2 * (self.starts[-1] + self.step_words)


class Shapes:
    """An output's terms that have any area, from left to right, and all their overlaps."""

    def __init__(self, output: Output, field: Field, used: set[str]) -> None:
        low, high = sorted(map(field.position, output.range))
        self.ruler = plan_ruler(field, low, high, finest_bits(low, high, SLACK), SLACK)
        self._output, self._field = output, field
        self._places = sample_places(output)[0]
        self._ends = self.ruler.position(low), self.ruler.position(high)
        self._overlap: Callable[[Sequence[Term]], Sequence[Band | Samples]]
        self._overlap = self._bands if output.sampling is None else self._samples
        shapes = {term: found for term in output.terms if term.name in used and (found := self._overlap([term]))}
        self.terms = sorted(shapes, key=lambda term: _extent(shapes[term][0]))
        self._pieces: list[tuple[tuple[int, ...], Band | Samples]] = []
        for first in range(len(self.terms)):
            self._grow((first,))
        require(self._pieces)

    def _grow(self, members: tuple[int, ...]) -> None:
        if shapes := self._overlap([self.terms[member] for member in members]):
            self._pieces += [(members, shape) for shape in shapes]
            require(len(members) <= MAX_OVERLAP and len(self._pieces) <= MAX_PIECES)
            for other in range(members[-1] + 1, len(self.terms)):
                self._grow((*members, other))

    def _position(self, real: Floats) -> Floats:
        positions: Floats = self.ruler.position((real - self._field.offset) / self._field.scale)
        return positions

    def _samples(self, terms: Sequence[Term]) -> list[Samples]:
        places = self._places
        degrees = np.min([term.degree(places) for term in terms], axis=0)
        return [Samples(degrees[degrees > 0], self._position(places[degrees > 0]))] if degrees.any() else []

    def _bands(self, terms: Sequence[Term]) -> list[Band]:
        # A side is (its foot, its lean). Right sides are mirrored, so that the innermost is the greatest.
        lefts, rights = [(self._ends[0], 0.0)], [(-self._ends[1], 0.0)]
        for term in terms:
            corners = term.as_trapezoid(*self._output.range)
            require(corners)
            a, b, c, d = sorted(self._position(np.array(corners)).tolist())
            lefts.append((a, b - a))
            rights.append((-d, d - c))
        levels = sorted({0.0, 1.0, *_takeovers(lefts), *_takeovers(rights)})
        bands = []
        for floor, top in pairwise(levels):
            (left, left_lean), (right, right_lean) = (_innermost(each, (floor + top) / 2) for each in (lefts, rights))
            left, right = left + floor * left_lean, -(right + floor * right_lean)
            if right - left > 1e-6:
                tip = floor + (right - left) / max(left_lean + right_lean, 1e-9)
                bands.append(Band(floor, min(top, tip), left, right, left_lean, right_lean))
        return bands

    def plan(self, company: Sequence[set[str]], is_fine: bool, is_halved: bool) -> Centroid:
        """`company` holds the sets of terms that can fire together, whose total mass must fit 16 bits."""
        # A zoomed mass is a level of at most 1 times a mean width, so it is bounded by the width at the foot.
        sizes = [(shape.width * (shape.floor == 0) if is_fine else shape.area) for _, shape in self._pieces]
        sizes = [size * (-1) ** (len(members) + 1) for size, (members, _) in zip(sizes, self._pieces, strict=True)]
        names = [{self.terms[member].name for member in members} for members, _ in self._pieces]
        heaviest = max(sum(size for size, own in zip(sizes, names, strict=True) if own <= each) for each in company)
        widest = max(
            max(shape.width * (1 if isinstance(shape, Samples) else 0.75), shape.lean / 2) for _, shape in self._pieces
        )
        gain = (WORD_MAX - 4 * len(self._pieces)) / max(heaviest, widest)
        own_areas = [
            sum(shape.area for members, shape in self._pieces if members == (term,)) for term in range(len(self.terms))
        ]
        require(min(own_areas) * gain >= LIGHTEST + 32 * len(self._pieces))
        # A shape no taller than its level and no narrower than a term has its centroid this far inside.
        spacing = 1 if self._output.sampling is None else abs(np.diff(self._position(self._places[:2])).item())
        is_inside = (min(own_areas) - 1) * spacing / 2 > 2 * SLACK
        ruler = replace(self.ruler, floor=None, ceiling=None) if is_inside else self.ruler
        depth = max(len(members) for members, _ in self._pieces)
        is_partition = (
            not is_fine
            and all(
                isinstance(shape, Band) and (shape.is_triangle if len(members) == 1 else shape.is_wedge)
                for members, shape in self._pieces
            )
            and all(members[-1] - members[0] <= 1 for members, _ in self._pieces)
        )
        groups: list[list[Piece]] = [[] for _ in self.terms]
        steps, at = [], 0
        for members, shape in self._pieces:
            label = " with ".join(self.terms[member].name for member in members)
            if isinstance(shape, Band):
                words = shape.short_words(gain) if is_partition else shape.words(gain)
            else:
                stairs = shape.steps(gain, is_fine)
                size = len(stairs[0])
                words = at, size * len(stairs), size << (len(stairs) - 1).bit_length() >> 1
                steps.append((label, tuple(stairs)))
                at += size * len(stairs)
                require(at <= MAX_STEP_WORDS)
            others = (*members[1:], *members[:1] * (depth - len(members)))
            # Steps stop rising by themselves, and a faint sample's level would be lost in 16 bits.
            top = WORD_MAX if isinstance(shape, Samples) else min(round(shape.top * ONE), WORD_MAX)
            floor = min(round(shape.floor * ONE), WORD_MAX)
            groups[members[0]].append(Piece(label, others, len(members) % 2 == 0, floor, top, words))
        has_floors = any(shape.floor for _, shape in self._pieces)
        is_chain = (
            not has_floors
            and all(members[-1] - members[0] <= 1 for members, _ in self._pieces)
            and all(group[0].top == WORD_MAX for group in groups)
        )
        names_in_order = tuple(term.name for term in self.terms)
        return Centroid(
            ruler,
            names_in_order,
            tuple(map(tuple, groups)),
            tuple(steps),
            is_chain,
            has_floors,
            is_partition,
            is_halved,
        )


def _extent(shape: Band | Samples) -> tuple[float, float]:
    if isinstance(shape, Band):
        return shape.left, shape.right
    return float(shape.positions.min()), float(shape.positions.max())


def _innermost(sides: Sequence[tuple[float, float]], level: float) -> tuple[float, float]:
    return max(sides, key=lambda side: side[0] + level * side[1])


def _takeovers(sides: Sequence[tuple[float, float]]) -> Iterator[float]:
    """The levels at which another side becomes the innermost."""
    for (foot, lean), (other_foot, other_lean) in combinations(sides, 2):
        if lean != other_lean and 1e-9 < (level := (other_foot - foot) / (lean - other_lean)) < 1 - 1e-9:
            inner_foot, inner_lean = _innermost(sides, level)
            if inner_foot + level * inner_lean <= foot + level * lean + 1e-6:
                yield level
