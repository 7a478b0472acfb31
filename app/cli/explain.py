"""`fuzzyforge explain`."""

import argparse
from typing import TYPE_CHECKING

from fuzzyforge.cli.console import columns, print_json, print_notes
from fuzzyforge.cli.options import add_equality_arguments, add_variable_arguments, equality_keywords, variable_keywords
from fuzzyforge.tuner.errors import InputError

if TYPE_CHECKING:
    from fuzzyforge.api.explain import Explanation, Reading

RULES_SHOWN = 32
_FALLBACKS = {
    "default": "its default, since no rule fires for it",
    "held": "no rule fires for it, so it keeps its last value; this is its first",
    "failsafe": "its failsafe, since a sensor is broken",
}


def _assignment(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        if name:
            return name, float(value)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f'"{text}" is not of the form NAME=NUMBER')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("controller", metavar="CONTROLLER", help="a .toml, .fis, .fll or .fcl file")
    parser.add_argument("values", nargs="*", type=_assignment, metavar="NAME=VALUE", help="each input, in real units")
    add_variable_arguments(parser)
    add_equality_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from fuzzyforge.api.explain import explain

    names = [name for name, _ in arguments.values]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f'input "{repeated[0]}" is given twice')
    options = {**variable_keywords(arguments), **equality_keywords(arguments)}
    del options["name"]
    result = explain(arguments.controller, dict(arguments.values), **options)
    print_notes(result.notes)
    if arguments.json:
        print_json(result.as_json())
    else:
        print("Inputs and their degrees:", *columns([*map(_input_cells, result.inputs)]), sep="\n")
        print(*_rule_lines(result), *_output_lines(result), sep="\n")
    return 0


def _input_cells(reading: "Reading") -> list[str]:
    value = f"{reading.name} = {reading.value:.10g} {reading.unit}".rstrip()
    if reading.is_broken:
        return [value, f"count {reading.count}", "outside its valid bounds: a broken sensor"]
    degrees = ", ".join(f"{name} {degree:.4g}" for name, degree in reading.degrees.items() if degree > 0)
    clamped = f", clamped to {reading.clamped:g}" * (reading.clamped != reading.value)
    return [value + clamped, f"count {reading.count}", degrees or "in no term"]


def _rule_lines(result: "Explanation") -> list[str]:
    if not result.rules:
        return ["No rule fires."]
    rows = [[f"{rule.strength:.4g}", f"rule {rule.number}", rule.text] for rule in result.rules[:RULES_SHOWN]]
    more = len(result.rules) - len(rows)
    return ["Rules that fire, by strength:", *columns(rows), *[f"  and {more} weaker, which --json lists"] * (more > 0)]


def _output_lines(result: "Explanation") -> list[str]:
    from fuzzyforge.codegen.verification.verdict import flag_names

    rows = [
        [
            each.name,
            f"float {each.value:.6g} {each.unit}".rstrip(),
            f"C {each.c_value:.6g} {each.unit}".rstrip() + f" (count {each.count})",
            _FALLBACKS.get(each.fallback or "", ""),
        ]
        for each in result.outputs
    ]
    flags = ["flags", f"float {flag_names(result.flags)}", f"C {flag_names(result.c_flags)}", ""]
    return ["Outputs:", *columns([*rows, flags])]
