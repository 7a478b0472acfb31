"""How much each row counts while the structure and the triangles are searched."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from fuzzyforge.tuner.fitting.frame import Frame
from fuzzyforge.tuner.fitting.losses import reweighted
from fuzzyforge.tuner.fitting.rows import Rows, persistence
from fuzzyforge.tuner.fitting.surfaces.structure import StructureSearch, Trial

# A pin counts as this share of the rows.
PIN_SHARE = 0.05
LEAST_INDEPENDENCE = 0.15
# Misses below this share of the output's deviation are the fit's own, not noise.
NOISY = 0.03
REWEIGHTINGS = {"squared": 0, "absolute": 3, "worst": 1}


def with_pins(rows: Rows, frame: Frame, pins: Sequence[Mapping[str, float]]) -> Rows:
    """With heavy rows on the pins, so that the structure is one that can meet them."""
    like, weight = rows.sample(32, 0).inputs, PIN_SHARE * rows.weights.sum()
    for pin in pins:
        if all(output.name in pin for output in frame.outputs):
            stated = np.array([pin.get(each.name, np.nan) for each in frame.inputs])
            rows = Rows(
                np.vstack([rows.inputs, np.where(np.isnan(stated), like, stated)]),
                np.vstack([rows.targets, np.tile([pin[output.name] for output in frame.outputs], (len(like), 1))]),
                np.append(rows.weights, np.full(len(like), weight / len(like))),
            )
    return rows


def independence(rich: Trial, search: StructureSearch) -> float:
    """The share of its weight that each row of a log keeps, since noise that lingers tells the same thing twice."""
    misses = rich.misses(search.rows)
    likeness = max(min(map(persistence, misses)), 0) if misses.std() > NOISY else 0
    return max((1 - likeness) / (1 + likeness), LEAST_INDEPENDENCE)


def weighed(rich: Trial, search: StructureSearch, loss: str, share: float) -> Trial:
    """Weights the search's rows by `share` and towards the loss, and gives the rich fit under those weights."""
    rows = search.rows = replace(search.rows, weights=search.rows.weights * share)
    if share < 1:
        rich = search.rich(rich.surface)
    for _ in range(REWEIGHTINGS[loss]):
        misses = abs(rich.misses(rows)).sum(axis=0)
        search.rows = replace(rows, weights=reweighted(loss, misses, rows.weights, rows.weights, 1.0))
        rich = search.rich(rich.surface)
    return rich
