"""Typed values from a table of settings, with errors that point at the line which set them."""

import difflib
import math
import numbers
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model import Input
from fuzzyforge.tuner.model.loop import Actuator

Keys = tuple[str | int, ...]
# The file and the line where the value at these keys is set.
Locator = Callable[[Keys], tuple[str | None, int | None]]


@dataclass(frozen=True)
class Section:
    values: Mapping[str, Any]
    keys: Keys = ()
    locate: Locator = lambda _: (None, None)

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def name(self, key: str) -> str:
        return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in (*self.keys, key))[1:]

    def error(self, cause: str, *keys: str) -> InputError:
        return InputError(cause, *self.locate((*self.keys, *keys)))

    @contextmanager
    def blamed(self, *keys: str) -> Iterator[None]:
        """Gives this place to an error that has none."""
        try:
            yield
        except InputError as error:
            if error.path is not None:
                raise
            raise self.error(error.cause, *keys) from None

    def allow(self, *known: str) -> None:
        for key in self.values:
            if key not in known:
                near = difflib.get_close_matches(str(key), known, 1)
                mend = f'did you mean "{near[0]}"?' if near else f"the keys here are {', '.join(known)}"
                raise self.error(f'unknown key "{self.name(key)}"; {mend}', key)

    def _value(self, key: str, default: Any, wanted: str, fits: Callable[[Any], bool]) -> Any:
        if key not in self.values:
            if default is None:
                raise self.error(f"{self.name(key)} is missing; it must be {wanted}")
            return default
        if not fits(value := self.values[key]):
            raise self.error(f"{self.name(key)} must be {wanted}, not {value!r:.60}", key)
        return value

    def number(self, key: str, default: float | None = None, least: float = -math.inf) -> float:
        wanted = "a number" if least == -math.inf else f"a number, {least:g} or more"
        return float(self._value(key, default, wanted, lambda value: is_number(value) and value >= least))

    def positive(self, key: str, default: float | None = None) -> float:
        return float(self._value(key, default, "a number above 0", lambda value: is_number(value) and value > 0))

    def flag(self, key: str, default: bool) -> bool:
        return bool(self._value(key, default, "true or false", lambda value: isinstance(value, bool)))

    def text(self, key: str, default: str | None = None) -> str:
        return str(self._value(key, default, "text", lambda value: isinstance(value, str)))

    def choice(self, key: str, choices: Collection[str], default: str) -> str:
        return str(self._value(key, default, f"one of {', '.join(choices)}", lambda value: str(value) in choices))

    def array(self, key: str, dimensions: int = 1) -> Floats:
        def fits(value: Any) -> bool:
            cells = np.array(value, dtype=object)
            return cells.ndim <= dimensions and cells.size > 0 and all(map(is_number, cells.flat))

        wanted = "a list of numbers" if dimensions == 1 else "a matrix: lists of numbers, all of one length"
        return np.array(self._value(key, None, wanted, fits), dtype=float, ndmin=dimensions)

    def pair(self, key: str) -> tuple[float, float]:
        if len(values := self.array(key)) != 2:
            raise self.error(f"{self.name(key)} must be two numbers, [low, high]", key)
        return float(values[0]), float(values[1])

    def section(self, key: str, *, optional: bool = False) -> "Section":
        table = self._value(key, {} if optional else None, "a table", lambda value: isinstance(value, Mapping))
        return Section(table, (*self.keys, key), self.locate)

    def sections(self, key: str) -> list["Section"]:
        def fits(value: Any) -> bool:
            return isinstance(value, list | tuple) and len(value) > 0 and all(isinstance(x, Mapping) for x in value)

        if isinstance(self.values.get(key), Mapping):
            return [self.section(key)]
        tables = self._value(key, None, "a list of tables", fits)
        return [Section(table, (*self.keys, key, index), self.locate) for index, table in enumerate(tables)]


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and abs(float(value)) < math.inf


def read_sensor(section: Section, *extra_keys: str) -> Input:
    section.allow("name", "range", "raw", "unit", "valid", *extra_keys)
    with section.blamed():
        return Input(**_read_end(section, "sensor"), valid=section.pair("valid") if "valid" in section else None)


def read_actuator(section: Section) -> Actuator:
    section.allow("name", "range", "raw", "unit", "failsafe")
    failsafe = section.number("failsafe") if "failsafe" in section else None
    with section.blamed():
        return Actuator(**_read_end(section, "actuator"), failsafe=failsafe)


def _read_end(section: Section, usual_name: str) -> dict[str, Any]:
    raw = section.pair("raw") if "raw" in section else None
    if raw and any(count % 1 for count in raw):
        raise section.error(f"{section.name('raw')} must be two whole counts", "raw")
    return {
        "name": section.text("name", usual_name),
        "range": section.pair("range"),
        "raw": raw and tuple(map(int, raw)),
        "unit": section.text("unit", ""),
    }
