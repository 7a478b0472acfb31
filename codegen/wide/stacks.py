"""The centroid of clipped terms, from tables of how the area grows with the height of the clip.

Laid over each other, the terms' outlines cut the plane into parts, and the same terms cover all of each one.
Under max it is filled up to the strongest of those terms, so the shape is a sum with no overlap to take away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fuzzyforge.codegen.wide.axes import Frame
from fuzzyforge.codegen.wide.conditions import folded
from fuzzyforge.codegen.wide.faces import Cover, Rows, face_stacks
from fuzzyforge.codegen.wide.stage import Shelf, Stage, Target
from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator.sampled import stated_places
from fuzzyforge.tuner.model import Output, Term

# Beyond these, working through the samples takes less flash.
MAX_CORNERS = 400
MAX_FACE_ROWS = 900
MAX_DEGREES = 20_000
ROW_WORDS = {"face": 13, "step": 7}


@dataclass(frozen=True)
class Stack:
    """Parts on top of each other that the same targets cover."""

    cover: Cover
    label: str
    # The C for the level that it is filled to.
    level: str
    first: int
    rows: Rows

    @property
    def parts(self) -> int:
        return len(self.rows) - 1


@dataclass(frozen=True, kw_only=True)
class StacksStage(Stage):
    stacks: tuple[Stack, ...]
    # The C name of the output that has the table: this one, or an earlier one with the same terms.
    owner: str


def plan_stacks(
    output: Output, word: str, targets: tuple[Target, ...], frame: Frame, shelf: Shelf
) -> StacksStage | None:
    is_clipped = all(target.implication == "min" for target in targets) and output.aggregation in ("max", "sum")
    terms = [target.term for target in targets]
    if not is_clipped or output.defuzzifier != "centroid" or not _is_tractable(output, terms):
        return None
    # A sum counts each term in full, whatever lies under it.
    layers = [dict(enumerate(terms))] if output.aggregation == "max" else [{i: term} for i, term in enumerate(terms)]
    stacks, count = [], 0
    for layer in layers:
        if output.sampling:
            found = _step_stacks(layer, stated_places(output, output.sampling), frame)
        else:
            found = face_stacks(layer, frame)
        for cover, rows in found:
            level = folded("ff_wide_max", [f"heights[{index}]" for index in cover])
            stacks.append(Stack(cover, ", ".join(terms[index].name for index in cover), level, count, rows))
            count += len(rows)
    part = "step" if output.sampling else "face"
    size = frame.precision.word_bytes * ROW_WORDS[part] * count
    # Samples would serve an exact centroid so much worse that its faces do not count against the shelf.
    is_kept = stacks and (output.sampling or count <= MAX_FACE_ROWS)
    owner = (
        shelf.owner(tuple(stack.rows for stack in stacks), size if output.sampling else 0, word) if is_kept else None
    )
    if owner is None:
        return None
    code = 100 + 20 * sum(len(stack.cover) for stack in stacks)
    return StacksStage(
        template="wide_stacks.j2",
        runtime=part,
        frame=frame,
        targets=targets,
        merge="ff_wide_max" if output.aggregation == "max" else None,
        size=size * (owner == word) + code * frame.precision.word_bytes,
        owner=owner,
        stacks=tuple(stacks),
    )


def _is_tractable(output: Output, terms: Sequence[Term]) -> bool:
    if output.sampling:
        return output.sampling.count * len(terms) <= MAX_DEGREES
    return all(term.corners for term in terms) and sum(len(term.landmarks) for term in terms) <= MAX_CORNERS


def _step_stacks(terms: dict[int, Term], places: Floats, frame: Frame) -> Iterator[tuple[Cover, Rows]]:
    """At a sample the highest k terms, and no others, cover the heights from the next term's up to the k-th."""
    columns: dict[Cover, list[tuple[float, float, float]]] = {}
    degrees = frame.precision.rounded(np.array([term.degree(places) for term in terms.values()]))
    for place, column in zip(frame.exact_place(places), degrees.T.tolist(), strict=True):
        tops, order = zip(*sorted(zip(column, terms, strict=True), reverse=True), strict=True)
        for count, (top, bottom) in enumerate(zip(tops, (*tops[1:], 0.0), strict=True), 1):
            if bottom < top:
                columns.setdefault(tuple(sorted(order[:count])), []).append((bottom, top, place))
    for cover, spans in sorted(columns.items()):
        yield cover, tuple(_step_rows(np.array(spans), frame))


def _step_rows(spans: Floats, frame: Frame) -> Iterator[tuple[str, ...]]:
    """The ff_step_t rows of (bottom, top, place) columns."""
    bottoms, tops, places = spans.T

    def centre(weights: Floats) -> str:
        return f"{frame.precision.word(np.average(places, weights=weights / weights.max()) if weights.any() else 0)}u"

    for level in np.unique(spans[:, :2]).tolist():
        below, across = np.clip(level, bottoms, tops) - bottoms, 1.0 * ((bottoms <= level) & (level < tops))
        yield *map(frame.precision.literal, (level, below.sum())), centre(below), f"{across.sum():.0f}u", centre(across)
