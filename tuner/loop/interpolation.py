"""A quick stand-in for the evaluator during the search, where the overhead of each call is what limits it.

A full table of product rules on strict partitions is multilinear between its peaks. So the evaluator gives the
values at the peaks once, and each sample only interpolates. The verdict does not use this.
"""

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator import Evaluator, Variants
from fuzzyforge.tuner.evaluator.degrees import count_passed
from fuzzyforge.tuner.evaluator.law import clip
from fuzzyforge.tuner.model import Controller


class Interpolation:
    def __init__(self, controller: Controller, variants: Variants) -> None:
        # Per input, (variant, term).
        peaks = [
            np.column_stack([triangle[:, 1] for triangle in variants.inputs[axis]])
            for axis in range(len(controller.inputs))
        ]
        shape = [each.shape[1] for each in peaks]
        cells = np.indices(shape).reshape(len(shape), -1)
        nodes = np.stack([each[:, terms] for each, terms in zip(peaks, cells, strict=True)], axis=-1)
        self._values = Evaluator(controller, variants)(nodes).outputs.reshape(-1, len(controller.outputs)).T.copy()
        self._corners = np.ravel_multi_index(tuple(np.indices([2] * len(shape))), shape)[..., None, None]
        self._variants = np.arange(variants.count)[:, None]
        self._axes = [
            (variable.range, each.T[1:-1, :, None], each.ravel(), np.diff(each, append=0).ravel(), each.shape[1])
            for variable, each in zip(controller.inputs, peaks, strict=True)
        ]

    def __call__(self, rows: Floats) -> Floats:
        cell, shares = self._variants, []
        for axis, (ends, inner, peaks, widths, terms) in enumerate(self._axes):
            x = clip(rows[..., axis], *ends)
            first = count_passed(x, inner)
            place = first + self._variants * terms
            shares.append((x - peaks.take(place, mode="clip")) / widths.take(place, mode="clip"))
            cell = cell * terms + first if axis else place
        values: Floats = self._values.take(cell + self._corners, axis=1, mode="clip")
        for share in shares:
            values = values[:, 0] + share * (values[:, 1] - values[:, 0])
        return values.transpose(1, 2, 0)
