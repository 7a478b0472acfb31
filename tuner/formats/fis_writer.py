"""Writes MATLAB's .fis, in a form that Octave and fuzzylite load too."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from fuzzyforge.tuner.formats import fis_words as words
from fuzzyforge.tuner.formats import fll_words
from fuzzyforge.tuner.formats.assembly import check_limit
from fuzzyforge.tuner.formats.exporting import (
    cannot,
    spelled,
    term_of,
    uses,
    with_plain_names,
    without_complements,
    without_not,
    word_for,
)
from fuzzyforge.tuner.formats.source import number_text
from fuzzyforge.tuner.model import And, Condition, Controller, Is, Or, Output, Rule, RuleBlock, Term, Variable
from fuzzyforge.tuner.model.wording import GENERATED_MARK
from fuzzyforge.tuner.text import identifier


def fis_text(controller: Controller) -> str:
    controller = with_plain_names(controller, fll_words.RESERVED.__contains__, _variable_name)
    for output in controller.outputs:
        _check_output(controller, output)
    controller = replace(controller, blocks=tuple(_plain_rules(controller, block) for block in controller.blocks))
    rules = [_rule_text(controller, rule) for rule in controller.rules]
    kind = _the_one("kind", (output.kind for output in controller.outputs), "")
    lines = [f"% {GENERATED_MARK}.", "[System]", f"Name='{controller.name}'", f"Type='{kind}'", "Version=2.0"]
    lines += [f"NumInputs={len(controller.inputs)}", f"NumOutputs={len(controller.outputs)}", f"NumRules={len(rules)}"]
    lines += [f"{key}='{word}'" for key, word in _methods(controller).items()]
    for heading, variables in (("Input", controller.inputs), ("Output", controller.outputs)):
        for number, variable in enumerate(variables, 1):
            lines += ["", f"[{heading}{number}]", f"Name='{variable.name}'", f"Range={_list(variable.range)}"]
            lines += [f"NumMFs={len(variable.terms)}"]
            lines += [f"MF{place}={_term_text(term, variable)}" for place, term in enumerate(variable.terms, 1)]
    return "\n".join([*lines, "", "[Rules]", *rules]) + "\n"


def _variable_name(name: str) -> str:
    return name if re.fullmatch(r"[^\W\d][\w*-]*", name) and name not in fll_words.RESERVED else identifier(name)


def _check_output(controller: Controller, output: Output) -> None:
    conclusions = controller.conclusions(output)
    if output.kind == "tsukamoto":
        raise cannot(f'Tsukamoto output "{output.name}"; .fll can')
    if output.hold:
        raise cannot(f'output "{output.name}" holding its value where no rule fires; .fll and .fcl can')
    if output.kind == "sugeno" and len(conclusions) < len(controller.rules):
        raise cannot(f'a rule that omits Sugeno output "{output.name}", which MATLAB would count as 0')
    is_shared = max(Counter(each.term for each in conclusions.values()).values(), default=0) > 1
    if output.kind == "sugeno" and is_shared and output.aggregation not in (None, "sum"):
        raise cannot(f'rules that share a term of Sugeno output "{output.name}" being merged by {output.aggregation}')


def _the_one(what: str, values: Iterable[str | None], usual: str) -> str | None:
    found = list(dict.fromkeys(values))
    if len(found) > 1:
        raise cannot(f"more than one {what} ({', '.join(map(str, found))})")
    return found[0] if found else usual


def _methods(controller: Controller) -> dict[str, str]:
    def method(what: str, values: Iterable[str | None], meanings: Mapping[str, str]) -> str:
        return word_for(what, _the_one(what, values, next(iter(meanings.values()))), meanings)

    ruled = [(rule.condition, block) for block in controller.blocks for rule in block.rules]
    if any(block.threshold > fll_words.THRESHOLD for block in controller.blocks):
        raise cannot("a firing threshold; .fll can")
    is_mamdani, outputs = controller.kind == "mamdani", controller.outputs
    defuzzifiers = words.SHAPE_DEFUZZIFIERS | words.WEIGHTED_DEFUZZIFIERS
    return {
        "AndMethod": method("AND", (block.conjunction for each, block in ruled if uses(each, And)), words.CONJUNCTIONS),
        "OrMethod": method("OR", (block.disjunction for each, block in ruled if uses(each, Or)), words.DISJUNCTIONS),
        "ImpMethod": method(
            "implication", (block.implication if is_mamdani else "product" for _, block in ruled), words.CONJUNCTIONS
        ),
        "AggMethod": method(
            "aggregation", (each.aggregation if is_mamdani else "sum" for each in outputs), words.AGGREGATIONS
        ),
        "DefuzzMethod": method("defuzzifier", (each.defuzzifier for each in outputs), defuzzifiers),
    }


def _list(numbers: Iterable[float]) -> str:
    return f"[{' '.join(map(number_text, numbers))}]"


def _term_text(term: Term, variable: Variable) -> str:
    plain = replace(term, complement=False)
    if not term.is_consequent and (corners := plain.as_trapezoid(*variable.range)):
        plain = _straight(plain, corners, variable)
    if plain.height != 1 or (found := spelled(plain, words.SHAPES)) is None:
        height = f" of height {term.height:g}" * (term.height != 1)
        raise cannot(f'term "{term.name}" of "{variable.name}", which is a {term.shape} term{height}')
    return f"'{term.name}':'{found[0]}',{_list(found[1])}"


def _straight(term: Term, corners: tuple[float, float, float, float], variable: Variable) -> Term:
    """Octave takes no vertical edge, so one at an end of the range leans outwards, where it changes nothing."""
    own = term.parameters
    a, b, c, d = (*own[:2], *own[-2:]) if term.shape in ("triangle", "trapezoid") else corners
    if a < d:
        a -= variable.span * (a == b <= variable.range[0])
        d += variable.span * (c == d >= variable.range[1])
    return Term(term.name, "triangle", (a, b, d)) if b == c else Term(term.name, "trapezoid", (a, b, c, d))


def _plain_rules(controller: Controller, block: RuleBlock) -> RuleBlock:
    """Where both OR and the aggregation are max, a rule that is too involved becomes one for each alternative."""
    can_split = block.disjunction == "max" and all(
        (output.kind, output.aggregation) == ("mamdani", "max") for output in controller.outputs
    )
    rules: list[Rule] = []
    for rule in block.rules:
        condition = without_not(without_complements(rule.condition, controller.inputs), block)
        options = _alternatives(condition) if can_split and _by_input(condition) is None else [condition]
        rules += [replace(rule, condition=each) for each in options]
        check_limit("rules", len(rules))
    return replace(block, rules=tuple(rules))


def _alternatives(condition: Condition) -> list[Condition]:
    if isinstance(condition, Or):
        return [each for operand in condition.operands for each in _alternatives(operand)]
    found: list[Condition] = [And(())]
    for options in map(_alternatives, condition.operands) if isinstance(condition, And) else [[condition]]:
        check_limit("rules", len(found) * len(options))
        found = [And((*_operands(left), *_operands(right))) for left in found for right in options]
    return found


def _operands(condition: Condition) -> tuple[Condition, ...]:
    return condition.operands if isinstance(condition, And | Or) else (condition,)


def _by_input(condition: Condition) -> dict[str, Is] | None:
    """None unless a row of numbers can say it."""
    operands = _operands(condition)
    stated = {each.variable: each for each in operands if isinstance(each, Is) and set(each.hedges) <= {"not"}}
    return stated if len(stated) == len(operands) else None


def _rule_text(controller: Controller, rule: Rule) -> str:
    stated = _by_input(rule.condition)
    if stated is None or any(each.hedges for each in rule.conclusions):
        raise cannot(f'the rule "{rule}": a .fis rule is one AND or one OR over distinct inputs, with no hedge but NOT')
    concluded = {
        each.variable: replace(each, hedges=("not",) * term_of(each, controller.outputs).complement)
        for each in rule.conclusions
    }
    before, after = _numbers(controller.inputs, stated), _numbers(controller.outputs, concluded)
    return f"{before}, {after} ({number_text(rule.weight)}) : {2 if isinstance(rule.condition, Or) else 1}"


def _numbers(variables: Iterable[Variable], statements: Mapping[str, Is]) -> str:
    numbers = (
        (each.term_index[found.term] + 1) * (-1) ** len(found.hedges) if (found := statements.get(each.name)) else 0
        for each in variables
    )
    return " ".join(map(str, numbers))
