"""Tuning an existing controller."""

from dataclasses import replace

import numpy as np
import pytest
from random_controllers import random_controller

import fuzzyforge
from fuzzyforge.codegen.interface import plan_interface
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator import carry_held, evaluate
from fuzzyforge.tuner.fitting.frame import partition
from fuzzyforge.tuner.model import And, Controller, Input, Is, Output, Rule, RuleBlock, Term

ROWS = np.random.default_rng(0).uniform(-1, 1, (300, 2))
EVEN = partition([-1, -0.5, 0, 0.5, 1])


def pd(kind, error_terms=EVEN):
    """The usual diagonal rule table."""
    names = [term.name for term in EVEN]
    rules = tuple(
        Rule(And((Is("e", names[i]), Is("r", names[j]))), (Is("u", names[min(max(i + j - 2, 0), 4)]),))
        for i, j in np.ndindex(5, 5)
    )
    terms = EVEN if kind == "mamdani" else tuple(Term(each.name, "constant", each.parameters[1:2]) for each in EVEN)
    return Controller(
        name="pd",
        inputs=(Input(name="e", range=(-1, 1), terms=error_terms), Input(name="r", range=(-1, 1), terms=EVEN)),
        outputs=(Output(name="u", range=(-1, 1), kind=kind, terms=terms),),
        blocks=(RuleBlock(rules, "min" if kind == "mamdani" else "product"),),
    )


def outputs(controller, rows=ROWS):
    return evaluate(controller, rows).outputs[:, 0]


def tune(start, targets, rows=ROWS, **options):
    table = {"e": rows[:, 0], "r": rows[:, 1], "u": targets}
    return fuzzyforge.tune(table, start=start, **{"effort": 0.1, **options})


@pytest.mark.parametrize("kind", ["mamdani", "sugeno"])
def test_it_recovers_the_peaks_that_made_the_table(kind):
    peaks = (-1, -0.7, -0.1, 0.3, 1)
    tuned = tune(pd(kind), outputs(pd(kind, partition(peaks))), effort=0.5).controller
    assert tuned.inputs[0].peaks == pytest.approx(peaks, abs=0.04)
    assert tuned.rules == pd(kind).rules


def test_a_strict_partition_parts_only_when_it_is_freed():
    targets = np.tanh(2 * ROWS[:, 0] + ROWS[:, 1] ** 3)
    strict, loose = (tune(pd("mamdani"), targets, loose=loose).controller for loose in (False, True))
    assert all(each.peaks for each in strict.inputs)
    assert not all(each.peaks for each in loose.inputs)


def test_rules_are_learned_on_request_and_those_that_no_row_fires_stay():
    right, rows = pd("mamdani"), ROWS[ROWS[:, 0] < 0]
    rules = list(right.rules)
    rules[6] = replace(rules[6], conclusions=(Is("u", "high"),))
    wrong = replace(right, blocks=(RuleBlock(tuple(rules)),))
    tuned = tune(wrong, outputs(right, rows), rows, rules=True, lock=["e", "r", "u"], effort=0.5).controller
    assert tuned.rules == right.rules


@pytest.mark.parametrize("kind", ["mamdani", "sugeno"])
def test_what_is_locked_stays(kind):
    start = pd(kind)
    tuned = tune(start, np.tanh(3 * ROWS[:, 0]) * 0.6, lock=["r", "e.very_low", "u.high"]).controller
    assert (tuned.inputs[1], tuned.inputs[0].terms[0]) == (start.inputs[1], EVEN[0])
    assert tuned.outputs[0].terms[3] == start.outputs[0].terms[3]
    assert tuned.inputs[0] != start.inputs[0]


def test_shared_constants_stay_in_order_and_in_range():
    tuned = tune(pd("sugeno"), 3 * np.sin(3 * ROWS[:, 0])).controller
    constants = [-1, *(term.parameters[0] for term in tuned.outputs[0].terms), 1]
    assert constants == sorted(constants)


@pytest.mark.parametrize("kind", ["mamdani", "sugeno"])
def test_odd_symmetry_and_a_pinned_zero_survive_tuning(kind):
    targets = np.tanh(2 * ROWS[:, 0] + ROWS[:, 1]) * 0.7 + 0.1
    tuned = tune(pd(kind), targets, odd=True, rules=True, pins=[{"e": 0, "r": 0, "u": 0}]).controller
    assert outputs(tuned, -ROWS) == pytest.approx(-outputs(tuned), abs=1e-8)
    assert np.std(outputs(tuned) - targets) < np.std(outputs(pd(kind)) - targets)


def test_a_mamdani_controller_keeps_a_pin():
    tuned = tune(pd("mamdani"), np.tanh(ROWS[:, 0]) + 0.2, pins=[{"e": 0, "r": 0, "u": 0}], rules=True)
    assert outputs(tuned.controller, [[0, 0]]) == pytest.approx([0], abs=1e-8)
    assert tuned.errors[0].tuned < tuned.errors[0].given


def test_a_sugeno_controller_is_made_monotone_and_moved_onto_a_pin():
    options = {"monotone": {"r": "rising"}, "pins": [{"e": 0.3, "r": 0.1, "u": 0.25}], "rules": True}
    tuned = tune(pd("sugeno"), ROWS[:, 0] - np.sin(3 * ROWS[:, 1]) / 3, **options).controller
    assert (outputs(tuned, ROWS + np.array([0, 0.05])) - outputs(tuned)).min() > -1e-9
    assert outputs(tuned, [[0.3, 0.1]]) == pytest.approx([0.25], abs=1e-8)


def test_a_controller_that_fits_already_comes_back_unchanged():
    result = tune(pd("mamdani"), outputs(pd("mamdani")))
    assert result.controller.inputs == pd("mamdani").inputs
    assert any("nothing better" in note for note in result.notes)


@pytest.mark.parametrize(
    ("start", "options", "cause"),
    [
        (pd("mamdani"), {"monotone": {"e": "rising"}}, "cannot be kept exactly monotone"),
        (pd("mamdani"), {"pins": [{"e": 0, "r": 0, "u": 0.3}]}, "cannot be moved onto one"),
        (pd("sugeno", partition([-1, -0.7, 0, 0.5, 1])), {"odd": True}, "no mirror image"),
        (pd("sugeno"), {"lock": ["e.huge"]}, 'cannot be "e.huge"'),
        (pd("sugeno"), {"terms": 3}, "--from keeps"),
    ],
)
def test_what_cannot_be_guaranteed_is_refused(start, options, cause):
    with pytest.raises(InputError, match=cause):
        tune(start, ROWS[:, 0], **options)


@pytest.mark.parametrize("seed", range(60))
def test_any_controller_keeps_its_interface_and_gets_no_worse(seed):
    given = random_controller(seed)
    low, high = np.array([each.range for each in given.inputs]).T
    shares = np.random.default_rng(seed).random((40, len(low)))
    rows = low + shares * (high - low)
    targets = [each.range[0] + each.span * shares.mean(axis=1) for each in given.outputs]
    table = dict(zip((each.name for each in (*given.inputs, *given.outputs)), (*rows.T, *targets), strict=True))
    result = fuzzyforge.tune(table, start=given, rules=seed % 2 == 0, population=6, generations=3)

    def misfit(controller):
        misses = carry_held(controller, evaluate(controller, rows)) - np.transpose(targets)
        return np.mean((misses / [each.span for each in result.controller.outputs]) ** 2)

    def interface(controller):
        fields = plan_interface(controller)
        return [field.as_json() for field in (*fields.inputs, *fields.outputs)]

    assert interface(result.controller) == interface(given)
    assert misfit(result.controller) <= misfit(given) * (1 + 1e-9)
    probes = low + np.random.default_rng(0).random((2000, len(low))) * (high - low)
    assert (evaluate(result.controller, probes).fired >= evaluate(given, probes).fired).all()
