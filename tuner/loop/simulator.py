"""The one closed-loop simulator. Every candidate runs every scenario, and all of them step together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Numbers
from fuzzyforge.tuner.evaluator.law import Stepper, clip
from fuzzyforge.tuner.loop.plant import Plant, Scenario, Steady, count_size
from fuzzyforge.tuner.model import Input
from fuzzyforge.tuner.model.loop import Actuator


@dataclass(frozen=True, eq=False)
class Traces:
    """(sample, candidate, scenario). The measurement is the plant's own, with no noise and no rounding."""

    measurements: Floats
    outputs: Floats


def on_counts(values: Numbers, end: Input | Actuator) -> Numbers:
    """Rounds as the converter does, where its counts are stated."""
    size = count_size(end)
    return np.rint((values - end.range[0]) / size) * size + end.range[0] if size else values


class Simulator:
    """A plant and some scenarios, made ready for many runs. Its public arrays have one entry for each scenario."""

    def __init__(self, plant: Plant, scenarios: Sequence[Scenario]) -> None:
        self.plant, self.scenarios = plant, tuple(scenarios)
        self._factors = [scenario.factors for scenario in scenarios]
        self._states: list[Steady] = []
        for scenario in scenarios:
            steady = plant.steady(scenario.start, scenario.factors)
            assert steady is not None
            self._states.append(steady)
        self.starts = np.array([steady.level for steady in self._states])
        self.setpoints = clip(
            on_counts(np.array([each.setpoint for each in scenarios]), plant.sensor), *plant.sensor.range
        )
        self.first_outputs = clip(
            np.array(list(map(plant.output_for, self._states, self._factors))), *plant.actuator.range
        )
        self.lengths = np.array([plant.samples(each.duration) for each in scenarios])
        self.load_samples = np.array(
            [plant.samples(each.load_time if each.load else each.duration) for each in scenarios]
        )
        self.noises = np.array([plant.noise if each.noise is None else each.noise for each in scenarios])
        self.samples = int(self.lengths.max())
        draws = [np.random.default_rng(scenario.seed).standard_normal(self.samples) for scenario in scenarios]
        self._noise = np.column_stack(draws) * self.noises
        self._gains = np.array([each.get("gain", 1.0) for each in self._factors])
        loads = (np.arange(self.samples)[:, None] >= self.load_samples) * [each.load for each in scenarios]
        self._shifts = self._gains * loads + (1 - self._gains) * plant.dynamics.rest({}).input
        delays = np.array([each.get("dead_time", 1.0) for each in self._factors]) * plant.dead_time / plant.sample_time
        whole, self._fractions = np.divmod(np.minimum(np.round(delays, 9), self.samples), 1)
        self._delays = whole.astype(np.int64)

    def run(self, controller: Stepper, candidates: int = 1, *, strict: bool = False) -> Traces:
        """An unstable lane ends in infinity or NaN, and harms no other."""
        plant, shape = self.plant, (candidates, len(self.scenarios))
        motion = plant.dynamics.start(self._states, self._factors, self._fractions, candidates, strict)
        measurements, outputs = np.empty((2, self.samples, *shape))
        # What the plant is given, from before time 0 as far back as the longest dead time reaches.
        past = int(self._delays.max())
        inputs = np.empty((past + self.samples, *shape))
        inputs[:past] = older = np.zeros(shape) + [steady.input for steady in self._states]
        delayed = np.arange(older.size).reshape(shape) + (past - self._delays) * older.size
        setpoints, gains = self.setpoints + np.zeros(shape), self._gains + np.zeros(shape)
        with np.errstate(all="ignore"):
            controller.reset(
                self._read(motion.measurement), on_counts(self.first_outputs + np.zeros(shape), plant.actuator)
            )
            for sample in range(self.samples):
                measurements[sample] = motion.measurement
                output = controller.step(setpoints, self._read(measurements[sample] + self._noise[sample]))
                outputs[sample] = output = on_counts(output, plant.actuator)
                newer = np.add(gains * output, self._shifts[sample], out=inputs[past + sample])
                if past:
                    newer = inputs[sample:].take(delayed, mode="clip")
                motion.advance(newer, older)
                older = newer
        return Traces(measurements, outputs)

    def _read(self, values: Floats) -> Floats:
        sensor = self.plant.sensor
        # A sensor saturates at its range, unless its valid bounds say that it reads further.
        ends = (*sensor.range, *(sensor.valid or ()))
        return clip(on_counts(values, sensor), min(ends), max(ends))
