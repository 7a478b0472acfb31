"""A search's whole state."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzyforge.tuner.arrays import Floats

# From a population's genes to its fitness.
Score = Callable[[Floats], Floats]
# What a method carries from one generation to the next, besides the population.
Memory = Mapping[str, Floats]


@dataclass(frozen=True, eq=False)
class Generation:
    """All that is needed to go on: the random numbers follow from the seed and the generation's number.

    Higher fitness is better. Under `minimize` it is minus the cost.
    """

    genes: Floats
    fitness: Floats
    memory: Memory
    # The fittest chromosome of any generation so far.
    best_genes: Floats
    # The best fitness so far, after each generation.
    history: tuple[float, ...]
    evaluations: int

    @property
    def number(self) -> int:
        """The starting population is generation 0."""
        return len(self.history) - 1

    @property
    def best_fitness(self) -> float:
        return self.history[-1]

    def as_json(self) -> dict[str, Any]:
        """For a checkpoint. Python's `json` and `pickle` both keep every bit."""
        return {
            "genes": self.genes.tolist(),
            "fitness": self.fitness.tolist(),
            "memory": {name: values.tolist() for name, values in self.memory.items()},
            "best_genes": self.best_genes.tolist(),
            "history": list(self.history),
            "evaluations": self.evaluations,
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Generation":
        return cls(
            np.array(saved["genes"], dtype=float),
            np.array(saved["fitness"], dtype=float),
            {name: np.array(values, dtype=float) for name, values in saved["memory"].items()},
            np.array(saved["best_genes"], dtype=float),
            tuple(saved["history"]),
            saved["evaluations"],
        )
