"""`fuzzyforge eval`."""

import argparse
import csv
import sys

from fuzzyforge.cli.console import print_json, print_notes
from fuzzyforge.cli.options import (
    add_column_argument,
    add_equality_arguments,
    add_variable_arguments,
    equality_keywords,
)

_ROWS_AT_ONCE = 1 << 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("controller", help="a .toml, .fis, .fll or .fcl file")
    parser.add_argument("table", help='its columns are matched to the inputs by name; "-" is standard input')
    parser.add_argument("--fixed", action="store_true", help="run the generated C, not the float evaluator")
    add_column_argument(parser, "inputs")
    add_variable_arguments(parser)
    add_equality_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from fuzzyforge.api.eval import evaluated

    keywords = {"ranges": dict(arguments.range), "raw": dict(arguments.raw), **equality_keywords(arguments)}
    result = evaluated(
        arguments.controller, arguments.table, fixed=arguments.fixed, inputs=arguments.inputs, **keywords
    )
    print_notes(result.notes)
    if arguments.json:
        print_json(result.as_json())
        return 0
    # A spreadsheet would run a name that starts like a formula.
    csv.writer(sys.stdout, lineterminator="\n").writerow("'" * (name[0] in "=+-@") + name for name in result.names)
    for start in range(0, len(result.outputs), _ROWS_AT_ONCE):
        columns = (map(repr, column) for column in result.outputs[start : start + _ROWS_AT_ONCE].T.tolist())
        print("\n".join(map(",".join, zip(*columns, strict=True))))
    return 0
