"""Controllers and tables from whatever a caller has: a path, standard input, or an object."""

import sys
from collections.abc import Collection, Sequence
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
Columns = str | Sequence[str] | None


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


def listed(names: str | Collection[str] | None) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(() if names is None else names)


def columns_for(controller: Controller, inputs: Columns, outputs: Columns) -> tuple[Sequence[str], Sequence[str]]:
    """The columns of a controller's inputs and outputs: those that are given, or else those of the same names."""
    sides = controller.inputs, controller.outputs
    given = listed(inputs), listed(outputs)
    names = [own or [each.name for each in side] for own, side in zip(given, sides, strict=True)]
    if list(map(len, names)) != list(map(len, sides)):
        raise InputError("--inputs and --outputs must name a column for each of the controller's, in order")
    return names[0], names[1]


def input_rows(controller: Controller, source: TableSource, notes: list[str], inputs: Columns = None) -> Floats:
    """A table's inputs alone. A row counts whatever its output columns hold."""
    table, (names, outputs) = load_table(source), columns_for(controller, inputs, None)
    # With no header, only the number of columns tells whether the outputs are among them.
    samples = match_columns(table, names, () if table.has_header else outputs)
    notes += samples.notes
    return samples.inputs


def controller_rows(
    controller: Controller, source: TableSource, notes: list[str], inputs: Columns = None, outputs: Columns = None
) -> tuple[Floats, Floats | None]:
    """A table's inputs in the controller's order, and its outputs if it has them all."""
    samples = match_columns(load_table(source), *columns_for(controller, inputs, outputs))
    if outputs and samples.targets is None:
        raise InputError("the table lacks a column that --outputs names", samples.source)
    notes += samples.notes
    return samples.inputs, samples.targets
