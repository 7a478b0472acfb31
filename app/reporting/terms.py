"""Each variable's terms, with those from before tuning behind them."""

from collections.abc import Iterator

import numpy as np

from fuzzyforge.reporting.canvas import FAINT, PALETTE, SIZE, Chart, label, new_axes, short
from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.model import Controller, Term, Variable

MAX_CHARTS = 16
# The terms, and the letters of their names, that fit across one column of the page.
NARROW_TERMS = 9
LINE_LETTERS = 62


def term_charts(controller: Controller, before: Controller | None) -> Iterator[Chart]:
    earlier = {(type(each), each.name): each for each in (*before.inputs, *before.outputs)} if before else {}
    for variable in shaped_variables(controller)[:MAX_CHARTS]:
        yield term_chart(variable, earlier.get((type(variable), variable.name)))


def shaped_variables(controller: Controller) -> list[Variable]:
    variables = (*controller.inputs, *controller.outputs)
    return [variable for variable in variables if variable.terms and not variable.terms[0].is_consequent]


def term_chart(variable: Variable, before: Variable | None) -> Chart:
    columns = 1 if len(variable.terms) <= NARROW_TERMS else 2
    figure, axes = new_axes(label(variable), "degree", (columns * SIZE[0], 2.2))
    old_terms = [term for term in before.terms if not term.is_consequent] if before else []
    has_moved = bool(old_terms) and tuple(old_terms) != variable.terms
    for term in old_terms * has_moved:
        x, degree = _outline(variable, term)
        axes.plot(x, _without_floor(degree), color=FAINT, linewidth=1, linestyle=(0, (3, 2)))
    names = []
    for index, term in enumerate(variable.terms):
        x, degree = _outline(variable, term)
        colour = PALETTE[index % len(PALETTE)]
        axes.plot(x, _without_floor(degree), color=colour)
        axes.fill(np.r_[x[0], x, x[-1]], np.r_[0, degree, 0], color=colour, alpha=0.09, linewidth=0)
        top = x[degree >= degree.max()]
        names.append(((top[0] + top[-1]) / 2, short(term.name, 14), colour))
    # A name goes on the first of two lines that has room for it. The rule table has them all.
    line_ends = [-np.inf, -np.inf]
    for place, name, colour in sorted(names):
        half = (len(name) + 1) / (columns * LINE_LETTERS) * variable.span / 2
        place = min(place, variable.range[1] + variable.span / 25 / columns - half)
        line = next((line for line, end in enumerate(line_ends) if end <= place - half), None)
        if line is not None:
            line_ends[line] = place + half
            axes.text(place, 1.05 + 0.11 * line, name, color=colour, ha="center", va="bottom", size=8)
    axes.set(xlim=variable.range, ylim=(0, 1.04), yticks=(0, 0.5, 1))
    state = ", with the terms from before tuning dashed" if has_moved else ", unchanged" if old_terms else ""
    return Chart(f"{type(variable).__name__} {variable.name}{state}", figure)


def _without_floor(degree: Floats) -> Floats:
    """Blanks the stretches at zero, which would colour the axis."""
    return np.where(np.convolve(degree, np.ones(3))[1:-1] > 0, degree, np.nan)


def _outline(variable: Variable, term: Term) -> tuple[Floats, Floats]:
    marks = np.array(term.landmarks)
    beside = np.add.outer(marks, np.array([-1e-6, 0, 1e-6]) * variable.span).ravel()
    even = np.linspace(*variable.range, 2 if term.corners else 160)
    x = np.unique(np.clip(np.concatenate([even, beside]), *variable.range))
    return x, term.degree(x)
