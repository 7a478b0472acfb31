"""Between a field's counts and the words that the kernel works in."""

import math
from dataclasses import dataclass

import numpy as np

from fuzzyforge.codegen.interface import Field
from fuzzyforge.codegen.wide.numbers import Precision
from fuzzyforge.tuner.arrays import Floats, Ints, Numbers


@dataclass(frozen=True)
class Axis:
    """An input as counts above `first`. If the range ends between counts, the count beyond stands for that end."""

    field: Field

    @property
    def ends(self) -> list[float]:
        return sorted(map(self.field.position, (self.field.low, self.field.high)))

    @property
    def first(self) -> int:
        return math.floor(self.ends[0])

    @property
    def last(self) -> int:
        return math.ceil(self.ends[1])

    @property
    def length(self) -> int:
        return self.last - self.first

    def to_real(self, words: Ints) -> Floats:
        return np.clip(self.field.to_real(words + self.first), self.field.low, self.field.high)

    def word(self, real: float) -> float:
        return self.field.position(real) - self.first


@dataclass(frozen=True)
class Frame:
    """An output's places: the words from 0 to their maximum stand for `low` to `high`."""

    low: float
    high: float
    precision: Precision

    def exact_place(self, real: Numbers) -> Numbers:
        return (real - self.low) / (self.high - self.low) * self.precision.word_max

    def place(self, real: float) -> int:
        return self.precision.word(self.exact_place(real))

    def to_real(self, places: Ints) -> Floats:
        return self.low + places / self.precision.word_max * (self.high - self.low)


@dataclass(frozen=True)
class Scaling:
    """steps = (gain * place + bias) >> shift, kept within least..most. The count is `origin` plus or minus that."""

    gain: int
    bias: int
    shift: int
    least: int
    most: int
    origin: int
    is_falling: bool
    largest: int
    resting_count: int


def plan_scaling(frame: Frame, field: Field, resting_value: float, tolerance: float) -> Scaling:
    sign, bits = (1 if field.scale > 0 else -1), frame.precision.bits
    start, end = (sign * (at - field.offset) / field.scale for at in (frame.low, frame.high))
    low, high = (sign * field.position(at) for at in (field.low, field.high))
    # The output stays inside its range, unless the tolerance is too tight to spare the rest of a count.
    leeway = max(0.5 - tolerance * (high - low) / 4, 0)
    least, most = math.ceil(low - leeway), math.floor(high + leeway)
    origin = min(math.floor(start), least)
    shift = min(bits, 2 * bits - (math.ceil(end) - origin + 2).bit_length())
    gain = round(math.ldexp((end - start) / frame.precision.word_max, bits + shift))
    bias = round(math.ldexp(start - origin + 0.5, shift))
    resting = min(max(sign * int(field.to_counts(resting_value)), least), most)
    return Scaling(
        gain, bias, shift, least - origin, most - origin, sign * origin, sign < 0, gain + bias, sign * resting
    )
