"""TOML tables with typed values, whose errors name a line."""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeVar

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats.source import Source
from fuzzyforge.tuner.text import excerpt

Key = str | int
Kind = TypeVar("Kind")
_KINDS = {str: "text in quotes", bool: "true or false", int: "a whole number", list: "a list", dict: "a table"}


def parse_toml(source: Source) -> "Section":
    # tomllib's time and memory grow with the square of a dotted key's length.
    if deep := re.search(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){64}""", source.text):
        raise source.error(source.text.count("\n", 0, deep.start()) + 1, "this key is nested too deeply")
    try:
        return Section(source, (), tomllib.loads(source.text))
    except RecursionError:
        raise source.error(None, "its brackets are nested too deeply") from None
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        line = int(found[1]) if (found := re.match(r"line (\d+)", place)) else source.last_line
        raise source.error(line, f"this is not valid TOML: {cause[:1].lower()}{cause[1:]}") from None


@dataclass(frozen=True)
class Section:
    """A table, or a list with its indices as keys. Getters without a default require their key."""

    source: Source
    keys: tuple[Key, ...]
    values: dict[Any, Any]

    def __contains__(self, key: Key) -> bool:
        return key in self.values

    def error(self, cause: str, *keys: Key) -> InputError:
        return self.source.error(_line_of(self.source.text, (*self.keys, *keys)), cause)

    @contextmanager
    def at(self, *keys: Key) -> Iterator[None]:
        """Puts the line of this table, or of one of its keys, on any error that has no place."""
        try:
            yield
        except InputError as error:
            raise (error if error.path else self.error(error.cause, *keys)) from None

    def allow(self, known: Collection[str]) -> None:
        for key in self.values:
            if key not in known:
                close = '" or "'.join(get_close_matches(key[:60], known))
                mend = f'did you mean "{close}"?' if close else f"the keys here are {', '.join(known)}"
                raise self.error(f"unknown key {excerpt(key)}; {mend}", key)

    def get(self, key: Key, kind: type[Kind], default: Kind | None = None) -> Kind:
        value = self.values.get(key, default)
        if value is None:
            raise self.error(f"{self._label(key)} is missing")
        if type(value) is not kind:
            raise self.error(f"{self._label(key)} must be {_KINDS[kind]}", key)
        return value

    def number(self, key: Key, default: float | None = None) -> float:
        value = self.values.get(key, default)
        if value is None:
            raise self.error(f"{self._label(key)} is missing")
        if type(value) is not float and not (type(value) is int and abs(value) < 1e300):
            raise self.error(f"{self._label(key)} must be a number", key)
        return float(value)

    def numbers(self, key: Key) -> tuple[float, ...]:
        items = self.items(key)
        return tuple(items.number(index) for index in items.values)

    def pair(self, key: Key) -> tuple[float, float]:
        numbers = self.numbers(key)
        if len(numbers) != 2:
            raise self.error(f"{self._label(key)} must be two numbers, as in [0, 100]", key)
        return numbers[0], numbers[1]

    def table(self, key: Key, default: dict[str, Any] | None = None) -> "Section":
        return Section(self.source, (*self.keys, key), self.get(key, dict, default))

    def items(self, key: Key, default: list[Any] | None = None) -> "Section":
        return Section(self.source, (*self.keys, key), dict(enumerate(self.get(key, list, default))))

    def _label(self, key: Key) -> str:
        path = ".".join(each for each in (*self.keys, key) if isinstance(each, str))
        return f"item {key + 1} of {path}" if isinstance(key, int) else path


def _line_of(text: str, keys: tuple[Key, ...]) -> int | None:
    """tomllib keeps no positions, so this finds the shortest start of the file that holds the keys."""
    lines = text.split("\n")

    def holds_keys(count: int) -> bool:
        for closing in ("", "]", "]}", "]]", "]}]", "]}}"):
            with suppress(ValueError):
                value: Any = tomllib.loads("\n".join([*lines[:count], closing]))
                with suppress(LookupError):
                    for key in keys:
                        value = value[key]
                    return True
                break
        return False

    most = 1
    while most < len(lines) and not holds_keys(most):
        most *= 8
    return bisect_left(range(min(most, len(lines))), True, lo=most // 8, key=holds_keys) or None
