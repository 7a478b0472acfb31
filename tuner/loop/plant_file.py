"""Reads a plant, and refuses what cannot be simulated at the line that says it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import CheckFailedError
from fuzzyforge.tuner.formats.loop_section import read_actuator, read_sensor
from fuzzyforge.tuner.formats.toml_section import Key, Section
from fuzzyforge.tuner.loop.linear import Linear, Matrices, from_model, from_polynomials
from fuzzyforge.tuner.loop.nonlinear import Nonlinear
from fuzzyforge.tuner.loop.plant import COSTS, MAX_SAMPLES, Cost, Dynamics, OwnCost, Plant, Rig, Scenario, count_size
from fuzzyforge.tuner.loop.plant_source import KEYS, user_function
from fuzzyforge.tuner.model.rules import require_choice

MIN_SAMPLES, MAX_SCENARIOS = 20, 100
USUAL_SPREAD = {"gain": 0.15, "dead_time": 0.2, "time_scale": 0.1}
_RIG_KEYS = ("sample_time", "sensor", "actuator")
_SCENARIO_KEYS = ("setpoint", "duration", "start", "load", "load_time", "noise", "factors")


def read_plant(top: Section) -> Plant | OwnCost:
    top.allow(KEYS)
    name = top.get("name", str, top.source.stem)
    if callable(top.values.get("cost")):
        has_rig = any(key in top for key in _RIG_KEYS)
        return OwnCost(name, user_function(top, "cost"), _rig(top) if has_rig else None)
    rig = _rig(top)
    listed = top.items("scenario") if not isinstance(top.values.get("scenario"), dict) else None
    sections = [listed.table(index) for index in listed.values] if listed else [top.table("scenario")]
    if not 1 <= len(sections) <= MAX_SCENARIOS:
        raise top.error(f"a plant needs between 1 and {MAX_SCENARIOS} scenarios", "scenario")
    scenarios = [_scenario(section, rig) for section in sections]
    dynamics = _dynamics(top, rig, round(max(each.duration for each in scenarios) / rig.sample_time))
    holder = top.table("plant") if isinstance(top.values.get("plant"), dict) and "dead_time" not in top else top
    dead_time = _at_least(holder, "dead_time", 0, 0.0)
    if dead_time >= min(each.duration for each in scenarios) / 2:
        raise holder.error("dead_time must be less than half of each scenario's duration", "dead_time")
    scalable = ("gain", "dead_time", *dynamics.parameters)
    for section in sections:
        section.table("factors", {}).allow(scalable)
    plant = Plant(
        **vars(rig),
        name=name,
        dynamics=dynamics,
        scenarios=tuple(scenarios),
        dead_time=dead_time,
        cost=_cost(top.table("cost", {})),
        spread=_spread(top.table("spread", {}), scalable, dead_time),
        load=_at_least(top, "load", 0, 0.05 * rig.actuator.span),
        **_operating_range(top, rig, scenarios, dynamics.rest({}).level),
    )
    for section, scenario in zip(sections, scenarios, strict=True):
        _check_possible(section, plant, scenario)
    usual_noise = max(min(0.001 * rig.sensor.span, 0.01 * min(plant.step_sizes)), count_size(rig.sensor) / 2)
    return replace(plant, noise=_at_least(top.table("sensor"), "noise", 0, usual_noise))


def _finite(section: Section, key: Key, default: float | None = None) -> float:
    if not math.isfinite(value := section.number(key, default)):
        raise section.error(f"{key} must be finite", key)
    return value


def _at_least(section: Section, key: str, least: float, default: float | None = None) -> float:
    if (value := _finite(section, key, default)) < least:
        raise section.error(f"{key} must be {least:g} or more, not {value:g}", key)
    return value


def _positive(section: Section, key: str, default: float | None = None) -> float:
    if (value := _finite(section, key, default)) <= 0:
        raise section.error(f"{key} must be above 0, not {value:g}", key)
    return value


def _rig(top: Section) -> Rig:
    if "sample_time" not in top:
        cause = "sample_time is missing: the seconds from one control step to the next, as in `sample_time = 0.01`"
        raise top.error(f"{cause}; put it at the top of the file", next(iter(top.values), ""))
    sensor, actuator = read_sensor(top.table("sensor"), "noise"), read_actuator(top.table("actuator"))
    return Rig(sample_time=_positive(top, "sample_time"), sensor=sensor, actuator=actuator)


def _level(section: Section, key: Key, rig: Rig) -> float:
    value, (low, high) = section.number(key), rig.sensor.range
    if not low <= value <= high:
        raise section.error(f"{value:g} is outside the sensor's range, {low:g} to {high:g}", key)
    return value


def _scenario(section: Section, rig: Rig) -> Scenario:
    section.allow(_SCENARIO_KEYS)
    duration, setpoint = _positive(section, "duration"), _level(section, "setpoint", rig)
    if not MIN_SAMPLES <= (samples := duration / rig.sample_time) <= MAX_SAMPLES:
        cause = f"{duration:g} s is {samples:.0f} samples, and a scenario has between {MIN_SAMPLES} and {MAX_SAMPLES}"
        raise section.error(f"{cause}; change duration or sample_time", "duration")
    start = _level(section, "start", rig) if "start" in section else None
    load_time = _at_least(section, "load_time", 0, 0.0 if start == setpoint else duration / 2)
    if load_time >= duration:
        raise section.error("load_time must come before the end of the scenario", "load_time")
    factors = section.table("factors", {})
    return Scenario(
        setpoint=setpoint,
        duration=duration,
        start=start,
        load=_finite(section, "load", 0.0),
        load_time=load_time,
        noise=_at_least(section, "noise", 0) if "noise" in section else None,
        factors={name: _positive(factors, name) for name in factors.values},
    )


def _array(section: Section, key: str, dimensions: int) -> Floats:
    if key not in section:
        raise section.error(f"{key} is missing")
    cells = np.array(section.values[key], dtype=object)
    are_numbers = all(type(cell) in (int, float) and abs(cell) < 1e300 for cell in cells.flat)
    if not (are_numbers and cells.size and cells.ndim <= dimensions):
        raise section.error(f"{key} must be {'a list' if dimensions == 1 else 'equal rows'} of finite numbers", key)
    return cells.astype(float)


def _dynamics(top: Section, rig: Rig, samples: int) -> Dynamics:
    if ("plant" in top) == ("step" in top):
        cause = "give either `plant`, a linear model, or in Python a function `step(state, u, dt)`"
        raise top.error(cause, "step" if "step" in top else "sample_time")
    if "step" in top:
        if "initial_state" not in top:
            raise top.error("initial_state is missing: the plant at rest, as a number or a list of numbers", "step")
        measure = user_function(top, "measure") if "measure" in top else None
        return Nonlinear(user_function(top, "step"), measure, _array(top, "initial_state", 1), rig, samples)
    is_table = isinstance(top.values["plant"], dict)
    section = top.table("plant") if is_table else Section(top.source, ("plant",), {"model": top.values["plant"]})
    with top.at("plant"):
        matrices, period = _matrices(section) if is_table else from_model(top.values["plant"])
        if period not in (None, True) and not math.isclose(period or 0, rig.sample_time):
            raise top.error(f"the model's own sample time is {period:g}, which is not sample_time", "plant")
        offsets = [_finite(section, key, 0.0) for key in ("input_offset", "output_offset")]
        return Linear(*matrices, rig.sample_time, period is not None, offsets[0], offsets[1], rig.actuator.range)


def _matrices(section: Section) -> tuple[Matrices, float | None]:
    form = ("model",) if "model" in section else tuple("abcd") if "a" in section else ("numerator", "denominator")
    if "offset" in section:
        raise section.error(
            "say which offset: output_offset is the reading at rest, and input_offset the drive", "offset"
        )
    section.allow((*form, "dead_time", "input_offset", "output_offset", "discrete"))
    if "model" in section:
        return from_model(section.values["model"])
    period = True if section.get("discrete", bool, False) else None
    if "a" in section:
        a, b, c = (np.atleast_2d(_array(section, key, 2)) for key in "abc")
        d = np.atleast_2d(_array(section, "d", 2) if "d" in section else 0.0)
        return (a, b.T if len(b) == 1 else b, c, d), period
    with section.at("numerator"):
        return from_polynomials(*(np.atleast_1d(_array(section, key, 1)) for key in form)), period


def _cost(section: Section) -> Cost:
    section.allow(("kind", "over", "movement", "overshoot", "settling_time", "band"))
    words = {}
    for key, choices in (("kind", COSTS), ("over", ("mean", "worst"))):
        words[key] = section.get(key, str, choices[0]).lower()
        with section.at(key):
            require_choice(f"cost.{key}", words[key], choices)
    return Cost(
        kind=words["kind"],
        over=words["over"],
        movement=_at_least(section, "movement", 0, Cost.movement),
        overshoot=_at_least(section, "overshoot", 0, Cost.overshoot),
        settling_time=_positive(section, "settling_time") if "settling_time" in section else None,
        band=_positive(section, "band", Cost.band),
    )


def _spread(section: Section, scalable: tuple[str, ...], dead_time: float) -> dict[str, float]:
    section.allow(scalable)
    spread = {name: section.number(name, USUAL_SPREAD.get(name, 0.0)) for name in scalable}
    for name, reach in spread.items():
        if not 0 <= reach < 1:
            raise section.error(f"the spread of {name} is a share below 1: 0.2 is 20% either way", name)
    return {name: reach for name, reach in spread.items() if reach and (dead_time or name != "dead_time")}


def _operating_range(top: Section, rig: Rig, scenarios: list[Scenario], rest: float) -> dict[str, Any]:
    pairs = [(rest if each.start is None else each.start, each.setpoint) for each in scenarios]
    sizes = tuple(abs(end - start) for start, end in pairs if end != start) or (0.05 * rig.sensor.span,)
    low, high = float(np.min(pairs)), float(np.max(pairs))
    if "operating_range" in top:
        top.pair("operating_range")
        low, high = (_level(top.items("operating_range"), index, rig) for index in (0, 1))
        if low >= high:
            raise top.error("operating_range must rise", "operating_range")
    elif low == high:
        low, high = low - sizes[0] / 2, high + sizes[0] / 2
    low, high = np.clip((low, high), *rig.sensor.range).tolist()
    if low == high:
        raise top.error("every scenario stays at one end of the sensor's range", "scenario")
    return {"operating_range": (low, high), "step_sizes": sizes}


def _check_possible(section: Section, plant: Plant, scenario: Scenario) -> None:
    first = plant.steady(scenario.start, scenario.factors)
    if first is None:
        cause = f"no steady input holds the plant at {scenario.start:g}; leave start out, to begin from rest"
        raise section.error(cause, "start")
    if plant.sensor.valid and not plant.sensor.valid[0] <= first.level <= plant.sensor.valid[1]:
        raise section.error(f"the scenario starts at {first.level:g}, which the sensor's valid bounds call a fault")
    low, high = plant.actuator.range
    last = plant.steady(scenario.setpoint, scenario.factors)
    for key, steady, load in (("start", first, 0.0), ("setpoint", last, 0.0), ("load", last, scenario.load)):
        needed = plant.output_for(steady, scenario.factors) - load if steady else low
        if steady and not low - 1e-6 * (high - low) <= needed <= high + 1e-6 * (high - low):
            cause = (
                f"holding {steady.level:g} takes an output of {needed:.4g}, and the actuator has {low:g} to {high:g}"
            )
            raise CheckFailedError(str(section.error(f"no controller can settle: {cause}", key)))
