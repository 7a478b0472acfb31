"""`build`: tune, generate, verify and report, as one job that writes all of its files or none."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fuzzyforge.adjustments import adjusted
from fuzzyforge.api.generate import Generated, blind_spots, options_to_repeat, texts_to_write, verified_files
from fuzzyforge.api.tune import Tuned, default_name, tune
from fuzzyforge.code_options import CodeOptions
from fuzzyforge.codegen.dropin import check_layouts
from fuzzyforge.codegen.interface import DEFAULT_TOLERANCE
from fuzzyforge.codegen.names import c_prefix
from fuzzyforge.codegen.verification import Rows, check_tolerance
from fuzzyforge.codegen.verification.compiler import check_compiler
from fuzzyforge.files import StrPath, check_writable, write_files
from fuzzyforge.keeping import kept_on_failure
from fuzzyforge.sources import ControllerSource, TableSource, controller_rows, listed, load_controller, load_table
from fuzzyforge.tuner.errors import CheckFailedError
from fuzzyforge.tuner.findings import findings
from fuzzyforge.tuner.formats import controller_text

if TYPE_CHECKING:
    from fuzzyforge.api.plant import PlantResult


@dataclass(frozen=True)
class Built(Generated):
    tuned: "Tuned | PlantResult"

    def as_json(self) -> dict[str, object]:
        return {**super().as_json(), "tuning": self.tuned.as_json()}


class LimitsBrokenError(CheckFailedError):
    """The tuned loop broke a limit of its plant. `tuned` says which."""

    def __init__(self, tuned: "PlantResult") -> None:
        super().__init__(f"the tuned loop fails, so nothing was written: {'; '.join(tuned.failures)}")
        self.tuned = tuned


def build(
    table: TableSource = None,
    output: StrPath = "out",
    *,
    start: ControllerSource | None = None,
    name: str | None = None,
    exact_centroid: bool = False,
    tolerance: float = DEFAULT_TOLERANCE,
    layouts: Collection[str] = (),
    new_interface: bool = False,
    checked: TableSource = None,
    report: bool = True,
    **tuning: Any,
) -> Built:
    """Leaves NAME.toml, the C and NAME.html in the folder `output`.

    On a failed check it raises, and leaves the folder as it was. The error's `kept` is the tuned controller's file.

    It takes every keyword of `tune` and of `generate`, whose `table` is `checked` here: the C is checked on those rows
    in place of the tuned ones.
    """
    folder, plant = Path(output), tuning.get("plant")
    notes: list[str] = []
    given = None if start is None else adjusted(load_controller(start, notes), exact_centroid=exact_centroid)
    stem = c_prefix(name or default_name(plant if table is None else table, given))
    # What would stop the job later is better found before the tuning.
    check_tolerance(tolerance)
    check_layouts(listed(layouts))
    check_writable([folder / f"{stem}.{suffix}" for suffix in ("toml", "h", "c", "json", *["html"] * report)], start)
    check_compiler()
    checked_table = None if checked is None else load_table(checked)
    if plant is not None:
        tuning |= {"tolerance": tolerance, "checkpoint": tuning.get("checkpoint") or folder / f"{stem}.checkpoint"}

    tuned = tune(table, start=given, name=name, **tuning)
    controller = tuned.controller
    with kept_on_failure(controller):
        if not isinstance(tuned, Tuned) and not tuned.passed:
            raise LimitsBrokenError(tuned)
        # A range that the tuner rounded outwards from the table is not meant to be reached.
        has_own_ranges = given is None and plant is None and not tuning.get("ranges")
        found = tuple(each for each in findings(controller) if not (has_own_ranges and each.kind == "unreachable"))
        rows = Rows(tuned.rows.inputs, tuned.rows.targets) if isinstance(tuned, Tuned) else None
        if checked_table is not None:
            rows = Rows(*controller_rows(controller, checked_table, notes))
        # The other options are in the controller file.
        options = CodeOptions(tolerance=tolerance)
        with verified_files(controller, tolerance=tolerance, rows=rows) as verified:
            stem = verified.plan.interface.name
            texts = {folder / f"{stem}.toml": controller_text(controller)}
            texts |= texts_to_write(verified, folder, layouts, new_interface, options)
            if report:
                from fuzzyforge.reporting import tuned_report

                texts[folder / f"{stem}.html"] = tuned_report(tuned, verified, found)
        files = write_files(texts, start)
    return Built(
        verified.plan,
        verified.verdict,
        found,
        files,
        (*notes, *tuned.notes, *blind_spots(verified.plan), *options_to_repeat(options, controller)),
        tuned,
    )
