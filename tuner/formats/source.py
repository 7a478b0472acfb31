"""A file being read: its text, and the errors and notes that point into it."""

import math
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeVar

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model.wording import GENERATED_MARK
from fuzzyforge.tuner.text import decode, excerpt

MAX_BYTES = 16 * 2**20
MAX_LINE = 100_000


def seal(body: str) -> str:
    """The first line of a controller file, by which an edit of the rest shows."""
    return f"# {GENERATED_MARK} (checksum {zlib.crc32(body.encode()):08x}). Once you edit it, it is not written over.\n"


def is_edited(text: str) -> bool:
    first, _, body = text.partition("\n")
    return f"{GENERATED_MARK} (checksum " in first and f"{first}\n" != seal(body)


Meaning = TypeVar("Meaning")


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    notes: list[str]

    @classmethod
    def read(cls, path: str | PathLike[str], notes: list[str]) -> "Source":
        try:
            with Path(path).open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise InputError(error.strerror or str(error), path) from None
        if len(data) > MAX_BYTES:
            raise InputError(f"the file is larger than the limit of {MAX_BYTES >> 20} MB", path)
        if not data.strip():
            raise InputError("the file is empty", path)
        return cls(str(path), decode(data, str(path)), notes)

    @property
    def stem(self) -> str:
        return Path(self.path).name.split(".")[0] or "controller"

    @property
    def last_line(self) -> int:
        return self.text.rstrip().count("\n") + 1

    def lines(self) -> Iterator[tuple[int, str]]:
        """Those that are not blank, with their numbers."""
        for line, text in enumerate(self.text.split("\n"), 1):
            if text := text.strip():
                if len(text) > MAX_LINE:
                    raise self.error(line, f"the line is longer than the limit of {MAX_LINE:,} characters")
                yield line, text

    def error(self, line: int | None, cause: str) -> InputError:
        return InputError(cause, self.path, line)

    def note(self, line: int | None, text: str) -> None:
        self.notes.append(str(self.error(line, text)))

    @contextmanager
    def at(self, line: int | None) -> Iterator[None]:
        """Puts this place on any error that has none."""
        try:
            yield
        except InputError as error:
            raise (error if error.path else self.error(line, error.cause)) from None


def parse_number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        raise InputError(f"{excerpt(word)} is not a number") from None


def parse_count(word: str) -> int:
    value = parse_number(word)
    if not value.is_integer():
        raise InputError(f"{excerpt(word)} is not a whole number")
    return int(value)


def number_text(value: float) -> str:
    """The shortest text that reads back as the same float."""
    is_negative_zero = value == 0 and math.copysign(1, value) < 0
    return "-0.0" if is_negative_zero else repr(float(value)).removesuffix(".0")


def look_up(what: str, word: str, meanings: Mapping[str, Meaning]) -> Meaning:
    """What a format's word means, in any letter case."""
    for known, meaning in meanings.items():
        if known.lower() == word.lower():
            return meaning
    raise InputError(f"{what} {excerpt(word)} is not supported; use one of {', '.join(meanings)}")
