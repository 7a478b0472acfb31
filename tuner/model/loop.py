"""The control loop around a controller that was tuned against a plant."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Loop:
    sample_time: float
