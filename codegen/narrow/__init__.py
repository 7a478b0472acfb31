"""Fast 16-bit kernels for the common shapes of controller."""

from collections.abc import Iterator
from contextlib import suppress

from fuzzyforge.codegen.interface import Interface
from fuzzyforge.codegen.kernel import Kernel
from fuzzyforge.codegen.narrow.firing import plan_firing
from fuzzyforge.codegen.narrow.fixed import UnfitError
from fuzzyforge.codegen.narrow.interpolation import plan_interpolation
from fuzzyforge.tuner.model import Controller


def narrow_kernels(controller: Controller, interface: Interface, tolerance: float) -> Iterator[Kernel]:
    """Those whose properties the controller has, fastest first."""
    with suppress(UnfitError):
        yield plan_interpolation(controller, interface, tolerance)
    for fine_strengths, fine_masses in ((False, False), (False, True), (True, True)):
        with suppress(UnfitError):
            yield plan_firing(controller, interface, tolerance, fine_strengths, fine_masses)
