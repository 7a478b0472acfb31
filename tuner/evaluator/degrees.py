"""Stage 1: the degree of each term of an input."""

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.evaluator.variants import Lookup, TermParameters, trapezoids
from fuzzyforge.tuner.model import Input

# With fewer rows than this, looking for a short cut costs more than it saves.
MANY_ROWS = 1024


def count_passed(x: Floats, marks: Floats) -> Ints:
    """How many of the (mark, variant, 1) marks lie below x. With few marks this beats a binary search."""
    passed: Ints = np.add.reduce((x > marks).view(np.uint8), axis=0, dtype=np.uint8)
    return passed


def first_term(x: Floats, marks: Floats) -> Ints:
    """The same as an index. Rows that all lie between the same marks share one, which spares every later look-up."""
    if x.size >= MANY_ROWS:
        ends_at = np.array([[x.min(), x.max()]])
        ends = count_passed(ends_at, marks)
        if ends.min() == ends.max() and not np.isnan(ends_at[0, 0]):
            return ends[:1, :1].astype(np.int64)
    return count_passed(x, marks).astype(np.int64)


class Partition:
    """A strict partition, given by its (variant, term) peaks. Two neighbours share all the degree."""

    def __init__(self, peaks: Floats) -> None:
        self.marks = peaks.T[1:-1, :, None]
        self._left, self._right = Lookup(peaks[:, :-1]), Lookup(peaks[:, 1:])

    def window(self, x: Floats) -> tuple[Ints, Floats]:
        """The left neighbour's index, and the two degrees."""
        first = first_term(x, self.marks)
        left, right = self._left[first], self._right[first]
        degrees = np.empty((2, *np.broadcast_shapes(left.shape, x.shape)))
        np.subtract(right, x, out=degrees[0])
        np.subtract(x, left, out=degrees[1])
        degrees /= right - left
        return first, degrees


class Degrees:
    def __init__(self, variable: Input, parameters: TermParameters) -> None:
        self._terms, self._parameters = variable.terms, parameters
        self._partition: Partition | None = None
        # No more than this many terms in a row hold all the degrees that are not zero.
        self.width = len(variable.terms)
        # Where the first of those terms changes.
        self.marks: Floats = np.empty((0, 1, 1))
        corners = trapezoids(variable, parameters)
        if corners is None or self.width < 2:
            return
        a, b, c, d = corners
        low, high = variable.range
        joined = (b == c).all() and (a[1:] == b[:-1]).all() and (d[:-1] == b[1:]).all()
        if joined and (b[0] == low).all() and (b[-1] == high).all() and (b[1:] > b[:-1]).all():
            self._partition, self.width = Partition(b[:, :, 0].T), 2
            self.marks = self._partition.marks
            return
        # A sloping side is zero at its foot, and a vertical one is not.
        starts = np.where(a < b, np.nextafter(a, np.inf), a)
        ends = np.maximum.accumulate(np.where(c < d, np.nextafter(d, -np.inf), d), axis=0)
        earlier, later = np.nonzero((starts[None] <= ends[:, None]).any(axis=(2, 3)))
        self.width = int((later - earlier).max(initial=0)) + 1
        self.marks = ends[: len(ends) - self.width]

    def of_term(self, x: Floats, term: int) -> Floats:
        degree: Floats = self._terms[term].degree(x, self._parameters[term])
        return degree

    def window(self, x: Floats) -> tuple[Ints, Floats]:
        """The index of the first of `width` terms, and their degrees."""
        if self._partition:
            return self._partition.window(x)
        first = first_term(x, self.marks) if len(self.marks) else np.zeros((1, 1), np.int64)
        terms = range(first.item(), first.item() + self.width) if first.size == 1 else range(len(self._terms))
        degrees = np.stack(np.broadcast_arrays(*(self.of_term(x, term) for term in terms)))
        if first.size == 1:
            return first, degrees
        size = first.size
        places = (first * size + np.arange(size).reshape(first.shape)) + size * np.arange(self.width)[:, None, None]
        return first, degrees.take(places)
