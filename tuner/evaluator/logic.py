"""What the operators mean at their edges. The generator follows the same definitions."""

from dataclasses import dataclass

from fuzzyforge.tuner.arrays import Numbers
from fuzzyforge.tuner.model import And, Condition, Controller, Is, Not, Or, Output, RuleBlock
from fuzzyforge.tuner.model.operators import CONJUNCTIONS, Operator

# A weaker rule does not fire: a double has too few digits left for the ratio of two such strengths.
LEAST_STRENGTH = 1e-300
# A smaller bounded difference is zero, so that the rounding of degrees which sum to 1 fires no rule.
LEAST_DIFFERENCE = 2.0**-26
# not (a AND b) is (not a) OR (not b) under these pairs, and the other way round.
DUALS = {
    "min": "max",
    "max": "min",
    "product": "probabilistic",
    "probabilistic": "product",
    "bounded": "bounded",
    "sum": "bounded",
    "einstein": "einstein",
}


def _bounded_difference(a: Numbers, b: Numbers) -> Numbers:
    difference = CONJUNCTIONS["bounded"](a, b)
    return difference * (difference >= LEAST_DIFFERENCE)


ANDS: dict[str, Operator] = {**CONJUNCTIONS, "bounded": _bounded_difference}


@dataclass(frozen=True)
class Operators:
    conjunction: str
    disjunction: str

    @staticmethod
    def of(block: RuleBlock) -> "Operators":
        """A sum stops at 1 beside an AND that has no meaning above 1."""
        is_capped = block.disjunction == "sum" and block.conjunction not in ("min", "product")
        return Operators(block.conjunction, "bounded" if is_capped else block.disjunction)

    def joining(self, condition: And | Or, negated: bool) -> tuple[bool, str]:
        """Whether an AND joins the operands, and which operator. A negated condition has negated operands."""
        is_and = isinstance(condition, And)
        name = self.conjunction if is_and else self.disjunction
        return is_and != negated, DUALS[name] if negated else name


def exceeds_one(condition: Condition, operators: Operators) -> bool:
    if operators.disjunction != "sum" or isinstance(condition, Is | Not):
        return False
    return isinstance(condition, Or) or any(exceeds_one(operand, operators) for operand in condition.operands)


def needs_subtraction(condition: Condition, operators: Operators) -> bool:
    """Whether its negation must be taken from 1, because the pairs of operators hold only up to 1."""
    if isinstance(condition, Not):
        return exceeds_one(condition.operand, operators)
    return isinstance(condition, And) and exceeds_one(condition, operators)


def least_strength(block: RuleBlock) -> float:
    return max(block.threshold, LEAST_STRENGTH)


def implications(controller: Controller, output: Output) -> list[str]:
    blocks = [controller.rule_blocks[index] for index in controller.conclusions(output)] or controller.blocks
    return sorted({block.implication for block in blocks})


def caps_strengths(controller: Controller, output: Output) -> bool:
    """Whether a strength above 1 counts as 1, because the output has an operator with no meaning above 1."""
    if all(block.disjunction != "sum" for block in controller.blocks):
        return False
    is_einstein = output.kind == "mamdani" and "einstein" in implications(controller, output)
    return is_einstein or output.aggregation in ("probabilistic", "einstein")
