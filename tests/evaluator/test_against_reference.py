"""The evaluator's short cuts against the definitions, worked one rule at a time on a fine grid."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from families import family
from random_controllers import random_controller, random_rows

from fuzzyforge.tuner.evaluator import CLAMPED, FAULT, NO_RULE, Evaluator, Variants, evaluate
from fuzzyforge.tuner.evaluator.logic import caps_strengths
from fuzzyforge.tuner.evaluator.patches import find_patches
from fuzzyforge.tuner.model import And, Is, Not
from fuzzyforge.tuner.model.operators import AGGREGATIONS, CONJUNCTIONS, DISJUNCTIONS, IMPLICATIONS, hedge
from fuzzyforge.tuner.model.reach import reach


def truth(condition, block, degrees):
    if isinstance(condition, Is):
        return float(hedge(condition.hedges, degrees[condition.variable, condition.term]))
    if isinstance(condition, Not):
        return max(1 - truth(condition.operand, block, degrees), 0)
    stops_at_one = block.disjunction == "sum" and block.conjunction in ("bounded", "einstein")
    disjunction = DISJUNCTIONS["bounded" if stops_at_one else block.disjunction]
    operator = CONJUNCTIONS[block.conjunction] if isinstance(condition, And) else disjunction
    truths = [truth(operand, block, degrees) for operand in condition.operands]
    return reduce(operator, truths) if truths else 1.0


def fired_terms(controller, output, x):
    degrees = {
        (variable.name, term.name): term.degree(np.float64(at))
        for variable, at in zip(controller.inputs, x, strict=True)
        for term in variable.terms
    }
    for index, conclusion in controller.conclusions(output).items():
        rule, block = controller.rules[index], controller.rule_blocks[index]
        strength = truth(rule.condition, block, degrees) * rule.weight
        if caps_strengths(controller, output):
            strength = min(strength, 1)
        if strength > 0 and strength >= block.threshold:
            strength = float(hedge(conclusion.hedges, min(strength, 1))) if conclusion.hedges else strength
            yield output.terms[output.term_index[conclusion.term]], strength, block


def naive_centroid(output, fired):
    low, high = output.range
    marks = [x for term in output.terms for x in term.landmarks]
    if output.sampling:
        places, widths = output.sampling.places(low, high), 1
        for mark in marks:
            places[abs(places - mark) < 1e-12 * output.span] = mark
    else:
        edges = np.unique(np.clip([*np.linspace(low, high, 20_001), *marks], low, high))
        places, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    implied = [IMPLICATIONS[block.implication](term.degree(places), strength) for term, strength, block in fired]
    shape = reduce(AGGREGATIONS[output.aggregation], implied, 0 * places) * widths
    return shape @ places / shape.sum() if shape.any() else None


def naive_weighted(output, fired, x):
    pairs = [(term, strength) for term, strength, _ in fired if strength > 0]
    if output.aggregation:
        merged = {term: [strength for other, strength in pairs if other is term] for term, _ in pairs}
        pairs = [(term, reduce(AGGREGATIONS[output.aggregation], each, 0.0)) for term, each in merged.items()]
    total = 0
    for term, strength in pairs:
        if term.is_consequent:
            total += strength * (term.parameters[-1] + sum(map(np.multiply, term.parameters[:-1], x)))
        else:
            total += strength * term.inverse(np.float64(min(strength, 1)), *output.range)
    divisor = 1 if output.defuzzifier == "weighted_sum" else sum(strength for _, strength in pairs)
    return total / divisor if pairs else None


def naive(controller, row):
    x = [np.clip(at, *variable.range) for at, variable in zip(row, controller.inputs, strict=True)]
    flags = CLAMPED * (x != list(row))
    for at, variable in zip(row, controller.inputs, strict=True):
        if variable.valid and not variable.valid[0] <= at <= variable.valid[1]:
            return [output.fault_value for output in controller.outputs], flags | FAULT
    values = []
    for output in controller.outputs:
        fired = fired_terms(controller, output, x)
        value = naive_centroid(output, fired) if output.kind == "mamdani" else naive_weighted(output, fired, x)
        if value is None:
            value, flags = output.resting_value, flags | NO_RULE
        values.append(np.clip(value, *reach(controller, output)))
    return values, flags


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize("seed", range(90))
def test_evaluator_follows_the_definitions(seed, plain):
    controller = random_controller(seed, plain=plain)
    centroids = [replace(each, defuzzifier="") if each.kind == "mamdani" else each for each in controller.outputs]
    controller = replace(controller, outputs=tuple(centroids))
    rows = random_rows(controller, 15, seed)
    result = evaluate(controller, rows)
    values, flags = zip(*(naive(controller, row) for row in rows), strict=True)
    assert result.flags.tolist() == list(flags)
    for output, got, expected in zip(controller.outputs, result.outputs.T, np.transpose(values), strict=True):
        is_integral = output.kind == "mamdani" and output.sampling is None
        assert got == pytest.approx(expected, rel=0, abs=output.span * (2e-5 if is_integral else 1e-9))


def stretched(variable, power):
    """The same terms on a warped axis, which keeps partitions strict and right angles right."""
    low, high = variable.range

    def moved(term):
        if term.is_consequent:
            return tuple(value * power for value in term.parameters)
        return tuple(
            low + variable.span * ((value - low) / variable.span) ** power
            if role == "position" and low < value < high and power != 1
            else value
            for value, role in zip(term.parameters, term.roles, strict=True)
        )

    return replace(variable, terms=tuple(replace(term, parameters=moved(term)) for term in variable.terms))


def with_other_conclusions(controller, shift):
    def shifted(conclusion):
        output = next(each for each in controller.outputs if each.name == conclusion.variable)
        return replace(
            conclusion, term=output.terms[(output.term_index[conclusion.term] + shift) % len(output.terms)].name
        )

    def changed(block):
        return replace(
            block, rules=tuple(replace(r, conclusions=tuple(map(shifted, r.conclusions))) for r in block.rules)
        )

    return replace(controller, blocks=tuple(map(changed, controller.blocks)))


def parameter_tables(variables):
    return [np.array([each.terms[term].parameters for each in variables]) for term in range(len(variables[0].terms))]


def conclusion_row(controller, output):
    terms = {index: output.term_index[each.term] for index, each in controller.conclusions(output).items()}
    return [terms.get(index, -1) for index in range(len(controller.rules))]


@pytest.mark.parametrize("plain", [True, False])
@pytest.mark.parametrize("seed", range(48))
def test_a_population_equals_its_members(seed, plain):
    base = random_controller(seed, plain=plain)
    varied_inputs = range(0, len(base.inputs), 1 + seed % 3 // 2) if seed & 1 else []
    varied_outputs = range(len(base.outputs)) if seed & 2 else []
    members = [
        replace(
            with_other_conclusions(base, shift if seed & 4 else 0),
            inputs=tuple(stretched(v, power if i in varied_inputs else 1) for i, v in enumerate(base.inputs)),
            outputs=tuple(stretched(v, power if i in varied_outputs else 1) for i, v in enumerate(base.outputs)),
        )
        for shift, power in enumerate([1, 0.7, 1.6])
    ]
    variants = Variants(
        len(members),
        {axis: parameter_tables([each.inputs[axis] for each in members]) for axis in varied_inputs},
        {index: parameter_tables([each.outputs[index] for each in members]) for index in varied_outputs},
        {
            index: np.array([conclusion_row(each, output) for each in members])
            for index, output in enumerate(base.outputs)
            if seed & 4
        },
    )
    rows = np.stack([random_rows(base, 40, seed + own * bool(seed & 8)) for own in range(len(members))])
    together = Evaluator(base, variants)(rows if seed & 8 else rows[0])
    spans = np.array([output.span for output in base.outputs])
    for index, member in enumerate(members):
        alone = evaluate(member, rows[index])
        assert together.flags[index].tolist() == alone.flags.tolist()
        # A population shares the samples that stand in for an integral with no closed form.
        assert together.outputs[index] / spans == pytest.approx(
            alone.outputs / spans, rel=0, abs=1e-9 if plain else 5e-4
        )


def assert_length_makes_no_difference(controller, count):
    rows = random_rows(controller, count)
    rows[7, 0] = np.nan
    long = evaluate(controller, rows)
    parts = [evaluate(controller, rows[start : start + 500]) for start in range(0, 3000, 500)]
    assert long.flags[:3000].tolist() == np.concatenate([part.flags for part in parts]).tolist()
    assert long.fired[:3000].tolist() == np.concatenate([part.fired for part in parts]).tolist()
    difference = long.outputs[:3000] - np.concatenate([part.outputs for part in parts])
    assert np.abs(difference / [output.span for output in controller.outputs]).max() < 1e-10


@pytest.mark.parametrize("seed", range(40))
def test_rows_sorted_by_cell_give_what_short_tables_give(seed):
    assert_length_makes_no_difference(random_controller(seed, inputs=1 + seed % 2), 60_000)


@pytest.mark.parametrize("threshold", [0, 1e-3])
@pytest.mark.parametrize("inputs", [1, 2, 3])
@pytest.mark.parametrize("kind", ["mamdani", "sugeno"])
def test_patches_give_what_the_stages_give(kind, inputs, threshold):
    controller = family(3, inputs, kind=kind, outputs=2, seed=inputs)
    controller = replace(controller, blocks=(replace(controller.blocks[0], threshold=threshold),))
    assert find_patches(controller, 140_000, Evaluator(controller)._defuzzified) is not None
    assert_length_makes_no_difference(controller, 140_000)
