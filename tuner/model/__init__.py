"""The controller model: frozen dataclasses that cannot be built invalid."""

from fuzzyforge.tuner.model.controller import Controller
from fuzzyforge.tuner.model.rules import And, Condition, Is, Not, Or, Rule, RuleBlock
from fuzzyforge.tuner.model.terms import Term
from fuzzyforge.tuner.model.variables import Input, Output, Sampling, Variable

__all__ = [
    "And",
    "Condition",
    "Controller",
    "Input",
    "Is",
    "Not",
    "Or",
    "Output",
    "Rule",
    "RuleBlock",
    "Sampling",
    "Term",
    "Variable",
]
