"""The GA or the swarm on a surface's triangles. Each candidate's consequents are solved by least squares.

A smooth surface wants many triangles, well spread, and one with corners wants a few, exactly on them. So the search
first warps each input's peaks together, then tries freely placed ones in their stead. The evidence judges both.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.fitting.run import Run
from fuzzyforge.tuner.fitting.surfaces.layout import Layout
from fuzzyforge.tuner.fitting.surfaces.placement import Placement
from fuzzyforge.tuner.fitting.surfaces.profile import Profile
from fuzzyforge.tuner.fitting.surfaces.sketch import Limits
from fuzzyforge.tuner.fitting.surfaces.spacing import WARP_BOUNDS, Spacing
from fuzzyforge.tuner.fitting.surfaces.structure import StructureSearch, Trial, size_price
from fuzzyforge.tuner.fitting.surfaces.surface import Surface
from fuzzyforge.tuner.search import Bits, Generation, Method, Reals, Stop, minimize
from fuzzyforge.tuner.search.engine import Function, Options

# In the units of `Surface.work`.
WARP_WORK = 0.5e6
PLACING_WORK = 0.8e6
# Below this, threads would spend longer waiting for each other than working.
THREADED_WORK = 1500
MOST_WARPS = 400
MOST_CHOSEN_POPULATION = 30
# For each of the many small searches that place free peaks.
PLACING_EVALUATIONS = 240
MOST_FREE_TERMS = 14
MOST_SWEEPS = 4
# A warp goes only as far as the evidence pays for, or the search would fit the noise. These are prior deviations.
WARP_DEVIATIONS = np.array([np.inf, 0.6, 0.6, 0.6])
# The evidence that a freely placed peak must bring, for the same reason.
PEAK_PRICE = 4.0


class PeakSearch:
    """`fits` has the last word on size. `on_step` hears of the best surface, and of the share that is done."""

    def __init__(
        self,
        structures: StructureSearch,
        spacings: Sequence[Spacing],
        limits: Limits,
        run: Run,
        *,
        effort: float,
        fits: Callable[[Surface], bool],
        on_step: Callable[[Trial, float], object],
    ) -> None:
        self._structures, self._spacings, self._limits, self._effort = structures, spacings, limits, effort
        self._settings, self._threads, self._fits, self._on_step = run.settings, run.threads, fits, on_step

    def improve(self, surface: Surface) -> None:
        best, search = self._structures.trials([surface])[0], self._settings.search
        self._on_step(best, 0)
        if search.method == "none" or not (self._effort or search.generations):
            return
        best = self._warped(best)
        # The choice of a plane was made by a stricter test than the evidence.
        if not surface.layout.is_plane:
            self._place(best)

    def _minimized(
        self, cost: Function, bounds: Floats, first: Floats, plan: tuple[Method, int], **options: Unpack[Options]
    ) -> Floats:
        method, generations = plan
        if not generations:
            return first
        options |= {"method": method, "stop": Stop(generations=generations), "seed": self._settings.seed}
        options |= {"start": first, "near_start": 0.8}
        result = minimize(cost, self._space(bounds), **options)
        if result.stopped == "interrupted":
            raise KeyboardInterrupt
        return result.values

    def _warped(self, best: Trial) -> Trial:
        first, rows = best.surface, self._structures.rows
        counts, work = first.layout.counts, first.work(len(rows))
        if not (axes := [axis for axis in first.layout.used if 2 < counts[axis] < self._spacings[axis].most]):
            return best

        def warped(genes: Floats) -> Surface:
            surface = replace(first, warps=first.warps.copy())
            for axis, warp in zip(axes, genes.reshape(len(axes), -1), strict=True):
                surface.warps[axis] = warp
                surface = surface.with_peaks(axis, self._spacings[axis].peaks(counts[axis], warp))
            return surface

        def cost(genes: Floats) -> float:
            surface, doubt = warped(genes), ((genes.reshape(len(axes), -1) / WARP_DEVIATIONS) ** 2).sum() / 2
            return surface.surprise(surface.moments(rows)) + float(doubt)

        bounds, start = np.tile(WARP_BOUNDS, (len(axes), 1)), first.warps[axes].ravel()
        evaluations, least = min(WARP_WORK / work, MOST_WARPS) * self._effort, cost(start)
        plan = self._settings.search.within(evaluations, MOST_CHOSEN_POPULATION)

        def on_generation(state: Generation) -> None:
            nonlocal best, least
            if -state.best_fitness < least:
                genes = self._space(bounds).decode(state.best_genes)
                best, least = self._structures.trials([warped(genes)])[0], -state.best_fitness
            self._on_step(best, state.number / plan[1] / 2)

        executor = self._threads if work > THREADED_WORK else None
        self._minimized(cost, bounds, start, plan, executor=executor, on_generation=on_generation)
        return best

    def _space(self, bounds: Floats) -> Reals | Bits:
        bits = self._settings.freedom.bits
        return Reals(bounds) if bits is None else Bits(bounds, bits)

    def _place(self, best: Trial) -> None:
        """Input by input, and round again while that helps, since each is placed with the others held."""
        structures, budget = self._structures, PLACING_WORK * (self._effort or 1)
        began, energies = structures.work, structures.energy_by_input(best)
        axes = sorted(best.surface.layout.used, key=lambda axis: -energies[axis])
        best = structures.leader([best, structures.smoothed(best, 2)], np.inf) or best
        # The free peaks of each input, and the inputs whose turn has brought no real gain since the last one.
        free, tried = dict.fromkeys(axes, 0), set[int]()
        for axis in axes * MOST_SWEEPS:
            if axis in tried or structures.work - began > budget:
                return
            others = sum(free.values()) - free[axis]
            trials = (structures.smoothed(each, 2) for each in structures.trials(list(self._proposals(best, axis))))
            rivals = [
                replace(trial, score=trial.score + PEAK_PRICE * (others + self._free_peaks(trial, axis)))
                for trial in trials
            ]
            tried.add(axis)
            if (leader := structures.leader(rivals, best.score)) and self._fits(leader.surface):
                tried = set() if leader.score < best.score - PEAK_PRICE else tried
                best, free[axis] = leader, self._free_peaks(leader, axis)
            self._on_step(best, min(1 + (structures.work - began) / budget, 2) / 2)

    def _free_peaks(self, trial: Trial, axis: int) -> int:
        count, spacing = trial.surface.layout.counts[axis], self._spacings[axis]
        return (count - len(spacing.anchors(count))) // (1 + spacing.odd)

    def _proposals(self, best: Trial, axis: int) -> Iterator[Surface]:
        surface, search = best.surface, self._settings.search
        # Generations that were stated for one search would be far too many for each of these.
        search = replace(search, generations=None) if search.generations else search
        plan = search.within(PLACING_EVALUATIONS * max(self._settings.effort, 1) ** 0.5, MOST_CHOSEN_POPULATION)
        profile = Profile(axis, surface, best.moments, self._structures.rows)
        searcher = partial(self._minimized, plan=plan, vectorized=True)
        for layout in dict.fromkeys([surface.layout.straight(axis), surface.layout]):
            curved, finer = layout.is_curved(axis), layout.with_count(axis, layout.counts[axis] + 1)
            price = PEAK_PRICE - 1 + profile.patterns * (1 + curved)
            price += size_price(finer, best.moments) - size_price(layout, best.moments)
            placement = Placement(profile, self._spacings[axis], self._counts(layout, axis), curved, searcher)
            for peaks in placement.proposals(surface.peaks[axis], price):
                yield self._structures.resized(surface, layout.with_count(axis, len(peaks))).with_peaks(axis, peaks)
        self._structures.work += profile.work

    def _counts(self, layout: Layout, axis: int) -> tuple[int, int]:
        """The fewest and the most terms that the input may have."""
        fewest, most = self._limits.counts[axis]
        counts = range(fewest, min(most, MOST_FREE_TERMS) + 1)
        return fewest, max((count for count in counts if self._limits.allow(layout.with_count(axis, count))), default=0)
