"""Finds what separates the cells of a text table, and splits its lines."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.tables.cells import as_number, is_empty, is_time
from fuzzyforge.tuner.tables.layout import COMMENT, Row

SPACES = " "
_BLOCK = 1 << 18
# Between spaces, a cell is quoted text, or a word together with a unit in brackets after it.
_WORD = re.compile(r'"([^"]*)"|((?:^\s*(?:#+|%+|//+)\s*)?\S+(?: ?[(\[][^\d()\[\]][^()\[\]]*[)\]])?)')


def blocks_of_lines(text: str) -> Iterator[list[str]]:
    """In blocks, since a list of every line takes several times the text's memory. No block ends inside quotes."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK)
        while end >= 0 and text.count('"', start, end) % 2 and end - start < 2 * _BLOCK:
            end = text.find("\n", text.find('"', end) % len(text))
        end = len(text) if end < 0 else end
        yield text[start:end].split("\n")
        start = end + 1


def split_lines(lines: list[str], first_line: int, separator: str, source: str) -> list[Row]:
    if separator == SPACES:
        return list(enumerate(map(_words, lines), first_line))
    # Padding after a closing quote is harmless, and a comment's quotes need not pair.
    padding = re.compile(rf'" +(?={re.escape(separator)}|$)')
    cleaned = (
        line if '"' not in line else line.replace('"', "") if COMMENT.match(line) else padding.sub('"', line)
        for line in lines
    )
    reader = csv.reader((f"{line}\n" for line in cleaned), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[Row] = []
    line = first_line
    try:
        for cells in reader:
            rows.append((line, cells))
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"this row cannot be split into cells ({error}); check its quotes", source, line) from None
    return rows


def _words(line: str) -> list[str]:
    if any(mark in line for mark in '"([#%/'):
        return [quoted or bare for quoted, bare in _WORD.findall(line)]
    return line.split()


def find_separator(lines: Iterable[str]) -> str:
    sample = [line for line in lines if line.strip() and not COMMENT.match(line)]
    rows = {separator: _trial(sample[-100:], separator) for separator in ("\t", ";", "|", ",", SPACES)}
    # Commas and spaces also stand inside cells, so the others come first.
    for separator in "\t;|":
        split = [cells for cells in rows[separator] if len(cells) > 1 and any(map(as_number, cells))]
        if len(split) * 2 >= max(sum(any(map(str.isdigit, line)) for line in sample[-100:]), 1):
            return SPACES if separator == "\t" and _is_aligned_by_tabs(rows[separator]) else separator
    if len(sample) > 1 and not {",", " "} & set(sample[0].partition("(")[0].strip()) and _is_one_column(sample):
        return ";"
    return max((",", SPACES), key=lambda separator: _share_of_values(rows[separator]))


def _trial(lines: list[str], separator: str) -> list[list[str]]:
    rows = []
    for line in lines:
        with suppress(InputError):
            rows += [cells for _, cells in split_lines([line], 0, separator, "")]
    return rows


def _is_one_column(lines: list[str]) -> bool:
    """One name over numbers with decimal commas."""
    return not as_number(lines[0]) and any("," in line for line in lines) and all(map(as_number, lines[1:]))


def _is_aligned_by_tabs(rows: list[list[str]]) -> bool:
    """Runs of tabs that line the columns up leave rows of unequal length, with equally many cells filled."""
    return len(set(map(len, rows))) > 1 and len({sum(bool(cell.strip()) for cell in cells) for cells in rows}) == 1


def _share_of_values(rows: list[list[str]]) -> float:
    cells = [cell.strip() for row in rows for cell in row if not is_empty(cell)]
    values = sum(as_number(cell) is not None and not cell.endswith(",") for cell in cells)
    return values / max(len(cells) - sum(is_time(cell) and len(row) > 1 for row in rows for cell in row), 1)
