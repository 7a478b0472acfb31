"""The places at which a Mamdani output's shape is sampled, and the defuzzifiers that read the samples."""

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.model import Output

QUADRATURE_CELLS = 512
# Samples this close to the greatest, relative to it, differ only by rounding.
TIE = 1e-12


def sample_places(output: Output) -> tuple[Floats, Floats]:
    """Places and their weights: the stated sampling, or a quadrature where an integral has no closed form."""
    low, high = output.range
    landmarks = np.array([x for term in output.terms for x in term.landmarks])
    if output.sampling is not None:
        places = output.sampling.places(low, high)
        # A corner that rounding has moved off a sample would decide whether a vertical edge counts.
        for landmark in landmarks:
            places[np.abs(places - landmark) <= TIE * output.span] = landmark
        return places, np.ones(len(places))
    # A term clipped low rises to its clip in a sliver beside its foot, so cells shrink towards landmarks.
    slivers = output.span / QUADRATURE_CELLS * np.array([-1 / 4, -1 / 16, 0, 1 / 16, 1 / 4])
    edges = np.concatenate([np.linspace(low, high, QUADRATURE_CELLS + 1), np.add.outer(landmarks, slivers).ravel()])
    edges = np.unique(np.clip(edges, low, high))
    half = np.diff(edges) / 2
    gauss_points = (edges[:-1] + half)[:, None] + half[:, None] * np.array([-1, 1]) / np.sqrt(3)
    return gauss_points.ravel(), np.repeat(half, 2)


def defuzzify(method: str, shape: Floats, places: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The value and the area, from a (sample, variant, row) shape."""
    flat = shape.reshape(len(places), -1)
    area, moment = np.array([weights, weights * (places - places[0])]) @ flat
    if method == "centroid":
        value = places[0] + moment / area
    elif method == "bisector":
        value = places[np.argmax(np.cumsum(flat, axis=0) >= area / 2, axis=0)]
    else:
        is_top = flat >= flat.max(axis=0) * (1 - TIE)
        if method == "mean_of_maximum":
            value = places @ is_top / is_top.sum(axis=0)
        elif method == "smallest_of_maximum":
            value = places[np.argmax(is_top, axis=0)]
        else:
            value = places[::-1][np.argmax(is_top[::-1], axis=0)]
    return value.reshape(shape.shape[1:]), area.reshape(shape.shape[1:])
