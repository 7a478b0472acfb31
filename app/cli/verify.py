"""`fuzzyforge verify`."""

import argparse
import sys
import time

from fuzzyforge.cli.console import print_json, print_notes
from fuzzyforge.cli.options import (
    add_column_argument,
    add_equality_arguments,
    add_variable_arguments,
    equality_keywords,
    variable_keywords,
)
from fuzzyforge.cli.verdict import verdict_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("controller", metavar="CONTROLLER", help="a .toml, .fis, .fll or .fcl file")
    parser.add_argument("--code", required=True, metavar="DIR", help="the folder with NAME.c, NAME.h and NAME.json")
    parser.add_argument("--table", help="check this table's rows too, and give both errors against it")
    add_column_argument(parser, "inputs")
    add_column_argument(parser, "outputs")
    parser.add_argument(
        "--exhaustive",
        action=argparse.BooleanOptionalAction,
        help="try every input in range (default: when there are at most 2^24)",
    )
    parser.add_argument("--junit", metavar="FILE", help="write the result as JUnit XML")
    add_equality_arguments(parser)
    add_variable_arguments(parser)


class _Progress:
    """One line that is redrawn on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._due = time.monotonic() + 3
        # The time and the count at the first call, which comes after all the setting up.
        self._first: tuple[float, int] | None = None

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        began, skipped = self._first = self._first or (now, done)
        if now >= max(self._due, began + 1):
            self._due = now + (0.2 if self._is_terminal else 10)
            left = (now - began) * (total - done) / (done - skipped)
            line = f"checked {done:,} of {total:,} inputs ({done / total:.0%}), about {left:,.0f} s left"
            print(f"\r{line}\033[K" if self._is_terminal else f"{line}\n", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._is_terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)


def run(arguments: argparse.Namespace) -> int:
    from contextlib import closing

    from fuzzyforge.api.verify import verify

    with closing(_Progress()) as progress:
        result = verify(
            arguments.controller,
            arguments.code,
            table=arguments.table,
            inputs=arguments.inputs,
            outputs=arguments.outputs,
            exhaustive=arguments.exhaustive,
            junit=arguments.junit,
            progress=progress,
            **variable_keywords(arguments),
            **equality_keywords(arguments),
        )
    print_notes(result.notes)
    if arguments.json:
        print_json(result.as_json())
    else:
        print("\n".join(verdict_lines(result.verdict)) if result.passed else f"FAILED: {result.verdict.failure}")
    return 0 if result.passed else 1
