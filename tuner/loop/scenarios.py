"""The scenarios that are added to the user's: corners to tune on, and random ones to choose and to judge by."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.loop.plant import Factors, Plant, Scenario
from fuzzyforge.tuner.loop.simulator import Simulator

# A fair scenario leaves the actuator this share of its span, and can be reached in this share of the time.
SPARE_OUTPUT, REACH_TIME = 0.02, 0.4
EASINGS = 8
# Each pair of factors meets in all four of its corners. The first row is quick to answer and late to be heard.
CORNER_SIGNS = np.array([[1, 1, -1], [-1, -1, -1], [1, -1, 1], [-1, 1, 1]])


def corner_scenarios(plant: Plant, rng: Generator) -> list[Scenario]:
    """The user's scenarios, then steps and loads at the corners of the operating range and of the spread."""
    corners, small, large = _corners(plant), _smallest_step(plant), max(plant.step_sizes)
    added = []
    for place in (0.0, 1.0):
        added += [_step(plant, place, small * (-1) ** (index + int(place)), each) for index, each in enumerate(corners)]
        added += [_step(plant, place, large * sign, corners[index]) for index, sign in ((0, -1), (3, 1))]
        added += [_load(plant, place, 1 - 2 * place, corners[3 * int(place)])]
    added += [_step(plant, place, small * sign, corners[0]) for place, sign in ((0.2, -1), (0.45, 1), (0.7, -1))]
    added += [_load(plant, 0.5, -1, corners[1])]
    return seeded([*plant.scenarios, *_made_fair(plant, added)], rng)


def random_scenarios(plant: Plant, count: int, rng: Generator, *, at_corners: bool = False) -> list[Scenario]:
    """The user's scenarios under random factors, then steps and loads spread evenly over the operating range."""

    def factors() -> Factors:
        places = rng.uniform(-1, 1, len(plant.spread))
        return _factors(plant, np.sign(places) if at_corners else places)

    drawn = [_spread_by(scenario, factors()) for scenario in plant.scenarios]
    for index, place in enumerate((np.arange(count) + rng.random(count)) / count):
        sign, size = rng.choice([-1, 1]), rng.uniform(_smallest_step(plant), max(plant.step_sizes))
        is_load = index % 5 == 2
        drawn.append(_load(plant, place, sign, factors()) if is_load else _step(plant, place, size * sign, factors()))
    return seeded(_made_fair(plant, drawn) or plant.scenarios, rng)


def probe_scenarios(plant: Plant, rng: Generator) -> list[Scenario]:
    """A small step at the bottom, the middle and the top of the operating range, with no spread."""
    steps = [_step(plant, place, _smallest_step(plant), {}) for place in (0.0, 0.5, 1.0)]
    return seeded(_made_fair(plant, steps) or plant.scenarios[:1], rng)


def beyond_reach(plant: Plant) -> list[Scenario]:
    """The user's scenarios, each at a corner of the spread at which the actuator has too little to hold it."""
    found = []
    for scenario in plant.scenarios:
        corners = (_spread_by(scenario, factors) for factors in _corners(plant))
        steadies = ((each, plant.steady(each.setpoint, each.factors)) for each in corners)
        needs = ((each, plant.output_for(steady, each.factors) - each.load) for each, steady in steadies if steady)
        found += [each for each, output in needs if not plant.actuator.range[0] <= output <= plant.actuator.range[1]][
            :1
        ]
    return found


def _spread_by(scenario: Scenario, factors: Factors) -> Scenario:
    for name, factor in factors.items():
        scenario = scenario.scaled(name, factor)
    return scenario


def _corners(plant: Plant) -> list[Factors]:
    return [_factors(plant, np.resize(signs, len(plant.spread))) for signs in CORNER_SIGNS]


def seeded(scenarios: Sequence[Scenario], rng: Generator) -> list[Scenario]:
    return [replace(scenario, seed=int(rng.integers(2**62))) for scenario in scenarios]


def _factors(plant: Plant, places: Floats) -> Factors:
    return {name: float(1 + reach * place) for (name, reach), place in zip(plant.spread.items(), places, strict=True)}


def _smallest_step(plant: Plant) -> float:
    low, high = plant.operating_range
    return min(*plant.step_sizes, max((high - low) / 4, 0.02 * plant.sensor.span))


def _step(plant: Plant, place: float, size: float, factors: Factors) -> Scenario:
    low, high = plant.operating_range
    bottom = float(low + place * max(high - low - abs(size), 0))
    start, setpoint = sorted((bottom, min(bottom + abs(float(size)), high)), reverse=bool(size < 0))
    return Scenario(start=start, setpoint=setpoint, duration=plant.duration, factors=factors)


def _load(plant: Plant, place: float, sign: float, factors: Factors) -> Scenario:
    low, high = plant.operating_range
    level = float(low + place * (high - low))
    load = float(sign * plant.load)
    return Scenario(start=level, setpoint=level, duration=plant.duration, load=load, factors=factors)


def _made_fair(plant: Plant, scenarios: Sequence[Scenario]) -> list[Scenario]:
    """Eases each scenario that no controller could pass, until one could. A hopeless one is dropped."""
    fair: list[Scenario] = []
    waiting = [_startable(plant, each) for each in scenarios if each.load or each.start != each.setpoint]
    for _ in range(EASINGS):
        held = [scenario for scenario in waiting if _can_be_held(plant, scenario)]
        fair += _in_reach(plant, held) if held else []
        waiting = [_startable(plant, _eased(plant, scenario)) for scenario in waiting if scenario not in fair]
    return fair


def _startable(plant: Plant, scenario: Scenario) -> Scenario:
    """A plant with no steady state to start in starts from rest, and meets its load half-way."""
    if plant.steady(scenario.start, scenario.factors) or plant.steady(float(np.mean(plant.operating_range)), {}):
        return scenario
    return replace(scenario, start=None, load_time=scenario.duration / 2)


def _eased(plant: Plant, scenario: Scenario) -> Scenario:
    middle = float(np.mean(plant.operating_range))
    return replace(
        scenario,
        start=None if scenario.start is None else middle + 0.85 * (scenario.start - middle),
        setpoint=middle + 0.85 * (scenario.setpoint - middle),
        load=0.7 * scenario.load,
        factors={name: 1 + 0.85 * (factor - 1) for name, factor in scenario.factors.items()},
    )


def _can_be_held(plant: Plant, scenario: Scenario) -> bool:
    (low, high), spare = plant.actuator.range, SPARE_OUTPUT * plant.actuator.span
    first, last = (plant.steady(level, scenario.factors) for level in (scenario.start, scenario.setpoint))
    if first is None or not low <= plant.output_for(first, scenario.factors) <= high:
        return False
    (least, most), unseen = plant.sensor.range, SPARE_OUTPUT * plant.sensor.span
    least, most = max(least, (plant.sensor.valid or (least,))[0]), min(most, (plant.sensor.valid or (most,))[-1])
    if not least + unseen <= scenario.setpoint <= most - unseen:
        return False
    if last is None:
        return scenario.start is None
    output = plant.output_for(last, scenario.factors)
    return all(low + spare <= needed <= high - spare for needed in (output, output - 1.5 * scenario.load))


class _FlatOut:
    """Two candidates: the actuator at each of its limits."""

    def __init__(self, limits: tuple[float, float]) -> None:
        self._limits = np.array(limits)[:, None]

    def reset(self, measurement: Floats, output: Floats) -> None:
        self._outputs: Floats = self._limits + np.zeros(output.shape)

    def step(self, setpoint: Floats, measurement: Floats) -> Floats:
        return self._outputs


def _in_reach(plant: Plant, scenarios: Sequence[Scenario]) -> list[Scenario]:
    """Those in which the actuator, flat out, gets near the set-point with time to spare."""
    due = 0.7 * (plant.cost.settling_time or np.inf)
    times = [min(REACH_TIME * ((each.load and each.load_time) or each.duration), due) for each in scenarios]
    shortened = [
        replace(each, load=0.0, duration=max(time, plant.sample_time))
        for each, time in zip(scenarios, times, strict=True)
    ]
    simulator = Simulator(plant, shortened)
    steps = simulator.setpoints - simulator.starts
    progress = (simulator.run(_FlatOut(plant.actuator.range), 2).measurements - simulator.starts) * np.sign(steps)
    in_time = (np.arange(simulator.samples)[:, None] < simulator.lengths)[:, None]
    arrived = ((progress >= 0.9 * np.abs(steps)) & in_time).any(axis=(0, 1))
    return [each for each, has in zip(scenarios, arrived, strict=True) if has or each.start == each.setpoint]
