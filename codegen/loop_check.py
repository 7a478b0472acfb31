"""Checks NAME_reset and NAME_step against the float law, on sampled sequences and with no plant.

NAME_eval is verified by itself, so the float law is given the C's own fuzzy outputs. What is left to differ is
rounding, for which each step has a derived allowance.
"""

import math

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
# A 16-bit factor is within 2^-16 of its value, and a signal passes through up to four of them.
ROUNDING = 2.0**-14


def check_loop(controller: Controller, compiled: Compiled) -> str | None:
    """What is wrong, or None."""
    loop, described = controller.loop, compiled.description
    assert loop is not None
    ends = end_field(loop.sensor), end_field(loop.actuator)
    wanted = [(field.scale, field.offset, field.raw_min, field.raw_max) for field in ends]
    found = [(field.scale, field.offset, field.raw_min, field.raw_max) for field in described.loop_fields]
    if (described.sample_time, found) != (loop.sample_time, wanted):
        return f"the loop in {described.name}.json has another sample time, sensor or actuator than the controller's"
    return _Check(loop, described_interface(controller, described), compiled, *ends).problem()


def _sequences(sensor: Field, actuator: Field) -> tuple[Ints, Ints]:
    """(run, step, 2) set-points and readings, of every size from a count to the whole type, and each run's start."""
    rng = np.random.default_rng(0)
    sizes = np.geomspace(1, 2 * (sensor.raw_max - sensor.raw_min), RUNS)[:, None, None]
    moves = rng.uniform(-1, 1, (RUNS, STEPS, 2)) * sizes * (rng.random((RUNS, STEPS, 2)) < [0.1, 0.6])
    moves[:, :2] = 0
    steps = rng.integers(sensor.raw_min, sensor.raw_max, (RUNS, 1, 1), endpoint=True) + moves.cumsum(axis=1) / 2
    steps[::8, STEPS // 2, 1], steps[4::8, STEPS // 2, 1] = sensor.limits
    # On and beside each bound at which a flag changes.
    bounds = [sensor.raw_min, sensor.raw_max, *(sensor.counts_within(*sensor.valid) if sensor.valid else ())]
    near_bounds = np.add.outer(bounds, (-1, 0, 1)).ravel()
    steps[1::4, -1, 1] = np.resize(near_bounds, RUNS // 4)
    steps[2::4, -1, 0] = np.resize(near_bounds, RUNS // 4)
    starts = rng.integers(actuator.raw_min, actuator.raw_max, RUNS, endpoint=True)
    return np.clip(np.rint(steps), *sensor.limits).astype(np.int64), starts


class _Check:
    """Arrays are (run, step, ...)."""

    def __init__(self, loop: Loop, interface: Interface, compiled: Compiled, sensor: Field, actuator: Field) -> None:
        self._loop, self._interface, self._compiled = loop, interface, compiled
        self._sensor, self._actuator = sensor, actuator
        self._steps, self._starts = _sequences(sensor, actuator)
        resets = np.arange(RUNS * STEPS) % STEPS == 0
        self._replay = compiled.replay(self._steps.reshape(-1, 2), resets, self._starts.repeat(STEPS))
        reals = [
            field.to_real(column) for field, column in zip(interface.outputs, self._replay.state_out.T, strict=True)
        ]
        self._fuzzy = np.column_stack(reals).reshape(RUNS, STEPS, -1)
        self._inside = np.clip(self._steps, sensor.raw_min, sensor.raw_max)
        first, last = sensor.counts_within(*sensor.valid) if sensor.valid else sensor.limits
        self._broken = (self._steps[..., 1] < first) | (self._steps[..., 1] > last)

    def problem(self) -> str | None:
        outputs, rows = self._float_run()
        slack = self._signal_slack()
        error = np.abs(self._actuator.to_real(self._replay.outputs).reshape(RUNS, STEPS) - outputs)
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
                    f"{self._interface.name}_step {what}: at step {step + 1} after a reset to {self._steps[run, 0, 1]} "
                    f"and {self._starts[run]}, the set-point {setpoint} and the reading {reading} give "
                    f"{self._replay.outputs[run * STEPS + step]}, and the float loop {expected:.1f}"
                )
        return None

    def _float_run(self) -> tuple[Floats, Floats]:
        """The outputs, and what the fuzzy controller is given."""
        outputs, rows, step = np.empty((RUNS, STEPS)), np.empty((RUNS, STEPS, len(self._loop.inputs))), 0

        def fuzzy(given: Floats) -> Floats:
            rows[:, step] = given[0]
            return self._fuzzy[None, :, step]

        setpoints = self._sensor.to_real(self._inside[..., 0])
        readings = self._sensor.to_real(np.where(self._broken, self._steps[..., 1], self._inside[..., 1]))
        law = Law([self._loop], fuzzy)
        law.reset(readings[None, :, 0], self._actuator.to_real(self._starts)[None])
        for step in range(STEPS):
            outputs[:, step] = law.step(setpoints[None, :, step], readings[None, :, step])[0]
        return outputs, rows

    def _signal_slack(self) -> dict[str, Floats]:
        """How far rounding can move each signal: a share of how far the run has gone, and the units' own steps."""
        gone = np.abs(self._inside - self._inside[:, :1, 1:]).max(axis=2)
        error = (
            2 * ROUNDING * np.maximum.accumulate(gone, axis=1) * abs(self._sensor.scale) + self._sensor.span * 2**-22
        )
        level = np.full(error.shape, ROUNDING * self._sensor.span)
        rate = 2 * error / (self._loop.sample_time + self._loop.filter_time)
        return {"error": error, "rate": rate, "measurement": level, "setpoint": level}

    def _inputs_differ(self, rows: Floats, slack: dict[str, Floats]) -> Bools:
        differ = np.zeros((RUNS, STEPS), bool)
        for axis, (wire, field) in enumerate(zip(self._loop.inputs, self._interface.inputs, strict=True)):
            given = field.to_real(self._replay.state_in[:, axis]).reshape(RUNS, STEPS)
            allowed = 1.5 * abs(field.scale) + abs(wire.gain) * slack[wire.role]
            differ |= np.abs(given - np.clip(rows[..., axis], field.low, field.high)) > allowed
        return differ & ~self._broken

    def _calls_differ(self) -> Bools:
        replay = self._replay
        outputs, flags = self._compiled.run(replay.state_in, np.roll(replay.state_out, 1, axis=0))
        is_first = np.arange(RUNS * STEPS) % STEPS == 0
        is_unused = (outputs != replay.state_out).any(axis=1) & ~is_first
        expected = np.where(self._broken.ravel(), FAULT, flags & (NO_RULE | FAULT))
        expected = expected | (self._inside != self._steps).any(axis=2).ravel() * CLAMPED
        differ: Bools = (is_unused | (expected != replay.flags)).reshape(RUNS, STEPS)
        return differ

    def _output_slack(self, slack: dict[str, Floats]) -> Floats:
        loop = self._loop
        sizes = {"kp": abs(loop.kp), "ki": abs(loop.ki), "kd": abs(loop.kd), "drive": 0.0, "change": 0.0}
        for wire, field in zip(loop.outputs, self._interface.outputs, strict=True):
            sizes[wire.role] += abs(wire.gain) * (max(abs(field.low), abs(field.high)) + abs(field.offset))
        direct = sizes["kp"] * slack["error"] + sizes["kd"] * slack["rate"] + ROUNDING * sizes["drive"]
        growth = loop.sample_time * (sizes["ki"] * slack["error"] + ROUNDING * sizes["change"])
        # The integral stops at a limit less the direct terms, so it can take on their error too.
        count = abs(self._actuator.scale)
        is_on_counts = math.isclose(self._actuator.span, count * (self._actuator.raw_max - self._actuator.raw_min))
        allowed: Floats = 2 * direct + growth.cumsum(axis=1) + count * (0.6 if is_on_counts else 1.6)
        return allowed
