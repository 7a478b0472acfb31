"""Loops as chromosomes. A family is a starting point and the ways in which the search may leave it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.polynomial.legendre import legvander

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator import Variants
from fuzzyforge.tuner.evaluator.law import FloatFuzzy, Law
from fuzzyforge.tuner.fitting.constraints import Constraints, Freedom
from fuzzyforge.tuner.fitting.encoding import Encoding
from fuzzyforge.tuner.loop.interpolation import Interpolation
from fuzzyforge.tuner.loop.structures import GAINS, scheduler
from fuzzyforge.tuner.model import Controller
from fuzzyforge.tuner.model.loop import Loop, Wire
from fuzzyforge.tuner.search import Joined, Reals, Space

# A gene is the logarithm of a factor, and these bound it: from a tuned loop, and from a guess.
NEAR, FAR = math.log(8), math.log(300)


def _readable(value: float) -> float:
    return float(f"{value:.5g}")


class LoopGenes:
    """The gains and times of a loop. `ki` and `kd` are factors on top of `gain`, which scales every action."""

    def __init__(self, loop: Loop, reach: float = NEAR) -> None:
        self._loop = loop
        effects = {wire.role for wire in loop.outputs}
        present = [role for role in ("ki", "kd") if getattr(loop, role) or role in effects]
        # Gains that the controller adjusts, and does not set, may move apart from the adjustment.
        adjusting = [f"out:{wire.variable}" for wire in loop.outputs if wire.role in GAINS and getattr(loop, wire.role)]
        scaled = [f"in:{wire.variable}" for wire in loop.inputs if wire.role in ("error", "rate")]
        bounds = dict.fromkeys(["gain", *present, *adjusting, *scaled], (-reach, reach))
        for name in ("filter_time", "setpoint_time"):
            bounds[name] = (-math.log1p(getattr(loop, name) / loop.sample_time), reach)
        bounds["setpoint_weight"] = (0.0, 1.0)
        self.names, self.bounds = list(bounds), list(bounds.values())
        self.start = np.append(np.zeros(len(bounds) - 1), loop.setpoint_weight)
        self.steps = np.append(np.full(len(bounds) - 1, 0.3), 0.2)

    def loop(self, genes: Floats, output_factors: Sequence[float] = ()) -> Loop:
        loop, factor = self._loop, dict(zip(self.names, np.exp(genes).tolist(), strict=True))

        def scaled(value: float, *names: str, more: float = 1.0) -> float:
            total = math.prod(factor.get(name, 1.0) for name in names) * more
            return value if total == 1 else _readable(value * total)

        def time(name: str) -> float:
            lag: float = getattr(loop, name)
            moved = _readable((lag + loop.sample_time) * factor[name] - loop.sample_time)
            return lag if factor[name] == 1 else moved * (moved > 1e-3 * loop.sample_time) + 0.0

        outputs = zip(loop.outputs, output_factors or [1.0] * len(loop.outputs), strict=True)
        return replace(
            loop,
            kp=scaled(loop.kp, "gain"),
            ki=scaled(loop.ki, "gain", "ki"),
            kd=scaled(loop.kd, "gain", "kd"),
            inputs=tuple(
                Wire(each.variable, each.role, scaled(each.gain, f"in:{each.variable}")) for each in loop.inputs
            ),
            outputs=tuple(
                Wire(each.variable, each.role, scaled(each.gain, "gain", each.role, f"out:{each.variable}", more=more))
                for each, more in outputs
            ),
            filter_time=time("filter_time"),
            setpoint_time=time("setpoint_time"),
            setpoint_weight=_readable(genes[-1]),
        )


class Family(ABC):
    space: Space
    start: Floats
    # How far from a good chromosome to look first, for each value.
    steps: Floats

    def hints(self) -> Floats:
        """Chromosomes that a first search should try besides `start`."""
        return np.empty((0, len(self.start)))

    @abstractmethod
    def controller(self, values: Floats) -> Controller: ...

    @abstractmethod
    def law(self, population: Floats) -> Law | None:
        """A candidate for each row, if there is a loop."""


class Classical(Family):
    """A PID. As a controller it is a scheduler whose gains never change."""

    def __init__(self, name: str, loop: Loop, reach: float) -> None:
        self._name, self.genes = name, LoopGenes(loop, reach)
        self.space, self.start, self.steps = Reals(self.genes.bounds), self.genes.start, self.genes.steps

    def controller(self, values: Floats) -> Controller:
        loop = self.genes.loop(values)
        return scheduler(self._name, loop, loop.sensor.range, 2)

    def law(self, population: Floats) -> Law:
        return Law([self.genes.loop(values) for values in population])


class Shapes(Family):
    """The terms and rules of a controller that has no loop."""

    def __init__(self, controller: Controller, constraints: Constraints, freedom: Freedom) -> None:
        self.encoding = Encoding(controller, constraints, freedom)
        self.space, self.start = self.encoding.space, self.encoding.start
        self.steps = 0.06 * (self.space.high - self.space.low)

    def controller(self, values: Floats) -> Controller:
        return self.encoding.controller(values)

    def law(self, population: Floats) -> None:
        return None


class Fuzzy(Family):
    """The loop's genes, then the controller's terms and rules."""

    _evaluator: Callable[[Controller, Variants], Callable[[Floats], Floats]] = FloatFuzzy

    def __init__(self, controller: Controller, constraints: Constraints, freedom: Freedom) -> None:
        assert controller.loop is not None
        self._genes, self._shapes = LoopGenes(controller.loop), Shapes(controller, constraints, freedom)
        self._encoding, self._split = self._shapes.encoding, len(self._genes.start)
        self.space = Joined(Reals(self._genes.bounds), self._shapes.space)
        self.start = np.append(self._genes.start, self._shapes.start)
        self.steps = np.append(self._genes.steps / 2, self._shapes.steps / 2)

    def _decoded(self, population: Floats) -> tuple[list[Loop], Floats]:
        return [self._genes.loop(values[: self._split]) for values in population], population[:, self._split :]

    def controller(self, values: Floats) -> Controller:
        loops, shapes = self._decoded(values[None])
        return replace(self._encoding.controller(shapes[0]), loop=loops[0])

    def law(self, population: Floats) -> Law:
        loops, shapes = self._decoded(population)
        return Law(loops, type(self)._evaluator(self._encoding.original, self._encoding.variants(shapes)))


class Table(Fuzzy):
    """A ready structure, whose partitions stay strict and whose table stays full."""

    _evaluator = Interpolation


class Schedule(Table):
    """The ready scheduler. Gains may vary a hundredfold, and vary together, so its constants are searched as
    smooth curves of their logarithms: one for all three gains, and one more each for ki and kd.
    """

    def __init__(self, controller: Controller, constraints: Constraints, freedom: Freedom) -> None:
        super().__init__(controller, constraints, freedom)
        terms = len(controller.inputs[0].terms)
        self._curves = legvander(np.linspace(-1, 1, terms), terms - 1)[:, 1:]
        self._first_curve = kept = len(self.start) - len(GAINS) * terms
        steps = np.outer([0.8, 0.3, 0.3], 0.5 ** np.arange(terms - 1)).ravel()
        bounds = np.column_stack([self.space.low, self.space.high])[:kept]
        self.space = Reals(np.vstack([bounds, np.outer(steps, [-6, 6])]))
        self.start, self.steps = np.append(self.start[:kept], 0 * steps), np.append(self.steps[:kept], steps)

    def hints(self) -> Floats:
        """A PID is tuned for the liveliest end of the range, and holds the set-point back for the slowest.

        So these keep its gain at one end and raise it elsewhere, and most of them let the set-point through sooner.
        """
        tilts, hastes = np.array([[0.4, 0.4], [0.8, 0.8], [1.2, 1.4], [1.0, 0.0]]).repeat(2, axis=0).T
        rows = np.tile(self.start, (len(tilts), 1))
        rows[:, self._first_curve] = tilts * np.resize([1, -1], len(tilts))
        rows[:, self._genes.names.index("gain")] = 0.8 * tilts
        rows[:, self._genes.names.index("setpoint_time")] = -hastes
        return rows

    def _decoded(self, population: Floats) -> tuple[list[Loop], Floats]:
        weights = population[:, self._first_curve :].reshape(len(population), len(GAINS), 1, -1)
        curves = (weights * self._curves).sum(axis=-1)
        curves[:, 1:] += curves[:, :1]
        # Each output runs from 0 to 1, and its wire has the largest gain.
        tops = curves.max(axis=2)
        shares = np.maximum(np.round(np.exp(curves - tops[..., None]), 4), 0.002)
        loops = [
            self._genes.loop(values[: self._split], np.exp(top).tolist())
            for values, top in zip(population, tops, strict=True)
        ]
        peaks = population[:, self._split : self._first_curve]
        return loops, np.hstack([peaks, 2 * shares.reshape(len(population), -1) - 1])
