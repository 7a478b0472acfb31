"""Picks the command, and turns the user's errors into one message and an exit code.

A command's module has `add_arguments(parser)` and `run(arguments) -> int`. It imports its function inside
`run`, so that `--help` loads no numerical library.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from fuzzyforge.cli.console import print_failure
from fuzzyforge.tuner.errors import CheckFailedError, FuzzyforgeError

COMMANDS = {
    "build": "tune a controller, generate its C and verify it",
    "tune": "tune a controller to a table or a plant",
    "generate": "generate a controller's C and verify it",
    "verify": "compile the C in a folder and compare it with the controller",
    "eval": "print a controller's outputs for each row of a table",
    "convert": "convert between .toml, .fis, .fll and .fcl",
    "profile": "measure time, flash and stack on a simulated microcontroller",
    "explain": "show which rules fire for one input",
    "report": "write a controller's HTML report",
}


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"fuzzyforge {version('fuzzyforge')}")
        parser.exit()


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="fuzzyforge",
        description="Tunes fuzzy controllers and compiles them to verified fixed-point C.",
        epilog="Exit 0 is success, 1 a failed check, 2 bad input or a missing tool.",
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = import_module(f"fuzzyforge.cli.{name}")
            module.add_arguments(command)
            if command.get_default("seed") is None:
                command.add_argument("--seed", type=int, help="changes nothing: this command always gives one result")
            command.add_argument("--json", action="store_true", help="print the result as JSON")
            command.set_defaults(run=module.run)
            return command.parse_intermixed_args(words[1:])
    return parser.parse_args(words)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A user's names may hold letters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = _parse(words)
    try:
        code: int = arguments.run(arguments)
        sys.stdout.flush()
        return code
    except FuzzyforgeError as error:
        print_failure(error, str(error), arguments.json)
        return 1 if isinstance(error, CheckFailedError) else 2
    except BrokenPipeError:
        # The reader has what it wanted. Without this, Python's last flush complains too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print_failure(error, f"{error.filename}: {error.strerror}" if error.filename else str(error), arguments.json)
        return 2
    except KeyboardInterrupt as error:
        print_failure(error, "interrupted", as_json=False)
        return 130
