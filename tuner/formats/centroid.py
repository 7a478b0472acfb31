"""Trades a sampled centroid's digits for the exact integral, which has the faster kernel."""

from dataclasses import replace

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model import Controller, Output, Term


def exact_centroid(controller: Controller) -> Controller:
    """An output whose terms all have no width becomes the weighted average of those singletons."""
    return replace(controller, outputs=tuple(_exact(controller, output) for output in controller.outputs))


def singleton_place(term: Term) -> float | None:
    trapezoid = term.shape in ("triangle", "trapezoid", "singleton") and not term.complement
    return term.parameters[0] if trapezoid and len(set(term.parameters)) == 1 else None


def _exact(controller: Controller, output: Output) -> Output:
    if output.defuzzifier != "centroid" or output.sampling is None:
        return output
    used = {conclusion.term for conclusion in controller.conclusions(output).values()}
    places = {term.name: at for term in output.terms if (at := singleton_place(term)) is not None}
    if not used & places.keys():
        return replace(output, sampling=None)
    if wide := sorted(used - places.keys()):
        raise InputError(
            f'output "{output.name}" mixes terms of no width, such as "{min(used & places.keys())}", with terms such '
            f'as "{wide[0]}". An exact centroid would ignore the first sort; give them a width or keep the sampling'
        )
    if any(term.height != 1 for term in output.terms):
        raise InputError(f'output "{output.name}" has singletons below full height, which have no exact centroid')
    constants = tuple(Term(name, "constant", (at,)) for name, at in places.items())
    return replace(output, kind="sugeno", defuzzifier="weighted_average", sampling=None, terms=constants)
