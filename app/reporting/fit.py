"""How the search went, and how the result fits the table."""

from collections.abc import Iterator, Sequence

import numpy as np

from fuzzyforge.reporting import canvas
from fuzzyforge.reporting.canvas import BLUE, FAINT, ORANGE, Chart, label
from fuzzyforge.reporting.surface import MAX_OUTPUTS
from fuzzyforge.tuner.arrays import Bools, Floats
from fuzzyforge.tuner.evaluator import Evaluator, carry_held
from fuzzyforge.tuner.model import Output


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
    return Chart("The best that the search had found, by generation", figure)


def fit_charts(evaluator: Evaluator, inputs: Floats, targets: Floats, held_out: Bools | None) -> Iterator[Chart]:
    outputs = carry_held(evaluator.controller, evaluator(inputs))
    is_held = np.zeros(len(targets), bool) if held_out is None else held_out
    for index, output in enumerate(evaluator.controller.outputs[:MAX_OUTPUTS]):
        wanted, given = targets[:, index], outputs[:, index]
        # However many rows there are, the two worst are drawn.
        rows = np.union1d(canvas.thinned(len(wanted)), [(given - wanted).argmin(), (given - wanted).argmax()])
        some = f", on {len(rows):,} of {len(wanted):,} rows" * (len(rows) < len(wanted))
        yield _against_table(output, wanted[rows], given[rows], is_held[rows], some, residual=False)
        yield _against_table(output, wanted[rows], given[rows], is_held[rows], some, residual=True)


def _against_table(output: Output, wanted: Floats, given: Floats, is_held: Bools, some: str, residual: bool) -> Chart:
    if residual:
        figure, axes = canvas.new_axes(label(output, "controller's {}"), label(output, "residual of {}"))
        x, y = given, wanted - given
        axes.axhline(0, color=FAINT, linewidth=1)
    else:
        figure, axes = canvas.new_axes(label(output, "table's {}"), label(output, "controller's {}"))
        x, y = wanted, given
        axes.plot(*[(x.min(), x.max())] * 2, color=FAINT, linewidth=1)
    canvas.add_dots(axes, x[~is_held], y[~is_held], BLUE, "tuned on" * bool(is_held.any()))
    if is_held.any():
        canvas.add_dots(axes, x[is_held], y[is_held], ORANGE, "held out")
    canvas.add_legend(axes)
    what = "Residuals of {}: the table minus the controller" if residual else "Fit of {}"
    return Chart(what.format(output.name) + some, figure)
