"""NAME.json: what the C in a folder says of itself."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from itertools import zip_longest
from pathlib import Path
from typing import Any

from fuzzyforge.codegen.interface import C_LIMITS
from fuzzyforge.tuner.errors import InputError

_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_LARGEST = 1e100


@dataclass(frozen=True)
class DescribedField:
    name: str
    c_name: str
    c_type: str
    scale: float
    offset: float
    raw_min: int
    raw_max: int

    def __post_init__(self) -> None:
        if not _IDENTIFIER.fullmatch(self.c_name) or self.c_type not in C_LIMITS:
            raise ValueError(f'"{self.name}" needs a C name, and one of {", ".join(C_LIMITS)} as its type')
        numbers = (self.scale, self.offset, self.raw_min, self.raw_max)
        if not all(abs(number) < _LARGEST for number in numbers) or abs(self.scale) < 1 / _LARGEST:
            raise ValueError(f'"{self.name}" needs finite numbers, and a scale other than zero')

    def __str__(self) -> str:
        meaning = f"{self.scale:.12g} per count from {self.offset:.12g}"
        return f"{self.c_type} {self.c_name}, {meaning}, counts {self.raw_min}..{self.raw_max}"


@dataclass(frozen=True)
class Description:
    name: str
    inputs: tuple[DescribedField, ...]
    outputs: tuple[DescribedField, ...]
    # The loop's sensor and actuator.
    loop_fields: tuple[DescribedField, ...] = ()
    sample_time: float | None = None
    fingerprint: str | None = None
    document: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def macros(self) -> dict[str, float]:
        """The header's macros that restate this description, and the value that each must have."""
        stems = {f"in_{each.c_name}": each for each in self.inputs} | {
            f"out_{each.c_name}": each for each in self.outputs
        }
        stems |= zip(("sensor", "actuator"), self.loop_fields, strict=False)
        keys = ("scale", "offset", "raw_min", "raw_max")
        values = {f"{stem}_{key}": getattr(each, key) for stem, each in stems.items() for key in keys}
        values |= {} if self.sample_time is None else {"sample_time": self.sample_time}
        return {f"{self.name}_{key}".upper(): value for key, value in values.items()}


def parse_description(text: str | bytes, path: Path) -> Description:
    try:
        document = json.loads(text)
        name, loop = document["name"], document.get("loop")
        if not _IDENTIFIER.fullmatch(name):
            raise ValueError(f'"{name}" is not a C name')
        return Description(
            name,
            tuple(map(_field, document["inputs"])),
            tuple(map(_field, document["outputs"])),
            (_field(loop["sensor"]), _field(loop["actuator"])) if loop else (),
            float(loop["sample_time"]) if loop else None,
            document.get("fingerprint"),
            document,
        )
    except json.JSONDecodeError as error:
        raise InputError(f"this is not JSON: {error.msg}", path, error.lineno) from None
    except KeyError as error:
        raise InputError(f"the key {error} is missing", path) from None
    except (TypeError, ValueError) as error:
        raise InputError(f"this does not describe a controller's C: {error}", path) from None


def _field(entry: Mapping[str, Any]) -> DescribedField:
    return DescribedField(*(entry[each.name] for each in fields(DescribedField)))


def read_description(directory: Path, name: str) -> Description:
    path = directory / f"{name}.json"
    if not path.is_file():
        cause = f"there is no {path.name} here to describe the C" if directory.is_dir() else "there is no such folder"
        raise InputError(cause, directory)
    return parse_description(path.read_bytes(), path)


def interface_changes(old: Description, new: Description) -> Iterator[str]:
    """What firmware that was written for the old interface would get wrong with the new."""
    for side, before, after in (
        ("input", old.inputs, new.inputs),
        ("output", old.outputs, new.outputs),
        ("loop field", old.loop_fields, new.loop_fields),
    ):
        for place, (was, now) in enumerate(zip_longest(before, after), 1):
            if _contract(was, side) != _contract(now, side):
                yield f"{side} {place} was {was or 'absent'}"
                yield f"{' ' * len(f'{side} {place}')} now {now or 'absent'}"
    if old.sample_time != new.sample_time:
        yield f"the loop's sample time was {old.sample_time or 'absent'}, now {new.sample_time or 'absent'}"


def _contract(described: DescribedField | None, side: str) -> object:
    if described is None:
        return None
    # How far an unclamped output reaches moves with every tuning, and breaks no caller.
    ends = () if side == "output" else (described.raw_min, described.raw_max)
    return described.c_name, described.c_type, f"{described.scale:.12g} {described.offset + 0.0:.12g}", ends
