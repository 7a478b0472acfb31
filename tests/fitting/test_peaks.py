"""The search for peaks, on tables whose best triangles are known."""

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

import fuzzyforge
from fuzzyforge.tuner.evaluator import evaluate

from .test_tables import table_of, true_error


def peaks_of(controller):
    return [list(each.peaks) for each in controller.inputs]


def near(*peaks, within=0.01):
    return [pytest.approx(each, abs=within) for each in peaks]


def deadband(a):
    return a - np.clip(a, -0.25, 0.25)


@pytest.mark.parametrize("method", ["ga", "pso"])
def test_a_table_from_a_controller_gives_that_controllers_triangles_back(method):
    peaks = [-1, -0.55, 0.1, 0.62, 1], [-1, -0.4, 0.33, 1]
    rules = RegularGridInterpolator(peaks, np.random.default_rng(3).normal(size=(5, 4)), bounds_error=False)
    table = table_of(lambda a, b: rules((a, b)), rows=1200, noise=0.01)
    controller = fuzzyforge.tune(table, method=method).controller
    assert peaks_of(controller) == near(*peaks)
    assert true_error(controller, lambda a, b: rules((a, b))) < 0.003


def test_the_ga_places_a_peak_better_than_the_guess_that_it_starts_from():
    table = table_of(lambda a: abs(a - 0.37), inputs=1, noise=1e-4)
    guessed, searched = (fuzzyforge.tune(table, terms=3, generations=count).controller for count in (0, None))
    assert abs(searched.inputs[0].peaks[1] - 0.37) < 0.001 < abs(guessed.inputs[0].peaks[1] - 0.37)


def test_each_output_brings_its_own_corner():
    table = table_of(lambda a: abs(a - 0.5), inputs=1, noise=0.005)
    table["z"] = 100 * table_of(lambda a: np.minimum(a, -0.3), inputs=1, noise=0.005)["y"]
    assert peaks_of(fuzzyforge.tune(table, outputs=["y", "z"]).controller) == near([-1, -0.3, 0.5, 1])


def test_under_odd_symmetry_a_deadband_gets_mirrored_peaks_and_one_at_zero():
    controller = fuzzyforge.tune(table_of(deadband, inputs=1, noise=0.005), odd=True).controller
    assert peaks_of(controller) == near([-1, -0.25, 0, 0.25, 1])


def test_a_pinned_even_count_has_no_peak_at_zero():
    controller = fuzzyforge.tune(table_of(deadband, inputs=1, noise=0.005), odd=True, terms=4).controller
    assert peaks_of(controller) == near([-1, -0.25, 0.25, 1])


def test_a_stretch_with_no_rows_keeps_a_triangle_of_its_own():
    table = table_of(lambda a: abs(a - 0.37), inputs=1, noise=0.005)
    controller = fuzzyforge.tune(table, ranges={"a": (-1, 3)}).controller
    assert peaks_of(controller) == near([-1, 0.37, 1, 3], within=0.02)


def test_a_smooth_input_keeps_many_triangles_beside_one_with_a_corner():
    def surface(a, b):
        return abs(a + 0.2) + np.sin(3 * b)

    controller = fuzzyforge.tune(table_of(surface, rows=1000)).controller
    assert peaks_of(controller)[:1] == near([-1, -0.2, 1])
    assert true_error(controller, surface) < 0.005


def test_evenly_spaced_triangles_stay_so_on_lopsided_rows():
    table = table_of(lambda a: a, inputs=1)
    table["a"] = table["a"] ** 3
    controller = fuzzyforge.tune(table, method="none").controller
    assert np.ptp(np.diff(controller.inputs[0].peaks)) < 1e-3
    assert evaluate(controller, np.array([[0.512]])).outputs[0, 0] == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("terms", [4, 5])
def test_few_terms_are_not_spent_on_a_range_wider_than_the_rows(terms):
    controller = fuzzyforge.tune(table_of(deadband, 1, noise=0.005), ranges={"a": (-3, 3)}, terms=terms).controller
    assert true_error(controller, deadband) < 0.003


def test_a_table_without_noise_gets_its_exact_corners():
    controller = fuzzyforge.tune(table_of(deadband, inputs=1, rows=1500, noise=0)).controller
    assert peaks_of(controller) == near([-1, -0.25, 0.25, 1], within=2e-4)


def test_a_steep_ramp_between_counts_gets_a_peak_at_each_end():
    corners, counts = [0, 800, 830, 3000, 4095], np.random.default_rng(1).integers(0, 4096, 1500)
    table = {"adc": counts, "pwm": np.interp(counts, corners, [0, 0, 60, 255, 255]).round()}
    assert peaks_of(fuzzyforge.tune(table).controller) == near(corners, within=6)


def test_rows_of_next_to_no_weight_do_not_upset_the_search():
    table = table_of(lambda a: abs(a + 0.5), inputs=1, noise=0.005)
    table["weight"] = np.exp(-((table["a"] + 0.5) ** 2) * 40)
    controller = fuzzyforge.tune(table, outputs=["y"], weights="weight").controller
    assert evaluate(controller, np.array([[-0.6], [-0.5], [-0.4]])).outputs[:, 0].tolist() == near(0.1, 0, 0.1)


def test_a_flash_limit_that_the_best_controller_just_meets_gets_that_controller():
    table = table_of(deadband, inputs=1, noise=0.005)
    limit = fuzzyforge.tune(table).flash
    assert peaks_of(fuzzyforge.tune(table, max_flash=limit).controller) == near([-1, -0.25, 0.25, 1])


@pytest.mark.parametrize("reach", [3, 4, 6])
def test_steep_consequents_give_way_to_a_flash_limit(reach):
    table = table_of(deadband, inputs=1, noise=0.005)
    assert fuzzyforge.tune(table, ranges={"a": (-reach, reach)}, terms=3, max_flash=700).flash <= 700


def test_the_best_error_so_far_never_rises():
    seen = []
    fuzzyforge.tune(table_of(deadband, inputs=1), progress=seen.append)
    errors = [each.best for each in seen]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < errors[0]


@pytest.mark.parametrize(
    ("kind", "step"),
    [
        ("sugeno", "surfaces.solver.Solver.thoroughly"),
        ("sugeno", "fit.directions"),
        ("mamdani", "retune._without_idle_changes"),
        ("mamdani", "retune.Retuning._no_worse"),
    ],
)
def test_ctrl_c_after_the_search_keeps_what_it_found(monkeypatch, kind, step):
    def interrupt(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(f"fuzzyforge.tuner.fitting.{step}", interrupt)
    result = fuzzyforge.tune(table_of(deadband, inputs=1), kind=kind, effort=0.1)
    assert result.interrupted
    assert true_error(result.controller, deadband) < 0.05
