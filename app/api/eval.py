"""`eval`: a controller's outputs for each row of a table, from the float evaluator or from the C."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzyforge.adjustments import Ranges, Raws, adjusted
from fuzzyforge.sources import Columns, ControllerSource, TableSource, input_rows, load_controller
from fuzzyforge.tuner.arrays import Flags, Floats
from fuzzyforge.tuner.evaluator import CLAMPED, FAULT, NO_RULE, carry_held, evaluate
from fuzzyforge.tuner.model import Controller

_FLAG_NOTES = {
    CLAMPED: "an input was outside its range, and was clamped",
    NO_RULE: "no rule fired",
    FAULT: "an input was not valid, so the outputs are their failsafes",
}


@dataclass(frozen=True, eq=False)
class Evaluated:
    names: tuple[str, ...]
    # (row, output), in real units.
    outputs: Floats
    flags: Flags
    # What reading the controller and the table gave rise to.
    controller_notes: tuple[str, ...]
    table_notes: tuple[str, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        counts = {note: np.count_nonzero(self.flags & flag) for flag, note in _FLAG_NOTES.items()}
        flagged = (f"on {count:,} of {len(self.flags):,} rows {note}" for note, count in counts.items() if count)
        return (*self.controller_notes, *self.table_notes, *flagged)

    def as_json(self) -> dict[str, object]:
        outputs = dict(zip(self.names, self.outputs.T.tolist(), strict=True))
        return {"outputs": outputs, "flags": self.flags.tolist(), "notes": self.notes}


def eval(
    controller: ControllerSource,
    table: TableSource,
    *,
    fixed: bool = False,
    inputs: Columns = None,
    ranges: Ranges | None = None,
    raw: Raws | None = None,
    exact_centroid: bool = False,
    tolerance: float | None = None,
) -> Floats:
    """A (row, output) array in real units. `fixed` runs the generated C.

    Columns are matched by name or named by `inputs`, and an array's are taken in the order of the inputs. Rows or
    lines that are left out raise a warning.
    """
    result = evaluated(
        controller, table, fixed, tolerance, inputs, ranges=ranges, raw=raw, exact_centroid=exact_centroid
    )
    for note in result.table_notes:
        warnings.warn(note, stacklevel=2)
    return result.outputs


def evaluated(
    controller: ControllerSource,
    table: TableSource,
    fixed: bool,
    tolerance: float | None = None,
    inputs: Columns = None,
    **adjustments: Any,
) -> Evaluated:
    controller_notes: list[str] = []
    table_notes: list[str] = []
    model = adjusted(load_controller(controller, controller_notes), **adjustments)
    rows = _rows(model, table, table_notes, inputs)
    if fixed:
        outputs, flags = _run_c(model, rows, tolerance)
    else:
        evaluation = evaluate(model, rows)
        outputs, flags = carry_held(model, evaluation), evaluation.flags
    names = tuple(output.name for output in model.outputs)
    return Evaluated(names, outputs, flags, tuple(controller_notes), tuple(table_notes))


def _rows(controller: Controller, table: TableSource, notes: list[str], inputs: Columns) -> Floats:
    count = len(controller.inputs)
    if isinstance(table, list | tuple) and len(table) == count > 1 and all(map(np.isscalar, table)):
        table = [table]
    if isinstance(table, np.ndarray) and table.dtype.kind in "iuf" and table.shape[-1:] == (count,) and table.ndim <= 2:
        # The rows as they are, with no copy. A sum is the quickest way to see a NaN.
        with np.errstate(all="ignore"):
            if np.isfinite(table.sum()):
                return table.reshape(-1, count)
    return input_rows(controller, table, notes, inputs)


def _run_c(controller: Controller, rows: Floats, tolerance: float | None) -> tuple[Floats, Flags]:
    from fuzzyforge.api.generate import verified_files
    from fuzzyforge.codegen.interface import DEFAULT_TOLERANCE, resting_counts

    with verified_files(controller, tolerance=DEFAULT_TOLERANCE if tolerance is None else tolerance) as verified:
        interface = verified.plan.interface
        counts = np.column_stack(
            [field.to_counts(column) for field, column in zip(interface.inputs, rows.T, strict=True)]
        )
        resting = resting_counts(controller, interface)
        results, flags = verified.compiled.run(counts, resting, carry=any(each.hold for each in controller.outputs))
    reals = [field.to_real(column) for field, column in zip(interface.outputs, results.T, strict=True)]
    return np.column_stack(reals), flags
