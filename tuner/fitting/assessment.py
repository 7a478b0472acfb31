"""What a user should know of a tuned controller before trusting it."""

from dataclasses import dataclass

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator import Evaluator
from fuzzyforge.tuner.fitting.losses import error
from fuzzyforge.tuner.fitting.rows import Rows
from fuzzyforge.tuner.model import Controller

CHUNK_ROWS = 20_000
LINES, STEPS = 48, 24
# An output still "mostly" goes one way when this share of its movement goes the other.
RIPPLE = 0.15


@dataclass(frozen=True)
class Direction:
    """How an output moves as an input rises."""

    output: str
    input: str
    # "rises", "mostly rises", "falls", "mostly falls", "goes both ways" or "does not move".
    way: str


def errors(loss: str, outputs: Floats, rows: Rows) -> Floats:
    """Per output."""
    return error(loss, (outputs - rows.targets).T, rows.weights)


def linear_outputs(training: Rows, inputs: Floats) -> Floats:
    """What a least-squares plane through the training rows gives for these inputs."""
    centres, spreads = training.inputs.mean(axis=0), training.inputs.std(axis=0)

    def design(rows: Floats) -> Floats:
        return np.column_stack([(rows - centres) / np.where(spreads > 0, spreads, 1), np.ones(len(rows))])

    roots = np.sqrt(training.weights)[:, None]
    outputs: Floats = design(inputs) @ np.linalg.lstsq(design(training.inputs) * roots, training.targets * roots)[0]
    return outputs


def unsupported_rules(controller: Controller, rows: Rows) -> tuple[int, ...]:
    """The places in `controller.rules` of the rules that no row fires."""
    evaluator, is_idle = Evaluator(controller), np.ones(len(controller.rules) + 1, bool)
    for start in range(0, len(rows), CHUNK_ROWS):
        for firing in evaluator.firings(rows.inputs[start : start + CHUNK_ROWS]):
            rules, strengths = np.broadcast_arrays(firing.rules, firing.strengths)
            is_idle[rules[strengths > 1e-6]] = False
    return tuple(np.flatnonzero(is_idle[:-1]).tolist())


def directions(controller: Controller, rows: Rows) -> tuple[Direction, ...]:
    """From sweeps of each input across its range, with the others held at rows of the table."""
    evaluator, bases, ways = Evaluator(controller), rows.sample(LINES, 0).inputs, {}
    for axis, variable in enumerate(controller.inputs):
        places = np.union1d(np.linspace(*variable.range, STEPS), variable.peaks or [])
        lines = np.repeat(bases[:, None], len(places), axis=1)
        lines[..., axis] = places
        steps = np.diff(
            evaluator(lines.reshape(-1, bases.shape[1])).outputs.reshape(len(bases), len(places), -1), axis=1
        )
        for output, own in zip(controller.outputs, steps.transpose(2, 0, 1), strict=True):
            moves = own[abs(own) > 1e-9 * output.span]
            ways[output.name, variable.name] = _way(float(moves[moves > 0].sum()), float(-moves[moves < 0].sum()))
    return tuple(
        Direction(out.name, each.name, ways[out.name, each.name])
        for out in controller.outputs
        for each in controller.inputs
    )


def _way(up: float, down: float) -> str:
    if not up and not down:
        return "does not move"
    if min(up, down) > RIPPLE * (up + down):
        return "goes both ways"
    return "mostly " * (min(up, down) > 0) + ("rises" if up > down else "falls")
