"""Stage 4 for a weighted average: each rule that fires is a mass at the position that it proposes."""

from dataclasses import dataclass

import numpy as np

from fuzzyforge.codegen.interface import Field, Interface
from fuzzyforge.codegen.narrow.axes import Axis
from fuzzyforge.codegen.narrow.fixed import ONE, WORD_MAX, Ruler, finest_bits, plan_ruler, require, word
from fuzzyforge.tuner.model import Controller, Output, Term
from fuzzyforge.tuner.model.reach import consequent_bounds

MAX_SLOTS = 32
SLACK = 16


@dataclass(frozen=True)
class Average:
    ruler: Ruler
    terms: tuple[str, ...]
    # "constant": the position. "ramp": the positions at strengths 0 and 1.
    # "linear", in 1/65536 positions and modulo 2^32: the position at count 0, then the slope of each of `reads`.
    proposal: str
    rows: tuple[tuple[int, ...], ...]
    reads: tuple[Axis, ...]
    # Rules that share a term are merged by max, so there is a slot per term and not per rule.
    merges: bool
    slots: int
    # What keeps the sum of the strengths in range: a share of each, or a right shift of a fine one.
    gain: int
    spare_bits: int
    form = "average"

    @property
    def flash(self) -> int:
        entry = 4 if self.proposal == "linear" else 2
        return 160 + 70 * len(self.reads) + entry * len(self.rows) * len(self.rows[0])


def plan_average(
    controller: Controller, interface: Interface, output: Output, field: Field, rules: int, total: float
) -> Average:
    """No more than `rules` rules fire at once, and their strengths sum to at most `total`."""
    require(output.defuzzifier == "weighted_average" and output.aggregation in (None, "sum", "max"))
    require(output.kind == "sugeno" or output.aggregation != "sum")
    concluded = {
        index: output.terms[output.term_index[each.term]] for index, each in controller.conclusions(output).items()
    }
    terms = [term for term in output.terms if term in set(concluded.values())]
    merges = output.aggregation == "max"
    slots = len(terms) if merges else rules
    require(terms and slots <= MAX_SLOTS)
    ends = [
        (end - field.offset) / field.scale
        for index, term in concluded.items()
        for end in consequent_bounds(controller, controller.rules[index], output, term)
    ]
    low, high = min(*ends, field.raw_max - 1), max(*ends, field.raw_min + 1)
    ruler = plan_ruler(field, low, high, min(finest_bits(low, high, SLACK), 14), SLACK)

    def position(real: float) -> float:
        return float(ruler.position((real - field.offset) / field.scale))

    slopes = np.array([_slopes(term, len(controller.inputs)) for term in terms])
    reads = [interface.inputs[axis] for axis in np.flatnonzero(slopes.any(axis=0))]
    rows: list[tuple[int, ...]]
    if output.kind == "tsukamoto":
        ramps = [term.as_ramp(*output.range) for term in terms]
        require(all(ramps))
        proposal, rows = "ramp", [tuple(word(position(end)) for end in ramp or ()) for ramp in ramps]
    elif not reads:
        proposal, rows = "constant", [(word(position(term.parameters[-1])),) for term in terms]
    else:
        proposal, rows = "linear", []
        for term, row in zip(terms, slopes[:, slopes.any(axis=0)], strict=True):
            at_zero = term.parameters[-1] + row @ [each.raw_min * each.scale + each.offset for each in reads]
            per_count = row * [each.scale for each in reads] / field.scale * 2.0**ruler.bits
            rows.append(tuple(round(value * ONE) % 2**32 for value in (position(at_zero) + 0.5, *per_count)))
    gain = min(int((WORD_MAX - slots) / total), WORD_MAX)
    names, spare_bits = tuple(term.name for term in terms), (slots - 1).bit_length()
    return Average(ruler, names, proposal, tuple(rows), tuple(map(Axis, reads)), merges, slots, gain, spare_bits)


def _slopes(term: Term, inputs: int) -> tuple[float, ...]:
    return term.parameters[:-1] if term.shape == "linear" else (0.0,) * inputs
