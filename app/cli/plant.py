"""The options and the verdict that `tune` and `build` have with --plant."""

import argparse
import math
from typing import TYPE_CHECKING, Any

from fuzzyforge.cli.console import columns

if TYPE_CHECKING:
    from fuzzyforge.api.plant import PlantResult
    from fuzzyforge.tuner.loop.performance import Performance

STRUCTURES = {
    "pi": "a fuzzy PI",
    "pd": "a fuzzy PD",
    "pid": "a fuzzy PD with a linear integrator",
    "scheduled": "a PID with scheduled gains",
}
# Costs this close are a tie.
TIE = 0.02
FAILURES_SHOWN = 3


def add_plant_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tuning against a plant")
    group.add_argument("--plant", metavar="FILE", help="a .toml or .py plant, in place of the table")
    group.add_argument("--structure", choices=STRUCTURES, help="default: the best on validation scenarios")
    group.add_argument("--workers", type=int, metavar="N", help="simulate in N processes; the result is the same")
    group.add_argument("--checkpoint", metavar="FILE", help="where progress is kept (default: beside the output)")
    group.add_argument("--resume", action="store_true", help="go on from the checkpoint of a run that was stopped")


def plant_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    return {key: getattr(arguments, key) for key in ("plant", "structure", "workers", "checkpoint", "resume")}


def plant_lines(result: "PlantResult") -> list[str]:
    controller, loop = result.controller, result.controller.loop
    what = f"{STRUCTURES[loop.structure]}, every {loop.sample_time:g} s" if loop else "a controller for your own loop"
    lines = [f"Tuned {controller.name}: {what}, with {len(controller.rules)} rules"]
    if len(result.contest) > 1:
        tried = ", ".join(f"{label} {cost:.4g}" for label, cost in result.contest.items())
        lines.append(f"  costs on validation after a short search: {tried}")
    lines.append(f"On {result.scenarios} scenarios that tuning did not see:" if result.scenarios else "By your cost:")
    lines += _table(result)
    lines += _comparisons(result)
    if result.failures:
        more = len(result.failures) - FAILURES_SHOWN
        lines += ["FAILED: in C,", *(f"  {failure}" for failure in result.failures[:FAILURES_SHOWN])]
        lines += [f"  and {more} more"] * (more > 0)
        lines.append("  A longer duration, a smaller spread or load, looser limits or more --effort may help.")
    return lines


def _table(result: "PlantResult") -> list[str]:
    headings = {
        "cost": ("cost", "{:.4g}"),
        "iae": ("mean IAE", "{:.4g}"),
        "overshoot": ("worst overshoot", "{:.1f}%"),
        "settling_time": ("worst settling", "{:.4g} s"),
        "movement": ("mean travel", "{:.2f} spans"),
        "gain_margin": ("unsettled at gain", "x{:.2f}"),
        "dead_time_margin": ("unsettled at dead time", "x{:.2f}"),
    }

    def cell(performance: "Performance", key: str, form: str) -> str:
        value = getattr(performance, key)
        return "beyond x16" if key.endswith("margin") and math.isinf(value) else form.format(value)

    everyone = result.performance.values()
    rows = [
        [heading, *(cell(each, key, form) for each in everyone)]
        for key, (heading, form) in headings.items()
        if getattr(result.performance["C"], key) is not None
    ]
    if result.scenarios:
        rows.append(["limits broken", *(str(len(each.broken_limits)) for each in everyone)])
    return columns([["", *result.performance], *rows])


def _comparisons(result: "PlantResult") -> list[str]:
    from fuzzyforge.codegen.loop import end_field

    shipped, lines = result.performance["C"], []

    def excess_over(label: str) -> float:
        other = result.performance[label].cost
        return 0.0 if other == shipped.cost else (shipped.cost - other) / (abs(other) or 1e-300)

    if math.isfinite(excess_over("float")):
        lines.append(f"The C's cost is {excess_over('float'):+.2%} from the float controller's")
        if shipped.offset is not None and (loop := result.controller.loop):
            counts = shipped.offset / abs(end_field(loop.sensor).scale)
            lines[-1] += f", and its rounding adds a steady offset of {counts:.2f} sensor counts"
    for label, whose in (("PID", "the classical PID"), ("given", "your controller")):
        if label in result.performance and math.isfinite(excess := excess_over(label)):
            if abs(excess) <= TIE:
                lines.append(
                    f"It ties with {whose} ({excess:+.1%})" + ": a plain PID would do as well" * (label == "PID")
                )
            elif excess < 0:
                lines.append(f"It costs {-excess:.0%} less than {whose}")
            else:
                lines.append(f"{whose[0].upper()}{whose[1:]} wins: this costs {excess:.0%} more")
    if pid := result.pid:
        if shipped.gain_margin and 2 * shipped.gain_margin <= (result.performance["PID"].gain_margin or 0):
            lines.append("  but the PID stands at least twice the error in the plant's gain")
        lines.append(
            f"  that PID: kp {pid.kp:.4g}, ki {pid.ki:.4g}, kd {pid.kd:.4g}, filter {pid.filter_time:.3g} s, "
            f"set-point weight {pid.setpoint_weight:.2f} over {pid.setpoint_time:.3g} s"
            + ", reverse acting"
            * pid.reverse
        )
    return lines
