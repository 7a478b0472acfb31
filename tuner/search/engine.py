"""Runs a method generation by generation, until a reason to stop."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import TypedDict, Unpack

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fuzzyforge.tuner.arrays import Floats, Numbers
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.search.generation import Generation, Memory
from fuzzyforge.tuner.search.genetic import GA
from fuzzyforge.tuner.search.spaces import Space
from fuzzyforge.tuner.search.swarm import PSO

Method = GA | PSO
Function = Callable[[Floats], Numbers]


@dataclass(frozen=True, kw_only=True)
class Stop:
    """The search ends at the first of these. Only `seconds` makes the result depend on the machine."""

    generations: int = 200
    # A fitness, or under `minimize` a cost, that is good enough.
    target: float | None = None
    # Converged: this many generations improved the best by no more than `tolerance` times its size.
    patience: int | None = None
    tolerance: float = 0.0
    seconds: float | None = None

    def reason(self, state: Generation, elapsed: float) -> str | None:
        if self.target is not None and state.best_fitness >= self.target:
            return "target"
        if self.patience is not None and state.number >= self.patience:
            gain = state.best_fitness - state.history[-1 - self.patience]
            if gain <= self.tolerance * abs(state.best_fitness):
                return "converged"
        if state.number >= self.generations:
            return "generations"
        return "time" if self.seconds is not None and elapsed >= self.seconds else None


@dataclass(frozen=True, eq=False)
class Result:
    # The best values found, and what the function returned for them.
    values: Floats
    score: float
    # The best score so far, after each generation.
    history: tuple[float, ...]
    # "generations", "target", "converged", "time" or "interrupted".
    stopped: str
    state: Generation


class Options(TypedDict, total=False):
    method: Method
    stop: Stop
    seed: int
    # Rows of values that join the first generation.
    start: ArrayLike | None
    # The share of the other places that go to mutants of `start`. The rest are random. Default: a half.
    near_start: float
    # The function takes a row per chromosome and returns a number per row.
    vectorized: bool
    # The most rows in one vectorized call. Default: all. Batches never depend on the workers.
    batch: int | None
    # Runs the calls. With processes, the function must be one that pickle can send.
    executor: Executor | None
    # Sees every generation. Save it, and pass it as `resume` with the same options, to go on from there.
    on_generation: Callable[[Generation], object] | None
    resume: Generation | None


def maximize(function: Function, space: Space, **options: Unpack[Options]) -> Result:
    """The values in `space` for which `function` is greatest. NaN is the worst score. Ctrl-C keeps the best."""
    return _Search(function, space, 1.0, options).run()


def minimize(function: Function, space: Space, **options: Unpack[Options]) -> Result:
    """As `maximize`, for a cost."""
    return _Search(function, space, -1.0, options).run()


class _Search:
    def __init__(self, function: Function, space: Space, sign: float, options: Options) -> None:
        if unknown := sorted(options.keys() - Options.__annotations__.keys()):
            raise TypeError(f"unknown option {unknown[0]!r}; the options are {', '.join(Options.__annotations__)}")
        self._function, self._space, self._sign, self._options = function, space, sign, options
        self._method = options.get("method", GA())
        self._state = options.get("resume")
        self._evaluations = self._state.evaluations if self._state else 0
        if self._state and self._state.genes.shape[1] != space.length:
            raise InputError("the search to resume has other genes than this one")

    def run(self) -> Result:
        stop = self._options.get("stop", Stop())
        if stop.target is not None:
            stop = replace(stop, target=self._sign * stop.target)
        began = time.monotonic()
        try:
            state = self._state or self._first()
            while not (reason := stop.reason(state, time.monotonic() - began)):
                state = self._record(*self._method.advance(self._space, state, self._score, self._rng()))
        except KeyboardInterrupt:
            if self._state is None:
                raise
            state, reason = self._state, "interrupted"
        history = tuple(self._sign * fitness for fitness in state.history)
        return Result(self._space.decode(state.best_genes), history[-1], history, reason, state)

    def _rng(self) -> Generator:
        return np.random.default_rng([self._options.get("seed", 0), len(self._state.history) if self._state else 0])

    def _first(self) -> Generation:
        space, rng, start = self._space, self._rng(), self._options.get("start")
        given = np.empty((0, len(space.low))) if start is None else np.atleast_2d(np.asarray(start, dtype=float))
        if given.shape[1:] != space.low.shape or len(given) > self._method.population:
            raise InputError(f"start with at most {self._method.population} rows of {len(space.low)} values each")
        genes = space.encode(given)
        places = self._method.population - len(genes)
        near = (
            genes[np.arange(int(places * self._options.get("near_start", 0.5))) % len(genes)] if len(genes) else genes
        )
        mutants = space.mutate(near, rng.random(near.shape) < rng.uniform(0.1, 0.9, (len(near), 1)), rng)
        genes = np.vstack([genes, mutants, space.random(places - len(mutants), rng)])
        fitness = self._score(genes)
        return self._record(genes, fitness, self._method.begin(space, genes, fitness, rng))

    def _record(self, genes: Floats, fitness: Floats, memory: Memory) -> Generation:
        last, fittest = self._state, int(fitness.argmax())
        best_genes, best = genes[fittest], float(fitness[fittest])
        if last and last.best_fitness >= best:
            best_genes, best = last.best_genes, last.best_fitness
        history = (*(last.history if last else ()), best)
        self._state = Generation(genes, fitness, memory, best_genes, history, self._evaluations)
        if report := self._options.get("on_generation"):
            report(self._state)
        return self._state

    def _score(self, genes: Floats) -> Floats:
        if not len(genes):
            return np.empty(0)
        values = self._space.decode(genes).copy()
        size = self._options.get("batch") or len(values)
        calls = np.array_split(values, math.ceil(len(values) / size)) if self._options.get("vectorized") else values
        executor = self._options.get("executor")
        results = executor.map(self._function, list(calls)) if executor else map(self._function, calls)
        scores = self._sign * np.concatenate([np.asarray(result, dtype=float).ravel() for result in results])
        if len(scores) != len(genes):
            raise InputError(f"the function must return one number per chromosome: {len(genes)}, not {len(scores)}")
        self._evaluations += len(genes)
        return np.where(np.isnan(scores), -np.inf, scores)
