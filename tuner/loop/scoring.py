"""From traces to costs, overshoot and settling.

cost = error * (1 + movement * (travel / allowance)^2), for each scenario. The error is the mean of |e|, of
2 |e| t / duration or of e^2, with e as a share of the step. The travel is the sum of the actuator's moves.
"""

from dataclasses import dataclass

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.loop.plant import count_size
from fuzzyforge.tuner.loop.simulator import Simulator, Traces

# The allowance, in spans of the actuator: some for the step itself, and some for each sample's noise.
STEP_TRAVEL, SAMPLE_TRAVEL = 4.0, 0.005
# A loop has settled if it stays in the band for this last share of the time.
SETTLED_SHARE = 0.1
# Tuning stays this far inside each limit, so that scenarios which it does not see keep to the limit too.
MARGIN = 0.75


@dataclass(frozen=True, eq=False)
class Scores:
    """Arrays are (candidate, scenario)."""

    costs: Floats
    # In the sensor's unit times seconds.
    iae: Floats
    # In spans of the actuator.
    travel: Floats
    # Per cent of the step, and seconds. Both end where a load begins.
    overshoot: Floats
    settling_time: Floats
    # The largest error at the end, and just before a load, in bands. Above 1 the loop has not settled.
    unrest: Floats
    # How far past the limits, with their margins. 0 is within all of them.
    excess: Floats
    over: str

    @property
    def cost(self) -> Floats:
        """One for each candidate."""
        cost: Floats = self.costs.mean(axis=1) if self.over == "mean" else self.costs.max(axis=1)
        return cost

    @property
    def penalised(self) -> Floats:
        """What the search minimises."""
        penalised: Floats = np.nan_to_num(self.cost * (1 + 2 * self.excess.sum(axis=1)), nan=np.inf, posinf=np.inf)
        return penalised


def score(simulator: Simulator, traces: Traces) -> Scores:
    plant, cost = simulator.plant, simulator.plant.cost
    steps = simulator.setpoints - simulator.starts
    stated = np.array([scenario.start != scenario.setpoint for scenario in simulator.scenarios])
    is_step = stated & (np.abs(steps) > 1e-9 * plant.sensor.span) & (simulator.load_samples > 0)
    sizes = np.where(is_step, np.abs(steps), np.mean(plant.step_sizes))
    # No loop can hold closer than its sensor lets it see.
    bands = np.maximum(sizes * cost.band / 100, 1.5 * count_size(plant.sensor) + 2 * simulator.noises)
    columns = np.empty((7, traces.outputs.shape[1], len(steps)))
    with np.errstate(all="ignore"):
        for index, (length, load) in enumerate(zip(simulator.lengths, simulator.load_samples, strict=True)):
            errors = (traces.measurements[:length, :, index] - simulator.setpoints[index]).T.copy()
            errors = np.nan_to_num(errors, copy=False, nan=np.inf)
            moves = np.diff(traces.outputs[:length, :, index], axis=0, prepend=simulator.first_outputs[index])
            travel, distances = np.abs(moves).sum(axis=0) / plant.actuator.span, np.abs(errors)
            movement = cost.movement * (travel / (STEP_TRAVEL + SAMPLE_TRAVEL * length)) ** 2
            answer = load if is_step[index] else 0
            overshoot = (errors[:, :answer] * np.sign(steps[index])).max(axis=1, initial=0) / sizes[index] * 100
            unsettled = (distances[:, :answer] > bands[index]) * np.arange(1, answer + 1)
            ends = [end for end in (answer, length) if end]
            excess = _excess(simulator, distances / bands[index], overshoot, ends, answer)
            columns[:, :, index] = (
                _error(cost.kind, distances / sizes[index]) * (1 + movement),
                distances.sum(axis=1) * plant.sample_time,
                travel,
                overshoot,
                unsettled.max(axis=1, initial=0) * plant.sample_time,
                _largest_near(distances, ends, SETTLED_SHARE) / bands[index],
                excess,
            )
    costs, iae, travel, overshoot, settling_time, unrest, excess = np.nan_to_num(columns, nan=np.inf, posinf=np.inf)
    return Scores(costs, iae, travel, overshoot, settling_time, unrest, excess, cost.over)


def _error(kind: str, shares: Floats) -> Floats:
    if kind == "itae":
        shares = shares * np.linspace(0, 2, shares.shape[1])
    error: Floats = (shares**2 if kind == "ise" else shares).mean(axis=1)
    return error


def _largest_near(distances: Floats, ends: list[int], share: float) -> Floats:
    largest: Floats = np.max([distances[:, int(end * (1 - share)) : end].max(axis=1) for end in ends], axis=0)
    return largest


def _excess(simulator: Simulator, in_bands: Floats, overshoot: Floats, ends: list[int], answer: int) -> Floats:
    """It grows smoothly past each limit, which tells the search which way to go."""
    cost = simulator.plant.cost
    excess: Floats = np.maximum(overshoot - MARGIN * cost.overshoot, 0) / max(cost.overshoot, 2)
    excess += np.maximum(_largest_near(in_bands, ends, 2 * SETTLED_SHARE) - MARGIN, 0)
    if cost.settling_time is not None:
        due = int(0.9 * cost.settling_time / simulator.plant.sample_time)
        excess += np.maximum(in_bands[:, due:answer].max(axis=1, initial=0) - 0.9, 0)
    return excess


def broken_limits(simulator: Simulator, scores: Scores) -> list[str]:
    """What the first candidate does wrong, once for each scenario and limit."""
    cost, broken = simulator.plant.cost, []
    figures = (scores.unrest[0], scores.overshoot[0], scores.settling_time[0])
    for scenario, unrest, overshoot, settling in zip(simulator.scenarios, *figures, strict=True):
        if unrest > 1:
            broken.append(f"it does not settle ({scenario})")
        elif cost.settling_time is not None and settling > cost.settling_time:
            broken.append(f"it settles in {settling:.4g} s, and the limit is {cost.settling_time:g} ({scenario})")
        if overshoot > cost.overshoot:
            broken.append(f"it overshoots by {overshoot:.3g}%, and the limit is {cost.overshoot:g}% ({scenario})")
    return broken
