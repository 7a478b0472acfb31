"""A population of controllers that differ from one controller only in their numbers.

Throughout the evaluator the last two axes are (variant, row), and either may have length 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints, Numbers
from fuzzyforge.tuner.model import Variable

# Per term, an array of shape (parameter, variant, 1).
TermParameters = list[Floats]


@dataclass(frozen=True)
class Variants:
    """`inputs` and `outputs` map a variable's index to one (variant, parameter) array per term.

    `conclusions` maps an output's index to a (variant, rule) array of term indices, with -1 for none.
    What is left out is the controller's own. Every variant must be a valid controller.
    """

    count: int = 1
    inputs: Mapping[int, Sequence[Floats]] = field(default_factory=dict)
    outputs: Mapping[int, Sequence[Floats]] = field(default_factory=dict)
    conclusions: Mapping[int, Ints] = field(default_factory=dict)


def term_parameters(variable: Variable, varied: Sequence[Floats] | None) -> TermParameters:
    if varied is None:
        return [np.array(term.parameters)[:, None, None] for term in variable.terms]
    return [np.asarray(table, dtype=float).T[:, :, None] for table in varied]


def trapezoids(variable: Variable, parameters: TermParameters) -> Floats | None:
    """Shape (4, term, variant, 1), if every term of every variant is a trapezoid of height 1."""
    corners = []
    for term, values in zip(variable.terms, parameters, strict=True):
        is_own = values.shape[1] == 1 and tuple(values.flat) == term.parameters
        if is_own and (own := term.as_trapezoid(*variable.range)):
            corners.append(np.array(own)[:, None, None])
        elif term.shape in ("triangle", "trapezoid") and term.height == 1 and not term.complement:
            corners.append(values[[0, 1, -2, -1]])
        else:
            return None
    return np.stack(np.broadcast_arrays(*corners), axis=1) if corners else None


class Lookup:
    """A (variant, entry) table that each variant indexes in its own row."""

    def __init__(self, table: Floats | Ints) -> None:
        self._flat = np.ascontiguousarray(table).ravel()
        self._starts = np.arange(len(table))[:, None] * table.shape[1] if len(table) > 1 else None

    def __getitem__(self, index: Ints) -> Numbers:
        return self._flat.take(index if self._starts is None else index + self._starts, mode="clip")
