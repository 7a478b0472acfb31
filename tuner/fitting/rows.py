"""The rows to fit, and which of them to hold out."""

import hashlib
from dataclasses import dataclass

import numpy as np

from fuzzyforge.tuner.arrays import Bools, Floats, Ints

HOLDOUTS = ("auto", "random", "time", "none")
HELD_SHARE = 0.2
MOST_HELD = 50_000
# With fewer, an error on held-out rows would be mostly luck, and tuning could not spare them.
FEWEST_TO_SPLIT = 30


@dataclass(frozen=True, eq=False)
class Rows:
    """`inputs` is (row, input) and `targets` is (row, output)."""

    inputs: Floats
    targets: Floats
    weights: Floats
    # The table had a clock or a row count.
    has_clock: bool = False

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: Bools | Ints | slice) -> "Rows":
        return Rows(self.inputs[rows], self.targets[rows], self.weights[rows], self.has_clock)

    @property
    def digest(self) -> str:
        """Of the numbers, so that it does not depend on how the file spells them."""
        digest = hashlib.sha256()
        for values in (self.inputs, self.targets, self.weights):
            digest.update(np.ascontiguousarray(values, "<f8").data)
        return f"sha256:{digest.hexdigest()}"

    def sample(self, most: int, seed: int) -> "Rows":
        if len(self) <= most:
            return self
        return self[np.sort(np.random.default_rng([seed, 1]).choice(len(self), most, replace=False))]


def persistence(series: Floats) -> float:
    """The correlation of each value with the next. A few wild values do not count."""
    calm = np.clip(series, *np.quantile(series, [0.02, 0.98]))
    centred = calm - calm.mean()
    return float(centred[1:] @ centred[:-1] / (centred @ centred or 1))


def is_sweep(rows: Rows) -> bool:
    """A column mostly steps one way, as in a sorted table or a grid, so the last rows are unlike the rest."""
    steps = (np.sign(np.diff(column)) for column in (*rows.inputs.T, *rows.targets.T))
    return any(abs(each.sum()) >= 0.6 * np.count_nonzero(each) > 4.5 for each in steps)


def is_log(rows: Rows) -> bool:
    """Each row is much like the one before, and not because the table is a sweep."""
    if len(rows) < FEWEST_TO_SPLIT or is_sweep(rows):
        return False
    wanders = [persistence(column) > 0.7 and np.ptp(np.sign(np.diff(column))) == 2 for column in rows.inputs.T]
    return any(wanders) and any(persistence(column) > 0.5 for column in rows.targets.T)


def is_forecast(rows: Rows) -> bool:
    """An input is an earlier value of an output, so the table models a process, not whoever controls it."""
    head = rows[:500]
    return any(
        np.array_equal(column[lag:], target[:-lag])
        for lag in range(1, min(len(head) // 4, 50))
        for column in head.inputs.T
        for target in head.targets.T
    )


def held_out(rows: Rows, holdout: str, seed: int) -> Bools:
    held = np.zeros(len(rows), bool)
    count = min(round(HELD_SHARE * len(rows)), MOST_HELD)
    if holdout == "time":
        held[len(rows) - count :] = True
    elif holdout == "random":
        held[np.random.default_rng([seed, 0]).choice(len(rows), count, replace=False)] = True
    return held
