"""The general kernel: any controller, in integers that keep their relative precision."""

from fuzzyforge.codegen.wide.kernel import wide_kernels

__all__ = ["wide_kernels"]
