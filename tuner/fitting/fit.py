"""One tuning run on a table, from the choice of held-out rows to the assessment."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from fuzzyforge.tuner.arrays import Bools, Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.fitting.assessment import Direction, directions, errors, linear_outputs, unsupported_rules
from fuzzyforge.tuner.fitting.constraints import Constraints
from fuzzyforge.tuner.fitting.encoding import Encoding
from fuzzyforge.tuner.fitting.first_guess import first_guess, needs_constants
from fuzzyforge.tuner.fitting.frame import Frame
from fuzzyforge.tuner.fitting.progress import Watcher
from fuzzyforge.tuner.fitting.retune import Retuning, predictions, with_fixed_scales
from fuzzyforge.tuner.fitting.rows import FEWEST_TO_SPLIT, Rows, held_out, is_forecast, is_log, is_sweep
from fuzzyforge.tuner.fitting.run import Fitted, Run, Size
from fuzzyforge.tuner.fitting.settings import Settings
from fuzzyforge.tuner.fitting.surfaces.sugeno import SugenoFit
from fuzzyforge.tuner.fitting.trace import GenerationTable
from fuzzyforge.tuner.model import Controller

MOST_INPUTS = 32


@dataclass(frozen=True)
class Errors:
    """One output's error by the chosen loss, on the rows that judge it."""

    output: str
    tuned: float
    linear: float
    # Of the controller that the user gave.
    given: float | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Fit:
    controller: Controller
    # The given controller, or the same structure before its triangles were searched.
    start: Controller
    # The leading candidate's error on the training rows after each generation, and what kind of error that is.
    history: tuple[float, ...]
    measure: str
    rows: Rows
    held_out: Bools
    # Which rows `errors` is from: "random" or "time" hold-out, a "validation" table, or with "none", the tuned rows.
    judged_on: str
    judged_rows: int
    errors: tuple[Errors, ...]
    # The places in `controller.rules` of the rules that no row fires.
    unsupported: tuple[int, ...]
    directions: tuple[Direction, ...]
    looks_like_feedback: bool
    interrupted: bool
    notes: tuple[str, ...]


def fit(
    subject: Frame | Controller,
    rows: Rows,
    settings: Settings,
    *,
    size: Size,
    validation: Rows | None = None,
    watcher: Watcher | None = None,
    tracer: Callable[[GenerationTable], object] | None = None,
) -> Fit:
    notes: list[str] = []
    if isinstance(subject, Controller):
        settings = replace(settings, constraints=_inherited(subject, settings.constraints, notes))
    is_logged = is_log(rows)
    holdout = _holdout(settings.holdout, rows, is_logged) if validation is None else "none"
    held = held_out(rows, holdout, settings.seed)
    training = rows[~held] if held.any() else rows
    # Sums come out differently when BLAS shares them among threads, so ours share whole candidates instead.
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as threads:
        run = Run(
            settings=settings,
            training=training,
            everything=rows,
            is_log=is_logged or holdout == "time",
            size=size,
            threads=threads,
            watcher=watcher,
            tracer=tracer,
        )
        fitted = _retuned(subject, run) if isinstance(subject, Controller) else _made(subject, run)
        judges = validation or (rows[held] if held.any() else rows)
        given = subject if isinstance(subject, Controller) else None
        judgement, unsupported, ways = run.to_the_end(
            lambda: (
                tuple(_errors(fitted.judged, given, training, judges, settings.loss)),
                unsupported_rules(fitted.final, rows),
                directions(fitted.final, rows),
            )
        )
        record = {**settings.as_json(), "holdout": holdout, "rows": len(rows), "data": rows.digest}
        record |= {"interrupted": True} if run.interrupted else {}
        has_direction = bool(settings.constraints.monotone)
        return Fit(
            controller=replace(fitted.final, tuning=record),
            start=fitted.start,
            history=tuple(run.history),
            measure=run.measure,
            rows=rows,
            held_out=held,
            judged_on=holdout if validation is None else "validation",
            judged_rows=len(judges),
            errors=judgement,
            unsupported=unsupported,
            directions=ways,
            looks_like_feedback=is_logged and not has_direction and not is_forecast(rows),
            interrupted=run.interrupted,
            notes=(*_range_notes(fitted.final, rows, settings), *run.notes, *notes),
        )


def _inherited(given: Controller, stated: Constraints, notes: list[str]) -> Constraints:
    """Retuning keeps the constraints that the controller was tuned under, unless others of their kind are stated."""
    kept = {
        key: given.tuning[key]
        for key in ("monotone", "odd", "pins")
        if given.tuning.get(key) and not getattr(stated, key)
    }
    if not kept:
        return stated
    whence = f"the controller's [tuning] table, which has {' and '.join(kept)}; delete a line there to lift it"
    try:
        constraints = replace(stated, **kept)
        Encoding(with_fixed_scales(given), constraints, solved=True)
    except (InputError, TypeError) as error:
        raise InputError(f"{error}. Constraints come from {whence}") from None
    notes.append(f"kept the constraints in {whence}")
    return constraints


def _holdout(wish: str, rows: Rows, is_logged: bool) -> str:
    if len(rows) < FEWEST_TO_SPLIT:
        return "none"
    if wish != "auto":
        return wish
    return "time" if is_logged or (rows.has_clock and not is_sweep(rows)) else "random"


def _retuned(given: Controller, run: Run) -> Fitted:
    settings = run.settings
    if settings.terms or settings.kind not in (None, given.kind):
        raise InputError("--from keeps the controller's kind and its number of terms; leave out --kind and --terms")
    fitted = Retuning(with_fixed_scales(given), run).fit()
    if settings.max_flash is not None and (size := run.size(fitted.final)) > settings.max_flash:
        raise InputError(f"the controller takes about {size} bytes of flash, and --from cannot make it smaller")
    return fitted


def _made(frame: Frame, run: Run) -> Fitted:
    settings = run.settings
    if len(frame.inputs) > MOST_INPUTS:
        raise InputError(f"the table has {len(frame.inputs)} inputs; choose at most {MOST_INPUTS} with --inputs")
    if settings.freedom.locked or settings.search.chromosomes:
        raise InputError("--lock and --chromosome are about a controller's terms, so they need --from")
    if frame.outputs[0].kind == "sugeno":
        if settings.freedom.loose or run.tracer:
            raise InputError("--loose and --trace need --from, or --kind mamdani or tsukamoto")
        return SugenoFit(frame, run).fit()
    guess = first_guess(frame, run)
    if needs_constants(settings):
        return Fitted(guess, guess, guess)
    run.settings = replace(settings, freedom=replace(settings.freedom, rules=True))
    fitted = Retuning(guess, run).fit()
    if run.size(fitted.final) > settings.flash_limit:
        run.notes.append("the searched controller outgrew --max-flash, so this is the one that the search started from")
        return Fitted(guess, guess, guess)
    return fitted


def _errors(tuned: Controller, given: Controller | None, training: Rows, judges: Rows, loss: str) -> Iterator[Errors]:
    own, linear = (
        errors(loss, each, judges) for each in (predictions(tuned, judges), linear_outputs(training, judges.inputs))
    )
    before = errors(loss, predictions(given, judges), judges).tolist() if given else [None] * len(own)
    return map(Errors, (output.name for output in tuned.outputs), own.tolist(), linear.tolist(), before)


def _range_notes(controller: Controller, rows: Rows, settings: Settings) -> Iterator[str]:
    columns: list[Floats] = [*rows.inputs.T, *rows.targets.T]
    for variable, column in zip((*controller.inputs, *controller.outputs), columns, strict=True):
        low, high = variable.range
        if outside := np.count_nonzero((column < low) | (column > high)):
            yield f'"{variable.name}" is outside its range {low:g}..{high:g} on {outside:,} of the {len(rows):,} rows'
        if settings.constraints.odd and low != -high:
            yield f'the symmetry of "{variable.name}" is about {(low + high) / 2:g}, the middle of its range'
