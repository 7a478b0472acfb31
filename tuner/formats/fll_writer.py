"""Writes the FuzzyLite Language."""

from dataclasses import replace

from fuzzyforge.tuner.formats import fll_words as words
from fuzzyforge.tuner.formats.centroid import with_singletons
from fuzzyforge.tuner.formats.exporting import (
    cannot,
    condition_text,
    spelled,
    with_plain_names,
    without_complements,
    without_not,
    word_for,
)
from fuzzyforge.tuner.formats.source import number_text
from fuzzyforge.tuner.model import Controller, Input, Output, Rule, RuleBlock, Term, Variable
from fuzzyforge.tuner.model.wording import GENERATED_MARK

# fuzzylite has no exact centroid, and this many samples come close.
_SAMPLES_FOR_EXACT = 10 * words.EXACT_SAMPLES


def fll_text(controller: Controller) -> str:
    controller = with_plain_names(with_singletons(controller), words.RESERVED.__contains__)
    lines = [f"# {GENERATED_MARK}.", f"Engine: {controller.name}"]
    for variable in controller.inputs:
        terms = [replace(term, complement=False) for term in variable.terms]
        lines += _variable_lines("InputVariable", variable, {"lock-range": "true"}, terms)
    for output in controller.outputs:
        terms = [_output_term(term, output) for term in output.terms]
        lines += _variable_lines("OutputVariable", output, _output_settings(output), terms)
    for block in controller.blocks:
        lines += _block_lines(block, controller.inputs)
    return "\n".join(lines) + "\n"


def _variable_lines(heading: str, variable: Variable, settings: dict[str, str], terms: list[Term]) -> list[str]:
    settings = {"enabled": "true", "range": " ".join(map(number_text, variable.range)), **settings}
    lines = [f"{heading}: {variable.name}", *(f"  {key}: {value}" for key, value in settings.items())]
    return lines + [f"  term: {term.name} {_term_text(term)}" for term in terms]


def _output_settings(output: Output) -> dict[str, str]:
    count = output.sampling.count if output.sampling else _SAMPLES_FOR_EXACT
    detail = {"mamdani": count, "sugeno": "TakagiSugeno", "tsukamoto": "Tsukamoto"}[output.kind]
    return {
        "lock-range": str(output.clamp).lower(),
        "aggregation": word_for("aggregation", output.aggregation, words.DISJUNCTIONS)
        if output.aggregation
        else "none",
        "defuzzifier": f"{word_for('defuzzifier', output.defuzzifier, words.DEFUZZIFIERS)} {detail}",
        "default": number_text(output.resting_value),
        "lock-previous": str(output.hold).lower(),
    }


def _output_term(term: Term, output: Output) -> Term:
    if output.kind == "tsukamoto" and (ramp := term.as_ramp(*output.range)):
        return Term(term.name, "ramp", ramp)
    if term.complement and not term.corners:
        raise cannot(f'the complement of the {term.shape} "{term.name}" in output "{output.name}"')
    return _as_points(term) if term.complement else term


def _as_points(term: Term) -> Term:
    return Term(term.name, "points", tuple(value for corner in term.corners or () for value in corner))


def _term_text(term: Term) -> str:
    if term.shape == "singleton":
        term = replace(term, shape="triangle", parameters=term.parameters * 3)
    if (found := spelled(term, words.SHAPES)) is None:
        raise cannot(f'the {term.shape} "{term.name}"')
    word, numbers = found
    return " ".join([word, *map(number_text, numbers + [term.height] * (term.height != 1))])


def _block_lines(block: RuleBlock, inputs: tuple[Input, ...]) -> list[str]:
    is_general = block.threshold <= words.THRESHOLD
    return [
        f"RuleBlock: {block.name}",
        "  enabled: true",
        f"  conjunction: {word_for('AND', block.conjunction, words.CONJUNCTIONS)}",
        f"  disjunction: {word_for('OR', block.disjunction, words.DISJUNCTIONS)}",
        f"  implication: {word_for('implication', block.implication, words.CONJUNCTIONS)}",
        f"  activation: {'General' if is_general else f'Threshold >= {number_text(block.threshold)}'}",
        *(f"  rule: {text}" for rule in block.rules for text in _rule_texts(rule, block, inputs)),
    ]


def _rule_texts(rule: Rule, block: RuleBlock, inputs: tuple[Input, ...]) -> list[str]:
    def anything(is_true: bool) -> str:
        return f"{inputs[0].name} is {'any' if is_true else 'not any'}"

    condition = condition_text(without_not(without_complements(rule.condition, inputs), block), anything)
    conclusions = [condition_text(each, anything) for each in rule.conclusions]
    # fuzzylite carries a conclusion's hedges on to the next, so hedged conclusions get a rule each.
    if not any(each.hedges for each in rule.conclusions):
        conclusions = [" and ".join(conclusions)]
    weight = "" if rule.weight == 1 else f" with {number_text(rule.weight)}"
    return [f"if {condition} then {each}{weight}" for each in conclusions]
