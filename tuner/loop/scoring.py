"""From traces to costs, overshoot and settling.

cost = error * (1 + movement * (travel / allowance)^2), for each scenario. The error is the mean of |e|, of
2 |e| t / duration or of e^2, with e as a share of the step. The travel is the sum of the actuator's moves.
"""

from dataclasses import dataclass

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Numbers
from fuzzyforge.tuner.loop.plant import Plant, count_size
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

    def part(self, scenarios: slice) -> "Scores":
        arrays = {key: value[:, scenarios] for key, value in vars(self).items() if key != "over"}
        return Scores(**arrays, over=self.over)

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
    plant, steps = simulator.plant, simulator.setpoints - simulator.starts
    stated = np.array([scenario.start != scenario.setpoint for scenario in simulator.scenarios])
    is_step = stated & (np.abs(steps) > 1e-9 * plant.sensor.span) & (simulator.load_samples > 0)
    sizes = np.where(is_step, np.abs(steps), np.mean(plant.step_sizes))
    # No loop can hold closer than its sensor lets it see.
    bands = np.maximum(sizes * plant.cost.band / 100, 1.5 * count_size(plant.sensor) + 2 * simulator.noises)
    timings = np.column_stack([simulator.lengths, simulator.load_samples * is_step])
    figures = np.empty((7, *traces.outputs.shape[1:]))
    with np.errstate(all="ignore"):
        for length, answer in np.unique(timings, axis=0).tolist():
            group = np.flatnonzero((timings == (length, answer)).all(axis=1))
            errors = traces.measurements[:length].take(group, axis=2) - simulator.setpoints[group]
            outputs = traces.outputs[:length].take(group, axis=2)
            moves = np.abs(outputs[0] - simulator.first_outputs[group]) + np.abs(np.diff(outputs, axis=0)).sum(axis=0)
            beyond = (errors[:answer] * np.sign(steps[group])).max(axis=0, initial=0)
            run = _Run(plant, np.abs(errors), answer, sizes[group], bands[group])
            figures[:, :, group] = run.figures(moves / plant.actuator.span, beyond / sizes[group] * 100)
    costs, iae, travel, overshoot, settling_time, unrest, excess = np.nan_to_num(figures, nan=np.inf, posinf=np.inf)
    return Scores(costs, iae, travel, overshoot, settling_time, unrest, excess, plant.cost.over)


@dataclass(frozen=True, eq=False)
class _Run:
    """Scenarios of one timing. `distances` is (sample, candidate, scenario), and the first `answer` answer a step."""

    plant: Plant
    distances: Floats
    answer: int
    sizes: Floats
    bands: Floats

    def figures(self, travel: Floats, overshoot: Floats) -> tuple[Floats, ...]:
        """In the order of Scores."""
        period, allowance = self.plant.sample_time, STEP_TRAVEL + SAMPLE_TRAVEL * len(self.distances)
        cost = self._error() * (1 + self.plant.cost.movement * (travel / allowance) ** 2)
        is_inside = self.distances[: self.answer] <= self.bands
        settled_for = np.logical_and.accumulate(is_inside[::-1]).sum(axis=0)
        iae, settling_time = self.distances.sum(axis=0) * period, (self.answer - settled_for) * period
        return cost, iae, travel, overshoot, settling_time, self._unrest(SETTLED_SHARE), self._excess(overshoot)

    def _error(self) -> Numbers:
        if self.plant.cost.kind == "ise":
            return np.square(self.distances).mean(axis=0) / self.sizes**2
        if self.plant.cost.kind == "itae":
            return (self.distances * np.linspace(0, 2, len(self.distances))[:, None, None]).mean(axis=0) / self.sizes
        return self.distances.mean(axis=0) / self.sizes

    def _unrest(self, share: float) -> Numbers:
        ends = {self.answer, len(self.distances)} - {0}
        return np.max([self.distances[int(end * (1 - share)) : end].max(axis=0) for end in ends], axis=0) / self.bands

    def _excess(self, overshoot: Floats) -> Numbers:
        """It grows smoothly past each limit, which tells the search which way to go."""
        cost = self.plant.cost
        limits = _overshoot_limits(self.plant, self.sizes)
        excess = np.maximum(overshoot - MARGIN * limits, 0) / np.maximum(limits, 2)
        excess += np.maximum(self._unrest(2 * SETTLED_SHARE) - MARGIN, 0)
        if cost.settling_time is not None:
            due = int(0.9 * cost.settling_time / self.plant.sample_time)
            excess += np.maximum(self.distances[due : self.answer].max(axis=0, initial=0) / self.bands - 0.9, 0)
        return excess


def _overshoot_limits(plant: Plant, sizes: Numbers) -> Numbers:
    """Less than a count is no overshoot that the loop could see."""
    return np.maximum(plant.cost.overshoot, count_size(plant.sensor) / sizes * 100)


def broken_limits(simulator: Simulator, scores: Scores) -> list[str]:
    """What the first candidate does wrong, once for each scenario and limit."""
    cost, broken = simulator.plant.cost, []
    figures = (scores.unrest[0], scores.overshoot[0], scores.settling_time[0], simulator.setpoints - simulator.starts)
    for scenario, unrest, overshoot, settling, step in zip(simulator.scenarios, *figures, strict=True):
        if unrest > 1:
            broken.append(f"it does not settle ({scenario})")
        elif cost.settling_time is not None and settling > cost.settling_time:
            broken.append(f"it settles in {settling:.4g} s, and the limit is {cost.settling_time:g} ({scenario})")
        if overshoot and overshoot > _overshoot_limits(simulator.plant, abs(step)):
            broken.append(f"it overshoots by {overshoot:.3g}%, and the limit is {cost.overshoot:g}% ({scenario})")
    return broken
