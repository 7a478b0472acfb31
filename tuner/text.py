"""What the readers and writers of controllers and tables do with plain text."""

import re
import unicodedata

from charset_normalizer import from_bytes

from fuzzyforge.tuner.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251", "gb18030"]


def decode(data: bytes, path: str) -> str:
    """The text, with every line ending as a newline."""
    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False).best()
    if match is None or "\0" in str(match):
        raise InputError("this is not a text file", path)
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def excerpt(text: str) -> str:
    """Some of the user's text, quoted and safe to print on one line."""
    shown = "".join(each if each.isprintable() else " " for each in text[:60])
    return f'"{shown}{"..." if len(text) > 60 else ""}"'


def identifier(name: str) -> str:
    """The name in letters, digits and underscores, for formats that allow no more."""
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        return name
    text = re.sub(r"^-|-(?!\w)", " minus ", name).replace("+", " plus ")
    text = "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each))
    text = "".join(f"u{ord(each):x}" if each.isalnum() and not each.isascii() else each for each in text)
    word = "_".join(re.findall(r"[A-Za-z0-9]+", text))
    return word if word[:1].isalpha() else f"n{word}"
