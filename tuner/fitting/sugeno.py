"""The default for a bare table: chooses a structure, searches its triangles, and solves its consequents."""

import math
from dataclasses import replace

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.fitting.assembly import Assembly
from fuzzyforge.tuner.fitting.encoding import CONTRADICTION
from fuzzyforge.tuner.fitting.frame import Frame
from fuzzyforge.tuner.fitting.losses import LOSSES, error, reweighted
from fuzzyforge.tuner.fitting.peak_search import PeakGenes
from fuzzyforge.tuner.fitting.quadratic import nearest
from fuzzyforge.tuner.fitting.rows import Rows, persistence
from fuzzyforge.tuner.fitting.run import Fitted, Run
from fuzzyforge.tuner.fitting.settings import DEFAULT_FLASH
from fuzzyforge.tuner.fitting.sketch import Limits
from fuzzyforge.tuner.fitting.smoothing import Moments
from fuzzyforge.tuner.fitting.spacing import Spacing
from fuzzyforge.tuner.fitting.structure import StructureSearch, Trial
from fuzzyforge.tuner.fitting.surface import Scaled, Surface
from fuzzyforge.tuner.model import Controller
from fuzzyforge.tuner.model.variables import MAX_RULES, MAX_TERMS
from fuzzyforge.tuner.search import Bits, Generation, Reals, Stop, minimize

# In the units of `Surface.work`.
STRUCTURE_WORK = 0.7e6
PEAK_WORK = 1.0e6
REWEIGHTING_WORK = 1e6
# Below this, threads would spend longer waiting for each other than working.
THREADED_WORK = 1500
MOST_EVALUATIONS = 600
# The searches see a sample of a large table. The consequents are solved on all of it.
SEARCH_ROWS = (3000, 20_000)
FINAL_FEATURES = 640
# A pin counts as this share of the rows while the structure is chosen.
PIN_SHARE = 0.05
FEWEST_INDEPENDENT = 0.15


class SugenoFit:
    def __init__(self, frame: Frame, run: Run) -> None:
        self._frame, self._run, self._settings = frame, run, run.settings
        constraints, seed = run.settings.constraints, run.settings.seed
        self._assembly = Assembly(frame, run.training, constraints)
        sample = run.training.sample(min(max(len(run.training) // 10, SEARCH_ROWS[0]), SEARCH_ROWS[1]), seed)
        self._effort = run.settings.effort * max(len(sample) / SEARCH_ROWS[0], 1)
        columns = self._assembly.scaled(run.everything.sample(SEARCH_ROWS[1], seed)).columns
        self._spacings = [Spacing(column, constraints.odd) for column in columns]
        rows = self._assembly.scaled(self._with_pins(sample))
        self._search = StructureSearch(
            rows,
            self._spacings,
            odd=constraints.odd,
            strain_limits=self._assembly.strain_limits,
            threads=run.threads,
            on_better=self._keep,
        )
        self._best: Surface | None = None
        # The share of its weight that each row keeps, where neighbouring rows tell much the same.
        self._independence = 1.0
        run.measure = LOSSES["squared"]
        self._rich = self._weighed(self._search.rich())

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
            cost=DEFAULT_FLASH if settings.max_flash is None else settings.max_flash,
            rules=MAX_RULES,
            may_curve=not (constraints.monotone or constraints.pins),
            undivided=sum(1 << axis for axis, holds in enumerate(is_monotone) if holds),
            required=sum(1 << axis for axis, count in enumerate(pinned) if count),
        )

    def fit(self) -> Fitted:
        run, limits = self._run, self.limits()
        try:
            chosen = self._chosen(limits, STRUCTURE_WORK)
            self._best = self._within_flash(self._or_plane(chosen, limits), limits)[0]
            self._search_peaks(self._best)
        except KeyboardInterrupt:
            if self._best is None:
                raise
            run.interrupted = True
        best = self._best
        assert best is not None
        even = replace(best, peaks=[np.linspace(0, 1, count) for count in best.layout.counts])
        best, judged = self._within_flash(
            even if self._settings.search.method == "none" else best, limits, run.training
        )
        final = judged if run.everything is run.training else self._within_flash(best, limits, run.everything)[1]
        return Fitted(
            self._assembly.controller(even, even.coefficients(even.moments(self._search.rows))), judged, final
        )

    def sketched(self, limits: Limits) -> tuple[Controller, Floats]:
        """A quick fit for another kind of controller to start from, and each output's RMSE."""
        surface = self._chosen(limits, STRUCTURE_WORK / 8)
        return self._solved(surface, self._search.rows)[1], self._errors(surface, surface.moments(self._search.rows))

    def _with_pins(self, rows: Rows) -> Rows:
        inputs, outputs = self._frame.inputs, self._frame.outputs
        for pin in self._settings.constraints.pins:
            if all(output.name in pin for output in outputs):
                like = rows.sample(32, 0)
                for_inputs = np.array([pin.get(each.name, np.nan) for each in inputs])
                places = np.where(np.isnan(for_inputs), like.inputs, for_inputs)
                targets = np.tile([pin[output.name] for output in outputs], (len(like), 1))
                weights = np.full(len(like), PIN_SHARE * rows.weights.sum() / len(like))
                rows = Rows(
                    np.vstack([rows.inputs, places]),
                    np.vstack([rows.targets, targets]),
                    np.append(rows.weights, weights),
                )
        return rows

    def _weighed(self, rich: Trial) -> Trial:
        """Sets the rows' weights for the searches, from the misses of a first fit."""
        search, loss, rows = self._search, self._settings.loss, self._search.rows
        misses = rich.surface.residuals(rich.surface.coefficients(rich.moments), rows)
        # Tiny misses are the fit's own, not noise.
        is_noisy_log = self._run.is_log and misses.std() > 0.03
        if is_noisy_log:
            likeness = max(min(map(persistence, misses)), 0)
            self._independence = max((1 - likeness) / (1 + likeness), FEWEST_INDEPENDENT)
            search.rows = rows = replace(rows, weights=rows.weights * self._independence)
        for _ in range({"squared": int(is_noisy_log), "absolute": 3, "worst": 1}[loss]):
            if loss != "squared":
                search.rows = replace(
                    rows, weights=reweighted(loss, abs(misses).sum(axis=0), rows.weights, rows.weights, 1.0)
                )
            rich = search.rich(rich.surface)
            misses = rich.surface.residuals(rich.surface.coefficients(rich.moments), rows)
        return rich

    def _errors(self, surface: Surface, moments: Moments) -> Floats:
        return np.sqrt(moments.squared_errors(surface.coefficients(moments))) * self._assembly.deviations

    def _keep(self, trial: Trial) -> None:
        self._best = trial.surface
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
        mend = (
            "ask for fewer --terms or --inputs" if self._settings.terms else "the smallest controller needs about 400"
        )
        return InputError(f"no controller fits in {self.limits().cost:g} bytes of flash; raise --max-flash: {mend}")

    def _within_flash(self, surface: Surface, limits: Limits, rows: Rows | None = None) -> tuple[Surface, Controller]:
        """Solved on these rows, or on the sample, and made smaller for as long as the generator finds it too large."""
        scaled = self._search.rows
        if rows is not None:
            scaled = self._assembly.scaled(replace(rows, weights=rows.weights * self._independence))
        while True:
            solved, controller = self._solved(surface, scaled, is_final=rows is not None)
            if (size := self._run.size(controller)) <= limits.cost:
                return solved, controller
            cost = surface.layout.cost(limits.outputs) * min(max(limits.cost / size, 0.8), 0.97)
            if (smaller := self._search.squeezed(self._rich, surface, replace(limits, cost=cost))) is None:
                raise self._too_large()
            surface = smaller

    def _search_peaks(self, surface: Surface) -> None:
        run, rows, bits = self._run, self._search.rows, self._settings.freedom.bits
        genes, work = PeakGenes(surface, self._spacings, rows), surface.work(len(rows))
        evaluations = min(PEAK_WORK / work * self._effort, MOST_EVALUATIONS * self._effort)
        method, generations = self._settings.search.within(evaluations, 30)
        run.history.append(float(self._errors(surface, surface.moments(rows))[0]))
        if not (genes.bounds and generations and (self._effort or self._settings.search.generations)):
            return
        space, best = Reals(genes.bounds) if bits is None else Bits(genes.bounds, bits), -genes.cost(genes.start)

        def on_generation(state: Generation) -> None:
            nonlocal best
            run.history.append(run.history[-1])
            if state.best_fitness > best:
                best, self._best = state.best_fitness, genes.surface(space.decode(state.best_genes))
                run.history[-1] = float(self._errors(self._best, self._best.moments(rows))[0])
            run.report("triangles", 0.45 + 0.5 * state.number / generations, run.history[-1])

        result = minimize(
            genes.cost,
            space,
            method=method,
            stop=Stop(generations=generations),
            seed=self._settings.seed,
            start=genes.start,
            near_start=1.0,
            executor=run.threads if work > THREADED_WORK else None,
            on_generation=on_generation,
        )
        run.interrupted = result.stopped == "interrupted"

    def _solved(self, surface: Surface, rows: Scaled, is_final: bool = False) -> tuple[Surface, Controller]:
        surface, loss = self._assembly.rounded(surface), self._settings.loss
        if is_final:
            most = min(
                FINAL_FEATURES, 2 * len(rows) + 20, max(round(math.sqrt(2e11 / len(rows))), len(surface.features))
            )
            features, logs = surface.ranking.features(surface.layout, rows.weights.sum(), most)
            surface = replace(surface, features=features, log_variances=logs)
        moments = surface.moments(rows, self._run.threads)
        if is_final and loss == "squared":
            surface = surface.smoothed(moments, 2)
        reined = surface.reined(moments, self._assembly.strain_limits)
        passes = (
            min(max(round(REWEIGHTING_WORK / surface.work(len(rows))), 3), 60) if is_final and loss != "squared" else 0
        )
        outputs = range(len(self._frame.outputs))
        return surface, self._assembly.controller(
            surface, np.array([self._coefficients(reined, rows, moments, each, passes) for each in outputs])
        )

    def _coefficients(self, surface: Surface, rows: Scaled, moments: Moments, output: int, passes: int) -> Floats:
        """Least squares within the constraints, reweighted towards the loss in so many passes."""
        conditions, loss, weights = self._assembly.conditions(surface, output), self._settings.loss, rows.weights

        def solve(moments: Moments) -> Floats:
            system = moments.penalised(output, surface.log_variances[output])
            curvature = system[:-1, :-1]
            if (found := nearest(np.linalg.solve(curvature, system[:-1, -1]), curvature, conditions)) is None:
                raise InputError(CONTRADICTION)
            return found

        best = latest = solve(moments)
        least = math.inf
        for _ in range(passes):
            misses = surface.residuals(latest[None], rows)[output]
            if (size := float(error(loss, misses, rows.weights))) < least:
                best, least = latest, size
            weights = reweighted(loss, misses, rows.weights, weights, 0.05)
            latest = solve(surface.moments(replace(rows, weights=weights), self._run.threads))
        return best
