"""Finds few peaks for one input, each where the surface bends. The input runs from 0 to 1 here."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.fitting.surfaces.profile import Profile
from fuzzyforge.tuner.fitting.surfaces.spacing import Spacing

# From a cost of (candidate, gene) rows, the genes' bounds and a start: the best genes found.
Searcher = Callable[[Callable[[Floats], Floats], Floats, Floats], Floats]
# Where a new peak is tried, before the search moves it.
TRIED_PLACES = 24
# The profile flatters peaks, since its patterns were fitted to the same noise. So a dearer price is tried as well.
PRICE_FACTORS = (1, 4)


class Placement:
    """A chromosome is the free peaks, or under odd symmetry those below the middle."""

    def __init__(
        self, profile: Profile, spacing: Spacing, counts: tuple[int, int], curved: bool, searcher: Searcher
    ) -> None:
        self._profile, self._spacing, self._curved, self._searcher = profile, spacing, curved, searcher
        has_middle = spacing.odd and (counts[0] < counts[1] or counts[0] % 2 == 1)
        self._anchors = np.append(spacing.anchors(counts[1]), [0.5] * has_middle)
        self._fewest, self._most = ((count - len(self._anchors)) // (1 + spacing.odd) for count in counts)
        self._places = np.unique(np.minimum(profile.places, 1 - profile.places)) if spacing.odd else profile.places

    def proposals(self, present: Floats, price: float) -> Iterator[Floats]:
        """Partitions in which every free peak lowers the misfit by more than its price."""
        if self._most < 1 or len(self._places) < len(self._anchors) + max(self._fewest, 1):
            return
        price *= 1 + self._spacing.odd
        starts = [self._thinned(self._grown(price), price / 3)]
        inner = present[1:-1][~np.isin(present[1:-1].round(9), self._anchors.round(9))]
        if self._fewest <= len(own := inner[inner < 0.5] if self._spacing.odd else inner) <= self._most:
            starts.append(own)
        genes, last = self._searched(min(starts, key=lambda each: self._misfit(each) + price * len(each)), 1), np.inf
        for factor in PRICE_FACTORS:
            genes = self._settled(genes, price * factor)
            if len(genes) < last:
                genes, last = self._searched(genes, 0.05), len(genes)
                yield self._peaks(genes[None])[0]

    def _peaks(self, genes: Floats) -> Floats:
        parts = [np.tile(self._anchors, (len(genes), 1)), genes, *[1 - genes] * self._spacing.odd]
        return self._spacing.kept_apart(np.sort(np.hstack(parts)))

    def _misfits(self, genes: Floats) -> Floats:
        return self._profile.misfit(self._peaks(genes), self._curved)

    def _misfit(self, genes: Floats) -> float:
        return float(self._misfits(genes[None])[0])

    def _best(self, candidates: Floats) -> tuple[Floats, float]:
        misfits = self._misfits(candidates)
        return np.sort(candidates[misfits.argmin()]), float(misfits.min())

    def _grown(self, price: float) -> Floats:
        """Adds the best peak for as long as it pays. The first two get credit, since a step needs both."""
        tried = self._places[np.unique(np.linspace(1, len(self._places) - 2, TRIED_PLACES).round().astype(int))]
        genes, misfit = self._best(np.empty((1, 0)))
        while len(genes) < self._most:
            more, lower = self._best(np.column_stack([np.tile(genes, (len(tried), 1)), tried]))
            if len(genes) >= self._fewest and misfit - lower < (price if len(genes) >= 2 else price / 3):
                break
            genes, misfit = more, lower
        return genes

    def _one_fewer(self, genes: Floats) -> tuple[Floats, float]:
        """The best way to drop a peak, or to merge two."""
        dropped = [np.delete(genes, at) for at in range(len(genes))]
        merged = [
            np.concatenate([genes[:at], [left + share * (right - left)], genes[at + 2 :]])
            for at, (left, right) in enumerate(pairwise(genes))
            for share in (0.25, 0.5, 0.75)
        ]
        return self._best(np.array(dropped + merged))

    def _thinned(self, genes: Floats, price: float) -> Floats:
        misfit = self._misfit(genes)
        while len(genes) > max(self._fewest, 0):
            fewer, higher = self._one_fewer(genes)
            if higher > misfit + price:
                break
            genes, misfit = fewer, higher
        return genes

    def _settled(self, genes: Floats, price: float) -> Floats:
        """Without the peaks that do not pay once the others have moved to take their place."""
        while len(genes) > max(self._fewest, 0):
            misfit = self._misfit(genes)
            fewer = self._searched(self._thinned(self._one_fewer(genes)[0], price), 0.5)
            if self._misfit(fewer) > misfit + price * (len(genes) - len(fewer)):
                break
            genes = fewer
        return genes

    def _searched(self, genes: Floats, reach: float) -> Floats:
        """Each peak may go this share of the way to its neighbours."""
        if not len(genes):
            return genes
        low, high = self._places[0], 0.5 if self._spacing.odd else self._places[-1]
        genes = np.clip(genes, low, high)
        neighbours = np.column_stack([np.append(low, genes[:-1]), np.append(genes[1:], high)])
        return np.sort(self._searcher(self._misfits, genes[:, None] + reach * (neighbours - genes[:, None]), genes))
