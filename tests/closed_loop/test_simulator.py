"""Plants, scenarios and scores, against closed forms."""

import math

import control
import numpy as np
import pytest
from closed_loop.loops import PID, QUICK, plant_of, ready
from scipy import signal

from fuzzyforge.tuner.evaluator.law import Law, float_law
from fuzzyforge.tuner.fitting.constraints import Constraints, Freedom
from fuzzyforge.tuner.loop.families import Schedule, Table
from fuzzyforge.tuner.loop.plant import Scenario
from fuzzyforge.tuner.loop.scenarios import beyond_reach, corner_scenarios, random_scenarios
from fuzzyforge.tuner.loop.scoring import broken_limits, score
from fuzzyforge.tuner.loop.simulator import Simulator, Traces
from fuzzyforge.tuner.model.loop import Loop

TIME = np.arange(70.0)
WITHOUT_MODEL = {key: value for key, value in QUICK.items() if key != "plant"}
DECAY = math.exp(-0.1)


class Steady:
    def __init__(self, output):
        self.output = output

    def reset(self, measurement, output):
        pass

    def step(self, setpoint, measurement):
        return np.full(measurement.shape, self.output)


def response(plant, output=10.0, **scenario):
    simulator = Simulator(plant, [Scenario(**{"setpoint": 20, "duration": 70} | scenario)])
    return simulator.run(Steady(output)).measurements[:, 0, 0]


def lag(gain=20, delay=0.0, time_constant=10):
    return gain * (1 - np.exp(-np.maximum(TIME - delay, 0) / time_constant))


@pytest.mark.parametrize("delay", [0, 2, 0.3, 7.75])
def test_dead_time_is_exact_between_samples_too(delay):
    plant = plant_of(plant={"numerator": [2], "denominator": [10, 1], "dead_time": delay})
    assert response(plant) == pytest.approx(lag(delay=delay), abs=1e-9)


@pytest.mark.parametrize(
    "model",
    [
        {"a": [[-0.1]], "b": [0.2], "c": [1]},
        {"numerator": [2e-20], "denominator": [1e-19, 1e-20]},
        {"numerator": [2 * (1 - DECAY)], "denominator": [1, -DECAY], "discrete": True},
        signal.lti([2], [10, 1]),
        signal.lti([], [-0.1], 0.2),
        signal.lti([2], [10, 1]).to_ss(),
        signal.dlti([2 * (1 - DECAY)], [1, -DECAY], dt=1.0),
        control.tf([2], [10, 1]),
        control.ss(control.tf([2], [10, 1])),
        {"model": control.c2d(control.tf([2], [10, 1]), 1.0)},
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_form_of_a_linear_model_gives_its_step_response(model):
    assert response(plant_of(plant=model)) == pytest.approx(lag(), abs=1e-9)


def test_factors_scale_the_gain_the_dead_time_and_the_time_constants():
    factors = {"gain": 1.5, "dead_time": 1.25, "time_scale": 2}
    assert response(plant_of(), factors=factors) == pytest.approx(lag(30, 2.5, 20), abs=1e-9)


def test_a_scenario_starts_steady_and_its_load_adds_to_the_output():
    plant = plant_of(plant={"numerator": [2], "denominator": [10, 1], "input_offset": 5, "output_offset": 20})
    assert response(plant, 10.0, start=30, load=1, load_time=9) == pytest.approx(30 + lag(2, 9), abs=1e-9)


def on_arrays(level, u, dt, gain=2.0):
    return level + (gain * u - level) * (1 - np.exp(-dt / 10))


def on_floats(level, u, dt, gain=2.0):
    return gain * u if level == gain * u else level + (gain * u - level) * (1 - math.exp(-dt / 10))


def mixing_lanes(level, u, dt, gain=2.0):
    return np.max(on_arrays(level, u, dt, gain))


@pytest.mark.parametrize(("step", "takes_arrays"), [(on_arrays, True), (on_floats, False), (mixing_lanes, False)])
def test_a_step_function_works_whether_or_not_it_takes_arrays(step, takes_arrays):
    plant = plant_of(WITHOUT_MODEL, step=step, initial_state=0, dead_time=3)
    scenarios = [Scenario(setpoint=20, duration=70, start=start) for start in (None, 8)]
    measurements = Simulator(plant, scenarios).run(Steady(10.0), 2).measurements[:, 1]
    assert plant.dynamics.takes_arrays == takes_arrays
    assert pytest.approx(np.array([lag(delay=3), 8 + lag(12, 3)]), abs=1e-6) == measurements.T


def test_a_steady_state_is_found_beside_a_state_that_runs_on():
    def step(state, u, dt, outlet=4.0):
        pumped, level = state
        return pumped + dt * u, max(level + dt * (u - outlet * math.sqrt(level)) / 20, 0)

    plant = plant_of(WITHOUT_MODEL, step=step, initial_state=[0, 0], measure=lambda state: state[1])
    assert plant.steady(49, {"outlet": 1.25}).input == pytest.approx(35, rel=1e-4)


def test_a_candidate_that_breaks_the_plants_code_scores_badly_and_harms_no_other():
    def step(level, u, dt):
        return on_floats(level, u, dt) + 0 * math.sqrt(49 - u)

    plant = plant_of(WITHOUT_MODEL, step=step, initial_state=0)
    loops = [Loop(sample_time=1, sensor=plant.sensor, actuator=plant.actuator, kp=kp, ki=0.05) for kp in (0.5, 50)]
    simulator = Simulator(plant, plant.scenarios)
    both, alone = (score(simulator, simulator.run(Law(each), len(each))).penalised for each in (loops, loops[:1]))
    assert both.tolist() == [pytest.approx(alone[0]), math.inf]


@pytest.mark.parametrize("structure", ["scheduled", "pid"])
def test_a_ready_structure_starts_as_the_pid(structure):
    simulator = Simulator(plant := plant_of(sample_time=0.5), plant.scenarios)
    fuzzy, classical = (simulator.run(law).measurements for law in (float_law(ready(structure)), Law([PID])))
    assert fuzzy == pytest.approx(classical, abs=1e-9)


@pytest.mark.parametrize(("structure", "make"), [("scheduled", Schedule), ("pid", Table), ("pi", Table)])
def test_the_search_scores_a_candidate_as_the_evaluator_scores_its_controller(structure, make):
    simulator = Simulator(plant := plant_of(sample_time=0.5), plant.scenarios)
    family = make(ready(structure), Constraints(), Freedom())
    population = family.space.encode(
        family.start + family.steps * np.random.default_rng(0).normal(size=(4, len(family.start)))
    )
    alone = [simulator.run(float_law(family.controller(values))).measurements for values in population]
    assert simulator.run(family.law(population), 4).measurements == pytest.approx(np.hstack(alone), abs=1e-9)


def scored(errors, outputs=15.0, **cost):
    """Of a step from 30 to 50, where the output rests at 15 of 50."""
    plant = plant_of(cost=cost)
    simulator, column = Simulator(plant, plant.scenarios), np.ones((70, 1, 1))
    scores = score(
        simulator, Traces(50 + column * np.reshape(errors, (-1, 1, 1)), column * np.reshape(outputs, (-1, 1, 1)))
    )
    return scores, broken_limits(simulator, scores)


@pytest.mark.parametrize(("kind", "expected"), [("iae", 0.5 * 7 / 70), ("ise", 0.25 * 7 / 70), ("itae", 21 / 69 / 70)])
def test_the_costs_are_shares_of_the_step_and_the_duration(kind, expected):
    assert scored(np.where(TIME < 7, -10, 0), kind=kind)[0].cost[0] == pytest.approx(expected)


def test_a_chattering_actuator_is_charged_for():
    calm, chattering = (scored(np.where(TIME < 7, -10, 0), 15 + swing * (TIME % 2))[0] for swing in (0, 10))
    assert chattering.travel[0, 0] == pytest.approx(69 * 10 / 50)
    assert chattering.cost[0] / calm.cost[0] == pytest.approx(1 + (13.8 / 4.35) ** 2)


def test_overshoot_and_settling_are_measured_and_held_to_their_limits():
    scores, broken = scored(np.select([TIME < 10, TIME < 25], [-20, 3], 0.9), settling_time=20)
    assert (scores.overshoot[0, 0], scores.settling_time[0, 0]) == (15, 25)
    assert [each.split(",")[0] for each in broken] == ["it settles in 25 s", "it overshoots by 15%"]
    assert scored(np.full(70, -1.1))[1] == ["it does not settle (30 to 50)"]


def test_the_smallest_file_gets_loads_noise_and_the_corners():
    plant = plant_of()
    scenarios = corner_scenarios(plant, np.random.default_rng(0))
    corners = {(each.factors.get("gain"), each.factors.get("dead_time")) for each in scenarios if each.start == 30}
    assert corners >= {(1.15, 1.2), (1.15, 0.8)}
    assert {each.setpoint for each in scenarios if each.load} == {30, 40, 50}
    assert plant.noise > 0


def test_no_added_scenario_asks_for_more_than_the_actuator_has():
    plant = plant_of(scenario=[{"setpoint": 95, "duration": 70}])
    scenarios = random_scenarios(plant, 200, np.random.default_rng(0))
    assert len(scenarios) > 150
    assert [each.factors["gain"] for each in beyond_reach(plant)] == [0.85]
    assert max(each.setpoint / (2 * each.factors["gain"]) - each.load for each in scenarios) < 50
