"""Stage 4 for a min/max Mamdani centroid: the clipped terms as masses, less what they have in common.

The union of clipped terms is their sum, minus each pair's overlap clipped at the lower height, plus each
triple's, and so on. Each of those is a fixed shape, so only its clipping level is left for the C to find.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fuzzyforge.codegen.interface import Field
from fuzzyforge.codegen.narrow.fixed import ONE, WORD_MAX, Ruler, finest_bits, plan_ruler, require
from fuzzyforge.codegen.narrow.pieces import Band, Samples, common_bands
from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator.sampled import sample_places
from fuzzyforge.tuner.model import Output, Term

MAX_PIECES = 120
MAX_OVERLAP = 4
MAX_STEP_WORDS = 4000
# Positions keep this far from wrapping, which is several times any tolerance that these kernels can meet.
SLACK = 48
# The least mass of a whole term. Clipped as low as it can be, it still outweighs all the rounding.
LIGHTEST = 512

# A label, and the words of a row in the C's table.
Row = tuple[str, tuple[int, ...]]


@dataclass(frozen=True)
class Centroid:
    ruler: Ruler
    terms: tuple[str, ...]
    # "partition": whole triangles that cross their neighbours at level 1/2.
    # "chain": terms that overlap only their neighbours. Each has a row, and then a row for that overlap.
    # "any": a row names the other terms that clip it.
    layout: str
    # By their first term.
    rows: tuple[tuple[Row, ...], ...]
    # How many words at the end of a row describe the shape, and how many at its start name other terms.
    shape_words: int
    other_terms: int
    has_floors: bool
    # No two terms are ever above level 1/2 together.
    is_halved: bool
    steps: tuple[tuple[str, tuple[tuple[int, ...], ...]], ...]
    form = "centroid"

    @property
    def starts(self) -> list[int]:
        """Where each term's rows start, in words, and where the last term's end."""
        return [0, *np.cumsum([sum(len(words) for _, words in group) for group in self.rows]).tolist()]

    @property
    def stride(self) -> int:
        """From one term's entry to the next, in the table of rows or of their starts."""
        return 1 if self.layout == "any" else self.starts[1]

    @property
    def step_words(self) -> int:
        return sum(len(step) for _, steps in self.steps for step in steps)

    @property
    def flash(self) -> int:
        return (400 if self.layout == "any" else 260) + 4 * len(self.terms) + 2 * (self.starts[-1] + self.step_words)


@dataclass(frozen=True)
class _Piece:
    # The terms that have this shape in common.
    members: tuple[int, ...]
    shape: Band | Samples

    @property
    def is_taken_away(self) -> bool:
        return len(self.members) % 2 == 0


class Shapes:
    """An output's terms that have any area, from left to right, and all their overlaps."""

    def __init__(self, output: Output, field: Field, used: set[str]) -> None:
        self._output, self._field = output, field
        self._places = sample_places(output)[0]
        low, high = sorted(map(field.position, output.range))
        self._ruler = plan_ruler(field, low, high, finest_bits(low, high, SLACK), SLACK)
        own = {term: found[0] for term in output.terms if term.name in used and (found := self._common([term]))}
        self._terms = sorted(own, key=lambda term: (own[term].left, own[term].right))
        self.names = tuple(term.name for term in self._terms)
        self._pieces: list[_Piece] = []
        for first in range(len(self._terms)):
            self._grow((first,))
        require(self._pieces)

    def _grow(self, members: tuple[int, ...]) -> None:
        if shapes := self._common([self._terms[member] for member in members]):
            self._pieces += [_Piece(members, shape) for shape in shapes]
            require(len(members) <= MAX_OVERLAP and len(self._pieces) <= MAX_PIECES)
            for other in range(members[-1] + 1, len(self._terms)):
                self._grow((*members, other))

    def _positions(self, real: Sequence[float] | Floats) -> Floats:
        positions: Floats = self._ruler.position((np.asarray(real) - self._field.offset) / self._field.scale)
        return positions

    def _common(self, terms: Sequence[Term]) -> Sequence[Band | Samples]:
        if self._output.sampling is not None:
            degrees = np.min([term.degree(self._places) for term in terms], axis=0)
            return [Samples(degrees[degrees > 0], self._positions(self._places[degrees > 0]))] if degrees.any() else []
        corners = [term.as_trapezoid(*self._output.range) for term in terms]
        require(all(corners))
        low, high = sorted(self._positions(self._output.range).tolist())
        return common_bands([sorted(self._positions(each or ()).tolist()) for each in corners], low, high)

    def _union(self, names: set[str], size: Callable[[Band | Samples], float]) -> float:
        pieces = (piece for piece in self._pieces if names.issuperset(self.names[each] for each in piece.members))
        return sum(-size(piece.shape) if piece.is_taken_away else size(piece.shape) for piece in pieces)

    def _heaviest(self, together: set[str], is_fine: bool, is_halved: bool) -> float:
        if is_fine:
            # A zoomed mass is a level of at most 1 times a mean width, which is at most the width at the foot.
            return self._union(together, lambda shape: shape.width * (shape.floor == 0))
        if not is_halved:
            return self._union(together, lambda shape: shape.area())
        crests = [self._union({name}, lambda shape: shape.area() - shape.area(0.5)) for name in together]
        return self._union(together, lambda shape: shape.area(0.5)) + max(crests, default=0)

    def _layout(self, is_fine: bool) -> str:
        for piece in self._pieces:
            is_cut_short = len(piece.members) == 1 and isinstance(piece.shape, Band) and piece.shape.top < 1 - 1e-9
            if piece.shape.floor or is_cut_short or piece.members[-1] - piece.members[0] > 1:
                return "any"
        is_partition = all(
            each.shape.is_wedge if each.is_taken_away else each.shape.is_triangle for each in self._pieces
        )
        return "partition" if is_partition and not is_fine else "chain"

    def plan(self, company: Sequence[set[str]], is_fine: bool, is_halved: bool) -> Centroid:
        """`company` holds the sets of terms that can fire together, whose total mass must fit its type."""
        heaviest = max(self._heaviest(together, is_fine, is_halved) for together in company)
        rounding = 4 * len(self._pieces)
        gain = (WORD_MAX - 4 - rounding) / max(heaviest, *(piece.shape.largest_word for piece in self._pieces))
        slightest = min(self._union({name}, lambda shape: shape.area()) for name in self.names)
        require(slightest * gain >= LIGHTEST + (0 if is_fine else 8 * rounding))
        # A shape no taller than its level and no slighter than a term has its centroid this far inside the range.
        spacing = 1 if self._output.sampling is None else abs(np.diff(self._positions(self._places[:2])).item())
        is_inside = (slightest - 1) * spacing / 2 > 2 * SLACK
        table = _Table(self._pieces, self.names, self._layout(is_fine), gain, is_fine)
        return Centroid(
            replace(self._ruler, floor=None, ceiling=None) if is_inside else self._ruler,
            self.names,
            table.layout,
            table.rows,
            table.shape_words,
            table.other_terms,
            table.has_floors,
            is_halved,
            tuple(table.steps),
        )


class _Table:
    """The pieces as the words that the C reads."""

    def __init__(self, pieces: Sequence[_Piece], names: Sequence[str], layout: str, gain: float, is_fine: bool) -> None:
        self.layout, self._gain, self._is_fine = layout, gain, is_fine
        self.other_terms = max(len(piece.members) for piece in pieces) - 1
        self.has_floors = any(piece.shape.floor for piece in pieces)
        self.steps: list[tuple[str, tuple[tuple[int, ...], ...]]] = []
        groups: list[list[Row]] = [[] for _ in names]
        for piece in pieces:
            label = " with ".join(names[member] for member in piece.members)
            top, words = self._shape(piece, label)
            groups[piece.members[0]].append((label, (*self._head(piece, top), *words)))
            if not piece.is_taken_away:
                self.shape_words = len(words)
        if layout != "any":
            blank: Row = "", (0,) * (2 if layout == "partition" else 1 + self.shape_words)
            groups = [[*group, blank][:2] for group in groups]
        self.rows = tuple(map(tuple, groups))

    def _head(self, piece: _Piece, top: int) -> tuple[int, ...]:
        if self.layout != "any":
            return (top,) if self.layout == "chain" and piece.is_taken_away else ()
        first, *others = piece.members
        floor = [min(round(piece.shape.floor * ONE), WORD_MAX)] if self.has_floors else []
        return *others, *[first] * (self.other_terms - len(others)), top, *floor, int(piece.is_taken_away)

    def _shape(self, piece: _Piece, label: str) -> tuple[int, tuple[int, ...]]:
        """The highest level, and the words."""
        shape = piece.shape
        if isinstance(shape, Band):
            words = shape.short_words(self._gain) if self.layout == "partition" else shape.words(self._gain)
            return min(round(shape.top * ONE), WORD_MAX), words
        # Steps stop rising by themselves. The top only keeps the first guess among them.
        top = WORD_MAX if len(piece.members) == 1 else min(math.ceil(shape.top * ONE), WORD_MAX)
        start = sum(len(step) for _, steps in self.steps for step in steps)
        require(start <= MAX_STEP_WORDS)
        steps = shape.steps(self._gain, self._is_fine)
        self.steps.append((label, steps))
        return top, (start, min((len(steps) - 2) * ONE // (top + 1), WORD_MAX))
