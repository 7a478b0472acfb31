"""Conditions with every NOT moved onto the terms, where a table can hold a small 1 - degree precisely."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from fuzzyforge.codegen.wide.numbers import AND_FUNCTIONS, OR_FUNCTIONS
from fuzzyforge.tuner.evaluator.logic import Operators, needs_subtraction
from fuzzyforge.tuner.model import Condition, Controller, Is, Not

# Roundings in one call, each of at most half a step of the mantissa.
ROUNDINGS = {
    "ff_wide_min": 0,
    "ff_wide_max": 0,
    "ff_wide_probabilistic_or": 3,
    "ff_wide_einstein_and": 5,
    "ff_wide_einstein_or": 4,
}
# They subtract, which magnifies the errors of their operands without bound.
CANCELLING = ("ff_wide_bounded_and", "ff_wide_complement")


@dataclass(frozen=True, order=True)
class Leaf:
    axis: int
    term: int
    hedges: tuple[str, ...]


@dataclass(frozen=True)
class Call:
    """A C function folded over its operands. With none it is `constant`."""

    function: str
    operands: tuple["Leaf | Call", ...]
    constant: str = ""
    label: str = field(default="", compare=False)


Expression = Leaf | Call


def expression(controller: Controller, operators: Operators, condition: Condition, negated: bool = False) -> Expression:
    if isinstance(condition, Is):
        axis = controller.input_index[condition.variable]
        return Leaf(axis, controller.inputs[axis].term_index[condition.term], ("not",) * negated + condition.hedges)
    label = f"not ({condition})" if negated else str(condition)
    if negated and needs_subtraction(condition, operators):
        return Call("ff_wide_complement", (expression(controller, operators, condition),), label=label)
    if isinstance(condition, Not):
        return expression(controller, operators, condition.operand, not negated)
    operands = tuple(expression(controller, operators, operand, negated) for operand in condition.operands)
    is_and, name = operators.joining(condition, negated)
    if len(operands) == 1:
        return operands[0]
    return Call((AND_FUNCTIONS if is_and else OR_FUNCTIONS)[name], operands, "FF_ONE" if is_and else "0u", label)


def parts(root: Expression) -> Iterator[Expression]:
    yield root
    if isinstance(root, Call):
        for operand in root.operands:
            yield from parts(operand)


def error_terms(root: Expression) -> tuple[float, float]:
    """Bounds the relative error as so many errors of a table, plus so many roundings."""
    if isinstance(root, Leaf):
        return 1, 0
    tables, roundings = zip((0.0, 0.0), *map(error_terms, root.operands), strict=True)
    combine = sum if root.function in ("ff_wide_multiply", "ff_wide_einstein_and", *CANCELLING) else max
    # An Einstein product can double the error that it is given.
    gain = 2 if root.function == "ff_wide_einstein_and" else 1
    own = ROUNDINGS.get(root.function, 1) * max(len(root.operands) - 1, 0)
    return gain * combine(tables), gain * combine(roundings) + own


def c_expression(root: Expression, names: dict[Expression, str]) -> str:
    if isinstance(root, Leaf):
        return f"degrees[{names[root]}]"
    operands = [c_expression(operand, names) for operand in root.operands]
    if root.function == "ff_wide_complement":
        return f"{root.function}({operands[0]})"
    return folded(root.function, operands) if operands else root.constant


def folded(function: str, operands: list[str]) -> str:
    """Halved and not chained, since compilers limit the depth of brackets."""
    half = (len(operands) + 1) // 2
    if len(operands) == 1:
        return operands[0]
    return f"{function}({folded(function, operands[:half])}, {folded(function, operands[half:])})"
