"""What the writers of other tools' formats share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats.assembly import DE_MORGAN, Spelling, distinct
from fuzzyforge.tuner.model import And, Condition, Controller, Is, Not, Or, RuleBlock, Term, Variable
from fuzzyforge.tuner.text import identifier

_V = TypeVar("_V", bound=Variable)


def cannot(what: str) -> InputError:
    return InputError(f"this format cannot express {what}")


def word_for(what: str, meaning: str | None, meanings: Mapping[str, str]) -> str:
    for word, known in meanings.items():
        if known == meaning:
            return word
    raise cannot(f'the {what} "{meaning}"')


def spelled(term: Term, shapes: Mapping[str, Spelling]) -> tuple[str, list[float]] | None:
    """The format's word for the term's shape, and its numbers in the format's order."""
    for word, (shape, places) in shapes.items():
        if shape == term.shape:
            order = [places.index(place) for place in range(len(places))] or range(len(term.parameters))
            return word, [term.parameters[index] for index in order]
    return None


def with_plain_names(
    controller: Controller, reserved: Callable[[str], bool], variable_name: Callable[[str], str] | None = None
) -> Controller:
    """Names become distinct words that are not reserved. `variable_name` gives variables a looser rule."""

    def plain(name: str) -> str:
        return f"{word}_" if reserved(word := identifier(name)) else word

    def renamed(variable: _V, name: str) -> _V:
        words = _distinct(map(plain, variable.term_index))
        terms = tuple(replace(term, name=word) for term, word in zip(variable.terms, words, strict=True))
        return replace(variable, name=name, terms=terms)

    names = _distinct((variable_name or plain)(each.name) for each in (*controller.inputs, *controller.outputs))
    inputs = {each.name: (each, renamed(each, names.pop(0))) for each in controller.inputs}
    outputs = {each.name: (each, renamed(each, names.pop(0))) for each in controller.outputs}

    def statement(old: Is, variables: Mapping[str, tuple[Variable, Variable]]) -> Is:
        before, after = variables[old.variable]
        return Is(after.name, after.terms[before.term_index[old.term]].name, old.hedges)

    def block(old: RuleBlock) -> RuleBlock:
        rules = (
            replace(
                rule,
                condition=map_statements(rule.condition, lambda each: statement(each, inputs)),
                conclusions=tuple(statement(each, outputs) for each in rule.conclusions),
            )
            for rule in old.rules
        )
        return replace(old, rules=tuple(rules), name=plain(old.name or "rules"))

    return Controller(
        name=plain(controller.name),
        inputs=tuple(new for _, new in inputs.values()),
        outputs=tuple(new for _, new in outputs.values()),
        blocks=tuple(map(block, controller.blocks)),
    )


def _distinct(names: Iterable[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        taken[distinct(name, taken)] = None
    return list(taken)


def map_statements(condition: Condition, change: Callable[[Is], Condition]) -> Condition:
    if isinstance(condition, Is):
        return change(condition)
    if isinstance(condition, Not):
        return Not(map_statements(condition.operand, change))
    return type(condition)(tuple(map_statements(each, change) for each in condition.operands))


def term_of(statement: Is, variables: Sequence[Variable]) -> Term:
    variable = next(each for each in variables if each.name == statement.variable)
    return variable.terms[variable.term_index[statement.term]]


def without_complements(condition: Condition, inputs: Sequence[Variable]) -> Condition:
    """An input term's complement becomes a "not" in the rule."""
    return map_statements(
        condition, lambda each: replace(each, hedges=each.hedges + ("not",) * term_of(each, inputs).complement)
    )


def without_not(condition: Condition, block: RuleBlock, negated: bool = False) -> Condition:
    """Moves each NOT onto the statements under it, by De Morgan's laws, and opens needless brackets."""
    if isinstance(condition, Is):
        hedges = ("not",) * negated + condition.hedges
        return replace(condition, hedges=hedges[2:] if hedges[:2] == ("not", "not") else hedges)
    if isinstance(condition, Not):
        return without_not(condition.operand, block, not negated)
    if negated and len(condition.operands) > 1 and DE_MORGAN[block.conjunction] != block.disjunction:
        raise cannot(f'"not ({condition})" with AND as {block.conjunction} and OR as {block.disjunction}')
    kind = And if isinstance(condition, And) != negated else Or
    parts = [without_not(each, block, negated) for each in condition.operands]
    flat = tuple(each for part in parts for each in (part.operands if isinstance(part, kind) else (part,)))
    return flat[0] if len(flat) == 1 else kind(flat)


def uses(condition: Condition, kind: type[And] | type[Or]) -> bool:
    if isinstance(condition, Is | Not):
        return isinstance(condition, Not) and uses(condition.operand, kind)
    is_own = isinstance(condition, kind) and len(condition.operands) > 1
    return is_own or any(uses(each, kind) for each in condition.operands)


def condition_text(condition: Condition, anything: Callable[[bool], str], case: Callable[[str], str] = str) -> str:
    """`anything` spells a condition that is always true, or never. `case` spells the keywords."""
    if isinstance(condition, Is):
        return " ".join([condition.variable, *map(case, ("is", *condition.hedges)), condition.term])
    if isinstance(condition, Not):
        return f"{case('not')} ({condition_text(condition.operand, anything, case)})"
    texts = [
        ("({})" if isinstance(each, And | Or) else "{}").format(condition_text(each, anything, case))
        for each in condition.operands
    ]
    is_and = isinstance(condition, And)
    return case(" and " if is_and else " or ").join(texts) or anything(is_and)
