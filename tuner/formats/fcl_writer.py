"""Writes Fuzzy Control Language, in the dialect that jFuzzyLogic loads."""

from dataclasses import replace
from itertools import groupby

from fuzzyforge.tuner.formats import fcl_words as words
from fuzzyforge.tuner.formats import fll_words
from fuzzyforge.tuner.formats.assembly import DE_MORGAN, distinct
from fuzzyforge.tuner.formats.centroid import merge_equal_singletons, with_singletons
from fuzzyforge.tuner.formats.exporting import (
    cannot,
    condition_text,
    map_statements,
    spelled,
    uses,
    with_plain_names,
    without_complements,
    word_for,
)
from fuzzyforge.tuner.formats.source import number_text
from fuzzyforge.tuner.model import And, Controller, Is, Or, Output, Rule, RuleBlock, Term, Variable
from fuzzyforge.tuner.model.wording import GENERATED_MARK


def fcl_text(controller: Controller) -> str:
    controller = with_plain_names(with_singletons(controller), lambda word: word.lower() in words.RESERVED)
    lines = [f"(* {GENERATED_MARK}. *)", f"FUNCTION_BLOCK {controller.name}"]
    lines += _block("VAR_INPUT", [f"{each.name} : REAL; {_range(each)}" for each in controller.inputs], "VAR")
    lines += _block("VAR_OUTPUT", [f"{each.name} : REAL;" for each in controller.outputs], "VAR")
    for variable in controller.inputs:
        terms = [_term_line(replace(term, complement=False), variable) for term in variable.terms]
        lines += _block(f"FUZZIFY {variable.name}", terms, "FUZZIFY")
    for output in controller.outputs:
        if output.aggregation != "sum" and merge_equal_singletons(controller, output) != controller:
            raise cannot(f'two singletons of "{output.name}" that stand at one place and accumulate apart')
        lines += _block(f"DEFUZZIFY {output.name}", _output_lines(output), "DEFUZZIFY")
    names: list[str] = []
    for block in controller.blocks:
        # ACCU belongs to the rule block, so outputs that differ in it need a block each.
        for aggregation in dict.fromkeys(output.aggregation or "sum" for output in controller.outputs):
            if body := _rule_lines(controller, block, aggregation):
                names.append(distinct(block.name, names))
                lines += _block(f"RULEBLOCK {names[-1]}", body, "RULEBLOCK")
    return "\n".join([*lines, "", "END_FUNCTION_BLOCK"]) + "\n"


def _block(heading: str, body: list[str], ending: str) -> list[str]:
    return ["", heading, *(f"    {line}" for line in body), f"END_{ending}"]


def _range(variable: Variable) -> str:
    return f"RANGE := ({' .. '.join(map(number_text, variable.range))});"


def _output_lines(output: Output) -> list[str]:
    if output.kind == "tsukamoto":
        raise cannot(f'Tsukamoto output "{output.name}"; .fll can')
    return [
        *(_term_line(term, output) for term in output.terms),
        f"METHOD : {word_for('defuzzifier', output.defuzzifier, words.DEFUZZIFIERS)};",
        f"DEFAULT := {'NC' if output.hold else number_text(output.resting_value)};",
        _range(output),
    ]


def _term_line(term: Term, variable: Variable) -> str:
    is_plain = term.height == 1 and not term.complement
    is_constant = term.is_consequent and not any(term.parameters[:-1])
    if is_constant or (term.shape == "singleton" and is_plain and not isinstance(variable, Output)):
        text = number_text(term.parameters[-1])
    elif not term.is_consequent and term.corners:
        text = " ".join(f"({number_text(x)}, {number_text(degree)})" for x, degree in _points(term, variable))
    elif is_plain and not words.dips_below_zero(term) and (found := spelled(term, words.SHAPES)):
        text = " ".join([found[0], *map(number_text, found[1])])
    else:
        sort = f"{'scaled or negated ' * (not is_plain)}{term.shape}"
        raise cannot(f'term "{term.name}" of "{variable.name}", which is a {sort} term')
    return f"TERM {term.name} := {text};"


def _points(term: Term, variable: Variable) -> list[tuple[float, float]]:
    """A list holds its end values, so a vertical edge at an end of the range needs no foot."""
    points = [point for point, _ in groupby(term.corners or ())]
    low, high = variable.range
    if len(points) > 2 and points[0][0] == points[1][0] <= low and points[0][1] < points[1][1]:
        del points[0]
    if len(points) > 2 and points[-1][0] == points[-2][0] >= high and points[-1][1] < points[-2][1]:
        del points[-1]
    return points


def _rule_lines(controller: Controller, block: RuleBlock, aggregation: str) -> list[str]:
    outputs = {output.name for output in controller.outputs if (output.aggregation or "sum") == aggregation}
    rules = [
        replace(rule, conclusions=conclusions)
        for rule in block.rules
        if (conclusions := tuple(each for each in rule.conclusions if each.variable in outputs))
    ]
    if block.threshold > fll_words.THRESHOLD:
        raise cannot("a firing threshold; .fll can")
    if not rules:
        return []
    return [
        _operator_line(block, rules),
        f"ACT : {word_for('implication', block.implication, words.IMPLICATIONS)};",
        f"ACCU : {word_for('aggregation', aggregation, words.AGGREGATIONS)};",
        *(f"RULE {number} : {_rule_text(controller, rule)};" for number, rule in enumerate(rules, 1)),
    ]


def _operator_line(block: RuleBlock, rules: list[Rule]) -> str:
    has_and, has_or = (any(uses(rule.condition, kind) for rule in rules) for kind in (And, Or))
    if has_and and has_or and DE_MORGAN[block.conjunction] != block.disjunction:
        raise cannot(f"AND as {block.conjunction} beside OR as {block.disjunction}, which are not a De Morgan pair")
    if has_or and not has_and:
        return f"OR : {word_for('OR', block.disjunction, words.DISJUNCTIONS)};"
    return f"AND : {word_for('AND', block.conjunction, words.CONJUNCTIONS)};"


def _rule_text(controller: Controller, rule: Rule) -> str:
    def anything(_: bool) -> str:
        raise cannot(f'the rule "{rule}", whose condition names no input')

    def plain(statement: Is) -> Is:
        if set(statement.hedges) - {"not"} or any(each.hedges for each in rule.conclusions):
            raise cannot(f'the hedge in the rule "{rule}"; .fll can')
        return replace(statement, hedges=("not",) * (len(statement.hedges) % 2))

    condition = map_statements(without_complements(rule.condition, controller.inputs), plain)
    conclusions = ", ".join(condition_text(each, anything, str.upper) for each in rule.conclusions)
    weight = "" if rule.weight == 1 else f" WITH {number_text(rule.weight)}"
    return f"IF {condition_text(condition, anything, str.upper)} THEN {conclusions}{weight}"
