"""The degrees that the rules read, and the rows of the rules' tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from fuzzyforge.codegen.names import distinct_c_names
from fuzzyforge.codegen.wide.axes import Axis
from fuzzyforge.codegen.wide.conditions import Call, Expression, Leaf, c_expression, parts
from fuzzyforge.codegen.wide.curves import Curve, fit_curve, term_function
from fuzzyforge.codegen.wide.numbers import Precision, Unsigned
from fuzzyforge.codegen.wide.outputs import OutputPlan
from fuzzyforge.codegen.wide.rules import Branch, Tree
from fuzzyforge.codegen.wide.stage import Target
from fuzzyforge.tuner.model import Controller, Is


@dataclass(frozen=True)
class Conditions:
    """What a row of rules can test: first the terms, input by input, and then what is made of several."""

    names: dict[Expression, str]
    curves: dict[Leaf, Curve]
    # Each compound condition's name, C and text.
    compounds: tuple[tuple[str, str, str], ...]
    # For each input that has terms in use: its index, and where its terms start and stop.
    runs: tuple[tuple[int, int, int], ...]

    @property
    def index(self) -> Unsigned:
        return Unsigned(len(self.names))


def plan_conditions(
    controller: Controller, trees: Sequence[Tree], axes: Sequence[Axis], prefix: str, precision: Precision
) -> Conditions:
    tested = [each for tree in trees for _, branch in tree.rows for each in (branch.truth, branch.doubt) if each]
    leaves = sorted({part for each in tested for part in parts(each) if isinstance(part, Leaf)})
    calls = list(dict.fromkeys(each for each in tested if isinstance(each, Call)))
    curves = {leaf: _leaf_curve(controller, leaf, axes[leaf.axis], precision) for leaf in leaves}
    words = distinct_c_names((f"if {curve.label}".replace(" is ", " ", 1) for curve in curves.values()), "if")
    words += [f"condition_{number}" for number in range(1, len(calls) + 1)]
    ordered: list[Expression] = [*leaves, *calls]
    names = {each: f"{prefix}_{word}" for each, word in zip(ordered, words, strict=True)}
    used = [leaf.axis for leaf in leaves]
    runs = tuple((axis, used.index(axis), used.index(axis) + used.count(axis)) for axis in sorted(set(used)))
    return Conditions(
        names, curves, tuple((names[call], c_expression(call, names), call.label) for call in calls), runs
    )


def _leaf_curve(controller: Controller, leaf: Leaf, axis: Axis, precision: Precision) -> Curve:
    variable = controller.inputs[leaf.axis]
    term = variable.terms[leaf.term]
    return fit_curve(
        str(Is(variable.name, term.name, leaf.hedges)),
        term_function(term, leaf.hedges, axis.to_real),
        axis.length,
        [0, axis.length, *map(axis.word, term.landmarks)],
        term.corners is not None and set(leaf.hedges) <= {"not", "any"},
        precision,
    )


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    read: str
    size: int
    meaning: str
    cells: tuple[str, ...]


@dataclass(frozen=True)
class RuleTable:
    tree: Tree
    columns: dict[str, Column]
    comments: tuple[str, ...]
    depth: int
    least_strength: str
    # The outputs that these rules conclude.
    outputs: tuple[OutputPlan, ...]

    @property
    def row(self) -> Unsigned:
        return Unsigned(len(self.comments))

    @property
    def rows(self) -> list[tuple[tuple[str, ...], str]]:
        return list(
            zip(zip(*(column.cells for column in self.columns.values()), strict=True), self.comments, strict=True)
        )

    @property
    def size(self) -> int:
        return len(self.comments) * sum(column.size for column in self.columns.values())


def plan_table(tree: Tree, conditions: Conditions, outputs: Sequence[OutputPlan], precision: Precision) -> RuleTable:
    depths, branches = zip(*tree.rows, strict=True)
    columns = []
    weights = [branch.rule.weight if branch.rule else 1 for branch in branches]
    if min(weights) < 1:
        cells = tuple(map(precision.literal, weights))
        columns.append(Column("weight", "ff_number_t", "FF_READ_DWORD", 2 * precision.word_bytes, "of the rule", cells))
    tests = [("truth", "what the row tests"), ("doubt", "its opposite")][: 1 + tree.tracks_doubt]
    for name, meaning in tests:
        cells = tuple(conditions.names[getattr(branch, name)] for branch in branches)
        columns.append(
            Column(name, conditions.index.type, conditions.index.read, conditions.index.size, meaning, cells)
        )
    if max(depths):
        below = [sum(1 for _ in branch.walk()) - 1 for branch in branches]
        columns.append(_counting("depth", "how many conditions come before it", depths))
        columns.append(_counting("below", "how many rows continue it; none completes a rule", below))
    concluded = [plan for plan in outputs if any(_conclusion(branch, plan) for branch in branches)]
    for plan in concluded:
        columns += _conclusion_columns(tree, branches, plan)
    comments = tuple(
        str(branch.rule or f"{'and' if depth else 'if'} {branch.condition} ...") for depth, branch in tree.rows
    )
    least = precision.literal(tree.least_strength)
    return RuleTable(tree, {each.name: each for each in columns}, comments, max(depths), least, tuple(concluded))


def _counting(name: str, meaning: str, values: Sequence[int]) -> Column:
    unsigned = Unsigned(max(values))
    return Column(name, unsigned.type, unsigned.read, unsigned.size, meaning, tuple(f"{value}u" for value in values))


def _conclusion(branch: Branch, plan: OutputPlan) -> Is | None:
    said = branch.rule.conclusions if branch.rule and plan.stage else ()
    return next((each for each in said if each.variable == plan.output.name), None)


def _conclusion_columns(tree: Tree, branches: Sequence[Branch], plan: OutputPlan) -> list[Column]:
    assert plan.stage is not None
    number = {target: index for index, target in enumerate(plan.stage.targets, 1)}
    said = [_conclusion(branch, plan) for branch in branches]
    targets = [number[Target.of(plan.output, each, tree.block)] if each else 0 for each in said]
    columns = [_counting(f"then_{plan.field.c_name}", "the term that it concludes, from 1, or 0 for none", targets)]
    hedgings = [plan.hedgings.index(each.hedges) + 1 if each and each.hedges else 0 for each in said]
    if plan.hedgings:
        columns.append(_counting(f"how_{plan.field.c_name}", "the hedges on that term, or 0 for none", hedgings))
    return columns
