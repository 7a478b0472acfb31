"""The general kernel: any controller, in integers that keep their relative precision."""

from fuzzyforge.codegen.wide.kernel import plan_wide, wide_kernels

__all__ = ["plan_wide", "wide_kernels"]
