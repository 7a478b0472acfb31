"""`tune` for a plant: a controller in its loop, judged by its compiled C on scenarios that tuning did not see."""

import json
import math
import multiprocessing
import os
import signal
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from itertools import count
from pathlib import Path
from threading import Thread, active_count
from typing import Any

from fuzzyforge.adjustments import Ranges, Raws
from fuzzyforge.api.generate import Verified, verified_files
from fuzzyforge.api.plant_compiled import CompiledFuzzy, CompiledLoop
from fuzzyforge.codegen.interface import DEFAULT_TOLERANCE
from fuzzyforge.codegen.verification import check_tolerance
from fuzzyforge.codegen.verification.compiler import find_compiler
from fuzzyforge.codegen.verification.exhaustive import follow_loky_parent
from fuzzyforge.files import StrPath, check_writable
from fuzzyforge.keeping import kept_on_failure
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator.law import Law, Stepper, float_law
from fuzzyforge.tuner.fitting.constraints import Constraints, Freedom
from fuzzyforge.tuner.fitting.progress import Progress, Watcher
from fuzzyforge.tuner.formats.toml_section import Section
from fuzzyforge.tuner.loop.checkpoint import Checkpoint
from fuzzyforge.tuner.loop.judges import Candidate, OwnJudge
from fuzzyforge.tuner.loop.performance import Examination, Performance, Response
from fuzzyforge.tuner.loop.plant import OwnCost, Plant
from fuzzyforge.tuner.loop.plant_file import read_plant
from fuzzyforge.tuner.loop.plant_source import PlantSource, digest, plant_settings
from fuzzyforge.tuner.loop.scenarios import beyond_reach
from fuzzyforge.tuner.loop.searcher import Searcher
from fuzzyforge.tuner.loop.structures import scheduler
from fuzzyforge.tuner.loop.tuning import Tuned, Tuning, Wishes
from fuzzyforge.tuner.model import Controller
from fuzzyforge.tuner.model.loop import Loop
from fuzzyforge.tuner.search import Method


@dataclass(frozen=True, kw_only=True)
class PlantResult:
    controller: Controller
    # The classical PID that was tuned beside it, and the user's own controller in its loop.
    pid: Loop | None
    given: Controller | None
    # For "C", "float", and where there are such, "PID" and "given".
    performance: Mapping[str, Performance]
    # How many unseen scenarios that is from. 0 with the user's own cost function.
    scenarios: int
    responses: tuple[Response, ...]
    # Each structure's cost on validation, after a short search.
    contest: Mapping[str, float]
    # The winner's best cost after each generation, penalties included.
    history: tuple[float, ...]
    evaluations: Mapping[str, int]
    notes: tuple[str, ...]

    @property
    def failures(self) -> tuple[str, ...]:
        shipped = self.performance["C"]
        return shipped.broken_limits or (() if math.isfinite(shipped.cost) else ("its cost is not finite",))

    @property
    def passed(self) -> bool:
        return not self.failures

    def as_json(self) -> dict[str, object]:
        loop, pid = self.controller.loop, self.pid
        settings = ("kp", "ki", "kd", "reverse", "filter_time", "setpoint_weight", "setpoint_time")
        return {
            "name": self.controller.name,
            "structure": loop and loop.structure,
            "passed": self.passed,
            "failures": self.failures,
            "unseen_scenarios": self.scenarios,
            "performance": {label: _finite(asdict(each)) for label, each in self.performance.items()},
            "pid": pid and {key: getattr(pid, key) for key in settings},
            "contest": _finite(self.contest),
            "evaluations": dict(self.evaluations),
            "notes": self.notes,
        }


def _finite(figures: Mapping[str, Any]) -> dict[str, Any]:
    """JSON has no infinity."""
    return {key: None if value in (math.inf, -math.inf) else value for key, value in figures.items()}


def tune_plant(
    plant: PlantSource,
    *,
    start: Controller | None = None,
    name: str | None = None,
    ranges: Ranges | None = None,
    raw: Raws | None = None,
    seed: int = 0,
    structure: str | None = None,
    terms: int | None = None,
    constraints: Constraints | None = None,
    freedom: Freedom | None = None,
    method: Method | None = None,
    generations: int | None = None,
    effort: float = 1.0,
    tolerance: float = DEFAULT_TOLERANCE,
    workers: int | None = None,
    executor: Executor | None = None,
    checkpoint: StrPath | None = None,
    resume: bool = False,
    progress: Watcher | None = None,
) -> PlantResult:
    """A run that ends well leaves no file, not even its checkpoint. `plant` is a file, or a mapping of its keys."""
    notes: list[str] = []
    settings = plant_settings(plant, notes)
    _override_ends(settings, {"range": ranges or {}, "raw": raw or {}})
    model = read_plant(settings)
    wishes = Wishes(
        name=name or (start.name if start else model.name),
        start=start,
        structure=structure,
        terms=terms or Wishes.terms,
        constraints=constraints or Constraints(),
        freedom=freedom or Freedom(),
        method=method,
        generations=generations,
        effort=effort,
    )
    check_tolerance(tolerance)
    find_compiler()
    record = {"seed": seed, "plant": digest(settings), **wishes.as_json()}
    journal = _journal(
        checkpoint, json.dumps([record, repr(start), ranges or {}, raw or {}], default=str), resume, notes
    )
    with _executor(workers, executor, settings) as pool:
        tuning = Tuning(model, wishes, searcher := Searcher(seed, journal, pool))
        ticks = count(1)
        if progress:
            searcher.on_generation = lambda stage, best: progress(
                Progress(stage, min(next(ticks) / tuning.generations, 1.0), best, "cost")
            )
        tuned = tuning.run()
    controller = replace(tuned.controller, name=wishes.name, tuning=record)
    with kept_on_failure(controller), verified_files(controller, tolerance=tolerance) as verified:
        performance, scenarios, responses = _examined(model, tuned, verified, searcher)
    notes += _remarks(model, tuned)
    if searcher.interrupted.is_set():
        notes.append("interrupted: this is the best so far" + ("; --resume goes on from here" if checkpoint else ""))
    else:
        journal.discard()
    shared = {key: getattr(tuned, key) for key in ("pid", "given", "contest", "history", "evaluations")}
    return PlantResult(
        controller=controller,
        performance=performance,
        scenarios=scenarios,
        responses=responses,
        notes=tuple(notes),
        **shared,
    )


def _override_ends(settings: Section, changes: Mapping[str, Mapping[str, Any]]) -> None:
    """--range and --raw name the sensor or the actuator."""
    tables = {key: settings.values[key] for key in ("sensor", "actuator") if isinstance(settings.values.get(key), dict)}
    tables |= {str(table["name"]): table for table in tables.values() if "name" in table}
    for key, pairs in changes.items():
        for name, pair in pairs.items():
            if name not in tables:
                raise InputError(f'with a plant, --{key} names the sensor or the actuator, not "{name}"')
            tables[name][key] = [float(value) for value in pair]


def _journal(path: StrPath | None, run: str, resume: bool, notes: list[str]) -> Checkpoint:
    if resume and path is None:
        raise InputError("there is nothing to resume without a checkpoint; name one, or the output")
    check_writable([path] if path else [])
    return Checkpoint(Path(path) if path else None, sha256(run.encode()).hexdigest()[:16], resume, notes)


def _executor(workers: int | None, given: Executor | None, plant: Section) -> AbstractContextManager[Executor | None]:
    if workers is not None and (workers < 1 or given):
        raise InputError("give at least 1 worker, or else an executor")
    if workers is None or workers == 1:
        return nullcontext(given)
    # A function that is in no plant file may lean on the caller's memory, which only a fork brings along.
    is_in_memory = not plant.source.text and any(callable(plant.values.get(key)) for key in ("cost", "step", "measure"))
    if active_count() > 1 and not is_in_memory:
        # A fork beside other threads can deadlock. loky starts afresh, and does not run the caller's script again.
        import loky

        fresh: Executor = loky.ProcessPoolExecutor(workers, initializer=follow_loky_parent)
        return fresh
    pool = ProcessPoolExecutor(workers, initializer=_follow_parent)
    # The first task forks the workers, so it comes before the searches start their threads.
    pool.submit(int)
    return pool


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


def _examined(
    plant: Plant | OwnCost, tuned: Tuned, verified: Verified, searcher: Searcher
) -> tuple[dict[str, Performance], int, tuple[Response, ...]]:
    controller, pid, given, rng = verified.plan.controller, tuned.pid, tuned.given, searcher.rng("unseen")
    steppers: dict[str, Callable[[], Stepper]] = {
        "C": lambda: CompiledLoop(verified),
        "float": lambda: float_law(controller),
    }
    models = {"C": controller, "float": controller}
    if pid:
        steppers["PID"], models["PID"] = lambda: Law([pid]), scheduler(controller.name, pid, pid.sensor.range, 2)
    if given:
        steppers["given"], models["given"] = lambda: float_law(given), given
    if isinstance(plant, Plant):
        examination = Examination(plant, rng)
        performance = {label: examination.performance(label, fresh) for label, fresh in steppers.items()}
        performance["C"] = replace(
            performance["C"], offset=examination.added_offset(steppers["C"](), steppers["float"]())
        )
        return performance, len(examination.unseen), examination.responses()
    judge, performance = OwnJudge(plant, int(rng.integers(2**31))), {}
    for label, model in models.items():
        candidate = Candidate(
            model, steppers[label]() if plant.rig else None, CompiledFuzzy(verified) if label == "C" else None
        )
        performance[label] = Performance(cost=judge.cost(candidate, strict=label == "float"))
    return performance, 0, ()


def _remarks(plant: Plant | OwnCost, tuned: Tuned) -> list[str]:
    remarks = []
    if isinstance(plant, OwnCost) and not OwnJudge(plant, 0).takes_seed:
        remarks.append(
            "these costs are from the simulation that was tuned on; write cost(controller, seed) to get unseen ones"
        )
    if isinstance(plant, Plant) and not plant.dynamics.takes_arrays:
        remarks.append(
            "step takes only plain numbers, so the search was smaller; written with NumPy it gets a fuller one"
        )
    if isinstance(plant, Plant):
        remarks += [
            f"the actuator is too weak for ({each}), so such scenarios were eased" for each in beyond_reach(plant)
        ]
    if tuned.kept_start:
        kept = (
            "your controller's terms and rules are unchanged"
            if tuned.given
            else "this one is the PID, written as rules"
        )
        remarks.append(f"no tuned controller was clearly better on validation, so {kept}")
    return remarks
