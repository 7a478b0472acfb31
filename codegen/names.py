"""Users' names as distinct, legal C names, and users' text as comments that stay comments."""

import re
import unicodedata
from collections.abc import Iterable

from fuzzyforge.tuner.model.wording import in_ascii

_RESERVED = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
    co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype
    default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline
    int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch
    template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
    volatile wchar_t while xor xor_eq
    complex errno i386 imaginary linux noreturn stderr stdin stdout unix
    """.split()  # noqa: SIM905
)
# A controller of such a name would shadow a header, or its NAME_OK would be a macro of unistd.h or a vendor's HAL.
_TAKEN_PREFIXES = frozenset(
    """
    alloca arduino assert binary complex ctype endian errno esp f features fenv ff float hal inttypes iso646 library
    limits locale main math new print r setjmp signal stdalign stdarg stdatomic stdbool stddef stdint stdio stdlib
    stdnoreturn stream string strings tgmath threads time uchar unistd w wchar wctype x
    client eeprom hardwareserial printable server servo spi udp wcharacter wire wstring
    """.split()  # noqa: SIM905
)
_SIGNS = {"-": "minus", "+": "plus", "%": "percent"}


def c_name(name: str, fallback: str = "value") -> str:
    """Lower case, because the macros of Arduino, AVR and libc (LOW, PI, PB0) are capitals, and too many to list."""
    text = re.sub(r"^[-+]|[-+]$|%", lambda sign: f"_{_SIGNS[sign[0]]}_", in_ascii(name.strip(), _spelled))
    text = re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_") or fallback
    if text[0].isdigit():
        return f"{fallback}_{text}"
    return f"{text}_" if text in _RESERVED or re.fullmatch(r"u?int\w*_t", text) else text


def _spelled(letter: str) -> str:
    words = unicodedata.name(letter, "").split()
    return f"_{words[-1]}_" if words[:1] == ["GREEK"] else {"ß": "ss", "\u0131": "i"}.get(letter, " ")


def c_prefix(name: str) -> str:
    """A controller's C prefix, which is also the stem of its files. A legal name keeps its capitals."""
    is_legal = re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name)
    prefix = name if is_legal else c_name(name, "controller").rstrip("_")
    plain = prefix.lower()
    is_taken = plain in _TAKEN_PREFIXES or (plain.startswith("ff_") and not plain.endswith("_fuzzy"))
    return f"{prefix}_fuzzy" if is_taken else prefix


def distinct_c_names(names: Iterable[str], fallback: str) -> list[str]:
    taken: list[str] = []
    for name in names:
        stem = candidate = c_name(name, fallback)
        copy = 1
        while candidate in taken:
            copy += 1
            candidate = f"{stem.rstrip('_')}_{copy}"
        taken.append(candidate)
    return taken


def comment_text(text: object) -> str:
    """One line that cannot end or open a comment, splice a line or form a trigraph."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=[*/])|(?<=\?)(?=\?)|(?<=\\)$", " ", line)
