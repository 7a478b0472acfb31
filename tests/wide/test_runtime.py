"""The general kernel's primitives against exact fractions, at both word widths."""

import math
import random
from fractions import Fraction

import cffi
import pytest
from support import ROOT, require_tool, run_tool

BIAS = 0x4000
HEADERS = ["ff_wide_word.h", "ff_wide.h", "ff_wide_logic.h", "ff_wide_curve.h", "ff_wide_sample.h"]
# Each becomes `uint64_t NAME(uint64_t a, uint64_t b, uint64_t c)`.
CALLS = {
    **dict.fromkeys(("add", "subtract", "multiply", "divide", "quotient", "log_odds"), "a, b"),
    **dict.fromkeys(("probabilistic_or", "einstein_and", "einstein_or", "bounded_and", "bounded_or"), "a, b"),
    **dict.fromkeys(("scale", "scale_signed", "times", "shift_down", "number"), "a, b"),
    **dict.fromkeys(("root", "fraction", "exp2"), "a"),
    "between": "a, b, c",
}
MEANS = """
uint64_t mean(const uint64_t *weights, const uint64_t *places, int count) {
    ff_sums_t sums;
    ff_wide_start(&sums);
    for (int index = 0; index < count; index++) { ff_wide_weigh(&sums, weights[index], places[index]); }
    return ff_wide_mean(&sums);
}
"""


class Runtime:
    def __init__(self, bits, folder):
        self.bits = bits
        source = "".join(f'#include "{header}"\n' for header in (f"ff_wide{bits}.h", *HEADERS))
        heads = {name: f"uint64_t call_{name}(uint64_t a, uint64_t b, uint64_t c)" for name in CALLS}
        source += "".join(f"{heads[name]} {{ return ff_wide_{name}({given}); }}\n" for name, given in CALLS.items())
        (folder / "calls.c").write_text(source + MEANS)
        run_tool("cc", "-O1", "-shared", "-fPIC", f"-I{ROOT / 'c_runtime'}", "calls.c", "-o", "calls.so", cwd=folder)
        ffi = cffi.FFI()
        ffi.cdef(";".join(heads.values()) + "; uint64_t mean(const uint64_t *, const uint64_t *, int);")
        self.library = ffi.dlopen(str(folder / "calls.so"))

    def __call__(self, name, *arguments):
        return getattr(self.library, f"call_{name}")(*(*arguments, 0, 0)[:3])

    def value(self, number):
        exponent, mantissa = divmod(number, 2**self.bits)
        assert number == 0 or mantissa >> self.bits - 1
        return mantissa * Fraction(2) ** (exponent - BIAS - self.bits + 1) if number else Fraction(0)

    def degrees(self, count, seed):
        """Zero, one, their neighbours, and numbers below one of every size."""
        generator, top = random.Random(seed), 1 << self.bits - 1
        numbers = [0, BIAS << self.bits | top, (BIAS << self.bits) - 1, (BIAS - 1) << self.bits | top]
        for _ in range(count):
            exponent = BIAS - generator.choice([1, 1, 2, 3, generator.randint(1, 40), generator.randint(1, 1000)])
            numbers.append(exponent << self.bits | top | generator.randrange(top))
        return numbers

    def integers(self, words, count, seed):
        generator, limit = random.Random(seed), 2 ** (words * self.bits)
        edges = [0, 1, limit // 2 - 1, limit // 2, limit - 1]
        return edges + [generator.randrange(limit) >> generator.choice([0, 0, 5, 13]) for _ in range(count)]


@pytest.fixture(scope="module", params=[16, 32])
def runtime(request, tmp_path_factory):
    require_tool("cc")
    return Runtime(request.param, tmp_path_factory.mktemp("runtime"))


@pytest.mark.parametrize(
    ("name", "exact", "roundings"),
    [
        ("add", lambda a, b: a + b, 1),
        ("subtract", lambda a, b: max(a - b, 0), 1),
        ("multiply", lambda a, b: a * b, 1),
        ("divide", lambda a, b: a / b if b else None, 1),
        ("bounded_or", lambda a, b: min(a + b, 1), 1),
        ("bounded_and", lambda a, b: a + b - 1 if a + b - 1 >= 2**-26 else 0, 1),
        ("probabilistic_or", lambda a, b: a + b - a * b, 3),
        ("einstein_and", lambda a, b: a * b / (2 - a - b + a * b), 5),
        ("einstein_or", lambda a, b: (a + b) / (1 + a * b), 4),
    ],
)
def test_operators_keep_their_relative_precision(runtime, name, exact, roundings):
    for a in runtime.degrees(40, 1):
        for b in runtime.degrees(40, 2):
            if (expected := exact(runtime.value(a), runtime.value(b))) is not None:
                error = abs(runtime.value(runtime(name, a, b)) - expected)
                assert error <= expected * Fraction(1001 * roundings, 1000 * 2**runtime.bits), (a, b)


def test_a_root_is_rounded_to_the_nearest(runtime):
    for a in runtime.degrees(500, 3):
        assert abs(runtime.value(runtime("root", a)) ** 2 - runtime.value(a)) <= runtime.value(a) / 2 ** (
            runtime.bits - 1
        )


def test_a_product_that_underflows_is_zero(runtime):
    faint = 0x2000 << runtime.bits | 1 << runtime.bits - 1
    assert runtime("multiply", faint, faint) == 0


def test_fixed_point_becomes_the_nearest_number(runtime):
    for value in runtime.integers(2, 500, 4):
        expected = Fraction(value, 2 ** (2 * runtime.bits - 1))
        assert abs(runtime.value(runtime("number", value, BIAS)) - expected) <= expected / 2**runtime.bits


def test_a_fraction_is_rounded_and_saturated(runtime):
    for a in runtime.degrees(500, 5):
        nearest = math.floor(runtime.value(a) * 2**runtime.bits + Fraction(1, 2))
        assert runtime("fraction", a) == min(nearest, 2**runtime.bits - 1)


def test_word_arithmetic_is_exact(runtime):
    bits, modulus = runtime.bits, 4**runtime.bits
    for value in runtime.integers(2, 30, 6):
        signed = value - modulus * (value >= modulus // 2)
        for word in runtime.integers(1, 30, 7):
            assert runtime("scale", value, word) == value * word >> bits
            assert runtime("scale_signed", value, word) == (signed * word >> bits) % modulus
            assert runtime("times", value, word) == value * word % modulus
        for shift in (*range(2 * bits + 2), 255, 256, 65535):
            assert runtime("shift_down", value, shift) == value >> shift


def test_quotients_and_places_between_are_rounded_to_the_nearest(runtime):
    unit = 2**runtime.bits
    for one in runtime.integers(2, 30, 8):
        for other in runtime.integers(2, 30, 9):
            part, whole = sorted((one // 2, other // 2))
            if whole:
                assert runtime("quotient", part, whole) == min((2 * part * unit + whole) // (2 * whole), unit - 1)
            start, end, share = one % unit, other % unit, one // unit
            assert abs(runtime("between", start, end, share) - start - Fraction((end - start) * share, unit)) <= 0.5


def test_powers_and_logarithms(runtime):
    unit = 2**runtime.bits
    for word in runtime.integers(1, 300, 10):
        power = runtime.value(runtime("exp2", (2048 - 700) * unit + word)) * 2**700
        assert float(power) == pytest.approx(2 ** (word / unit), rel=1.3 / unit)
    octave = unit >> 11
    for strength, doubt in zip(runtime.degrees(300, 11)[1:], runtime.degrees(300, 12)[1:], strict=True):
        expected = min(math.log2(runtime.value(strength)) - math.log2(runtime.value(doubt)), 64)
        assert runtime("log_odds", strength, doubt) == pytest.approx((1024 + expected) * octave - 0.5, rel=0, abs=0.51)


@pytest.mark.parametrize("count", [1, 2, 30, 3000])
def test_the_mean_of_any_number_of_weights_cannot_overflow(runtime, count):
    for seed in range(10):
        weights, places = runtime.degrees(count, seed)[-count:], runtime.integers(1, count, seed)[-count:]
        values = [float(runtime.value(weight) / runtime.value(max(weights))) for weight in weights]
        expected = math.fsum(map(float.__mul__, values, map(float, places))) / math.fsum(values)
        assert runtime.library.mean(weights, places, count) == pytest.approx(expected, rel=0, abs=1)
