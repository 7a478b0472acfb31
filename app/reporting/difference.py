"""The map of the compiled C's difference from the float evaluator."""

from collections.abc import Callable, Iterator

import numpy as np

from fuzzyforge.codegen.interface import Field, Interface
from fuzzyforge.reporting import canvas
from fuzzyforge.reporting.canvas import BLUE, RED, Chart, label
from fuzzyforge.reporting.surface import MAX_OUTPUTS, Surfaces
from fuzzyforge.tuner.arrays import Flags, Floats, Ints

# From (row, input) counts to (row, output) counts and flags.
RunC = Callable[[Ints], tuple[Ints, Flags]]


def difference_charts(surfaces: Surfaces, interface: Interface, tolerance: float, run: RunC) -> Iterator[Chart]:
    controller = surfaces.controller
    for index, (output, field) in enumerate(zip(controller.outputs[:MAX_OUTPUTS], interface.outputs, strict=False)):
        shown = sorted(surfaces.ranking[index][:2])
        rows = surfaces.plane(shown, surfaces.side if len(shown) == 2 else 20 * surfaces.side)
        differences = _differences(surfaces, interface, run, rows, shown, index)
        allowed, title = field.allowed_error(tolerance), label(output, "C minus float, {}")
        names = [label(controller.inputs[axis]) for axis in shown]
        if len(shown) == 1:
            figure, axes = canvas.new_axes(names[0], title)
            canvas.add_dots(axes, rows[:, 0], differences, BLUE, "difference")
            for sign in (-1, 1):
                axes.axhline(sign * allowed, color=RED, linewidth=1, linestyle="--", label="allowed" * (sign > 0))
            axes.set_ylim(-1.1 * allowed, 1.1 * allowed)
            canvas.add_legend(axes)
        else:
            figure, axes = canvas.new_axes(names[0], names[1], colour_bar=True)
            x, y = rows[0, :, shown[0]], rows[:, 0, shown[1]]
            style = {"cmap": "RdBu_r", "vmin": -allowed, "vmax": allowed, "interpolation": "none"}
            canvas.add_colour_bar(figure, axes, canvas.add_image(axes, x, y, differences, **style), title)
        others = ", with the other inputs at random" * (len(controller.inputs) > 2)
        caption = f"{output.name} at {differences.size:,} inputs{others}. The scale ends at what is allowed"
        yield Chart(caption, figure)


def _differences(
    surfaces: Surfaces, interface: Interface, run: RunC, plane: Floats, shown: list[int], output: int
) -> Floats:
    """In real units, with NaN where the output is held."""
    rows = surfaces.anywhere(plane.shape)
    rows[..., shown] = plane[..., shown]
    columns = zip(interface.inputs, rows.reshape(-1, rows.shape[-1]).T, strict=True)
    counts = [field.to_counts(column) for field, column in columns]
    exact = surfaces.evaluator(np.column_stack([*map(Field.to_real, interface.inputs, counts)]))
    fixed = interface.outputs[output].to_real(run(np.column_stack(counts))[0][:, output])
    is_set = exact.fired[:, output] | (not surfaces.controller.outputs[output].hold)
    return np.where(is_set, fixed - exact.outputs[:, output], np.nan).reshape(plane.shape[:-1])
