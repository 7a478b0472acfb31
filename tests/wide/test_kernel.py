"""The general kernel alone against the float evaluator, with undefined behaviour trapped."""

from dataclasses import replace

import numpy as np
import pytest
from families import family
from random_controllers import random_controller
from support import require_target, require_tool, shared

from fuzzyforge.codegen.guard import plan_guard
from fuzzyforge.codegen.interface import DEFAULT_TOLERANCE, plan_interface
from fuzzyforge.codegen.plan import Plan
from fuzzyforge.codegen.profiling import profile_code
from fuzzyforge.codegen.render import render
from fuzzyforge.codegen.samples import sample_rows
from fuzzyforge.codegen.verification import verifier, verify_code
from fuzzyforge.codegen.verification.host import compile_controller
from fuzzyforge.codegen.wide import wide_kernels
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats import read_controller
from fuzzyforge.tuner.model import And, Controller, Input, Is, Not, Or, Output, Rule, RuleBlock, Sampling, Term

FLAGS = ["-O1", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
FLAGS += ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
CORPUS = ["11_pravila.fis", "22_driver.fcl", "53_gaussian_product.fis", "61_contraceptive.fcl", "68_fuzzypid.fis"]


@pytest.fixture(autouse=True)
def short_sweep(monkeypatch):
    require_tool("cc")
    monkeypatch.setattr(verifier, "SWEEP_ROWS", (4096, 20_000))


def written(controller, folder, tolerance=DEFAULT_TOLERANCE):
    """Writes each width's C in turn."""
    interface = plan_interface(controller, "c")
    for kernel in wide_kernels(controller, interface, tolerance):
        plan = Plan(controller, interface, tolerance, kernel, plan_guard(controller, interface), None)
        for name, text in render(plan).items():
            (folder / name).write_text(text, "utf-8")
        yield plan


def passing_width(controller, folder, tolerance=DEFAULT_TOLERANCE):
    for plan in written(controller, folder, tolerance):
        verdict = verify_code(controller, folder, "c", tolerance=tolerance, flags=FLAGS)
        if verdict.passed:
            return plan.kernel.precision.bits
    pytest.fail(str(verdict.failure))


def one_input(terms, conditions, output, **operators):
    rules = (Rule(condition, (Is("y", term.name),)) for condition, term in zip(conditions, output.terms, strict=False))
    inputs = (Input(name="x", range=(0, 10), terms=terms),)
    return Controller(name="c", inputs=inputs, outputs=(output,), blocks=(RuleBlock(tuple(rules), **operators),))


ENDS = Output(name="y", range=(0, 1), kind="sugeno", terms=(Term("a", "constant", (0,)), Term("b", "constant", (1,))))


@pytest.mark.parametrize("seed", range(12))
def test_the_first_width_holds_for_plain_controllers(seed, tmp_path):
    controller = random_controller(seed)
    assert passing_width(controller, tmp_path) == next(written(controller, tmp_path)).kernel.precision.bits


@pytest.mark.parametrize("seed", range(24))
def test_every_shape_and_operator_equals_the_float_evaluator(seed, tmp_path):
    assert passing_width(random_controller(seed, plain=False), tmp_path) in (16, 32)


# In 1145 one output term's tip comes between two edges of others, and leaves them side by side again.
@pytest.mark.parametrize(("seed", "plain"), [(30, True), (31, True), (32, False), (33, False), (1145, False)])
def test_a_tight_tolerance_takes_long_words(seed, plain, tmp_path):
    assert passing_width(random_controller(seed, plain=plain), tmp_path, 1e-5) == 32


def test_a_tolerance_that_no_width_can_hold_is_refused(tmp_path):
    with pytest.raises(InputError, match='cannot hold output "y0" to a tolerance of 1e-11'):
        next(written(random_controller(0, outputs=1), tmp_path, 1e-11))


@pytest.mark.parametrize("name", CORPUS)
def test_published_controllers_need_only_short_words(name, tmp_path):
    assert passing_width(read_controller(shared(f"wild/{name}"), []), tmp_path) == 16


def test_the_ratio_of_two_gaussian_tails_survives(tmp_path):
    # Halfway both degrees are e^-312, and one count further their ratio is e^(250 / 2048).
    terms = Term("left", "gaussian", (0, 0.2)), Term("right", "gaussian", (10, 0.2))
    controller = one_input(terms, [Is("x", "left"), Is("x", "right")], ENDS)
    plan = next(written(controller, tmp_path))
    with compile_controller(tmp_path, "c") as compiled:
        counts, flags = compiled.run(np.array([[10240], [10241]]))
    assert flags.tolist() == [0, 0]
    assert plan.interface.outputs[0].to_real(counts[:, 0]) == pytest.approx(
        [0.5, 1 / (1 + np.exp(-250 / 2048))], abs=1e-4
    )


def test_the_ratio_of_two_negations_survives_beside_a_shared_peak(tmp_path):
    terms = Term("narrow", "gaussian", (5, 1)), Term("broad", "gaussian", (5, 3))
    controller = one_input(terms, [Not(Or((Is("x", "narrow"),) * 2)), Is("x", "broad", ("not",))], ENDS)
    assert passing_width(controller, tmp_path) == 16


@pytest.mark.parametrize("hold", [False, True])
@pytest.mark.parametrize("condition", [And(()), Or(()), Is("x", "outside")])
@pytest.mark.parametrize("corners", [(0, 0.5, 1), (2, 3, 4)])
def test_rules_that_always_or_never_give_a_value(condition, corners, hold, tmp_path):
    output = Output(name="y", range=(0, 1), kind="mamdani", terms=(Term("a", "triangle", corners),), hold=hold)
    assert passing_width(one_input((Term("outside", "triangle", (11, 12, 13)),), [condition], output), tmp_path) == 16


def test_a_default_beyond_the_range_does_not_stretch_the_terms(tmp_path):
    controller = family(3, 1, shape="loose", keep=0.7)
    assert passing_width(replace(controller, outputs=(replace(controller.outputs[0], default=900),)), tmp_path) == 16


def test_a_peak_that_is_barely_lower_does_not_tie(tmp_path):
    terms = Term("a", "triangle", (0, 0.2, 0.4)), Term("b", "sigmoid", (0.5, 40))
    output = Output(
        name="y", range=(0, 1), kind="mamdani", terms=terms, defuzzifier="mean_of_maximum", sampling=Sampling(11)
    )
    assert (
        passing_width(one_input((Term("all", "trapezoid", (0, 0, 10, 10)),), [Is("x", "all")] * 2, output), tmp_path)
        == 16
    )


def test_samples_too_many_to_store_come_from_curves(tmp_path):
    controller = family(3, 1, samples=101)
    controller = replace(controller, outputs=(replace(controller.outputs[0], sampling=Sampling(5000)),))
    assert next(written(controller, tmp_path)).kernel.outputs[0].stage.curves
    assert passing_width(controller, tmp_path) == 16


@pytest.mark.parametrize("seed", [1, 2, 4, 9, 11])
def test_the_avr_assembly_gives_the_portable_bits(seed, tmp_path):
    require_target("atmega328p")
    for plan in written(random_controller(seed, plain=False, inputs=2, outputs=1), tmp_path):
        rows = sample_rows(plan.interface.inputs, 6, 6)
        with compile_controller(tmp_path, "c") as host:
            counts, flags = host.run(rows, carry=True)
        chip = profile_code(tmp_path, "c", rows, "atmega328p")
        assert (chip.outputs.tolist(), chip.flags.tolist()) == (counts.tolist(), flags.tolist())
