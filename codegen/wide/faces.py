"""Cuts straight-sided terms, laid over each other, into trapezoids with level bottoms and tops."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from fuzzyforge.codegen.wide.axes import Frame
from fuzzyforge.codegen.wide.numbers import Precision
from fuzzyforge.tuner.model import Term

# The targets that cover a part of the plane, and the rows of a table in C.
Cover = tuple[int, ...]
Rows = tuple[tuple[str, ...], ...]

# A face that is thinner than this share of its level, or of the range, is rounding.
SLIVER = 1e-13


@dataclass(frozen=True)
class _Edge:
    """A side of a term's outline, with places as shares of the range."""

    term: int
    bottom: float
    top: float
    bottom_place: float
    top_place: float

    def place(self, level: float) -> float:
        return self.bottom_place + (level - self.bottom) / (self.top - self.bottom) * (
            self.top_place - self.bottom_place
        )


@dataclass(frozen=True)
class _Face:
    left: _Edge
    right: _Edge
    bottom: float
    top: float

    @property
    def widths(self) -> list[float]:
        return [self.right.place(level) - self.left.place(level) for level in (self.bottom, self.top)]

    @property
    def centres(self) -> list[float]:
        return [(self.right.place(level) + self.left.place(level)) / 2 for level in (self.bottom, self.top)]


def face_stacks(terms: dict[int, Term], frame: Frame) -> Iterator[tuple[Cover, Rows]]:
    edges = [edge for index, term in terms.items() for edge in _edges(index, term, frame.low, frame.high)]
    for cover, faces in _stacked(_overlay(edges)):
        yield cover, tuple(_rows(faces, frame.precision))


def _edges(index: int, term: Term, low: float, high: float) -> Iterator[_Edge]:
    corners = list(term.corners or ())
    held = [(min(low, corners[0][0]), corners[0][1]), *corners, (max(high, corners[-1][0]), corners[-1][1])]
    outline = [(low, 0.0)]
    for (x0, y0), (x1, y1) in pairwise(held):
        if x0 < x1 and x0 < high and x1 > low:
            outline += [(x, float(np.interp(x, (x0, x1), (y0, y1)))) for x in (max(x0, low), min(x1, high))]
    for ends in pairwise([*outline, (high, 0.0)]):
        (bottom, bottom_x), (top, top_x) = sorted((y, (x - low) / (high - low)) for x, y in ends)
        if bottom < top:
            yield _Edge(index, bottom, top, bottom_x, top_x)


def _levels(edges: Sequence[_Edge]) -> list[float]:
    """Where an edge ends or two cross. Between these the edges keep their order."""
    levels = {level for edge in edges for level in (edge.bottom, edge.top)}
    for one, other in combinations(edges, 2):
        bottom, top = max(one.bottom, other.bottom), min(one.top, other.top)
        if bottom < top:
            below, above = (one.place(level) - other.place(level) for level in (bottom, top))
            if below * above < 0:
                levels.add(bottom + (top - bottom) * below / (below - above))
    return sorted(levels)


def _overlay(edges: Sequence[_Edge]) -> dict[Cover, list[_Face]]:
    """For each set of terms, the faces that just those cover, from the lowest up."""
    covers: dict[Cover, list[_Face]] = {}
    # Where in its cover's list the latest face between two edges is.
    latest: dict[tuple[Cover, _Edge, _Edge], int] = {}
    for bottom, top in pairwise(_levels(edges)):
        middle, inside = (bottom + top) / 2, set[int]()
        crossed = sorted(
            (edge for edge in edges if edge.bottom < middle < edge.top), key=lambda edge: edge.place(middle)
        )
        for left, right in pairwise(crossed if top - bottom > SLIVER * top else ()):
            inside ^= {left.term}
            if inside and right.place(middle) - left.place(middle) > SLIVER:
                cover = tuple(sorted(inside))
                faces, index = covers.setdefault(cover, []), latest.get((cover, left, right))
                # Another term's tip can come between two edges for a while, so they bound one face only if unbroken.
                if index is not None and math.isclose(faces[index].top, bottom):
                    faces[index] = replace(faces[index], top=top)
                else:
                    latest[cover, left, right] = len(faces)
                    faces.append(_Face(left, right, bottom, top))
    return covers


def _stacked(covers: dict[Cover, list[_Face]]) -> Iterator[tuple[Cover, list[_Face]]]:
    for cover, faces in sorted(covers.items()):
        stacks: list[list[_Face]] = []
        for face in faces:
            under = next((stack for stack in stacks if math.isclose(stack[-1].top, face.bottom)), [])
            if not under:
                stacks.append(under)
            under.append(face)
        yield from ((cover, stack) for stack in stacks)


def _rows(faces: Sequence[_Face], precision: Precision) -> Iterator[tuple[str, ...]]:
    def word(share: float) -> str:
        return f"{precision.word(share * precision.word_max)}u"

    area = moment = 0.0
    for face in faces:
        (base, ridge), (start, end), height = face.widths, face.centres, face.top - face.bottom
        below = precision.literal(face.bottom), precision.literal(area), word(moment / area if area else 0)
        width = max(base, ridge)
        yield (
            *below,
            *map(precision.literal, (1 / height, width)),
            *map(word, (base / width, ridge / width, start, end)),
        )
        area += height * (base + ridge) / 2
        moment += height * (base * (2 * start + end) + ridge * (start + 2 * end)) / 6
    yield precision.literal(faces[-1].top), precision.literal(area), word(moment / area), *["0u"] * 6
