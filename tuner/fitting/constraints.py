"""What a tuned controller must do exactly, and what tuning may change."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model import Variable
from fuzzyforge.tuner.model.rules import require_choice

DIRECTIONS = {"rising": 1, "falling": -1}


@dataclass(frozen=True, kw_only=True)
class Constraints:
    # From "INPUT", or "OUTPUT:INPUT" for one output of several, to "rising" or "falling".
    monotone: Mapping[str, str] | None = None
    # Mirroring every input in the middle of its range mirrors every output in the middle of its own.
    odd: bool = False
    # Each names inputs and outputs with their values. It holds whatever the inputs that it leaves out are.
    pins: Sequence[Mapping[str, float]] = ()

    def __post_init__(self) -> None:
        is_table = all(isinstance(each, Mapping) for each in (self.monotone or {}, *self.pins))
        if not is_table or not all(isinstance(value, Real) for pin in self.pins for value in pin.values()):
            raise InputError('monotone is like {"temp": "rising"}, and pins is a list like [{"error": 0, "duty": 0}]')

    def __bool__(self) -> bool:
        return bool(self.monotone or self.odd or self.pins)

    def check(self, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> None:
        keys = [each.name for each in inputs] + [f"{out.name}:{each.name}" for out in outputs for each in inputs]
        for key, direction in (self.monotone or {}).items():
            require_choice("a monotone input", key, keys if ":" in key else keys[: len(inputs)])
            require_choice(f'the direction of "{key}"', str(direction), DIRECTIONS)
        ranges = {variable.name: variable.range for variable in (*inputs, *outputs)}
        for pin in self.pins:
            for name, value in pin.items():
                require_choice("a pinned variable", name, ranges)
                low, high = ranges[name]
                if not (math.isfinite(value) and low <= value <= high):
                    raise InputError(f'"{name}" is pinned at {value:g}, outside its range {low:g}..{high:g}')
            if not all(any(variable.name in pin for variable in side) for side in (inputs, outputs)):
                raise InputError("a pin needs a value for an input and for an output, as in error=0,duty=0")

    def direction(self, output: str, name: str) -> int:
        """1 if the output must rise with the input of this name, -1 if it must fall, else 0."""
        monotone = self.monotone or {}
        return DIRECTIONS.get(monotone.get(f"{output}:{name}", monotone.get(name, "")), 0)

    def as_json(self) -> dict[str, Any]:
        stated = {"monotone": dict(self.monotone or {}), "odd": self.odd, "pins": [dict(pin) for pin in self.pins]}
        return {key: value for key, value in stated.items() if value}


@dataclass(frozen=True, kw_only=True)
class Freedom:
    # Which output term each rule concludes may change too.
    rules: bool = False
    # Terms that share a point may part, so a strict partition need not stay strict.
    loose: bool = False
    # "VARIABLE" or "VARIABLE.TERM".
    locked: Sequence[str] = ()
    # Bits a gene. None is real genes.
    bits: int | None = None

    def check(self, variables: Sequence[Variable]) -> None:
        for lock in self.locked:
            owner = next((each for each in variables if lock.startswith(f"{each.name}.")), None)
            terms = [f"{owner.name}.{term.name}" for term in owner.terms] if owner else []
            require_choice("what is locked", lock, [*(each.name for each in variables), *terms])

    def locked_terms(self, variable: Variable) -> set[int]:
        return {
            index
            for index, term in enumerate(variable.terms)
            if variable.name in self.locked or f"{variable.name}.{term.name}" in self.locked
        }
