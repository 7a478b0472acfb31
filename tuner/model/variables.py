"""A controller's inputs and outputs."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model.operators import AGGREGATIONS
from fuzzyforge.tuner.model.rules import require_choice
from fuzzyforge.tuner.model.terms import Term

MAX_TERMS = 64
MAX_RULES = 20_000
MAX_SAMPLES = 20_000
KINDS = ("mamdani", "sugeno", "tsukamoto")
SHAPE_DEFUZZIFIERS = ("centroid", "bisector", "mean_of_maximum", "smallest_of_maximum", "largest_of_maximum")
WEIGHTED_DEFUZZIFIERS = ("weighted_average", "weighted_sum")


@dataclass(frozen=True, kw_only=True)
class Variable:
    name: str
    range: tuple[float, float]
    terms: tuple[Term, ...] = ()
    # The counts at the two ends of the range, in either direction.
    raw: tuple[int, int] | None = None
    unit: str = ""

    def __post_init__(self) -> None:
        low, high = map(float, self.range)
        object.__setattr__(self, "range", (low, high))
        self._require(bool(self.name), "a variable needs a name")
        self._require(low < high and math.isfinite(high - low), f"its range {low:g}..{high:g} must rise")
        self._require(len(self.term_index) == len(self.terms), "two of its terms have the same name")
        shapes = sum(not term.is_consequent for term in self.terms)
        self._require(shapes <= MAX_TERMS, f"it has {shapes} terms, and the limit is {MAX_TERMS}")
        if self.raw is not None:
            self._require(self.raw[0] != self.raw[1], "its two raw counts must differ")
            self._require(max(map(abs, self.raw)) <= 2**30, "its raw counts must lie within 2^30 of zero")

    def _require(self, holds: bool, otherwise: str) -> None:
        if not holds:
            raise InputError(f'{type(self).__name__.lower()} "{self.name}": {otherwise}')

    @property
    def span(self) -> float:
        return self.range[1] - self.range[0]

    @cached_property
    def term_index(self) -> dict[str, int]:
        return {term.name: index for index, term in enumerate(self.terms)}


@dataclass(frozen=True, kw_only=True)
class Input(Variable):
    # A reading outside these bounds is a broken sensor.
    valid: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(not any(term.is_consequent for term in self.terms), "its terms must be shapes")
        if self.valid is not None:
            low, high = self.valid
            self._require(low < high and math.isfinite(high - low), "its valid bounds must be finite, and rise")

    @cached_property
    def peaks(self) -> tuple[float, ...] | None:
        """The peaks, when the terms are a strict partition: triangles in order that sum to 1 everywhere."""
        found = [term.as_trapezoid(*self.range) for term in self.terms]
        shapes = [shape for shape in found if shape]
        if len(shapes) < max(len(found), 2):
            return None
        peaks = [shape[1] for shape in shapes]
        feet = [peaks[0], *peaks, peaks[-1]]
        is_strict = shapes == list(zip(feet, peaks, peaks, feet[2:], strict=False))
        rises = sorted(set(peaks)) == peaks and (peaks[0], peaks[-1]) == self.range
        return tuple(peaks) if is_strict and rises else None


@dataclass(frozen=True)
class Sampling:
    """Points across the output's range: from end to end, or the midpoints or starts of equal slices."""

    count: int
    placement: str = "ends"

    def __post_init__(self) -> None:
        require_choice("the placement of samples", self.placement, ("ends", "midpoints", "starts"))
        if not 2 <= self.count <= MAX_SAMPLES:
            raise InputError(f"the number of samples must be between 2 and {MAX_SAMPLES}, not {self.count}")

    def places(self, low: float, high: float) -> Floats:
        if self.placement == "ends":
            return np.linspace(low, high, self.count)
        shift = 0.5 if self.placement == "midpoints" else 0.0
        return low + (np.arange(self.count) + shift) * (high - low) / self.count


@dataclass(frozen=True, kw_only=True)
class Output(Variable):
    kind: str
    # Empty means the kind's usual one: the centroid, or the weighted average.
    defuzzifier: str = ""
    # Mamdani: max unless stated. Otherwise it merges the rules that share a term, and None keeps them apart.
    aggregation: str | None = None
    # Mamdani only. None is the exact integral.
    sampling: Sampling | None = None
    default: float | None = None
    # Where no rule fires, keep the last value.
    hold: bool = False
    clamp: bool = False
    failsafe: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("the kind", self.kind, KINDS)
        is_mamdani = self.kind == "mamdani"
        methods = SHAPE_DEFUZZIFIERS if is_mamdani else WEIGHTED_DEFUZZIFIERS
        object.__setattr__(self, "defuzzifier", self.defuzzifier or methods[0])
        object.__setattr__(self, "aggregation", self.aggregation or ("max" if is_mamdani else None))
        object.__setattr__(self, "clamp", self.clamp or self.raw is not None)
        require_choice(f'the defuzzifier of {self.kind} output "{self.name}"', self.defuzzifier, methods)
        if self.aggregation is not None:
            require_choice("the aggregation", self.aggregation, AGGREGATIONS)
        self._require(is_mamdani or self.sampling is None, "only a Mamdani output is sampled")
        is_exact = is_mamdani and self.sampling is None
        self._require(not is_exact or self.defuzzifier == "centroid", f"{self.defuzzifier} needs samples")
        for value in (self.default, self.failsafe):
            self._require(value is None or math.isfinite(value), "its default and failsafe must be finite")
        if self.clamp and self.failsafe is not None:
            self._require(self.range[0] <= self.failsafe <= self.range[1], "its failsafe is outside its range")
        for term in self.terms:
            wanted = "a constant or linear" if self.kind == "sugeno" else "a shape"
            fits = term.is_consequent == (self.kind == "sugeno")
            self._require(fits, f'term "{term.name}" must be {wanted} in a {self.kind} output')
            if self.kind == "tsukamoto":
                self._require(term.is_monotone(*self.range), f'term "{term.name}" must only rise or only fall')

    @property
    def resting_value(self) -> float:
        """The output where no rule fires."""
        low, high = self.range
        value = (low + high) / 2 if self.default is None else float(self.default)
        return min(max(value, low), high) if self.clamp else value

    @property
    def fault_value(self) -> float:
        """The output when a sensor is broken."""
        return self.resting_value if self.failsafe is None else float(self.failsafe)
