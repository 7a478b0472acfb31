"""The variables of a controller that is made from a bare table: tidy ranges, and terms with readable names."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.fitting.rows import Rows
from fuzzyforge.tuner.fitting.settings import Settings
from fuzzyforge.tuner.model import Input, Output, Term

Interval = tuple[float, float]
FEWEST_COUNTS = 200
COUNT_TYPES = ((-(2**15), 2**15 - 1), (0, 2**16 - 1))
# A centroid stays clear of the ends of its range, so a Mamdani output needs room beyond the data.
CENTROID_MARGIN = 0.06
_NAMES = {
    2: "low high",
    3: "low medium high",
    4: "very_low low high very_high",
    5: "very_low low medium high very_high",
    6: "lowest very_low low high very_high highest",
    7: "lowest very_low low medium high very_high highest",
}


@dataclass(frozen=True)
class Frame:
    """A controller's name and variables, with no terms yet."""

    name: str
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]


def term_names(count: int) -> list[str]:
    return _NAMES[count].split() if count in _NAMES else [f"level_{number}" for number in range(1, count + 1)]


def partition(peaks: Sequence[float] | Floats) -> tuple[Term, ...]:
    """Triangles that sum to 1 between the first peak and the last."""
    feet = [peaks[0], *peaks, peaks[-1]]
    return tuple(Term(name, "triangle", tuple(feet[at : at + 3])) for at, name in enumerate(term_names(len(peaks))))


def placed(shares: Floats, ends: Interval) -> Floats:
    """Shares of a range as places in it, with few digits."""
    low, high = ends
    places: Floats = np.round(low + shares * (high - low), math.ceil(-math.log10(5e-5 * (high - low)))) + 0.0
    return np.where(shares <= 0, low, np.where(shares >= 1, high, places))


def tidy_range(low: float, high: float) -> Interval:
    """The nearest round numbers outside."""
    if low == high:
        low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
    exponent = math.floor(math.log10((high - low) / 8))
    digit = max(each for each in (1, 2, 5) if each == 1 or each * 10.0**exponent <= (high - low) / 8)
    step = digit * 10.0**exponent
    first, last = (
        float(f"{count * digit}e{exponent}") for count in (math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9))
    )
    return min(first, low), max(last, high)


def _counts_range(column: Floats, ends: Interval, is_given: bool) -> tuple[int, int] | None:
    """The range as counts, when the column is a converter's readings already."""
    low, high = column.min(), column.max()
    limits = next(((least, most) for least, most in COUNT_TYPES if least <= low and high <= most), None)
    if limits is None or high - low < FEWEST_COUNTS or (column % 1).any() or ends[0] % 1 or ends[1] % 1:
        return None
    if is_given:
        fits = any(least <= ends[0] and ends[1] <= most for least, most in COUNT_TYPES)
        return (int(ends[0]), int(ends[1])) if fits else None
    full_scale = 2 ** int(max(high, 0)).bit_length() - 1
    is_full = high > 0.9 * full_scale and ends[0] != -ends[1]
    first, last = max(int(ends[0]), limits[0]), min(full_scale if is_full else int(ends[1]), limits[1])
    return (-min(-first, last), min(-first, last)) if ends[0] == -ends[1] else (first, last)


def frame_for(
    name: str,
    names: tuple[Sequence[str], Sequence[str]],
    rows: Rows,
    settings: Settings,
    *,
    units: Mapping[str, str],
    ranges: Mapping[str, Interval],
    raw: Mapping[str, tuple[int, int]],
) -> Frame:
    """`names` are the inputs' and the outputs'."""
    known, kind = [*names[0], *names[1]], settings.kind or "sugeno"
    counted = settings.terms if isinstance(settings.terms, Mapping) else ()
    if unknown := [each for each in (*ranges, *raw, *counted) if each not in known]:
        raise InputError(f'there is no variable "{unknown[0]}"; use {", ".join(known)}')
    if broken := [each for each, ends in raw.items() if ends[0] % 1 or ends[1] % 1]:
        raise InputError(f'the raw counts of "{broken[0]}" must be whole numbers')
    counts = {each: (int(first), int(last)) for each, (first, last) in raw.items()}

    def range_of(variable: str, column: Floats, margin: float = 0.0) -> Interval:
        values = [column.min(), column.max(), *(pin[variable] for pin in settings.constraints.pins if variable in pin)]
        low, high = float(min(values)), float(max(values))
        if not 1e-30 < (high - low or 1) < 1e30:
            raise InputError(f'"{variable}" runs from {low:g} to {high:g}, which counts cannot resolve; rescale it')
        if settings.constraints.odd:
            low, high = -max(-low, high), max(-low, high)
        room = margin * (high - low)
        # What has never changed sign gets no room to.
        wide = max(low - room, 0.0 if low >= 0 else -math.inf), min(high + room, 0.0 if high <= 0 else math.inf)
        return (float(ranges[variable][0]), float(ranges[variable][1])) if variable in ranges else tidy_range(*wide)

    def input_for(variable: str, column: Floats) -> Input:
        ends = range_of(variable, column)
        own = None if variable in counts else _counts_range(column, ends, variable in ranges)
        return Input(name=variable, range=own or ends, raw=counts.get(variable, own), unit=units.get(variable, ""))

    def output_for(variable: str, column: Floats) -> Output:
        ends = range_of(variable, column, CENTROID_MARGIN * (kind == "mamdani"))
        unit = units.get(variable, "")
        return Output(name=variable, range=ends, raw=counts.get(variable), unit=unit, kind=kind, clamp=True)

    frame = Frame(
        name, tuple(map(input_for, names[0], rows.inputs.T)), tuple(map(output_for, names[1], rows.targets.T))
    )
    settings.constraints.check(frame.inputs, frame.outputs)
    return frame
