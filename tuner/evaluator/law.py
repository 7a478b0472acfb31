"""The loop's law in floats, for many lanes at once. Arrays are (candidate, scenario)."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from fuzzyforge.tuner.arrays import Bools, Floats, Numbers
from fuzzyforge.tuner.evaluator import Evaluator, Variants
from fuzzyforge.tuner.model import Controller
from fuzzyforge.tuner.model.loop import Loop

# From (candidate, scenario, input) to (candidate, scenario, output).
Fuzzy = Callable[[Floats], Floats]


class Stepper(Protocol):
    """What the simulator needs of a controller, in real units: the float law, a PID or the compiled C."""

    def reset(self, measurement: Floats, output: Floats) -> None: ...

    def step(self, setpoint: Floats, measurement: Floats) -> Floats: ...


def clip(values: Floats, low: Numbers, high: Numbers) -> Floats:
    """On small arrays this takes a third of the time of np.clip."""
    clipped: Floats = np.minimum(np.maximum(values, low), high)
    return clipped


def _lag(values: Floats, share: float) -> Floats:
    """(1, sample) values through a first-order lag that starts at the first, in passes that double their reach."""
    moved, kept, reach = share * (values - values[0, 0]), 1 - share, 1
    while reach < values.size and kept > 1e-18:
        moved[:, reach:] += kept * moved[:, :-reach]
        kept, reach = kept * kept, 2 * reach
    lagged: Floats = values[0, 0] + moved
    return lagged


class FloatFuzzy:
    """The float evaluator, called once a sample. It carries held outputs from one call to the next."""

    def __init__(self, controller: Controller, variants: Variants | None = None) -> None:
        self._evaluator = Evaluator(controller, variants or Variants())
        self._holds = np.array([output.hold for output in controller.outputs])
        self._is_holding = bool(self._holds.any())
        self._last = np.array([output.resting_value for output in controller.outputs])

    def __call__(self, rows: Floats) -> Floats:
        evaluation = self._evaluator(rows)
        if not self._is_holding:
            return evaluation.outputs
        self._last = np.where(self._holds & ~evaluation.fired, self._last, evaluation.outputs)
        return self._last


class Law:
    """`loops` has one loop for each candidate. They differ only in their numbers."""

    def __init__(self, loops: Sequence[Loop], fuzzy: Fuzzy | None = None) -> None:
        self._loops, self._loop, self._fuzzy = loops, loops[0], fuzzy

    def reset(self, measurement: Floats, output: Floats) -> None:
        self._spread_settings(measurement.shape)
        reading = clip(measurement, *self._loop.sensor.range)
        zero = np.zeros_like(reading)
        self._reading, self._lagged, self._filtered = reading, reading, self._rate_source(zero, reading)
        self._stale = self._broken(measurement)
        direct, _ = self._terms({"error": zero, "rate": zero, "measurement": reading, "setpoint": reading})
        self._integral = clip(output, *self._loop.actuator.range) - direct

    def step(self, setpoint: Floats, measurement: Floats) -> Floats:
        """The set-point must be within the sensor's range."""
        reading, broken = clip(measurement, *self._loop.sensor.range), self._broken(measurement)
        lagged, filtered = self._lagged, self._filtered
        if self._stale is not None:
            # As far as the plant has moved unseen, it must be brought back as after a set-point step.
            lagged = np.where(self._stale, clip(lagged + reading - self._reading, *self._loop.sensor.range), lagged)
        lagged = lagged + self._setpoint_share * (setpoint - lagged)
        error = setpoint - reading - self._withheld * (setpoint - lagged)
        source = self._rate_source(error, reading)
        if self._stale is not None:
            filtered = np.where(self._stale, source, filtered)
        lead = source - filtered
        self._filtered, self._stale = filtered + self._filter_share * lead, broken
        error, rate = -error if self._loop.reverse else error, lead * self._lead_to_rate
        direct, growth = self._terms({"error": error, "rate": rate, "measurement": reading, "setpoint": setpoint})
        low, high = self._loop.actuator.range
        room = np.minimum(self._integral, low - direct), np.maximum(self._integral, high - direct)
        integral = clip(self._integral + self._loop.sample_time * growth, *room)
        output: Floats = clip(integral + direct, low, high)
        if broken is not None:
            frozen = (self._reading, self._lagged, self._integral)
            reading, lagged, integral = np.where(broken, frozen, (reading, lagged, integral))
            output = np.where(broken, self._loop.actuator.fault_value, output)
        self._reading, self._lagged, self._integral = reading, lagged, integral
        return output

    def whole_run(self, setpoints: Floats, readings: Floats, output: float) -> Floats:
        """What a reset and the steps give for one loop, many times sooner. The samples take the scenarios' place.

        Every reading must be valid and in range, and the first set-point must equal the first reading.
        """
        self._spread_settings(readings.shape)
        setpoint_share, filter_share = self._setpoint_share[0, 0], self._filter_share[0, 0]
        error = setpoints - readings - self._withheld * (setpoints - _lag(setpoints, setpoint_share))
        source = self._rate_source(error, readings)
        lead = source - np.hstack([source[:, :1], _lag(source, filter_share)[:, :-1]])
        error, rate = -error if self._loop.reverse else error, lead * self._lead_to_rate
        terms = self._terms({"error": error, "rate": rate, "measurement": readings, "setpoint": setpoints})
        direct, growth = (np.broadcast_to(each, readings.shape)[0] for each in terms)
        (low, high), integrals = self._loop.actuator.range, []
        integral = float(min(max(output, low), high) - direct[0])
        for step, held in zip((self._loop.sample_time * growth).tolist(), direct.tolist(), strict=True):
            if low <= integral + step + held <= high:
                integral += step
            else:
                integral = min(max(integral + step, min(integral, low - held)), max(integral, high - held))
            integrals.append(integral)
        return clip(np.array([integrals]) + direct, low, high)

    def _spread_settings(self, shape: tuple[int, ...]) -> None:
        def lanes(read: Callable[[Loop], float]) -> Numbers:
            # Whole arrays are quicker to multiply than broadcast ones.
            return np.array([read(loop) for loop in self._loops])[:, None] + np.zeros(shape)

        period, sign = self._loop.sample_time, -1 if self._loop.reverse else 1
        self._setpoint_share = lanes(lambda loop: period / (period + loop.setpoint_time))
        self._withheld = lanes(lambda loop: 1 - loop.setpoint_weight)
        self._filter_share = lanes(lambda loop: period / (period + loop.filter_time))
        self._lead_to_rate = self._filter_share * sign / period
        gains = {
            "kp": lanes(lambda loop: loop.kp),
            "ki": lanes(lambda loop: loop.ki),
            "kd": lanes(lambda loop: loop.kd),
        }
        self._gains = {role: values for role, values in gains.items() if values.any()}
        wires = np.array([[wire.gain for wire in loop.inputs + loop.outputs] for loop in self._loops])
        wire_gains = wires.T[:, :, None] + np.zeros(shape)
        self._input_gains, self._output_gains = np.split(wire_gains, [len(self._loop.inputs)])
        self._rows = np.empty((len(self._loop.inputs), *shape))

    def _rate_source(self, error: Floats, reading: Floats) -> Floats:
        return error if self._loop.rate_of == "error" else -reading

    def _broken(self, measurement: Floats) -> Bools | None:
        """None when every reading is valid."""
        if (valid := self._loop.sensor.valid) is None:
            return None
        broken = clip(measurement, *valid) != measurement
        return broken if broken.any() else None

    def _terms(self, signals: dict[str, Floats]) -> tuple[Numbers, Numbers]:
        """What goes straight to the output, and the integrator's growth in a second."""
        effects = dict(self._gains)
        if self._fuzzy:
            for wire, gain, row in zip(self._loop.inputs, self._input_gains, self._rows, strict=True):
                np.multiply(gain, signals[wire.role], out=row)
            outputs = self._fuzzy(self._rows.transpose(1, 2, 0))
            for index, wire in enumerate(self._loop.outputs):
                effect = self._output_gains[index] * outputs[..., index]
                effects[wire.role] = effects[wire.role] + effect if wire.role in effects else effect
        direct, growth = effects.get("drive", 0.0), effects.get("change", 0.0)
        if "kp" in effects:
            direct = direct + effects["kp"] * signals["error"]
        if "kd" in effects:
            direct = direct + effects["kd"] * signals["rate"]
        if "ki" in effects:
            growth = growth + effects["ki"] * signals["error"]
        return direct, growth


def float_law(controller: Controller) -> Law:
    assert controller.loop is not None
    return Law([controller.loop], FloatFuzzy(controller))
