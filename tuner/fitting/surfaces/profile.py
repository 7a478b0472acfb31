"""What the rows say of a surface along one input, boiled down so that thousands of partitions can be tried on it.

Along an input, the surface bends as a sum of a few curves, each scaled by a *pattern* in the other inputs. With the
patterns held, fitting the curves is a small least-squares problem, whose sums are taken once over bins of rows.
"""

from collections.abc import Iterator

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.fitting.surfaces.smoothing import Moments
from fuzzyforge.tuner.fitting.surfaces.surface import Scaled, Surface
from fuzzyforge.tuner.fitting.surfaces.waves import Features

BINS = 256
MOST_PATTERNS = 6
# A curve that bends less than this, in units of the noise's variance, would only add noise.
BENT = 3.0


class Profile:
    def __init__(self, axis: int, surface: Surface, moments: Moments, rows: Scaled) -> None:
        column, weights = rows.columns[axis], rows.weights
        coefficients = surface.coefficients(moments)
        residuals = surface.residuals(coefficients, rows)
        bins = _bins(column, surface.peaks[axis], weights * (residuals**2).sum(axis=0))
        # The mean of each bin along the input.
        self.places: Floats = np.bincount(bins, column) / np.bincount(bins)
        roots = np.sqrt(np.maximum(np.bincount(bins, weights), 1e-12))
        # Per output, in units of the noise: (bin, pattern, pattern) products and (bin, pattern) right sides.
        self._equations: list[tuple[Floats, Floats]] = []
        noises = np.array([[moments.noise(*each) ** 0.5] for each in enumerate(surface.log_variances)])
        parts = self._parts(axis, surface, coefficients / noises, rows, roots)
        for (patterns, curves), misses in zip(parts, residuals / noises, strict=True):
            # The fit is taken at the bin's mean and the miss at the row, so that binning blurs no slope.
            targets = (patterns * curves[:, bins]).sum(axis=0) + misses
            sums = np.array([[np.bincount(bins, weights * a * b) for b in patterns] for a in (*patterns, targets)])
            self._equations.append((sums[:-1].T.copy(), sums[-1].T.copy()))
        self.patterns = sum(sides.shape[1] for _, sides in self._equations)
        # In the units of `Surface.work`.
        self.work = 2 * surface.work(len(rows))

    def _parts(
        self, axis: int, surface: Surface, coefficients: Floats, rows: Scaled, roots: Floats
    ) -> Iterator[tuple[Floats, Floats]]:
        """Per output: (pattern, row) scales, and their (pattern, bin) curves."""
        orders, layout = surface.features.orders, surface.layout
        is_own, waves = np.arange(orders.shape[1]) == axis, np.setdiff1d(orders[:, axis], 0)
        along = Features(layout, np.outer(waves, is_own), [axis]).at(surface.peaks, np.outer(is_own, self.places))
        # Any partition can draw a line, so only what is left of each wave counts.
        line = np.linalg.qr(np.column_stack([roots, roots * self.places]))[0]
        along *= roots
        bends = along - along @ line @ line.T
        across = Features(layout, orders * ~is_own).at(surface.peaks, rows.columns)
        for sizes in coefficients:
            scales = ((orders[:, axis] == waves[:, None]) * sizes) @ across
            patterns, curves = _leading(scales, bends, rows.weights / rows.weights.sum())
            yield patterns, curves / roots

    def misfit(self, peaks: Floats, curved: bool) -> Floats:
        """For (candidate, term) peaks: half the squared error that the best consequents leave, less a constant."""
        design = _design(peaks, self.places, curved)
        count, nodes, bins = design.shape
        # A node overlaps only its neighbours.
        bands = [design[:, apart:] * design[:, : nodes - apart] for apart in range(2 + curved)]
        misfit = np.zeros(count)
        for products, sides in self._equations:
            size = sides.shape[1]
            blocks = np.zeros((count, nodes, nodes, size * size))
            for apart, band in enumerate(bands):
                at = np.arange(nodes - apart)
                blocks[:, at, at + apart] = blocks[:, at + apart, at] = band @ products.reshape(bins, -1)
            matrix = blocks.reshape(count, nodes, nodes, size, size).swapaxes(2, 3).reshape(count, nodes * size, -1)
            matrix += 1e-11 * products.max() * np.eye(nodes * size)
            right = (design @ sides).reshape(count, -1, 1)
            misfit -= (right * np.linalg.solve(matrix, right)).sum(axis=(1, 2)) / 2
            self.work += 200 + count * (nodes * bins / 150 + (nodes * size) ** 2 / 100)
        return misfit


def _design(peaks: Floats, places: Floats, curved: bool) -> Floats:
    """(candidate, node, place): the triangles, and between them the bulges that linear consequents add."""
    ramps, step = np.clip((places - peaks[:, :-1, None]) / np.diff(peaks)[..., None], 0, 1), 1 + curved
    design = np.zeros((len(peaks), step * ramps.shape[1] + 1, len(places)))
    design[:, 0], design[:, step::step] = 1, ramps
    design[:, :-1:step] -= ramps
    if curved:
        design[:, 1::2] = ramps * (1 - ramps)
    return design


def _bins(column: Floats, peaks: Floats, errors: Floats) -> Ints:
    """Each row's. They are narrow in rows, and more so where the peaks crowd or the errors hint at a corner."""
    levels, bins = np.unique(column, return_inverse=True)
    if len(levels) > BINS:
        terms = np.interp(levels, peaks, np.arange(len(peaks)))
        scales = np.array([np.arange(len(levels)), terms, np.cumsum(np.bincount(bins, errors))])
        shares = ((scales - scales[:, :1]) / np.maximum(np.ptp(scales, axis=1, keepdims=True), 1e-300)).mean(axis=0)
        bins = np.unique((shares * (BINS - 1)).round(), return_inverse=True)[1][bins]
    return bins


def _leading(scales: Floats, bends: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """From (wave, row) and (wave, bin): the orthonormal patterns that hold most of the bending, and their curves."""
    if not scales.any():
        return np.ones((1, len(shares))), np.zeros((1, bends.shape[1]))
    variances, mixes = np.linalg.eigh((scales * shares) @ scales.T)
    kept = variances > 1e-12 * variances[-1]
    sizes, mixes = np.sqrt(variances[kept]), mixes[:, kept]
    turns, strengths, curves = np.linalg.svd((mixes * sizes).T @ bends, full_matrices=False)
    count = int(np.clip((strengths**2 > BENT).sum(), 1, MOST_PATTERNS))
    return (turns.T @ (mixes / sizes).T)[:count] @ scales, (curves * strengths[:, None])[:count]
