"""The controller, NAME.json and the header must all mean the same by a count."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from fuzzyforge.codegen.interface import Field, Interface, plan_interface
from fuzzyforge.codegen.verification.description import DescribedField, Description
from fuzzyforge.codegen.verification.host import Header
from fuzzyforge.tuner.errors import CheckFailedError
from fuzzyforge.tuner.model import Controller, Input, Output, Variable

# A header may state its scales in single precision.
FLOAT_PRECISION = 2.0**-23


def described_interface(controller: Controller, description: Description) -> Interface:
    """The controller's variables, with the scales that NAME.json gives them."""
    planned = plan_interface(controller)
    return Interface(
        description.name,
        _rescaled("inputs", planned.inputs, description.inputs),
        _rescaled("outputs", planned.outputs, description.outputs),
    )


def _rescaled(side: str, planned: Sequence[Field], described: Sequence[DescribedField]) -> tuple[Field, ...]:
    wanted, found = ([each.name for each in fields] for fields in (planned, described))
    if wanted != found:
        raise CheckFailedError(f"the controller's {side} are {wanted}, and those of the C are {found}")
    return tuple(
        replace(field, c_name=each.c_name, c_type=each.c_type, scale=float(each.scale), offset=float(each.offset))
        for field, each in zip(planned, described, strict=True)
    )


def controller_disagreements(controller: Controller, interface: Interface, description: Description) -> Iterator[str]:
    variables: tuple[Variable, ...] = (*controller.inputs, *controller.outputs)
    fields, described = (*interface.inputs, *interface.outputs), (*description.inputs, *description.outputs)
    for variable, field, stated in zip(variables, fields, described, strict=True):
        said = f'{description.name}.json gives "{field.name}"'
        ends = tuple(field.position(end) for end in variable.range)
        is_open = isinstance(variable, Output) and not variable.clamp
        if variable.raw is not None and ends != variable.raw:
            raw = f"{variable.raw[0]}..{variable.raw[1]}"
            yield f"{said} a scale that puts its range at {ends[0]:.10g}..{ends[1]:.10g}, and its raw is {raw}"
        elif not is_open and (field.raw_min, field.raw_max) != (stated.raw_min, stated.raw_max):
            yield (
                f"{said} the counts {stated.raw_min}..{stated.raw_max}, "
                f"and by its scale the range holds {field.raw_min}..{field.raw_max}"
            )
        elif isinstance(variable, Input) and not field.limits[0] <= field.raw_min <= field.raw_max <= field.limits[1]:
            yield f"{said} the counts {field.raw_min}..{field.raw_max}, which its {field.c_type} cannot run through"
    if (controller.loop is None) != (description.sample_time is None):
        yield f"only {'the controller' if controller.loop else 'the C'} has a loop"


def header_disagreements(description: Description, header: Header) -> Iterator[str]:
    source, listing = f"{description.name}.h", f"{description.name}.json"
    fields = (*description.inputs, *description.outputs)
    for stated, size, minus_one in zip(fields, header.sizes, header.minus_ones, strict=True):
        kind = np.dtype(stated.c_type.removesuffix("_t"))
        if (size, minus_one) != (kind.itemsize, float(np.array(-1).astype(kind))):
            yield f"{stated.c_name} is {stated.c_type} in {listing}, and another type in {source}"
    for places in (header.places[: len(description.inputs)], header.places[len(description.inputs) :]):
        if places != sorted(places):
            yield f"{source} and {listing} list the fields in different orders"
    for macro, wanted in description.macros.items():
        found, precision = header.macros.get(macro, wanted), 0 if macro.endswith(("MIN", "MAX")) else FLOAT_PRECISION
        if not math.isclose(found, wanted, rel_tol=precision):
            yield f"{macro} is {found:.10g} in {source}, and {wanted:.10g} in {listing}"
