"""Controllers of a given shape with seeded breakpoints, so that no figure rests on one file."""

import itertools

import numpy as np

from fuzzyforge.tuner.model import And, Controller, Input, Is, Output, Rule, RuleBlock, Sampling, Term

INPUT_RANGES = [(-50, 50), (-12, 12), (-400, 400), (0, 100), (-3, 3)]


def family(
    terms=7, inputs=2, *, kind="mamdani", shape="strict", output_terms=7, outputs=1, samples=None, keep=1.0, seed=0
):
    """A diagonal rule table. `kind` may also be "linear", and `shape` "loose" or "trapezoid".

    `keep` is the share of the rules that are kept.
    """
    generator = np.random.default_rng(seed)
    sensors = tuple(
        Input(name=f"x{axis}", range=ends, terms=_shapes(generator, terms, *ends, shape))
        for axis, ends in enumerate(INPUT_RANGES[:inputs])
    )
    actuators = tuple(
        Output(
            name=f"y{index}",
            range=(-100, 100),
            kind="sugeno" if kind == "linear" else kind,
            terms=_consequents(generator, kind, output_terms, shape, sensors),
            sampling=samples and Sampling(samples),
            clamp=True,
        )
        for index in range(outputs)
    )
    rules = []
    for cell in itertools.product(range(terms), repeat=inputs):
        lean = sum(term - (terms - 1) / 2 for term in cell) * min((output_terms - 1) / (terms - 1), 1)
        chosen = int(np.clip(round((output_terms - 1) / 2 + lean), 0, output_terms - 1))
        condition = And(tuple(Is(sensor.name, f"t{term}") for sensor, term in zip(sensors, cell, strict=True)))
        if not rules or generator.random() < keep:
            rules.append(Rule(condition, tuple(Is(each.name, f"t{chosen}") for each in actuators)))
    block = RuleBlock(tuple(rules), conjunction="product" if actuators[0].kind == "sugeno" else "min")
    return Controller(name="family", inputs=sensors, outputs=actuators, blocks=(block,))


def _peaks(generator, count, low, high):
    jitter = np.r_[0, generator.uniform(-0.25, 0.25, count - 2), 0]
    return np.round(low + (np.arange(count) + jitter) * (high - low) / (count - 1), 3)


def _shapes(generator, count, low, high, shape):
    peaks = _peaks(generator, count, low, high)
    feet = np.r_[low, peaks, high]
    terms = []
    for index, (left, peak, right) in enumerate(zip(feet, peaks, feet[2:], strict=False)):
        if shape == "loose":
            left, right = np.clip(peak + (np.array([left, right]) - peak) * generator.uniform(0.75, 1.35, 2), low, high)
        if shape == "trapezoid":
            corners = [(4 * left + peak) / 5, (left + 4 * peak) / 5, (4 * peak + right) / 5, (peak + 4 * right) / 5]
            terms.append(Term(f"t{index}", "trapezoid", tuple(np.round(corners, 6))))
        else:
            terms.append(Term(f"t{index}", "triangle", (left, peak, right)))
    return tuple(terms)


def _consequents(generator, kind, count, shape, sensors):
    if kind == "mamdani":
        return _shapes(generator, count, -100, 100, shape)
    terms = []
    for index, peak in enumerate(_peaks(generator, count, -100, 100)):
        if kind == "tsukamoto":
            terms.append(Term(f"t{index}", "ramp", (peak - 30 * np.sign(peak or 1), peak)))
        elif kind == "linear":
            slopes = [generator.uniform(-20, 20) / sensor.span for sensor in sensors]
            terms.append(Term(f"t{index}", "linear", (*slopes, 0.7 * peak)))
        else:
            terms.append(Term(f"t{index}", "constant", (peak,)))
    return tuple(terms)
