"""Reads a table from a text file, a spreadsheet or a stream."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

import numpy as np

from fuzzyforge.tuner.arrays import Ints
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.tables.cells import as_number, is_empty, tidy
from fuzzyforge.tuner.tables.column_reader import ColumnReader, add_cells
from fuzzyforge.tuner.tables.layout import COMMENT, Row, counted, filled, find_layout, is_comment, reach
from fuzzyforge.tuner.tables.splitting import SPACES, blocks_of_lines, find_separator, split_lines, with_fitted_header
from fuzzyforge.tuner.tables.table import MAX_ROWS, TOO_MANY_ROWS, Table, names_and_units
from fuzzyforge.tuner.text import decode

MAX_BYTES = 2**31
# The header must be among so many lines.
HEAD_LINES = 300
_SPREADSHEET_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SUMMARY = re.compile(r"(?:grand |sub)?(?:totals?|sum|summe|mean|average|avg|median|std|stdev)\W*", re.IGNORECASE)
_NOT_DATA = re.compile(rf"{COMMENT.pattern}|{_SUMMARY.pattern}$", re.IGNORECASE)
_NUMBER_STARTS = frozenset("0123456789-+.")


def read_table(file: BinaryIO, source: str) -> Table:
    data = _read_within_limits(file, source)
    if data.startswith(_SPREADSHEET_SIGNATURES):
        return _read_spreadsheet(data, source)
    text = decode(data, source).rstrip("\x1a")
    del data
    blocks = blocks_of_lines(text)
    lines = next(blocks, [""])
    # Excel's own hint.
    if hint := re.fullmatch(r'"?sep=(.)"?\W*', lines[0]):
        lines[0] = ""
    separator = hint[1] if hint else find_separator(lines[:HEAD_LINES])
    if separator == SPACES:
        lines[:HEAD_LINES] = with_fitted_header(lines[:HEAD_LINES])
    builder = _Builder(split_lines(lines, 1, separator, source), source, separator)
    line = 1 + len(lines)
    for lines in blocks:
        if not builder.add_plain_lines(lines, line):
            builder.add_rows(split_lines(lines, line, separator, source))
        line += len(lines)
    return builder.table()


def _read_within_limits(file: BinaryIO, source: str) -> bytes:
    data, lines = io.BytesIO(), 0
    while part := file.read(1 << 24):
        data.write(part)
        lines += part.count(b"\n") or part.count(b"\r")
        if lines > MAX_ROWS + HEAD_LINES:
            raise InputError(TOO_MANY_ROWS, source)
        if data.tell() > MAX_BYTES:
            raise InputError(f"the table is larger than the limit of {MAX_BYTES >> 30} GB", source)
    if not data.tell():
        raise InputError("the table is empty", source)
    return data.getvalue()


def _read_spreadsheet(data: bytes, source: str) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            texts = ([_cell_text(cell) for cell in cells] for cells in sheet.iter_rows() if sheet.height)
            rows: Iterator[Row] = enumerate(texts, 1)
            head = list(islice(rows, HEAD_LINES)) if sheet.height else []
            if sum(any(map(as_number, cells)) for _, cells in head) > (len(book.sheet_names) > 1):
                builder = _Builder(head, source, ",")
                while batch := list(islice(rows, 10_000)):
                    builder.add_rows(batch)
                others = len(book.sheet_names) - 1
                return builder.table([f'read sheet "{name}", the first with rows of numbers'] if others else [])
    except CalamineError as error:
        raise InputError(f"this cannot be read as a spreadsheet: {error}", source) from None
    raise InputError("no sheet has rows of numbers", source)


def _cell_text(cell: object) -> str:
    # With an exponent, no number can be taken for one with a thousands separator.
    return f"{cell:.17e}" if isinstance(cell, float) else str(cell)


class _Builder:
    """Sorts rows into data and what is left out, and hands the data to the columns."""

    def __init__(self, rows: Sequence[Row], source: str, separator: str) -> None:
        self._source, self._separator = source, separator
        self._layout = find_layout(rows[:HEAD_LINES], source)
        self._names = names_and_units(self._layout.headings)
        self._readers = [ColumnReader(source, name) for name, _ in self._names]
        self._lines: list[Ints] = []
        self._left_out: dict[str, list[int]] = defaultdict(list)
        # Lines of text are a footer, unless a row of data follows them.
        self._footer: list[Row] = []
        self.add_rows(rows[self._layout.start :])

    def add_plain_lines(self, lines: list[str], first_line: int) -> bool:
        """The quick way through lines that are all alike. False if any of them needs a closer look."""
        readers, text = self._readers, "\n".join(lines)
        wanted = [place for place, reader in enumerate(readers) if reader.is_plain]
        marks = {readers[place].mark for place in wanted} - {None}
        is_settled = all(reader.is_plain or reader.is_given_up for reader in readers) and len(marks) <= 1
        if not is_settled or self._footer or '"' in text or not lines[-1]:
            return False
        if marks == {","}:
            lines = text.replace(".", "!").replace(",", ".").split("\n")
        fields = np.dtype([(str(place), float if place in wanted else "U12") for place in range(len(readers))])
        with suppress(ValueError):
            delimiter = None if self._separator == SPACES else self._separator
            found = np.loadtxt(lines, fields, comments=None, delimiter=delimiter, ndmin=1)
            numbers = {place: found[str(place)].copy() for place in wanted}
            is_all_data = 0 in wanted or not any(map(_NOT_DATA.match, set(found["0"].tolist())))
            is_sure = all(readers[place].accepts(values) for place, values in numbers.items())
            if is_sure and len(found) == len(lines) and is_all_data:
                for place, reader in enumerate(readers):
                    reader.add_values(numbers[place] if place in numbers else np.full(len(lines), np.nan))
                self._lines.append(np.arange(first_line, first_line + len(lines)))
                return True
        return False

    def add_rows(self, rows: Sequence[Row]) -> None:
        width, place, kept = len(self._readers), self._layout.numeric[0], []
        for row in rows:
            cells = row[1]
            is_usual = len(cells) == width and cells[place][:1] in _NUMBER_STARTS and cells[place][-1:].isdigit()
            if is_usual and not self._footer and not (place and _NOT_DATA.match(cells[0])):
                kept.append(row)
            else:
                kept += self._data_rows(row)
        if kept:
            lines, table = zip(*kept, strict=True)
            usual_mark = "," if self._separator == ";" else "."
            add_cells(self._readers, list(zip(*table, strict=True)), lines, usual_mark)
            self._lines.append(np.array(lines))

    def _data_rows(self, row: Row) -> list[Row]:
        """The row, if it is data, after any lines of text that it shows were not a footer."""
        line, cells = row
        width = len(self._readers)
        texts = [" ".join(tidy(cell).split()) for cell in cells]
        over_numbers = [texts[place] for place in self._layout.numeric if place < len(cells)]
        if not filled(cells) or is_comment(cells):
            return []
        if texts[:width] == self._layout.headings:
            self._left_out["repeated header"].append(line)
        elif _SUMMARY.fullmatch(next(filter(None, texts))):
            self._left_out["summary row"].append(line)
        elif any(map(as_number, over_numbers)) or filled(cells) >= width:
            held, self._footer = self._footer, []
            return [each for candidate in (*held, row) for each in self._fitted(candidate)]
        elif len(cells) >= width and all(map(is_empty, over_numbers)):
            return self._fitted(row)
        else:
            self._footer.append(row)
        return []

    def _fitted(self, row: Row) -> list[Row]:
        line, cells = row
        width = len(self._readers)
        if reach(cells) > width:
            cause = f"this row has {reach(cells)} cells, and the table has {width} columns"
            raise InputError(
                f"{cause}; remove the extra cells, or quote those that hold a separator", self._source, line
            )
        if len(cells) <= self._layout.numeric[-1]:
            self._left_out["short row"].append(line)
            return []
        return [(line, (cells + [""] * width)[:width])]

    def table(self, notes: Sequence[str] = ()) -> Table:
        if not self._lines:
            raise InputError("there are no rows of numbers", self._source)
        lines = np.concatenate(self._lines)
        if len(lines) > MAX_ROWS:
            raise InputError(TOO_MANY_ROWS, self._source)
        layout, left_out = self._layout, {**self._left_out, "footer line": [line for line, _ in self._footer]}
        columns = (
            reader.column(heading, unit or unit_below)
            for reader, heading, (_, unit), unit_below in zip(
                self._readers, layout.headings, self._names, layout.units, strict=True
            )
        )
        found = [*notes, *layout.notes, *(f"left out {counted(at, what)}" for what, at in left_out.items() if at)]
        kept = tuple(column for column in columns if column.heading or column.kind != "nothing")
        return Table(kept, self._source, tuple(f"{self._source}: {note}" for note in found), lines)
