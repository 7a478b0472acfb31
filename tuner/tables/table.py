"""A table as it was read, before any column is chosen."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.errors import InputError

MAX_ROWS = 10_000_000
TOO_MANY_ROWS = f"the table has more than the limit of {MAX_ROWS:,} rows"
Kind = Literal["numbers", "text", "time stamps", "nothing"]
# "flow (l/s)" and "flow [l/s]" have a unit. "y(t-1)" and "x[2]" do not.
_WITH_UNIT = re.compile(r"(.*?\S)\s*[(\[](?!(?:[tkni]\s*(?:[-+]\s*\d+)?|\d+)[)\]])([^()\[\]]+)[)\]]")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    # NaN where a cell is empty or is not a number.
    values: Floats
    unit: str = ""
    # The header's own text, which is empty when the name was made up.
    heading: str = ""
    kind: Kind = "numbers"
    # Raised only if the column is used.
    fault: InputError | None = None


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    source: str
    notes: tuple[str, ...] = ()
    # Each row's line, when it came from a file.
    lines: Ints | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def units(self) -> tuple[str, ...]:
        return tuple(column.unit for column in self.columns)

    @property
    def values(self) -> Floats:
        return np.column_stack([column.values for column in self.columns])

    @property
    def has_header(self) -> bool:
        return any(column.heading for column in self.columns)


def names_and_units(headings: Sequence[str]) -> list[tuple[str, str]]:
    """A unit stays part of the name where it is all that tells two columns apart."""
    split = [found.groups() if (found := _WITH_UNIT.fullmatch(each[:200])) else (each, "") for each in headings]
    counts = Counter(name for name, _ in split)
    return [
        ((name if counts[name] == 1 else heading) or f"x{place}", unit.strip())
        for place, (heading, (name, unit)) in enumerate(zip(headings, split, strict=True), 1)
    ]
