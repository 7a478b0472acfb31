"""Tables from arrays, dictionaries of columns and data frames."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.tables.column_reader import ColumnReader, add_cells
from fuzzyforge.tuner.tables.table import MAX_ROWS, TOO_MANY_ROWS, Column, Table, names_and_units

_SOURCE = "table"


def table_from_object(data: Any) -> Table:
    headings, arrays = _named_arrays(data)
    if not arrays or any(array.ndim != 1 or len(array) != len(arrays[0]) for array in arrays) or not len(arrays[0]):
        raise InputError("it needs one or more columns, equally long and not empty", _SOURCE)
    if len(arrays[0]) > MAX_ROWS:
        raise InputError(TOO_MANY_ROWS, _SOURCE)
    named = zip(names_and_units(headings), headings, arrays, strict=True)
    return Table(tuple(_column(name, unit, heading, array) for (name, unit), heading, array in named), _SOURCE)


def _named_arrays(data: Any) -> tuple[list[str], list[Any]]:
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        data = {key: [row.get(key) for row in data] for key in data[0]}
    fields = getattr(getattr(data, "dtype", None), "names", None)
    keys = list(data if isinstance(data, Mapping) else fields or getattr(data, "columns", ()))
    try:
        if keys:
            # A data frame that was made from a bare array has numbers for names.
            headings = [key.strip() if isinstance(key, str) else "" for key in keys]
            return headings, [np.atleast_1d(data[key]) for key in keys]
        rows = np.asarray(data)
    except ValueError:
        raise InputError("its rows must be equally long", _SOURCE) from None
    if rows.ndim not in (1, 2):
        raise InputError("expected a path, a two-dimensional array, a dictionary of columns or a data frame", _SOURCE)
    arrays = [rows] if rows.ndim == 1 else list(rows.T)
    return [""] * len(arrays), arrays


def _column(name: str, unit: str, heading: str, array: Any) -> Column:
    if array.dtype.kind in "mM":
        fault = InputError(f'column "{name}" holds time stamps', _SOURCE)
        return Column(name, np.full(len(array), np.nan), unit, heading, "time stamps", fault)
    if array.dtype.kind in "biuf" and not np.isinf(array).any():
        return Column(name, array.astype(float, copy=False), unit, heading)
    reader = ColumnReader(_SOURCE, name)
    add_cells([reader], [[str(cell).replace("\0", " ") for cell in array]], range(1, len(array) + 1), ".")
    return reader.column(heading, unit)
