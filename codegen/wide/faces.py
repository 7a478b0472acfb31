"""The exact centroid of clipped straight-sided terms.

Laid over each other, the terms' outlines cut the plane into trapezoids, and the same terms cover all of each one.
Under max it is filled up to the strongest of those terms, so the shape is a sum with no overlap to take away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from fuzzyforge.codegen.wide.axes import Frame
from fuzzyforge.codegen.wide.conditions import folded
from fuzzyforge.codegen.wide.stage import Stage, Target
from fuzzyforge.tuner.model import Output, Term

# Beyond these, sampling the shape takes less flash.
MAX_EDGES = 400
MAX_FACES = 600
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
class Region:
    """The faces that the same targets cover, and the C for the level that they are filled to."""

    label: str
    level: str
    first: int
    rows: tuple[tuple[str, ...], ...]


@dataclass(frozen=True, kw_only=True)
class FacesStage(Stage):
    regions: tuple[Region, ...]


def plan_faces(output: Output, targets: tuple[Target, ...], frame: Frame) -> FacesStage | None:
    is_clipped = all(target.implication == "min" and target.term.corners for target in targets)
    if not is_clipped or output.sampling or output.aggregation not in ("max", "sum"):
        return None
    outlines = [list(_edges(index, target.term, *output.range)) for index, target in enumerate(targets)]
    if sum(map(len, outlines)) > MAX_EDGES:
        return None
    if output.aggregation == "max":
        covers = _overlay([edge for outline in outlines for edge in outline], frame)
    else:
        covers = {(index,): _overlay(outline, frame).get((index,), []) for index, outline in enumerate(outlines)}
    regions, count = [], 0
    for cover, rows in sorted(covers.items()):
        label = ", ".join(targets[index].term.name for index in cover)
        level = folded("ff_wide_max", [f"heights[{index}]" for index in cover])
        regions.append(Region(label, level, count, tuple(rows)))
        count += len(rows)
    if not 0 < count <= MAX_FACES:
        return None
    return FacesStage(
        template="wide_faces.j2",
        frame=frame,
        targets=targets,
        merge="ff_wide_max" if output.aggregation == "max" else None,
        size=frame.precision.word_bytes * (10 * count + 12 * sum(map(len, covers)) + 100),
        regions=tuple(regions),
    )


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


def _overlay(edges: Sequence[_Edge], frame: Frame) -> dict[tuple[int, ...], list[tuple[str, ...]]]:
    """For each set of terms, the faces that just those cover, from the lowest up."""
    spans: dict[tuple[tuple[int, ...], _Edge, _Edge], list[float]] = {}
    for bottom, top in pairwise(_levels(edges)):
        middle, inside = (bottom + top) / 2, set[int]()
        crossed = sorted(
            (edge for edge in edges if edge.bottom < middle < edge.top), key=lambda edge: edge.place(middle)
        )
        for left, right in pairwise(crossed if top - bottom > SLIVER * top else ()):
            inside ^= {left.term}
            if inside and right.place(middle) - left.place(middle) > SLIVER:
                spans.setdefault((tuple(sorted(inside)), left, right), [bottom, top])[1] = top
    covers: dict[tuple[int, ...], list[tuple[str, ...]]] = {}
    for (cover, left, right), (bottom, top) in spans.items():
        covers.setdefault(cover, []).append(_face(left, right, bottom, top, frame))
    return covers


def _face(left: _Edge, right: _Edge, bottom: float, top: float, frame: Frame) -> tuple[str, ...]:
    """An ff_face_t."""
    precision = frame.precision
    widths = [right.place(level) - left.place(level) for level in (bottom, top)]
    centres = [(right.place(level) + left.place(level)) / 2 for level in (bottom, top)]
    numbers = (bottom, 1 / (top - bottom), (top - bottom) * max(widths))
    shares = (*(width / max(widths) for width in widths), *centres)
    return *map(precision.literal, numbers), *(f"{precision.word(share * precision.word_max)}u" for share in shares)
