"""The exact area and moment under terms that are clipped by min and joined by max.

Moments are about the low end of the range, which keeps their digits on a range such as 990..1030.
"""

from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator.aggregation import lit_terms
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
            self._tips = np.where(end > start, np.minimum((end - start) / (rise + fall), 1), 0)[count:, :, None]
        sign = np.where(np.arange(len(lefts)) < count, 1.0, -1.0)[:, None]
        area = [end - start, -(rise + fall) / 2, 0 * rise]
        moment = [(end**2 - start**2) / 2, -(end * fall + start * rise) / 2, (fall**2 - rise**2) / 6]
        coefficients = np.array([area, moment]) * sign
        # A pair that is not adjacent overlaps only above the terms between, so the part below is given back.
        apart = [count + index for index, (left, right) in enumerate(self._pairs) if right - left > 1]
        self._given_back = dict(zip(apart, range(len(lefts), len(lefts) + len(apart)), strict=True))
        # (variant, area or moment, power, piece)
        self._coefficients = np.concatenate([coefficients, -coefficients[:, :, apart]], axis=2).transpose(3, 0, 1, 2)
        self.depth = 3 * self._coefficients.shape[3]

    @staticmethod
    def fit(corners: Floats, span: float) -> bool:
        return bool(corners.min() >= 0 and corners.max() <= span and (np.diff(corners, axis=1) >= 0).all())

    def __call__(self, heights: Floats) -> tuple[Floats, Floats]:
        lit = lit_terms(heights)
        pairs = [(piece, pair) for piece, pair in enumerate(self._pairs, len(heights)) if set(pair) <= set(lit)]
        apart = [(row, *pair) for row, pair in enumerate(pairs, len(lit)) if pair[0] in self._given_back]
        pieces = [*lit, *(piece for piece, _ in pairs), *(self._given_back[piece] for _, piece, _ in apart)]
        powers = np.empty((3, len(pieces), *heights.shape[1:]))
        level = powers[0]
        for row, term in enumerate(lit):
            np.minimum(heights[term], 1.0, out=level[row])
        for row, (piece, (left, right)) in enumerate(pairs, len(lit)):
            np.minimum(heights[left], heights[right], out=level[row])
            np.minimum(level[row], self._tips[piece - len(heights)], out=level[row])
        for row, (overlap, _, (left, right)) in enumerate(apart, len(lit) + len(pairs)):
            np.minimum(level[overlap], heights[left + 1 : right].max(axis=0), out=level[row])
        np.multiply(level, level, out=powers[1])
        np.multiply(level, powers[1], out=powers[2])
        coefficients = self._coefficients[..., pieces].reshape(len(self._coefficients), 2, 3 * len(pieces))
        sums = coefficients @ powers.reshape(3 * len(pieces), *heights.shape[1:]).transpose(1, 0, 2)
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
        lit = set(lit_terms(heights))
        for left, width, lines in self._cells:
            tallest = None
            for term, first, last in (line for line in lines if line[0] in lit):
                clip = heights[term] if tallest is None else np.maximum(tallest, heights[term])
                band = _clipped_line(clip, first, last)
                if tallest is not None:
                    band -= _clipped_line(tallest, first, last)
                area += width * band[0]
                moment += width * (left * band[0] + width * band[1])
                tallest = clip
        return area, moment


class Layers:
    """Curves, from samples so fine that a row must not visit them all.

    At a sample, the highest k terms and no others cover the heights from the next term's up to the k-th. All that
    the same terms cover is filled up to the strongest of them, so its area and moment are tables of that one height.
    """

    depth = 8

    def __init__(self, terms: Sequence[Term], places: Floats, widths: Floats, low: float) -> None:
        degrees = np.array([term.degree(places) for term in terms]).reshape(len(terms), len(places))
        order = np.argsort(-degrees, axis=0)
        tops = np.take_along_axis(degrees, order, axis=0)
        bottoms = np.concatenate([tops[1:], 0 * tops[:1]])
        covers = np.cumsum(np.uint64(1) << order.astype(np.uint64), axis=0)
        # One complex number carries the area and the moment.
        weights = np.broadcast_to(widths * (1 + 1j * (places - low)), tops.shape)
        is_open = bottoms < tops
        covers, bottoms, tops, weights = (each[is_open] for each in (covers, bottoms, tops, weights))
        self._tables = []
        for cover in np.unique(covers).tolist():
            own = covers == cover
            levels = np.concatenate([bottoms[own], tops[own]])
            rank = np.argsort(levels)
            across = np.cumsum(np.concatenate([weights[own], -weights[own]])[rank])
            sums = np.append(0, np.cumsum(np.diff(levels[rank]) * across[:-1]))
            self._tables.append(({term for term in range(len(terms)) if cover >> term & 1}, levels[rank], across, sums))

    def __call__(self, heights: Floats) -> tuple[Floats, Floats]:
        total, lit = np.zeros(heights.shape[1:], complex), set(lit_terms(heights))
        for cover, levels, across, sums in self._tables:
            if cover & lit:
                level = np.clip(heights[list(cover & lit)].max(axis=0), levels[0], levels[-1])
                below = np.searchsorted(levels, level, side="right") - 1
                total += sums[below] + (level - levels[below]) * across[below]
        return total.real, total.imag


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
