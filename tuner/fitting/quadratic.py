"""Least squares under linear conditions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fuzzyforge.tuner.arrays import Floats

# Conditions are on numbers of about 1.
SLACK = 1e-10


@dataclass(frozen=True, eq=False)
class Conditions:
    """Each row is the factors of x, then a number that their sum `equals`, or is `at_least`."""

    equals: Floats
    at_least: Floats

    @classmethod
    def of(cls, size: int, equals: Sequence[Floats] = (), at_least: Sequence[Floats] = ()) -> "Conditions":
        return cls(*(np.vstack([np.empty((0, size + 1)), *rows]) for rows in (equals, at_least)))

    def through(self, matrix: Floats, origin: Floats) -> "Conditions":
        """The same conditions on z, where x = origin + matrix @ z."""
        sides = (self.equals, self.at_least)
        return Conditions(*(np.column_stack([each[:, :-1] @ matrix, -_excess(each, origin)]) for each in sides))

    def hold(self, x: Floats, slack: float = SLACK) -> bool:
        return bool((abs(_excess(self.equals, x)) <= slack).all() and (_excess(self.at_least, x) >= -slack).all())


def _excess(rows: Floats, x: Floats) -> Floats:
    return rows[:, :-1] @ x - rows[:, -1]


def nearest(best: Floats, curvature: Floats, conditions: Conditions) -> Floats | None:
    """The x that meets the conditions with the least (x - best) @ curvature @ (x - best). None if no x meets them."""
    if conditions.hold(best):
        return best
    origin, freedom = best, np.eye(len(best))
    if len(conditions.equals):
        left, sizes, right = np.linalg.svd(conditions.equals[:, :-1])
        rank = int((sizes > 1e-10 * max(sizes.max(initial=0), 1)).sum())
        origin = best - right[:rank].T @ (left[:, :rank].T @ _excess(conditions.equals, best) / sizes[:rank])
        freedom = right[rank:].T
    # In these coordinates the cost is the plain distance from the origin.
    freedom = freedom @ np.linalg.inv(np.linalg.cholesky(freedom.T @ curvature @ freedom)).T
    origin = origin - freedom @ (freedom.T @ (curvature @ (origin - best)))
    step = _shortest(conditions.through(freedom, origin).at_least)
    found = origin + freedom @ step
    return found if conditions.hold(found, 1e-7) else None


def least_squares(system: Floats, conditions: Conditions, origin: Floats | float = 0.0) -> Floats | None:
    """`system` is the normal equations for x - origin, bordered by the targets."""
    curvature = system[:-1, :-1]
    return nearest(origin + np.asarray(np.linalg.solve(curvature, system[:-1, -1]), float), curvature, conditions)


def _shortest(at_least: Floats) -> Floats:
    """Lawson and Hanson's least-distance method, on the rows that have been broken so far."""
    step = np.zeros(at_least.shape[1] - 1)
    lengths = np.linalg.norm(at_least[:, :-1], axis=1)
    working = np.zeros(len(at_least), bool)
    while (broken := (_excess(at_least, step) < -SLACK) & ~working & (lengths > 1e-13)).any():
        from scipy.optimize import nnls

        working |= broken
        rows = at_least[working] / lengths[working, None]
        scale = max(rows[:, -1].max(), np.linalg.norm(step))
        rows[:, -1] /= scale
        wanted = np.append(np.zeros(len(step)), 1.0)
        residual = rows.T @ nnls(rows.T, wanted, maxiter=50 * len(rows) + 100)[0] - wanted
        if residual[-1] > -1e-14:
            break
        step = -scale * residual[:-1] / residual[-1]
    return step
