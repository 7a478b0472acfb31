"""Shows that the C computes what the float evaluator computes, by running both."""

from fuzzyforge.codegen.verification.exhaustive import Progress
from fuzzyforge.codegen.verification.verdict import Verdict
from fuzzyforge.codegen.verification.verifier import Effort, Rows, check_tolerance, verify_code, verify_compiled

__all__ = ["Effort", "Progress", "Rows", "Verdict", "check_tolerance", "verify_code", "verify_compiled"]
