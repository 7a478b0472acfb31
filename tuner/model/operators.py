"""Every operator and hedge, by the name that it has in a controller file."""

from collections.abc import Callable, Sequence

import numpy as np

from fuzzyforge.tuner.arrays import Numbers

Operator = Callable[[Numbers, Numbers], Numbers]

CONJUNCTIONS: dict[str, Operator] = {
    "min": np.minimum,
    "product": np.multiply,
    "bounded": lambda a, b: np.maximum(a + b - 1, 0),
    "einstein": lambda a, b: a * b / (1 + (1 - a) * (1 - b)),
}
DISJUNCTIONS: dict[str, Operator] = {
    "max": np.maximum,
    "probabilistic": lambda a, b: a + b * (1 - a),
    "bounded": lambda a, b: np.minimum(a + b, 1),
    "einstein": lambda a, b: (a + b) / (1 + a * b),
    "sum": np.add,
}
IMPLICATIONS = {name: CONJUNCTIONS[name] for name in ("min", "product", "einstein")}
AGGREGATIONS = DISJUNCTIONS

HEDGES: dict[str, Callable[[Numbers], Numbers]] = {
    "not": lambda x: 1 - x,
    "very": np.square,
    "somewhat": np.sqrt,
    "extremely": lambda x: np.where(x <= 0.5, 2 * x**2, 1 - 2 * (1 - x) ** 2),
    "seldom": lambda x: np.where(x <= 0.5, np.sqrt(x / 2), 1 - np.sqrt(np.abs(1 - x) / 2)),
    "any": np.ones_like,
}


def hedge(hedges: Sequence[str], degree: Numbers) -> Numbers:
    """Applies hedges as they are spoken: `not very hot` is not(very(hot))."""
    for name in reversed(hedges):
        degree = HEDGES[name](degree)
    return degree
