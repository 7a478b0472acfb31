"""What a plant file says: the plant, its sensor and actuator, the scenarios and the cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.loop.user_code import UserFunction
from fuzzyforge.tuner.model import Input
from fuzzyforge.tuner.model.loop import Actuator

MAX_SAMPLES = 20_000
COSTS = ("iae", "itae", "ise")
# Multipliers on the plant's gain, dead time and parameters, by name. What is left out is 1.
Factors = Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Steady:
    """A state of the plant, with the input that it has been given and the measurement that it shows."""

    state: Floats
    input: float
    level: float


class Motion(Protocol):
    """A plant in motion on (candidate, scenario) lanes."""

    measurement: Floats

    def advance(self, newer: Floats, older: Floats) -> None:
        """One sample. The input is `older` for each scenario's fraction of it, and then `newer`."""


class Dynamics(Protocol):
    @property
    def parameters(self) -> tuple[str, ...]:
        """The names that a scenario can scale, besides the gain and the dead time."""

    @property
    def takes_arrays(self) -> bool: ...

    def rest(self, factors: Factors) -> Steady: ...

    def steady(self, level: float, factors: Factors) -> Steady | None:
        """Where the plant stays at this measurement, if there is such a place."""

    def start(
        self, states: Sequence[Steady], factors: Sequence[Factors], fractions: Floats, candidates: int, strict: bool
    ) -> Motion:
        """Unless `strict`, a lane in which the user's code fails turns to NaN."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Scenario:
    """The set-point steps at time 0. The load is added to the actuator's output from `load_time` on."""

    setpoint: float
    duration: float
    # The measurement at which the loop has been holding the plant. None is from rest.
    start: float | None = None
    load: float = 0.0
    load_time: float = 0.0
    # The standard deviation of the sensor's noise, and its seed. None is the plant's usual noise.
    noise: float | None = None
    seed: int = 0
    factors: Factors = field(default_factory=dict)

    def __str__(self) -> str:
        start = "rest" if self.start is None else f"{self.start:.4g}"
        parts = [f"holding {start}" if self.start == self.setpoint else f"{start} to {self.setpoint:.4g}"]
        parts += [f"load {self.load:+.3g}"] if self.load else []
        return ", ".join(parts + [f"{name} x{value:.2f}" for name, value in self.factors.items() if value != 1])

    def scaled(self, name: str, factor: float) -> "Scenario":
        return replace(self, factors={**self.factors, name: self.factors.get(name, 1.0) * factor})


@dataclass(frozen=True, kw_only=True)
class Cost:
    kind: str = "iae"
    over: str = "mean"
    movement: float = 1.0
    # Limits: per cent of the step, and seconds.
    overshoot: float = 10.0
    settling_time: float | None = None
    # Settled means within this many per cent of the step.
    band: float = 5.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Rig:
    """What every loop needs, whoever simulates it."""

    sample_time: float
    sensor: Input
    actuator: Actuator


@dataclass(frozen=True, kw_only=True, eq=False)
class Plant(Rig):
    name: str
    dynamics: Dynamics
    scenarios: tuple[Scenario, ...]
    dead_time: float = 0.0
    cost: Cost = Cost()
    # How far each factor may be from 1.
    spread: Factors = field(default_factory=dict)
    noise: float = 0.0
    load: float = 0.0
    # The measurements at which the loop must work, and the sizes of the user's steps.
    operating_range: tuple[float, float]
    step_sizes: tuple[float, ...]

    @property
    def duration(self) -> float:
        return max(scenario.duration for scenario in self.scenarios)

    def samples(self, seconds: float) -> int:
        return round(seconds / self.sample_time)

    def steady(self, level: float | None, factors: Factors) -> Steady | None:
        return self.dynamics.rest(factors) if level is None else self.dynamics.steady(level, factors)

    def output_for(self, steady: Steady, factors: Factors) -> float:
        """The actuator's output that gives the plant this input. The gain acts on the distance from rest."""
        rest = self.dynamics.rest(factors).input
        return rest + (steady.input - rest) / factors.get("gain", 1.0)


@dataclass(frozen=True, eq=False)
class OwnCost:
    """The user's `cost(controller)` takes the place of the plant, the scenarios and the cost."""

    name: str
    cost: UserFunction
    # With none, the user's simulator has its own loop, and calls the fuzzy controller alone.
    rig: Rig | None


def count_size(end: Input | Actuator) -> float:
    """One count in real units, or 0 where no counts are stated."""
    return end.span / abs(end.raw[1] - end.raw[0]) if end.raw else 0.0
