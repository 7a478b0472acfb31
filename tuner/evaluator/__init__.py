"""The one float evaluator, in four stages: degrees, strengths, aggregation and defuzzification."""

from fuzzyforge.tuner.evaluator.evaluator import (
    CLAMPED,
    FAULT,
    NO_RULE,
    Evaluation,
    Evaluator,
    carry_held,
    evaluate,
)
from fuzzyforge.tuner.evaluator.variants import Variants

__all__ = ["CLAMPED", "FAULT", "NO_RULE", "Evaluation", "Evaluator", "Variants", "carry_held", "evaluate"]
