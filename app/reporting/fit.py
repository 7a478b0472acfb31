"""How the search went, and how the result fits the table."""

from collections.abc import Iterator, Sequence

import numpy as np

from fuzzyforge.reporting import canvas
from fuzzyforge.reporting.canvas import BLUE, FAINT, Chart, label
from fuzzyforge.reporting.surface import MAX_OUTPUTS
from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator import Evaluator, carry_held


def convergence_chart(history: Sequence[float], measure: str) -> Chart:
    figure, axes = canvas.new_axes("generation", measure)
    values = np.where(np.isfinite(history), history, np.nan)
    axes.step(np.arange(len(values)), values, where="post", color=BLUE, marker="o" if len(values) == 1 else "")
    finite = values[np.isfinite(values)]
    if len(finite) and finite.max() > 30 * finite.min() > 0:
        axes.set_yscale("log")
        axes.minorticks_off()
        axes.yaxis.set_major_formatter("{x:g}")
    axes.locator_params("x", integer=True)
    return Chart("Convergence: the best candidate of each generation", figure)


def fit_charts(evaluator: Evaluator, inputs: Floats, targets: Floats) -> Iterator[Chart]:
    outputs = carry_held(evaluator.controller, evaluator(inputs))
    for output, wanted, given in zip(evaluator.controller.outputs[:MAX_OUTPUTS], targets.T, outputs.T, strict=False):
        residuals = wanted - given
        # However many rows there are, the two worst are drawn.
        rows = np.union1d(canvas.thinned(len(wanted)), [residuals.argmin(), residuals.argmax()])
        drawn = f"{len(rows):,} of " * (len(rows) < len(wanted)) + f"the table's {len(wanted):,} rows"

        figure, axes = canvas.new_axes(label(output, "table's {}"), label(output, "controller's {}"))
        axes.plot(*[(wanted.min(), wanted.max())] * 2, color=FAINT, linewidth=1)
        canvas.add_dots(axes, wanted[rows], given[rows], BLUE)
        yield Chart(f"Fit of {output.name}, on {drawn}", figure)

        figure, axes = canvas.new_axes(label(output, "controller's {}"), label(output, "residual of {}"))
        axes.axhline(0, color=FAINT, linewidth=1)
        canvas.add_dots(axes, given[rows], residuals[rows], BLUE)
        yield Chart(f"Residuals of {output.name}: the table minus the controller", figure)
