"""The compiled C, called through cffi, as something that the simulator can run."""

import numpy as np
from cffi import FFI

from fuzzyforge.api.generate import Verified
from fuzzyforge.codegen.interface import resting_counts
from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator.law import clip


class CompiledFuzzy:
    """NAME_eval in real units, one row at a time."""

    def __init__(self, verified: Verified) -> None:
        self._compiled, self._interface = verified.compiled, verified.plan.interface
        self._last = np.array([resting_counts(verified.plan.controller, self._interface)])

    def __call__(self, rows: Floats) -> Floats:
        counts = [field.to_counts(value) for field, value in zip(self._interface.inputs, rows.ravel(), strict=True)]
        self._last = self._compiled.run([counts], self._last)[0]
        return np.array(
            [[[field.to_real(count) for field, count in zip(self._interface.outputs, self._last[0], strict=True)]]]
        )


class CompiledLoop:
    """NAME_reset and NAME_step in real units, with a state for each lane."""

    def __init__(self, verified: Verified) -> None:
        loop, interface = verified.plan.loop, verified.plan.interface
        assert loop is not None
        self._sensor, self._actuator, name = loop.sensor.field, loop.actuator.field, interface.name
        sensor, actuator = self._sensor.c_type, self._actuator.c_type
        self._ffi = FFI()
        self._ffi.cdef(
            f"void {name}_reset(void *, {sensor}, {actuator});"
            f"uint8_t {name}_step(void *, {sensor}, {sensor}, {actuator} *);"
        )
        self._library = self._ffi.dlopen(str(verified.compiled.library))
        self._reset, self._step = (getattr(self._library, f"{name}_{each}") for each in ("reset", "step"))
        # No field is wider than a word, and the state has six besides the controller's.
        self._state_words = len(interface.inputs) + len(interface.outputs) + 6

    def reset(self, measurement: Floats, output: Floats) -> None:
        self._states = [self._ffi.new("int32_t[]", self._state_words) for _ in range(output.size)]
        self._outputs = np.zeros(output.shape, self._actuator.c_type.removesuffix("_t"))
        first = self._ffi.from_buffer(f"{self._actuator.c_type}[]", self._outputs.data)
        self._places = [first + lane for lane in range(output.size)]
        for arguments in zip(
            self._states, self._counts(measurement), self._actuator.to_counts(output).ravel().tolist(), strict=True
        ):
            self._reset(*arguments)

    def step(self, setpoint: Floats, measurement: Floats) -> Floats:
        for arguments in zip(
            self._states, self._counts(setpoint), self._counts(measurement), self._places, strict=True
        ):
            self._step(*arguments)
        return clip(
            self._outputs * self._actuator.scale + self._actuator.offset, self._actuator.low, self._actuator.high
        )

    def _counts(self, values: Floats) -> list[int]:
        counts: list[int] = self._sensor.to_counts(np.nan_to_num(values)).ravel().tolist()
        return counts
