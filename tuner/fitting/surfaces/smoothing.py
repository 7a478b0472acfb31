"""Least squares with a penalty on roughness, whose strengths the data choose.

Each feature's coefficient has a prior variance, in units of the noise. Its logarithm is linear in a few *traits*: which
inputs the feature uses, and how wavy it is along each. The traits' effects maximise the evidence, which is the
probability of each row given the rows before it: cross-validation at every size of fold, for one factorisation.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np

from fuzzyforge.tuner.arrays import Bools, Floats, Ints
from fuzzyforge.tuner.fitting.surfaces.waves import TREND, input_sets

# What is expected of each kind of trait's effect before any data: a mean and a standard deviation.
EXPECTED = {
    "level": (-1.0, 6.0),
    "constant": (0.0, 6.0),
    "trend": (0.0, 2.0),
    "interaction": (-2.0, 1.5),
    "waviness": (-3.5, 1.5),
    "ripple": (-0.05, 0.1),
    "input": (0.0, 2.0),
    "input waviness": (0.0, 1.5),
    "input line": (0.0, 1.0),
    "input trend": (0.0, 2.0),
    "input even": (0.0, 1.0),
    "set": (0.0, 1.5),
    "set waviness": (0.0, 0.7),
}
# Errors below this share of the output's deviation are lost in 16 bits, and not worth a byte.
NOISE_FLOOR = 1e-4
# Of the output's own. Large features that cancel on the rows would swing wildly where there are none.
LARGEST_VARIANCE = 0.1
# In units of the noise, and on top of that, or the limit would flatten a noisy table's honest slopes.
NOISY_VARIANCE = 30.0
TRUSTED_WAVE = 3
FADING = 3.0
# In standard errors.
CLEAR = 2.5
Trait = tuple[str, Hashable]


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted sums over the rows of the products of features and then targets, with each other."""

    products: Floats
    rows: float
    outputs: int

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.products + other.products, self.rows + other.rows, self.outputs)

    def penalised(self, output: int, log_variances: Floats) -> Floats:
        """The normal equations for one output, bordered by its targets."""
        count = len(log_variances)
        if self.outputs == 1:
            matrix = self.products.copy()
        else:
            kept = np.append(np.arange(count), count + output)
            matrix = self.products[np.ix_(kept, kept)]
        matrix.flat[:: count + 2] += np.append(np.exp(-log_variances) + 1e-11 * self.rows, NOISE_FLOOR**2 * self.rows)
        return matrix

    def squared_errors(self, coefficients: Floats) -> Floats:
        """Each output's mean squared error, given (output, feature) coefficients."""
        misses = np.hstack([coefficients, -np.eye(self.outputs)])
        errors: Floats = np.maximum(((misses @ self.products) * misses).sum(axis=1) / self.rows, NOISE_FLOOR**2)
        return errors

    def factor(self, output: int, log_variances: Floats) -> Floats:
        return np.asarray(np.linalg.cholesky(self.penalised(output, log_variances)), float)

    def noise(self, output: int, log_variances: Floats) -> float:
        """The variance that the evidence puts down to chance. Unlike the fit's error, overfitting does not lower it."""
        return float(self.factor(output, log_variances)[-1, -1] ** 2 / self.rows)

    def surprise(self, output: int, log_variances: Floats) -> float:
        """Minus the logarithm of the evidence."""
        return self.surprise_of(self.factor(output, log_variances), log_variances)

    def surprise_of(self, factor: Floats, log_variances: Floats) -> float:
        logs = np.log(factor.diagonal())
        return float(self.rows * (logs[-1] - np.log(self.rows) / 2) + logs[:-1].sum() + log_variances.sum() / 2)


class Traits:
    """`table` is (feature, trait)."""

    def __init__(self, orders: Ints) -> None:
        self.orders = orders
        uses, size = orders != 0, np.maximum(orders, 1)
        is_trend, waviness = orders == TREND, np.log(size)
        shared = {
            "level": np.ones(len(orders)),
            "constant": ~uses.any(axis=1),
            "trend": is_trend.any(axis=1),
            "interaction": np.maximum(uses.sum(axis=1) - 1, 0),
            "waviness": waviness.sum(axis=1),
            "ripple": (size - 1).sum(axis=1),
        }
        own = {
            "input": uses,
            "input waviness": waviness,
            "input line": orders == 1,
            "input trend": is_trend,
            "input even": uses & (orders % 2 == 0),
        }
        sets, places = np.unique(input_sets(orders), return_inverse=True)
        self._dense = np.column_stack([*shared.values(), *own.values()])
        self._places, self._waviness, self._sets = places, shared["waviness"], len(sets)
        self.names: list[Trait] = [(kind, None) for kind in shared]
        self.names += [(kind, axis) for kind in own for axis in range(orders.shape[1])]
        self.names += [(kind, inputs) for kind in ("set", "set waviness") for inputs in sets.tolist()]

    @property
    def table(self) -> Floats:
        is_in = self._places[:, None] == np.arange(self._sets)
        return np.column_stack([self._dense, is_in, is_in * self._waviness[:, None]])

    def log_variances(self, effects: Floats, ceiling: float) -> Floats:
        dense, levels, slopes = np.split(effects, [-2 * self._sets, -self._sets])
        logs = self._dense @ dense + levels[self._places] + slopes[self._places] * self._waviness
        return np.asarray(-np.logaddexp(-np.maximum(logs, -40), -ceiling))


@dataclass(frozen=True, eq=False)
class Smoothing:
    """The effects that have been learned for one output. They carry over from one layout to another."""

    learned: Mapping[Trait, float] = field(default_factory=dict)
    # The features that the rows have shown a need for, as their waves.
    proven: frozenset[tuple[int, ...]] = frozenset()
    # No log variance goes above this.
    ceiling: float = 20.0

    def effects(self, traits: Traits) -> Floats:
        return np.array([self.learned.get(name, EXPECTED[name[0]][0]) for name in traits.names])

    def log_variances(self, traits: Traits) -> Floats:
        return traits.log_variances(self.effects(traits), self.ceiling)

    def outlook(self, orders: Ints) -> Floats:
        """For features that have not been tried: their log variances, and a more wary figure to rank them by.

        Effects that were learned on a few smooth waves can promise anything of the rest, so those get no more.
        """
        calm = np.minimum(orders, TRUSTED_WAVE)
        logs, trusted = self.log_variances(Traits(orders)), self.log_variances(Traits(calm))
        fading = FADING * np.log(np.maximum(orders / TRUSTED_WAVE, 1)).sum(axis=1)
        # A new set of inputs is expected to matter less than those that have been tried.
        sets, places = np.unique(input_sets(orders), return_inverse=True)
        doubt = np.array(
            [0 if ("set", each) in self.learned else max(each.bit_count() - 2, 0) for each in sets.tolist()]
        )
        return np.minimum(logs, [trusted + 1, trusted - fading - doubt[places] * bool(self.learned)])

    def as_factors(self) -> "Smoothing":
        """Gives a feature of one input roughly what it adds to the log variance of a product that it joins."""
        learned = {trait: effect for trait, effect in self.learned.items() if not trait[0].startswith("set")}
        return Smoothing({**learned, ("level", None): learned.get(("interaction", None), EXPECTED["interaction"][0])})

    def refined(self, traits: Traits, moments: Moments, output: int, steps: int) -> "Smoothing":
        """Fisher scoring on the evidence, with steps halved until they help."""
        whole, effects = traits.table, self.effects(traits)
        means, deviations = np.array([EXPECTED[kind] for kind, _ in traits.names]).T
        noise = moments.noise(output, self.log_variances(traits))
        ceiling = float(np.log(LARGEST_VARIANCE / noise + NOISY_VARIANCE))

        def judged(effects: Floats) -> tuple[float, Floats]:
            logs = traits.log_variances(effects, ceiling)
            factor = moments.factor(output, logs)
            return moments.surprise_of(factor, logs) + (((effects - means) / deviations) ** 2).sum() / 2, factor

        score, factor = judged(effects)
        for _ in range(steps):
            logs = traits.log_variances(effects, ceiling)
            slope, curvature, is_clear = _evidence_slope(factor, logs, moments.rows)
            table = whole * -np.expm1(logs - ceiling)[:, None]
            step = np.linalg.solve(
                table.T @ curvature @ table + np.diag(deviations**-2),
                table.T @ slope - (effects - means) / deviations**2,
            )
            step *= min(1, 6 / max(abs(table @ step).max(), 1e-9))
            trials = ((tried, *judged(tried)) for tried in (effects + step / 3**shrink for shrink in range(3)))
            if (better := next((trial for trial in trials if trial[1] < score), None)) is None:
                break
            gain, (effects, score, factor) = score - better[1], better
            if gain < 0.3:
                break
        return Smoothing(
            {**self.learned, **dict(zip(traits.names, effects.tolist(), strict=True))},
            frozenset(map(tuple, traits.orders[is_clear].tolist())),
            ceiling,
        )


def _evidence_slope(factor: Floats, log_variances: Floats, rows: float) -> tuple[Floats, Floats, Bools]:
    """The log evidence's slope and expected curvature in the log variances, and which features are clearly needed."""
    root = _inverse(factor[:-1, :-1]) * np.exp(-log_variances / 2)
    # How much of each coefficient the data decide, rather than the prior.
    decided = np.eye(len(root)) - root.T @ root
    sizes = (factor[-1, :-1] @ root) ** 2 * rows / factor[-1, -1] ** 2
    shares = decided.diagonal()
    return (
        (sizes - shares) / 2,
        (decided**2 - np.outer(shares, shares) / (rows + len(root))) / 2,
        sizes > CLEAR**2 * (1 - shares),
    )


def _inverse(lower: Floats) -> Floats:
    """Of a triangular matrix, by halves. NumPy has no such routine, and SciPy takes longer to import than a fit."""
    if len(lower) <= 48:
        return np.asarray(np.linalg.inv(lower), float)
    half, inverse = len(lower) // 2, np.zeros(lower.shape)
    inverse[:half, :half], inverse[half:, half:] = _inverse(lower[:half, :half]), _inverse(lower[half:, half:])
    inverse[half:, :half] = -inverse[half:, half:] @ lower[half:, :half] @ inverse[:half, :half]
    return inverse
