"""Least squares for the consequents of an existing Sugeno output, whatever its shapes and operators are."""

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator import Variants
from fuzzyforge.tuner.fitting.encoding import Encoding
from fuzzyforge.tuner.fitting.losses import reweighted
from fuzzyforge.tuner.fitting.quadratic import least_squares
from fuzzyforge.tuner.fitting.rows import Rows
from fuzzyforge.tuner.fitting.surfaces.smoothing import Moments
from fuzzyforge.tuner.model.grids import NO_RULE

MOST_ENTRIES = 4000
CHUNK_NUMBERS = 1 << 22
# How much a change costs by itself, beside a difference between the changes of two neighbouring rules.
RELUCTANCE = 0.05
STRENGTHS = 10.0 ** np.arange(-8, 4.1, 0.5)


class Refit:
    """The penalty is on the roughness of the change, so a rule that no row reaches keeps what its author gave it."""

    def __init__(self, encoding: Encoding, index: int, rows: Rows) -> None:
        self._encoding, self._index, self._consequents = encoding, index, encoding.consequents[index]
        self._start = self._consequents.start
        if len(self._start) > MOST_ENTRIES:
            name = encoding.original.outputs[index].name
            raise InputError(f'"{name}" has {len(self._start)} numbers to tune, and the limit is {MOST_ENTRIES}')
        roughness = self._roughness()
        self._penalty = roughness * self._strength(
            roughness, self._moments(rows, Variants(), rows.weights[None])[0], rows
        )

    def work(self, rows: int) -> float:
        count = len(self._start)
        return 300 + rows * count * (0.01 + count / 20_000) + count**3 / 10_000

    def _roughness(self) -> Floats:
        controller, consequents = self._encoding.original, self._consequents
        output = controller.outputs[self._index]
        terms = np.full(len(controller.rules) + 1, -1)
        for rule, conclusion in controller.conclusions(output).items():
            terms[rule] = output.term_index[conclusion.term]
        touch = np.zeros((len(output.terms) + 1,) * 2, bool)
        for grid in controller.grids[0]:
            for axis in range(grid.rules.ndim):
                cells = np.moveaxis(terms[np.where(grid.rules == NO_RULE, -1, grid.rules)], axis, 0)
                touch[cells[:-1], cells[1:]] = touch[cells[1:], cells[:-1]] = True
        links = touch[np.ix_(consequents.terms, consequents.terms)] & (
            consequents.factors[:, None] == consequents.factors
        )
        roughness: Floats = np.diag(links.sum(axis=1) + RELUCTANCE) - links
        return roughness

    @staticmethod
    def _strength(roughness: Floats, products: Floats, rows: Rows) -> float:
        """The strength of the penalty with the greatest evidence."""
        whitening = np.eye(len(products))
        whitening[:-1, :-1] = np.linalg.inv(np.linalg.cholesky(roughness))
        moments = Moments(whitening @ products @ whitening.T, float(rows.weights.sum()), 1)
        strengths = STRENGTHS[:: 1 + len(products) // 400]
        return float(min(strengths, key=lambda each: moments.surprise(0, np.full(len(roughness), -np.log(each)))))

    def _tables(self, rows: Rows, variants: Variants) -> Floats:
        """(variant, row, entry + 1): the design, then what the start's consequents leave to be explained."""
        design = self._consequents.design(rows.inputs, variants)
        wanted = self._consequents.scaled(rows.targets[:, self._index], design) - design @ self._start
        return np.concatenate([design, (wanted * design.any(axis=-1))[..., None]], axis=-1)

    def _chunks(self, rows: Rows, variants: Variants) -> list[slice]:
        size = max(CHUNK_NUMBERS // (variants.count * len(self._start)), 64)
        return [slice(start, start + size) for start in range(0, len(rows), size)]

    def _moments(self, rows: Rows, variants: Variants, weights: Floats) -> Floats:
        total = np.zeros((variants.count, *[len(self._start) + 1] * 2))
        for part in self._chunks(rows, variants):
            tables = self._tables(rows[part], variants) * np.sqrt(weights[:, part, None])
            total += [table.T @ table for table in tables]
        return total

    def vectors(self, rows: Rows, variants: Variants, loss: str, passes: int) -> Floats:
        """(variant, entry), reweighted towards the loss in so many passes. NaN where the constraints cannot hold."""
        conditions = [self._encoding.conditions(self._index, variants, each) for each in range(variants.count)]
        weights, vectors = np.tile(rows.weights, (variants.count, 1)), np.empty((variants.count, len(self._start)))
        for left in range(0 if loss == "squared" else passes, -1, -1):
            for vector, products, own in zip(vectors, self._moments(rows, variants, weights), conditions, strict=True):
                products[:-1, :-1] += self._penalty
                found = least_squares(products, own, self._start)
                vector[:] = np.nan if found is None else found
            if left:
                changes = np.column_stack([np.nan_to_num(vectors - self._start), -np.ones(len(vectors))])[..., None]
                misses = np.hstack(
                    [(self._tables(rows[part], variants) @ changes)[..., 0] for part in self._chunks(rows, variants)]
                )
                weights = np.array(
                    [
                        reweighted(loss, each, rows.weights, last, 0.1)
                        for each, last in zip(misses, weights, strict=True)
                    ]
                )
        return vectors
