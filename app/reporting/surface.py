"""The control surface, with the data and the gaps."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fuzzyforge.codegen.verification import Rows
from fuzzyforge.reporting import canvas
from fuzzyforge.reporting.canvas import BLUE, INK, ORANGE, RED, Chart, label
from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator import Evaluator
from fuzzyforge.tuner.findings import Finding
from fuzzyforge.tuner.findings.survey import affordable_rows
from fuzzyforge.tuner.model import Controller

MAX_OUTPUTS = 4
MAX_CURVES = 4
MAX_SIDE = 81
GAP = "no rule fires"


class Surfaces:
    """Slices through the input space. The inputs that a chart does not show stay at `base`."""

    def __init__(self, controller: Controller, findings: Sequence[Finding], table: Rows | None) -> None:
        self.controller, self.evaluator = controller, Evaluator(controller)
        self._gaps = [finding.details for finding in findings if finding.kind == "gap"]
        inputs, targets = (table.inputs, table.targets) if table else (None, None)
        self.side = min(max(int(np.sqrt(8 * affordable_rows(controller))), 21), MAX_SIDE)
        rows = canvas.thinned(0 if inputs is None else len(inputs), min(self.side**2, canvas.MAX_POINTS))
        self._inputs = None if inputs is None else inputs[rows]
        self._targets = None if targets is None else targets[rows]
        self.ranges = np.array([np.clip(each.valid or each.range, *each.range) for each in controller.inputs])
        middle = self.ranges.mean(axis=1) if self._inputs is None else np.median(self._inputs, axis=0)
        self.base = np.clip([float(f"{value:.4g}") for value in middle], *self.ranges.T)
        # Per output, the inputs from the one that moves it most.
        self.ranking = self._ranked_inputs()

    def _ranked_inputs(self) -> list[list[int]]:
        count = len(self.ranges)
        starts, others = self.anywhere((2, max(self.side**2 // 8 // count, 4), count))
        moved = np.where(np.eye(count + 1, count, dtype=bool)[:, None], others, starts)
        values = self.evaluator(moved.reshape(-1, count)).outputs.reshape(count + 1, len(starts), -1)
        influence = np.abs(values[:-1] - values[-1]).mean(axis=1)
        ranking: list[list[int]] = np.argsort(-influence, axis=0, kind="stable").T.tolist()
        return ranking

    def anywhere(self, shape: tuple[int, ...]) -> Floats:
        """Seeded rows, with the inputs along the last axis."""
        return np.random.default_rng(0).uniform(self.ranges[:, 0], self.ranges[:, 1], shape)

    def plane(self, axes: Sequence[int], size: int) -> Floats:
        """(y, x, input) rows over two inputs, or (x, input) over one."""
        lines = np.meshgrid(*(np.linspace(low, high, size) for low, high in self.ranges[list(axes)]))
        rows = np.tile(self.base, (*lines[0].shape, 1))
        rows[..., axes] = np.stack(lines, axis=-1)
        return rows

    def charts(self) -> Iterator[Chart]:
        outputs = self.controller.outputs[:MAX_OUTPUTS]
        for output, ranked in enumerate(self.ranking[:MAX_OUTPUTS]):
            if len(ranked) > 1:
                pairs = [sorted(pair) for pair in combinations(ranked[:3], 2)]
                yield self.relief(output, pairs[0])
                yield from (
                    self.map(output, pair) for pair in pairs[: 3 if len(ranked) == 3 and len(outputs) == 1 else 1]
                )
            if len(ranked) == 1 or (len(ranked) > 2 and len(outputs) == 1):
                yield from (self.curve(output, axis) for axis in sorted(ranked[:MAX_CURVES]))

    def _values(self, output: int, rows: Floats) -> tuple[Floats, Floats]:
        """The output, and the same with NaN where no rule fires."""
        result = self.evaluator(rows.reshape(-1, rows.shape[-1]))
        values = result.outputs[:, output].reshape(rows.shape[:-1])
        return values, np.where(result.fired[:, output].reshape(values.shape), values, np.nan)

    def _caption(self, output: int, axes: Sequence[int]) -> str:
        inputs = self.controller.inputs
        held = [f"{each.name} = {self.base[axis]:g}" for axis, each in enumerate(inputs) if axis not in axes]
        middle = "the middle of their ranges" if self._inputs is None else "their medians"
        rest = f", at {', '.join(held)}" if len(held) <= 3 else f", with the other inputs at {middle}"
        over = " and ".join(inputs[axis].name for axis in axes)
        return f"{self.controller.outputs[output].name} over {over}{rest * bool(held)}"

    def curve(self, output: int, axis: int) -> Chart:
        variable = self.controller.inputs[axis]
        figure, axes = canvas.new_axes(label(variable), label(self.controller.outputs[output]))
        if self._inputs is not None and self._targets is not None:
            # A row keeps its residual, and moves to where the other inputs are as in this slice.
            on_slice = np.where(np.arange(len(self.base)) == axis, self._inputs, self.base)
            shift = self._values(output, on_slice)[0] - self._values(output, self._inputs)[0]
            name = "table" if len(self.base) == 1 else "table, moved to this slice"
            canvas.add_dots(axes, self._inputs[:, axis], self._targets[:, output] + shift, ORANGE, name)
        rows = self.plane([axis], self.side * 5)
        values, fired = self._values(output, rows)
        axes.plot(rows[:, axis], fired, color=BLUE, label="controller")
        if np.isnan(fired).any() and not self.controller.outputs[output].hold:
            axes.plot(rows[:, axis], np.where(np.isnan(fired), values, np.nan), color=RED)
        for number, ((low, high),) in enumerate(self._gap_boxes(output, [axis])):
            axes.axvspan(low, high, color=RED, alpha=0.25, label=None if number else GAP)
        canvas.add_legend(axes)
        return Chart(self._caption(output, [axis]), figure)

    def map(self, output: int, pair: Sequence[int]) -> Chart:
        across, up = (label(self.controller.inputs[axis]) for axis in pair)
        figure, axes = canvas.new_axes(across, up, colour_bar=True)
        rows = self.plane(pair, self.side)
        _, values = self._values(output, rows)
        x, y = rows[0, :, pair[0]], rows[:, 0, pair[1]]
        # What shows through is where no rule fires.
        axes.set_facecolor("#f6d3d6")
        image = canvas.add_image(axes, x, y, values, cmap="viridis", interpolation="bilinear")
        canvas.add_colour_bar(figure, axes, image, label(self.controller.outputs[output]))
        if self._inputs is not None:
            canvas.add_dots(axes, self._inputs[:, pair[0]], self._inputs[:, pair[1]], "white")
        self._outline_gaps(axes, output, pair)
        dots = "" if self._inputs is None else ". White dots are the table's rows"
        return Chart(self._caption(output, pair) + dots, figure)

    def _outline_gaps(self, axes: Axes, output: int, pair: Sequence[int]) -> None:
        for number, ((left, right), (bottom, top)) in enumerate(self._gap_boxes(output, pair)):
            x, y = [left, right, right, left, left], [bottom, bottom, top, top, bottom]
            marker = "o" if (left, bottom) == (right, top) else ""
            axes.plot(x, y, color=RED, marker=marker, clip_on=False, zorder=3, label=None if number else GAP)
        canvas.add_legend(axes)

    def relief(self, output: int, pair: Sequence[int]) -> Chart:
        figure = Figure(canvas.SIZE)
        axes: Any = figure.add_axes((0, 0.07, 1, 0.98), projection="3d", computed_zorder=False)
        rows = self.plane(pair, min(self.side, 25))
        values, _ = self._values(output, rows)
        x, y = rows[..., pair[0]], rows[..., pair[1]]
        axes.plot_surface(x, y, values, cmap="viridis", edgecolor="#ffffff55", linewidth=0.3, rasterized=True)
        if self._inputs is not None and self._targets is not None and len(self.base) == 2:
            dots = (*self._inputs[:500].T, self._targets[:500, output])
            axes.plot(*dots, "o", color=INK, markersize=1.6, markeredgewidth=0, alpha=0.6, rasterized=True)
        # Look from the lowest corner, so that the surface rises away from the eye.
        near, far = np.s_[: len(values) // 2], np.s_[len(values) // 2 :]
        quarters = {-130: values[near, near], -50: values[near, far], 130: values[far, near], 50: values[far, far]}
        axes.view_init(26, min(quarters, key=lambda azimuth: quarters[azimuth].mean()))
        axes.set_box_aspect((4, 4, 2.6), zoom=1.02)
        variables = [*(self.controller.inputs[axis] for axis in pair), self.controller.outputs[output]]
        for axis, variable in zip((axes.xaxis, axes.yaxis, axes.zaxis), variables, strict=True):
            axis.set_label_text(label(variable))
            axis.set_pane_color("#f7f9fb")
            axis.get_major_locator().set_params(nbins=4)
        axes.tick_params(pad=0)
        return Chart(self._caption(output, pair), figure)

    def _gap_boxes(self, output: int, shown: Sequence[int]) -> Iterator[list[tuple[float, float]]]:
        """The gaps that this slice cuts, on its axes. One may be too thin for the grid to meet."""
        for gap in self._gaps:
            if gap["region"] is not None and self.controller.outputs[output].name in gap["outputs"]:
                bounds = self.ranges.copy()
                for stretch in gap["region"]:
                    bounds[self.controller.input_index[stretch["name"]]] = stretch["low"], stretch["high"]
                is_inside = (bounds[:, 0] <= self.base) & (self.base <= bounds[:, 1])
                if np.delete(is_inside, shown).all():
                    yield [tuple(bounds[axis]) for axis in shown]
