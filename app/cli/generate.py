"""`fuzzyforge generate`."""

import argparse
from typing import TYPE_CHECKING, Any

from fuzzyforge.cli.console import print_json, print_notes
from fuzzyforge.cli.options import add_equality_arguments, add_variable_arguments, equality_keywords, variable_keywords
from fuzzyforge.cli.verdict import interface_lines, verdict_lines, written_line

if TYPE_CHECKING:
    from fuzzyforge.api.generate import Generated


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("controller", metavar="CONTROLLER", help="a .toml, .fis, .fll or .fcl file")
    add_generating_arguments(parser)
    add_variable_arguments(parser)


def add_generating_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the folder to write to")
    parser.add_argument(
        "--table", dest="checked", metavar="TABLE", help="check the C on this table's rows, and give both errors"
    )
    add_equality_arguments(parser)
    parser.add_argument(
        "--layout",
        action="append",
        default=[],
        choices=("arduino", "cmake", "self-test"),
        help="also lay out an Arduino/PlatformIO library, a CMake target or an on-board self-test; repeatable",
    )
    parser.add_argument("--new-interface", action="store_true", help="write over C that has other fields or scales")


def generating_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    return {"layouts": arguments.layout, "new_interface": arguments.new_interface, **equality_keywords(arguments)}


def generated_lines(result: "Generated", folder: str) -> list[str]:
    from fuzzyforge.tuner.findings import finding_lines

    found = [f"  {line}" for line in finding_lines(list(result.findings))]
    return [
        *interface_lines(result.plan),
        *(["Findings:", *found] if found else []),
        f"Kernel: {result.kernel}",
        *verdict_lines(result.verdict),
        written_line(result.files, folder),
    ]


def run(arguments: argparse.Namespace) -> int:
    from fuzzyforge.api.generate import generate

    options = {**variable_keywords(arguments), **generating_keywords(arguments)}
    result = generate(arguments.controller, arguments.output, table=arguments.checked, **options)
    print_notes(result.notes)
    if arguments.json:
        print_json(result.as_json())
    else:
        print(*generated_lines(result, arguments.output), sep="\n")
    return 0
