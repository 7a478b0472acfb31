"""Rules seen as tables, which lets the evaluator and the C visit only the rules that can fire."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fuzzyforge.tuner.arrays import Ints
from fuzzyforge.tuner.model.rules import RuleBlock
from fuzzyforge.tuner.model.variables import Input

NO_RULE = -1
MAX_CELLS = 1 << 20


@dataclass(frozen=True, eq=False)
class Grid:
    """Plain AND rules of one block over the same inputs: an axis per input, a rule's index or NO_RULE per cell."""

    block: RuleBlock
    inputs: tuple[int, ...]
    rules: Ints

    @property
    def is_full(self) -> bool:
        return bool((self.rules != NO_RULE).all())


def rule_grids(blocks: Sequence[RuleBlock], declared: Sequence[Input]) -> tuple[tuple[Grid, ...], tuple[int, ...]]:
    axes = {variable.name: axis for axis, variable in enumerate(declared)}
    layers: dict[tuple[int, tuple[int, ...]], list[Grid]] = {}
    others = []
    for index, (rule, block) in enumerate((rule, each) for each in blocks for rule in each.rules):
        named = rule.cell or {}
        inputs = tuple(sorted(axes[name] for name in named))
        variables = [declared[axis] for axis in inputs]
        shape = [len(variable.terms) for variable in variables]
        if not named or math.prod(shape) > MAX_CELLS:
            others.append(index)
            continue
        cell = tuple(variable.term_index[named[variable.name]] for variable in variables)
        grids = layers.setdefault((id(block), inputs), [])
        grid = next((grid for grid in grids if grid.rules[cell] == NO_RULE), None)
        if grid is None:
            grid = Grid(block, inputs, np.full(shape, NO_RULE))
            grids.append(grid)
        grid.rules[cell] = index
    return tuple(grid for grids in layers.values() for grid in grids), tuple(others)
