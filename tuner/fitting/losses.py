"""The three measures of error, and the row weights that make least squares minimise each."""

import numpy as np

from fuzzyforge.tuner.arrays import Floats

# Each loss, and what its error is called.
LOSSES = {"squared": "RMSE", "absolute": "mean absolute error", "worst": "worst error"}


def error(loss: str, misses: Floats, weights: Floats) -> Floats:
    """Over the last axis, in the units of `misses`."""
    sizes = abs(misses)
    if loss == "worst":
        return np.asarray((sizes * (weights / weights.mean())).max(axis=-1))
    power = 1 if loss == "absolute" else 2
    return np.asarray(((sizes**power * weights).sum(axis=-1) / weights.sum()) ** (1 / power))


def reweighted(loss: str, misses: Floats, weights: Floats, last: Floats, softness: float) -> Floats:
    """The next row weights, from (row,) misses under the `last` ones. Misses below `softness` medians count alike."""
    sizes = abs(misses) + softness * np.median(abs(misses)) + 1e-12
    # For the worst error this is Lawson's iteration.
    fresh: Floats = weights / sizes if loss == "absolute" else last * sizes * weights
    fresh *= weights.sum() / fresh.sum()
    return fresh
