"""A controller as chromosomes. Every chromosome is a valid controller that meets the constraints."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from fuzzyforge.tuner.arrays import Bools, Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator import Evaluator, Variants
from fuzzyforge.tuner.findings import opens_gap
from fuzzyforge.tuner.fitting.consequents import Consequents, cannot_guarantee
from fuzzyforge.tuner.fitting.constraints import Constraints, Freedom
from fuzzyforge.tuner.fitting.quadratic import Conditions, nearest
from fuzzyforge.tuner.fitting.rule_genes import RuleGenes
from fuzzyforge.tuner.fitting.term_genes import TermGenes
from fuzzyforge.tuner.fitting.variant import with_variant
from fuzzyforge.tuner.model import And, Controller, Is, Rule, RuleBlock
from fuzzyforge.tuner.model.variables import MAX_RULES
from fuzzyforge.tuner.search import Bits, Joined, Reals, Space, Symbols

CONTRADICTION = "the constraints contradict each other, or what is locked"
# How far the scaled entries of a linear consequent may move when they are genes.
LINEAR_REACH = 2.0


class Encoding:
    """Search `space` from `start`. Rows of values become `variants` to evaluate, and the best one a `controller`.

    The values are the inputs' terms, the outputs' terms, then the rules. With `solved`, Sugeno consequents are no
    genes: the caller finds them by least squares, within `conditions`.
    """

    def __init__(
        self,
        controller: Controller,
        constraints: Constraints | None = None,
        freedom: Freedom | None = None,
        *,
        solved: bool = False,
    ) -> None:
        self.original, self._constraints = controller, constraints or Constraints()
        freedom, odd = freedom or Freedom(), self._constraints.odd
        freedom.check((*controller.inputs, *controller.outputs))
        self._constraints.check(controller.inputs, controller.outputs)
        freedom = replace(freedom, locked=(*freedom.locked, *_holding_pins(controller, self._constraints)))
        # A gap beyond an input's valid bounds counts too, or it could be dragged inside them.
        unguarded = replace(controller, inputs=tuple(replace(each, valid=None) for each in controller.inputs))
        self.has_gaps = _has_gaps(unguarded)
        self._inputs = {
            axis: TermGenes(
                variable,
                freedom.locked_terms(variable),
                freedom,
                odd,
                partial(_widens_gap, unguarded, axis) if self.has_gaps else None,
            )
            for axis, variable in enumerate(controller.inputs)
            if variable.terms
        }
        self._shapes = {
            index: TermGenes(output, freedom.locked_terms(output), freedom, odd)
            for index, output in enumerate(controller.outputs)
            if output.kind != "sugeno" and output.terms
        }
        self.consequents = {
            index: Consequents(controller, index, freedom.locked_terms(output))
            for index, output in enumerate(controller.outputs)
            if output.kind == "sugeno" and output.terms
        }
        self._searched = {} if solved else self.consequents
        self._rules = {
            index: RuleGenes(controller, index, odd) for index in {**self._shapes, **self.consequents} if freedom.rules
        }
        self._steady: dict[int, Conditions] = {}
        self._lay_out(freedom.bits)
        self._check_constraints(freedom)

    def _lay_out(self, bits: int | None) -> None:
        shapes = (*self._inputs.values(), *self._shapes.values())
        bounds, starts = [pair for each in shapes for pair in each.bounds], [each.start for each in shapes]
        for each in self._searched.values():
            limits = each.limits()
            around = each.start[:, None] + [-LINEAR_REACH, LINEAR_REACH]
            bounds += np.where(np.isfinite(limits), limits, around)[each.is_free].tolist()
            starts.append(each.start[each.is_free])
        starts += [each.start for each in self._rules.values()]
        self.space: Space = Reals(bounds) if bits is None else Bits(bounds, bits)
        if self._rules:
            counts = np.concatenate([each.counts for each in self._rules.values()])
            self.space = Joined(self.space, Symbols(counts, ordered=True))
        self.start: Floats = np.concatenate([np.empty(0), *starts])
        self._ends = np.cumsum([len(start) for start in starts])[:-1]

    def _check_constraints(self, freedom: Freedom) -> None:
        controller, constraints = self.original, self._constraints
        names = [variable.name for variable in controller.inputs]
        for index, output in enumerate(controller.outputs):
            if index in self._shapes or freedom.loose:
                if any(constraints.direction(output.name, name) for name in names):
                    raise cannot_guarantee(output.name, "monotone")
                if any(output.name in pin and not pin.keys() >= set(names) for pin in constraints.pins):
                    raise cannot_guarantee(output.name, "pinned whatever its other inputs are")
        first, is_sound = self._decoded(self.start[None], self.consequents)
        if not is_sound.all():
            raise InputError(CONTRADICTION)
        if not self._meets_pins(first).all():
            raise InputError(
                "a Mamdani or Tsukamoto controller can keep a pin but cannot be moved onto one; edit it to meet the pin"
            )
        if constraints.odd:
            _require_odd(with_variant(controller, first))

    def variants(self, values: Floats) -> Variants:
        """A chromosome that cannot meet the constraints stands for the start."""
        variants, is_sound = self._decoded(values, self._searched)
        if not (is_sound := is_sound & self._meets_pins(variants)).all():
            variants, _ = self._decoded(np.where(is_sound[:, None], values, self.start), self._searched)
        return variants

    def controller(self, values: Floats) -> Controller:
        return with_variant(self.original, self.variants(values[None]))

    def conditions(self, index: int, variants: Variants, variant: int) -> Conditions:
        """What the consequents of one Sugeno output must meet in one variant."""
        if self._constraints.pins or (self._constraints and self._rules):
            candidate = with_variant(self.original, variants, variant)
            return self.consequents[index].conditions(candidate, self._constraints)
        if index not in self._steady:
            self._steady[index] = self.consequents[index].conditions(self.original, self._constraints)
        return self._steady[index]

    def _decoded(self, values: Floats, projected: Mapping[int, Consequents]) -> tuple[Variants, Bools]:
        parts = iter(np.split(values, self._ends, axis=1))
        inputs = {axis: genes.parameters(next(parts)) for axis, genes in self._inputs.items()}
        outputs = {index: genes.parameters(next(parts)) for index, genes in self._shapes.items()}
        vectors = {index: np.tile(each.start, (len(values), 1)) for index, each in projected.items()}
        for index, each in self._searched.items():
            vectors[index][:, each.is_free] = next(parts)
        conclusions = {index: genes.conclusions(next(parts)) for index, genes in self._rules.items()}
        variants, is_sound = Variants(len(values), inputs, {}, conclusions), np.ones(len(values), bool)
        for index, each in projected.items():
            for variant, vector in enumerate(vectors[index]):
                found = nearest(vector, np.eye(len(vector)), self.conditions(index, variants, variant))
                is_sound[variant] &= found is not None
                vector[:] = each.start if found is None else found
            outputs[index] = each.parameters(vectors[index], self._constraints)
        return replace(variants, outputs=outputs), is_sound

    def _meets_pins(self, variants: Variants) -> Bools:
        meets = np.ones(variants.count, bool)
        for index, row, value in _shape_pins(self.original, self._constraints):
            given = Evaluator(self.original, variants)([row]).outputs[:, 0, index]
            meets &= abs(given - value) <= 1e-9 * self.original.outputs[index].span
        return meets


def _has_gaps(controller: Controller) -> bool:
    """Compared with a controller that always fires."""
    said = dict.fromkeys(Is(each.variable, each.term) for rule in controller.rules for each in rule.conclusions)
    always = RuleBlock(tuple(Rule(And(()), (each,)) for each in islice(said, MAX_RULES)))
    return opens_gap(replace(controller, blocks=(always,)), controller)


def _widens_gap(controller: Controller, axis: int, parameters: Sequence[Floats]) -> bool:
    return opens_gap(controller, with_variant(controller, Variants(inputs={axis: parameters})))


def _shape_pins(controller: Controller, constraints: Constraints) -> Iterator[tuple[int, list[float], float]]:
    """The pins of Mamdani and Tsukamoto outputs: the output's index, the inputs, and the value."""
    for pin in constraints.pins:
        for index, output in enumerate(controller.outputs):
            if output.kind != "sugeno" and output.name in pin:
                if any(variable.name not in pin for variable in controller.inputs):
                    raise cannot_guarantee(output.name, "pinned whatever its other inputs are")
                yield index, [pin[variable.name] for variable in controller.inputs], pin[output.name]


def _holding_pins(controller: Controller, constraints: Constraints) -> Iterator[str]:
    """The terms to lock so that such pins stay where they are. Odd symmetry holds the middle by itself."""
    for index, row, _ in _shape_pins(controller, constraints):
        if constraints.odd and row == [sum(variable.range) / 2 for variable in controller.inputs]:
            continue
        for variable, value in zip(controller.inputs, row, strict=True):
            yield from (f"{variable.name}.{term.name}" for term in variable.terms if term.degree(np.float64(value)) > 0)
        strengths = Evaluator(controller).strengths([row])[0]
        conclusions = controller.conclusions(controller.outputs[index])
        yield from (f"{each.variable}.{each.term}" for rule, each in conclusions.items() if strengths[rule] > 0)


def trial_rows(controller: Controller) -> Floats:
    low, high = np.array([variable.range for variable in controller.inputs]).T
    return np.random.default_rng(0).uniform(low, high, (500, len(low)))


def _require_odd(controller: Controller) -> None:
    rows, evaluator = trial_rows(controller), Evaluator(controller)
    sums = evaluator(rows).outputs + evaluator([sum(each.range) for each in controller.inputs] - rows).outputs
    for output, column in zip(controller.outputs, sums.T, strict=True):
        if abs(column - sum(output.range)).max() > 1e-6 * output.span:
            raise InputError(f'"{output.name}" cannot be kept odd: its rules, default or defuzzifier favour one side')
