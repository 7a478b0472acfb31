"""`fuzzyforge convert`."""

import argparse

from fuzzyforge.cli.console import print_json, print_notes
from fuzzyforge.cli.options import add_variable_arguments, variable_keywords


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("controller", help="a .toml, .fis, .fll or .fcl file")
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="its ending picks the format")
    add_variable_arguments(parser)
    parser.add_argument(
        "--exact-centroid", action="store_true", help="use the exact centroid where the file samples it"
    )


def run(arguments: argparse.Namespace) -> int:
    from fuzzyforge.api.convert import convert

    keywords = variable_keywords(arguments)
    result = convert(arguments.controller, arguments.output, exact_centroid=arguments.exact_centroid, **keywords)
    print_notes(result.notes)
    if arguments.json:
        print_json(result.as_json())
    else:
        print(f"wrote {result.file}")
    return 0
