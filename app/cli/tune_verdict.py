"""What the terminal says of a tuning run."""

import sys
import textwrap
from typing import TYPE_CHECKING

from fuzzyforge.cli.console import columns
from fuzzyforge.cli.plant import plant_lines

if TYPE_CHECKING:
    from fuzzyforge.api.plant import PlantResult
    from fuzzyforge.api.tune import Tuned
    from fuzzyforge.tuner.fitting.trace import GenerationTable

RULES_SHOWN = 3
FEEDBACK = (
    "WARNING: the table looks like a log. If it was taken inside a feedback loop, the output also drove the inputs, "
    "and a good fit can be backwards as a controller. Check the directions above, and state those that you know with "
    "--monotone INPUT=rising or INPUT=falling."
)


def tuning_lines(result: "Tuned | PlantResult") -> list[str]:
    from fuzzyforge.api.tune import Tuned

    if not isinstance(result, Tuned):
        return plant_lines(result)
    controller = result.controller
    terms = ", ".join(f"{each.name} {len(each.terms) or 'none'}" for each in controller.inputs)
    lines = [
        f"Tuned {controller.name}: {controller.kind.capitalize()}, {len(controller.rules):,} rules, "
        f"about {result.flash:,} bytes on AVR" + " (interrupted: the best so far)" * result.interrupted,
        f"  terms: {terms}",
        *_fit_lines(result),
        *_direction_lines(result),
        *_support_lines(result),
    ]
    return lines + textwrap.wrap(FEEDBACK, 110, subsequent_indent="  ") * result.looks_like_feedback


def _fit_lines(result: "Tuned") -> list[str]:
    from fuzzyforge.tuner.fitting.losses import LOSSES
    from fuzzyforge.tuner.fitting.rows import FEWEST_TO_SPLIT

    count, measure = f"{result.judged_rows:,}", LOSSES[result.controller.tuning["loss"]]
    why = "too few rows to hold any out" if result.judged_rows < FEWEST_TO_SPLIT else "none were held out"
    rows = {
        "random": f"{count} held-out rows, before they too were fitted",
        "time": f"the last {count} rows, held out, before they too were fitted",
        "validation": f"the {count} rows of the validation table",
        "none": f"the {count} tuned rows themselves ({why}, so new rows may fare worse)",
    }
    cells = [
        [
            each.output,
            f"{each.tuned:.4g}",
            f"linear fit {each.linear:.4g}",
            "" if each.given is None else f"before tuning {each.given:.4g}",
        ]
        for each in result.errors
    ]
    return [f"{measure[0].upper()}{measure[1:]} on {rows[result.judged_on]}:", *columns(cells)]


def _direction_lines(result: "Tuned") -> list[str]:
    ways: dict[tuple[str, str], list[str]] = {}
    for each in result.directions:
        ways.setdefault((each.output, each.way), []).append(each.input)
    return [
        "As each input rises:",
        *(f"  {output} {way} with {', '.join(names)}" for (output, way), names in ways.items()),
    ]


def _support_lines(result: "Tuned") -> list[str]:
    rules, idle = result.controller.rules, result.unsupported
    if not idle:
        return ["Every rule is supported by rows of the table"]
    lines = [f"No row supports {len(idle):,} of the {len(rules):,} rules, so what they say is not from the data:"]
    lines += [f"  rule {index + 1}: if {rules[index].condition}" for index in idle[:RULES_SHOWN]]
    return lines + [f"  and {len(idle) - RULES_SHOWN:,} more, which --json lists"] * (len(idle) > RULES_SHOWN)


def print_generation(table: "GenerationTable", to_stderr: bool) -> None:
    cells = {
        "string": table.strings,
        "bases": [", ".join(f"{value:.2f}" for value in row) for row in table.values],
        "outputs": [", ".join(f"{value:.2f}" for value in rows.flat) for rows in table.outputs],
        "fitness": [f"{value:.2f}" for value in table.fitness],
        "relative fitness": [f"{value:.2f}" for value in table.relative_fitness],
        "copies": table.copies and list(map(str, table.copies)),
    }
    shown = {heading: column for heading, column in cells.items() if column}
    lines = columns([list(shown), *zip(*shown.values(), strict=True)])
    print(f"Generation {table.number}", *lines, sep="\n", file=sys.stderr if to_stderr else sys.stdout)
