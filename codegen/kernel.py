"""What every kernel gives the generator."""

from typing import Protocol


class Kernel(Protocol):
    """Finished integers for one way to compute a controller."""

    @property
    def template(self) -> str:
        """It lays out the tables, the helpers and `NAME_eval`, from `kernel`, `name` and `interface`."""

    @property
    def runtime(self) -> tuple[str, ...]:
        """The headers of `c_runtime` that it includes."""

    @property
    def summary(self) -> str:
        """A few words for the verdict, such as "16-bit interpolation"."""

    @property
    def headroom(self) -> float:
        """The share of the tolerance that a sampled check must leave unused for this kernel to be chosen."""

    @property
    def flash_estimate(self) -> int:
        """Bytes on AVR, with no cross-compiler."""
