from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from random_controllers import random_controller, random_rows

from fuzzyforge.tuner.evaluator import Evaluator, evaluate
from fuzzyforge.tuner.findings import finding_lines, findings, opens_gap
from fuzzyforge.tuner.model import And, Controller, Input, Is, Not, Or, Output, Rule, RuleBlock, Sampling, Term

LEVELS = (Term("low", "constant", (0,)), Term("high", "constant", (10,)))
Y = Output(name="y", range=(0, 10), kind="sugeno", terms=LEVELS, default=7)
THIRDS = ((0, 0, 5), (0, 5, 10), (5, 10, 10))


def variable(name, *shapes, kind=None, **more):
    terms = [
        Term("ABCDEFG"[index], kind or ("triangle" if len(points) == 3 else "trapezoid"), points)
        for index, points in enumerate(shapes)
    ]
    return Input(name=name, range=(0, 10), terms=tuple(terms), **more)


def rule(condition, term="low", output="y", weight=1.0):
    if isinstance(condition, dict):
        condition = And(tuple(Is(*pair) for pair in condition.items()))
    return Rule(condition, (Is(output, term),), weight)


def table(*inputs):
    cells = product(*([(each.name, term.name) for term in each.terms] for each in inputs))
    return [rule(dict(cell), ("low", "high")[index % 2]) for index, cell in enumerate(cells)]


def controller(inputs, rules=None, outputs=(Y,), **block):
    rules = tuple(table(*inputs) if rules is None else rules)
    return Controller(name="c", inputs=tuple(inputs), outputs=outputs, blocks=(RuleBlock(rules, **block),))


def messages(subject, kind):
    return [finding.message for finding in findings(subject) if finding.kind == kind]


def dead_rules(subject):
    return [each.details["rules"][0] - 1 for each in findings(subject) if each.kind == "dead"]


def test_a_full_table_on_strict_partitions_has_no_findings():
    assert findings(controller([variable("a", *THIRDS), variable("b", *THIRDS)])) == []


@pytest.mark.parametrize(
    ("shapes", "place"),
    [
        ([(0, 0, 4), (6, 10, 10)], "4 <= a <= 6; at a=5"),
        ([(0, 0, 3.3), (3.3, 10, 10)], "a = 3.3; at a=3.3"),
        ([(0, 0, 4, 4), (6, 6, 10, 10)], "4 < a < 6; at a=5"),
        ([(0, 0, 4, 4), (4 + 1e-9, 4 + 1e-9, 10, 10)], "4 < a < 4.000000001; at a=4.0000000005"),
        ([(0, 5, 10), (5, 10, 10)], "a = 0; at a=0"),
    ],
)
def test_a_gap_is_named_with_an_example_and_the_output_there(shapes, place):
    subject = controller([variable("a", *shapes)])
    assert messages(subject, "gap") == [f"no rule fires where {place}, y is 7"]


def test_vertical_edges_that_meet_leave_no_gap():
    assert messages(controller([variable("a", (0, 0, 4, 4), (4, 4, 10, 10))]), "gap") == []


def test_a_gap_leaves_out_the_inputs_that_do_not_matter():
    subject = controller([variable("a", *THIRDS), variable("b", (0, 0, 4), (6, 10, 10))])
    assert messages(subject, "gap") == ["no rule fires where 4 <= b <= 6; at a=5 b=5, y is 7"]


def test_one_missing_rule_is_a_gap_of_one_point():
    inputs = [variable("a", *THIRDS), variable("b", *THIRDS)]
    rules = table(*inputs)
    del rules[5]
    assert messages(controller(inputs, rules), "gap") == ["no rule fires where a = 5 and b = 10; at a=5 b=10, y is 7"]


def test_not_and_or_are_followed():
    inputs = [variable("a", (0, 0, 2, 4)), variable("b", (6, 8, 10, 10))]
    subject = controller(inputs, [rule(Not(And((Is("a", "A"), Is("b", "A")))))])
    assert messages(subject, "gap") == ["no rule fires where 0 <= a <= 2 and 8 <= b <= 10; at a=1 b=9, y is 7"]
    subject = controller(inputs, [rule(Or((Is("a", "A"), Is("b", "A"))))])
    assert messages(subject, "gap") == ["no rule fires where 4 <= a <= 10 and 0 <= b <= 6; at a=7 b=3, y is 7"]


def test_gaussians_leave_a_gap_only_under_a_threshold():
    inputs = [variable("a", (0, 0.5), (10, 0.5), kind="gaussian")]
    assert messages(controller(inputs), "gap") == []
    (gap,) = [each for each in findings(controller(inputs, threshold=1e-6)) if each.kind == "gap"]
    fades_at = 0.5 * np.sqrt(2 * np.log(1e6))
    (stretch,) = gap.details["region"]
    assert (stretch["low"], stretch["high"]) == pytest.approx((fades_at, 10 - fades_at))


def test_a_bounded_and_is_silent_where_two_halves_meet():
    subject = controller([variable("a", *THIRDS), variable("b", *THIRDS)], conjunction="bounded")
    assert messages(subject, "gap") == ["no rule fires in places; at a=2.5 b=2.5, y is 7"]


def test_a_broken_sensor_is_no_gap():
    assert messages(controller([variable("a", (0, 5, 10), valid=(1, 9))]), "gap") == []


def test_each_output_has_its_own_gaps():
    inputs, held = [variable("a", *THIRDS)], replace(Y, name="z", hold=True)
    subject = controller(inputs, [*table(*inputs), rule({"a": "A"}, output="z")], (Y, held))
    assert messages(subject, "gap") == ["no rule fires for z where 5 <= a <= 10; at a=8, z keeps its last value"]


def test_rules_with_one_condition_conflict_or_repeat():
    inputs = [variable("a", *THIRDS), variable("b", *THIRDS)]
    subject = controller(inputs, [*table(*inputs), rule({"b": "A", "a": "A"}, "high"), rule({"a": "B", "b": "B"})])
    assert messages(subject, "conflict") == ["rules 1 and 10 disagree: if a is A and b is A then y is low or y is high"]
    assert messages(subject, "duplicate") == ["rules 5 and 11 say the same: if a is B and b is B then y is low"]


def test_additive_tables_and_separate_outputs_do_not_conflict():
    a, b, c = (variable(name, *THIRDS) for name in "abc")
    rules = [*table(a), *table(b), *table(a, b), *table(b, c)]
    rules += [rule(each.condition, each.conclusions[0].term, "z") for each in rules]
    found = findings(controller([a, b, c], rules, (Y, replace(Y, name="z"))))
    assert [each for each in found if each.kind != "unreachable"] == []


def test_dead_rules_are_named_with_the_cause():
    inputs = [variable("a", *THIRDS, (10, 12, 14))]
    rules = [*table(*inputs), rule(And((Is("a", "A"), Is("a", "C")))), rule({"a": "A"}, weight=0)]
    subject = controller(inputs, rules)
    assert dead_rules(subject) == [3, 4, 5]
    assert messages(subject, "dead")[2] == "rule 6 never fires, since its weight is 0: if a is A then y is low with 0.0"


@pytest.mark.parametrize(
    ("spike", "sampling", "dead"), [(5, None, [1]), (0.3, Sampling(101), []), (5.05, Sampling(101), [1])]
)
def test_a_zero_width_output_term_counts_only_on_a_sample(spike, sampling, dead):
    terms = (Term("low", "triangle", (0, 0, 5)), Term("high", "triangle", (spike,) * 3))
    output = Output(name="y", range=(0, 10), kind="mamdani", terms=terms, sampling=sampling)
    subject = controller([variable("a", *THIRDS)], outputs=(output,))
    assert dead_rules(subject) == dead
    assert len(messages(subject, "gap")) == len(dead)


def test_unused_terms_and_inputs_are_listed():
    subject = controller([variable("a", *THIRDS), variable("b", *THIRDS)], [rule({"a": "A"}), rule({"a": "C"})])
    assert messages(subject, "unused") == [
        "no rule depends on input b",
        "no rule uses term B of input a",
        "no rule uses term high of output y",
    ]


def test_a_centroid_stops_a_third_of_the_way_into_its_end_terms():
    terms = (Term("low", "triangle", (0, 0, 6)), Term("high", "triangle", (7, 10, 10)))
    subject = controller(
        [variable("a", *THIRDS)], outputs=(Output(name="y", range=(0, 10), kind="mamdani", terms=terms),)
    )
    assert messages(subject, "unreachable") == ["the rules were found to give y only 2..9 of its range 0..10"]


def test_an_output_that_leaves_its_range_is_reported_unless_clamped():
    output = replace(Y, terms=(LEVELS[0], Term("high", "constant", (200,))))
    inputs = [variable("a", *THIRDS)]
    assert messages(controller(inputs, outputs=(output,)), "overrun") == [
        "the rules take y to 0..200, outside its range 0..10"
    ]
    assert findings(controller(inputs, outputs=(replace(output, clamp=True),))) == []


def test_the_extremes_of_twelve_inputs_are_found():
    inputs = [variable(f"x{index}", *THIRDS) for index in range(12)]
    assert findings(controller(inputs, [each for one in inputs for each in table(one)])) == []


def test_a_terminal_gets_three_of_a_kind():
    inputs = [variable("a", *THIRDS), variable("b", *THIRDS)]
    lines = finding_lines(findings(controller(inputs, table(*inputs) * 2)))
    assert lines[3:] == ["duplicate: and 6 more, which --json lists"]


def test_a_search_that_is_too_hard_says_so():
    # 21 pigeons in 20 holes: some rule always fires, and no short argument shows it.
    holes = tuple(Term(f"h{hole}", "trapezoid", (hole, hole, hole + 1, hole + 1)) for hole in range(20))
    inputs = [Input(name=f"p{index}", range=(0, 20), terms=holes) for index in range(21)]
    rules = [rule({a.name: hole.name, b.name: hole.name}) for a, b in combinations(inputs, 2) for hole in holes]
    assert messages(controller(inputs, rules), "unchecked") == ["the search for gaps stopped early, so y may have more"]


def test_only_a_new_or_wider_gap_counts_as_opened():
    whole, touching, narrow, wide = (
        controller([variable("a", (0, 0, end), (start, 10, 10))]) for end, start in ((6, 4), (5, 5), (4, 6), (3, 6))
    )
    assert [opens_gap(whole, touching), opens_gap(touching, narrow), opens_gap(narrow, wide)] == [True] * 3
    assert [opens_gap(touching, whole), opens_gap(wide, narrow), opens_gap(narrow, narrow)] == [False] * 3


def contains(region, names, row):
    def holds(stretch):
        x = row[names.index(stretch["name"])]
        on_end = (x == stretch["low"] and stretch["includes_low"]) or (
            x == stretch["high"] and stretch["includes_high"]
        )
        return on_end or stretch["low"] < x < stretch["high"]

    return region is None or all(map(holds, region))


@pytest.mark.parametrize("seed", range(120))
def test_gaps_and_dead_rules_agree_with_the_evaluator(seed):
    subject = random_controller(seed, plain=seed % 3 == 0, guards=False)
    names = [each.name for each in subject.inputs]
    rows = np.clip(random_rows(subject, 500), *np.transpose([each.range for each in subject.inputs]))
    found, fired = findings(subject), evaluate(subject, rows).fired
    # Where degrees that are not zero can give a strength that is, gaps come from a search and not the structure.
    is_boxed = not any("not" in each.hedges for one in subject.rules for each in one.conclusions) and not any(
        block.threshold or {block.conjunction, block.disjunction} & {"bounded", "sum"} for block in subject.blocks
    )
    for index, output in enumerate(subject.outputs):
        gaps = [each.details for each in found if each.kind == "gap" and output.name in each.details["outputs"]]
        for gap in gaps:
            assert not evaluate(subject, [list(gap["example"].values())]).fired[0, index]
        assert gaps or fired[:, index].all()
        if is_boxed and all(each.kind != "unchecked" for each in found):
            for row in rows[~fired[:, index]]:
                assert any(contains(gap["region"], names, row) for gap in gaps)
    silent = [each.details["rules"][0] - 1 for each in found if "never fires" in each.message]
    assert not silent or not (Evaluator(subject).strengths(rows)[:, silent] > 0).any()
