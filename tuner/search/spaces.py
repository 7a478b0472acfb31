"""What a chromosome is made of. A population is an array with one row of genes per chromosome."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from fuzzyforge.tuner.arrays import Bools, Floats, Numbers
from fuzzyforge.tuner.errors import InputError

MAX_BITS = 52


class Space(ABC):
    """Genes stand for values, which are what the searched function is given."""

    # Per value.
    low: Floats
    high: Floats
    # Genes in a chromosome.
    length: int

    def decode(self, genes: Floats) -> Floats:
        return genes

    @abstractmethod
    def encode(self, values: Floats) -> Floats:
        """The chromosomes nearest to these values."""

    @abstractmethod
    def cross(self, first: Floats, second: Floats, rng: Generator) -> tuple[Floats, Floats]:
        """Two children of each pair of rows."""

    @abstractmethod
    def mutate(self, genes: Floats, chosen: Bools, rng: Generator) -> Floats:
        """A copy in which the chosen genes have changed."""

    def random(self, count: int, rng: Generator) -> Floats:
        """One value from each of `count` equal slices of every interval, so that even a few are well spread."""
        slices = rng.permuted(np.tile(np.arange(count), (len(self.low), 1)), axis=1).T
        return self.encode(self.low + (slices + rng.random(slices.shape)) / max(count, 1) * (self.high - self.low))


def _intervals(bounds: ArrayLike) -> tuple[Floats, Floats]:
    pairs = np.asarray(bounds, dtype=float)
    if pairs.size and (pairs.ndim > 2 or pairs.shape[-1:] != (2,)):
        raise InputError("bounds must be a list of (low, high) pairs")
    low, high = pairs.reshape(-1, 2).T
    if not (np.isfinite(pairs).all() and (low <= high).all()):
        raise InputError("each pair of bounds must be finite, with the lower one first")
    return low, high


class Reals(Space):
    """One real gene per (low, high) pair. The bounds themselves can be reached."""

    def __init__(self, bounds: ArrayLike) -> None:
        self.low, self.high = _intervals(bounds)
        self.length = len(self.low)

    def encode(self, values: Floats) -> Floats:
        return np.clip(values, self.low, self.high)

    def cross(self, first: Floats, second: Floats, rng: Generator) -> tuple[Floats, Floats]:
        # Blending gene by gene mixes independent genes. Blending along the parents' line follows a valley.
        by_gene = rng.uniform(-0.4, 1.4, (2, *first.shape))
        along_line = rng.uniform(-1.0, 2.0, (2, len(first), 1))
        shares = np.where(rng.random((len(first), 1)) < 0.5, by_gene, along_line)
        one, other = self.encode(first + shares * (second - first))
        return one, other

    def mutate(self, genes: Floats, chosen: Bools, rng: Generator) -> Floats:
        # Steps of every size, so that no schedule has to know how far the search has come.
        sizes = 10 ** rng.uniform(-2.3, -0.3, (len(genes), 1))
        return self.encode(genes + chosen * sizes * rng.standard_normal(genes.shape) * (self.high - self.low))


class Bits(Space):
    """`bits` bits per (low, high) pair, highest first. The number b means low + b / (2^bits - 1) * (high - low)."""

    def __init__(self, bounds: ArrayLike, bits: int) -> None:
        if not 1 <= bits <= MAX_BITS:
            raise InputError(f"a gene has between 1 and {MAX_BITS} bits, not {bits}")
        self.low, self.high = _intervals(bounds)
        self.bits, self.length = bits, bits * len(self.low)
        self._places = 2.0 ** np.arange(bits - 1, -1, -1)

    def decode(self, genes: Floats) -> Floats:
        share = genes.reshape(*genes.shape[:-1], len(self.low), self.bits) @ self._places / (2**self.bits - 1)
        return np.where(share == 1, self.high, self.low + share * (self.high - self.low))

    def encode(self, values: Floats) -> Floats:
        share = np.clip((values - self.low) / np.where(self.high > self.low, self.high - self.low, 1), 0, 1)
        digits: Floats = np.rint(share * (2**self.bits - 1))[..., None] // self._places % 2
        return digits.reshape(*values.shape[:-1], self.length)

    def cross(self, first: Floats, second: Floats, rng: Generator) -> tuple[Floats, Floats]:
        return self.cross_after(first, second, rng.integers(1, max(self.length, 2), (len(first), 1)))

    def cross_after(self, first: Floats, second: Floats, bit: Numbers) -> tuple[Floats, Floats]:
        """One-point crossover: the parents swap all that follows their first `bit` bits."""
        head = np.arange(self.length) < bit
        return np.where(head, first, second), np.where(head, second, first)

    def mutate(self, genes: Floats, chosen: Bools, rng: Generator) -> Floats:
        return np.where(chosen, 1 - genes, genes)

    def parse(self, text: str) -> Floats:
        digits = "".join(text.split())
        if len(digits) != self.length or set(digits) - {"0", "1"}:
            raise InputError(f'the chromosome "{text}" must be {self.length} bits: {self.bits} for each gene')
        return np.array(list(digits), dtype=float)

    def spell(self, chromosome: Floats) -> str:
        return " ".join("".join(f"{bit:.0f}" for bit in gene) for gene in chromosome.reshape(-1, self.bits))


class Symbols(Space):
    """Gene i is one of 0, 1, ... counts[i] - 1. Symbols that are `ordered` mostly mutate to a neighbour."""

    def __init__(self, counts: ArrayLike, *, ordered: bool = False) -> None:
        self.counts, self.ordered = np.asarray(counts, dtype=np.int64).ravel(), ordered
        if (self.counts < 1).any():
            raise InputError("each symbolic gene needs at least one symbol")
        self.length = len(self.counts)
        self.low, self.high = np.full(self.length, -0.5), self.counts.astype(float) - 0.5

    def encode(self, values: Floats) -> Floats:
        symbols: Floats = np.clip(np.floor(values + 0.5), 0, self.counts - 1)
        return symbols

    def cross(self, first: Floats, second: Floats, rng: Generator) -> tuple[Floats, Floats]:
        kept = rng.random(first.shape) < 0.5
        return np.where(kept, first, second), np.where(kept, second, first)

    def mutate(self, genes: Floats, chosen: Bools, rng: Generator) -> Floats:
        other = (genes + rng.integers(1, np.maximum(self.counts, 2), genes.shape)) % self.counts
        if self.ordered:
            neighbour = self.encode(genes + rng.choice([-1, 1], genes.shape))
            other = np.where(rng.random(genes.shape) < 0.85, neighbour, other)
        return np.where(chosen, other, genes)


class Joined(Space):
    """Several kinds of gene in one chromosome. The values come in the order of the parts."""

    def __init__(self, *parts: Space) -> None:
        self.parts = parts
        self.low, self.high = np.hstack([part.low for part in parts]), np.hstack([part.high for part in parts])
        self.length = sum(part.length for part in parts)
        self._gene_ends = np.cumsum([part.length for part in parts])[:-1]
        self._value_ends = np.cumsum([len(part.low) for part in parts])[:-1]

    def _by_part(self, *populations: Numbers) -> list[tuple[Numbers, ...]]:
        return list(zip(self.parts, *(np.split(each, self._gene_ends, axis=-1) for each in populations), strict=True))

    def decode(self, genes: Floats) -> Floats:
        return np.hstack([part.decode(own) for part, own in self._by_part(genes)])

    def encode(self, values: Floats) -> Floats:
        split = np.split(values, self._value_ends, axis=-1)
        return np.hstack([part.encode(own) for part, own in zip(self.parts, split, strict=True)])

    def cross(self, first: Floats, second: Floats, rng: Generator) -> tuple[Floats, Floats]:
        one, other = np.concatenate([part.cross(a, b, rng) for part, a, b in self._by_part(first, second)], axis=-1)
        return one, other

    def mutate(self, genes: Floats, chosen: Bools, rng: Generator) -> Floats:
        return np.hstack([part.mutate(own, picked, rng) for part, own, picked in self._by_part(genes, chosen)])
