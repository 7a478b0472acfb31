"""The values that an output can take."""

import numpy as np

from fuzzyforge.tuner.model.controller import Controller
from fuzzyforge.tuner.model.rules import Rule, propositions
from fuzzyforge.tuner.model.terms import Term
from fuzzyforge.tuner.model.variables import Input, Output


def support(variable: Input, term: Term) -> tuple[float, float]:
    """The part of the range outside which the term's degree is zero."""
    low, high = variable.range
    corners = term.corners or ()
    lit = [index for index, (_, degree) in enumerate(corners) if degree > 0]
    if not lit:
        return low, high
    start = corners[lit[0] - 1][0] if lit[0] > 0 else low
    end = corners[lit[-1] + 1][0] if lit[-1] + 1 < len(corners) else high
    return min(max(start, low), high), min(max(end, low), high)


def consequent_bounds(controller: Controller, rule: Rule, output: Output, term: Term) -> tuple[float, float]:
    """The least and greatest value that a Sugeno or Tsukamoto rule proposes where it can fire."""
    if term.shape == "constant":
        return term.parameters[0], term.parameters[0]
    if term.shape != "linear":
        ends = term.inverse(np.array([0.0, 1.0]), *output.range)
        return float(ends.min()), float(ends.max())
    cell = rule.cell or {}
    low = high = term.parameters[-1]
    for slope, variable in zip(term.parameters, controller.inputs, strict=False):
        name = cell.get(variable.name)
        start, end = variable.range if name is None else support(variable, variable.terms[variable.term_index[name]])
        low, high = low + min(slope * start, slope * end), high + max(slope * start, slope * end)
    return low, high


def _strongest(controller: Controller, rule: int) -> float:
    """Only a plain sum for OR lets a strength pass 1, and each proposition at most doubles it."""
    if controller.rule_blocks[rule].disjunction != "sum":
        return 1.0
    return float(2 ** max(len(list(propositions(controller.rules[rule].condition))) - 1, 0))


def reach(controller: Controller, output: Output) -> tuple[float, float]:
    """The range, widened to hold every value that an unclamped output can take. It may overestimate."""
    if output.clamp:
        return output.range
    values = [*output.range, output.resting_value, output.fault_value]
    if output.kind == "tsukamoto" and any(term.shape in ("sigmoid", "concave") for term in output.terms):
        # An endless tail proposes any value at all, so the output stops one span beyond its range.
        values += [output.range[0] - output.span, output.range[1] + output.span]
    elif output.kind != "mamdani":
        bounds = [
            consequent_bounds(controller, controller.rules[index], output, output.terms[output.term_index[each.term]])
            for index, each in controller.conclusions(output).items()
        ]
        if output.defuzzifier == "weighted_sum":
            strongest = [_strongest(controller, index) for index in controller.conclusions(output)]
            lows, highs = np.reshape(bounds, (-1, 2)).T
            bounds = [(float(np.minimum(lows, 0) @ strongest), float(np.maximum(highs, 0) @ strongest))]
        values += [value for pair in bounds for value in pair]
    return min(values), max(values)
