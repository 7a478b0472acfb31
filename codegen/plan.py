"""Everything that the templates need to know about one controller, finished and frozen."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fuzzyforge.codegen.guard import Guard, plan_guard
from fuzzyforge.codegen.interface import DEFAULT_TOLERANCE, Interface, plan_interface
from fuzzyforge.codegen.kernel import Kernel
from fuzzyforge.codegen.narrow import narrow_kernels
from fuzzyforge.tuner.model import Controller

if TYPE_CHECKING:
    from fuzzyforge.codegen.loop import LoopPlan


@dataclass(frozen=True)
class Plan:
    controller: Controller
    interface: Interface
    tolerance: float
    kernel: Kernel
    guard: Guard
    loop: "LoopPlan | None"


def _kernels(controller: Controller, interface: Interface, tolerance: float) -> Iterator[Kernel]:
    yield from narrow_kernels(controller, interface, tolerance)
    from fuzzyforge.codegen.wide import wide_kernels

    yield from wide_kernels(controller, interface, tolerance)


def plans(controller: Controller, name: str | None = None, tolerance: float = DEFAULT_TOLERANCE) -> Iterator[Plan]:
    """The ways to compute a controller, fastest first. The last is wide enough for any controller."""
    interface = plan_interface(controller, name)
    guard = plan_guard(controller, interface)
    loop = None
    if controller.loop:
        from fuzzyforge.codegen.loop import plan_loop

        loop = plan_loop(controller, interface)
    for kernel in _kernels(controller, interface, tolerance * min(field.attained for field in interface.outputs)):
        yield Plan(controller, interface, tolerance, kernel, guard, loop)


def flash_estimate(controller: Controller) -> int:
    """Bytes on AVR, with no cross-compiler."""
    return next(plans(controller)).kernel.flash_estimate
