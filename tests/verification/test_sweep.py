"""The sweep must reach the places where errors hide, however many inputs there are."""

import numpy as np
import pytest
from support import shared

import fuzzyforge
from fuzzyforge.codegen.interface import plan_interface
from fuzzyforge.codegen.verification.sweep import Sweep
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model import And, Controller, Input, Is, Output, Rule, RuleBlock, Term

# Counts are the real values. Outside 1000.5..3000 and 5000..9000 neither term has a degree.
TERMS = Term("a", "triangle", (1000.5, 2000, 3000)), Term("b", "triangle", (5000, 8000, 9000))


def diagonal(count):
    """Two rules: every input is a, and every input is b."""
    inputs = tuple(Input(name=f"x{at}", range=(0, 10000), raw=(0, 10000), terms=TERMS) for at in range(count))
    constants = Term("a", "constant", (0,)), Term("b", "constant", (1,))
    rules = tuple(Rule(And(tuple(Is(each.name, term) for each in inputs)), (Is("y", term),)) for term in "ab")
    output = Output(name="y", range=(0, 1), kind="sugeno", terms=constants)
    return Controller(name="diagonal", inputs=inputs, outputs=(output,), blocks=(RuleBlock(rules),))


def swept(count, budget):
    controller = diagonal(count)
    return np.concatenate(list(Sweep(controller, plan_interface(controller)).rows(budget)))


@pytest.mark.parametrize("count", [1, 2, 5, 64])
def test_every_input_meets_its_breakpoints_and_limits_and_every_rule_fires(count):
    rows = swept(count, 8000)
    wanted = {-32768, 32767, -1, 0, 10000, 10001, 1000, 1001, 1999, 2000, 2001, 3000, 3610, 4390, 5000, 8000, 9000}
    assert all(wanted <= set(column) for column in rows.T.tolist())
    for low, high in ((1000, 3000), (5000, 9000)):
        assert ((low < rows) & (rows < high)).all(axis=1).sum() > 200
    assert len(rows) < 8000 + 500 * count


def test_two_inputs_have_their_breakpoints_crossed():
    pairs = set(map(tuple, swept(2, 100_000).tolist()))
    near = [at + step for at in (0, 1001, 2000, 3000, 5000, 8000, 9000, 10000) for step in (-2, -1, 0, 1, 2)]
    assert {(first, second) for first in near for second in near} <= pairs


def test_degrees_of_three_inputs_tie_both_in_mid_flank_and_beside_a_gap():
    degrees = np.interp(swept(3, 100_000), [5000, 8000, 9000], [0, 1, 0])
    tied = degrees[(np.ptp(degrees, axis=1) < 1e-3) & (degrees.min(axis=1) > 0), 0]
    assert (np.histogram(tied, [0, 0.003, 0.03, 0.3, 0.7, 0.97])[0] > 20).all()


def test_sixty_four_inputs_verify_by_a_sweep_and_an_exhaustive_check_is_refused(tmp_path):
    assert fuzzyforge.generate(diagonal(64), tmp_path).verdict.coverage == "sweep"
    with pytest.raises(InputError, match=r"2\^850\.4 inputs, and the limit"):
        fuzzyforge.verify(diagonal(64), tmp_path, exhaustive=True)


def test_the_sweep_comes_close_to_the_worst_of_every_input(tmp_path):
    controller, raw = shared("controllers/pd7_mamdani.fll"), {"error": (0, 2047), "rate": (0, 2047)}
    sampled = fuzzyforge.generate(controller, tmp_path, raw=raw).verdict
    complete = fuzzyforge.verify(controller, tmp_path).verdict
    assert (sampled.coverage, complete.coverage, complete.space) == ("sweep", "ranges", 2**22)
    assert sampled.differences[0].worst >= 0.9 * complete.differences[0].worst
