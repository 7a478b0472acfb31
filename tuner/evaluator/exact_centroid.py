"""The exact area and moment under straight-sided terms that are clipped by min and joined by max.

Moments are about the low end of the range, which keeps their digits on a range such as 990..1030.
"""

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.model import Term


class OrderedTrapezoids:
    """Trapezoids inside the range, whose corners all rise from one term to the next.

    Cut at a height, each term is an interval, and the intervals are in order. Their union is then their sum,
    less the overlap of each pair that has no taller term between them. A term, and the overlap of a pair,
    are both bounded by two lines, so the area up to height h is quadratic in h and the moment is cubic.
    """

    def __init__(self, corners: Floats) -> None:
        a, b, c, d = corners[:, :, :, 0]
        count = len(a)
        self._pairs = [(left, right) for left, right in combinations(range(count), 2) if (a[right] < d[left]).any()]
        lefts = [*range(count), *(left for left, _ in self._pairs)]
        rights = [*range(count), *(right for _, right in self._pairs)]
        start, end, rise, fall = a[rights], d[lefts], (b - a)[rights], (d - c)[lefts]
        with np.errstate(divide="ignore", invalid="ignore"):
            self._tips = np.where(end > start, (end - start) / (rise + fall), 0)[count:, :, None]
        sign = np.where(np.arange(len(lefts)) < count, 1.0, -1.0)[:, None]
        area = [end - start, -(rise + fall) / 2, 0 * rise]
        moment = [(end**2 - start**2) / 2, -(end * fall + start * rise) / 2, (fall**2 - rise**2) / 6]
        coefficients = np.array([area, moment]) * sign
        # A pair that is not adjacent overlaps only above the terms between, so the part below is given back.
        self._apart = [count + index for index, (left, right) in enumerate(self._pairs) if right - left > 1]
        coefficients = np.concatenate([coefficients, -coefficients[:, :, self._apart]], axis=2)
        self._pieces = coefficients.shape[2]
        self._coefficients = np.ascontiguousarray(coefficients.reshape(2, 3 * self._pieces, -1).transpose(2, 0, 1))
        self.depth = 3 * self._pieces

    @staticmethod
    def fit(corners: Floats, span: float) -> bool:
        return bool(corners.min() >= 0 and corners.max() <= span and (np.diff(corners, axis=1) >= 0).all())

    def __call__(self, heights: Floats) -> tuple[Floats, Floats]:
        count = len(heights)
        powers = np.empty((3, self._pieces, *heights.shape[1:]))
        level = powers[0]
        np.minimum(heights, 1.0, out=level[:count])
        for index, (left, right) in enumerate(self._pairs):
            np.minimum(heights[left], heights[right], out=level[count + index])
        overlaps = level[count : count + len(self._pairs)]
        np.minimum(overlaps, np.minimum(self._tips, 1), out=overlaps)
        for index, piece in enumerate(self._apart, count + len(self._pairs)):
            left, right = self._pairs[piece - count]
            np.minimum(level[piece], heights[left + 1 : right].max(axis=0), out=level[index])
        np.multiply(level, level, out=powers[1])
        np.multiply(level, powers[1], out=powers[2])
        sums = self._coefficients @ powers.reshape(-1, *heights.shape[1:]).transpose(1, 0, 2)
        return sums[:, 0], sums[:, 1]


class Polylines:
    """Any straight-sided terms, one variant at a time.

    Between corners and crossings the terms are lines that keep their order. From the highest down, each adds
    the band between the tallest clip so far and the tallest clip before it.
    """

    depth = 8

    def __init__(self, terms: Sequence[Term], low: float, high: float) -> None:
        corners = sorted({low, high, *(x for term in terms for x in term.landmarks if low < x < high)})
        self._cells = []
        for left, right in pairwise(corners):
            starts, ends = np.array([_line(term, left, right) for term in terms]).reshape(-1, 2).T
            gap_start, gap_end = starts[:, None] - starts, ends[:, None] - ends
            crossing = gap_start * gap_end < 0
            cuts = np.unique([0, 1, *(gap_start[crossing] / (gap_start - gap_end)[crossing])])
            for begin, finish in pairwise(cuts):
                first, last = starts + begin * (ends - starts), starts + finish * (ends - starts)
                order = [term for term in np.argsort(-(first + last)) if first[term] + last[term] > 0]
                lines = [(term, first[term], last[term]) for term in order]
                self._cells.append((left - low + begin * (right - left), (finish - begin) * (right - left), lines))

    def __call__(self, heights: Floats) -> tuple[Floats, Floats]:
        area, moment = np.zeros((2, *heights.shape[1:]))
        for left, width, lines in self._cells:
            tallest = None
            for term, first, last in lines:
                clip = heights[term] if tallest is None else np.maximum(tallest, heights[term])
                band = _clipped_line(clip, first, last)
                if tallest is not None:
                    band -= _clipped_line(tallest, first, last)
                area += width * band[0]
                moment += width * (left * band[0] + width * band[1])
                tallest = clip
        return area, moment


def _line(term: Term, left: float, right: float) -> tuple[float, float]:
    """The term's degrees just inside the ends of a cell that holds none of its corners."""
    corners = term.corners or ()
    for (x0, y0), (x1, y1) in pairwise(corners):
        if x0 <= left and right <= x1:
            return y0 + (y1 - y0) * (left - x0) / (x1 - x0), y1 - (y1 - y0) * (x1 - right) / (x1 - x0)
    held = corners[0][1] if right <= corners[0][0] else corners[-1][1]
    return held, held


def _clipped_line(clip: Floats, first: float, last: float) -> Floats:
    """Area and moment over [0, 1] of min(clip, the line from `first` to `last`)."""
    lower, upper = min(first, last), max(first, last)
    level = np.minimum(clip, upper)
    # The share of the cell in which the line is below the clip, and the triangle that is lost there.
    share = np.maximum(level - lower, 0) / (upper - lower) if upper > lower else 0 * level
    lost = share * share * (upper - lower) / 2
    centre = share / 3 if first < last else 1 - share / 3
    return np.array([level - lost, level / 2 - lost * centre])
