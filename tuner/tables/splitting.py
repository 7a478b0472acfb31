"""Finds what separates the cells of a text table, and splits its lines."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.tables.cells import as_number, is_empty, is_time
from fuzzyforge.tuner.tables.layout import COMMENT, Row

SPACES = " "
_BLOCK = 1 << 18
# Between spaces, a cell is quoted text, or a word together with a unit in brackets after it.
_WORD = re.compile(r'"([^"]*)"|((?:^\s*(?:#+|%+|//+)\s*)?\S+(?: ?[(\[](?![\d.,]+\))[^()\[\]]{1,30}[)\]])?)')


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
    text = re.sub(rf'" +(?={re.escape(separator)}|\n)', '"', "\n".join(["", *lines, ""]))
    text = re.sub(r"\n *(?:#(?!N/A)|%|//).*", lambda comment: comment[0].replace('"', ""), text)
    reader = csv.reader(io.StringIO(text[1:]), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[Row] = []
    line = first_line
    try:
        for cells in reader:
            if first_line + reader.line_num > line + 1 and _has_swallowed_rows(cells, separator):
                raise InputError("a quote opens here, and rows of numbers pass before one closes it", source, line)
            rows.append((line, cells))
            line = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"this row cannot be split into cells ({error}); check its quotes", source, line) from None
    return rows


def _has_swallowed_rows(cells: list[str], separator: str) -> bool:
    """A quoted note may run over several lines. Two stray quotes look the same, but have whole rows between them."""
    inner = (line.split(separator) for cell in cells for line in cell.split("\n")[1:])
    return any(len(parts) > 1 and sum(as_number(part) is not None for part in parts) > 1 for parts in inner)


def _words(line: str) -> list[str]:
    if any(mark in line for mark in '"([#%/'):
        return [quoted or bare for quoted, bare in _WORD.findall(line)]
    return line.split()


def with_fitted_header(lines: list[str]) -> list[str]:
    """Between spaces, quotes a header whose names have spaces in them, or that lacks a name for the first column."""
    body = [cells for cells in map(_words, lines) if any(map(as_number, cells))]
    row = body[len(body) // 2] if body else []

    def fitted(line: str) -> str:
        words, spaced = _words(line), re.split(r"\s{2,}|\t", line.strip())
        if len(words) < 2 or COMMENT.match(line) or any(map(as_number, words)):
            return line
        if len(words) > len(spaced) == len(row) and '"' not in line:
            return " ".join(f'"{name}"' for name in spaced)
        # R leaves row names without a heading, and a time stamp with a space in it takes two cells.
        return f'"" {line}' if len(words) == len(row) - 1 and not as_number(row[0]) else line

    return list(map(fitted, lines))


def find_separator(lines: Iterable[str]) -> str:
    sample = [line for line in lines if line.strip() and not COMMENT.match(line)]
    body = [line for line in sample if any(map(str.isdigit, line))][-100:]
    rows = {separator: _trial(body, separator) for separator in ("\t", ";", "|", ",", SPACES)}
    fitting = [
        separator
        for separator, split in rows.items()
        if sum(len(cells) > 1 and any(map(as_number, cells)) for cells in split) * 2 >= max(len(body), 1)
    ]
    if not fitting:
        return ","
    if fitting == [","] and _is_one_column(sample):
        return ";"
    # Commas and spaces also stand inside cells, so the others come first.
    if fitting[0] == "\t" and _is_aligned_by_tabs(_trial(sample, "\t")):
        return SPACES
    if fitting[0] in "\t;|":
        return fitting[0]
    return max(fitting, key=lambda separator: _share_of_values(rows[separator]))


def _trial(lines: list[str], separator: str) -> list[list[str]]:
    rows = []
    for line in lines:
        with suppress(InputError):
            rows += [cells for _, cells in split_lines([line], 0, separator, "")]
    return rows


def _is_one_column(lines: list[str]) -> bool:
    """One name over numbers with decimal commas."""
    has_name = not as_number(lines[0]) and len(_words(lines[0])) == 1 and "," not in lines[0]
    return has_name and all(re.fullmatch(r"-?\d+(,\d+)?", line.strip()) for line in lines[1:])


def _is_aligned_by_tabs(rows: list[list[str]]) -> bool:
    """Runs of tabs that line the columns up leave rows of unequal length, with equally many cells filled."""
    return len(set(map(len, rows))) > 1 and len({sum(bool(cell.strip()) for cell in cells) for cells in rows}) == 1


def _share_of_values(rows: list[list[str]]) -> float:
    cells = [cell.strip() for row in rows for cell in row if not is_empty(cell) and not is_time(cell)]
    values = sum(as_number(cell) is not None and not cell.endswith(",") for cell in cells)
    return values / max(len(cells), 1)
