"""Turns a column's cells into numbers, a batch of rows at a time."""

import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.tables.cells import Number, as_number, is_empty, is_time
from fuzzyforge.tuner.tables.table import Column, Kind
from fuzzyforge.tuner.text import excerpt

# So many cells settle a column's decimal mark and unit, and whether it is text.
_EVIDENCE = 200


class ColumnReader:
    def __init__(self, source: str, name: str) -> None:
        self._source, self._name = source, name
        self.mark: str | None = None
        self._unit: str | None = None
        self._parts: list[Floats] = []
        self._counts: Counter[Kind] = Counter()
        self._fault: InputError | None = None

    @property
    def is_plain(self) -> bool:
        """Whether its cells are settled to be bare numbers."""
        return self._unit == "" and not self.is_given_up

    @property
    def is_given_up(self) -> bool:
        return self._counts["text"] + self._counts["time stamps"] >= _EVIDENCE and self._kind() != "numbers"

    def find_mark(self, cells: Sequence[str]) -> Number | None:
        """Takes the decimal mark from cells such as 1,5. Returns one such as 1,500 if there are only those."""
        if self.mark or self.is_given_up:
            return None
        marked = (as_number(cell) for cell in cells if "." in cell or "," in cell)
        doubtful, votes = None, Counter[str]()
        for number in filter(None, marked):
            if len(number.marks) == 1:
                votes[number.marks] += 1
            doubtful = doubtful or number
            if votes.total() == _EVIDENCE:
                break
        self.mark = votes.most_common(1)[0][0] if votes else None
        return None if self.mark else doubtful

    def refuse(self, cause: str, line: int) -> None:
        self._fault = self._fault or InputError(f'column "{self._name}" {cause}', self._source, line)

    def add(self, cells: Sequence[str], lines: Sequence[int]) -> None:
        if self.is_given_up:
            self._parts.append(np.full(len(cells), np.nan))
            return
        if self._unit is None:
            numbers = islice(filter(None, map(as_number, cells)), _EVIDENCE)
            self._unit = next((unit for unit, _ in Counter(each.unit for each in numbers).most_common(1)), None)
        values = self._plain_values(cells)
        for row in np.flatnonzero(~np.isfinite(values)).tolist():
            values[row] = self._value(cells[row], lines[row])
        self.add_values(values)

    def accepts(self, values: Floats) -> bool:
        """Whether numbers that were read in bulk hold no surprise."""
        return bool(np.isfinite(values).all() and (self.mark or (values == np.rint(values)).all()))

    def add_values(self, values: Floats) -> None:
        self._counts["numbers"] += int(np.isfinite(values).sum())
        self._parts.append(values)

    def _plain_values(self, cells: Sequence[str]) -> Floats:
        """NaN for each cell that needs a closer look."""
        text = "\0".join(cells).removesuffix(self._unit or "").replace(f"{self._unit}\0", "\0")
        if self.mark == ",":
            text = text.replace(".", "!").replace(",", ".")
        # Python reads 1_000 as a number, and nothing that saves tables means it as one.
        words = text.replace("_", "!").split("\0")
        with suppress(ValueError):
            return np.fromiter(map(float, words), float, len(cells))
        return np.fromiter(map(_float_or_nan, words), float, len(cells))

    def _value(self, cell: str, line: int) -> float:
        number = as_number(cell)
        value = number.value(self.mark or ".") if number and number.unit in ("", self._unit) else None
        if value is None and not is_empty(cell):
            self._counts["time stamps" if is_time(cell) else "text"] += 1
            unlike = "is not written like its other numbers" if number else "is not a number"
            self.refuse(f"holds {excerpt(cell.strip())}, which {unlike}; mend the cell or empty it", line)
        return math.nan if value is None else value

    def _kind(self) -> Kind:
        counts = self._counts
        if not counts.total():
            return "nothing"
        if counts["time stamps"] * 2 > counts.total():
            return "time stamps"
        return "numbers" if counts["numbers"] * 3 >= counts.total() else "text"

    def column(self, heading: str, unit: str) -> Column:
        values, self._parts = np.concatenate(self._parts), []
        return Column(self._name, values, unit or self._unit or "", heading, self._kind(), self._fault)


def _float_or_nan(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return math.nan


def add_cells(
    readers: Sequence[ColumnReader], columns: Sequence[Sequence[str]], lines: Sequence[int], usual_mark: str
) -> None:
    """A column of numbers such as 1,500 takes its decimal mark from the other columns, or else the usual one."""
    doubts = [reader.find_mark(cells) for reader, cells in zip(readers, columns, strict=True)]
    known = {reader.mark for reader in readers if reader.mark}
    for reader, cells, doubt in zip(readers, columns, doubts, strict=True):
        if doubt:
            reader.mark = min(known) if len(known) == 1 else usual_mark
            if len(known) > 1 or (not known and usual_mark not in doubt.digits):
                line = next(line for line, cell in zip(lines, cells, strict=True) if as_number(cell) == doubt)
                readings = " or ".join(f"{doubt.value(mark):g}" for mark in ".,")
                mend = "save it with no thousands separators, or with more or fewer than three decimals"
                reader.refuse(f'holds "{doubt.digits}", which could be {readings}; {mend}', line)
        reader.add(cells, lines)
