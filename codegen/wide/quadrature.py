"""Midpoint samples that give the exact centroid within a tolerance, where it has no closed form."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from fuzzyforge.codegen.wide.stage import Target
from fuzzyforge.tuner.arrays import Bools, Floats
from fuzzyforge.tuner.model import Output

# The share of a term's area, per unit of tolerance, that one corner of the shape may cost.
CORNER_SHARE = 0.4
HALVINGS = 40


@dataclass(frozen=True)
class Panel:
    """`count` equal cells from `start`, each sampled in its middle."""

    start: float
    step: float
    count: int

    @property
    def places(self) -> Floats:
        return self.start + self.step * (np.arange(self.count) + 0.5)


class _Gauge:
    """Says which cells are too coarse for one term.

    Clipping, or meeting another term, puts a corner at any height. In a cell of width w, over which the term
    changes by d, that costs up to w * d / 8, out of the area that the term has when it is cut at that height.
    """

    def __init__(self, target: Target, edges: Floats, share: float) -> None:
        self._term, self._share, self._is_clipped = target.term, share, target.implication == "min"
        cells = np.linspace(edges[:-1], edges[1:], 65)
        degrees, widths = self._term.degree((cells[1:] + cells[:-1]) / 2).ravel(), np.diff(cells, axis=0).ravel()
        order = np.argsort(degrees)
        self._levels = degrees[order]
        self._below = np.append(0, np.cumsum(self._levels * widths[order]))
        self._above = np.append(np.cumsum(widths[order][::-1])[::-1], 0)

    def rejects(self, starts: Floats, widths: Floats) -> Bools:
        degrees = self._term.degree(starts + widths * np.array([[1e-6], [0.5], [1 - 1e-6]]))
        least, change = degrees.min(axis=0), np.ptp(degrees, axis=0)
        level = np.minimum(np.maximum(least, change / 4), self._levels[-1]) if self._is_clipped else self._levels[-1]
        rank = np.searchsorted(self._levels, level)
        area = self._below[rank] + level * self._above[rank]
        is_coarse: Bools = (widths * change / 8 > self._share * area) & (change > 1e-300) & (area > 0)
        return is_coarse


def plan_panels(output: Output, targets: Sequence[Target], tolerance: float) -> list[Panel]:
    low, high = output.range
    edges = np.unique(np.clip([low, high, *(x for target in targets for x in target.term.landmarks)], low, high))
    gauges = [_Gauge(target, edges, CORNER_SHARE * tolerance) for target in targets]
    panels = []
    for start, end in pairwise(edges):
        cells: list[tuple[float, float]] = []
        starts, width = np.array([start]), end - start
        for halving in range(HALVINGS):
            is_coarse = np.any([gauge.rejects(starts, np.array(width)) for gauge in gauges], axis=0)
            is_coarse &= halving < HALVINGS - 1 and width > 1e-9 * output.span
            cells += [(at, width) for at in starts[~is_coarse]]
            width /= 2
            starts = np.add.outer(starts[is_coarse], [0, width]).ravel()
            if not len(starts):
                break
        for step, run in groupby(sorted(cells), key=lambda cell: cell[1]):
            members = list(run)
            panels.append(Panel(members[0][0], step, len(members)))
    return panels
