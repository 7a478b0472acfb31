"""Transfer functions and state-space models, held exactly between samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.loop.plant import Factors, Steady

MAX_ORDER = 50
Matrices = tuple[Floats, Floats, Floats, Floats]


def from_polynomials(numerator: Floats, denominator: Floats) -> Matrices:
    from scipy.signal import tf2ss

    numerator, denominator = np.trim_zeros(numerator, "f"), np.trim_zeros(denominator, "f")
    if not (len(numerator) and len(denominator)):
        raise InputError("neither the numerator nor the denominator can be zero")
    if len(numerator) > len(denominator):
        raise InputError(
            f"the transfer function is improper: its numerator has degree {len(numerator) - 1} and its denominator "
            f"{len(denominator) - 1}. No real plant is; list the coefficients from the highest power down"
        )
    # SciPy drops coefficients that are small beside 1, whatever their units.
    gain = np.abs(numerator).max() / denominator[0]
    a, b, c, d = tf2ss(numerator / np.abs(numerator).max(), denominator / denominator[0])
    return a, b, c * gain, d * gain


def from_model(model: Any) -> tuple[Matrices, float | bool | None]:
    """A model of scipy.signal or python-control, and its sample time: None if continuous, True if unstated."""
    if hasattr(model, "to_tf") and hasattr(model, "gain"):
        model = model.to_tf()
    if hasattr(model, "A"):
        a, b, c, d = (np.array(getattr(model, name), dtype=float, ndmin=2) for name in "ABCD")
        return (a, b, c, d), model.dt or None
    if not hasattr(model, "num"):
        raise InputError(f"a {type(model).__name__} is not a transfer function or a state-space model")
    if getattr(model, "ninputs", 1) * getattr(model, "noutputs", getattr(model, "outputs", 1)) != 1:
        raise InputError("the plant must have one input and one output")
    return from_polynomials(*(np.ravel(each).astype(float) for each in (model.num, model.den))), model.dt or None


@dataclass(frozen=True, eq=False)
class Linear:
    """measurement = output_offset + the model's response to (input - input_offset)."""

    a: Floats
    b: Floats
    c: Floats
    d: Floats
    sample_time: float
    is_discrete: bool
    input_offset: float
    output_offset: float
    input_range: tuple[float, float]
    takes_arrays = True
    _transitions: dict[tuple[float, float], Floats] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        order = len(self.a)
        shapes = [matrix.shape for matrix in (self.a, self.b, self.c, self.d)]
        if shapes != [(order, order), (order, 1), (1, order), (1, 1)]:
            sizes = ", ".join(f"{rows}x{columns}" for rows, columns in shapes)
            raise InputError(f"with one input and one output, a, b, c and d are nxn, nx1, 1xn and 1x1, not {sizes}")
        if order > MAX_ORDER:
            raise InputError(f"the plant has order {order}, and the limit is {MAX_ORDER}")
        with np.errstate(all="ignore"):
            transition = self.transition(1.0, 0.0)
        if not np.isfinite(transition).all():
            raise InputError("the plant grows without bound within one sample; check its signs and sample_time")

    @property
    def parameters(self) -> tuple[str, ...]:
        return () if self.is_discrete else ("time_scale",)

    def rest(self, factors: Factors) -> Steady:
        return Steady(np.zeros(len(self.a)), float(np.clip(self.input_offset, *self.input_range)), self.output_offset)

    def steady(self, level: float, factors: Factors) -> Steady | None:
        change = self.a - np.eye(len(self.a)) * self.is_discrete
        system = np.block([[change, self.b], [self.c, self.d]])
        wanted = np.append(np.zeros(len(change)), level - self.output_offset)
        try:
            solution = np.linalg.solve(system, wanted)
        except np.linalg.LinAlgError:
            # A state that the input or the sensor cannot reach is harmless. A zero at the origin is not.
            solution = np.linalg.lstsq(system, wanted)[0]
            if not np.allclose(system @ solution, wanted, atol=1e-9 * abs(wanted[-1])):
                return None
        # Rounding may have moved such a zero just off the origin.
        if abs(solution[-1]) > 1e12 * np.ptp(self.input_range):
            return None
        return Steady(solution[:-1], float(solution[-1]) + self.input_offset, level)

    def transition(self, time_scale: float, fraction: float) -> Floats:
        """From (state, newer input, older input) to (the next state, the next measurement)."""
        if (time_scale, fraction) not in self._transitions:
            self._transitions[time_scale, fraction] = self._discretised(time_scale, fraction)
        return self._transitions[time_scale, fraction]

    def _discretised(self, time_scale: float, fraction: float) -> Floats:
        if self.is_discrete:
            a, whole, late = self.a, self.b, self.b * (1 - fraction)
        else:
            a, whole = self._held(self.sample_time / time_scale)
            late = self._held(self.sample_time / time_scale * (1 - fraction))[1]
        states = np.hstack([a, late, whole - late])
        # The sensor is read just before the next output takes effect.
        return np.vstack([states, self.c @ states + np.hstack([0 * self.c, self.d, 0 * self.d])])

    def _held(self, seconds: float) -> tuple[Floats, Floats]:
        from scipy.signal import cont2discrete

        a, b, *_ = cont2discrete((self.a, self.b, self.c, self.d), seconds, method="zoh")
        return a, b

    def start(
        self, states: Sequence[Steady], factors: Sequence[Factors], fractions: Floats, candidates: int, strict: bool
    ) -> "_LinearMotion":
        scales = [each.get("time_scale", 1.0) for each in factors]
        return _LinearMotion(self, np.array(list(map(self.transition, scales, fractions))), states, candidates)


class _LinearMotion:
    def __init__(self, model: Linear, transitions: Floats, states: Sequence[Steady], candidates: int) -> None:
        order = len(model.a)
        # A last row of ones brings in both offsets, so that a sample is one product for each scenario.
        offsets = -model.input_offset * transitions[:, :, order:].sum(axis=2, keepdims=True)
        offsets[:, order] += model.output_offset
        self._transitions, self._order = np.concatenate([transitions, offsets], axis=2), order
        self._columns = np.ones((len(states), order + 3, candidates))
        self._columns[:, :order] = np.array([steady.state for steady in states])[:, :, None]
        self.measurement = np.tile([steady.level for steady in states], (candidates, 1))

    def advance(self, newer: Floats, older: Floats) -> None:
        order, columns = self._order, self._columns
        columns[:, order], columns[:, order + 1] = newer.T, older.T
        following = self._transitions @ columns
        columns[:, :order], self.measurement = following[:, :order], following[:, order].T
