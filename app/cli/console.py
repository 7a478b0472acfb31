"""Results go to stdout, and notes to stderr."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


def print_failure(error: BaseException, message: str, as_json: bool, **more: object) -> None:
    """The message with the error's notes, which say where a tuned controller was kept."""
    text = "\n".join([message, *getattr(error, "__notes__", ())])
    print(text, file=sys.stderr)
    if as_json:
        kept = getattr(error, "kept", None)
        print_json({"passed": False, "error": text, **({"kept": kept} if kept else {}), **more})


def print_json(result: Mapping[str, object]) -> None:
    # NumPy's arrays and scalars know their plain form; paths become text.
    print(json.dumps(result, indent=2, default=lambda value: getattr(value, "tolist", value.__str__)()))


def columns(rows: Sequence[Sequence[str]], indent: str = "  ") -> list[str]:
    """Lines with the cells lined up."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
