"""Rules seen as tables, which lets the evaluator and the C visit only the rules that can fire."""

import math
from dataclasses import dataclass

import numpy as np

from fuzzyforge.tuner.arrays import Ints
from fuzzyforge.tuner.model.controller import Controller
from fuzzyforge.tuner.model.rules import RuleBlock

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


def rule_grids(controller: Controller) -> tuple[list[Grid], list[int]]:
    """The grids, and the rules that fit none. Rules that share a cell go to separate grids."""
    layers: dict[tuple[int, tuple[int, ...]], list[Grid]] = {}
    others = []
    for index, (rule, block) in enumerate(zip(controller.rules, controller.rule_blocks, strict=True)):
        named = rule.cell or {}
        inputs = tuple(sorted(controller.input_index[name] for name in named))
        variables = [controller.inputs[axis] for axis in inputs]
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
    return [grid for grids in layers.values() for grid in grids], others
