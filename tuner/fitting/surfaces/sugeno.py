"""Chooses a structure, searches its triangles, and solves its consequents."""

from dataclasses import replace
from itertools import product

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.fitting.frame import Frame
from fuzzyforge.tuner.fitting.losses import LOSSES
from fuzzyforge.tuner.fitting.rows import Rows
from fuzzyforge.tuner.fitting.run import Fitted, Run
from fuzzyforge.tuner.fitting.surfaces.assembly import Assembly
from fuzzyforge.tuner.fitting.surfaces.peak_search import PeakSearch
from fuzzyforge.tuner.fitting.surfaces.sketch import Limits
from fuzzyforge.tuner.fitting.surfaces.smoothing import Moments
from fuzzyforge.tuner.fitting.surfaces.solver import Solver
from fuzzyforge.tuner.fitting.surfaces.spacing import Spacing
from fuzzyforge.tuner.fitting.surfaces.structure import StructureSearch, Trial
from fuzzyforge.tuner.fitting.surfaces.surface import Surface
from fuzzyforge.tuner.fitting.surfaces.weighing import independence, weighed, with_pins
from fuzzyforge.tuner.model import Controller
from fuzzyforge.tuner.model.variables import MAX_RULES, MAX_TERMS

# In the units of `Surface.work`.
STRUCTURE_WORK = 0.7e6
# `Layout.cost` can be this many bytes too high, which matters to one who states a limit.
COST_SLACK = 80
# The searches see a sample of a large table. The consequents are solved on all of it.
SEARCH_ROWS = (3000, 20_000)


class SugenoFit:
    def __init__(self, frame: Frame, run: Run) -> None:
        self._frame, self._run, self._settings = frame, run, run.settings
        constraints, seed = run.settings.constraints, run.settings.seed
        self._assembly = Assembly(frame, run.training, constraints)
        sample = run.training.sample(min(max(len(run.training) // 10, SEARCH_ROWS[0]), SEARCH_ROWS[1]), seed)
        self._effort = run.settings.effort * max(len(sample) / SEARCH_ROWS[0], 1)
        columns = self._assembly.scaled(run.everything.sample(SEARCH_ROWS[1], seed)).columns
        is_even = run.settings.search.method == "none"
        self._spacings = [Spacing(column, odd=constraints.odd, is_even=is_even) for column in columns]
        rows = self._assembly.scaled(with_pins(sample, frame, constraints.pins))
        self._search = StructureSearch(
            rows,
            self._spacings,
            odd=constraints.odd,
            strain_limits=self._assembly.strain_limits,
            threads=run.threads,
            on_better=self._keep,
        )
        self._best: Surface | None = None
        self._unsearched: Surface | None = None
        self._solver = Solver(self._assembly, run.settings.loss, run.threads)
        run.measure = LOSSES["squared"]
        rich = self._search.rich()
        self._independence = independence(rich, self._search) if run.is_log else 1.0
        self._rich = weighed(rich, self._search, run.settings.loss, self._independence)

    def limits(self, most_terms: int = MAX_TERMS) -> Limits:
        settings, constraints, frame = self._settings, self._settings.constraints, self._frame
        pinned = [settings.terms_of(variable.name) for variable in frame.inputs]
        is_monotone = [
            any(constraints.direction(out.name, each.name) for out in frame.outputs) for each in frame.inputs
        ]
        return Limits(
            counts=[
                (count or 2, count or min(each.most, most_terms))
                for count, each in zip(pinned, self._spacings, strict=True)
            ],
            outputs=len(frame.outputs),
            cost=settings.flash_limit,
            rules=MAX_RULES,
            may_curve=not (constraints.monotone or constraints.pins),
            undivided=sum(1 << axis for axis, holds in enumerate(is_monotone) if holds),
            required=sum(1 << axis for axis, count in enumerate(pinned) if count),
        )

    def fit(self) -> Fitted:
        run, limits = self._run, self.limits()
        limits = replace(limits, cost=limits.cost + COST_SLACK * (self._settings.max_flash is not None))
        try:
            chosen = self._chosen(limits, STRUCTURE_WORK)
            self._best = self._unsearched = self._within_flash(self._or_plane(chosen, limits), limits)[0]
            self._search_peaks(self._best, limits)
        except KeyboardInterrupt:
            if self._best is None:
                raise
            run.interrupted = True
        return run.to_the_end(lambda: self._solved(limits))

    def _solved(self, limits: Limits) -> Fitted:
        run, best = self._run, self._best
        assert best is not None
        best, judged = self._within_flash(best, limits, run.training)
        final = judged if run.everything is run.training else self._within_flash(best, limits, run.everything)[1]
        even = replace(best, peaks=[np.linspace(0, 1, count) for count in best.layout.counts])
        return Fitted(
            self._assembly.controller(even, even.coefficients(even.moments(self._search.rows))), judged, final
        )

    def sketched(self, limits: Limits) -> tuple[Controller, Floats]:
        """A quick fit for another kind of controller to start from, and each output's RMSE."""
        surface = self._chosen(limits, STRUCTURE_WORK / 8)
        rows = self._search.rows
        return self._solver.quickly(surface, rows)[1], self._errors(surface, surface.moments(rows))

    def _errors(self, surface: Surface, moments: Moments) -> Floats:
        return np.sqrt(moments.squared_errors(surface.coefficients(moments))) * self._assembly.deviations

    def _keep(self, trial: Trial) -> None:
        self._best = trial.surface
        if self._settings.kind not in (None, "sugeno"):
            return
        done = 0.45 * min(self._search.work / max(STRUCTURE_WORK * self._effort, 1), 1)
        self._run.report("structure", done, float(self._errors(trial.surface, trial.moments)[0]))

    def _chosen(self, limits: Limits, work: float) -> Surface:
        if (surface := self._search.choose(self._rich, limits, work * self._effort)) is None:
            raise self._too_large()
        return surface

    def _or_plane(self, surface: Surface, limits: Limits) -> Surface:
        """A plane, unless the rows show that the surface is better."""
        if self._settings.terms or self._settings.constraints.pins or self._settings.loss == "worst":
            return surface
        plane = self._search.plane(self._rich, limits)
        return surface if plane is None or self._search.is_clearly_better(surface, plane) else plane

    def _too_large(self) -> InputError:
        mend = ", or ask for fewer --terms or --inputs" * bool(self._settings.terms)
        return InputError(f"no controller fits in {self._settings.flash_limit} bytes of flash; raise --max-flash{mend}")

    def _within_flash(self, surface: Surface, limits: Limits, rows: Rows | None = None) -> tuple[Surface, Controller]:
        """Solved on these rows, or on the sample, and made smaller for as long as the generator finds it too large."""
        scaled = self._search.rows
        if rows is not None:
            scaled = self._assembly.scaled(replace(rows, weights=rows.weights * self._independence))
        # Moved peaks or steep consequents can need a larger kernel, which no loss of terms makes up for.
        for candidate, is_strict in product((surface, self._unsearched), (False, True)):
            solver = replace(self._solver, is_strict=is_strict)
            solve = solver.quickly if rows is None else solver.thoroughly
            while candidate:
                solved, controller = solve(candidate, scaled)
                if (share := self._settings.flash_limit / self._run.size(controller)) >= 1:
                    return solved, controller
                cost = candidate.layout.cost(limits.outputs) * min(max(share, 0.8), 0.97)
                candidate = self._search.squeezed(self._rich, candidate, replace(limits, cost=cost))
        raise self._too_large()

    def _fits(self, surface: Surface) -> bool:
        try:
            return self._run.size(self._solver.quickly(surface, self._search.rows)[1]) <= self._settings.flash_limit
        except InputError:
            # It has too few terms to meet the pins.
            return False

    def _search_peaks(self, surface: Surface, limits: Limits) -> None:
        def on_step(best: Trial, done: float) -> None:
            self._best, error = best.surface, float(self._errors(best.surface, best.moments)[0])
            self._run.history.append(error)
            self._run.report("triangles", 0.45 + 0.5 * done, error)

        PeakSearch(
            self._search, self._spacings, limits, self._run, effort=self._effort, fits=self._fits, on_step=on_step
        ).improve(surface)
