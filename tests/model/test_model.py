import math

import numpy as np
import pytest

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model import And, Controller, Input, Is, Output, Rule, RuleBlock, Term
from fuzzyforge.tuner.model.grids import NO_RULE
from fuzzyforge.tuner.model.reach import reach


@pytest.mark.parametrize(
    ("shape", "parameters", "degrees"),
    [
        ("triangle", (0, 1, 3), {-1: 0, 0.25: 0.25, 1: 1, 2.5: 0.25, 3: 0}),
        ("triangle", (0, 0, 2), {-1e-9: 0, 0: 1, 1: 0.5}),
        ("triangle", (2, 2, 2), {1.999: 0, 2: 1, 2.001: 0}),
        ("trapezoid", (0, 2, 3, 3), {1: 0.5, 2.5: 1, 3: 1, 3.001: 0}),
        ("singleton", (4,), {4: 1, 4.1: 0}),
        ("ramp", (3, 1), {0: 1, 2.5: 0.25, 9: 0}),
        ("points", (0, 0.2, 1, 1, 1, 0.5, 3, 0.1), {-5: 0.2, 0.5: 0.6, 1: 1, 2: 0.3, 7: 0.1}),
        ("gaussian", (1, 2), {1: 1, 3: math.exp(-0.5)}),
        ("gaussian_pair", (0, 1, 2, 3), {-1: math.exp(-0.5), 1: 1, 8: math.exp(-2)}),
        ("bell", (5, 2, 3), {5: 1, 7: 0.5, 1: 1 / 65}),
        ("sigmoid", (1, -2), {1: 0.5, 2: 1 / (1 + math.e**2)}),
        ("sigmoid_difference", (0, 1, 2, 1), {1: math.tanh(0.5)}),
        ("sigmoid_product", (0, 1, 0, -1), {0: 0.25}),
        ("s", (0, 4), {0: 0, 1: 0.125, 3: 0.875, 5: 1}),
        ("z", (0, 4), {0: 1, 1: 0.875, 5: 0}),
        ("pi", (0, 4, 6, 8), {1: 0.125, 5: 1, 7: 0.5}),
        ("concave", (1, 2), {2: 1, 3: 1, 1: 0.5, -1: 0.25}),
        ("cosine", (0, 6), {0: 1, 1: 0.75, 3: 0, 4: 0}),
        ("spike", (0, 10), {0: 1, -1: 1 / math.e}),
        ("arc", (0, 5), {0: 0, 2: 0.8, 6: 1}),
        ("semi_ellipse", (-5, 5), {0: 1, 3: 0.8, -4: 0.6, 6: 0}),
    ],
)
def test_a_shape_has_its_hand_computed_degrees(shape, parameters, degrees):
    found = Term("t", shape, parameters).degree(np.array(list(degrees), float))
    assert found.tolist() == pytest.approx(list(degrees.values()), abs=1e-12)


@pytest.mark.parametrize("shape", ["ramp", "s", "z", "sigmoid", "concave", "arc"])
def test_a_monotone_terms_inverse_undoes_it(shape):
    term, degrees = Term("t", shape, (1, 3)), np.array([0.01, 0.3, 0.5, 0.9])
    assert term.degree(term.inverse(degrees, 0, 5)) == pytest.approx(degrees)


@pytest.mark.parametrize(
    ("shape", "parameters", "cause"),
    [
        ("triangle", (0, 2, 1), "must not decrease"),
        ("triangle", (0, 1), "takes"),
        ("triangle", (0, 1, math.nan), "finite"),
        ("gaussian", (0, 0), "zero width"),
        ("points", (0, 2), "between 0 and 1"),
        ("blob", (1,), "not a shape"),
    ],
)
def test_an_invalid_term_cannot_be_built(shape, parameters, cause):
    with pytest.raises(InputError, match=cause):
        Term("t", shape, parameters)


def two_terms(name, low=(-3, 0, 1)):
    return Input(name=name, range=(0, 1), terms=(Term("lo", "triangle", low), Term("hi", "ramp", (0, 1))))


def test_a_partition_is_strict_however_its_shoulders_are_spelled():
    assert two_terms("x").peaks == (0, 1)
    assert two_terms("x", (0, 0, 0.9)).peaks is None


def controller_of(*rules, clamp=False):
    terms = (Term("far", "constant", (200,)), Term("slope", "linear", (-3, 0, 1)))
    output = Output(name="y", range=(0, 1), kind="sugeno", terms=terms, clamp=clamp)
    return Controller(name="c", inputs=(two_terms("a"), two_terms("b")), outputs=(output,), blocks=(RuleBlock(rules),))


def test_rules_that_share_a_cell_go_to_separate_grids():
    both = Rule(And((Is("b", "lo"), Is("a", "hi"))), (Is("y", "far"),))
    hedged = Rule(Is("a", "hi", ("very",)), (Is("y", "far"),))
    grids, others = controller_of(both, hedged, both).grids
    assert [grid.rules.tolist() for grid in grids] == [[[NO_RULE] * 2, [rule, NO_RULE]] for rule in (0, 2)]
    assert others == (1,)


def test_an_unclamped_output_reaches_as_far_as_its_rules():
    rules = Rule(Is("a", "lo"), (Is("y", "far"),)), Rule(Is("a", "hi"), (Is("y", "slope"),))
    free, clamped = controller_of(*rules), controller_of(*rules, clamp=True)
    assert reach(free, free.outputs[0]) == (-2, 200)
    assert reach(clamped, clamped.outputs[0]) == (0, 1)


def test_a_rule_with_an_unknown_term_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match='input "a" has no term "mid"; it has lo, hi'):
        controller_of(Rule(Is("a", "mid"), (Is("y", "far"),)))
