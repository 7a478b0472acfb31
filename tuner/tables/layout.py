"""Finds the header and the start of the data among a table's first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.tables.cells import as_number, is_blank, is_empty, is_time, tidy

MAX_COLUMNS = 2_000
# A line number, and the cells.
Row = tuple[int, list[str]]
COMMENT = re.compile(r"\s*(#(?!N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!|#{3,}$)#*|%+|//+)\s*")
REMARKS = re.compile("note|comment|remark|unnamed", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[°%].*|deg ?[CF]?|-|[nuµmckMGh]?(?:s|m|g|A|V|W|Wh|J|N|Nm|Pa|Hz|l|L|bar|Ohm|Ω)[23²³]?(?:/\S+)?"
    r"|rad(?:/s)?|1/\S+|C|F|K|h|min|sec|rpm|RPM|psi|ppm|dB|lux|counts?|pct|percent|volts?|amps?|seconds?"
)


@dataclass(frozen=True)
class Layout:
    # Both are empty for a column that has none.
    headings: list[str]
    units: list[str]
    # The places of the columns that hold numbers.
    numeric: list[int]
    # The first row of data, as an index into the rows that were examined.
    start: int
    notes: list[str]


def is_comment(cells: Sequence[str]) -> bool:
    return bool(cells and COMMENT.match(cells[0]))


def filled(cells: Sequence[str]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def reach(cells: Sequence[str]) -> int:
    """How many cells there are, without the empty ones at the end."""
    return max((place for place, cell in enumerate(cells, 1) if tidy(cell)), default=0)


def find_layout(rows: Sequence[Row], source: str) -> Layout:
    if wide := [line for line, cells in rows if len(cells) > MAX_COLUMNS]:
        raise InputError(f"this row has more than the limit of {MAX_COLUMNS:,} columns", source, wide[0])
    body = [cells for _, cells in rows if not is_comment(cells) and any(map(as_number, cells))]
    width = Counter(map(len, body[::-1] or [[]])).most_common(1)[0][0]
    body = [cells for cells in body if len(cells) == width]
    numeric = [place for place in range(width) if _mostly_numbers([cells[place] for cells in body])]
    if not numeric:
        raise InputError("there are no rows of numbers", source)
    start = next((index for index, (_, cells) in enumerate(rows) if _is_data(cells, numeric)), len(rows) - 1)
    needed = numeric[-1] + 1
    above = [index for index in range(start) if _is_heading(rows[index][1], numeric)]
    # A comment is the header, as NumPy writes it, only when nothing else is and it fits exactly.
    plain = [index for index in above if not is_comment(rows[index][1])]
    fitting = [index for index in plain if reach(rows[index][1]) >= needed]
    commented = [index for index in above if needed <= reach(_uncommented(rows[index][1])) <= width]
    if not (chosen := fitting or commented):
        _refuse_doubtful_header(rows[:start], needed, source)
        notes = [f"there is no header, so the columns are named x1 to x{width}", *_skipped(rows[:start])]
        return Layout([""] * width, [""] * width, numeric, start, notes)
    return _under_header(rows, chosen, numeric, width, source)


def _under_header(rows: Sequence[Row], chosen: list[int], numeric: list[int], width: int, source: str) -> Layout:
    header = chosen[-1]
    if len(chosen) > 1 and _is_units(rows[header][1]):
        header = chosen[-2]
    line, cells = rows[header]
    headings = [" ".join(tidy(cell).split()) for cell in _uncommented(cells)]
    if reach(headings) > width and not all(REMARKS.search(cell) for cell in headings[width:] if cell):
        cause = f"the header has {reach(headings)} names, and the rows have {width} cells"
        raise InputError(f"{cause}; quote any name that holds a separator", source, line)
    width = max(width, reach(headings))
    start, units = header + 1, []
    below = next((index for index in range(start, len(rows)) if filled(rows[index][1])), len(rows) - 1)
    if _is_units(rows[below][1]):
        start, units = below + 1, [tidy(cell).strip("()[]-") for cell in _uncommented(rows[below][1])]
    padding = [""] * width
    return Layout((headings + padding)[:width], (units + padding)[:width], numeric, start, _skipped(rows[:header]))


def _mostly_numbers(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if not is_empty(cell)]
    return sum(as_number(cell) is not None and not is_time(cell) for cell in present) * 2 > len(present)


def _is_data(cells: Sequence[str], numeric: Sequence[int]) -> bool:
    if is_comment(cells) or len(cells) <= numeric[-1]:
        return False
    present = [cells[place] for place in numeric if not is_empty(cells[place])]
    return len(present) * 2 > len(numeric) and all(map(as_number, present))


def _is_heading(cells: Sequence[str], numeric: Sequence[int]) -> bool:
    over_numbers = [cell for place, cell in enumerate(_uncommented(cells)) if place in numeric]
    # "2nd" and "5V" are names.
    has_number = any((number := as_number(cell)) and not number.unit for cell in over_numbers)
    return not has_number and sum(not is_empty(cell) for cell in over_numbers) * 2 >= len(numeric)


def _is_units(cells: Sequence[str]) -> bool:
    present = [text for cell in _uncommented(cells) if (text := tidy(cell))]
    known = sum(bool(_UNIT.fullmatch(text)) for text in present)
    return known > 0 and known * 2 >= len(present) and not any(map(as_number, present))


def _uncommented(cells: Sequence[str]) -> list[str]:
    if not is_comment(cells):
        return list(cells)
    return [COMMENT.sub("", cells[0], count=1), *cells[1:]]


def _refuse_doubtful_header(above: Sequence[Row], needed: int, source: str) -> None:
    """A title may be passed over. A line with several cells is a header or a row that does not fit."""
    for line, cells in [row for row in above if filled(row[1]) and not is_comment(row[1])][-1:]:
        if filled(cells) > 1 and reach(cells) < needed:
            cause = f"this line has {reach(cells)} cells, and the rows below have {needed}"
            raise InputError(f"{cause}; name every column, and quote numbers that hold a comma", source, line)
        if filled(cells) > 1:
            cause = "this line mixes numbers and text, so it could be the header or a row"
            raise InputError(f"{cause}; give each column a name that is not a number", source, line)


def _skipped(rows: Sequence[Row]) -> list[str]:
    lines = [line for line, cells in rows if filled(cells) and not is_comment(cells)]
    return [f"passed over {counted(lines, 'line')} above the table"] if lines else []


def counted(places: Sequence[int], noun: str, unit: str = "line") -> str:
    """As in `3 rows (lines 4, 9, 12)`."""
    plural = "s" * (len(places) != 1)
    shown = ", ".join(map(str, places[:5])) + (", ..." if len(places) > 5 else "")
    return f"{len(places)} {noun}{plural} ({unit}{plural} {shown})"
