"""Rules as sentences, which .toml, .fll and .fcl files share."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats.source import MAX_LINE, parse_number
from fuzzyforge.tuner.model import And, Condition, Input, Is, Not, Or, Output, Rule, Variable
from fuzzyforge.tuner.text import excerpt

MAX_BRACKETS = 32
_TOO_DEEP = f"the rule has more than the limit of {MAX_BRACKETS} levels of brackets"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
# The lexer goes by context, so the word after "is" is a name even when it is spelled like a keyword.
_GRAMMAR = rf"""
    start: "if"i chain "then"i conclusions ["with"i WORD]
    chain: operand ((AND | OR) operand)*
    ?operand: atom | "not"i atom -> negation
    ?atom: statement | "(" chain ")" | "any"i -> always
    conclusions: conclusion ((AND | ",") conclusion)*
    ?conclusion: statement | "(" conclusions ")"
    statement: (WORD | QUOTED) "is"i (WORD | QUOTED)+
    AND: "and"i
    OR: "or"i
    WORD: /[^\s(),"]+/
    QUOTED: /{_QUOTED}/
    %ignore /\s+/
"""


def _name(token: Token) -> str:
    try:
        return str(json.loads(token) if token.type == "QUOTED" else token)
    except ValueError:
        raise InputError(f"the quoted name {excerpt(token[1:-1])} has a bad escape") from None


def _either(groups: list[list[Condition]]) -> Condition:
    options = [And(tuple(group)) if len(group) > 1 else group[0] for group in groups]
    return Or(tuple(options)) if len(options) > 1 else options[0]


def _depth(condition: Condition) -> int:
    if isinstance(condition, Is):
        return 0
    return 1 + max(map(_depth, [condition.operand] if isinstance(condition, Not) else condition.operands), default=0)


class _Builder(Transformer[Token, Any]):
    def __init__(self, in_order: bool) -> None:
        super().__init__()
        self._in_order = in_order

    def statement(self, words: list[Token]) -> Is:
        return Is(_name(words[0]), _name(words[-1]), tuple(word.lower() for word in words[1:-1]))

    def always(self, _: list[Token]) -> And:
        return And(())

    def negation(self, operands: list[Condition]) -> Not:
        return Not(operands[0])

    def chain(self, parts: list[Any]) -> Condition:
        groups: list[list[Condition]] = [[parts[0]]]
        for joint, operand in zip(parts[1::2], parts[2::2], strict=True):
            if joint.type == "OR":
                groups.append([])
            elif self._in_order and len(groups) > 1:
                groups = [[_either(groups)]]
                if _depth(groups[0][0]) > MAX_BRACKETS:
                    raise InputError(_TOO_DEEP)
            groups[-1].append(operand)
        return _either(groups)

    def conclusions(self, parts: list[Is | list[Is]]) -> list[Is]:
        flat = (each for part in parts for each in (part if isinstance(part, list) else [part]))
        return [each for each in flat if isinstance(each, Is)]

    def start(self, parts: list[Any]) -> list[Any]:
        return parts


@cache
def _parser(in_order: bool) -> Lark:
    return Lark(_GRAMMAR, parser="lalr", transformer=_Builder(in_order))


def parse_rule(text: str, inputs: Sequence[Input], outputs: Sequence[Output], in_order: bool = False) -> Rule:
    """The rule, with every name checked and spelled as it was declared.

    AND binds before OR, unless `in_order` has them taken from left to right.
    """
    condition, conclusions, weight = _parse(text, in_order)
    return Rule(
        _resolved(condition, inputs, outputs),
        tuple(_declared(each, outputs, "output") for each in conclusions),
        1.0 if weight is None else parse_number(weight),
    )


def with_carried_hedges(rule: Rule) -> Rule:
    """In fuzzylite a conclusion's hedges also apply to the conclusions after it."""
    conclusions = list(rule.conclusions[:1])
    for each in rule.conclusions[1:]:
        conclusions.append(replace(each, hedges=each.hedges + conclusions[-1].hedges))
    return replace(rule, conclusions=tuple(conclusions))


# A program that passes the same path again and again need not pay for its rules each time.
@lru_cache(maxsize=4096)
def _parse(text: str, in_order: bool) -> Any:
    if len(text) > MAX_LINE:
        raise InputError(f"the rule is longer than the limit of {MAX_LINE:,} characters")
    brackets = re.findall("[()]", re.sub(_QUOTED, "", text))
    if max(accumulate(1 if each == "(" else -1 for each in brackets), default=0) > MAX_BRACKETS:
        raise InputError(_TOO_DEEP)
    try:
        return _parser(in_order).parse(text)
    except UnexpectedInput as error:
        has_ended = getattr(error, "token", None) == ""
        problem = "ends too soon" if has_ended else f"cannot be read from {excerpt(text[error.pos_in_stream :])}"
        raise InputError(f'the rule {problem}; write "if INPUT is TERM and ... then OUTPUT is TERM"') from None


def _resolved(condition: Condition, inputs: Sequence[Input], outputs: Sequence[Output]) -> Condition:
    if isinstance(condition, Not):
        return Not(_resolved(condition.operand, inputs, outputs))
    if not isinstance(condition, Is):
        return type(condition)(tuple(_resolved(each, inputs, outputs) for each in condition.operands))
    variable = next((each for each in inputs if each.name == condition.variable), None)
    if variable is None and any(each.name == condition.variable for each in outputs):
        raise InputError(f'the rule uses output "{condition.variable}" as an input, which is not supported')
    if variable and condition.term == "any" and "any" not in variable.term_index:
        # Every hedge but "not" keeps 0 and 1 as they are.
        return Not(And(())) if condition.hedges.count("not") % 2 else And(())
    return _declared(condition, inputs, "input")


def _declared(statement: Is, variables: Sequence[Variable], side: str) -> Is:
    by_name = {each.name: each for each in variables}
    variable = by_name[_spelling(statement.variable, by_name, f"there is no {side}")]
    term = _spelling(statement.term, variable.term_index, f'{side} "{variable.name}" has no term')
    return Is(variable.name, term, statement.hedges)


def _spelling(name: str, known: Collection[str], otherwise: str) -> str:
    matches = [name] if name in known else [each for each in known if each.lower() == name.lower()]
    if len(matches) != 1:
        raise InputError(f"{otherwise} {excerpt(name)}; the choices are {', '.join(list(known)[:64]) or 'none'}")
    return matches[0]
