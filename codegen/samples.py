"""Seeded rows of input counts, for profiling and for the self-test."""

from collections.abc import Sequence

import numpy as np

from fuzzyforge.codegen.interface import Field
from fuzzyforge.tuner.arrays import Ints


def sample_rows(fields: Sequence[Field], ordinary: int, on_edges: int, seed: int = 0) -> Ints:
    """Rows spread evenly over the inputs' ranges, then rows on their edges."""
    random = np.random.default_rng(seed)
    return np.vstack([_even_rows(fields, ordinary, random), _edge_rows(fields, on_edges, random)])


def sample_steps(sensor: Field, ordinary: int, on_edges: int, seed: int = 0) -> Ints:
    """Set-points that change every twelfth step, with a measurement that follows them, then rows on edges."""
    random = np.random.default_rng(seed)
    levels = _even_rows([sensor], ordinary // 12 + 2, random)[:, 0]
    stage, age = np.divmod(np.arange(ordinary), 12)
    setpoints = levels[stage + 1]
    measurements = setpoints + (levels[stage] - setpoints) // 2**age
    return np.vstack([np.column_stack([setpoints, measurements]), _edge_rows([sensor, sensor], on_edges, random)])


def _even_rows(fields: Sequence[Field], count: int, random: np.random.Generator) -> Ints:
    return np.column_stack([random.integers(field.raw_min, field.raw_max + 1, count) for field in fields])


def _edge_rows(fields: Sequence[Field], count: int, random: np.random.Generator) -> Ints:
    """On and beside breakpoints, and at the ends of the ranges and of the C types.

    The first half has an edge in every column. In the second, half of the cells are ordinary values.
    """
    edges = np.column_stack([random.permutation(np.resize(_edges(field, random), count)) for field in fields])
    is_ordinary = random.random(edges.shape) < 0.5
    is_ordinary[: count // 2] = False
    return np.where(is_ordinary, _even_rows(fields, count, random), edges)


def _edges(field: Field, random: np.random.Generator) -> Ints:
    """The extremes come first, so that a short sample has them."""
    near_marks = field.to_counts(np.array([field.low, field.high, *field.marks]))[:, None] + (-1, 0, 1)
    extremes = [field.raw_min, field.raw_max, *field.limits]
    return np.concatenate([extremes, random.permutation(np.unique(near_marks.clip(*field.limits)))])
