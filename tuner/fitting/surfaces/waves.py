"""Smooth building blocks for a layout's consequents.

Along one input, wave k takes its values at the peaks from the k-th smoothest shape that there is: a constant, a line,
a parabola, and so on. A *feature* is a product of one wave per input, so it is itself a rule table. Any table is a sum
of features, but a smooth one needs few, and a penalty on roughness is simply a penalty on each feature's size.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.evaluator.degrees import Partition
from fuzzyforge.tuner.fitting.surfaces.layout import InputSet, Layout, members

# The wave that is straight in the input itself, however unevenly its peaks are spaced.
TREND = -1
ROUGHNESS_ORDER = 3


@cache
def _shapes(nodes: int) -> Floats:
    """(wave, node), each with a mean square of 1. Even waves are symmetric, and odd ones antisymmetric."""
    order = min(ROUGHNESS_ORDER, nodes)
    shapes = np.linalg.qr(np.vander(np.linspace(-1, 1, nodes), order, increasing=True))[0].T
    if nodes > order:
        shapes = np.vstack([shapes, np.linalg.svd(np.diff(np.eye(nodes), order, axis=0))[2][: nodes - order][::-1]])
    shapes = (shapes + (-1.0) ** np.arange(nodes)[:, None] * shapes[:, ::-1]) / 2
    scaled: Floats = shapes * np.where(shapes[:, -1:] < 0, -1, 1) * np.sqrt(nodes)
    return scaled


def waves(peaks: Floats, curved: bool) -> tuple[Floats, Floats]:
    """Each wave's values at peaks that run from 0 to 1, and how far it bulges midway between them."""
    shapes = _shapes(2 * len(peaks) - 1 if curved else len(peaks))
    values = np.vstack([shapes[:, ::2] if curved else shapes, np.sqrt(3) * (2 * peaks - 1)])
    bulges = np.zeros((len(values), len(peaks) - 1))
    if curved:
        bulges[:-1] = shapes[:, 1::2] - (values[:-1, :-1] + values[:-1, 1:]) / 2
    return values, bulges


def input_sets(orders: Ints) -> Ints:
    """The inputs that each feature depends on."""
    sets: Ints = (orders != 0) @ (1 << np.arange(orders.shape[1]))
    return sets


def distinct(orders: Ints) -> tuple[Ints, Ints]:
    """Where each distinct row first stands, and which of those each row is. As bytes they sort far faster."""
    keys = np.ascontiguousarray(orders, np.int8).view(f"V{orders.shape[1]}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


class Features:
    """`orders` is (feature, input): the wave along each input."""

    def __init__(self, layout: Layout, orders: Ints, axes: Sequence[int] | None = None) -> None:
        self.layout, self.orders = layout, orders
        self._axes = layout.used if axes is None else axes
        # Features share most of their factors, so each half of the inputs is multiplied out only once.
        self._halves: list[tuple[Features, Ints]] = []
        if len(self._axes) > 1:
            for half in (self._axes[: len(self._axes) // 2], self._axes[len(self._axes) // 2 :]):
                firsts, places = distinct(orders[:, half])
                self._halves.append((Features(layout, orders[firsts], half), places))

    def __len__(self) -> int:
        return len(self.orders)

    def at(self, peaks: Sequence[Floats], columns: Floats) -> Floats:
        """(feature, row), from (input, row) values between 0 and 1."""
        straight, bulge = self._parts(peaks, columns)
        return straight if bulge is None else np.add(straight, bulge, out=straight)

    def _parts(self, peaks: Sequence[Floats], columns: Floats) -> tuple[Floats, Floats | None]:
        if not self._halves:
            axis = self._axes[0]
            values, bulges = waves(peaks[axis], self.layout.is_curved(axis))
            first, (left, right) = Partition(peaks[axis][None]).window(columns[axis][None])
            values, bulges, first = values[self.orders[:, axis]], bulges[self.orders[:, axis]], first[0]
            straight = values.take(first, axis=1) * left + values.take(first + 1, axis=1) * right
            return straight, bulges.take(first, axis=1) * (4 * left * right) if self.layout.is_curved(axis) else None
        (one, one_bulge), (other, other_bulge) = (
            [None if part is None else part[places] for part in half._parts(peaks, columns)]
            for half, places in self._halves
        )
        assert one is not None and other is not None
        # Linear consequents bend the surface along one input at a time, so two bulges never multiply.
        pairs = ((one_bulge, other), (other_bulge, one))
        bent = [np.multiply(bulge, rest, out=bulge) for bulge, rest in pairs if bulge is not None]
        if len(bent) == 2:
            bent[0] += bent[1]
        return np.multiply(one, other, out=one), bent[0] if bent else None

    def table(self, coefficients: Floats, peaks: Sequence[Floats], table: InputSet, bent: int | None = None) -> Floats:
        """From (..., feature): one table's part of the sum at its peaks, or its bulges along one input."""
        sets, tables, axes = input_sets(self.orders), np.array(self.layout.tables), members(table)
        # The first table that can hold a feature takes it. They all share the constant.
        is_here = (tables[((sets[:, None] & ~tables) == 0).argmax(axis=1)] == table) | (sets == 0)
        shares = np.where(sets == 0, 1 / len(tables), 1)
        factors = [waves(peaks[axis], self.layout.is_curved(axis))[axis == bent] for axis in axes]
        values: Floats = np.zeros((*coefficients.shape[:-1], *map(len, factors)))
        values[(..., *self.orders[is_here][:, axes].T)] = (coefficients * shares)[..., is_here]
        for factor in factors:
            values = np.tensordot(values, factor, (-len(axes), 0))
        return values

    def strain(self, coefficients: Floats, peaks: Sequence[Floats]) -> float:
        """Roughly the rounding error of 16-bit interpolation, times 2^16. It grows with each table's swing."""
        total = 0.0
        for table in self.layout.tables:
            for bent in (None, *members(table & self.layout.curved)):
                values = self.table(coefficients, peaks, table, bent)
                total += np.ptp(values) * (1 + values.ndim) / 2 + (0 if bent is None else 8 * abs(values).max())
                total += sum(abs(np.diff(values, axis=axis)).max(initial=0) for axis in range(values.ndim))
        return total
