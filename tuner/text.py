"""What the readers and writers of controllers and tables do with plain text."""

import re
import unicodedata

from charset_normalizer import from_bytes

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model.wording import in_ascii

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1", "gb2312"]


def decode(data: bytes, path: str) -> str:
    """The text, with every line ending as a newline."""
    # Tables and controllers are not prose, so no encoding is ruled out for looking messy, and UTF-8 comes first.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    match = min(matches, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if match is None or "\0" in str(match):
        raise InputError("this is not text in a known encoding; save it as UTF-8", path)
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def excerpt(text: str) -> str:
    """Some of the user's text, quoted and safe to print on one line."""
    shown = "".join(each if each.isprintable() else " " for each in text[:60])
    return f'"{shown}{"..." if len(text) > 60 else ""}"'


def identifier(name: str) -> str:
    """The name in letters, digits and underscores, for formats that allow no more."""
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        return name
    text = re.sub(r"^-|-(?!\w)", " minus ", name).replace("+", " plus ").replace("*", " star ")
    word = "_".join(re.findall(r"[A-Za-z0-9]+", in_ascii(text, _spelled)))
    return word if word[:1].isalpha() else f"n{word}"


def _spelled(letter: str) -> str:
    if not letter.isalnum():
        return " "
    if latin := re.match(r"LATIN \w+ LETTER (?:DOTLESS |SHARP )?(\w+)", unicodedata.name(letter, "")):
        return latin[1] if letter.isupper() else latin[1].lower()
    return f"u{ord(letter):x}"
