"""Runs searches: here or through an executor, with every evaluation in the checkpoint."""

import math
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from threading import Event

import numpy as np
from numpy.random import Generator

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator.law import Law
from fuzzyforge.tuner.loop.checkpoint import Checkpoint
from fuzzyforge.tuner.loop.families import Family
from fuzzyforge.tuner.loop.judges import Judge
from fuzzyforge.tuner.model import Controller
from fuzzyforge.tuner.search import Method, Stop, minimize


@dataclass(frozen=True, eq=False)
class Entrant:
    """A family, and the best of it so far."""

    label: str
    family: Family
    values: Floats
    history: tuple[float, ...] = ()
    evaluations: int = 0

    @property
    def controller(self) -> Controller:
        return self.family.controller(self.values)

    @property
    def law(self) -> Law | None:
        return self.family.law(self.values[None])


@dataclass(frozen=True)
class Effort:
    method: Method
    generations: int
    # The size of the first cloud of candidates, in the family's steps.
    spread: float = 1.0

    def times(self, factor: int) -> "Effort":
        return replace(self, method=replace(self.method, population=factor * self.method.population))


class Searcher:
    def __init__(self, seed: int, checkpoint: Checkpoint, executor: Executor | None) -> None:
        self._seed, self._checkpoint, self._executor = seed, checkpoint, executor
        # It is given the stage's name and the best cost in it so far.
        self.on_generation: Callable[[str, float], object] = lambda stage, best: None
        # After Ctrl-C every search ends at once, with the best that it has.
        self.interrupted = Event()

    def rng(self, purpose: str) -> Generator:
        return np.random.default_rng([self._seed, zlib.crc32(purpose.encode())])

    def costs(self, stage: str, judge: Judge, family: Family, population: Floats) -> Floats:
        if self.interrupted.is_set():
            raise KeyboardInterrupt
        batches = np.array_split(population, math.ceil(len(population) / judge.batch))
        keys = [Checkpoint.key(stage, batch) for batch in batches]
        known = [self._checkpoint.recall(key) for key in keys]
        wanted = [batch for batch, costs in zip(batches, known, strict=True) if costs is None]
        fresh = (self._executor.map if self._executor and wanted else map)(partial(judge, family), wanted)
        results = []
        for key, costs in zip(keys, known, strict=True):
            if costs is None:
                self._checkpoint.record(key, costs := next(fresh))
            results.append(costs)
        return np.concatenate(results)

    def improve(self, round_name: str, judge: Judge, entrant: Entrant, effort: Effort) -> Entrant:
        stage, family = f"{round_name} {entrant.label}", entrant.family
        rng, shape = self.rng(stage), (effort.method.population - 1, len(entrant.values))
        sizes = effort.spread * rng.uniform(0.2, 1.5, (shape[0], 1))
        cloud = entrant.values + sizes * family.steps * rng.standard_normal(shape)
        if not entrant.history:
            cloud = np.vstack([family.hints(), cloud])[: len(cloud)]
        try:
            result = minimize(
                partial(self.costs, stage, judge, family),
                family.space,
                method=effort.method,
                stop=Stop(generations=effort.generations - 1),
                seed=int(rng.integers(2**31)),
                start=np.vstack([entrant.values, cloud]),
                vectorized=True,
                on_generation=lambda state: self.on_generation(stage, -state.best_fitness),
            )
        except KeyboardInterrupt:
            self.interrupted.set()
            return entrant
        if result.stopped == "interrupted":
            self.interrupted.set()
        history, evaluations = entrant.history + result.history, entrant.evaluations + result.state.evaluations
        return Entrant(entrant.label, family, result.values, history, evaluations)

    def improve_all(self, round_name: str, judge: Judge, work: Sequence[tuple[Entrant, Effort]]) -> list[Entrant]:
        """With an executor the searches run side by side, which keeps its workers busy."""
        if self._executor is None:
            return [self.improve(round_name, judge, *each) for each in work]
        with ThreadPoolExecutor(len(work)) as threads:
            futures = [threads.submit(self.improve, round_name, judge, *each) for each in work]
            try:
                return [future.result() for future in futures]
            except KeyboardInterrupt:
                self.interrupted.set()
                return [future.result() for future in futures]
            except BaseException:
                self.interrupted.set()
                raise
