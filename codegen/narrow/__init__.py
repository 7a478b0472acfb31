"""Fast 16-bit kernels for the common shapes of controller."""

from collections.abc import Iterator

from fuzzyforge.codegen.interface import Interface
from fuzzyforge.codegen.kernel import Kernel
from fuzzyforge.tuner.model import Controller


def narrow_kernels(controller: Controller, interface: Interface, tolerance: float) -> Iterator[Kernel]:
    yield from ()
