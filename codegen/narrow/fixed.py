"""What the 16-bit kernels share: their unit, and the step from a position to an output count."""

import math
from dataclasses import dataclass

from fuzzyforge.codegen.interface import Field
from fuzzyforge.tuner.arrays import Numbers

ONE = 1 << 16
WORD_MAX = ONE - 1


class UnfitError(Exception):
    """The controller lacks a property that this kernel needs, so a more general one must take it."""


def require(holds: object) -> None:
    if not holds:
        raise UnfitError


def word(value: float) -> int:
    nearest = round(value)
    require(0 <= nearest <= WORD_MAX)
    return nearest


@dataclass(frozen=True)
class Ruler:
    """An unsigned position along an output: count = origin + (position >> bits), with `bits` of either sign.

    Half a count is built into every position, so that the shift rounds to nearest.
    """

    field: Field
    origin: int
    bits: int
    # The positions to clamp to, where a result could pass them.
    floor: int | None
    ceiling: int | None

    @property
    def count_size(self) -> int:
        return 1 << abs(self.bits)

    def position(self, counts: Numbers) -> Numbers:
        return (counts - self.origin) * 2.0**self.bits + (1 << self.bits >> 1 if self.bits > 0 else 0)


def plan_ruler(field: Field, low: float, high: float, bits: int, slack: float, size: int = ONE) -> Ruler:
    """For results between two counts, give or take `slack` positions of rounding."""
    margin = slack / 2.0**bits
    unclamped = Ruler(field, math.floor(low - margin), bits, None, None)
    require(unclamped.position(high) + slack < size)
    floor = math.ceil((field.raw_min - unclamped.origin) * 2.0**bits) if low - margin < field.raw_min else None
    ceiling = math.floor((field.raw_max - unclamped.origin) * 2.0**bits) if high + margin > field.raw_max else None
    require((floor or 0) < size and (ceiling is None or ceiling > 0))
    require(abs(unclamped.origin) + size / 2.0**bits < 2**31 or (size > ONE and bits > 1))
    return Ruler(field, unclamped.origin, bits, floor, ceiling)


def finest_bits(low: float, high: float, slack: float, size: int = ONE) -> int:
    """The most fraction bits at which `plan_ruler` can hold the results."""
    return math.floor(math.log2((size - 2 * slack - 1) / (high - low + 1.5)))
