"""`fuzzyforge tune`, and the options that `build` shares with it."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fuzzyforge.cli.console import print_json, print_notes
from fuzzyforge.cli.options import add_variable_arguments, names, variable_keywords
from fuzzyforge.cli.plant import add_plant_arguments, plant_keywords
from fuzzyforge.cli.progress import progress_bar
from fuzzyforge.cli.tune_verdict import print_generation, tuning_lines

# Options that go to `fuzzyforge.tune` as they are.
PLAIN = (
    *("table", "start", "inputs", "outputs", "weights", "kind", "max_flash", "loss", "holdout", "validate", "odd"),
    *("pins", "rules", "loose", "lock", "seed", "effort", "method", "population", "generations", "selection"),
    *("crossover", "mutation", "elite", "bits", "chromosomes"),
)


def _numbers_by_name(text: str) -> dict[str, float]:
    try:
        return {name: float(value) for name, value in (pair.rsplit("=", 1) for pair in names(text))}
    except ValueError:
        raise argparse.ArgumentTypeError(f'"{text}" is not of the form NAME=NUMBER,NAME=NUMBER') from None


def _terms(text: str) -> int | dict[str, int]:
    try:
        return (
            int(text)
            if "=" not in text
            else {name: int(str(f"{count:g}")) for name, count in _numbers_by_name(text).items()}
        )
    except ValueError:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number, or NAME=N,NAME=N') from None


def _bytes(text: str) -> int:
    number = text.lower().removesuffix("b").rstrip()
    try:
        return round(float(number[:-1]) * 1024) if number.endswith("k") else int(number)
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f'"{text}" is not a size such as 2048 or 2K') from None


def _directions(text: str) -> list[tuple[str, str]]:
    return [(name, way or "rising") for name, _, way in (each.partition("=") for each in names(text))]


def add_tuning_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", nargs="?", metavar="TABLE", help="a table of inputs and outputs, or - for standard input"
    )
    add_variable_arguments(parser)
    parser.add_argument("--seed", type=int, default=0, help="the same input and seed give the same bytes (default: 0)")
    for add_group in (_add_table, _add_structure, _add_constraints, _add_start, _add_search, add_plant_arguments):
        add_group(parser)


def _add_table(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the table").add_argument
    add("--inputs", type=names, action="extend", metavar="A,B", help="input columns (default: all but the outputs)")
    add("--outputs", type=names, action="extend", metavar="A,B", help="output columns (default: the last)")
    add("--weights", metavar="COLUMN", help="how much each row counts")
    add("--loss", choices=("squared", "absolute", "worst"), default="squared", help="the error to minimise")
    add(
        "--holdout",
        choices=("auto", "random", "time", "none"),
        default="auto",
        help="the fifth of the rows that judges the result: random, or the last (auto: the last, for a log)",
    )
    add("--validate", metavar="FILE", help="judge the result on this table instead")


def _add_structure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("structure (default: chosen from the data)").add_argument
    add("--kind", choices=("sugeno", "mamdani", "tsukamoto"), help="default: sugeno")
    add("--terms", type=_terms, metavar="N|NAME=N,...", help="terms for every variable, or for those named")
    add("--max-flash", type=_bytes, metavar="BYTES", help="the most flash on AVR, as estimated (default: 4K)")


def _add_constraints(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("constraints, which hold exactly and everywhere").add_argument
    add(
        "--monotone",
        type=_directions,
        action="extend",
        default=[],
        metavar="INPUT=rising|falling",
        help="which way the outputs go as this input rises; OUTPUT:INPUT=... for one output",
    )
    add("--odd", action="store_true", help="f(-x) = -f(x), about the middles of the ranges")
    add(
        "--pin",
        dest="pins",
        type=_numbers_by_name,
        action="append",
        default=[],
        metavar="IN=X,OUT=Y",
        help="these inputs give these outputs, whatever the other inputs are",
    )


def _add_start(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("tuning an existing controller").add_argument
    add("--from", dest="start", metavar="CONTROLLER", help="keeps its kind, its rules and its C interface")
    add("--rules", action="store_true", help="also tune which term each rule concludes")
    add("--loose", action="store_true", help="let a strict partition's triangles part, at the cost of slower C")
    add("--lock", type=names, action="extend", default=[], metavar="VARIABLE[.TERM]", help="leave this as it is")


def _add_search(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the search (default: fitted to the problem)").add_argument
    add("--effort", type=float, default=1.0, metavar="FACTOR", help="this many times the usual work")
    add("--method", choices=("ga", "pso", "none"), default="ga", help="none: evenly spaced triangles, or those given")
    add("--population", type=int, metavar="N")
    add("--generations", type=int, metavar="N")
    add("--selection", choices=("tournament", "roulette", "cutoff"))
    add("--crossover", type=float, metavar="P", help="the probability that two parents are crossed")
    add("--mutation", type=float, metavar="P", help="the probability that a gene mutates")
    add("--elite", type=int, metavar="N", help="how many of the fittest pass on unchanged")
    add("--bits", type=int, metavar="N", help="genes are strings of N bits, as in the textbook")
    add(
        "--chromosome",
        dest="chromosomes",
        action="append",
        default=[],
        metavar="BITS",
        help="one of the first generation",
    )
    add("--trace", action="store_true", help="print each generation's table")


@contextmanager
def tuning_keywords(arguments: argparse.Namespace) -> Iterator[dict[str, Any]]:
    """The keywords of `fuzzyforge.tune` but for `output`. The progress bar shows while the block runs."""
    keywords = {key: getattr(arguments, key) for key in (*PLAIN, "terms")}
    keywords |= {"monotone": dict(arguments.monotone), **variable_keywords(arguments), **plant_keywords(arguments)}
    if arguments.trace:
        yield {**keywords, "trace": lambda table: print_generation(table, to_stderr=arguments.json)}
    else:
        with progress_bar() as watcher:
            yield {**keywords, "progress": watcher}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE.toml", help="where to write the controller (default: nowhere)")
    add_tuning_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from fuzzyforge.api.tune import tune

    with tuning_keywords(arguments) as keywords:
        result = tune(output=arguments.output, **keywords)
    print_notes(result.notes)
    if arguments.json:
        print_json({**result.as_json(), "file": arguments.output})
    else:
        print(
            *tuning_lines(result),
            f"Wrote {arguments.output}" if arguments.output else "Nothing written: -o names the file",
            sep="\n",
        )
    return 0 if result.passed else 1
