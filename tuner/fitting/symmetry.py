"""Each term's and each rule's mirror image, for odd symmetry."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model import Condition, Controller, Is, Not, Variable


def mirror_terms(variable: Variable) -> list[int]:
    # Off the round numbers, where vertical edges stand.
    places = variable.range[0] + variable.span * (np.arange(401) + 0.377) / 401
    mirrors: list[int] = []
    for term in variable.terms:
        image = term.degree(sum(variable.range) - places)
        alike = (
            index for index, other in enumerate(variable.terms) if np.allclose(other.degree(places), image, 0, 1e-9)
        )
        if (mirror := next((index for index in alike if index not in mirrors), None)) is None:
            raise InputError(
                f'odd symmetry needs terms that mirror each other, and term "{term.name}" of "{variable.name}" has '
                f"no mirror image about {sum(variable.range) / 2:g}"
            )
        mirrors.append(mirror)
    return mirrors


def mirror_rules(controller: Controller, output: int) -> dict[int, int]:
    """For each rule that concludes this output, the rule that fires as strongly on the mirrored inputs."""
    same = {each.name: {term.name: term.name for term in each.terms} for each in controller.inputs}
    mirrored = {
        each.name: {
            term.name: each.terms[other].name for term, other in zip(each.terms, mirror_terms(each), strict=True)
        }
        for each in controller.inputs
    }
    conclusions = controller.conclusions(controller.outputs[output])

    def key(index: int, names: Mapping[str, Mapping[str, str]]) -> Hashable:
        rule = controller.rules[index]
        return id(controller.rule_blocks[index]), rule.weight, conclusions[index].hedges, _form(rule.condition, names)

    waiting: dict[Hashable, list[int]] = {}
    for index in conclusions:
        waiting.setdefault(key(index, same), []).append(index)
    mirrors = {}
    for index in conclusions:
        if not (found := waiting.get(key(index, mirrored))):
            raise InputError(f'odd symmetry needs a mirror image of the rule "{controller.rules[index]}"')
        mirrors[index] = found.pop(0)
    return mirrors


def _form(condition: Condition, names: Mapping[str, Mapping[str, str]]) -> Hashable:
    if isinstance(condition, Is):
        return condition.variable, names[condition.variable][condition.term], condition.hedges
    operands: Sequence[Condition] = (condition.operand,) if isinstance(condition, Not) else condition.operands
    return type(condition).__name__, frozenset(_form(operand, names) for operand in operands)
