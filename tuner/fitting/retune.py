"""Tunes an existing controller to rows: the search on its terms and rules, least squares on Sugeno consequents."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fuzzyforge.tuner.arrays import Bools, Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator import Evaluation, Evaluator, Variants, carry_held, evaluate
from fuzzyforge.tuner.evaluator.mamdani import has_closed_form
from fuzzyforge.tuner.evaluator.sampled import sample_places
from fuzzyforge.tuner.findings import opens_gap
from fuzzyforge.tuner.fitting.encoding import CONTRADICTION, Encoding
from fuzzyforge.tuner.fitting.knots import STRAIGHT
from fuzzyforge.tuner.fitting.losses import LOSSES, error
from fuzzyforge.tuner.fitting.refit import Refit
from fuzzyforge.tuner.fitting.rows import Rows
from fuzzyforge.tuner.fitting.run import Fitted, Run
from fuzzyforge.tuner.fitting.trace import FITNESS_CEILING, GenerationTable
from fuzzyforge.tuner.fitting.variant import with_variant
from fuzzyforge.tuner.model import Controller
from fuzzyforge.tuner.model.reach import reach
from fuzzyforge.tuner.search import Bits, Generation, Stop, maximize

# In units of about a microsecond.
WORK = 0.7e6
BATCH_WORK = 6000
MOST_EVALUATIONS = 12_000
# This share of the work goes to a last search that the held-out rows join.
LAST_SHARE = 0.25
SEARCH_ROWS = 3000
TRACED_ROWS = 10
MOST_UNDONE = 400


def with_fixed_scales(controller: Controller) -> Controller:
    """Clamped to what its counts cover now, so that no tuning can change the C interface."""
    outputs = []
    for output in controller.outputs:
        ends = reach(controller, output)
        if ends == output.range:
            output = replace(output, clamp=True)
        elif output.kind == "sugeno":
            output = replace(output, range=ends, default=output.resting_value, clamp=True)
        outputs.append(output)
    return replace(controller, outputs=tuple(outputs))


def predictions(controller: Controller, rows: Rows) -> Floats:
    return carry_held(controller, evaluate(controller, rows.inputs))


def _evaluation_work(controller: Controller, rows: int) -> float:
    """Per variant. Budgets count this, never the clock."""
    widths = [2 if each.peaks else len(each.terms) or 1 for each in controller.inputs]
    per_row = 0.02 * (min(math.prod(widths), len(controller.rules)) * len(controller.outputs) + 2 * sum(widths))
    fixed: float = 4.0 * sum(len(each.terms) for each in (*controller.inputs, *controller.outputs)) ** 0.8
    for output in controller.outputs:
        if output.kind == "mamdani" and has_closed_form(controller, output):
            is_simple = all(term.as_trapezoid(*output.range) and term.shape in STRAIGHT for term in output.terms)
            per_row += len(output.terms) * (0.015 if is_simple else 0.3)
            fixed += 0 if is_simple else 500 * len(output.terms)
        elif output.kind == "mamdani":
            per_row += 0.004 * len(sample_places(output)[0]) * (2 + (output.aggregation != "max") * 4)
    return fixed + rows * per_row


class Retuning:
    def __init__(self, controller: Controller, run: Run) -> None:
        self._given, self._run, self._settings = controller, run, run.settings
        self._encoding = Encoding(controller, run.settings.constraints, run.settings.freedom, solved=True)
        self._rows = run.training.sample(SEARCH_ROWS, run.settings.seed)
        self._refits = {index: Refit(self._encoding, index, self._rows) for index in self._encoding.consequents}
        # Errors are in the first output's units. The others count by their share of their own span.
        self._scales = np.array([controller.outputs[0].span / output.span for output in controller.outputs])
        self._is_textbook = run.settings.freedom.bits is not None
        run.measure = LOSSES[run.settings.loss]

    def fit(self) -> Fitted:
        run = self._run
        has_second = run.everything is not run.training and self._settings.search.generations is None
        share = 1 - LAST_SHARE * has_second
        values = self._searched(self._rows, self._first_rows(), (0.0, share))
        return run.to_the_end(lambda: self._finished(values, share))

    def _finished(self, values: Floats, share: float) -> Fitted:
        run, start = self._run, self._encoding.start
        judged = final = self._no_worse(self._controller(values, run.training), run.training)
        if run.everything is not run.training:
            if share < 1 and not run.interrupted:
                sample = run.everything.sample(SEARCH_ROWS, self._settings.seed)
                values = self._searched(sample, np.array([values, start]), (share, 1.0))
            final = self._no_worse(self._controller(values, run.everything), run.everything)
        if final is self._given:
            run.notes.append("tuning found nothing better than the controller that it started from")
        return Fitted(self._given, judged, final)

    def _first_rows(self) -> Floats:
        space, strings = self._encoding.space, self._settings.search.chromosomes
        if not strings:
            return self._encoding.start
        if not isinstance(space, Bits):
            raise InputError("--chromosome cannot give rules, which are symbols and not bits")
        return space.decode(np.array([space.parse(text) for text in strings]))

    def _error(self, outputs: Floats, rows: Rows) -> Floats:
        """From (..., row, output)."""
        errors = error(self._settings.loss, np.swapaxes(outputs - rows.targets, -1, -2), rows.weights) * self._scales
        return error(self._settings.loss, errors, np.ones(len(self._scales)))

    def _no_worse(self, tuned: Controller, rows: Rows) -> Controller:
        """The given controller, if it is as good and the constraints allow it."""
        errors = [self._error(predictions(each, rows), rows) for each in (self._given, tuned)]
        if errors[1] < errors[0]:
            return tuned
        constraints = self._settings.constraints
        conforming = Encoding(self._given, constraints) if constraints else None
        return self._given if not conforming or conforming.controller(conforming.start) == self._given else tuned

    def _variants(self, values: Floats, rows: Rows, passes: int) -> tuple[Variants, Bools]:
        variants, is_sound = self._encoding.variants(values), np.ones(len(values), bool)
        outputs = dict(variants.outputs)
        for index, refit in self._refits.items():
            vectors = refit.vectors(rows, variants, self._settings.loss, passes)
            is_sound &= np.isfinite(vectors).all(axis=1)
            outputs[index] = self._encoding.consequents[index].parameters(
                np.nan_to_num(vectors), self._settings.constraints
            )
        return replace(variants, outputs=outputs), is_sound

    def _controller(self, values: Floats, rows: Rows) -> Controller:
        variants, is_sound = self._variants(values[None], rows, 3 if len(rows) > 20 * SEARCH_ROWS else 25)
        if not is_sound.all():
            raise InputError(CONTRADICTION)
        controller = with_variant(self._given, variants)
        if not self._is_textbook and self._encoding.has_gaps and opens_gap(self._given, controller):
            # Each foot is held back from a gap on its own. In rare cases several moves together still widen one.
            return self._given if values is self._encoding.start else self._controller(self._encoding.start, rows)
        return controller

    def _evaluated(self, values: Floats, rows: Rows) -> tuple[Evaluation, Bools]:
        variants, is_sound = self._variants(values, rows, 2)
        return Evaluator(self._given, variants)(rows.inputs), is_sound

    def _searched(self, rows: Rows, starts: Floats, stretch: tuple[float, float]) -> Floats:
        """The best values. `stretch` is this search's part of the whole run."""
        run, settings, space = self._run, self._settings, self._encoding.space
        work = _evaluation_work(self._given, len(rows))
        work += sum(refit.work(len(rows)) for refit in self._refits.values()) * (1 if settings.loss == "squared" else 4)
        work += bool(settings.constraints.pins and self._refits) * 40 * len(self._given.rules)
        evaluations = min(WORK / work, MOST_EVALUATIONS) * settings.effort * (stretch[1] - stretch[0])
        method, generations = settings.search.within(evaluations, 60)
        if not space.length or settings.search.method == "none":
            return self._encoding.start
        fired = evaluate(self._given, rows.inputs).fired & (not self._is_textbook)
        # The textbook's fitness. It would drown the differences between small errors, so others go without.
        ceiling, count = FITNESS_CEILING * self._is_textbook, len(rows) * len(self._scales)
        power = 2 if settings.loss == "squared" else 1

        def fitness(values: Floats) -> Floats:
            evaluation, is_sound = self._evaluated(values, rows)
            is_sound &= (evaluation.fired | ~fired).all(axis=(1, 2))
            return np.where(is_sound, ceiling - count * self._error(evaluation.outputs, rows) ** power, -np.inf)

        def on_generation(state: Generation) -> None:
            best = (max(ceiling - state.best_fitness, 0) / count) ** (1 / power)
            if stretch[0] == 0:
                run.history.append(best)
                if run.tracer:
                    outputs = self._evaluated(space.decode(state.genes), rows)[0].outputs[:, :TRACED_ROWS]
                    run.tracer(GenerationTable.of(state, space, outputs))
            run.report("triangles", stretch[0] + (stretch[1] - stretch[0]) * state.number / max(generations, 1), best)

        batch = max(min(4 * BATCH_WORK // math.ceil(work), method.population // 2), BATCH_WORK // math.ceil(work), 1)
        result = maximize(
            fitness,
            space,
            method=method,
            stop=Stop(generations=generations, target=ceiling, patience=None if settings.search.generations else 80),
            seed=settings.seed,
            start=starts,
            near_start=0.0 if self._is_textbook else 0.5 if space.length < 10 else 1.0,
            vectorized=True,
            batch=batch,
            executor=run.threads,
            on_generation=on_generation,
        )
        run.interrupted = result.stopped == "interrupted"
        if self._is_textbook or run.interrupted or not self._settings.freedom.rules:
            return result.values
        return run.to_the_end(lambda: _without_idle_changes(result.values, self._encoding.start, fitness, batch))


def _without_idle_changes(values: Floats, start: Floats, fitness: Callable[[Floats], Floats], batch: int) -> Floats:
    """Rules that no row fires drift at random. This puts them back where they were."""
    changed = np.flatnonzero(values != start)[-MOST_UNDONE:]
    trials = np.tile(values, (len(changed) + 1, 1))
    trials[np.arange(len(changed)), changed] = start[changed]
    scores = np.concatenate([fitness(trials[first : first + batch]) for first in range(0, len(trials), batch)])
    as_good = scores[-1] - 1e-9 * abs(scores[-1])
    idle = changed[scores[:-1] >= as_good]
    undone = np.where(np.isin(np.arange(len(values)), idle), start, values)
    return undone if fitness(undone[None])[0] >= as_good else values
