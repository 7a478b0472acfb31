"""fuzzylite's words, and the model's for them. Writers use the first word for each meaning."""

from fuzzyforge.tuner.formats.assembly import Spelling

# A strength under this does not fire.
THRESHOLD = 1e-6
# From this many samples up, a centroid is read as the exact integral.
EXACT_SAMPLES = 1000

CONJUNCTIONS = {
    "Minimum": "min",
    "AlgebraicProduct": "product",
    "BoundedDifference": "bounded",
    "EinsteinProduct": "einstein",
}
DISJUNCTIONS = {
    "Maximum": "max",
    "AlgebraicSum": "probabilistic",
    "BoundedSum": "bounded",
    "NormalizedSum": "bounded",
    "EinsteinSum": "einstein",
    "UnboundedSum": "sum",
}
DEFUZZIFIERS = {
    "Centroid": "centroid",
    "Bisector": "bisector",
    "MeanOfMaximum": "mean_of_maximum",
    "SmallestOfMaximum": "smallest_of_maximum",
    "LargestOfMaximum": "largest_of_maximum",
    "WeightedAverage": "weighted_average",
    "WeightedSum": "weighted_sum",
}
SHAPES: dict[str, Spelling] = {
    "Triangle": ("triangle", (0, 1, 2)),
    "Trapezoid": ("trapezoid", (0, 1, 2, 3)),
    "Rectangle": ("trapezoid", (0, 0, 1, 1)),
    "Ramp": ("ramp", (0, 1)),
    "Gaussian": ("gaussian", (0, 1)),
    "GaussianProduct": ("gaussian_pair", (0, 1, 2, 3)),
    "Bell": ("bell", (0, 1, 2)),
    "Sigmoid": ("sigmoid", (0, 1)),
    "SigmoidDifference": ("sigmoid_difference", (0, 1, 3, 2)),
    "SigmoidProduct": ("sigmoid_product", (0, 1, 3, 2)),
    "SShape": ("s", (0, 1)),
    "ZShape": ("z", (0, 1)),
    "PiShape": ("pi", (0, 1, 2, 3)),
    "Concave": ("concave", (0, 1)),
    "Cosine": ("cosine", (0, 1)),
    "Spike": ("spike", (0, 1)),
    "Arc": ("arc", (0, 1)),
    "SemiEllipse": ("semi_ellipse", (0, 1)),
    "Binary": ("binary", (0, 1)),
    "Discrete": ("points", ()),
    "Constant": ("constant", (0,)),
    "Linear": ("linear", ()),
}
# A name that is one of these is taken for a keyword, a hedge or a function.
RESERVED = frozenset(
    """if is and or then with not very somewhat extremely seldom any abs acos acosh asin asinh atan atan2 atanh ceil
    cos cosh eq exp fabs floor fmod ge gt le log log10 log1p lt max min neq pow round sin sinh sqrt tan tanh""".split()  # noqa: SIM905
)
