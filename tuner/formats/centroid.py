"""The exact centroid, and the singletons that stand for terms of no width."""

from dataclasses import replace

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model import Controller, Output, Rule, Term


def exact_centroid(controller: Controller) -> Controller:
    """Trades a sampled centroid's digits for the exact integral, which has the faster kernel."""
    controller = with_singletons(controller)
    for output in filter(_is_sampled_centroid, controller.outputs):
        if thin := [term.name for term in _concluded(controller, output) if _has_no_width(term)]:
            raise InputError(
                f'output "{output.name}" mixes terms of no width, such as "{thin[0]}", with others. '
                "An exact centroid would ignore them; give them a width, or keep the sampling"
            )
    outputs = (replace(each, sampling=None) if _is_sampled_centroid(each) else each for each in controller.outputs)
    return replace(controller, outputs=tuple(outputs))


def with_singletons(controller: Controller) -> Controller:
    """A sampled centroid over terms that all have no width becomes the weighted average of their places."""
    for index, output in enumerate(controller.outputs):
        used = _concluded(controller, output) if _is_sampled_centroid(output) else []
        if used and all(_has_no_width(term) and term.height == 1 for term in used):
            constants = (
                Term(each.name, "constant", each.parameters[:1]) for each in filter(_has_no_width, output.terms)
            )
            weighted = replace(output, kind="sugeno", defuzzifier="", sampling=None, terms=tuple(constants))
            outputs = (*controller.outputs[:index], weighted, *controller.outputs[index + 1 :])
            controller = merge_equal_singletons(replace(controller, outputs=outputs), weighted)
    return controller


def merge_equal_singletons(controller: Controller, output: Output) -> Controller:
    """Singletons at one place accumulate together, whatever their names, so rules conclude the first of them."""
    first = {term.parameters: term.name for term in reversed(output.terms)}
    if output.kind != "sugeno" or output.aggregation is None or len(first) == len(output.terms):
        return controller
    stands_for = {term.name: first[term.parameters] for term in output.terms}

    def merged(rule: Rule) -> Rule:
        conclusions = (
            replace(each, term=stands_for[each.term]) if each.variable == output.name else each
            for each in rule.conclusions
        )
        return replace(rule, conclusions=tuple(conclusions))

    blocks = (replace(block, rules=tuple(map(merged, block.rules))) for block in controller.blocks)
    return replace(controller, blocks=tuple(blocks))


def _is_sampled_centroid(output: Output) -> bool:
    return output.defuzzifier == "centroid" and output.sampling is not None


def _concluded(controller: Controller, output: Output) -> list[Term]:
    names = {conclusion.term for conclusion in controller.conclusions(output).values()}
    return [term for term in output.terms if term.name in names]


def _has_no_width(term: Term) -> bool:
    is_straight = term.shape in ("triangle", "trapezoid", "singleton") and not term.complement
    return is_straight and len(set(term.parameters)) == 1
