"""Controllers and tables from whatever a caller has: a path, standard input, or an object."""

import sys
from os import PathLike
from pathlib import Path
from typing import Any

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats import read_controller
from fuzzyforge.tuner.model import Controller
from fuzzyforge.tuner.tables import Table, match_columns, read_table, table_from_object

ControllerSource = Controller | str | PathLike[str]
# A path, "-" for standard input, a Table, an array, a dictionary of columns or a data frame.
TableSource = Any


def load_controller(source: ControllerSource, notes: list[str]) -> Controller:
    """The result of `tune`, `build` or `convert` stands for its controller."""
    if isinstance(source, str | PathLike):
        return read_controller(source, notes)
    controller = getattr(source, "controller", source)
    if not isinstance(controller, Controller):
        raise InputError(f"expected a controller or the path of one, not {type(source).__name__}")
    return controller


def load_table(source: TableSource) -> Table:
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | PathLike):
        return table_from_object(source)
    if source == "-":
        return read_table(sys.stdin.buffer, "standard input")
    try:
        with Path(source).open("rb") as file:
            return read_table(file, str(source))
    except OSError as error:
        raise InputError(error.strerror or str(error), source) from None


def controller_rows(controller: Controller, source: TableSource, notes: list[str]) -> tuple[Floats, Floats | None]:
    """A table's inputs in the controller's order, and its outputs if it has them all."""
    inputs, outputs = ([variable.name for variable in side] for side in (controller.inputs, controller.outputs))
    samples = match_columns(load_table(source), inputs, outputs)
    notes += samples.notes
    return samples.inputs, samples.targets
