"""The words and numbers of c_runtime/ff_wide.h, and the C names of what works on them."""

import math
from dataclasses import dataclass

import numpy as np

from fuzzyforge.tuner.arrays import Floats

BIAS = 0x4000

AND_FUNCTIONS = {
    "min": "ff_wide_min",
    "product": "ff_wide_multiply",
    "bounded": "ff_wide_bounded_and",
    "einstein": "ff_wide_einstein_and",
}
OR_FUNCTIONS = {
    "max": "ff_wide_max",
    "probabilistic": "ff_wide_probabilistic_or",
    "bounded": "ff_wide_bounded_or",
    "einstein": "ff_wide_einstein_or",
    "sum": "ff_wide_add",
}


@dataclass(frozen=True)
class Precision:
    """The width of a word, and the relative error that a table of degrees may have before it is rounded."""

    bits: int
    table_error: float

    @property
    def word_max(self) -> int:
        return (1 << self.bits) - 1

    @property
    def word_bytes(self) -> int:
        return self.bits // 8

    def number(self, value: float) -> int:
        if value == 0:
            return 0
        fraction, exponent = math.frexp(value)
        mantissa = round(math.ldexp(fraction, self.bits))
        # A mantissa that rounds up to 2^bits carries into the exponent.
        return ((exponent - 1 + BIAS) << self.bits) + mantissa | 1 << self.bits - 1

    def rounded(self, values: Floats) -> Floats:
        """The nearest values that numbers hold."""
        fractions, exponents = np.frexp(values)
        nearest: Floats = np.ldexp(np.rint(np.ldexp(fractions, self.bits)), exponents - self.bits)
        return nearest

    def literal(self, value: float) -> str:
        return "FF_ONE" if value == 1 else f"0x{self.number(value):X}u" if value else "0u"

    def word(self, value: float) -> int:
        return min(max(round(value), 0), self.word_max)


@dataclass(frozen=True)
class Unsigned:
    """The narrowest unsigned type that holds `largest`."""

    largest: int

    @property
    def size(self) -> int:
        return 1 if self.largest < 2**8 else 2 if self.largest < 2**16 else 4

    @property
    def type(self) -> str:
        return f"uint{8 * self.size}_t"

    @property
    def read(self) -> str:
        return f"FF_READ_U{8 * self.size}"
