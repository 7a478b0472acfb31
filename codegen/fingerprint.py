"""A digest of what a controller means, by which `verify` notices stale C.

Comments, the file's format, the names of terms, the order of rules and unused terms are no part of it.
"""

import hashlib
import json
from dataclasses import asdict, replace

from fuzzyforge.tuner.model import And, Condition, Controller, Is, Not, Output, Rule, RuleBlock, Term, Variable
from fuzzyforge.tuner.model.reach import reach


def fingerprint(controller: Controller) -> str:
    inputs, outputs = _terms(controller.inputs), _terms(controller.outputs)
    rules = [
        _text([_premise(rule, block, inputs), conclusion.hedges, outputs[conclusion.variable, conclusion.term]])
        + (block.implication if _is_mamdani(controller, conclusion.variable) else "")
        + conclusion.variable
        for rule, block in zip(controller.rules, controller.rule_blocks, strict=True)
        for conclusion in rule.conclusions
    ]
    meaning = [
        [(variable.name, variable.range, variable.valid) for variable in controller.inputs],
        [_output(controller, output) for output in controller.outputs],
        sorted(rules),
        controller.loop and asdict(controller.loop),
    ]
    return hashlib.sha256(_text(meaning).encode()).hexdigest()[:32]


def _text(value: object) -> str:
    return json.dumps(_rounded(value), sort_keys=True)


def _rounded(value: object) -> object:
    """Twelve digits, so that 1 and 1.0 agree, and a trip through another format changes nothing."""
    if isinstance(value, list | tuple):
        return [_rounded(each) for each in value]
    if isinstance(value, dict):
        return {key: _rounded(each) for key, each in value.items()}
    return f"{value + 0.0:.12g}" if isinstance(value, int | float) else value


def _terms(variables: tuple[Variable, ...]) -> dict[tuple[str, str], str]:
    return {(each.name, term.name): _text(_shape(term)) for each in variables for term in each.terms}


def _shape(term: Term) -> object:
    corners = None if term.is_consequent else term.corners
    return list(dict.fromkeys(corners)) if corners else [term.shape, term.parameters, term.height, term.complement]


def _premise(rule: Rule, block: RuleBlock, terms: dict[tuple[str, str], str]) -> object:
    def canonical(condition: Condition) -> str:
        if isinstance(condition, Is):
            return f"{condition.variable!r} {' '.join(condition.hedges)} {terms[condition.variable, condition.term]}"
        if isinstance(condition, Not):
            return f"not({canonical(condition.operand)})"
        operands = sorted(map(canonical, condition.operands))
        operator = f"and {block.conjunction}" if isinstance(condition, And) else f"or {block.disjunction}"
        return operands[0] if len(operands) == 1 else f"{operator}({', '.join(operands)})"

    return [canonical(rule.condition), rule.weight, block.threshold]


def _is_mamdani(controller: Controller, name: str) -> bool:
    return any(output.name == name and output.kind == "mamdani" for output in controller.outputs)


def _output(controller: Controller, output: Output) -> object:
    # `raw` implies a clamp, which means something only where the output could leave its range.
    clamps = output.clamp and reach(controller, replace(output, raw=None, clamp=False)) != output.range
    method = [output.kind, output.defuzzifier, output.aggregation, output.sampling and asdict(output.sampling)]
    return [output.name, output.range, method, output.resting_value, output.fault_value, output.hold, clamps]
