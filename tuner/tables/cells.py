"""What one cell's text means."""

import math
import re
from typing import NamedTuple

_MISSING = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "?"})
_PLAIN_CHARACTERS = str.maketrans("\u2212\u2013\u2014\u00a0\u202f\u2009\u2019", "---   '", "\u200b\u200e\u200f\ufeff")
# Full-width forms, as East Asian keyboards type them.
_PLAIN_CHARACTERS |= {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_NUMBER = re.compile(
    r"(?P<sign>[-+]?) ?(?P<currency>[$€£¥]?) ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,]|[ '](?=\d{3}))*)(?:[eEdD](?P<exponent>[-+]?\d+))?"
    r"(?P<last_sign>-?) ?(?P<unit>(?:[^\W\d_]|[%°$€£¥])(?:[^\W\d_]|[%°/]){0,7})?"
)
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}(?:[{group} ']\d{{2,3}})*[{group} ']\d{{3}})(?:[{mark}](\d*))?")
    for mark, group in (".,", ",.")
}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_TIME = re.compile(
    rf"\d:\d\d|^\d{{1,4}}([-/.])\d\d?\1\d{{2,4}}\b|^\d{{4}}-\d\d\b|\d[-. ]+{_MONTH}\b"
    rf"|\b{_MONTH}[-. ]+\d|^\d{{8}}T\d{{4}}",
    re.IGNORECASE,
)


class Number(NamedTuple):
    """A cell that looks like a number. Its value depends on which of "." and "," is the decimal mark."""

    is_negative: bool
    digits: str
    exponent: str
    unit: str

    def value(self, mark: str) -> float | None:
        if not (found := _DIGITS[mark].fullmatch(self.digits)):
            return None
        whole = re.sub(r"\D", "", found[1])
        value = float(f"{whole or 0}.{found[2] or 0}e{self.exponent or 0}")
        return None if math.isinf(value) else -value if self.is_negative else value

    @property
    def marks(self) -> str:
        """The decimal marks under which it is a number."""
        return "".join(mark for mark in ".," if _DIGITS[mark].fullmatch(self.digits))


def tidy(cell: str) -> str:
    """Without padding, typographic characters, and the wrappers that make a spreadsheet keep a cell as text."""
    text = cell if cell.isascii() else cell.translate(_PLAIN_CHARACTERS)
    return text.strip().removeprefix("=").strip("'\" ")


def is_blank(cell: str) -> bool:
    """A ruled line, as under a header, counts as blank."""
    return not tidy(cell).strip("-=_:")


def is_empty(cell: str) -> bool:
    return is_blank(cell) or tidy(cell).lower() in _MISSING


def is_time(cell: str) -> bool:
    return bool(_TIME.search(cell[:60].strip()))


def as_number(cell: str) -> Number | None:
    text = tidy(cell)
    # Accountants put a negative number in brackets.
    is_bracketed = text.startswith("(") and text.endswith(")")
    found = len(text) < 400 and _NUMBER.fullmatch(text[1:-1] if is_bracketed else text)
    if not found:
        return None
    minuses = is_bracketed + [found["sign"], found["late_sign"], found["last_sign"]].count("-")
    number = Number(minuses == 1, found["digits"], found["exponent"] or "", found["currency"] + (found["unit"] or ""))
    return number if minuses <= 1 and number.marks else None
