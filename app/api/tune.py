"""`tune`: a controller that fits a table, or that controls a plant."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fuzzyforge.adjustments import Ranges, Raws, adjusted
from fuzzyforge.codegen.plan import flash_estimate
from fuzzyforge.files import StrPath, check_writable, write_file
from fuzzyforge.keeping import kept_on_failure
from fuzzyforge.sources import ControllerSource, TableSource, columns_for, listed, load_controller, load_table
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.fitting.constraints import Constraints, Freedom
from fuzzyforge.tuner.fitting.fit import Fit, fit
from fuzzyforge.tuner.fitting.frame import Frame, frame_for
from fuzzyforge.tuner.fitting.progress import Watcher
from fuzzyforge.tuner.fitting.rows import Rows
from fuzzyforge.tuner.fitting.settings import SearchSettings, Settings
from fuzzyforge.tuner.fitting.trace import GenerationTable
from fuzzyforge.tuner.formats import controller_text, format_of
from fuzzyforge.tuner.model import Controller
from fuzzyforge.tuner.search import GA
from fuzzyforge.tuner.tables import Samples, choose_columns, match_columns

if TYPE_CHECKING:
    from fuzzyforge.api.plant import PlantResult

# Of the input columns, and of the output columns.
Names = tuple[Sequence[str], Sequence[str]]


@dataclass(frozen=True, kw_only=True, eq=False)
class Tuned(Fit):
    # Estimated bytes on AVR.
    flash: int

    @property
    def passed(self) -> bool:
        """Only a plant sets limits that tuning can fail."""
        return True

    def as_json(self) -> dict[str, object]:
        controller = self.controller
        return {
            "name": controller.name,
            "kind": controller.kind,
            "terms": {variable.name: len(variable.terms) for variable in controller.inputs},
            "rules": len(controller.rules),
            "flash_estimate": self.flash,
            "tuning": dict(controller.tuning),
            "judged_on": self.judged_on,
            "judged_rows": self.judged_rows,
            "errors": [asdict(each) for each in self.errors],
            "directions": [asdict(each) for each in self.directions],
            "unsupported_rules": [index + 1 for index in self.unsupported],
            "looks_like_feedback": self.looks_like_feedback,
            "interrupted": self.interrupted,
            "history": self.history,
            "notes": self.notes,
        }


def default_name(table: TableSource, start: Controller | None) -> str:
    """The controller's own name, or the table's file name up to its first dot."""
    is_file = isinstance(table, str | PathLike) and table != "-"
    return start.name if start else (Path(table).name.split(".")[0] if is_file else "") or "controller"


def tune(
    table: TableSource = None,
    output: StrPath | None = None,
    *,
    start: ControllerSource | None = None,
    name: str | None = None,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    weights: str | None = None,
    ranges: Ranges | None = None,
    raw: Raws | None = None,
    kind: str | None = None,
    terms: int | Mapping[str, int] | None = None,
    max_flash: int | None = None,
    loss: str = "squared",
    holdout: str = "auto",
    validate: TableSource = None,
    monotone: Mapping[str, str] | None = None,
    odd: bool = False,
    pins: Sequence[Mapping[str, float]] = (),
    rules: bool = False,
    loose: bool = False,
    lock: Sequence[str] = (),
    seed: int = 0,
    effort: float = 1.0,
    method: str = "ga",
    population: int | None = None,
    generations: int | None = None,
    selection: str | None = None,
    crossover: float | None = None,
    mutation: float | None = None,
    elite: int | None = None,
    bits: int | None = None,
    chromosomes: Sequence[str] = (),
    progress: Watcher | None = None,
    trace: Callable[[GenerationTable], object] | None = None,
    plant: Any = None,
    **plant_options: Any,
) -> "Tuned | PlantResult":
    """The keywords are the command's options, with `start` for --from. It writes a file only if given `output`.

    `plant_options` go to `fuzzyforge.api.plant.tune_plant`: structure, workers, executor, checkpoint and resume.
    """
    if not isinstance(output, str | PathLike | None) or not isinstance(weights, str | None):
        raise InputError("the outputs and the weights are columns of the table: `output` is a path, `weights` a name")
    settings = Settings(
        seed=seed,
        kind=kind,
        terms=terms,
        max_flash=max_flash,
        loss=loss,
        holdout=holdout,
        effort=effort,
        search=SearchSettings(
            method=method,
            population=population,
            generations=generations,
            selection=selection,
            crossover=crossover,
            mutation=mutation,
            elite=elite,
            chromosomes=listed(chromosomes),
        ),
        constraints=Constraints(monotone=monotone, odd=odd, pins=tuple(pins)),
        freedom=Freedom(rules=rules, loose=loose, locked=listed(lock), bits=bits),
    )
    if (table is None) == (plant is None):
        raise InputError("give either a table or a --plant to tune to")
    if output is not None:
        if format_of(output) != ".toml":
            raise InputError("tune writes a .toml file; `fuzzyforge convert` makes the other formats from it", output)
        check_writable([output], start)
    notes: list[str] = []
    given = None if start is None else load_controller(start, notes)
    result: Tuned | PlantResult
    if plant is not None:
        _refuse_unused("--plant", inputs=inputs, outputs=outputs, weights=weights, validate=validate, trace=trace)
        if output is not None and not plant_options.get("checkpoint"):
            plant_options["checkpoint"] = f"{output}.checkpoint"
        result = _for_plant(
            plant, settings, start=given, name=name, ranges=ranges, raw=raw, progress=progress, **plant_options
        )
    else:
        _refuse_unused("a table", **plant_options)
        subject, rows, names = _subject(
            table, given, name, (listed(inputs), listed(outputs)), weights, ranges or {}, raw or {}, settings, notes
        )
        validation = None
        if validate is not None:
            checked = load_table(validate)
            validation = _rows(match_columns(checked, *names, weights if weights in checked.names else None), notes)
        found = fit(subject, rows, settings, size=flash_estimate, validation=validation, watcher=progress, tracer=trace)
        result = Tuned(**vars(found), flash=flash_estimate(found.controller))
    if output is not None:
        with kept_on_failure(result.controller):
            write_file(output, controller_text(result.controller), start)
    return replace(result, notes=(*notes, *result.notes))


def _refuse_unused(goal: str, **options: object) -> None:
    if stated := [option for option, value in options.items() if value is not None and value is not False]:
        raise InputError(f'"{stated[0]}" is not an option for tuning to {goal}')


def _rows(samples: Samples, notes: list[str]) -> Rows:
    if samples.targets is None:
        raise InputError("the table needs a column for every output of the controller", samples.source)
    notes += samples.notes
    if samples.weights is None:
        return Rows(samples.inputs, samples.targets, np.ones(len(samples.inputs)), samples.is_time_ordered)
    rows = Rows(samples.inputs, samples.targets, samples.weights, samples.is_time_ordered)[samples.weights > 0]
    return replace(rows, weights=rows.weights / rows.weights.mean())


def _subject(
    table: TableSource,
    given: Controller | None,
    name: str | None,
    names: Names,
    weights: str | None,
    ranges: Ranges,
    raw: Raws,
    settings: Settings,
    notes: list[str],
) -> tuple[Frame | Controller, Rows, Names]:
    """What is to be tuned, the rows, and the columns that they came from."""
    name = name or default_name(table, given)
    if given:
        inputs, outputs = columns_for(given, *names)
        rows = _rows(match_columns(load_table(table), inputs, outputs, weights), notes)
        return replace(adjusted(given, ranges, raw), name=name), rows, (inputs, outputs)
    samples = choose_columns(load_table(table), *names, weights)
    rows, names = _rows(samples, notes), (samples.input_names, samples.output_names)
    frame = frame_for(name, names, rows, settings, units=samples.units, ranges=ranges, raw=raw)
    notes += [
        f'the raw counts of "{each.name}" stand for {each.range[0]:g}..{each.range[1]:g}, a range taken from the '
        "table; state the sensor's or actuator's own with --range"
        for each in (*frame.inputs, *frame.outputs)
        if each.name in raw and each.name not in ranges
    ]
    return frame, rows, names


def _for_plant(plant: Any, settings: Settings, **options: Any) -> "PlantResult":
    from fuzzyforge.api.plant import tune_plant

    search, plain = settings.search, Settings()
    table_settings = ("kind", "max_flash", "loss", "holdout")
    _refuse_unused("--plant", **{key: getattr(settings, key) != getattr(plain, key) for key in table_settings})
    if isinstance(settings.terms, Mapping) or search.method == "none" or search.chromosomes:
        raise InputError("with --plant, --terms is one number, the method is ga or pso, and there is no --chromosome")
    is_default = replace(search, generations=None) == plain.search
    return tune_plant(
        plant,
        seed=settings.seed,
        terms=settings.terms,
        constraints=settings.constraints,
        freedom=settings.freedom,
        method=None if is_default else search.searcher(GA.population),
        generations=search.generations,
        effort=settings.effort,
        **options,
    )
