"""`fuzzyforge build`."""

import argparse

from fuzzyforge.cli.console import print_failure, print_json, print_notes
from fuzzyforge.cli.generate import add_generating_arguments, generated_lines, generating_keywords
from fuzzyforge.cli.tune import add_tuning_arguments, tuning_keywords
from fuzzyforge.cli.tune_verdict import tuning_lines


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_generating_arguments(parser)
    parser.add_argument("--no-report", action="store_true", help="do not write NAME.html")
    add_tuning_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from fuzzyforge.api.build import LimitsBrokenError, build

    options = {"output": arguments.output, "report": not arguments.no_report, **generating_keywords(arguments)}
    try:
        with tuning_keywords(arguments) as keywords:
            result = build(checked=arguments.checked, **keywords, **options)
    except LimitsBrokenError as error:
        print_notes(error.tuned.notes)
        if not arguments.json:
            print(*tuning_lines(error.tuned), sep="\n")
        print_failure(error, str(error), arguments.json, tuning=error.tuned.as_json(), files=[])
        return 1
    print_notes(result.notes)
    if arguments.json:
        print_json(result.as_json())
    else:
        print(*tuning_lines(result.tuned), *generated_lines(result, arguments.output), sep="\n")
    return 0
