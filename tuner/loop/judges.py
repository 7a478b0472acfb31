"""Who says what a candidate costs: our simulator, or the user's own."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.random import Generator

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator.law import FloatFuzzy, Fuzzy, Law, Stepper, clip, float_law
from fuzzyforge.tuner.loop.families import Family
from fuzzyforge.tuner.loop.plant import OwnCost, Plant, Scenario
from fuzzyforge.tuner.loop.scenarios import corner_scenarios, random_scenarios
from fuzzyforge.tuner.loop.scoring import Scores, broken_limits, score
from fuzzyforge.tuner.loop.simulator import Simulator
from fuzzyforge.tuner.loop.user_code import MISTAKES
from fuzzyforge.tuner.model import Controller

VALIDATION_SCENARIOS = 80
# Tuning cannot afford to run this many hard scenarios on every candidate. Between searches it takes on the worst few.
HARD_SCENARIOS, ADDED_SCENARIOS = 400, 3
# The most samples in all the lanes of one run, which bounds its memory.
BATCH_SAMPLES = 4_000_000


@dataclass(frozen=True, order=True)
class Standing:
    """Less is better: first by the limits that are broken, then by the cost."""

    broken: int
    cost: float


class PlantJudge:
    def __init__(self, plant: Plant, scenarios: Sequence[Scenario]) -> None:
        self.simulator = Simulator(plant, scenarios)
        # Candidates in a task. It never depends on the workers, so neither does any rounding.
        lanes = self.simulator.samples * len(scenarios)
        self.batch = max(BATCH_SAMPLES // lanes, 1) if plant.dynamics.takes_arrays else 8

    def scores(self, stepper: Stepper, candidates: int = 1, *, strict: bool = False) -> Scores:
        return score(self.simulator, self.simulator.run(stepper, candidates, strict=strict))

    def __call__(self, family: Family, population: Floats, *, strict: bool = False) -> Floats:
        law = family.law(population)
        assert law is not None
        return self.scores(law, len(population), strict=strict).penalised

    def standing(self, controller: Controller) -> Standing:
        scores = self.scores(float_law(controller))
        return Standing(len(broken_limits(self.simulator, scores)), float(scores.cost[0]))

    def validator(self, rng: Generator) -> "PlantJudge":
        return PlantJudge(self.simulator.plant, random_scenarios(self.simulator.plant, VALIDATION_SCENARIOS, rng))

    def critic(self, rng: Generator) -> "PlantJudge":
        plant = self.simulator.plant
        count = min(HARD_SCENARIOS, BATCH_SAMPLES // self.simulator.samples) // (
            1 if plant.dynamics.takes_arrays else 4
        )
        return PlantJudge(plant, random_scenarios(plant, count, rng, at_corners=True))

    def taught_by(self, critic: "Judge", laws: Iterable[Law | None]) -> "PlantJudge":
        """With the critic's scenarios in which these loops go furthest into a limit's margin. Else itself."""
        assert isinstance(critic, PlantJudge)
        known = self.simulator.scenarios
        added: dict[Scenario, None] = {}
        for law in filter(None, laws):
            excess = critic.scores(law).excess[0]
            worst = (critic.simulator.scenarios[at] for at in np.argsort(-excess, kind="stable") if excess[at] > 0.1)
            added |= dict.fromkeys(islice((each for each in worst if each not in known), ADDED_SCENARIOS))
        return PlantJudge(self.simulator.plant, [*known, *added]) if added else self


class Candidate:
    """What the user's `cost` is given. `model` is the controller, for a simulator that wants a file of it."""

    def __init__(self, model: Controller, stepper: Stepper | None, fuzzy: Fuzzy | None = None) -> None:
        self.model, self._stepper, self._fuzzy = model, stepper, fuzzy
        self._is_reset = False

    def __call__(self, *inputs: float) -> float | tuple[float, ...]:
        """The fuzzy controller alone: its output, or its outputs."""
        self._fuzzy = self._fuzzy or FloatFuzzy(self.model)
        outputs: list[float] = self._fuzzy(np.array([[inputs]], dtype=float)).ravel().tolist()
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def reset(self, measurement: float, output: float) -> None:
        if self._stepper is None:
            raise TypeError("reset and step need sample_time, sensor and actuator in the plant file")
        self._stepper.reset(np.full((1, 1), float(measurement)), np.full((1, 1), float(output)))
        self._is_reset = True

    def step(self, setpoint: float, measurement: float) -> float:
        """With no reset before it, the loop starts with the actuator off."""
        loop = self.model.loop
        if not self._is_reset:
            self.reset(measurement, loop.actuator.off if loop else 0.0)
        assert self._stepper is not None and loop is not None
        wanted = clip(np.full((1, 1), float(setpoint)), *loop.sensor.range)
        return float(self._stepper.step(wanted, np.full((1, 1), float(measurement)))[0, 0])


@dataclass(frozen=True)
class OwnJudge:
    """A cost that takes a second argument is given `seed`, which differs for tuning, choosing and the verdict."""

    plant: OwnCost
    seed: int
    batch = 1

    @property
    def takes_seed(self) -> bool:
        arguments = self.plant.cost.arguments
        return len(arguments) > 1 and (arguments[1].name == "seed" or arguments[1].default is arguments[1].empty)

    def cost(self, candidate: Candidate, *, strict: bool = False) -> float:
        function: Callable[..., float] = self.plant.cost.call
        try:
            with np.errstate(all="ignore"):
                given = function(candidate, self.seed) if self.takes_seed else function(candidate)
        except Exception as error:
            if strict or isinstance(error, (*MISTAKES, InputError)):
                raise self.plant.cost.blame(error) from error
            return math.inf
        try:
            return math.inf if math.isnan(given) else float(given)
        except TypeError:
            raise self.plant.cost.error(f"cost must return one number, not {given!r:.60}") from None

    def __call__(self, family: Family, population: Floats, *, strict: bool = False) -> Floats:
        laws = (family.law(values[None]) for values in population)
        candidates = map(Candidate, map(family.controller, population), laws)
        return np.array([self.cost(candidate, strict=strict) for candidate in candidates])

    def standing(self, controller: Controller) -> Standing:
        return Standing(0, self.cost(Candidate(controller, float_law(controller) if self.plant.rig else None)))

    def validator(self, rng: Generator) -> "OwnJudge":
        return OwnJudge(self.plant, int(rng.integers(2**31)))

    def critic(self, rng: Generator) -> "OwnJudge":
        return self

    def taught_by(self, critic: "Judge", laws: Iterable[Law | None]) -> "OwnJudge":
        return self


Judge = PlantJudge | OwnJudge


def tuning_judge(plant: Plant | OwnCost, rng: Generator) -> Judge:
    if isinstance(plant, OwnCost):
        return OwnJudge(plant, int(rng.integers(2**31)))
    return PlantJudge(plant, corner_scenarios(plant, rng))
