"""Conflicting, duplicate and dead rules, and terms that no rule names."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from fuzzyforge.tuner.findings.coverage import Coverage
from fuzzyforge.tuner.findings.finding import Finding, listed
from fuzzyforge.tuner.model import And, Condition, Controller, Is, Not, Variable
from fuzzyforge.tuner.model.rules import propositions, spell


def rule_findings(coverage: Coverage) -> Iterator[Finding]:
    controller, dead = coverage.controller, _causes_of_death(coverage)
    twins: dict[Hashable, list[int]] = defaultdict(list)
    for index, rule in enumerate(controller.rules):
        if index not in dead:
            twins[_meaning(rule.condition)].append(index)
    repeated = [finding for rules in twins.values() if len(rules) > 1 for finding in _repeats(controller, rules)]
    yield from sorted(repeated, key=lambda finding: finding.kind)
    for index, cause in dead.items():
        yield Finding("dead", f"rule {index + 1} {cause}: {controller.rules[index]}", {"rules": [index + 1]})
    yield from _unused(controller)


def _causes_of_death(coverage: Coverage) -> dict[int, str]:
    controller, driving = coverage.controller, set().union(*coverage.drivers)
    causes = {}
    for index, (rule, block) in enumerate(zip(controller.rules, controller.rule_blocks, strict=True)):
        if rule.weight == 0 or rule.weight < block.threshold:
            causes[index] = f"never fires, since its weight is {rule.weight:g}"
        elif not coverage.boxes[index]:
            causes[index] = "never fires, since no input in range meets its condition"
        elif index not in driving:
            causes[index] = "has no effect, since its output term has no area that the defuzzifier sees"
    return causes


def _meaning(condition: Condition) -> Hashable:
    """Equal for conditions that differ only in the order of their parts."""
    if isinstance(condition, Is):
        return condition
    if isinstance(condition, Not):
        inner = condition.operand
        return replace(inner, hedges=("not", *inner.hedges)) if isinstance(inner, Is) else ("not", _meaning(inner))
    parts = frozenset(map(_meaning, condition.operands))
    return next(iter(parts)) if len(parts) == 1 else (isinstance(condition, And), parts)


def _repeats(controller: Controller, twins: list[int]) -> Iterator[Finding]:
    """What is wrong with rules that share a condition. Those that set different outputs are fine."""
    outputs = {output.name: output for output in controller.outputs}
    # Per output, the rules behind each thing that is said of it. Equal terms of different names say the same.
    said: dict[str, dict[Hashable, list[tuple[int, Is]]]] = defaultdict(lambda: defaultdict(list))
    for index in twins:
        for each in controller.rules[index].conclusions:
            output = outputs[each.variable]
            term = replace(output.terms[output.term_index[each.term]], name="")
            said[each.variable][term, each.hedges].append((index + 1, each))
    condition = controller.rules[twins[0]].condition
    duplicates: dict[tuple[int, ...], list[str]] = defaultdict(list)
    conflicts: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for opinions in said.values():
        for holders in opinions.values():
            if len(holders) > 1:
                duplicates[tuple(number for number, _ in holders)].append(str(holders[0][1]))
        if len(opinions) > 1:
            numbers = tuple(sorted(number for holders in opinions.values() for number, _ in holders))
            conflicts[numbers].append(listed([holders[0][1] for holders in opinions.values()], 3, "or"))
    for numbers, claims in conflicts.items():
        message = f"rules {listed(numbers)} disagree: if {condition} then {'; '.join(claims)}"
        yield Finding("conflict", message, {"rules": list(numbers)})
    for numbers, claims in duplicates.items():
        message = f"rules {listed(numbers)} say the same: if {condition} then {' and '.join(claims)}"
        yield Finding("duplicate", message, {"rules": list(numbers)})


def _unused(controller: Controller) -> Iterator[Finding]:
    asked = {(each.variable, each.term) for rule in controller.rules for each in propositions(rule.condition)}
    concluded = {(each.variable, each.term) for rule in controller.rules for each in rule.conclusions}
    sloped = {
        variable.name
        for output in controller.outputs
        for term in output.terms
        if term.shape == "linear" and (output.name, term.name) in concluded
        for variable, slope in zip(controller.inputs, term.parameters, strict=False)
        if slope
    }
    felt = sloped | {name for name, _ in asked}
    if idle := [variable.name for variable in controller.inputs if variable.name not in felt]:
        message = f"no rule depends on input{'s' * (len(idle) > 1)} {listed([*map(spell, idle)])}"
        yield Finding("unused", message, {"inputs": idle})
    for variable in controller.inputs:
        if variable.name in felt:
            yield from _unused_terms("input", variable, asked)
    for output in controller.outputs:
        yield from _unused_terms("output", output, concluded)


def _unused_terms(side: str, variable: Variable, used: set[tuple[str, str]]) -> Iterator[Finding]:
    if names := [term.name for term in variable.terms if (variable.name, term.name) not in used]:
        terms = f"term{'s' * (len(names) > 1)} {listed([*map(spell, names)])}"
        message = f"no rule uses {terms} of {side} {spell(variable.name)}"
        yield Finding("unused", message, {side: variable.name, "terms": names})
