"""Fits a function of a word with polynomial pieces, to a relative error. Zero stays exactly zero."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fuzzyforge.codegen.wide.numbers import BIAS, Precision
from fuzzyforge.tuner.arrays import Floats, Ints

# From words to the values there, and to the rounding noise in those values.
Function = Callable[[Ints], tuple[Floats, Floats]]

LOGARITHMIC = 0
LOG_OFFSET = 2048
_SPREAD = (1 - np.cos(np.linspace(0, np.pi, 33))) / 2
_DOUBLINGS = 2 ** np.arange(32)


@dataclass(frozen=True)
class Piece:
    """An ff_piece_t, with its ff_bend_t. The coefficients run from the constant up."""

    start: int
    end: int
    stretch: int
    exponent: int
    coefficients: tuple[int, ...]

    @property
    def is_zero(self) -> bool:
        return not any(self.coefficients)


@dataclass(frozen=True)
class _Probes:
    at: Ints
    values: Floats
    noise: Floats

    def __add__(self, other: "_Probes") -> "_Probes":
        return _Probes(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


class Fitter:
    def __init__(self, function: Function, is_straight: bool, precision: Precision) -> None:
        self._function, self._order, self._precision = function, 1 if is_straight else 3, precision

    def pieces(self, last: int, breaks: Iterable[float]) -> Iterator[Piece]:
        """They cover 0..last. A word that lies on a break may have a value of its own."""
        cuts = {cut for at in breaks if 0 <= at <= last for cut in (math.ceil(at), math.floor(at) + 1)}
        parts = (
            part for start, stop in pairwise(sorted({0, last + 1, *cuts})) for part in self._halved(start, stop - 1)
        )
        piece, probes = next(parts)
        for following, more in parts:
            if merged := self._fit(probes + more):
                piece, probes = merged, probes + more
            else:
                yield piece
                piece, probes = following, more
        yield piece

    def _halved(self, start: int, end: int) -> Iterator[tuple[Piece, _Probes]]:
        length = end - start
        near = _DOUBLINGS[: length.bit_length()]
        spread = np.arange(length + 1) if length < 64 else np.rint(length * _SPREAD).astype(np.int64)
        at = start + np.unique(np.concatenate([spread, near, length - near]))
        probes = _Probes(at, *self._function(at))
        if piece := self._fit(probes):
            yield piece, probes
        else:
            yield from self._halved(start, (start + end) // 2)
            yield from self._halved((start + end) // 2 + 1, end)

    def _fit(self, probes: _Probes) -> Piece | None:
        start, end, values = int(probes.at[0]), int(probes.at[-1]), probes.values
        if not values.all():
            return None if values.any() else Piece(start, end, 0, BIAS, (0, 0, 0, 0))
        stretch = self._precision.word_max // (end - start) if end > start else 0
        along = np.ldexp((probes.at - start) * float(stretch), -self._precision.bits)
        powers = np.vander(along, min(self._order + 1, len(along)), increasing=True)
        # A degree of 1 stays 1, so that rules which tie there still tie.
        share = np.where(values == 1, 2.0 ** -(self._precision.bits + 2), self._precision.table_error)
        allowed = np.minimum(share + probes.noise / values, 0.5)
        found = self._linear(powers, values, allowed)
        if found is None and self._order > 1:
            found = self._logarithmic(powers, values, allowed)
        return found and Piece(start, end, stretch, found[0], (*found[1], 0, 0, 0)[:4])

    def _linear(self, powers: Floats, values: Floats, allowed: Floats) -> tuple[int, list[int]] | None:
        top, bits = math.frexp(values.max())[1], 2 * self._precision.bits
        scaled = np.ldexp(values, -top)
        if scaled.min() < 2.0**-40:
            return None
        # The places themselves are rounded, which shows beside a foot.
        slack = scaled * np.minimum(allowed + 1e-12 / scaled, 0.5)
        if (fitted := _best_fit(powers, scaled, slack)) is None:
            return None
        spare = math.frexp(max(np.abs(fitted[1:]).sum(), scaled.max() * (1 + allowed.max())) * 1.001)[1]
        unit = 2.0 ** (spare + 1 - bits)
        # Each step of Horner's rule rounds down by less than a unit, so the constant starts halfway up.
        steps = len(fitted) - 1
        coefficients = np.rint(fitted / unit)
        error = np.abs(powers @ coefficients * unit - scaled) + (steps - steps // 2) * unit
        coefficients[0] += steps // 2
        return (BIAS + top + spare, [int(each) for each in coefficients]) if (error <= slack).all() else None

    def _logarithmic(self, powers: Floats, values: Floats, allowed: Floats) -> tuple[int, list[int]] | None:
        fitted = _best_fit(powers, np.log2(values), np.log2(1 + allowed))
        if fitted is None or np.abs(fitted[1:]).sum() >= 2**13:
            return None
        constant, *others = (round(math.ldexp(each, self._precision.bits + 2)) for each in fitted)
        # Three units make up, on average, for rounding down in Horner's rule and in dropping two bits.
        return LOGARITHMIC, [constant + (LOG_OFFSET << self._precision.bits + 2) + 3, *others]


def _best_fit(powers: Floats, targets: Floats, slack: Floats) -> Floats | None:
    """Coefficients that stay within `slack`: least squares, reweighted towards the worst points if that is near."""
    if (targets == targets[0]).all():
        return targets[:1] if powers.shape[1] == 1 else np.append(targets[0], np.zeros(powers.shape[1] - 1))
    weights = 1 / slack
    for _ in range(4):
        fitted = np.linalg.lstsq(powers * weights[:, None], targets * weights, rcond=1e-15)[0].astype(float)
        excess = np.abs(powers @ fitted - targets) / slack
        if excess.max() <= 0.95:
            return fitted
        if excess.max() > 3:
            break
        weights = weights * np.sqrt(excess + 0.05)
    return None
