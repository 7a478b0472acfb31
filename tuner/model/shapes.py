"""Every membership function. Parameters broadcast, so one call can serve a whole population."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fuzzyforge.tuner.arrays import Numbers

# How a parameter follows its variable's axis: as a place, a length, one over a length, or not at all.
Role = Literal["position", "width", "rate", "pure"]
Corners = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Shape:
    parameters: dict[str, Role]
    degree: Callable[..., Numbers]
    # The corners of a piecewise-linear shape, left to right. It holds its end values beyond them.
    corners: Callable[..., Corners] | None = None
    # Where a curve peaks, bends, ends or changes its formula.
    landmarks: Callable[..., Sequence[float]] | None = None
    # Where a monotone curve reaches a degree.
    inverse: Callable[..., Numbers] | None = None
    ordered: bool = False
    # The parameters repeat, for any number of points.
    repeats: bool = False


def _trapezoid(x: Numbers, a: Numbers, b: Numbers, c: Numbers, d: Numbers) -> Numbers:
    # On a vertical edge the ratio is 0/0. fmin skips that NaN, which leaves degree 1 at the edge.
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.maximum(np.fmin(np.fmin((x - a) / (b - a), (d - x) / (d - c)), 1.0), 0.0)


def _ramp(x: Numbers, start: Numbers, end: Numbers) -> Numbers:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.maximum(np.fmin((x - start) / (end - start), 1.0), 0.0)


def _points(x: Numbers, *flat: Numbers) -> Numbers:
    xs, ys = flat[0::2], flat[1::2]
    degree: Numbers = np.where(x < xs[0], ys[0], ys[-1])
    for left, right, low, high in zip(xs, xs[1:], ys, ys[1:], strict=False):
        along = _ramp(x, left, right)
        degree = np.where((left < x) & (x < right), low * (1 - along) + high * along, degree)
    # A vertical edge takes its higher end.
    on_point: Numbers = -1.0
    for at, value in zip(xs, ys, strict=True):
        on_point = np.maximum(on_point, np.where(x == at, value, -1.0))
    return np.where(on_point >= 0, on_point, degree)


def _gaussian(x: Numbers, mean: Numbers, sigma: Numbers) -> Numbers:
    return np.exp(-0.5 * ((x - mean) / sigma) ** 2)


def _gaussian_pair(x: Numbers, mean1: Numbers, sigma1: Numbers, mean2: Numbers, sigma2: Numbers) -> Numbers:
    return _gaussian(np.minimum(x, mean1), mean1, sigma1) * _gaussian(np.maximum(x, mean2), mean2, sigma2)


def _bell(x: Numbers, centre: Numbers, width: Numbers, slope: Numbers) -> Numbers:
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / (1 + np.abs((x - centre) / width) ** (2 * slope))


def _sigmoid(x: Numbers, inflection: Numbers, slope: Numbers) -> Numbers:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-slope * (x - inflection)))


def _sigmoid_difference(x: Numbers, c1: Numbers, a1: Numbers, c2: Numbers, a2: Numbers) -> Numbers:
    first, second = _sigmoid(x, c1, a1), _sigmoid(x, c2, a2)
    # Near 1 the difference would lose its digits, so it is taken between the complements.
    return np.abs(np.where(first + second > 1, _sigmoid(x, c1, -a1) - _sigmoid(x, c2, -a2), first - second))


def _sigmoid_inverse(degree: Numbers, inflection: Numbers, slope: Numbers) -> Numbers:
    # A sigmoid never reaches 1, and nearer than this a double has two digits left of the difference.
    reached = np.minimum(degree, 1 - 2.0**-45)
    return inflection + (np.log(reached) - np.log1p(-reached)) / slope


def _sigmoid_landmarks(*flat: float) -> list[float]:
    pairs = zip(flat[0::2], flat[1::2], strict=True)
    return [at + step / slope for at, slope in pairs for step in (-8, -4, -2, 0, 2, 4, 8)]


def _smooth_step(along: Numbers) -> Numbers:
    return np.where(along <= 0.5, 2 * along**2, 1 - 2 * (1 - along) ** 2)


def _smooth_step_inverse(degree: Numbers) -> Numbers:
    return np.where(degree <= 0.5, np.sqrt(degree / 2), 1 - np.sqrt((1 - degree) / 2))


def _s(x: Numbers, start: Numbers, end: Numbers) -> Numbers:
    return _smooth_step(_ramp(x, start, end))


def _z(x: Numbers, start: Numbers, end: Numbers) -> Numbers:
    return _s(-x, -end, -start)


def _concave(x: Numbers, inflection: Numbers, end: Numbers) -> Numbers:
    return 1 / (1 + np.maximum((end - x) / (end - inflection), 0))


def _concave_inverse(degree: Numbers, inflection: Numbers, end: Numbers) -> Numbers:
    with np.errstate(over="ignore"):
        return end - (end - inflection) * (1 / degree - 1)


def _cosine(x: Numbers, centre: Numbers, width: Numbers) -> Numbers:
    return np.sin(np.pi * np.maximum(0.5 - np.abs((x - centre) / width), 0)) ** 2


def _quarter_circle(along: Numbers) -> Numbers:
    return np.sqrt(along * (2 - along))


def _around(*flat: float) -> list[float]:
    pairs = zip(flat[0::2], flat[1::2], strict=True)
    return [centre + step * width for centre, width in pairs for step in (-4, -2, -1, 0, 1, 2, 4)]


def _ends_and_middles(*flat: float) -> list[float]:
    pairs = zip(flat[0::2], flat[1::2], strict=True)
    return [at for start, end in pairs for at in (start, (start + end) / 2, end)]


def _positions(*names: str) -> dict[str, Role]:
    return dict.fromkeys(names, "position")


_SIGMOID_PAIR: dict[str, Role] = {
    "inflection1": "position",
    "slope1": "rate",
    "inflection2": "position",
    "slope2": "rate",
}

SHAPES: dict[str, Shape] = {
    "triangle": Shape(
        _positions("a", "b", "c"),
        lambda x, a, b, c: _trapezoid(x, a, b, b, c),
        corners=lambda a, b, c: [(a, 0), (b, 1), (b, 1), (c, 0)],
        ordered=True,
    ),
    "trapezoid": Shape(
        _positions("a", "b", "c", "d"),
        _trapezoid,
        corners=lambda a, b, c, d: [(a, 0), (b, 1), (c, 1), (d, 0)],
        ordered=True,
    ),
    "singleton": Shape(
        _positions("at"),
        lambda x, at: np.where(x == at, 1.0, 0.0),
        corners=lambda at: [(at, 0), (at, 1), (at, 1), (at, 0)],
    ),
    "ramp": Shape(_positions("start", "end"), _ramp, corners=lambda start, end: sorted([(start, 0), (end, 1)])),
    "points": Shape(
        {"x": "position", "degree": "pure"},
        _points,
        corners=lambda *flat: list(zip(flat[0::2], flat[1::2], strict=True)),
        ordered=True,
        repeats=True,
    ),
    "gaussian": Shape({"mean": "position", "sigma": "width"}, _gaussian, landmarks=_around),
    "gaussian_pair": Shape(
        {"mean1": "position", "sigma1": "width", "mean2": "position", "sigma2": "width"},
        _gaussian_pair,
        landmarks=_around,
    ),
    "bell": Shape(
        {"centre": "position", "width": "width", "slope": "pure"},
        _bell,
        landmarks=lambda centre, width, slope: _around(centre, width),
    ),
    "sigmoid": Shape(
        {"inflection": "position", "slope": "rate"},
        _sigmoid,
        landmarks=_sigmoid_landmarks,
        inverse=_sigmoid_inverse,
    ),
    "sigmoid_difference": Shape(
        _SIGMOID_PAIR,
        _sigmoid_difference,
        landmarks=_sigmoid_landmarks,
    ),
    "sigmoid_product": Shape(
        _SIGMOID_PAIR,
        lambda x, c1, a1, c2, a2: _sigmoid(x, c1, a1) * _sigmoid(x, c2, a2),
        landmarks=_sigmoid_landmarks,
    ),
    "s": Shape(
        _positions("start", "end"),
        _s,
        landmarks=_ends_and_middles,
        inverse=lambda degree, start, end: start + (end - start) * _smooth_step_inverse(degree),
        ordered=True,
    ),
    "z": Shape(
        _positions("start", "end"),
        _z,
        landmarks=_ends_and_middles,
        inverse=lambda degree, start, end: end - (end - start) * _smooth_step_inverse(degree),
        ordered=True,
    ),
    "pi": Shape(
        _positions("a", "b", "c", "d"),
        lambda x, a, b, c, d: _s(x, a, b) * _z(x, c, d),
        landmarks=_ends_and_middles,
        ordered=True,
    ),
    "concave": Shape(
        _positions("inflection", "end"),
        _concave,
        landmarks=lambda inflection, end: _around(end, end - inflection),
        inverse=_concave_inverse,
    ),
    "cosine": Shape(
        {"centre": "position", "width": "width"},
        _cosine,
        landmarks=lambda centre, width: _ends_and_middles(centre - width / 2, centre + width / 2),
    ),
    "spike": Shape(
        {"centre": "position", "width": "width"},
        lambda x, centre, width: np.exp(-np.abs(10 * (x - centre) / width)),
        landmarks=lambda centre, width: _around(centre, width / 10),
    ),
    "arc": Shape(
        _positions("start", "end"),
        lambda x, start, end: _quarter_circle(_ramp(x, start, end)),
        landmarks=_ends_and_middles,
        inverse=lambda degree, start, end: end - (end - start) * np.sqrt(1 - degree**2),
    ),
    "semi_ellipse": Shape(
        _positions("start", "end"),
        lambda x, start, end: _quarter_circle(_trapezoid(x, start, (start + end) / 2, (start + end) / 2, end)),
        landmarks=_ends_and_middles,
        ordered=True,
    ),
}

# A Sugeno output's terms: `constant` is [k], `linear` is [one per input, then the constant].
CONSEQUENTS = ("constant", "linear")
