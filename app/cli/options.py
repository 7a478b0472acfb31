"""Options that several commands share."""

import argparse
from typing import Any


def _named_pair(text: str) -> tuple[str, tuple[float, float]]:
    name, _, pair = text.rpartition("=")
    try:
        low, high = map(float, pair.split(":"))
    except ValueError:
        name = ""
    if not name:
        raise argparse.ArgumentTypeError(f'"{text}" is not of the form NAME=LO:HI')
    return name, (low, high)


def _share(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f'"{text}" is not a share such as 0.05% or 0.0005') from None


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def add_column_argument(parser: argparse.ArgumentParser, side: str) -> None:
    summary = f"the table's column for each of the controller's {side}, in order (default: by name)"
    parser.add_argument(f"--{side}", type=names, action="extend", metavar="A,B", help=summary)


def add_variable_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--name", help="the C prefix and the files' stem (default: the controller's name)")
    for option, summary in (("--range", "a variable's range"), ("--raw", "the counts at the two ends of a range")):
        parser.add_argument(option, type=_named_pair, action="append", default=[], metavar="NAME=LO:HI", help=summary)


def variable_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    return {"name": arguments.name, "ranges": dict(arguments.range), "raw": dict(arguments.raw)}


def add_equality_arguments(parser: argparse.ArgumentParser) -> None:
    """What the C is to be equal to, and how closely."""
    parser.add_argument(
        "--tolerance",
        type=_share,
        metavar="SHARE",
        help="of each output's span, as 0.05%% or 0.0005 (default: 0.02%%); half an output count is added",
    )
    parser.add_argument(
        "--exact-centroid",
        action="store_true",
        help="use the exact centroid where the file samples it: faster, but not MATLAB's digits",
    )


def equality_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    stated = {} if arguments.tolerance is None else {"tolerance": arguments.tolerance}
    return {"exact_centroid": arguments.exact_centroid, **stated}
