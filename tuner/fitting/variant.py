"""One member of a population as a controller of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.evaluator import Variants
from fuzzyforge.tuner.model import Controller, Variable

Side = TypeVar("Side", bound=Variable)


def with_variant(controller: Controller, variants: Variants, variant: int = 0) -> Controller:
    rules = list(controller.rules)
    for index, table in variants.conclusions.items():
        output = controller.outputs[index]
        for place, old in controller.conclusions(output).items():
            new = replace(old, term=output.terms[table[variant, place]].name)
            conclusions = tuple(new if each is old else each for each in rules[place].conclusions)
            rules[place] = replace(rules[place], conclusions=conclusions)
    remaining = iter(rules)
    return replace(
        controller,
        inputs=_with_terms(controller.inputs, variants.inputs, variant),
        outputs=_with_terms(controller.outputs, variants.outputs, variant),
        blocks=tuple(replace(block, rules=tuple(islice(remaining, len(block.rules)))) for block in controller.blocks),
    )


def _with_terms(variables: Sequence[Side], varied: Mapping[int, Sequence[Floats]], variant: int) -> tuple[Side, ...]:
    changed = list(variables)
    for index, tables in varied.items():
        pairs = zip(variables[index].terms, tables, strict=True)
        terms = tuple(replace(term, parameters=tuple(table[variant])) for term, table in pairs)
        changed[index] = replace(variables[index], terms=terms)
    return tuple(changed)
