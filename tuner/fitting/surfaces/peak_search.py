"""The GA or the swarm on a surface's triangles. Each candidate's consequents are solved by least squares."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.fitting.surfaces.spacing import PLAIN_WARP, SHIFT_BOUNDS, WARP_BOUNDS, Spacing
from fuzzyforge.tuner.fitting.surfaces.surface import Scaled, Surface

# A peak moves only as far as the evidence pays for, or the search would fit the noise. These are prior deviations.
STRETCH_DEVIATION = 0.6
SHIFT_DEVIATION = 0.3


class PeakGenes:
    """Per input with peaks that can move: its warp, which moves them together, then a shift for each."""

    def __init__(self, surface: Surface, spacings: Sequence[Spacing], rows: Scaled) -> None:
        self._surface, self._spacings, self._rows = surface, spacings, rows
        counts = surface.layout.counts
        self._axes = [axis for axis in surface.layout.used if 2 < counts[axis] < spacings[axis].most]
        inner = [counts[axis] - 2 for axis in self._axes]
        self.bounds = [pair for count in inner for pair in (*WARP_BOUNDS, *[SHIFT_BOUNDS] * count)]
        self.start = np.array(
            [
                gene
                for axis, count in zip(self._axes, inner, strict=True)
                for gene in (*surface.warps[axis], *[0] * count)
            ]
        )
        stretches = [STRETCH_DEVIATION] * (len(PLAIN_WARP) - 1)
        self._deviations = np.array(
            [each for count in inner for each in (np.inf, *stretches, *[SHIFT_DEVIATION] * count)]
        )
        self._ends = np.cumsum([len(PLAIN_WARP) + count for count in inner])[:-1]

    def surface(self, genes: Floats) -> Surface:
        peaks, warps = list(self._surface.peaks), self._surface.warps.copy()
        for axis, own in zip(self._axes, np.split(genes, self._ends), strict=False):
            warps[axis], shifts = np.split(own, [len(PLAIN_WARP)])
            peaks[axis] = self._spacings[axis].peaks(len(peaks[axis]), warps[axis], shifts)
        return replace(self._surface, peaks=peaks, warps=warps)

    def cost(self, genes: Floats) -> float:
        surface = self.surface(genes)
        return surface.surprise(surface.moments(self._rows)) + float(((genes / self._deviations) ** 2).sum()) / 2
