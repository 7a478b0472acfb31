"""Fast 16-bit kernels for the common shapes of controller."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from fuzzyforge.codegen.interface import Interface
from fuzzyforge.codegen.kernel import Kernel
from fuzzyforge.codegen.narrow.firing import plan_firing
from fuzzyforge.codegen.narrow.fixed import UnfitError
from fuzzyforge.codegen.narrow.interpolation import plan_interpolation
from fuzzyforge.tuner.model import Controller


def narrow_kernels(controller: Controller, interface: Interface, tolerance: float) -> Iterator[Kernel]:
    """Those whose properties the controller has, fastest first."""
    for plan in (plan_interpolation, partial(plan_firing, is_fine=False), partial(plan_firing, is_fine=True)):
        with suppress(UnfitError):
            yield plan(controller, interface, tolerance)
