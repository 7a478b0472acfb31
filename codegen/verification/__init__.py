"""Shows that the C computes what the float evaluator computes, by running both."""

from fuzzyforge.codegen.verification.verdict import Verdict
from fuzzyforge.codegen.verification.verifier import Effort, Rows, verify_code, verify_compiled

__all__ = ["Effort", "Rows", "Verdict", "verify_code", "verify_compiled"]
