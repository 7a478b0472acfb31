"""The options that change a controller on its way in: --range, --raw and --exact-centroid."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model import Controller, Variable

Ranges = Mapping[str, tuple[float, float]]
Raws = Mapping[str, tuple[int, int]]
_V = TypeVar("_V", bound=Variable)


def adjusted(
    controller: Controller, ranges: Ranges | None = None, raw: Raws | None = None, exact_centroid: bool = False
) -> Controller:
    """Gives variables another range, or the counts at its ends. Their terms stay where they are."""
    new_ranges, new_raw = ranges or {}, raw or {}
    loop = controller.loop
    ends = (loop.sensor, loop.actuator) if loop else ()
    names = [variable.name for variable in (*controller.inputs, *controller.outputs, *ends)]
    if unknown := [name for name in (*new_ranges, *new_raw) if name not in names]:
        raise InputError(f'there is no variable "{unknown[0]}" to give a range or raw counts; use {", ".join(names)}')
    for name, (first, last) in new_raw.items():
        if first % 1 or last % 1:
            raise InputError(f'the raw counts of "{name}" must be whole numbers')

    def adjust(variable: _V) -> _V:
        counts = new_raw.get(variable.name, variable.raw)
        bounds = new_ranges.get(variable.name, variable.range)
        return replace(variable, range=bounds, raw=None if counts is None else (int(counts[0]), int(counts[1])))

    if new_ranges or new_raw:
        inputs, outputs = tuple(map(adjust, controller.inputs)), tuple(map(adjust, controller.outputs))
        loop = loop and replace(loop, sensor=adjust(loop.sensor), actuator=adjust(loop.actuator))
        controller = replace(controller, inputs=inputs, outputs=outputs, loop=loop)
    if exact_centroid:
        from fuzzyforge.tuner import formats

        controller = formats.exact_centroid(controller)
    return controller
