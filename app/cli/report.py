"""`fuzzyforge report`."""

import argparse

from fuzzyforge.cli.console import print_json, print_notes
from fuzzyforge.cli.options import add_equality_arguments, add_variable_arguments, equality_keywords, variable_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("controller", metavar="CONTROLLER", help="a .toml, .fis, .fll or .fcl file")
    parser.add_argument(
        "-o", "--output", default=".", metavar="PATH", help="an .html file, or a folder for NAME.html (default: .)"
    )
    parser.add_argument("--table", help="draw this table's rows, and the fit to them")
    parser.add_argument(
        "--plant", metavar="FILE", help="draw the step responses of the controller's loop on this plant"
    )
    parser.add_argument("--from", dest="before", metavar="CONTROLLER", help="draw this one's terms behind the new")
    add_variable_arguments(parser)
    add_equality_arguments(parser)
    parser.add_argument("--seed", type=int, default=0, help="for the scenarios and the profiled rows (default: 0)")


def run(arguments: argparse.Namespace) -> int:
    from fuzzyforge.api.report import report

    options = {key: getattr(arguments, key) for key in ("table", "plant", "before", "seed")}
    options |= variable_keywords(arguments) | equality_keywords(arguments)
    result = report(arguments.controller, arguments.output, **options)
    print_notes(result.notes)
    if arguments.json:
        print_json(result.as_json())
    else:
        failures = [f"FAILED on {cost.target}: {cost.mismatch}" for cost in result.costs if cost.mismatch]
        print(*failures, f"Wrote {result.file}", sep="\n")
    return 0 if result.passed else 1
