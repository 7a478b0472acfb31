"""Gives the C and the float evaluator the same counts, and keeps the worst of what it sees."""

from dataclasses import dataclass, field

import numpy as np

from fuzzyforge.codegen.interface import Interface
from fuzzyforge.codegen.verification.host import CAPACITY, Compiled
from fuzzyforge.codegen.verification.jumps import Jumps
from fuzzyforge.tuner.arrays import Bools, Flags, Floats, Ints
from fuzzyforge.tuner.evaluator import FAULT, NO_RULE, Evaluation, Evaluator
from fuzzyforge.tuner.model import Controller

# Rows that differ are tried against the jumps in blocks of this size, worst first, until one is not excused.
SUSPECTS = 512
# Room for the float evaluator's own rounding, in counts.
ROUNDING = 1e-7


@dataclass(frozen=True)
class Point:
    """One input, and what each side gave. `outputs` and `presets` are counts, and `expected` is in real units."""

    counts: tuple[int, ...]
    outputs: tuple[int, ...]
    flags: int
    expected: tuple[float, ...]
    expected_flags: int
    presets: tuple[int, ...]
    held: tuple[bool, ...]


@dataclass
class Tally:
    points: int = 0
    # By output: the largest difference in counts, and where it is.
    worst: dict[int, tuple[float, Point]] = field(default_factory=dict)
    on_jumps: int = 0
    other_side: int = 0
    jump_example: Point | None = None
    failure: Point | None = None

    def add(self, other: "Tally") -> None:
        self.points += other.points
        self.on_jumps += other.on_jumps
        self.other_side += other.other_side
        self.jump_example = self.jump_example or other.jump_example
        self.failure = self.failure or other.failure
        for index, found in other.worst.items():
            if index not in self.worst or found[0] > self.worst[index][0]:
                self.worst[index] = found


@dataclass(frozen=True)
class _Run:
    """What the C was given and what it gave."""

    counts: Ints
    presets: Ints
    outputs: Ints
    flags: Flags

    def __getitem__(self, rows: Ints) -> "_Run":
        return _Run(self.counts[rows], self.presets[rows], self.outputs[rows], self.flags[rows])


class Comparison:
    def __init__(self, controller: Controller, interface: Interface, tolerance: float, compiled: Compiled) -> None:
        self.controller, self.interface, self.tolerance = controller, interface, tolerance
        self.compiled, self.evaluator = compiled, Evaluator(controller)
        self.tally = Tally()
        self._jumps = Jumps(controller, interface, self.evaluator)
        outputs = interface.outputs
        self._scales, self._offsets = np.array([(each.scale, each.offset) for each in outputs]).T
        self._least, self._most = np.array([each.limits for each in outputs]).T
        self._allowed = np.array([each.allowed_error(tolerance) / abs(each.scale) for each in outputs]) + ROUNDING
        self._holds = np.array([output.hold for output in controller.outputs])

    def check(self, counts: Ints) -> Floats:
        """Adds rows to the tally, until one fails. Gives the share of its allowed error that each row used."""
        shares = np.zeros(len(counts))
        for start in range(0, len(counts), CAPACITY):
            if self.tally.failure is None:
                shares[start : start + CAPACITY] = self._check(np.asfortranarray(counts[start : start + CAPACITY]))
        return shares

    def to_real(self, counts: Ints) -> Floats:
        return np.array([each.to_real(column) for each, column in zip(self.interface.inputs, counts.T, strict=True)]).T

    def _check(self, counts: Ints) -> Floats:
        real = self.to_real(counts)
        nominal = self.evaluator(real)
        presets = self._presets(counts, nominal)
        run = _Run(counts, presets, *self.compiled.run(counts, presets))
        errors = self._errors(run, nominal)
        shares: Floats = (errors / self._allowed).max(axis=1)
        shares[run.flags != nominal.flags] = np.inf
        suspects = np.flatnonzero(shares > 1)
        excused, failed = self._judge(suspects[np.argsort(-shares[suspects], kind="stable")], run, real)
        errors[excused], shares[excused] = 0, 0
        errors[np.isinf(errors)] = 0
        on_jumps = self._jumps.on_edge(counts, real, nominal)
        on_jumps[excused] = True

        def point(rows: Ints | list[int]) -> Point | None:
            return self._point(run, nominal, rows[0]) if len(rows) else None

        worst = {
            index: (float(errors[row, index]), self._point(run, nominal, row))
            for index, row in enumerate(errors.argmax(axis=0))
        }
        example = point(excused) or point(np.flatnonzero(on_jumps))
        self.tally.add(Tally(len(counts), worst, int(on_jumps.sum()), len(excused), example, point(failed)))
        return shares

    def _presets(self, counts: Ints, nominal: Evaluation) -> Ints:
        """Far from the right answer and not constant, so that neither a missing write nor a false hold can pass."""
        is_high = (nominal.outputs - self._offsets) / self._scales > (self._least + self._most) / 2
        spread = counts[:, :1] & 63
        presets: Ints = np.where(is_high, self._least + spread, self._most - spread)
        return presets

    def _errors(self, run: _Run, expected: Evaluation) -> Floats:
        """(row, output) differences in counts. A held output is right or infinitely wrong."""
        errors: Floats = np.abs(run.outputs - (expected.outputs - self._offsets) / self._scales)
        if self._holds.any():
            held = self._holds & ~expected.fired
            errors[held] = np.where(run.outputs[held] == run.presets[held], 0, np.inf)
        return np.nan_to_num(errors, copy=False, nan=np.inf, posinf=np.inf) if np.isnan(errors.sum()) else errors

    def _judge(self, suspects: Ints, run: _Run, real: Floats) -> tuple[Ints, Ints]:
        """The suspects that a jump excuses, and the first block's worth of those that none does."""
        is_excused = np.zeros(len(suspects), bool)
        for start in range(0, len(suspects), SUSPECTS):
            block = suspects[start : start + SUSPECTS]
            is_excused[start : start + SUSPECTS] = found = self._on_another_side(run[block], real[block])
            if not found.all():
                return suspects[is_excused], block[~found]
        return suspects, suspects[:0]

    def _on_another_side(self, run: _Run, real: Floats) -> Bools:
        nominal = self.evaluator(real)
        excused = self._matches(run, real, nominal, run.flags == nominal.flags)
        for applies, moved, side in self._jumps.sides(run.counts, real, nominal):
            # Clamping and faults are decided by whole counts, so only this flag has two sides.
            flags = nominal.flags & ~np.uint8(NO_RULE) | side.flags & NO_RULE
            is_same = (moved == real).all(axis=1) & (side.outputs == nominal.outputs).all(axis=1)
            is_new = ~is_same | (flags != nominal.flags)
            excused |= self._matches(run, moved, side, applies & is_new & ~excused & (run.flags == flags))
            if excused.all():
                break
        return excused

    def _matches(self, run: _Run, real: Floats, side: Evaluation, candidates: Bools) -> Bools:
        is_near = self._errors(run, side) <= self._allowed
        for index in self._jumps.stepped:
            rows = np.flatnonzero(candidates & ~is_near[:, index] & side.fired[:, index] & (run.flags & FAULT == 0))
            for values in self._jumps.tie_values(real[rows], index) if len(rows) else ():
                wanted = (values - self._offsets[index]) / self._scales[index]
                is_near[rows, index] |= np.abs(run.outputs[rows, index] - wanted) <= self._allowed[index]
                if is_near[rows, index].all():
                    break
        matches: Bools = candidates & is_near.all(axis=1)
        return matches

    def _point(self, run: _Run, nominal: Evaluation, row: int) -> Point:
        return Point(
            tuple(run.counts[row].tolist()),
            tuple(run.outputs[row].tolist()),
            int(run.flags[row]),
            tuple(nominal.outputs[row].tolist()),
            int(nominal.flags[row]),
            tuple(run.presets[row].tolist()),
            tuple((self._holds & ~nominal.fired[row]).tolist()),
        )
