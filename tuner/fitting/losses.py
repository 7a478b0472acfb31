"""The three measures of error, and the row weights that make least squares minimise each."""

import numpy as np

from fuzzyforge.tuner.arrays import Floats

# Each loss, and what its error is called.
LOSSES = {"squared": "RMSE", "absolute": "mean absolute error", "worst": "worst error"}


def error(loss: str, misses: Floats, weights: Floats) -> Floats:
    """Over the last axis, in the units of `misses`."""
    sizes = abs(misses)
    errors: Floats
    if loss == "worst":
        errors = (sizes * (weights / weights.mean())).max(axis=-1)
    elif loss == "absolute":
        errors = (sizes * weights).sum(axis=-1) / weights.sum()
    else:
        errors = np.sqrt((sizes**2 * weights).sum(axis=-1) / weights.sum())
    return errors


def reweighted(loss: str, misses: Floats, weights: Floats, last: Floats, softness: float) -> Floats:
    """The next row weights, from (row,) misses under the `last` ones. Misses below `softness` medians count alike."""
    sizes = abs(misses) + softness * np.median(abs(misses)) + 1e-12
    # For the worst error this is Lawson's iteration.
    fresh: Floats = weights / sizes if loss == "absolute" else last * sizes * weights
    return fresh * (weights.sum() / fresh.sum())
