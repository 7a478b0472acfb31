"""fuzzyforge profile"""

import argparse
from typing import TYPE_CHECKING

from fuzzyforge.cli.console import columns, print_json, print_notes
from fuzzyforge.cli.options import add_equality_arguments, add_variable_arguments, equality_keywords, variable_keywords

if TYPE_CHECKING:
    from fuzzyforge.api.profile import Profile

_PREFIXES = {"k": 1e3, "M": 1e6, "G": 1e9}


def hertz(text: str) -> float:
    """16000000, 16e6, 16M and 16MHz are the same."""
    number = text.removesuffix("Hz").rstrip()
    return float(number[:-1]) * _PREFIXES[number[-1]] if number[-1:] in _PREFIXES else float(number)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("controller", metavar="CONTROLLER", help="a .toml, .fis, .fll or .fcl file")
    parser.add_argument(
        "--target", default="atmega328p", help="atmega328p (the default), cortex-m0, cortex-m4 or rv32imc"
    )
    parser.add_argument("--table", metavar="TABLE", help="rows to run (default: seeded rows, with the breakpoints)")
    parser.add_argument("--clock", type=hertz, metavar="HZ", help="the chip's clock, such as 16MHz")
    parser.add_argument("--rate", type=hertz, metavar="HZ", help="calls a second; exit 1 if the worst call is too slow")
    parser.add_argument("--seed", type=int, default=0, help="for the rows (default: 0)")
    add_variable_arguments(parser)
    add_equality_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from fuzzyforge.api.profile import profile

    options = {key: getattr(arguments, key) for key in ("table", "clock", "rate", "seed")}
    options |= variable_keywords(arguments) | equality_keywords(arguments)
    result = profile(arguments.controller, arguments.target, **options)
    print_notes(result.notes)
    if arguments.json:
        print_json(result.as_json())
    else:
        print(f"{result.function} on a simulated {result.target}, built with -Os ({result.kernel})")
        print(*columns(_rows(result)), sep="\n")
    return 0 if result.passed else 1


def _rows(result: "Profile") -> list[tuple[str, str]]:
    rows = [
        (result.unit, f"mean {result.mean:,.0f}, worst seen {result.worst:,}, over {result.rows:,} rows"),
        ("flash", f"{result.flash:,} B"),
        ("static RAM", f"{result.static_ram:,} B"),
        ("stack", f"{result.stack:,} B"),
        ("outputs", f"FAILED: {result.mismatch}" if result.mismatch else "the same bits as on this machine"),
    ]
    if result.worst_seconds is not None:
        bound = "" if result.unit == "cycles" else "at least "
        rows.append(("worst call", f"{bound}{result.worst_seconds * 1e6:,.1f} us"))
        if result.cpu_share is not None:
            verdict = ": OVER BUDGET" if result.is_over_budget else ""
            rows.append(("CPU", f"{bound}{result.cpu_share * 100:,.3g}% if every call is the worst{verdict}"))
    return rows
