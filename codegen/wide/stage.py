"""What the three ways to compute an output have in common."""

from dataclasses import dataclass

from fuzzyforge.codegen.wide.axes import Frame
from fuzzyforge.codegen.wide.curves import Curve
from fuzzyforge.codegen.wide.numbers import Unsigned
from fuzzyforge.codegen.wide.rules import live_rules
from fuzzyforge.tuner.model import Controller, Is, Output, Rule, RuleBlock, Term

# What the outputs together may spend on tables that only make them faster: half of an ATmega328P.
TABLE_BYTES = 16_384


class Shelf:
    """Hands out those bytes, first come first served. Outputs whose tables are equal share one."""

    def __init__(self) -> None:
        self._left = TABLE_BYTES
        self._owners: dict[object, str] = {}

    def owner(self, table: object, size: int, output: str) -> str | None:
        """The output under whose name the table is kept, or None if there is no room."""
        if table not in self._owners and size <= self._left:
            self._owners[table], self._left = output, self._left - size
        return self._owners.get(table)


@dataclass(frozen=True)
class Target:
    """What a rule can conclude: a term, and for Mamdani the implication that shapes it."""

    term: Term
    implication: str

    @staticmethod
    def of(output: Output, conclusion: Is, block: RuleBlock) -> "Target":
        term = output.terms[output.term_index[conclusion.term]]
        return Target(term, block.implication if output.kind == "mamdani" else "")


def live_conclusions(controller: Controller, output: Output) -> list[tuple[Rule, Is, Target]]:
    return [
        (rule, conclusion, Target.of(output, conclusion, block))
        for block in controller.blocks
        for rule in live_rules(block)
        for conclusion in rule.conclusions
        if conclusion.variable == output.name
    ]


def targets_of(controller: Controller, output: Output) -> tuple[Target, ...]:
    found = {target for _, _, target in live_conclusions(controller, output)}
    return tuple(sorted(found, key=lambda target: (target.implication, output.term_index[target.term.name])))


@dataclass(frozen=True, kw_only=True)
class Stage:
    template: str
    # Its header in the runtime is ff_wide_ and this.
    runtime: str = ""
    frame: Frame
    targets: tuple[Target, ...]
    # The C function that merges the rules which share a target, or None to take each rule as it fires.
    merge: str | None
    # Bytes of tables and code on AVR, apart from the curves.
    size: int
    curves: tuple[Curve, ...] = ()

    @property
    def index(self) -> Unsigned:
        return Unsigned(len(self.targets))
