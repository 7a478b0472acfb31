"""Chooses a layout on training rows, within a budget of work."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.fitting.surfaces.layout import Layout
from fuzzyforge.tuner.fitting.surfaces.sketch import MOST_TABLE_INPUTS, PRICE, Limits, Sketch
from fuzzyforge.tuner.fitting.surfaces.smoothing import Moments, Smoothing
from fuzzyforge.tuner.fitting.surfaces.spacing import PLAIN_WARP, Spacing
from fuzzyforge.tuner.fitting.surfaces.surface import Ranking, Scaled, Surface, spaced

RICH_FEATURES = 260
MOST_FEATURES = 420
# Layouts tried at once. It is fixed, so that the result does not depend on the cores.
BATCH = 4
GUESS_WORK = 40
# In standard errors.
CLEARLY = 2.5
# The evidence that an input must bring. Of a dozen inputs that are pure noise, one will seem to bring a little.
INPUT_PRICE = 3.0
# And each term, or a few noisy rows would get dozens of them for next to nothing.
TERM_PRICE = 0.15
# An input that seems to save less than this share of the error is put to the test.
DOUBTFUL = 0.02


@dataclass(frozen=True, eq=False)
class Trial:
    surface: Surface
    moments: Moments
    # Lower is better: the surprise of the rows, and the price of the layout's size.
    score: float

    def misses(self, rows: Scaled) -> Floats:
        return self.surface.residuals(self.surface.coefficients(self.moments), rows)


def size_price(layout: Layout, moments: Moments) -> float:
    """The evidence that a layout of this size must bring."""
    terms = sum(layout.nodes(axis) - 2 for axis in layout.used)
    return PRICE * math.log(layout.cost(moments.outputs)) * moments.rows * moments.outputs + TERM_PRICE * terms


class StructureSearch:
    """`on_better` hears of each allowed surface that beats those before it."""

    def __init__(
        self,
        rows: Scaled,
        spacings: Sequence[Spacing],
        *,
        odd: bool,
        strain_limits: Floats,
        threads: Executor,
        on_better: Callable[[Trial], object],
    ) -> None:
        self.rows, self._spacings, self._odd, self._strain_limits = rows, spacings, odd, strain_limits
        self._threads, self._on_better = threads, on_better
        self.work = 0.0

    def surface(self, layout: Layout, ranking: Ranking, warps: Floats, most: int = MOST_FEATURES) -> Surface:
        features, logs = ranking.features(layout, self.rows.weights.sum(), min(most, 2 * len(self.rows) + 20))
        return Surface(features, logs, ranking, warps, spaced(self._spacings, layout, warps))

    def _scored(self, surface: Surface, moments: Moments) -> Trial:
        return Trial(surface, moments, surface.surprise(moments) + size_price(surface.layout, moments))

    def trials(self, surfaces: Sequence[Surface]) -> list[Trial]:
        self.work += sum(surface.work(len(self.rows)) + 400 for surface in surfaces)
        return list(self._threads.map(lambda surface: self._scored(surface, surface.moments(self.rows)), surfaces))

    def smoothed(self, trial: Trial, steps: int) -> Trial:
        count = len(trial.surface.features)
        self.work += trial.moments.outputs * (4000 + steps * (count**3 / 9000 + count**2 / 20))
        return self._scored(trial.surface.smoothed(trial.moments, steps), trial.moments)

    def rich(self, earlier: Surface | None = None) -> Trial:
        """A fit with every input and no limit on size, which shows what matters and how the inputs are best spaced."""
        inputs = len(self._spacings)
        counts = tuple(min(spacing.most, {1: 32, 2: 20}.get(inputs, 12)) for spacing in self._spacings)
        layout = Layout(counts, ((1 << inputs) - 1,), (1 << inputs) - 1)
        ranking = Ranking((Smoothing(),) * len(self.rows.targets), inputs, self._odd)
        warps = np.tile(PLAIN_WARP, (inputs, 1))
        if earlier:
            ranking, warps = earlier.ranking, earlier.warps
        else:
            first = self._fitted(layout, ranking, warps, 60 + 8 * inputs).surface
            second = self._blended(self._fitted(layout, first.ranking, warps, RICH_FEATURES * 2 // 3)).surface
            ranking, warps = second.ranking, second.warps
        return self._fitted(layout, ranking, warps, RICH_FEATURES)

    def _fitted(self, layout: Layout, ranking: Ranking, warps: Floats, most: int = MOST_FEATURES) -> Trial:
        return self.smoothed(self.trials([self.surface(layout, ranking, warps, most)])[0], 4)

    def _blended(self, best: Trial) -> Trial:
        """Tries even spacing and equal shares on the inputs that matter most."""
        for axis in np.argsort(-self.energy_by_input(best), kind="stable")[:6]:
            surface, tried = best.surface, []
            for blend in (0.0, 1.0):
                warps = surface.warps.copy()
                warps[axis, 0] = blend
                tried.append(replace(surface, warps=warps, peaks=spaced(self._spacings, surface.layout, warps)))
            best = min(best, *self.trials(tried), key=lambda trial: trial.score)
        return best

    def _energies(self, trial: Trial) -> Floats:
        """The variance that each feature accounts for, over that of the misses."""
        moments, count = trial.moments, len(trial.surface.features)
        coefficients = trial.surface.coefficients(moments)
        noise = moments.squared_errors(coefficients)
        energies: Floats = (
            (coefficients**2 / noise[:, None]).mean(axis=0) * moments.products.diagonal()[:count] / moments.rows
        )
        return energies

    def energy_by_input(self, trial: Trial) -> Floats:
        energies: Floats = self._energies(trial) @ (trial.surface.features.orders != 0)
        return energies

    def plane(self, rich: Trial, limits: Limits) -> Surface | None:
        """Straight in every input that has a slope to speak of."""
        inputs = len(self._spacings)
        ranking = Ranking((Smoothing(),) * rich.moments.outputs, inputs, self._odd)
        layout = Layout((2,) * inputs, tuple(1 << axis for axis in range(inputs)))
        best = self._fitted(layout, ranking, rich.surface.warps)
        while len((last := best.surface).layout.tables) > 1:
            weakest = min(last.layout.used, key=self.energy_by_input(best).__getitem__)
            fewer = last.layout.without(weakest)
            trial = self.trials([self.surface(fewer, last.ranking, last.warps)])[0]
            if trial.score > best.score and limits.allow(last.layout):
                break
            best = trial
        return best.surface if limits.allow(best.surface.layout) else None

    def is_clearly_better(self, surface: Surface, rival: Surface) -> bool:
        """By a paired test on leave-one-out errors, which a few wild rows cannot sway as they can the evidence."""
        own, other = (
            (each.left_out_misses(self.rows) ** 2).sum(axis=0) * self.rows.weights for each in (surface, rival)
        )
        gains = other - own
        # The test has no power where the gain is all in a few rows, so a large gain passes by itself.
        return bool(
            gains.mean() * math.sqrt(self.rows.weights.sum()) > CLEARLY * gains.std() or own.sum() < other.sum() / 2
        )

    def squeezed(self, rich: Trial, surface: Surface, limits: Limits) -> Surface | None:
        layout = Sketch(rich.surface.features.orders, self._energies(rich), limits).squeezed(surface.layout)
        return None if layout is None else self.resized(surface, layout)

    def resized(self, surface: Surface, layout: Layout) -> Surface:
        """An input keeps its peaks if it keeps their number."""
        fresh = self.surface(layout, surface.ranking, surface.warps)
        pairs = zip(surface.peaks, fresh.peaks, strict=True)
        return replace(fresh, peaks=[old if len(old) == len(new) else new for old, new in pairs])

    def leader(self, trials: Sequence[Trial], to_beat: float) -> Trial | None:
        """The best of them, once each has been charged for its inputs and for the reining in that it will need."""
        leader = None
        for trial in sorted(trials, key=lambda each: each.score):
            if (score := trial.score + INPUT_PRICE * len(trial.surface.layout.used)) < to_beat:
                surface, moments = trial.surface, trial.moments
                reined, attempts = surface.reined(moments, self._strain_limits)
                self.work += attempts * moments.outputs * (1000 + len(surface.features) ** 3 / 25_000)
                if (score := score + max(reined.surprise(moments) - surface.surprise(moments), 0)) < to_beat:
                    leader, to_beat = replace(trial, score=score), score
        return leader

    def choose(self, rich: Trial, limits: Limits, budget: float) -> Surface | None:
        """The best layout that the limits allow, or None if they allow none."""
        sketch = Sketch(rich.surface.features.orders, self._energies(rich), limits)
        widths = range(1, min(len(self._spacings), MOST_TABLE_INPUTS) + 1)
        seen = dict.fromkeys(filter(None, map(sketch.grown, widths)))
        if limits.may_curve:
            seen |= dict.fromkeys(filter(None, (sketch.curved(each) for each in list(seen)[-3:])))
        began, ranking, warps = self.work, rich.surface.ranking, rich.surface.warps
        firsts = self.trials([self.surface(each, ranking, warps) for each in seen])
        firsts.sort(key=lambda trial: trial.score)
        if (best := self.leader([self.smoothed(trial, 2) for trial in firsts[:3]], math.inf)) is None:
            return None
        self._on_better(best)
        steps, moves = sketch.neighbours(best.surface.layout), 0
        while self.work - began + GUESS_WORK * sketch.guesses < budget:
            if not (batch := dict.fromkeys(islice((each for each in steps if each not in seen), BATCH))):
                break
            seen |= batch
            tried = self.trials([self.surface(each, best.surface.ranking, warps) for each in batch])
            if leader := self.leader(tried, best.score):
                best, moves = leader, moves + 1
                if moves % 3 == 0:
                    best = self.leader([self.smoothed(best, 1)], best.score) or best
                self._on_better(best)
                steps = sketch.neighbours(best.surface.layout)
        best = self._pruned(best, sketch)
        return (self.leader([self.smoothed(best, 2)], best.score) or best).surface

    def _pruned(self, best: Trial, sketch: Sketch) -> Trial:
        """Without the inputs that do not earn their place, which the budget may not have reached."""
        for axis in best.surface.layout.used:
            last = best.surface
            fewer = sketch.limits.mended(last.layout.without(axis))
            if (
                sketch.limits.allow(fewer)
                and axis not in fewer.used
                and sketch.error(fewer) < sketch.error(last.layout) + DOUBTFUL
            ):
                best = self.leader(self.trials([self.surface(fewer, last.ranking, last.warps)]), best.score) or best
        return best
