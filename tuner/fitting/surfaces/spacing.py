"""Where an input's triangles peak, from a few genes. The input runs from 0 to 1 here."""

import numpy as np

from fuzzyforge.tuner.arrays import Floats

# A warp is a blend from even spacing (0) to equal shares of the input's values (1), then three smooth stretches.
WARP_BOUNDS = ((0.0, 1.0), (-2.0, 2.0), (-2.0, 2.0), (-2.0, 2.0))
PLAIN_WARP = (0.5, 0.0, 0.0, 0.0)
NARROWEST_GAP = 3e-4
# A stretch at an end of the range that holds no rows gets a triangle of its own when it is this wide.
VOID = 0.2
# But only one inner peak in this many can be spared for that.
PEAKS_PER_VOID = 3
_RANKS = np.linspace(0, 1, 65)
_STRETCHES = np.cos(np.pi * np.outer(_RANKS[:-1] + _RANKS[1] / 2, np.arange(1, len(WARP_BOUNDS))))


class Spacing:
    def __init__(self, column: Floats, *, odd: bool, is_even: bool) -> None:
        self.odd, self._is_even = odd, is_even
        self._levels = np.unique(np.round(np.append(column, 1 - column) if odd else column, 9))
        first, last = self._levels[0], self._levels[-1]
        self._voids = int(first > VOID), int(last < 1 - VOID)
        # More peaks than this could not be told apart by the rows.
        self.most = max(len(self._levels) + sum(self._voids), 2)
        self._even = first + _RANKS * (last - first)
        # Smoothed, since a chance cluster of rows says nothing about where the surface bends.
        shares = np.pad(np.quantile(self._levels, _RANKS), 6, "reflect", reflect_type="odd")
        self._shares = np.convolve(shares, np.hanning(13) / np.hanning(13).sum(), "valid")

    def _spared(self, count: int) -> tuple[int, int]:
        return self._voids if count == self.most > 2 or count - 2 >= PEAKS_PER_VOID * sum(self._voids) else (0, 0)

    def anchors(self, count: int) -> Floats:
        """The peaks that no search moves: the ends of the range, and of the rows where a void lies beyond them."""
        below, above = self._spared(count)
        return np.array([0, *[self._levels[0]] * below, *[self._levels[-1]] * above, 1])

    def peaks(self, count: int, warp: Floats) -> Floats:
        if self._is_even:
            return np.linspace(0, 1, count)
        below, above = self._spared(count) if len(self._levels) > 1 else (0, 0)
        if count == self.most > 2 and len(self._levels) > 1:
            peaks = np.concatenate([[0.0] * below, self._levels, [1.0] * above])
        else:
            stretched = np.append(0, np.cumsum(np.exp(_STRETCHES @ warp[1:])))
            ranks = (np.arange(count) - below) / (count - 1 - below - above)
            ranks = np.interp(ranks, _RANKS, stretched / stretched[-1])
            peaks = np.interp(ranks, _RANKS, self._even + warp[0] * (self._shares - self._even))
        peaks[0], peaks[-1] = 0, 1
        return self.kept_apart(peaks)

    def kept_apart(self, peaks: Floats) -> Floats:
        """From (..., term) peaks in order."""
        room = NARROWEST_GAP * np.arange(peaks.shape[-1])
        peaks = np.minimum(np.maximum.accumulate(peaks - room, axis=-1), 1 - room[-1]) + room
        peaks[..., -1] = 1
        return np.asarray((peaks + 1 - peaks[..., ::-1]) / 2 if self.odd else peaks, float)
