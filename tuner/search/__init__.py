"""A genetic algorithm and a particle swarm behind one interface. They search any function."""

from fuzzyforge.tuner.search.engine import Method, Result, Stop, maximize, minimize
from fuzzyforge.tuner.search.generation import Generation
from fuzzyforge.tuner.search.genetic import GA
from fuzzyforge.tuner.search.spaces import Bits, Joined, Reals, Space, Symbols
from fuzzyforge.tuner.search.swarm import PSO

__all__ = [
    "GA",
    "PSO",
    "Bits",
    "Generation",
    "Joined",
    "Method",
    "Reals",
    "Result",
    "Space",
    "Stop",
    "Symbols",
    "maximize",
    "minimize",
]
