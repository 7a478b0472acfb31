"""Which columns are the inputs and which the outputs."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fuzzyforge.tuner.arrays import Bools, Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.tables.layout import REMARKS, counted
from fuzzyforge.tuner.tables.table import Column, Table
from fuzzyforge.tuner.text import identifier

# Steps that differ by less than this share are equal, since a logged step of 1/3 is rounded.
_STEP_TOLERANCE = 0.01
_CLOCK = re.compile(r"(unix_?|epoch_?)?(time|date|date_?time|time_?stamp|epoch|millis|micros)(_?[mun]?s)?")


@dataclass(frozen=True, eq=False)
class Samples:
    """The chosen columns of the rows that have a number in each of them."""

    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    units: dict[str, str]
    inputs: Floats
    # None when a known controller's outputs are not in the table.
    targets: Floats | None
    weights: Floats | None
    # A column that was left out is a clock or a row count, so neighbouring rows may be alike.
    is_time_ordered: bool
    source: str
    notes: tuple[str, ...]


def choose_columns(
    table: Table, inputs: Sequence[str] | None = None, outputs: Sequence[str] | None = None, weight: str | None = None
) -> Samples:
    """Unless they are named, the last column of numbers is the output and those that can help are the inputs."""
    named = [[_require(table, name) for name in names or ()] for names in (inputs, outputs, [weight] if weight else ())]
    taken = [column for columns in named for column in columns]
    if repeated := [column.name for column in taken if taken.count(column) > 1]:
        raise InputError(f'column "{repeated[0]}" is named twice among the inputs, outputs and weight', table.source)
    rest = [column for column in table.columns if column not in taken]
    candidates = [column for column in rest if column.kind == "numbers"]
    if not outputs and len(candidates) > 2 and _is_clock(candidates[-1]):
        candidates.insert(0, candidates.pop())
    last = table.columns[-1]
    if not outputs and last in rest and last.kind == "nothing" and not REMARKS.search(last.name):
        raise InputError(f'the last column, "{last.name}", is empty; name the output with --outputs', table.source)
    targets = named[1] or candidates[-1:]
    reasons = {column: f"holds {column.kind}" for column in rest if column.kind != "numbers"}
    if not inputs:
        reasons |= _unhelpful([column for column in candidates if column not in targets], table.has_header)
    chosen = named[0] or [column for column in rest if column not in targets and column not in reasons]
    if not chosen or not targets:
        found = "".join(f'; "{column.name}" {reason}' for column, reason in reasons.items())
        faults = (column.fault for column in table.columns if column.fault and np.isfinite(column.values).any())
        raise next(faults, InputError(f"tuning needs two columns of numbers that vary{found}", table.source))
    notes = (
        [] if inputs and outputs else [f'left out column "{each.name}", which {why}' for each, why in reasons.items()]
    )
    if not outputs and targets[0] is not last:
        notes.append(f'the output is "{targets[0].name}"; choose another with --outputs')
    names = [[column.name for column in columns] for columns in (chosen, targets)]
    if repeated := [name for name in names[0] + names[1] if (names[0] + names[1]).count(name) > 1]:
        raise InputError(f'two columns are named "{repeated[0]}"; rename one', table.source)
    notes += [note for column in (*chosen, *targets) if (note := _outlier_note(table, column))]
    samples = _samples(table, names[0], names[1], [*chosen, *targets, *named[2]], notes)
    assert samples.targets is not None
    for name, values in zip(samples.output_names, samples.targets.T, strict=True):
        if values.min() == values.max():
            raise InputError(f'output "{name}" is constant at {values[0]:g}, so there is nothing to tune', table.source)
    return samples


def match_columns(table: Table, inputs: Sequence[str], outputs: Sequence[str], weight: str | None = None) -> Samples:
    """The columns for a known controller: by name, or in order when the table has no header."""
    weights = [_require(table, weight)] if weight else []
    if table.has_header:
        chosen = [_require(table, name) for name in inputs]
        targets = [column for name in outputs if (column := _find(table, name)) and column.kind != "nothing"]
        chosen += targets if len(targets) == len(outputs) else []
    else:
        chosen = [column for column in table.columns if column.kind == "numbers" and column not in weights]
        if len(chosen) < len(inputs) or (outputs and len(chosen) not in (len(inputs), len(inputs) + len(outputs))):
            cause = f"it has no header and {len(chosen)} columns of numbers, for the inputs {', '.join(inputs)}"
            raise InputError(f"{cause}; add a header that names them", table.source)
        chosen = chosen[: len(inputs) + len(outputs)]
    return _samples(table, inputs, outputs if len(chosen) > len(inputs) else (), chosen + weights, [])


def _find(table: Table, name: str) -> Column | None:
    spellings: list[Callable[[str], str]] = [str, str.lower, _as_converted]
    for spell in spellings:
        found = [each for each in table.columns if spell(name) in (spell(each.name), spell(each.heading))]
        if len(found) > 1:
            raise InputError(f'{len(found)} columns are named "{name}"; rename all but one', table.source)
        if found:
            return found[0]
    return None


def _as_converted(name: str) -> str:
    """A name still finds its column after a conversion has made it a plain word."""
    return name and identifier(name).replace("_", "").lower()


def _require(table: Table, name: str) -> Column:
    if (column := _find(table, name)) is None:
        raise InputError(f'there is no column "{name}"; the columns are {", ".join(table.names[:64])}', table.source)
    return column


def _unhelpful(columns: Sequence[Column], has_header: bool) -> dict[Column, str]:
    sound = [column for column in columns if column.fault is None]
    reasons = {column: "is constant" for column in sound if np.nanmin(column.values) == np.nanmax(column.values)}
    tests: dict[str, Callable[[Column], bool]] = {
        "has no name": lambda each: has_header and bool(re.fullmatch(r"(Unnamed: \d+)?", each.heading)),
        "holds time stamps": _is_clock,
        "rises in equal steps": _rises_evenly,
    }
    for reason, applies in tests.items():
        for column in sound:
            if column not in reasons and len(columns) - len(reasons) > 1 and applies(column):
                reasons[column] = f"{reason}; name it in --inputs to use it"
    return reasons


def _steps(column: Column) -> Floats:
    """The rise per row, across any empty cells."""
    rows = np.flatnonzero(np.isfinite(column.values))
    return np.diff(column.values[rows]) / np.diff(rows)


def _rises_evenly(column: Column) -> bool:
    steps = _steps(column)
    if len(steps) < 2 or steps.min() <= 0:
        return False
    # A row count is still one when a few rows have been deleted.
    return bool(np.ptp(steps) <= _STEP_TOLERANCE * steps.min() or (steps == 1).mean() >= 0.95)


def _is_clock(column: Column) -> bool:
    if column.kind != "numbers":
        return column.kind == "time stamps"
    is_named = bool(_CLOCK.fullmatch(column.name.lower().replace(" ", "_")))
    if not is_named and not column.values[0] > 1e9:
        return False
    steps = _steps(column)
    return bool(steps.any() and (steps.min() >= 0 or steps.max() <= 0))


def _counted_rows(table: Table, is_counted: Bools) -> str:
    if table.lines is None:
        return counted((np.flatnonzero(is_counted) + 1).tolist(), "row", "row")
    return counted(table.lines[is_counted].tolist(), "row")


def _outlier_note(table: Table, column: Column) -> str | None:
    """Loggers write a value such as -999 for a failed reading, and it would stretch the variable's range."""
    present = column.values[np.isfinite(column.values)]
    if len(present) < 50:
        return None
    low, high = np.percentile(present, [2, 98])
    is_far = np.abs(column.values - (low + high) / 2) > 10 * (high - low)
    if low == high or not is_far.any():
        return None
    found = f"{column.values[is_far][0]:g} in {_counted_rows(table, is_far)}"
    bulk = f'column "{column.name}" lies mostly in {low:g}..{high:g}'
    return f"{bulk}, but has values such as {found}; empty any that are faults"


def _samples(
    table: Table, inputs: Sequence[str], outputs: Sequence[str], columns: Sequence[Column], notes: list[str]
) -> Samples:
    """`columns` are the inputs, the outputs, and then the weight if there is one."""
    if faults := [column.fault for column in columns if column.fault]:
        raise min(faults, key=lambda fault: fault.line or 0)
    is_gap = np.logical_or.reduce([np.isnan(column.values) for column in columns])
    if is_gap.all():
        raise InputError(f"no row has a number in each of {', '.join(each.name for each in columns)}", table.source)
    if is_gap.any():
        notes = [*notes, f"left out {_counted_rows(table, is_gap)} with an empty cell"]
    values = [column.values[~is_gap] if is_gap.any() else column.values for column in columns]
    first, last = len(inputs), len(inputs) + len(outputs)
    if len(values) > last and (values[last].min() < 0 or not values[last].any()):
        raise InputError(f'the weights in "{columns[last].name}" must not be negative, nor all zero', table.source)
    return Samples(
        input_names=tuple(inputs),
        output_names=tuple(outputs),
        units={name: column.unit for name, column in zip((*inputs, *outputs), columns, strict=False)},
        inputs=np.column_stack(values[:first]),
        targets=np.column_stack(values[first:last]) if outputs else None,
        weights=values[last] if len(values) > last else None,
        is_time_ordered=any(_is_clock(each) or _rises_evenly(each) for each in table.columns if each not in columns),
        source=table.source,
        notes=(*table.notes, *(f"{table.source}: {note}" for note in notes)),
    )
