"""The control loop around a controller that was tuned against a plant.

Each sample, with r the set-point and y the measurement:

    target = r - (1 - setpoint_weight) * (r - lag(r, setpoint_time))
    error = target - y
    rate = the derivative of -y, or of the error, through lag(filter_time)
    integral += sample_time * (ki * error + change), as far as the actuator's limits allow
    output = integral + kp * error + kd * rate + drive

The fuzzy controller reads any of SIGNALS, and adds to any of EFFECTS. With no wires this is a classical PID.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model.rules import require_choice
from fuzzyforge.tuner.model.variables import Input, Variable

SIGNALS = ("error", "rate", "measurement", "setpoint")
EFFECTS = ("drive", "change", "kp", "ki", "kd")
MAX_COUNTS = 2**24


@dataclass(frozen=True, kw_only=True)
class Actuator(Variable):
    failsafe: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require(self.range[0] <= self.fault_value <= self.range[1], "its failsafe is outside its range")

    @property
    def off(self) -> float:
        """The value nearest to zero."""
        return min(max(0.0, self.range[0]), self.range[1])

    @property
    def fault_value(self) -> float:
        """The output when the sensor is broken."""
        return self.off if self.failsafe is None else float(self.failsafe)


@dataclass(frozen=True)
class Wire:
    """An input of the controller is `gain` times its signal. An output adds `gain` times itself to its effect."""

    variable: str
    role: str
    gain: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Loop:
    """Times are in seconds, and gains are in the actuator's units for each of the sensor's."""

    sample_time: float
    sensor: Input
    actuator: Actuator
    inputs: tuple[Wire, ...] = ()
    outputs: tuple[Wire, ...] = ()
    kp: float = 0.0
    ki: float = 0.0
    kd: float = 0.0
    # More output lowers the measurement, as in a cooler, so the error and its rate change sign.
    reverse: bool = False
    rate_of: str = "measurement"
    filter_time: float = 0.0
    setpoint_weight: float = 1.0
    setpoint_time: float = 0.0

    def __post_init__(self) -> None:
        gains = (self.kp, self.ki, self.kd, *(wire.gain for wire in self.inputs + self.outputs))
        if not all(map(math.isfinite, gains)):
            raise InputError("the loop's gains must be finite numbers")
        if not 0 < self.sample_time < math.inf:
            raise InputError(f"sample_time must be a positive number of seconds, not {self.sample_time:g}")
        if not (0 <= self.filter_time < math.inf and 0 <= self.setpoint_time < math.inf):
            raise InputError("filter_time and setpoint_time must be finite, and not negative")
        if not 0 <= self.setpoint_weight <= 1:
            raise InputError(f"setpoint_weight must be between 0 and 1, not {self.setpoint_weight:g}")
        require_choice("rate_of", self.rate_of, ("measurement", "error"))
        for wires, roles in ((self.inputs, SIGNALS), (self.outputs, EFFECTS)):
            for wire in wires:
                require_choice(f'the role of "{wire.variable}" in the loop', wire.role, roles)
        for end in (self.sensor, self.actuator):
            if end.raw is not None and abs(end.raw[1] - end.raw[0]) > MAX_COUNTS:
                raise InputError(f'the raw counts of "{end.name}" span more than 24 bits, which is the limit in a loop')

    def check_wiring(self, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> None:
        """Refuses wires that are not the controller's variables, each once and in their order."""
        for side, wires, variables in (("inputs", self.inputs, inputs), ("outputs", self.outputs, outputs)):
            wired, names = [wire.variable for wire in wires], [variable.name for variable in variables]
            if wired != names:
                raise InputError(
                    f"loop.{side} must list {', '.join(names)} in that order, and lists {', '.join(wired) or 'none'}"
                )

    @property
    def structure(self) -> str:
        effects = {wire.role for wire in self.outputs}
        if not effects:
            return "classical"
        if effects & {"kp", "ki", "kd"}:
            return "scheduled"
        if "drive" not in effects:
            return "pi"
        return "pid" if self.integrates else "pd"

    @property
    def integrates(self) -> bool:
        return self.ki != 0 or any(wire.role in ("ki", "change") for wire in self.outputs)
