"""How a finished controller does on scenarios that tuning did not see."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.loop.law import Stepper
from fuzzyforge.tuner.loop.plant import Plant
from fuzzyforge.tuner.loop.scenarios import probe_scenarios, random_scenarios, seeded
from fuzzyforge.tuner.loop.scoring import broken_limits, score
from fuzzyforge.tuner.loop.simulator import Simulator

UNSEEN_SCENARIOS = 40
# The factors on the gain and on the dead time that are tried, 9% apart.
MARGIN_FACTORS = 2 ** (np.arange(1, 33) / 8)


@dataclass(frozen=True, kw_only=True)
class Performance:
    """With the user's own cost function, only the cost is known."""

    cost: float
    # Means over the scenarios: in the sensor's unit times seconds, and in spans of the actuator.
    iae: float | None = None
    movement: float | None = None
    # The worst of those scenarios and the user's own: in per cent of the step, and in seconds.
    overshoot: float | None = None
    settling_time: float | None = None
    # The least factor at which the loop stops settling. Infinite where none of MARGIN_FACTORS makes it.
    gain_margin: float | None = None
    dead_time_margin: float | None = None
    # The largest mean error, long after a step and with no noise, in the sensor's unit.
    offset: float | None = None
    broken_limits: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Response:
    """One unseen scenario, under each controller."""

    title: str
    time: Floats
    setpoint: Floats
    measurements: Mapping[str, Floats]
    outputs: Mapping[str, Floats]


class Examination:
    def __init__(self, plant: Plant, rng: Generator) -> None:
        self.unseen = Simulator(plant, random_scenarios(plant, UNSEEN_SCENARIOS, rng))
        # Random scenarios are eased until they are fair. The user's own are held to the limits as they stand.
        self._stated = Simulator(plant, seeded(plant.scenarios, rng))
        probes = probe_scenarios(plant, rng)
        self._long = Simulator(plant, [replace(each, duration=3 * each.duration, noise=0.0) for each in probes])
        self._margins = {
            name: Simulator(plant, [each.scaled(name, factor) for factor in MARGIN_FACTORS.tolist() for each in probes])
            for name in ("gain", "dead_time")[: 1 + bool(plant.dead_time)]
        }

    def performance(self, fresh: Callable[[], Stepper]) -> Performance:
        """`fresh` makes the controller anew for each run."""
        stated, scores = (score(each, each.run(fresh(), strict=True)) for each in (self._stated, self.unseen))
        margins = {f"{name}_margin": _margin(simulator, fresh()) for name, simulator in self._margins.items()}
        late = self._long.run(fresh()).measurements[3 * self._long.samples // 4 :, 0]
        with np.errstate(all="ignore"):
            offset = np.abs(late.mean(axis=0) - self._long.setpoints).max()
        return Performance(
            cost=float(scores.cost[0]),
            iae=float(scores.iae.mean()),
            movement=float(scores.travel.mean()),
            overshoot=float(max(scores.overshoot.max(), stated.overshoot.max())),
            settling_time=float(max(scores.settling_time.max(), stated.settling_time.max())),
            gain_margin=margins["gain_margin"],
            dead_time_margin=margins.get("dead_time_margin"),
            offset=float(np.nan_to_num(offset, nan=np.inf)),
            broken_limits=(*broken_limits(self._stated, stated), *broken_limits(self.unseen, scores)),
        )

    def responses(self, controllers: Mapping[str, Callable[[], Stepper]]) -> tuple[Response, ...]:
        """The first scenario, a step from each end of the operating range, and a load."""
        plant, scenarios = self.unseen.plant, self.unseen.scenarios
        steps = sorted((each for each in scenarios if not each.load), key=lambda each: each.setpoint)
        loads = [each for each in scenarios if each.load]
        shown = Simulator(plant, list(dict.fromkeys([scenarios[0], *steps[:1], *steps[-1:], *loads[:1]])))
        traces = {label: shown.run(fresh()) for label, fresh in controllers.items()}
        return tuple(
            Response(
                str(scenario),
                np.arange(length) * plant.sample_time,
                np.full(length, shown.setpoints[index]),
                {label: each.measurements[:length, 0, index] for label, each in traces.items()},
                {label: each.outputs[:length, 0, index] for label, each in traces.items()},
            )
            for index, (scenario, length) in enumerate(zip(shown.scenarios, shown.lengths, strict=True))
        )


def _margin(simulator: Simulator, controller: Stepper) -> float:
    unrest = score(simulator, simulator.run(controller)).unrest.reshape(len(MARGIN_FACTORS), -1)
    return float(MARGIN_FACTORS[(unrest > 1).any(axis=1)].min(initial=np.inf))
