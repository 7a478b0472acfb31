"""The lines in which `generate`, `verify` and `build` say what they found."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fuzzyforge.cli.console import columns

if TYPE_CHECKING:
    from fuzzyforge.codegen.interface import Field
    from fuzzyforge.codegen.plan import Plan
    from fuzzyforge.codegen.verification import Verdict


def interface_lines(plan: "Plan") -> list[str]:
    """What firmware calls, and what its counts mean."""
    name = plan.interface.name
    if plan.loop:
        ends = (("sensor", plan.loop.sensor.field), ("actuator", plan.loop.actuator.field))
        heading = f"Interface: {name}_reset once, then {name}_step every {plan.loop.settings.sample_time:g} s"
        return [heading, *columns([[role, *field_cells(role, field)[1:]] for role, field in ends])]
    sides = (("in", plan.interface.inputs), ("out", plan.interface.outputs))
    rows = [field_cells(side, field) for side, fields in sides for field in fields]
    return [f"Interface: {name}_eval(&in, &out)", *columns(rows)]


def field_cells(side: str, field: "Field") -> list[str]:
    unit = f" {field.unit}" if field.unit else ""
    per_unit = 1 / field.scale
    step = f"1/{per_unit:.0f}" if per_unit > 1 and per_unit.is_integer() else f"{field.scale:.6g}"
    origin = f", count 0 = {field.offset:.6g}" if field.offset else ""
    return [
        f"{side}.{field.c_name}",
        field.c_type,
        f"{field.low:.6g}..{field.high:.6g}{unit}",
        f"counts {field.raw_min}..{field.raw_max}",
        f"1 count = {step}{unit}{origin}",
    ]


def verdict_lines(verdict: "Verdict") -> list[str]:
    """For a verdict that passed."""
    units = {field.name: f" {field.unit}" if field.unit else "" for field in verdict.interface.outputs}
    lines = [f"Verified: the C equals the float controller on {_coverage(verdict)}"]
    for each in verdict.differences:
        worst = f"{each.worst:.3g}{units[each.output]} ({each.share_of_span:.4%} of the span)"
        allowed = f"{each.allowed:.3g}{units[each.output]} ({verdict.tolerance * 100:g}% + half a count)"
        lines.append(f"  {each.output}: worst difference {worst}; tolerance {allowed}")
    for fit in verdict.table:
        errors = "" if fit.c_rmse is None else f"; RMSE {fit.float_rmse:.5g} in float, {fit.c_rmse:.5g} in C"
        lines.append(
            f"  {fit.output} on the table's {fit.rows:,} rows: end-to-end difference {fit.end_to_end:.3g}{errors}"
        )
    if "loop" in verdict.checks:
        lines.append(f"  {verdict.interface.name}_step follows the float loop on sampled sequences")
    return lines + _jump_lines(verdict)


def _coverage(verdict: "Verdict") -> str:
    if verdict.coverage == "types":
        return "every input that its types can hold (exhaustive)"
    if verdict.coverage == "ranges":
        return f"all {verdict.space:,} inputs in range (exhaustive), and a sweep outside the ranges"
    return f"a sweep of {verdict.tally.points:,} points (a sample of the inputs)"


def _jump_lines(verdict: "Verdict") -> list[str]:
    from fuzzyforge.codegen.verification.verdict import describe_input

    tally = verdict.tally
    if tally.jump_example is None:
        return []
    example = describe_input(verdict.interface, tally.jump_example.counts)
    taken = f"at {tally.other_side:,} the C took another side"
    return [f"  {tally.on_jumps:,} of the points lie on a jump, such as {example}; {taken}"]


def written_line(files: Sequence[Path], folder: str) -> str:
    return f"Wrote to {folder}: {', '.join(path.relative_to(folder).as_posix() for path in files)}"
