"""The rules as a person would lay them out: tables where they form one, and a list for the rest."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import product

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from fuzzyforge.tuner.arrays import Ints
from fuzzyforge.tuner.model import Controller, Output, Term
from fuzzyforge.tuner.model.grids import NO_RULE, Grid

MAX_CELLS = 5000
MAX_TABLE_ROWS = 64
MAX_LISTED = 200
# Rules that fill less of their table than this read better as a list.
LEAST_FILL = 0.25
# The colours of the surface, pale enough to write on.
TINTS = [to_hex(0.62 + 0.38 * colour[:3]) for colour in colormaps["viridis"](np.linspace(0, 1, 64))]


@dataclass(frozen=True)
class Cell:
    text: str
    colour: str
    rule: str
    is_unsupported: bool


@dataclass(frozen=True)
class RuleTable:
    output: Output
    row_inputs: list[str]
    # The last input and its terms. A table over one input has a single column, headed by the output.
    heading: str
    columns: list[str]
    # The terms that lead each row, and its cells. None is a missing rule.
    rows: list[tuple[list[str], list[Cell | None]]]


@dataclass(frozen=True)
class RuleLayout:
    tables: list[RuleTable]
    # Numbered from 1.
    listed: list[tuple[int, str]]
    omitted: int


def lay_out_rules(controller: Controller, unsupported: Collection[int]) -> RuleLayout:
    grids, _ = controller.grids
    conclusions = [controller.conclusions(output) for output in controller.outputs]
    tables: list[RuleTable] = []
    shown: set[int] = set()
    room = MAX_CELLS
    for grid in grids:
        rules = set(grid.rules[grid.rules != NO_RULE].tolist())
        outputs = [each for each, said in zip(controller.outputs, conclusions, strict=True) if rules & said.keys()]
        if len(rules) >= max(LEAST_FILL * grid.rules.size, 2) and room >= _lines(grid).size * len(outputs):
            room -= _lines(grid).size * len(outputs)
            tables += [_table(controller, grid, output, unsupported) for output in outputs]
            shown.update(_lines(grid).ravel().tolist())
    rest = [index for index in range(len(controller.rules)) if index not in shown]
    listed = [(index + 1, str(controller.rules[index])) for index in rest[:MAX_LISTED]]
    return RuleLayout(tables, listed, len(rest) - len(listed))


def _lines(grid: Grid) -> Ints:
    return grid.rules.reshape(-1, grid.rules.shape[-1] if len(grid.inputs) > 1 else 1)[:MAX_TABLE_ROWS]


def _table(controller: Controller, grid: Grid, output: Output, unsupported: Collection[int]) -> RuleTable:
    leading = [controller.inputs[axis] for axis in grid.inputs]
    last = leading.pop() if len(leading) > 1 else None
    conclusions = controller.conclusions(output)

    def cell(index: int) -> Cell | None:
        if index not in conclusions:
            return None
        rule, conclusion = controller.rules[index], conclusions[index]
        term = output.terms[output.term_index[conclusion.term]]
        text = " ".join([*conclusion.hedges, _term_text(controller, term)])
        text += f" (weight {rule.weight:g})" * (rule.weight != 1)
        level = (_level(controller, index, term, output) - output.range[0]) / output.span
        tint = TINTS[round(min(max(level, 0), 1) * (len(TINTS) - 1))]
        return Cell(text, tint, f"rule {index + 1}: {rule}", index in unsupported)

    heads = product(*([term.name for term in variable.terms] for variable in leading))
    lines = zip(heads, _lines(grid), strict=False)
    rows = [(list(head), [cell(index) for index in line.tolist()]) for head, line in lines]
    columns = [term.name for term in last.terms] if last else []
    return RuleTable(output, [each.name for each in leading], (last or output).name, columns, rows)


def _term_text(controller: Controller, term: Term) -> str:
    if not term.is_consequent:
        return term.name
    slopes = zip(term.parameters[:-1], controller.inputs, strict=False)
    parts = [f"{'+-'[slope < 0]} {abs(slope):.3g}·{variable.name}" for slope, variable in slopes if slope]
    return " ".join([f"{term.parameters[-1] + 0.0:.4g}", *parts])


def _level(controller: Controller, index: int, term: Term, output: Output) -> float:
    """About what a rule asks for where it fires most, to colour its cell."""
    if not term.is_consequent:
        return _centre(term, *output.range)
    cell = controller.rules[index].cell or {}
    level = term.parameters[-1]
    for slope, variable in zip(term.parameters[:-1], controller.inputs, strict=False):
        named = variable.terms[variable.term_index[cell[variable.name]]] if variable.name in cell else None
        level += slope * (_centre(named, *variable.range) if named else sum(variable.range) / 2)
    return level


def _centre(term: Term, low: float, high: float) -> float:
    marks = np.clip(term.landmarks, low, high)
    degrees = term.degree(marks)
    return float(marks[degrees >= degrees.max()].mean())
