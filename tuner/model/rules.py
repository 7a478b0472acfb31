"""Rules, and the blocks that give them their operators."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model.operators import CONJUNCTIONS, DISJUNCTIONS, HEDGES, IMPLICATIONS

KEYWORDS = frozenset({"if", "is", "and", "or", "then", "with", *HEDGES})


def spell(name: str) -> str:
    """A name as rule text has it: bare when it is one plain word, else as a JSON string."""
    is_plain = re.fullmatch(r"\w+", name) and name.lower() not in KEYWORDS
    return name if is_plain else json.dumps(name, ensure_ascii=False)


def require_choice(what: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f'{what} cannot be "{value}"; use one of {", ".join(choices)}')


@dataclass(frozen=True)
class Is:
    """`variable is [hedges] term`. In a conclusion the hedges change the strength of a rule that fires."""

    variable: str
    term: str
    hedges: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in self.hedges:
            require_choice("a hedge", name, HEDGES)

    def __str__(self) -> str:
        return " ".join([spell(self.variable), "is", *self.hedges, spell(self.term)])


@dataclass(frozen=True)
class Not:
    operand: "Condition"

    def __str__(self) -> str:
        return f"not ({self.operand})"


@dataclass(frozen=True)
class And:
    """With no operands it is always true."""

    operands: tuple["Condition", ...]

    def __str__(self) -> str:
        return " and ".join(map(_bracketed, self.operands)) or "any"


@dataclass(frozen=True)
class Or:
    operands: tuple["Condition", ...]

    def __str__(self) -> str:
        return " or ".join(map(_bracketed, self.operands))


Condition = Is | Not | And | Or


def _bracketed(condition: Condition) -> str:
    return f"({condition})" if isinstance(condition, And | Or) else str(condition)


def propositions(condition: Condition) -> Iterator[Is]:
    if isinstance(condition, Is):
        yield condition
    else:
        for operand in (condition.operand,) if isinstance(condition, Not) else condition.operands:
            yield from propositions(operand)


@dataclass(frozen=True)
class Rule:
    condition: Condition
    conclusions: tuple[Is, ...]
    weight: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.weight <= 1:
            raise InputError(f"a rule's weight must be between 0 and 1, not {self.weight:g}")
        if not self.conclusions or len({each.variable for each in self.conclusions}) < len(self.conclusions):
            raise InputError(f'rule "{self}" must conclude at least one output, and each of them once')

    def __str__(self) -> str:
        weight = "" if self.weight == 1 else f" with {float(self.weight)!r}"
        return f"if {self.condition} then {' and '.join(map(str, self.conclusions))}{weight}"

    @property
    def cell(self) -> dict[str, str] | None:
        """{input: term} when the condition is a plain AND over distinct inputs: one cell of a rule table."""
        operands = self.condition.operands if isinstance(self.condition, And) else (self.condition,)
        cell = {each.variable: each.term for each in operands if isinstance(each, Is) and not each.hedges}
        return cell if len(cell) == len(operands) else None


@dataclass(frozen=True)
class RuleBlock:
    """A rule whose weighted strength is below `threshold` does not fire."""

    rules: tuple[Rule, ...]
    conjunction: str = "min"
    disjunction: str = "max"
    implication: str = "min"
    threshold: float = 0.0
    name: str = ""

    def __post_init__(self) -> None:
        require_choice('"and"', self.conjunction, CONJUNCTIONS)
        require_choice('"or"', self.disjunction, DISJUNCTIONS)
        require_choice("the implication", self.implication, IMPLICATIONS)
        if not 0 <= self.threshold <= 1:
            raise InputError(f"the firing threshold must be between 0 and 1, not {self.threshold:g}")
