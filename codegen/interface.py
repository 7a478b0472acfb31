"""What one count of each field means: real = raw * scale + offset."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fuzzyforge.codegen.names import c_prefix, distinct_c_names
from fuzzyforge.tuner.arrays import Floats, Ints, Numbers
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator import evaluate
from fuzzyforge.tuner.model import Controller, Input, Output, Variable
from fuzzyforge.tuner.model.reach import reach

DEFAULT_TOLERANCE = 2e-4
# A breakpoint this close to a count, as a share of the span, lies on that count.
SNAP = 1e-9
C_LIMITS = {"int16_t": (-(2**15), 2**15 - 1), "uint16_t": (0, 2**16 - 1), "int32_t": (-(2**31), 2**31 - 1)}
# One count is spare at each end, so that a reading past the range can be told from one on its edge.
_LARGEST_COUNT = 2**15 - 2
_REACH_ROWS = 2048


@dataclass(frozen=True)
class Field:
    name: str
    c_name: str
    c_type: str
    # Negative when the counts fall as the value rises.
    scale: float
    offset: float
    # What the counts cover: the range, or the reach of an unclamped output.
    low: float
    high: float
    unit: str = ""
    # The input's breakpoints and valid bounds.
    marks: tuple[float, ...] = ()
    valid: tuple[float, float] | None = None
    # The share of the span that the output is seen to take, since a reach is a bound and may be far too wide.
    attained: float = 1.0

    @property
    def span(self) -> float:
        return self.high - self.low

    def position(self, real: float) -> float:
        """A value in counts. It keeps its fraction, unless it lies on a count."""
        exact = (real - self.offset) / self.scale
        is_on_count = abs(exact - round(exact)) <= min(SNAP * self.span / abs(self.scale), 0.25)
        return float(round(exact)) if is_on_count else exact

    def counts_within(self, low: float, high: float) -> tuple[int, int]:
        """The outermost counts between two values."""
        first, last = sorted((self.position(low), self.position(high)))
        return math.ceil(first), math.floor(last)

    @property
    def raw_min(self) -> int:
        return self.counts_within(self.low, self.high)[0]

    @property
    def raw_max(self) -> int:
        return self.counts_within(self.low, self.high)[1]

    @property
    def limits(self) -> tuple[int, int]:
        return C_LIMITS[self.c_type]

    @cached_property
    def _marks_on_counts(self) -> tuple[Floats, Floats]:
        on_counts = {at: mark for mark in (*self.marks, self.low, self.high) if (at := self.position(mark)) % 1 == 0}
        counts, marks = np.array([*sorted(on_counts.items()), (np.inf, 0.0)]).T
        return counts, marks

    def to_real(self, counts: Numbers) -> Floats:
        """The value that a count stands for. A count on a breakpoint gives that breakpoint exactly."""
        raw = np.asarray(counts, dtype=float)
        on_counts, marks = self._marks_on_counts
        nearest = np.searchsorted(on_counts, raw)
        return np.where(on_counts[nearest] == raw, marks[nearest], raw * self.scale + self.offset)

    def to_counts(self, real: Numbers) -> Ints:
        """The nearest count that the C type can hold."""
        nearest = np.floor((np.asarray(real, dtype=float) - self.offset) / self.scale + 0.5)
        counts: Ints = np.clip(nearest, *self.limits).astype(np.int64)
        return counts

    def allowed_error(self, tolerance: float) -> float:
        """How far this output of the C may be from the float evaluator's, in real units."""
        return tolerance * self.attained * self.span + abs(self.scale) / 2

    def as_json(self) -> dict[str, object]:
        keys = ("name", "c_name", "c_type", "scale", "offset", "raw_min", "raw_max")
        return {key: getattr(self, key) for key in keys}


@dataclass(frozen=True)
class Interface:
    # The C prefix and the files' stem.
    name: str
    inputs: tuple[Field, ...]
    outputs: tuple[Field, ...]


def resting_counts(controller: Controller, interface: Interface) -> list[int]:
    """Each output's count where no rule fires, which is also where a held one starts."""
    outputs = zip(interface.outputs, controller.outputs, strict=True)
    return [int(field.to_counts(output.resting_value)) for field, output in outputs]


def plan_interface(controller: Controller, name: str | None = None) -> Interface:
    input_names = distinct_c_names((variable.name for variable in controller.inputs), "input")
    output_names = distinct_c_names((variable.name for variable in controller.outputs), "output")
    return Interface(
        c_prefix(name or controller.name),
        tuple(plan_field(each, word, each.range) for each, word in zip(controller.inputs, input_names, strict=True)),
        tuple(
            _plan_output(controller, each, word) for each, word in zip(controller.outputs, output_names, strict=True)
        ),
    )


def _plan_output(controller: Controller, output: Output, word: str) -> Field:
    field = plan_field(output, word, reach(controller, output))
    if field.span == output.span:
        return field
    random, columns = np.random.default_rng(0), []
    for variable in controller.inputs:
        marks = [*variable.range, *(x for term in variable.terms for x in term.landmarks)]
        on_marks, anywhere = random.choice(marks, _REACH_ROWS), random.uniform(*variable.range, _REACH_ROWS)
        columns.append(np.where(random.random(_REACH_ROWS) < 0.7, on_marks, anywhere).clip(*variable.range))
    seen = evaluate(controller, np.column_stack(columns)).outputs[:, controller.outputs.index(output)]
    return replace(field, attained=float(np.ptp([seen.min(), seen.max(), *output.range])) / field.span)


def plan_field(variable: Variable, word: str, cover: tuple[float, float]) -> Field:
    low, high = cover
    if not 1e-30 < high - low < 1e30 or high - low < 1e-10 * max(abs(low), abs(high)):
        raise InputError(f'"{variable.name}" runs from {low!r} to {high!r}, which counts cannot resolve; rescale it')
    valid, marks = None, []
    if isinstance(variable, Input):
        valid = variable.valid
        marks = [*(x for term in variable.terms for x in term.landmarks), *(valid or ())]
    if variable.raw is not None:
        first, last = variable.raw
        scale = (high - low) / (last - first)
        offset = low - first * scale
        c_type = next(
            name for name, (least, most) in C_LIMITS.items() if least <= min(first, last) and max(first, last) <= most
        )
    else:
        # A broken sensor can be recognised only if the counts reach past the valid bounds.
        scale, offset = _automatic_scaling(min(low, *valid or cover), max(high, *valid or cover))
        scale, offset = _land_singletons(variable, scale, offset)
        c_type = "int16_t"
    return Field(variable.name, word, c_type, scale, offset + 0.0, low, high, variable.unit, tuple(marks), valid)


def _automatic_scaling(low: float, high: float) -> tuple[float, float]:
    """A Q format, or a power of two with an offset where that would waste more than two bits."""
    scale = _finest_scale(max(abs(low), abs(high)))
    if (high - low) / scale >= 2**14 - 1:
        return scale, 0.0
    # The roundest number near the middle, which still leaves at least 2^14 counts in the range.
    step = 2.0 ** math.floor(math.log2((high - low) / 2))
    offset = round((low + high) / 2 / step) * step
    return _finest_scale(max(high - offset, offset - low)), offset


def _finest_scale(magnitude: float) -> float:
    return float(2.0 ** math.ceil(math.log2(magnitude / _LARGEST_COUNT)))


def _land_singletons(variable: Variable, scale: float, offset: float) -> tuple[float, float]:
    """A term with no width fires only on a count, so a decimal one needs a scale that divides its digits."""
    if not isinstance(variable, Input):
        return scale, offset
    shapes = [term.as_trapezoid(*variable.range) for term in variable.terms]
    low, high = variable.range
    spikes = [shape[0] for shape in shapes if shape and shape[0] == shape[3] and low <= shape[0] <= high]
    ends = [*variable.range, *(variable.valid or ())]

    def lands(step: float, origin: float) -> bool:
        return all(abs(math.remainder(at - origin, step)) <= SNAP * variable.span / 2 for at in spikes)

    if lands(scale, offset):
        return scale, offset
    for digits in range(13):
        unit = 10.0**-digits
        origin = round(offset, digits)
        step = unit * _finest_scale(max(abs(end - origin) for end in ends) / unit)
        if step <= unit and lands(step, origin):
            return step, origin
    return scale, offset
