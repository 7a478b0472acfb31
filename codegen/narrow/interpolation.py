"""Product-AND Sugeno whose degrees sum to 1 and whose rule tables are full: interpolation, with no division.

Each rule table gives one table of values at the knots. Linear consequents add a parabola between knots along
each of the table's own inputs, and one more table for every other input that they use.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from fuzzyforge.codegen.interface import Field, Interface
from fuzzyforge.codegen.narrow.axes import Knots, plan_knots
from fuzzyforge.codegen.narrow.fixed import ONE, WORD_MAX, Ruler, finest_bits, plan_ruler, require
from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.model import Controller, Output
from fuzzyforge.tuner.model.grids import Grid

MAX_AXES = 7
MAX_TABLE = 1 << 14


@dataclass(frozen=True)
class Surface:
    """Values in output counts. With a `bulge` input, the first axis is that input's runs, and is not blended."""

    axes: tuple[Knots, ...]
    values: Floats
    bulge: Knots | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        values = np.append(self.values, 0) if self.bulge else self.values
        return float(values.min()), float(values.max())

    def error(self, step: float) -> float:
        """The most by which the C is off, in counts, when a table's unit is `step` counts."""
        changes = [np.abs(np.diff(self.values, axis=axis)).max() for axis in range(-len(self.axes), 0)]
        error = step * (1 + len(self.axes)) / 2
        error += sum(axis.error / ONE * (change + step) for axis, change in zip(self.axes, changes, strict=True))
        if self.bulge:
            error += step / 2 + (4 * self.bulge.error + 4) / ONE * (np.abs(self.values).max() + step)
        return float(error)


@dataclass(frozen=True)
class Blend:
    """One interpolation along `axis`: of two blends, or of the two knots that start at `offset`."""

    axis: Knots | None
    offset: int
    halves: tuple["Blend", ...] = ()

    @property
    def stride(self) -> int:
        return self.halves[1].offset - self.offset


@dataclass(frozen=True)
class Table:
    name: str
    # A row's label, and its values along the last axis.
    rows: tuple[tuple[str, tuple[int, ...]], ...]
    strides: tuple[tuple[Knots, int], ...]
    blend: Blend
    bulge: Knots | None
    # The stored value that stands for no bulge.
    level: int
    weight: int

    @property
    def size(self) -> int:
        return len(self.rows) * len(self.rows[0][1])


@dataclass(frozen=True)
class InterpolatedOutput:
    ruler: Ruler
    tables: tuple[Table, ...]
    # Where the weighted sum of the tables starts. None when there is one table, which is the position itself.
    start: int | None
    largest: int


@dataclass(frozen=True)
class InterpolationKernel:
    axes: tuple[Knots, ...]
    unused: tuple[Field, ...]
    outputs: tuple[InterpolatedOutput, ...]
    template = "narrow/interpolation.c.j2"
    runtime = ("ff_flash.h", "ff_narrow.h", "ff_narrow_blend.h")
    summary = "16-bit interpolation"
    # Its error is bounded when it is planned.
    headroom = 0.0

    @property
    def flash_estimate(self) -> int:
        tables = [table for output in self.outputs for table in output.tables]
        code = sum(20 + 15 * 2 ** len(table.strides) + 30 * (len(tables) > 1) for table in tables)
        return 200 + sum(axis.flash for axis in self.axes) + code + 2 * sum(table.size for table in tables)


def plan_interpolation(controller: Controller, interface: Interface, tolerance: float) -> InterpolationKernel:
    require(all(output.kind == "sugeno" and output.aggregation in (None, "sum") for output in controller.outputs))
    grids, others = controller.grids
    require(not others and all(rule.weight == 1 for rule in controller.rules))
    require(all(grid.is_full and (grid.block.conjunction == "product" or len(grid.inputs) == 1) for grid in grids))
    knots = cache(lambda axis: plan_knots(controller.inputs[axis], interface.inputs[axis]))
    outputs, used = [], set()
    for output, field in zip(controller.outputs, interface.outputs, strict=True):
        consequents = _consequents(controller, output, grids)
        share = (1 if output.defuzzifier == "weighted_sum" else 1 / len(consequents)) / field.scale
        surfaces = [Surface((), np.array(-field.offset / field.scale))]
        for grid, table in consequents:
            slopes = np.flatnonzero(table[..., :-1].reshape(-1, len(controller.inputs)).any(axis=0)).tolist()
            axes = {axis: knots(axis) for axis in (*grid.inputs, *slopes)}
            surfaces += _surfaces(grid.inputs, axes, table * share)
            used |= set(axes)
        # A rule below the firing threshold drops out, which interpolation does not imitate.
        dropped = sum(grid.block.threshold * 2 ** len(grid.inputs) for grid, _ in consequents)
        outputs.append(_quantise(field, _merged(surfaces), tolerance * field.span / abs(field.scale), dropped))
    unused = tuple(field for axis, field in enumerate(interface.inputs) if axis not in used)
    return InterpolationKernel(tuple(map(knots, sorted(used))), unused, tuple(outputs))


def _consequents(controller: Controller, output: Output, grids: Sequence[Grid]) -> list[tuple[Grid, Floats]]:
    """For each grid that concludes the output: per cell, a slope per input and then the constant."""
    table = np.full((len(controller.rules), len(controller.inputs) + 1), np.nan)
    for index, conclusion in controller.conclusions(output).items():
        require(not conclusion.hedges)
        parameters = output.terms[output.term_index[conclusion.term]].parameters
        table[index] = (0,) * (table.shape[1] - len(parameters)) + parameters
    found = [(grid, table[grid.rules]) for grid in grids if not np.isnan(table[grid.rules]).all()]
    require(found and not any(np.isnan(cells).any() for _, cells in found))
    return found


def _surfaces(own: tuple[int, ...], axes: dict[int, Knots], table: Floats) -> Iterator[Surface]:
    knots = tuple(axes[axis] for axis in own)

    def weighed(cells: Floats, weights: Sequence[Floats]) -> Floats:
        for matrix in weights:
            cells = np.tensordot(cells, matrix, axes=(0, 1))
        return cells

    degrees = [each.degrees for each in knots]
    values = weighed(table[..., -1], degrees)
    for axis, along in axes.items():
        if not table[..., axis].any():
            continue
        slopes = weighed(table[..., axis], degrees)
        if axis not in own:
            centre = along.values.mean()
            values = values + slopes * centre
            yield Surface((*knots, along), slopes[..., None] * (along.values - centre))
            continue
        place = own.index(axis)
        values = values + slopes * along.values.reshape([-1 if each == axis else 1 for each in own])
        fading = -np.diff(along.degrees, axis=0) * np.diff(along.values)[:, None] / 4
        bulges = weighed(table[..., axis], [*degrees[:place], fading, *degrees[place + 1 :]])
        yield Surface((*knots[:place], *knots[place + 1 :]), np.moveaxis(bulges, place, 0), along)
    yield Surface(knots, values)


def _merged(surfaces: Sequence[Surface]) -> list[Surface]:
    """Adds each surface into one that has all its axes, where there is one."""
    merged: list[Surface] = []
    for surface in sorted(surfaces, key=lambda each: -len(each.axes)):
        names = [axis.field.name for axis in surface.axes]
        for host in merged:
            host_names = [axis.field.name for axis in host.axes]
            if host.bulge is surface.bulge and set(names) <= set(host_names):
                lead = [0] if host.bulge else []
                order = lead + [len(lead) + names.index(name) for name in host_names if name in names]
                spread = [slice(None) if name in names else None for name in host_names]
                host.values[...] += surface.values.transpose(order)[(..., *spread)]
                break
        else:
            merged.append(Surface(surface.axes, surface.values.copy(), surface.bulge))
    return merged


def _quantise(field: Field, surfaces: Sequence[Surface], allowed: float, dropped: float) -> InterpolatedOutput:
    """`allowed` is the tolerance in counts, on top of the half count that the last rounding takes."""
    low, high = np.sum([surface.bounds for surface in surfaces], axis=0).tolist()
    allowed -= dropped * (high - low)
    if len(surfaces) == 1:
        finest = finest_bits(low, high, 0)
        # Whole counts need no shift, and their last rounding is that of the last blend.
        for bits in dict.fromkeys([min(0, finest), min(8, finest), finest]):
            if surfaces[0].error(2.0**-bits) - (0.5 if bits == 0 else 0) <= allowed:
                ruler = plan_ruler(field, low, high, bits, 0)
                table = _table(f"{field.c_name}_knots", surfaces[0], np.rint(ruler.position(surfaces[0].values)), 0, 1)
                return InterpolatedOutput(ruler, (table,), None, math.ceil(ruler.position(high)))
    slack = len(surfaces) * 2 * ONE
    bits = min(finest_bits(low, high, slack, 2**32), 24)
    # A shift by whole bytes is free on an 8-bit core.
    bits -= bits % 8 if (high - low) * 2.0 ** (bits - bits % 8) > 2**26 else 0
    require(bits >= 2)
    ruler = plan_ruler(field, low, high, bits, slack, 2**32)
    tables, start, error = [], ruler.position(0.0), 2.0**-bits
    for number, surface in enumerate(surfaces, 1):
        least, most = surface.bounds
        weight = max(math.ceil((most - least) * 2**bits / (WORD_MAX - 1)), 1)
        require(weight <= WORD_MAX)
        step = weight / 2**bits
        level = -math.floor(least / step)
        stored = np.rint(surface.values / step) + level
        tables.append(_table(f"{field.c_name}_knots_{number}", surface, stored, level, weight))
        start, error = start - level * weight, error + surface.error(step)
    require(error <= allowed)
    return InterpolatedOutput(ruler, tuple(tables), round(start) % 2**32, math.ceil(ruler.position(high) + slack))


def _table(name: str, surface: Surface, stored: Floats | Ints, level: int, weight: int) -> Table:
    require(len(surface.axes) <= MAX_AXES and stored.size <= MAX_TABLE)
    axes = (surface.bulge, *surface.axes) if surface.bulge else surface.axes
    strides = [math.prod(stored.shape[place + 1 :]) for place in range(len(axes))]

    def blend(place: int, offset: int) -> Blend:
        if place >= len(axes) - 1:
            return Blend(axes[place] if place < len(axes) else None, offset)
        return Blend(axes[place], offset, (blend(place + 1, offset), blend(place + 1, offset + strides[place])))

    def label(row: tuple[int, ...]) -> str:
        words = [
            f"{axis.field.name} is {axis.runs[knot].label if axis is surface.bulge else axis.labels[knot]}"
            for axis, knot in zip(axes, row, strict=False)
        ]
        return ", ".join(words)

    rows = tuple((label(row), tuple(map(int, stored[row]))) for row in np.ndindex(stored.shape[:-1]))
    first = 1 if surface.bulge else 0
    return Table(name, rows, tuple(zip(axes, strides, strict=True)), blend(first, 0), surface.bulge, level, weight)
