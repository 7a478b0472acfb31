"""The places at which a Mamdani output's shape is sampled, and the defuzzifiers that read the samples."""

import numpy as np

from fuzzyforge.tuner.arrays import Bools, Floats
from fuzzyforge.tuner.model import Output, Sampling

QUADRATURE_CELLS = 768
# A term clipped low rises to its clip in a sliver beside its foot, so cells shrink towards landmarks.
SLIVERS = np.outer([-1, 1], np.geomspace(1e-6, 1e-2, 14)).ravel()
# Samples this close to the greatest, relative to it, differ only by rounding.
TIE = 1e-12
# The same where terms are added up, so that slopes which cancel still give a plateau.
SUMMED_TIE = 1e-7


def tie_of_maxima(output: Output) -> float:
    return TIE if output.aggregation == "max" else SUMMED_TIE


def stated_places(output: Output, sampling: Sampling) -> Floats:
    places = sampling.places(*output.range)
    # A corner that rounding has moved off a sample would decide whether a vertical edge counts.
    for landmark in {x for term in output.terms for x in term.landmarks}:
        places[np.abs(places - landmark) <= TIE * output.span] = landmark
    return places


def sample_places(output: Output, cells: int = QUADRATURE_CELLS) -> tuple[Floats, Floats]:
    """Places and their weights: the stated sampling, or a quadrature where an integral has no closed form."""
    if output.sampling is not None:
        return stated_places(output, output.sampling), np.ones(output.sampling.count)
    low, high = output.range
    landmarks = np.unique([x for term in output.terms for x in term.landmarks])
    beside = np.add.outer(landmarks, output.span * SLIVERS).ravel()
    edges = np.concatenate([np.linspace(low, high, cells + 1), landmarks, beside])
    edges = np.unique(np.clip(edges, low, high))
    half = np.diff(edges) / 2
    gauss_points = (edges[:-1] + half)[:, None] + half[:, None] * np.array([-1, 1]) / np.sqrt(3)
    return gauss_points.ravel(), np.repeat(half, 2)


def defuzzify(
    output: Output, shape: Floats, places: Floats, weights: Floats, tie: float | None
) -> tuple[Floats, Floats]:
    """The value and the area, from a (sample, variant, row) shape. `tie` stands in for the usual one."""
    flat = shape.reshape(len(places), -1)
    if output.defuzzifier == "centroid":
        area, moment = np.array([weights, weights * (places - output.range[0])]) @ flat
        value = output.range[0] + moment / area
    elif output.defuzzifier == "bisector":
        assert output.sampling is not None
        value, area = _bisector(flat, places, output.sampling.placement, tie or TIE)
    else:
        area = flat.max(axis=0)
        value = _among(output.defuzzifier, places, flat >= area * (1 - (tie or tie_of_maxima(output))))
    return value.reshape(shape.shape[1:]), area.reshape(shape.shape[1:])


def _bisector(flat: Floats, places: Floats, placement: str, tie: float) -> tuple[Floats, Floats]:
    """Each placement belongs to one tool, and has that tool's bisector."""
    if placement == "starts":
        # jFuzzyLogic leaves out the end samples, and takes the first sample that passes half.
        flat = flat.copy()
        flat[[0, -1]] = 0
    running = np.cumsum(flat, axis=0)
    area: Floats = running[-1]
    if placement == "midpoints":
        # fuzzylite averages the samples up to which the area is nearest to half.
        distance = np.abs(running - area / 2)
        return _among("mean_of_maximum", places, distance <= distance.min(axis=0) + area * tie), area
    # MATLAB takes the first sample that reaches half.
    half = area / 2 * (1 - tie if placement == "ends" else 1 + tie)
    return places.take(np.count_nonzero(running < half, axis=0), mode="clip"), area


def _among(method: str, places: Floats, is_chosen: Bools) -> Floats:
    if method == "mean_of_maximum":
        return np.asarray(places @ is_chosen / np.count_nonzero(is_chosen, axis=0))
    direction = 1 if method == "smallest_of_maximum" else -1
    return np.asarray(places[::direction][np.argmax(is_chosen[::direction], axis=0)])
