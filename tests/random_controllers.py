"""Seeded random controllers that are valid and awkward, for the property tests of every folder."""

import itertools
import random

import numpy as np

from fuzzyforge.tuner.model import And, Controller, Input, Is, Not, Or, Output, Rule, RuleBlock, Sampling, Term
from fuzzyforge.tuner.model.operators import AGGREGATIONS, CONJUNCTIONS, DISJUNCTIONS, HEDGES, IMPLICATIONS
from fuzzyforge.tuner.model.shapes import SHAPES
from fuzzyforge.tuner.model.variables import KINDS, SHAPE_DEFUZZIFIERS

RANGES = [(0, 1), (-1, 1), (0, 100), (-50, 50), (990, 1030), (0, 1e-4), (-3.7, 12.9), (-4e5, -1e5), (0, 255)]
MONOTONE_CURVES = ["sigmoid", "s", "z", "concave", "arc"]


def random_controller(seed, *, kind=None, plain=True, inputs=None, outputs=None, raw=True, guards=True):
    """The same arguments give the same controller.

    `plain` keeps to triangles, trapezoids, AND rules and the exact centroid or weighted average; without it every
    shape, operator, hedge and defuzzifier turns up. `inputs` and `outputs` pin their numbers. `raw` allows raw counts,
    and `guards` allows valid bounds, failsafes and hold.
    """
    return _Maker(random.Random(seed), plain, raw, guards).controller(f"random{seed}", kind, inputs, outputs)


def random_rows(controller, count, seed=0):
    """Real inputs: mostly inside the ranges, some past them, and some exactly on a breakpoint."""
    generator = np.random.default_rng(seed)
    columns = []
    for variable in controller.inputs:
        marks = [*variable.range, *(x for term in variable.terms for x in term.landmarks)]
        anywhere = variable.range[0] + variable.span * generator.uniform(-0.05, 1.05, count)
        columns.append(np.where(generator.random(count) < 0.15, generator.choice(marks, count), anywhere))
    return np.stack(columns, axis=1)


class _Maker:
    def __init__(self, generator, plain, raw, guards):
        self.random, self.plain, self.allows_raw, self.guards = generator, plain, raw, guards

    def chance(self, probability):
        return self.random.random() < probability

    def exotic(self, probability):
        return not self.plain and self.chance(probability)

    def pick(self, usual, choices, probability=0.5):
        return self.random.choice(list(choices)) if self.exotic(probability) else usual

    def controller(self, name, kind, input_count, output_count):
        first_kind = kind or self.random.choice(KINDS)
        inputs = [self.input(f"x{index}") for index in range(input_count or self.random.choice([1, 2, 2, 2, 3, 4]))]
        outputs = [
            self.output(f"y{index}", kind or self.pick(first_kind, KINDS, 0.3), inputs)
            for index in range(output_count or self.random.choice([1, 1, 1, 2, 3]))
        ]
        blocks = [self.block(inputs, outputs) for _ in range(1 + self.exotic(0.2))]
        return Controller(name=name, inputs=tuple(inputs), outputs=tuple(outputs), blocks=tuple(blocks))

    def raw(self):
        if not (self.allows_raw and self.chance(0.35)):
            return None
        counts = 2 ** self.random.choice([8, 10, 12, 12, 16, 20, 24])
        first = self.random.choice([0, 0, -counts // 2])
        return (first, first + counts - 1)[:: self.random.choice([1, 1, -1])]

    def places(self, count, low, high, overhang=0.0):
        """In order. Round ones often coincide with each other, with counts and with samples."""
        shares = [self.random.uniform(-overhang, 1 + overhang) for _ in range(count)]
        digits = self.random.choice([1, 2, 4, 12])
        return sorted(low + round(share, digits) * (high - low) for share in shares)

    def straight_terms(self, low, high):
        count = self.random.randint(2, 6)
        style = self.random.choice(["partition", "partition", "shoulders", "loose", "scattered"])
        peaks = sorted(
            {
                low,
                high,
                *(
                    x
                    for x in self.places(count - 2, low, high)
                    if low + (high - low) / 1e9 < x < high - (high - low) / 1e9
                ),
            }
        )
        feet = [low, *peaks, high]
        if style == "partition":
            return [("triangle", corners) for corners in zip(feet, peaks, feet[2:], strict=False)]
        if style == "shoulders":
            edges = sorted([low, low, *self.places(2 * count - 2, low, high), high, high])
            return [("trapezoid", edges[2 * index : 2 * index + 4]) for index in range(count)]
        if style == "loose":
            reach = [(high - low) / count * self.random.uniform(0.3, 2) for _ in range(2 * len(peaks))]
            return [("triangle", (peak - reach.pop(), peak, peak + reach.pop())) for peak in peaks]
        return [self.scattered_term(low, high) for _ in range(count)]

    def scattered_term(self, low, high):
        corners = self.places(self.random.choice([3, 4]), low, high, overhang=0.2)
        if self.chance(0.2):
            corners[0] = corners[1]
        if self.chance(0.2):
            corners[-1] = corners[-2]
        if self.chance(0.08):
            corners = [corners[1]] * len(corners)
        return "triangle" if len(corners) == 3 else "trapezoid", corners

    def any_term(self, low, high, shapes):
        shape = self.random.choice(shapes)
        roles = list(SHAPES[shape].parameters.values()) * (self.random.randint(1, 5) if shape == "points" else 1)
        positions = self.places(roles.count("position"), low, high, overhang=0.1)
        if shape in ("ramp", "concave", "arc", "semi_ellipse") and positions[0] == positions[1]:
            positions[1] += (high - low) / 4
        if not SHAPES[shape].ordered and self.chance(0.4):
            positions.reverse()
        makers = {
            "position": lambda: positions.pop(0),
            "width": lambda: (high - low) * self.random.choice([0.03, 0.1, 0.2, 0.5]) * self.random.uniform(0.7, 1.4),
            "rate": lambda: self.random.choice([-1, 1]) * self.random.uniform(4, 60) / (high - low),
            "pure": lambda: self.random.choice([0, 1, self.random.random()] if shape == "points" else [1, 2, 3.3]),
        }
        return shape, [makers[role]() for role in roles]

    def shaped_terms(self, low, high):
        shapes = self.straight_terms(low, high)
        if self.exotic(0.55):
            shapes = [self.any_term(low, high, list(SHAPES)) if self.chance(0.7) else each for each in shapes]
        return tuple(
            Term(f"t{index}", shape, tuple(parameters), self.pick(1, [0.3, 0.75], 0.08), self.exotic(0.04))
            for index, (shape, parameters) in enumerate(shapes)
        )

    def input(self, name):
        low, high = map(float, self.random.choice(RANGES))
        valid = None
        if self.guards and self.chance(0.15):
            valid = tuple(end + (high - low) * self.random.choice([-0.1, 0, 0.03]) for end in (low, high))
        return Input(name=name, range=(low, high), terms=self.shaped_terms(low, high), raw=self.raw(), valid=valid)

    def monotone_term(self, low, high):
        if self.exotic(0.4):
            return self.any_term(low, high, ["ramp", *MONOTONE_CURVES])
        start, end = self.places(2, low, high)
        return "triangle", self.random.choice([(start, end, end), (start, start, end)])

    def consequent(self, low, high, inputs, is_linear):
        (value,) = self.places(1, low, high, overhang=self.random.choice([0, 0, 0, 2]))
        if not is_linear or self.chance(0.2):
            return "constant", [value]
        slopes = [self.random.choice([0, 1, 1, 1]) * self.random.gauss(0, (high - low) / each.span) for each in inputs]
        centre = sum(slope * sum(each.range) / 2 for slope, each in zip(slopes, inputs, strict=True))
        return "linear", [*slopes, value - centre]

    def output(self, name, kind, inputs):
        low, high = map(float, self.random.choice(RANGES))
        if kind == "mamdani":
            terms = self.shaped_terms(low, high)
            settings = {"aggregation": self.pick("max", AGGREGATIONS, 0.4)}
            if self.exotic(0.65):
                placement = self.random.choice(["ends", "midpoints", "starts"])
                settings["sampling"] = Sampling(self.random.choice([11, 100, 101, 101, 200]), placement)
                settings["defuzzifier"] = self.pick("centroid", SHAPE_DEFUZZIFIERS, 0.6)
        else:
            is_linear = self.chance(0.5)
            shapes = [
                self.consequent(low, high, inputs, is_linear) if kind == "sugeno" else self.monotone_term(low, high)
                for _ in range(self.random.randint(2, 7))
            ]
            terms = tuple(Term(f"t{index}", shape, tuple(values)) for index, (shape, values) in enumerate(shapes))
            settings = {"aggregation": self.pick(None, AGGREGATIONS, 0.25)}
            settings["defuzzifier"] = self.pick("", ["weighted_sum"], 0.15)
        return Output(
            name=name,
            range=(low, high),
            terms=terms,
            kind=kind,
            raw=self.raw(),
            clamp=self.chance(0.5),
            default=low + (high - low) * self.random.uniform(0, 1) ** 3 * 1.5 if self.chance(0.5) else None,
            hold=self.guards and self.chance(0.15),
            failsafe=self.random.uniform(low, high) if self.guards and self.chance(0.4) else None,
            **settings,
        )

    def hedges(self, probability):
        return tuple(self.random.choice(list(HEDGES)) for _ in range(2) if self.exotic(probability))

    def condition(self, inputs, depth):
        if depth == 0 or self.chance(0.25):
            variable = self.random.choice(inputs)
            return Is(variable.name, self.random.choice(variable.terms).name, self.hedges(0.2))
        if self.chance(0.15):
            return Not(self.condition(inputs, depth - 1))
        operands = tuple(self.condition(inputs, depth - 1) for _ in range(self.random.choice([2, 2, 3])))
        return self.random.choice([And, Or])(operands)

    def table_conditions(self, inputs):
        cells = list(itertools.product(*([Is(each.name, term.name) for term in each.terms] for each in inputs)))
        kept = self.random.choice([1, 1, 0.8, 0.3])
        cells = self.random.sample(cells, max(1, min(round(kept * len(cells)), 80)))
        if self.chance(0.3):
            cells += [self.random.sample(cell, self.random.randint(1, len(cell))) for cell in cells[:3]]
        return [And(tuple(cell)) if len(cell) > 1 else cell[0] for cell in cells]

    def block(self, inputs, outputs):
        conditions = [] if self.exotic(0.3) else self.table_conditions(inputs)
        if not conditions or self.exotic(0.4):
            conditions += [self.condition(inputs, 2) for _ in range(self.random.randint(1, 6))]
        if self.exotic(0.03):
            conditions.append(And(()))
        is_weighted, hedging = self.exotic(0.3), self.pick(0, [0.2], 0.2)
        rules = []
        for condition in conditions:
            concluded = [output for output in outputs if self.chance(0.9)] or outputs
            says = tuple(Is(each.name, self.random.choice(each.terms).name, self.hedges(hedging)) for each in concluded)
            rules.append(Rule(condition, says, self.random.choice([1, 0.5, 0.01, 0.83, 0]) if is_weighted else 1))
        return RuleBlock(
            tuple(rules),
            conjunction=self.pick(self.random.choice(["min", "product"]), CONJUNCTIONS, 0.3),
            disjunction=self.pick("max", DISJUNCTIONS),
            implication=self.pick("min", IMPLICATIONS),
            threshold=self.pick(0, [1e-6, 1e-6, 0.2], 0.3),
        )
