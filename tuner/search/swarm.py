"""Particle swarm optimisation. Particles fly among the values, and are scored at the nearest chromosome."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.search.generation import Generation, Memory, Score
from fuzzyforge.tuner.search.spaces import Space


@dataclass(frozen=True, kw_only=True)
class PSO:
    population: int = 50
    inertia: float = 0.65
    # The pull towards a particle's own best place, and towards the best of its informants.
    cognitive: float = 1.5
    social: float = 1.5
    # Particles that each one asks, drawn anew at every step. Few keep the swarm from settling on the first peak.
    informants: int = 4

    def __post_init__(self) -> None:
        if self.population < 2 or self.informants < 1:
            raise InputError("a swarm needs a population of at least 2, and at least 1 informant")

    def begin(self, space: Space, genes: Floats, fitness: Floats, rng: Generator) -> Memory:
        places = space.decode(genes)
        velocities = 0.3 * (places[rng.permutation(len(places))] - places)
        return {"places": places, "velocities": velocities, "best_places": places, "best_fitness": fitness}

    def advance(self, space: Space, last: Generation, score: Score, rng: Generator) -> tuple[Floats, Floats, Memory]:
        places, best_places, best_fitness = (last.memory[key] for key in ("places", "best_places", "best_fitness"))
        count = len(places)
        asked = np.column_stack([np.arange(count), rng.integers(count, size=(count, self.informants))])
        leaders = best_places[asked[np.arange(count), best_fitness[asked].argmax(axis=1)]]
        own, shared = rng.random((2, *places.shape))
        pull = self.cognitive * own * (best_places - places) + self.social * shared * (leaders - places)
        wanted = places + self.inertia * last.memory["velocities"] + pull
        reached = np.clip(wanted, space.low, space.high)
        genes = space.encode(reached)
        fitness = score(genes)
        memory = {
            "places": reached,
            # A particle bounces off a wall, or the swarm would stick to it.
            "velocities": np.where(reached == wanted, 1.0, -0.5) * (reached - places),
            "best_places": np.where((fitness >= best_fitness)[:, None], reached, best_places),
            "best_fitness": np.maximum(fitness, best_fitness),
        }
        return genes, fitness, memory
