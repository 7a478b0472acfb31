"""`convert`: a controller in another format, with an account of whatever that changed."""

from dataclasses import dataclass, replace
from pathlib import Path

from fuzzyforge.adjustments import Ranges, Raws, adjusted
from fuzzyforge.files import StrPath, write_file
from fuzzyforge.sources import ControllerSource, load_controller
from fuzzyforge.tuner.formats import controller_text, format_of, parse_controller
from fuzzyforge.tuner.formats.comparison import largest_differences
from fuzzyforge.tuner.formats.source import Source
from fuzzyforge.tuner.model import Controller, Output, Variable

TRIAL_ROWS = 2_000
# A share of the output's range. Less than this is rounding.
_NO_CHANGE = 1e-9


@dataclass(frozen=True)
class Converted:
    # As it reads back from the file.
    controller: Controller
    file: Path
    # For each output, the largest change on the trial inputs, in its own units.
    changes: dict[str, float]
    notes: tuple[str, ...]

    def as_json(self) -> dict[str, object]:
        return {"file": str(self.file), "changes": self.changes, "trial_rows": TRIAL_ROWS, "notes": self.notes}


def convert(
    controller: ControllerSource,
    output: StrPath,
    *,
    name: str | None = None,
    ranges: Ranges | None = None,
    raw: Raws | None = None,
    exact_centroid: bool = False,
) -> Converted:
    """The ending of `output` picks the format. A controller that it cannot express is refused."""
    suffix, notes = format_of(output), list[str]()
    original = adjusted(load_controller(controller, notes), ranges, raw)
    wanted = adjusted(original, exact_centroid=exact_centroid)
    place = Source(str(output), "", notes)
    with place.at(None):
        text = controller_text(replace(wanted, name=name) if name else wanted, suffix)
    written = parse_controller(Source(str(output), text, []))
    is_same = (original.inputs, original.outputs, original.blocks) == (written.inputs, written.outputs, written.blocks)
    differences = [0.0] * len(original.outputs) if is_same else largest_differences(original, written, TRIAL_ROWS)
    for before, after, difference in zip(original.outputs, written.outputs, differences, strict=True):
        for note in _output_notes(before, after, difference, _threshold_change(original, written)):
            place.note(None, note)
    if renamed := _renamed(wanted, written):
        place.note(None, f"renamed {', '.join(renamed[:12])}{', ...' * (len(renamed) > 12)}")
    if lost := _lost(wanted, written):
        place.note(None, f"this format has no place for {', '.join(lost)}")
    changes = {each.name: float(change) for each, change in zip(original.outputs, differences, strict=True)}
    return Converted(written, write_file(output, text, controller), changes, tuple(notes))


def _threshold_change(before: Controller, after: Controller) -> list[str]:
    old, new = (max(block.threshold for block in each.blocks) for each in (before, after))
    return [f"a rule weaker than {old or new:g} {'now fires' if old else 'no longer fires'}"] * (bool(old) != bool(new))


def _output_notes(before: Output, after: Output, difference: float, other_causes: list[str]) -> list[str]:
    causes = []
    if before.sampling != after.sampling:
        causes.append(f"its {before.defuzzifier.replace('_', ' ')} goes from {_method(before)} to {_method(after)}")
    if before.resting_value != after.resting_value:
        causes.append(f"where no rule fires it gives {after.resting_value:g}, not {before.resting_value:g}")
    if before.clamp and not after.clamp and before.kind != "mamdani":
        causes.append("it is no longer clamped to its range")
    if difference > _NO_CHANGE * before.span:
        amount = f"changes by up to {difference:.3g} ({100 * difference / before.span:.2g}% of its range)"
        why = "; ".join(causes + other_causes) or "the formats differ on how rules merge"
        return [f'"{before.name}" {amount} on {TRIAL_ROWS:,} trial inputs: {why}']
    return [f'"{before.name}" is unchanged on {TRIAL_ROWS:,} trial inputs, though {cause}' for cause in causes]


def _method(output: Output) -> str:
    if output.sampling is None:
        return "exact" if output.kind == "mamdani" else "singletons"
    where = {"ends": "points from end to end", "midpoints": "midpoints", "starts": "left edges"}
    return f"{output.sampling.count:,} {where[output.sampling.placement]}"


def _variables(before: Controller, after: Controller) -> list[tuple[Variable, Variable]]:
    return list(zip((*before.inputs, *before.outputs), (*after.inputs, *after.outputs), strict=True))


def _renamed(before: Controller, after: Controller) -> list[str]:
    pairs = [(old.name, new.name) for old, new in _variables(before, after)]
    pairs += [
        pair for old, new in _variables(before, after) for pair in zip(old.term_index, new.term_index, strict=False)
    ]
    return [f'"{old}" to "{new}"' for old, new in dict.fromkeys(pairs) if old != new]


def _lost(before: Controller, after: Controller) -> list[str]:
    settings = {"raw": "raw counts", "valid": "valid bounds", "failsafe": "failsafe", "unit": "unit"}
    lost = [
        f'the {what} of "{old.name}"'
        for old, new in _variables(before, after)
        for key, what in settings.items()
        if getattr(old, key, None) != getattr(new, key, None)
    ]
    return lost + ["the loop around the controller"] * (before.loop != after.loop)
