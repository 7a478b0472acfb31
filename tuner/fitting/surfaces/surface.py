"""Judges layouts and peaks against rows, with the consequents solved by least squares."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.fitting.surfaces.layout import Layout
from fuzzyforge.tuner.fitting.surfaces.smoothing import Moments, Smoothing, Traits
from fuzzyforge.tuner.fitting.surfaces.spacing import Spacing
from fuzzyforge.tuner.fitting.surfaces.waves import TREND, Features, distinct, input_sets

POOL = 5000
HIGHEST_WAVE = 63
CHUNK_ROWS = 512
BLOCK_ROWS = 32_768
FEWEST_FEATURES = 24
# A feature whose prior variance is below this share of what the rows can resolve is left out.
NEGLIGIBLE = 0.02
MOST_REININGS = 12


@dataclass(frozen=True, eq=False)
class Scaled:
    """Rows with (input, row) from 0 to 1, (output, row) with a deviation of 1, and weights that count rows."""

    columns: Floats
    targets: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: slice | Ints) -> "Scaled":
        return Scaled(self.columns[:, rows], self.targets[:, rows], self.weights[rows])

    def chunks(self, size: int = CHUNK_ROWS) -> list["Scaled"]:
        size = math.ceil(len(self) / math.ceil(len(self) / size))
        return [self[start : start + size] for start in range(0, len(self), size)]


@dataclass(frozen=True, eq=False)
class Ranking:
    """Each output's smoothing, and the features that they expect the most of, best first."""

    smoothings: tuple[Smoothing, ...]
    inputs: int
    odd: bool

    @cached_property
    def pool(self) -> tuple[Ints, Floats]:
        """(feature, input) orders and (output, feature) log variances."""
        proven = np.array(sorted(set().union(*(each.proven for each in self.smoothings))), np.int64).reshape(
            -1, self.inputs
        )
        orders = np.vstack([proven, *map(self._likely, self.smoothings)])
        orders = orders[np.sort(distinct(orders)[0])]
        if self.odd:
            orders = orders[orders.sum(axis=1) % 2 == 1]
        logs, promise = np.stack([smoothing.outlook(orders) for smoothing in self.smoothings], axis=1)
        promise[:, : len(proven)] = np.inf
        ranks = np.argsort(-promise.max(axis=0), kind="stable")
        return orders[ranks], logs[:, ranks]

    def _likely(self, smoothing: Smoothing) -> Ints:
        """Every feature of one input, and the likeliest products of them, built up input by input."""
        waves = np.arange(1, HIGHEST_WAVE + 1)
        unit = np.eye(self.inputs, dtype=np.int64)
        singles = (unit[:, None] * waves[:, None]).reshape(-1, self.inputs)
        gains = smoothing.as_factors().outlook(singles)[1].reshape(self.inputs, -1)
        orders, scores = np.zeros((1, self.inputs), np.int64), np.zeros(1)
        for axis, gain in enumerate(gains):
            grown = (scores[:, None] + np.append(0, gain[:24])).ravel()
            kept = np.sort(np.argpartition(-grown, min(POOL, len(grown)) - 1)[:POOL])
            orders, scores = orders[kept // 25] + unit[axis] * (kept % 25)[:, None], grown[kept]
        return np.vstack([0 * unit[:1], TREND * unit, singles, orders[np.count_nonzero(orders, axis=1) > 1]])

    @cached_property
    def _sets(self) -> Ints:
        return input_sets(self.pool[0])

    def features(self, layout: Layout, rows: float, most: int) -> tuple[Features, Floats]:
        orders, logs = self.pool
        fits = np.logical_or.reduce([(self._sets & ~table) == 0 for table in layout.tables])
        chosen = np.flatnonzero(fits)
        chosen = chosen[(orders[chosen] < [layout.nodes(axis) for axis in range(self.inputs)]).all(axis=1)][:most]
        is_needed = logs[:, chosen].max(axis=0) > math.log(NEGLIGIBLE / rows)
        chosen = chosen[is_needed | (np.arange(len(chosen)) < FEWEST_FEATURES)]
        return Features(layout, orders[chosen]), logs[:, chosen]


@dataclass(frozen=True, eq=False)
class Surface:
    """A whole candidate but for its consequents, which follow from the rows."""

    features: Features
    # (output, feature)
    log_variances: Floats
    ranking: Ranking
    # (input, gene)
    warps: Floats
    peaks: Sequence[Floats]

    @property
    def layout(self) -> Layout:
        return self.features.layout

    def with_peaks(self, axis: int, peaks: Floats) -> "Surface":
        return replace(self, peaks=[*self.peaks[:axis], peaks, *self.peaks[axis + 1 :]])

    def work(self, rows: int) -> float:
        """What judging it takes, in units of about a microsecond. Budgets count this, never the clock."""
        count, inputs = len(self.features), len(self.layout.used)
        passes = 1.5 + 0.4 * inputs + (3.5 if self.layout.curved else 0)
        factoring = len(self.log_variances) * (count**3 / 60_000 + count**2 / 150)
        return 150 + 60 * inputs * (1 + rows / 400) + rows * count * (passes / 1500 + count / 45_000) + factoring

    def moments(self, rows: Scaled, threads: Executor | None = None) -> Moments:
        def of(chunk: Scaled) -> Moments:
            table = np.vstack([self.features.at(self.peaks, chunk.columns), chunk.targets])
            if (chunk.weights != 1).any():
                table *= np.sqrt(chunk.weights)
            return Moments(table @ table.T, float(chunk.weights.sum()), len(chunk.targets))

        def of_block(block: Scaled) -> Moments:
            return reduce(Moments.__add__, map(of, block.chunks()))

        return reduce(Moments.__add__, (threads.map if threads else map)(of_block, rows.chunks(BLOCK_ROWS)))

    def surprise(self, moments: Moments) -> float:
        return sum(moments.surprise(output, logs) for output, logs in enumerate(self.log_variances))

    def coefficients(self, moments: Moments) -> Floats:
        """(output, feature)"""
        systems = (moments.penalised(output, logs) for output, logs in enumerate(self.log_variances))
        return np.array([np.linalg.solve(system[:-1, :-1], system[:-1, -1]) for system in systems])

    def residuals(self, coefficients: Floats, rows: Scaled) -> Floats:
        return np.hstack(
            [each.targets - coefficients @ self.features.at(self.peaks, each.columns) for each in rows.chunks()]
        )

    def left_out_misses(self, rows: Scaled) -> Floats:
        """(output, row): how far each row is from a fit to all the others."""
        moments, design = self.moments(rows), self.features.at(self.peaks, rows.columns)
        inverses = (np.linalg.inv(moments.penalised(*each)[:-1, :-1]) for each in enumerate(self.log_variances))
        leverages = np.array([((inverse @ design) * design).sum(axis=0) for inverse in inverses]) * rows.weights
        misses: Floats = (rows.targets - self.coefficients(moments) @ design) / np.maximum(1 - leverages, 1e-9)
        return misses

    def reined(self, moments: Moments, limits: Floats) -> tuple["Surface", int]:
        """With the tables drawn towards their mean until their strains are within limits, and the fits that it took.

        The first values to give way are those that no row holds in place.
        """
        surface, pulls, attempts = self, np.zeros(len(limits)), 0
        while attempts < MOST_REININGS:
            coefficients, attempts = surface.coefficients(moments), attempts + 1
            excess = np.array([self.features.strain(each, self.peaks) for each in coefficients]) / limits
            if (excess <= 1).all():
                break
            stronger = np.maximum(pulls, 5 * moments.squared_errors(coefficients)) * np.clip(excess**4, 2, 10)
            pulls = np.where(excess > 1, stronger, pulls)
            logs = -np.log(np.exp(-self.log_variances) + pulls[:, None] * self.features.orders.any(axis=1))
            surface = replace(self, log_variances=logs)
        return surface, attempts

    def smoothed(self, moments: Moments, steps: int) -> "Surface":
        """With the penalty's strengths chosen anew, on the same features."""
        traits = Traits(self.features.orders)
        smoothings = tuple(
            each.refined(traits, moments, output, steps) for output, each in enumerate(self.ranking.smoothings)
        )
        logs = np.array([each.log_variances(traits) for each in smoothings])
        return replace(self, log_variances=logs, ranking=replace(self.ranking, smoothings=smoothings))


def spaced(spacings: Sequence[Spacing], layout: Layout, warps: Floats) -> list[Floats]:
    return [spacing.peaks(count, warp) for spacing, count, warp in zip(spacings, layout.counts, warps, strict=True)]
