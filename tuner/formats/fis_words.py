"""MATLAB's words, and the model's for them."""

from fuzzyforge.tuner.formats.assembly import Spelling
from fuzzyforge.tuner.model import Sampling

SAMPLING = Sampling(101, "ends")
CONJUNCTIONS = {"min": "min", "prod": "product"}
DISJUNCTIONS = {"max": "max", "probor": "probabilistic"}
AGGREGATIONS = {**DISJUNCTIONS, "sum": "sum"}
SHAPE_DEFUZZIFIERS = {
    "centroid": "centroid",
    "bisector": "bisector",
    "mom": "mean_of_maximum",
    "som": "smallest_of_maximum",
    "lom": "largest_of_maximum",
}
WEIGHTED_DEFUZZIFIERS = {"wtaver": "weighted_average", "wtsum": "weighted_sum"}
SHAPES: dict[str, Spelling] = {
    "trimf": ("triangle", (0, 1, 2)),
    "trapmf": ("trapezoid", (0, 1, 2, 3)),
    "gaussmf": ("gaussian", (1, 0)),
    "gauss2mf": ("gaussian_pair", (1, 0, 3, 2)),
    "gbellmf": ("bell", (2, 0, 1)),
    "sigmf": ("sigmoid", (1, 0)),
    "dsigmf": ("sigmoid_difference", (1, 0, 3, 2)),
    "psigmf": ("sigmoid_product", (1, 0, 3, 2)),
    "smf": ("s", (0, 1)),
    "zmf": ("z", (0, 1)),
    "pimf": ("pi", (0, 1, 2, 3)),
    "constant": ("constant", (0,)),
    "linear": ("linear", ()),
}

# These are read and never written: older MATLABs, Octave and fuzzylite do not all know them.
MORE_CONJUNCTIONS = {"algebraic_product": "product", "bounded_difference": "bounded", "einstein_product": "einstein"}
MORE_DISJUNCTIONS = {
    "algebraic_sum": "probabilistic",
    "bounded_sum": "bounded",
    "normalized_sum": "bounded",
    "einstein_sum": "einstein",
    "sum": "sum",
}
MORE_SHAPES: dict[str, Spelling] = {
    "linsmf": ("ramp", (0, 1)),
    "linzmf": ("ramp", (1, 0)),
    "rampmf": ("ramp", (0, 1)),
    "rectmf": ("trapezoid", (0, 0, 1, 1)),
    "concavemf": ("concave", (0, 1)),
    "cosinemf": ("cosine", (0, 1)),
    "spikemf": ("spike", (0, 1)),
    "binarymf": ("binary", (0, 1)),
    "discretemf": ("points", ()),
}
# The hundredths of a term's number in a rule, as far as Octave and fuzzylite agree on them.
HEDGES = {0: (), 5: ("somewhat",), 20: ("very",), 40: ("very", "very")}
