"""The fast kernels against the float evaluator, on every input where that is affordable."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from families import family
from random_controllers import random_controller

from fuzzyforge.api.generate import verified_files
from fuzzyforge.codegen.narrow import narrow_kernels
from fuzzyforge.codegen.plan import plans
from fuzzyforge.codegen.render import render
from fuzzyforge.codegen.verification import Effort, verify_code
from fuzzyforge.tuner.model import And, Controller, Input, Is, Output, Rule, RuleBlock, Term

UBSAN = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
SHAPES = {
    "strict": {},
    "loose": {"shape": "loose"},
    "trapezoids": {"shape": "trapezoid"},
    "sampled": {"samples": 101},
    "sampled and loose": {"samples": 101, "shape": "loose"},
    "sparse": {"keep": 0.5},
    "two outputs": {"outputs": 2},
    "sugeno": {"kind": "sugeno"},
    "sparse sugeno": {"kind": "sugeno", "keep": 0.5},
    "linear": {"kind": "linear"},
    "loose linear": {"kind": "linear", "shape": "loose"},
    "tsukamoto": {"kind": "tsukamoto"},
}


def narrow_plans(controller):
    every = plans(controller)
    first = next(every)
    count = len(list(narrow_kernels(controller, first.interface, first.tolerance)))
    return list(itertools.islice(itertools.chain([first], every), count))


def check(plan, folder, exhaustive_up_to=0):
    for name, text in render(plan).items():
        (folder / name).write_text(text)
    return verify_code(plan.controller, folder, effort=Effort(exhaustive_up_to=exhaustive_up_to), flags=UBSAN)


def with_raw(controller, *raws):
    inputs = tuple(replace(each, raw=raw) for each, raw in zip(controller.inputs, raws, strict=True))
    return replace(controller, inputs=inputs)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_fast_kernel_of_a_common_shape_holds_on_every_count(shape, tmp_path):
    found = narrow_plans(with_raw(family(**SHAPES[shape], seed=1), (0, 1023), (511, -512)))
    assert found
    for plan in found:
        verdict = check(plan, tmp_path, 2**21)
        assert verdict.passed, (plan.kernel.summary, verdict.failure)
        assert verdict.coverage != "sweep"


@pytest.mark.parametrize("seed", range(24))
def test_the_widest_fast_kernel_of_a_random_controller_errs_by_rounding_at_most(seed, tmp_path):
    """A kernel may miss the tolerance, and so give way to a wider one. It may not be wrong."""
    candidates = (narrow_plans(random_controller(100 * seed + attempt)) for attempt in range(100))
    verdict = check(next(filter(None, candidates))[-1], tmp_path)
    assert verdict.passed or 1 < verdict.tolerance_used < 10, verdict.failure


def test_a_kernel_that_rounds_too_coarsely_gives_way_to_a_wider_one():
    controller = family()
    with verified_files(controller) as usual, verified_files(controller, tolerance=1e-5) as strict:
        assert usual.plan.kernel.summary == "16-bit strengths, 16-bit masses"
        assert strict.plan.kernel.summary != usual.plan.kernel.summary
        assert strict.verdict.passed


def additive_controller(seed):
    """Three rule tables over subsets of three inputs, with linear terms on all four, and ends between counts."""
    random = np.random.default_rng(seed)
    inputs = [replace(each, name=f"x{axis}") for axis, each in enumerate(family(4, 3, seed=seed).inputs)]
    inputs.append(Input(name="x3", range=(53.37, 60.51)))
    rules, terms = [], []
    for axes in ([0], [1, 2], [0, 2]):
        for cell in itertools.product(range(4), repeat=len(axes)):
            slopes = [random.uniform(-9, 9) / each.span for each in inputs]
            terms.append(Term(f"k{len(terms)}", "linear", (*slopes, random.uniform(-30, 30) - 57 * slopes[3])))
            condition = And(tuple(Is(f"x{axis}", f"t{term}") for axis, term in zip(axes, cell, strict=True)))
            rules.append(Rule(condition, (Is("y", terms[-1].name),)))
    output = Output(name="y", range=(-40, 40), kind="sugeno", terms=tuple(terms), clamp=True)
    return Controller(name="sum", inputs=tuple(inputs), outputs=(output,), blocks=(RuleBlock(tuple(rules), "product"),))


@pytest.mark.parametrize("seed", range(4))
def test_a_sum_of_rule_tables_with_linear_terms_is_interpolated(seed, tmp_path):
    plan = next(plans(additive_controller(seed)))
    assert plan.kernel.summary == "16-bit interpolation"
    verdict = check(plan, tmp_path)
    assert verdict.passed, verdict.failure


@pytest.mark.parametrize("raw", [(0, 255), (255, 0), (0, 65535), (-(2**19), 2**19)])
@pytest.mark.parametrize("kind", ["mamdani", "sugeno"])
def test_an_output_of_any_width_stays_on_the_fast_path(kind, raw):
    controller = family(kind=kind)
    with verified_files(replace(controller, outputs=(replace(controller.outputs[0], raw=raw),))) as verified:
        assert verified.plan.kernel.summary.startswith("16-bit")
