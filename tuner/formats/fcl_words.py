"""The words of IEC 61131-7 and jFuzzyLogic, and the model's for them. Writers use the first for each meaning."""

import numpy as np

from fuzzyforge.tuner.formats.assembly import Spelling
from fuzzyforge.tuner.model import Sampling, Term

SAMPLING = Sampling(1000, "starts")
CONJUNCTIONS = {"MIN": "min", "PROD": "product", "BDIF": "bounded"}
DISJUNCTIONS = {"MAX": "max", "ASUM": "probabilistic", "BSUM": "bounded"}
IMPLICATIONS = {"MIN": "min", "PROD": "product"}
# jFuzzyLogic and fuzzylite both normalise a sum pair by pair, which bounds it.
AGGREGATIONS = {"MAX": "max", "SUM": "sum", "BSUM": "bounded", "PROBOR": "probabilistic", "NSUM": "bounded"}
DEFUZZIFIERS = {
    "COG": "centroid",
    "COA": "bisector",
    "MM": "mean_of_maximum",
    "LM": "smallest_of_maximum",
    "RM": "largest_of_maximum",
    "COGS": "weighted_average",
}
SHAPES: dict[str, Spelling] = {
    "TRIAN": ("triangle", (0, 1, 2)),
    "TRAPE": ("trapezoid", (0, 1, 2, 3)),
    "GAUSS": ("gaussian", (0, 1)),
    "GAUSS2": ("gaussian_pair", (0, 1, 2, 3)),
    "GBELL": ("bell", (2, 0, 1)),
    "SIGM": ("sigmoid", (1, 0)),
    "DSIGM": ("sigmoid_difference", (1, 0, 3, 2)),
}
RESERVED = frozenset(
    """abs accu act and any asum bdif bsum coa cog cogf cogs cos cosine default defuzzify dmax dmin dsigm einstein
    end_defuzzify end_function_block end_fuzzify end_ruleblock end_var exp function function_block fuzzify gauss
    gauss2 gbell hamacher if is lm ln log max method min mm nc nipmax nipmin not nsum or probor prod range real rm
    rule ruleblock sigm sin singletons sum tan term then trape trian var var_input var_output with""".split()  # noqa: SIM905
)

# Other tools write these, and they are read only.
MORE_CONJUNCTIONS = {"EPROD": "einstein"}
MORE_DISJUNCTIONS = {"ASUM": "probabilistic", "PROBOR": "probabilistic", "ESUM": "einstein"}
MORE_DEFUZZIFIERS = {"MOM": "mean_of_maximum", "COGSS": "weighted_sum"}


def dips_below_zero(term: Term) -> bool:
    """jFuzzyLogic cuts a difference of sigmoids off at zero, and the model takes its size, as the other tools do."""
    if term.shape != "sigmoid_difference":
        return False
    places = np.linspace(term.landmarks[0], term.landmarks[-1], 1001)
    first, second = (Term("", "sigmoid", term.parameters[at : at + 2]).degree(places) for at in (0, 2))
    return bool((second - first).max() > 1e-4)
