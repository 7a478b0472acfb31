"""Checks NAME_reset and NAME_step against the float law, on sampled sequences and with no plant.

NAME_eval is verified by itself, so the float law is given the C's own fuzzy outputs. What is left to differ is
rounding, for which each step has a derived allowance.

Many short runs try the flags, the faults and the reset. A few long ones try what is too slow to show in those: an
integrator that moves the output by a count in thousands of samples, its carry, its limits, and slow lags.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fuzzyforge.codegen.interface import Field, Interface
from fuzzyforge.codegen.loop import end_field
from fuzzyforge.codegen.verification.agreement import described_interface
from fuzzyforge.codegen.verification.host import Compiled
from fuzzyforge.tuner.arrays import Bools, Floats, Ints
from fuzzyforge.tuner.evaluator import CLAMPED, FAULT, NO_RULE
from fuzzyforge.tuner.evaluator.law import Law
from fuzzyforge.tuner.model import Controller
from fuzzyforge.tuner.model.loop import Loop

RUNS, STEPS = 192, 48
LONG_STEPS = 2**17
# A 16-bit factor is within 2^-16 of its value, and a signal passes through up to four of them.
ROUNDING = 2.0**-14
# The coarsest unit of a signal or of the integrator's growth, as a share of its largest value.
GRAIN = 2.0**-28


def check_loop(controller: Controller, compiled: Compiled, long_steps: int = LONG_STEPS) -> str | None:
    """What is wrong, or None."""
    loop, described = controller.loop, compiled.description
    assert loop is not None
    ends = end_field(loop.sensor), end_field(loop.actuator)
    wanted = [(field.scale, field.offset, field.raw_min, field.raw_max) for field in ends]
    found = [(field.scale, field.offset, field.raw_min, field.raw_max) for field in described.loop_fields]
    if (described.sample_time, found) != (loop.sample_time, wanted):
        return f"the loop in {described.name}.json has another sample time, sensor or actuator than the controller's"
    subject = loop, described_interface(controller, described), compiled, *ends
    problems = (_LongCheck(*subject, run).problem() for run in _long_runs(*ends, min(long_steps, LONG_STEPS)))
    return _Check(*subject, _short_runs(*ends)).problem() or next(filter(None, problems), None)


class _Runs(NamedTuple):
    # (run, step, 2) set-points and readings.
    steps: Ints
    # What each run's reset is given.
    readings: Ints
    starts: Ints


def _valid_counts(sensor: Field) -> tuple[int, int]:
    return sensor.counts_within(*sensor.valid) if sensor.valid else sensor.limits


def _short_runs(sensor: Field, actuator: Field) -> _Runs:
    """Moves of every size, from a count to the whole type."""
    rng = np.random.default_rng(0)
    sizes = np.geomspace(1, 2 * (sensor.raw_max - sensor.raw_min), RUNS)[:, None, None]
    moves = rng.uniform(-1, 1, (RUNS, STEPS, 2)) * sizes * (rng.random((RUNS, STEPS, 2)) < [0.1, 0.6])
    moves[:, :2] = 0
    readings = rng.integers(sensor.raw_min, sensor.raw_max, RUNS, endpoint=True)
    # A third of the runs move at once, which shows what the reset left in the state.
    moves[::3, 0] = rng.uniform(-1, 1, (RUNS // 3, 2)) * sizes[::3, 0]
    steps = readings[:, None, None] + moves.cumsum(axis=1) / 2
    steps[::8, STEPS // 2, 1], steps[4::8, STEPS // 2, 1] = sensor.limits
    # On and beside each bound at which a flag changes.
    bounds = [sensor.raw_min, sensor.raw_max, *(sensor.counts_within(*sensor.valid) if sensor.valid else ())]
    near_bounds = np.add.outer(bounds, (-1, 0, 1)).ravel().clip(*sensor.limits)
    steps[1::4, -1, 1] = np.resize(near_bounds, RUNS // 4)
    steps[2::4, -1, 0] = np.resize(near_bounds, RUNS // 4)
    readings[3::4] = np.resize(near_bounds, RUNS // 4)
    # Close to the bound, so that the output does not saturate.
    steps[3::8] = readings[3::8, None, None] + rng.uniform(-1, 1, (RUNS // 8, 1, 2)) * sizes[3::8] / 64
    starts = rng.integers(actuator.raw_min, actuator.raw_max, RUNS, endpoint=True)
    return _Runs(np.clip(np.rint(steps), *sensor.limits).astype(np.int64), readings, starts)


def _long_runs(sensor: Field, actuator: Field, length: int) -> Iterator[_Runs]:
    """One at a time, to keep the memory small. Their readings are valid, and they start at rest."""
    rng = np.random.default_rng(0)
    first, last = _valid_counts(sensor)
    first, last = max(first, sensor.raw_min), min(last, sensor.raw_max)
    if first >= last:
        return
    span, middle = last - first, (first + last) // 2

    def run(offsets: Floats, start: float) -> _Runs:
        offsets[0] = 0
        steps = np.clip(middle + np.rint(offsets), first, last).astype(np.int64)
        output = actuator.raw_min + round(start * (actuator.raw_max - actuator.raw_min))
        return _Runs(steps[None], np.array([middle]), np.array([output]))

    for error in np.geomspace(1, max(span / 1024, 1), 4) * [1, -2, 3, -5]:
        offsets = np.tile([0.0, error], (length, 1))
        # A last shake takes the output across its rounding, so that a drift of a fraction of a count shows.
        offsets[-512:, 1] += rng.uniform(-1, 1, 512) * np.geomspace(1, max(span / 16, 1), 512)
        yield run(offsets, 0.5)
    for start in (0.02, 0.98):
        # Errors of both signs hold the output at a limit, and the rests between them show where the integral stopped.
        errors = np.outer(np.geomspace(span / 256, span / 2, 4), [1, 0, -1, 0]).ravel()
        setpoints = rng.uniform(-span / 8, span / 8, 2).repeat(len(errors) // 2)
        yield run(np.column_stack([setpoints, setpoints + errors]).repeat(length // len(errors), axis=0), start)


class _Check:
    """Arrays are (run, step, ...)."""

    # The output's own rounding, and a little for that of its terms.
    COUNT_SLACK = 0.6

    def __init__(
        self, loop: Loop, interface: Interface, compiled: Compiled, sensor: Field, actuator: Field, runs: _Runs
    ) -> None:
        self._loop, self._interface, self._compiled = loop, interface, compiled
        self._sensor, self._actuator = sensor, actuator
        self._steps, self._readings, self._starts = runs
        self._shape = _, length = self._steps.shape[:2]
        self._is_first = np.arange(math.prod(self._shape)) % length == 0
        self._replay = compiled.replay(
            self._steps.reshape(-1, 2), self._is_first, self._starts.repeat(length), self._readings.repeat(length)
        )
        self._fuzzy = self._real_outputs(self._replay.state_out).reshape(*self._shape, -1)
        self._inside = np.clip(self._steps, sensor.raw_min, sensor.raw_max)
        self._broken = self._is_broken(self._steps[..., 1])

    def problem(self) -> str | None:
        outputs, rows = self._float_run()
        slack = self._signal_slack()
        error = np.abs(self._actuator.to_real(self._replay.outputs).reshape(self._shape) - outputs)
        outputs_differ = error > self._output_slack(slack)
        for what, is_wrong in (
            ("gives the fuzzy controller other inputs than the float loop does", self._inputs_differ(rows, slack)),
            ("does not use what the fuzzy controller gives, or returns the wrong flags", self._calls_differ()),
            ("gives another output than the float loop does", outputs_differ),
        ):
            if is_wrong.any():
                step, run = np.argwhere(is_wrong.T)[0]
                setpoint, reading = self._steps[run, step]
                expected = self._actuator.position(outputs[run, step])
                return (
                    f"{self._interface.name}_step {what}: at step {step + 1} after a reset to {self._readings[run]} "
                    f"and {self._starts[run]}, the set-point {setpoint} and the reading {reading} give "
                    f"{self._replay.outputs.reshape(self._shape)[run, step]}, and the float loop {expected:.2f}"
                )
        return None

    def _real_outputs(self, counts: Ints) -> Floats:
        return np.column_stack(
            [field.to_real(column) for field, column in zip(self._interface.outputs, counts.T, strict=True)]
        )

    def _is_broken(self, readings: Ints) -> Bools:
        first, last = _valid_counts(self._sensor)
        return (readings < first) | (readings > last)

    def _real_readings(self, readings: Ints) -> Floats:
        inside = np.clip(readings, self._sensor.raw_min, self._sensor.raw_max)
        return self._sensor.to_real(np.where(self._is_broken(readings), readings, inside))

    def _float_run(self) -> tuple[Floats, Floats]:
        """The outputs, and what the fuzzy controller is given."""
        outputs, rows, step = np.empty(self._shape), np.empty((*self._shape, len(self._loop.inputs))), 0
        # A step at rest leaves in the state what the fuzzy controller gave at the reset.
        at_rest = self._compiled.replay(np.column_stack([self._readings] * 2), True, self._starts)
        answers = self._real_outputs(at_rest.state_out)

        def fuzzy(given: Floats) -> Floats:
            rows[:, step] = given[0]
            return answers[None]

        setpoints, readings = self._sensor.to_real(self._inside[..., 0]), self._real_readings(self._steps[..., 1])
        law = Law([self._loop], fuzzy)
        law.reset(self._real_readings(self._readings)[None], self._actuator.to_real(self._starts)[None])
        for step in range(self._shape[1]):
            answers = self._fuzzy[:, step]
            outputs[:, step] = law.step(setpoints[None, :, step], readings[None, :, step])[0]
        return outputs, rows

    def _gone(self) -> Floats:
        """How far each run has been from its reset."""
        counts = np.abs(self._inside - self._readings[:, None, None])
        gone: Floats = np.maximum.accumulate(np.maximum(counts[..., 0], counts[..., 1]), axis=1) * abs(
            self._sensor.scale
        )
        return gone

    def _signal_slack(self) -> dict[str, Floats]:
        """How far rounding can move each signal: a share of how far the run has gone, and the units' own steps."""
        error = 2 * ROUNDING * self._gone() + self._sensor.span * 2**-22
        level = np.full(error.shape, ROUNDING * self._sensor.span)
        rate = 2 * error / (self._loop.sample_time + self._loop.filter_time)
        return {"error": error, "rate": rate, "measurement": level, "setpoint": level}

    def _inputs_differ(self, rows: Floats, slack: dict[str, Floats]) -> Bools:
        differ = np.zeros(self._shape, bool)
        for axis, (wire, field) in enumerate(zip(self._loop.inputs, self._interface.inputs, strict=True)):
            given = field.to_real(self._replay.state_in[:, axis]).reshape(self._shape)
            allowed = 1.5 * abs(field.scale) + abs(wire.gain) * slack[wire.role]
            differ |= np.abs(given - np.clip(rows[..., axis], field.low, field.high)) > allowed
        return differ & ~self._broken

    def _calls_differ(self) -> Bools:
        replay = self._replay
        outputs, flags = self._compiled.run(replay.state_in, np.roll(replay.state_out, 1, axis=0))
        is_unused = (outputs != replay.state_out).any(axis=1) & ~self._is_first
        expected = np.where(self._broken.ravel(), FAULT, flags & (NO_RULE | FAULT))
        expected = expected | (self._inside != self._steps).any(axis=2).ravel() * CLAMPED
        differ: Bools = (is_unused | (expected != replay.flags)).reshape(self._shape)
        return differ

    def _sizes(self) -> dict[str, float]:
        """The most that each gain or effect can be."""
        loop = self._loop
        sizes = {"kp": abs(loop.kp), "ki": abs(loop.ki), "kd": abs(loop.kd), "drive": 0.0, "change": 0.0}
        for wire, field in zip(loop.outputs, self._interface.outputs, strict=True):
            sizes[wire.role] += abs(wire.gain) * (max(abs(field.low), abs(field.high)) + abs(field.offset))
        return sizes

    def _effect_slack(self, role: str) -> Floats:
        """For the outputs that are a drive or a change."""
        return np.full(self._shape, ROUNDING * self._sizes()[role])

    def _ki_slack(self, slack: dict[str, Floats]) -> Floats:
        return self._sizes()["ki"] * slack["error"]

    def _output_slack(self, slack: dict[str, Floats]) -> Floats:
        sizes = self._sizes()
        direct = sizes["kp"] * slack["error"] + sizes["kd"] * slack["rate"] + self._effect_slack("drive")
        growth = self._loop.sample_time * (self._ki_slack(slack) + self._effect_slack("change"))
        count = abs(self._actuator.scale)
        is_on_counts = math.isclose(self._actuator.span, count * (self._actuator.raw_max - self._actuator.raw_min))
        # The integral stops at a limit less the direct terms, so it can take on their error too.
        allowed: Floats = 2 * direct + growth.cumsum(axis=1) + count * (self.COUNT_SLACK + (not is_on_counts))
        return allowed


class _LongCheck(_Check):
    """One run. Whatever a step may lose is added up over all of them, so here the allowances follow the units."""

    COUNT_SLACK = 0.52

    def _float_run(self) -> tuple[Floats, Floats]:
        rows = np.empty((*self._shape, len(self._loop.inputs)))

        def fuzzy(given: Floats) -> Floats:
            rows[:] = given
            return self._fuzzy

        setpoints, readings = (self._sensor.to_real(self._steps[..., side]) for side in (0, 1))
        start = float(self._actuator.to_real(self._starts[0]))
        return Law([self._loop], fuzzy).whole_run(setpoints, readings, start), rows

    def _calls_differ(self) -> Bools:
        """The short runs have shown that."""
        return np.zeros(self._shape, bool)

    def _lag_slack(self, time: float) -> Floats:
        """A lag may lose a unit at each step, for as many steps as it remembers."""
        steps = np.minimum(np.arange(1.0, self._shape[1] + 1), 1 + time / self._loop.sample_time)
        lost: Floats = GRAIN * self._sensor.span * steps
        return lost

    def _setpoint_slack(self) -> Floats:
        has_moved = np.maximum.accumulate(self._steps[..., 0] != self._readings, axis=1)
        lost: Floats = has_moved * (1 - self._loop.setpoint_weight) * self._lag_slack(self._loop.setpoint_time)
        return lost

    def _signal_slack(self) -> dict[str, Floats]:
        loop, slack, lost = self._loop, super()._signal_slack(), self._setpoint_slack()
        rate = (2 * lost + self._lag_slack(loop.filter_time)) / (loop.sample_time + loop.filter_time)
        return slack | {"error": slack["error"] + lost, "rate": slack["rate"] + rate}

    def _effect_slack(self, role: str) -> Floats:
        allowed = np.full(self._shape, GRAIN * (len(self._loop.outputs) + 2) * self._sizes()[role])
        for index, (wire, field) in enumerate(zip(self._loop.outputs, self._interface.outputs, strict=True)):
            if wire.role == role:
                largest = np.maximum.accumulate(np.abs(self._fuzzy[..., index]), axis=1) + abs(field.offset)
                allowed += ROUNDING * abs(wire.gain) * largest
        return allowed

    def _ki_slack(self, slack: dict[str, Floats]) -> Floats:
        ki, outputs = self._sizes()["ki"], zip(self._loop.outputs, self._interface.outputs, strict=True)
        # The error times a scheduled gain's counts is rounded to 2^16 of the error's units.
        scheduled = 2**15 * sum(abs(wire.gain * field.scale) for wire, field in outputs if wire.role == "ki")
        units = GRAIN * self._sensor.span * (scheduled + (len(self._loop.outputs) + 2) * ki)
        return units + ki * (2 * ROUNDING * self._gone() + self._setpoint_slack())
