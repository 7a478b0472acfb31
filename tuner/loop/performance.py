"""How a finished controller does on scenarios that tuning did not see."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, chain, pairwise

import numpy as np
from numpy.random import Generator

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator.law import Stepper
from fuzzyforge.tuner.loop.plant import Plant
from fuzzyforge.tuner.loop.scenarios import probe_scenarios, random_scenarios, seeded
from fuzzyforge.tuner.loop.scoring import Scores, broken_limits, score
from fuzzyforge.tuner.loop.simulator import Simulator, Traces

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
    # Of the C alone: how far its mean error exceeds the float loop's, long after a step, in the sensor's unit.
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
    """A sample costs much the same for one lane as for hundreds, so all that can share a run do."""

    def __init__(self, plant: Plant, rng: Generator) -> None:
        self.unseen = random_scenarios(plant, UNSEEN_SCENARIOS, rng)
        probes = probe_scenarios(plant, rng)
        # Random scenarios are eased until they are fair. The user's own are held to the limits as they stand.
        groups = {"unseen": self.unseen, "stated": seeded(plant.scenarios, rng)}
        for name in ("gain", "dead_time")[: 1 + bool(plant.dead_time)]:
            groups[name] = [each.scaled(name, factor) for factor in MARGIN_FACTORS.tolist() for each in probes]
        ends = [0, *accumulate(map(len, groups.values()))]
        self._parts = {name: slice(*pair) for name, pair in zip(groups, pairwise(ends), strict=True)}
        self._all = Simulator(plant, list(chain(*groups.values())))
        self._limited = Simulator(plant, [*self.unseen, *groups["stated"]])
        self._long = Simulator(plant, [replace(each, duration=3 * each.duration, noise=0.0) for each in probes])
        steps = sorted((each for each in self.unseen if not each.load), key=lambda each: each.setpoint)
        loads = [each for each in self.unseen if each.load]
        # The first scenario, a step from each end of the operating range, and a load.
        self._shown = list(dict.fromkeys(map(self.unseen.index, [self.unseen[0], *steps[:1], *steps[-1:], *loads[:1]])))
        self._traces: dict[str, Traces] = {}

    def performance(self, label: str, fresh: Callable[[], Stepper]) -> Performance:
        """`fresh` makes the controller anew for each run."""
        traces = self._all.run(fresh())
        self._traces[label] = Traces(traces.measurements[:, 0, self._shown], traces.outputs[:, 0, self._shown])
        scores = score(self._all, traces)
        unseen, limited = scores.part(self._parts["unseen"]), scores.part(slice(self._parts["stated"].stop))
        if not np.isfinite(limited.cost).all():
            # If the user's code is the cause, this shows where.
            self._limited.run(fresh(), strict=True)
        margins = {name: _margin(scores.part(self._parts[name])) for name in self._parts.keys() & {"gain", "dead_time"}}
        return Performance(
            cost=float(unseen.cost[0]),
            iae=float(unseen.iae.mean()),
            movement=float(unseen.travel.mean()),
            overshoot=float(limited.overshoot.max()),
            settling_time=float(limited.settling_time.max()),
            gain_margin=margins["gain"],
            dead_time_margin=margins.get("dead_time"),
            broken_limits=tuple(reversed(broken_limits(self._limited, limited))),
        )

    def added_offset(self, controller: Stepper, reference: Stepper) -> float:
        late = (self._long.run(each).measurements[3 * self._long.samples // 4 :, 0] for each in (controller, reference))
        with np.errstate(all="ignore"):
            own, usual = (np.abs(each.mean(axis=0) - self._long.setpoints) for each in late)
            return float(np.nan_to_num((own - usual).max(initial=0), nan=np.inf))

    def responses(self) -> tuple[Response, ...]:
        """Of every controller whose performance has been asked for."""
        return tuple(
            Response(
                str(self.unseen[index]),
                np.arange(length) * self._all.plant.sample_time,
                np.full(length, self._all.setpoints[index]),
                {label: each.measurements[:length, column] for label, each in self._traces.items()},
                {label: each.outputs[:length, column] for label, each in self._traces.items()},
            )
            for column, (index, length) in enumerate(zip(self._shown, self._all.lengths[self._shown], strict=True))
        )


def _margin(scores: Scores) -> float:
    unrest = scores.unrest.reshape(len(MARGIN_FACTORS), -1)
    return float(MARGIN_FACTORS[(unrest > 1).any(axis=1)].min(initial=np.inf))
