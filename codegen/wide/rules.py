"""Each block's rules as a tree of the conditions that they share. A condition that is false skips its branch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from fuzzyforge.codegen.wide.conditions import Call, Expression, Leaf, expression
from fuzzyforge.codegen.wide.numbers import AND_FUNCTIONS, OR_FUNCTIONS
from fuzzyforge.tuner.evaluator.logic import Operators, exceeds_one, least_strength
from fuzzyforge.tuner.model import And, Condition, Controller, Rule, RuleBlock

MAX_DEPTH = 64


@dataclass(eq=False)
class Branch:
    """A condition, with either a rule that it completes or the conditions that can follow it."""

    condition: Condition
    truth: Expression
    # One minus the truth, where the block tracks that.
    doubt: Expression | None
    rule: Rule | None = None
    branches: dict[object, "Branch"] = field(default_factory=dict)

    def walk(self, depth: int = 0) -> Iterator[tuple[int, "Branch"]]:
        yield depth, self
        for branch in self.branches.values():
            yield from branch.walk(depth + 1)


@dataclass(frozen=True)
class Tree:
    block: RuleBlock
    roots: tuple[Branch, ...]
    # The whole condition of each rule that can fire.
    strengths: tuple[Expression, ...]
    tracks_doubt: bool
    exceeds_one: bool

    @property
    def rows(self) -> list[tuple[int, Branch]]:
        return [row for root in self.roots for row in root.walk()]

    @property
    def conjunction(self) -> str:
        return AND_FUNCTIONS[self.block.conjunction]

    @property
    def doubt_conjunction(self) -> str:
        return OR_FUNCTIONS[Operators.of(self.block).joining(And(()), negated=True)[1]]

    @property
    def least_strength(self) -> float:
        return least_strength(self.block)


def live_rules(block: RuleBlock) -> list[Rule]:
    return [rule for rule in block.rules if rule.weight > 0]


def grow_tree(controller: Controller, block: RuleBlock, wants_doubt: bool) -> Tree:
    operators, rules = Operators.of(block), live_rules(block)
    exceeds = any(exceeds_one(rule.condition, operators) for rule in rules)
    tracks_doubt = wants_doubt and not exceeds
    roots: dict[object, Branch] = {}
    unique = count()
    for rule in rules:
        path = [
            Branch(
                condition,
                expression(controller, operators, condition),
                expression(controller, operators, condition, negated=True) if tracks_doubt else None,
            )
            for condition in _conjuncts(rule.condition)
        ]
        path.sort(key=lambda branch: branch.truth.axis if isinstance(branch.truth, Leaf) else len(controller.inputs))
        level = roots
        for branch in path[:-1]:
            level = level.setdefault(branch.truth, branch).branches
        path[-1].rule = rule
        level[next(unique)] = path[-1]
    strengths = dict.fromkeys(expression(controller, operators, rule.condition) for rule in rules)
    return Tree(block, tuple(roots.values()), tuple(strengths), tracks_doubt, exceeds)


def _conjuncts(condition: Condition) -> Sequence[Condition]:
    is_path = isinstance(condition, And) and 0 < len(condition.operands) <= MAX_DEPTH
    return condition.operands if is_path and isinstance(condition, And) else [condition]


def most_firing(branches: Sequence[Branch], output: str, supports: dict[Leaf, tuple[float, float]]) -> int:
    """Bounds how many of these rules can conclude an output at once, from where each condition is not zero."""
    total = 0
    by_axis: dict[int, list[tuple[tuple[float, float], int]]] = {}
    for branch in branches:
        own = branch.rule is not None and any(each.variable == output for each in branch.rule.conclusions)
        below = own + most_firing(list(branch.branches.values()), output, supports)
        if isinstance(branch.truth, Call):
            total += below
        else:
            by_axis.setdefault(branch.truth.axis, []).append((supports[branch.truth], below))
    for spans in by_axis.values():
        starts = {first for (first, _), _ in spans}
        total += max(sum(below for (first, last), below in spans if first <= at <= last) for at in starts)
    return total
