"""Values worked out with a pencil."""

import numpy as np
import pytest

from fuzzyforge.tuner.evaluator import CLAMPED, FAULT, NO_RULE, carry_held, evaluate
from fuzzyforge.tuner.model import And, Controller, Input, Is, Output, Rule, RuleBlock, Sampling, Term

LOW, HIGH = Term("low", "triangle", (0, 0, 1)), Term("high", "triangle", (0, 1, 1))


def two_rules(first, second, kind="mamdani", terms=(LOW, HIGH), valid=None, **settings):
    """At x, the first output term has strength 1 - x and the second x."""
    output = Output(name="y", range=(0, 10), kind=kind, terms=(Term("a", *first), Term("b", *second)), **settings)
    rules = (Rule(Is("x", "low"), (Is("y", "a"),)), Rule(Is("x", "high"), (Is("y", "b"),)))
    sensor = Input(name="x", range=(0, 1), terms=terms, valid=valid)
    return Controller(name="c", inputs=(sensor,), outputs=(output,), blocks=(RuleBlock(rules),))


def at(controller, x):
    return evaluate(controller, [[x]]).outputs[0, 0]


def test_centroid_of_two_clipped_triangles():
    # Clipped at h, a triangle of base 4 has the area 2 * h * (2 - h): 15/8 at 3/4, and 7/8 at 1/4.
    controller = two_rules(("triangle", (0, 2, 4)), ("triangle", (6, 8, 10)))
    assert at(controller, 0.25) == pytest.approx((15 * 2 + 7 * 8) / 22)


def test_centroid_of_a_gaussian_cut_by_the_range_is_the_half_normal_mean():
    controller = two_rules(("gaussian", (0, 1)), ("gaussian", (10, 1)))
    assert at(controller, 0) == pytest.approx(np.sqrt(2 / np.pi), abs=1e-9)


def test_sugeno_mixes_constants_and_lines():
    assert at(two_rules(("constant", (2,)), ("linear", (8, 4)), "sugeno"), 0.25) == pytest.approx(0.75 * 2 + 0.25 * 6)


def test_tsukamoto_averages_where_each_term_reaches_its_strength():
    controller = two_rules(("triangle", (0, 0, 4)), ("triangle", (2, 10, 10)), "tsukamoto")
    assert at(controller, 0.25) == pytest.approx(0.75 * 1 + 0.25 * 4)


def test_a_tsukamoto_tail_proposes_a_point_outside_the_range():
    # The concave term reaches 1/8 at 10 - 2 * (8 - 1) = -4.
    controller = two_rules(("triangle", (0, 0, 8)), ("concave", (8, 10)), "tsukamoto")
    assert at(controller, 0.125) == pytest.approx(0.875 * 1 + 0.125 * -4)


@pytest.mark.parametrize(
    ("method", "expected"), [("smallest_of_maximum", 2), ("largest_of_maximum", 9), ("mean_of_maximum", 26 / 5)]
)
def test_maxima_span_every_plateau(method, expected):
    # Both are clipped at 1/2, which the samples 2, 3, 4, 8 and 9 reach.
    shapes = ("triangle", (1, 3, 5)), ("trapezoid", (7.5, 8, 9, 9.5))
    assert at(two_rules(*shapes, defuzzifier=method, sampling=Sampling(11)), 0.5) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("sampling", "expected"),
    [
        # 3/4 at 0, 1, 2 and 1/4 at 6..10: the running sums 3, 6, 9 reach half of 14 at 2.
        (Sampling(11, "ends"), 2),
        # 3/4 at 0.5, 1.5 and 1/4 at 6.5..9.5: 6 is nearest to half of 10, and holds from 1.5 to 5.5.
        (Sampling(10, "midpoints"), 3.5),
        # Without the samples 0 and 9: the running sums 3, 6 pass half of 9 at 2.
        (Sampling(10, "starts"), 2),
    ],
)
def test_each_placement_has_its_tools_bisector(sampling, expected):
    shapes = ("trapezoid", (0, 0, 2, 2)), ("trapezoid", (6, 6, 10, 10))
    assert at(two_rules(*shapes, defuzzifier="bisector", sampling=sampling), 0.25) == pytest.approx(expected)


@pytest.mark.parametrize(("sampling", "expected"), [(Sampling(11, "ends"), 2), (Sampling(10, "starts"), 6)])
def test_an_even_split_goes_left_for_ends_and_right_for_starts(sampling, expected):
    shapes = ("trapezoid", (1, 1, 2, 2)), ("trapezoid", (6, 6, 7, 7))
    assert at(two_rules(*shapes, defuzzifier="bisector", sampling=sampling), 0.5) == expected


def test_flags_defaults_failsafe_and_hold():
    terms = Term("low", "triangle", (0, 0, 0.4)), Term("high", "triangle", (0.6, 1, 1))
    constants = ("constant", (1,)), ("constant", (9,))
    controller = two_rules(*constants, "sugeno", terms, (-1, 2), default=3, failsafe=7, hold=True)
    result = evaluate(controller, [[0.5], [1.5], [0.5], [3], [np.nan]])
    assert result.flags[:4].tolist() == [NO_RULE, CLAMPED, NO_RULE, CLAMPED | FAULT]
    assert carry_held(controller, result).ravel().tolist() == [3, 9, 9, 7, 7]


def test_degrees_that_sum_to_one_fire_no_bounded_and():
    plain = two_rules(("constant", (1,)), ("constant", (9,)), "sugeno")
    sensor = Input(name="x", range=(0, 1), terms=(Term("low", "z", (0, 0.7)), Term("high", "s", (0, 0.7))))
    rule = Rule(And((Is("x", "low"), Is("x", "high"))), (Is("y", "a"),))
    block = RuleBlock((rule,), conjunction="bounded")
    controller = Controller(name="c", inputs=(sensor,), outputs=plain.outputs, blocks=(block,))
    assert (evaluate(controller, np.linspace(0, 1, 1001)[:, None]).flags == NO_RULE).all()
