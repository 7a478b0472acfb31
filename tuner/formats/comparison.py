"""How far two versions of one controller are apart, on trial inputs."""

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator import evaluate
from fuzzyforge.tuner.model import Controller
from fuzzyforge.tuner.model.rules import propositions


def largest_differences(first: Controller, second: Controller, rows: int) -> Floats:
    """One for each output."""
    inputs = trial_inputs(first, rows)
    with np.errstate(over="ignore"):
        differences: Floats = np.abs(evaluate(first, inputs).outputs - evaluate(second, inputs).outputs).max(axis=0)
    return differences


def trial_inputs(controller: Controller, count: int) -> Floats:
    """Half of them lie inside the terms of some rule, since random inputs can miss every rule of a sparse base."""
    random = np.random.default_rng(0)
    low, high = np.array([variable.range for variable in controller.inputs]).T
    rows: Floats = random.uniform(low, high, (count, len(low)))
    for row in rows[::2]:
        for statement in propositions(controller.rules[random.integers(len(controller.rules))].condition):
            axis = controller.input_index[statement.variable]
            variable = controller.inputs[axis]
            places = variable.terms[variable.term_index[statement.term]].landmarks
            row[axis] = places[0] + random.random() * (places[-1] - places[0])
    return np.clip(rows, low, high)
