"""Runs generated C on simulated microcontrollers, and measures its time, flash and RAM."""

from fuzzyforge.codegen.profiling.firmware import DoesNotFitError
from fuzzyforge.codegen.profiling.measure import Measurement, profile_code
from fuzzyforge.codegen.profiling.targets import TARGETS, Target

__all__ = ["TARGETS", "DoesNotFitError", "Measurement", "Target", "profile_code"]
