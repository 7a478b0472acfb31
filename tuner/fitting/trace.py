"""One generation as the textbook tabulates it."""

from dataclasses import dataclass

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.search import Bits, Generation, Space
from fuzzyforge.tuner.search.genetic import relative_fitness

# The textbook's fitness is this, less the sum of squared errors.
FITNESS_CEILING = 1000.0


@dataclass(frozen=True, eq=False)
class GenerationTable:
    """Every field but the number has an entry per chromosome."""

    number: int
    # None unless the genes are bits.
    strings: tuple[str, ...] | None
    # What the genes stand for. For a right triangle at an end of the range, that is its base.
    values: Floats
    # (chromosome, row, output), for the first rows.
    outputs: Floats
    fitness: Floats
    relative_fitness: Floats
    # Places among the next generation's parents. None for a swarm.
    copies: tuple[int, ...] | None

    @classmethod
    def of(cls, generation: Generation, space: Space, outputs: Floats) -> "GenerationTable":
        copies = generation.memory.get("copies")
        return cls(
            generation.number,
            tuple(map(space.spell, generation.genes)) if isinstance(space, Bits) else None,
            space.decode(generation.genes),
            outputs,
            generation.fitness,
            relative_fitness(generation.fitness),
            None if copies is None else tuple(np.asarray(copies, int).tolist()),
        )
