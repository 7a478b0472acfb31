"""The last step for a surface: its consequents, under the loss and the constraints."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.fitting.encoding import CONTRADICTION
from fuzzyforge.tuner.fitting.losses import error, reweighted
from fuzzyforge.tuner.fitting.quadratic import least_squares
from fuzzyforge.tuner.fitting.surfaces.assembly import Assembly
from fuzzyforge.tuner.fitting.surfaces.smoothing import Moments
from fuzzyforge.tuner.fitting.surfaces.surface import Scaled, Surface
from fuzzyforge.tuner.model import Controller

MOST_FEATURES = 640
# Rows times the square of the features, which is what a pass over a large table costs.
MOST_PRODUCTS = 2e11
REWEIGHTING_WORK = 1e6
PASSES = (3, 60)
# Reining in for the sake of the fast C may raise the error by this factor.
BEARABLE = 2.5
STRICT_STRAIN = 0.7


@dataclass(frozen=True)
class Solver:
    assembly: Assembly
    loss: str
    threads: Executor
    # Keeps well within what the fast C can take, whatever that does to the error.
    is_strict: bool = False

    def quickly(self, surface: Surface, rows: Scaled) -> tuple[Surface, Controller]:
        """By plain least squares, on the features that the search used."""
        surface = self.assembly.rounded(surface)
        return surface, self._controller(surface, rows, surface.moments(rows, self.threads), 0)

    def thoroughly(self, surface: Surface, rows: Scaled) -> tuple[Surface, Controller]:
        affordable = max(round(math.sqrt(MOST_PRODUCTS / len(rows))), len(surface.features))
        most = min(MOST_FEATURES, 2 * len(rows) + 20, affordable)
        features, logs = surface.ranking.features(surface.layout, rows.weights.sum(), most)
        surface = replace(self.assembly.rounded(surface), features=features, log_variances=logs)
        moments, passes = surface.moments(rows, self.threads), 0
        if self.loss == "squared":
            surface = surface.smoothed(moments, 2)
        else:
            passes = min(max(round(REWEIGHTING_WORK / surface.work(len(rows))), PASSES[0]), PASSES[1])
        return surface, self._controller(surface, rows, moments, passes)

    def _controller(self, surface: Surface, rows: Scaled, moments: Moments, passes: int) -> Controller:
        reined, _ = surface.reined(moments, self.assembly.strain_limits * (STRICT_STRAIN if self.is_strict else 1))
        before, after = (moments.squared_errors(each.coefficients(moments)) for each in (surface, reined))
        surface = reined if self.is_strict or (after <= BEARABLE**2 * before).all() else surface
        coefficients = [self._coefficients(surface, rows, moments, each, passes) for each in range(moments.outputs)]
        return self.assembly.controller(surface, np.array(coefficients))

    def _coefficients(self, surface: Surface, rows: Scaled, moments: Moments, output: int, passes: int) -> Floats:
        """Least squares within the constraints, reweighted towards the loss in so many passes."""
        conditions, loss, weights = self.assembly.conditions(surface, output), self.loss, rows.weights

        def solve(moments: Moments) -> Floats:
            system = moments.penalised(output, surface.log_variances[output])
            if (found := least_squares(system, conditions)) is None:
                raise InputError(CONTRADICTION)
            return found

        best = latest = solve(moments)
        least = math.inf
        for _ in range(passes):
            misses = surface.residuals(latest[None], rows)[output]
            if (size := float(error(loss, misses, rows.weights))) < least:
                best, least = latest, size
            weights = reweighted(loss, misses, rows.weights, weights, 0.05)
            latest = solve(surface.moments(replace(rows, weights=weights), self.threads))
        return best
