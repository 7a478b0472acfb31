"""A plant that the user's `step(state, u, dt)` advances."""

import math
from collections.abc import Sequence
from itertools import repeat, starmap
from typing import Any

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Numbers
from fuzzyforge.tuner.loop.plant import Factors, Rig, Steady
from fuzzyforge.tuner.loop.user_code import MISTAKES, UserFunction

TRIAL_INPUTS = 9
Parameters = dict[str, Any]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


class Nonlinear:
    """States are (state,) for one lane and (state, lane) for many. A lone number reaches the user as a number."""

    def __init__(
        self, step: UserFunction, measure: UserFunction | None, initial: Floats, rig: Rig, samples: int
    ) -> None:
        arguments = step.arguments
        if len(arguments) < 2:
            raise step.error("step must take (state, u, dt) and return the next state")
        self._step, self._measure, self._rig, self._samples = step, measure, rig, samples
        self._is_lone, self._initial = initial.ndim == 0, np.atleast_1d(initial)
        takes_period = len(arguments) > 2 and (arguments[2].name == "dt" or not _is_number(arguments[2].default))
        self._period = (rig.sample_time,) if takes_period else ()
        named = arguments[2 + takes_period :]
        self._defaults = {each.name: float(each.default) for each in named if _is_number(each.default)}
        self.parameters = tuple(self._defaults)
        self._steadies: dict[tuple[float, ...], Steady | None] = {}
        with np.errstate(all="ignore"):
            self._rest = Steady(self._initial, rig.actuator.off, float(self._shown(self._initial)))
            self._visited = self._open_loop_trials()
            self.takes_arrays = self._agrees_on_arrays()
            self._sizes = np.abs(self._visited[:, :-2]).max(axis=0) + 1e-300
            self._felt = [index for index in range(len(self._initial)) if self._is_felt(index)]

    def _next(self, state: Floats, applied: Numbers, parameters: Parameters) -> Floats:
        """Raises what the user's function raises."""
        given = self._step.call(state[0] if self._is_lone else state.copy(), applied, *self._period, **parameters)
        rows = [given] if self._is_lone else given
        if given is None or len(rows) != len(state):
            raise TypeError(f"step must return the next state, which has {len(state)} numbers as initial_state has")
        following = np.empty(state.shape)
        for index, row in enumerate(rows):
            following[index] = row
        return following

    def _shown(self, state: Floats) -> Numbers:
        if self._measure is None:
            return state[0]
        try:
            return self._measure.call(state[0] if self._is_lone else state) + np.zeros(state.shape[1:])
        except Exception as error:
            if state.ndim == 1:
                raise self._measure.blame(error) from error
            return np.array([self._shown(lane) if np.isfinite(lane).all() else math.nan for lane in state.T])

    def _next_lane(self, state: Floats, applied: float, parameters: Parameters, strict: bool = False) -> Floats:
        try:
            return self._next(state, applied, parameters)
        except Exception as error:
            if strict or isinstance(error, MISTAKES):
                raise self._step.blame(error) from error
            return np.full(len(state), math.nan)

    def advance(self, state: Floats, applied: Floats, parameters: Parameters, strict: bool) -> tuple[Floats, Floats]:
        """The next states of many lanes, and their measurements."""
        try:
            following = (self._next if self.takes_arrays else self._next_in_turn)(state, applied, parameters)
        except Exception:
            following, inputs = np.full(state.shape, math.nan), applied.tolist()
            for lane in np.flatnonzero(np.isfinite(state).all(axis=0)).tolist():
                own = {name: values[lane] for name, values in parameters.items()}
                following[:, lane] = self._next_lane(state[:, lane], inputs[lane], own, strict)
        return following, self._shown(following)

    def _next_in_turn(self, state: Floats, applied: Floats, parameters: Parameters) -> Floats:
        """As `_next`, for a function that takes plain numbers, with as little as can be around each call."""
        columns = [state[0].tolist() if self._is_lone else state.T.copy(), applied.tolist(), *map(repeat, self._period)]
        lanes = zip(*columns, strict=False)
        if parameters:
            named = zip(*(zip(repeat(name), values.tolist()) for name, values in parameters.items()), strict=True)
            given = [self._step.call(*lane, **dict(own)) for lane, own in zip(lanes, named, strict=True)]
        else:
            given = list(starmap(self._step.call, lanes))
        following: Floats = np.array(given, dtype=float).reshape(state.shape[::-1]).T
        return following

    def _open_loop_trials(self) -> Floats:
        """Rows of (state..., input, measurement), from rest under several steady inputs."""
        self._next_lane(self._initial, self._rig.actuator.off, {}, strict=True)
        rows = []
        for applied in np.linspace(*self._rig.actuator.range, TRIAL_INPUTS).tolist():
            state = self._initial
            for _ in range(self._samples):
                if not (np.abs(state := self._next_lane(state, applied, {})) < 1e100).all():
                    break
                rows.append([*state, applied, self._shown(state)])
        if not rows:
            raise self._step.error("step returns NaN or infinity from initial_state, whatever the input")
        return np.array(rows)

    def _probes(self) -> Floats:
        return self._visited.take(np.linspace(0, len(self._visited) - 1, len(self._initial) + 30).astype(int), axis=0)

    def _agrees_on_arrays(self) -> bool:
        probes = self._probes()
        one_by_one = np.array([self._next_lane(row[:-2], row[-2], {}) for row in probes]).T
        parameters = {name: np.full(len(probes), value) for name, value in self._defaults.items()}
        try:
            at_once = self._next(probes[:, :-2].T.copy(), probes[:, -2], parameters)
        except Exception:
            return False
        pairs = ((at_once, one_by_one), (self._shown(probes[:, :-2].T), probes[:, -1]))
        return all(np.allclose(got, wanted, rtol=1e-9, atol=0, equal_nan=True) for got, wanted in pairs)

    def _level_after(self, state: Floats, applied: float, parameters: Parameters, samples: int) -> float:
        for _ in range(samples):
            if not np.isfinite(state := self._next_lane(state, applied, parameters)).all():
                return math.nan
        return float(self._shown(state))

    def _is_felt(self, index: int) -> bool:
        """False for a state such as a shaft's angle, which may run on while the measurement stays."""
        nudge, samples = 0.01 * self._sizes * (np.arange(len(self._sizes)) == index), len(self._sizes) + 1
        return any(
            self._level_after(row[:-2], row[-2], {}, samples)
            != self._level_after(row[:-2] + nudge, row[-2], {}, samples)
            for row in self._probes()
        )

    def _scaled(self, factors: Factors) -> Parameters:
        return {name: value * factors.get(name, 1.0) for name, value in self._defaults.items()}

    def rest(self, factors: Factors) -> Steady:
        return self._rest

    def steady(self, level: float, factors: Factors) -> Steady | None:
        parameters = self._scaled(factors)
        if (key := (level, *parameters.values())) not in self._steadies:
            by_input = [self._visited[self._visited[:, -2] == applied] for applied in np.unique(self._visited[:, -2])]
            # The trial that ended nearest comes first, each at its nearest sample.
            by_input.sort(key=lambda trial: abs(trial[-1, -1] - level))
            guesses = (trial[np.abs(trial[:, -1] - level).argmin(), :-1] for trial in by_input)
            with np.errstate(all="ignore"):
                found = (self._solve(level, guess, parameters) for guess in guesses)
                self._steadies[key] = next(filter(None, found), None)
        return self._steadies[key]

    def _solve(self, level: float, guess: Floats, parameters: Parameters) -> Steady | None:
        from scipy.optimize import root

        free, sensor_span = [*self._felt, len(guess) - 1], self._rig.sensor.span
        sizes = np.append(self._sizes, self._rig.actuator.span)[free]

        def point(shift: Floats) -> Floats:
            moved = guess.copy()
            moved[free] += (shift - 1) * sizes
            return moved

        def residuals(shift: Floats) -> Numbers:
            moved = point(shift)
            drift = (self._next_lane(moved[:-1], moved[-1], parameters) - moved[:-1]) / self._sizes * self._samples
            miss = (self._shown(moved[:-1]) - level) / sensor_span if np.isfinite(drift).all() else math.nan
            return np.nan_to_num(np.append(drift[self._felt], miss), nan=1e6)

        solution = root(residuals, np.ones(len(free)), method="lm").x
        if np.abs(residuals(solution)).max() > 1e-5:
            return None
        found = point(solution)
        return Steady(found[:-1], float(found[-1]), level)

    def start(
        self, states: Sequence[Steady], factors: Sequence[Factors], fractions: Floats, candidates: int, strict: bool
    ) -> "_NonlinearMotion":
        varied = [name for name in self.parameters if any(name in each for each in factors)]
        parameters = {name: np.tile([self._scaled(each)[name] for each in factors], candidates) for name in varied}
        return _NonlinearMotion(self, states, parameters, np.tile(fractions, (candidates, 1)), strict)


class _NonlinearMotion:
    def __init__(
        self, plant: Nonlinear, states: Sequence[Steady], parameters: Parameters, fractions: Floats, strict: bool
    ) -> None:
        self._plant, self._parameters, self._fractions, self._strict = plant, parameters, fractions, strict
        self._state = np.tile(np.array([steady.state for steady in states]).T, len(fractions))
        self.measurement = np.tile([steady.level for steady in states], (len(fractions), 1))

    def advance(self, newer: Floats, older: Floats) -> None:
        applied = newer + self._fractions * (older - newer)
        self._state, shown = self._plant.advance(self._state, applied.ravel(), self._parameters, self._strict)
        self.measurement = shown.reshape(applied.shape)
