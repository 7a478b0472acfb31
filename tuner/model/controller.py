"""The controller: all that the evaluator and the generator need to know."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model.grids import Grid, rule_grids
from fuzzyforge.tuner.model.loop import Loop
from fuzzyforge.tuner.model.rules import Is, Rule, RuleBlock, propositions
from fuzzyforge.tuner.model.variables import MAX_RULES, Input, Output, Variable

MAX_INPUTS = 64
MAX_OUTPUTS = 16


@dataclass(frozen=True, kw_only=True)
class Controller:
    name: str
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    blocks: tuple[RuleBlock, ...]
    loop: Loop | None = None
    # How it was tuned: seed, settings, a hash of the data. It has no bearing on the numbers.
    tuning: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        for what, count, limit in (
            ("inputs", len(self.inputs), MAX_INPUTS),
            ("outputs", len(self.outputs), MAX_OUTPUTS),
            ("rules", len(self.rules), MAX_RULES),
        ):
            if not 1 <= count <= limit:
                raise InputError(f"a controller needs between 1 and {limit} {what}, and this has {count}")
        for side in (self.inputs, self.outputs):
            names = [variable.name for variable in side]
            if repeated := [name for name in names if names.count(name) > 1]:
                raise InputError(f'two variables are named "{repeated[0]}"')
        for output in self.outputs:
            for term in output.terms:
                if term.shape == "linear" and len(term.parameters) != len(self.inputs) + 1:
                    raise InputError(
                        f'linear term "{term.name}" of output "{output.name}" needs {len(self.inputs) + 1} '
                        f"numbers, one per input and then the constant, and has {len(term.parameters)}"
                    )
        for rule in self.rules:
            check_rule(rule, self.inputs, self.outputs)
        if self.loop:
            self.loop.check_wiring(self.inputs, self.outputs)

    @property
    def kind(self) -> str:
        """The kind of the first output. The others rarely differ."""
        return self.outputs[0].kind

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(rule for block in self.blocks for rule in block.rules)

    @cached_property
    def rule_blocks(self) -> tuple[RuleBlock, ...]:
        """The block of each of `rules`."""
        return tuple(block for block in self.blocks for _ in block.rules)

    @cached_property
    def grids(self) -> tuple[tuple[Grid, ...], tuple[int, ...]]:
        """The grids, and the rules that fit none. Rules that share a cell go to separate grids."""
        return rule_grids(self.blocks, self.inputs)

    @cached_property
    def input_index(self) -> dict[str, int]:
        return {variable.name: index for index, variable in enumerate(self.inputs)}

    def conclusions(self, output: Output) -> dict[int, Is]:
        """What the rules say about one output, by their place in `rules`."""
        return {
            index: conclusion
            for index, rule in enumerate(self.rules)
            for conclusion in rule.conclusions
            if conclusion.variable == output.name
        }


def check_rule(rule: Rule, inputs: tuple[Input, ...], outputs: tuple[Output, ...]) -> None:
    """Refuses a rule that names what does not exist. Readers call it to put a line number on the error."""
    for proposition in propositions(rule.condition):
        _check_names(rule, proposition, inputs, "input")
    for conclusion in rule.conclusions:
        _check_names(rule, conclusion, outputs, "output")


def _check_names(rule: Rule, proposition: Is, variables: tuple[Variable, ...], side: str) -> None:
    for variable in variables:
        if variable.name == proposition.variable:
            if proposition.term in variable.term_index:
                return
            known = ", ".join(variable.term_index) or "none"
            raise InputError(
                f'rule "{rule}": {side} "{variable.name}" has no term "{proposition.term}"; it has {known}'
            )
    known = ", ".join(variable.name for variable in variables)
    raise InputError(f'rule "{rule}": there is no {side} "{proposition.variable}"; the {side}s are {known}')
