"""The genetic algorithm: selection, crossover, mutation and elitism."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.search.generation import Generation, Memory, Score
from fuzzyforge.tuner.search.spaces import Space

SELECTIONS = ("tournament", "roulette", "cutoff")


def relative_fitness(fitness: Floats) -> Floats:
    """Each fitness over the mean. Where some are negative, they are first measured from the lowest."""
    alive = np.isfinite(fitness)
    shares = np.where(alive, fitness - fitness[alive].min(initial=0.0), 0.0)
    return shares / shares.mean() if shares.any() else np.ones(len(fitness))


def cutoff_copies(fitness: Floats, cutoff: float) -> Ints:
    """A chromosome whose relative fitness is below the cutoff is dropped, and the fittest get the freed places."""
    order = np.argsort(-fitness, kind="stable")
    kept = order[: max(int((relative_fitness(fitness) >= cutoff).sum()), 1)]
    return np.bincount(np.resize(kept, len(fitness)), minlength=len(fitness))


@dataclass(frozen=True, kw_only=True)
class GA:
    population: int = 50
    selection: str = "tournament"
    # The probability that a pair of parents is crossed.
    crossover: float = 0.8
    # The probability that a gene mutates. None is 1.5 genes a chromosome, and at most one gene in four.
    mutation: float | None = None
    # How many of the fittest pass on unchanged.
    elite: int = 1
    tournament: int = 3
    cutoff: float = 0.75

    def __post_init__(self) -> None:
        if self.selection not in SELECTIONS:
            raise InputError(f'the selection cannot be "{self.selection}"; use one of {", ".join(SELECTIONS)}')
        if self.population < 2 or self.tournament < 1 or not 0 <= self.elite < self.population:
            raise InputError("a GA needs a population of at least 2, a smaller elite, and a tournament of at least 1")
        if not (0 <= self.crossover <= 1 and 0 <= (self.mutation or 0) <= 1):
            raise InputError("the probabilities of crossover and mutation must be between 0 and 1")

    def copies(self, fitness: Floats, rng: Generator) -> Ints:
        """How many places each chromosome gets among the parents."""
        count = len(fitness)
        if self.selection == "cutoff":
            return cutoff_copies(fitness, self.cutoff)
        if self.selection == "roulette":
            return np.bincount(rng.choice(count, count, p=relative_fitness(fitness) / count), minlength=count)
        entrants = rng.integers(count, size=(count, self.tournament))
        return np.bincount(entrants[np.arange(count), fitness[entrants].argmax(axis=1)], minlength=count)

    def begin(self, space: Space, genes: Floats, fitness: Floats, rng: Generator) -> Memory:
        return {"copies": self.copies(fitness, rng).astype(float)}

    def advance(self, space: Space, last: Generation, score: Score, rng: Generator) -> tuple[Floats, Floats, Memory]:
        count = len(last.genes)
        parents = rng.permutation(np.repeat(np.arange(count), last.memory["copies"].astype(int)))
        genes = self._crossed(space, last.genes[parents], rng)
        rate = min(1.5 / max(space.length, 1), 0.25) if self.mutation is None else self.mutation
        genes = space.mutate(genes, rng.random(genes.shape) < rate, rng)
        parents[: self.elite] = np.argsort(-last.fitness, kind="stable")[: self.elite]
        genes[: self.elite] = last.genes[parents[: self.elite]]
        fitness = last.fitness[parents]
        changed = (genes != last.genes[parents]).any(axis=1)
        fitness[changed] = score(genes[changed])
        return genes, fitness, self.begin(space, genes, fitness, rng)

    def _crossed(self, space: Space, parents: Floats, rng: Generator) -> Floats:
        pairs = 2 * np.flatnonzero(rng.random(len(parents) // 2) < self.crossover)
        children = parents.copy()
        children[pairs], children[pairs + 1] = space.cross(parents[pairs], parents[pairs + 1], rng)
        return children
