"""Tuning from a bare table. The tables are known functions plus known noise."""

import json
import os
import signal
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from support import heed_ctrl_c, run_cli

import fuzzyforge
from fuzzyforge.codegen.plan import flash_estimate
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator import evaluate
from fuzzyforge.tuner.fitting.frame import tidy_range

KINDS = ("sugeno", "mamdani", "tsukamoto")


def table_of(function, inputs=2, rows=400, noise=0.02, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (inputs, rows))
    return {**dict(zip("abcdefghijkl", x, strict=False)), "y": function(*x) + rng.normal(0, noise, rows)}


def hill(a, b, *_):
    return np.sin(2 * a) * (1 + b) + b**2


def tune(table, **options):
    return fuzzyforge.tune(table, **{"effort": 0.1, **options})


def probes(controller, count=3000):
    return np.random.default_rng(9).uniform(-1, 1, (count, len(controller.inputs)))


def outputs(controller, rows):
    return evaluate(controller, rows).outputs[:, 0]


def true_error(controller, function):
    rows = probes(controller)
    return np.sqrt(np.mean((outputs(controller, rows) - function(*rows.T)) ** 2))


def saved(table, path):
    np.savetxt(path, np.column_stack(list(table.values())), "%.17g", ",", header=",".join(table), comments="")
    return path


@pytest.mark.parametrize(("kind", "allowed"), [("sugeno", 0.012), ("mamdani", 0.1), ("tsukamoto", 0.1)])
def test_each_kind_learns_a_surface_with_strict_partitions_and_no_gap(kind, allowed):
    controller = tune(table_of(hill), kind=kind).controller
    assert controller.kind == kind
    assert true_error(controller, hill) < allowed
    assert all(each.peaks for each in controller.inputs)
    assert evaluate(controller, probes(controller)).fired.all()


def test_the_ga_moves_a_peak_onto_a_kink():
    table = table_of(lambda a: abs(a - 0.37), inputs=1)
    assert fuzzyforge.tune(table, terms=3).controller.inputs[0].peaks[1] == pytest.approx(0.37, abs=0.01)
    assert fuzzyforge.tune(table, terms=3, method="pso").controller.inputs[0].peaks[1] == pytest.approx(0.37, abs=0.01)
    assert fuzzyforge.tune(table, terms=3, method="none").controller.inputs[0].peaks == (-1, 0, 1)


def test_of_twelve_inputs_those_that_do_not_help_get_no_terms_and_keep_their_field():
    def five_matter(a, b, c, d, e, *_):
        return np.sin(2 * a * b) + c**2 + d + e / 2

    result = tune(table_of(five_matter, inputs=12, rows=1200, noise=0.05), effort=0.3)
    assert [bool(each.terms) for each in result.controller.inputs] == [True] * 5 + [False] * 7
    assert true_error(result.controller, five_matter) < 0.03
    assert result.flash <= 4096


def test_a_noisy_plane_gets_the_smallest_controller():
    controller = tune(table_of(lambda a, b: a - 2 * b, noise=0.5)).controller
    assert len(controller.rules) == 4


def test_two_outputs_share_the_rules():
    table = table_of(hill)
    controller = tune({**table, "z": 100 * table["a"] ** 2}, outputs=["y", "z"]).controller
    assert evaluate(controller, [[0.5, 0.0]]).outputs[0] == pytest.approx([np.sin(1), 25], rel=0.03)


@pytest.mark.parametrize(("kind", "flash"), [("sugeno", 700), ("sugeno", 1200), ("mamdani", 1400)])
def test_max_flash_bounds_the_size(kind, flash):
    assert flash_estimate(tune(table_of(hill, noise=0), kind=kind, max_flash=flash).controller) <= flash


@pytest.mark.parametrize("kind", KINDS)
def test_terms_pins_the_counts_and_they_have_readable_names(kind):
    controller = tune(table_of(hill), kind=kind, terms=3).controller
    assert [list(each.term_index) for each in controller.inputs] == [["low", "medium", "high"]] * 2


@pytest.mark.parametrize("kind", KINDS)
def test_monotone_holds_everywhere_even_against_the_data(kind):
    controller = tune(table_of(hill, inputs=3), kind=kind, monotone={"a": "rising", "b": "falling"}).controller
    rows = probes(controller)
    assert (outputs(controller, rows + np.array([0.03, 0, 0])) - outputs(controller, rows)).min() > -1e-9
    assert (outputs(controller, rows + np.array([0, 0.03, 0])) - outputs(controller, rows)).max() < 1e-9
    assert np.ptp(outputs(controller, rows)) > 1


@pytest.mark.parametrize("kind", KINDS)
def test_odd_symmetry_holds_everywhere(kind):
    controller = tune(table_of(lambda a, b: np.tanh(2 * a + b) + 0.1 * a * a), kind=kind, odd=True).controller
    rows = probes(controller)
    assert outputs(controller, -rows) == pytest.approx(-outputs(controller, rows), abs=1e-8)
    assert true_error(controller, lambda a, b: np.tanh(2 * a + b)) < 0.08


@pytest.mark.parametrize("kind", KINDS)
def test_pins_hold_exactly_beside_a_monotone_input(kind):
    pins = [{"a": 0, "y": 0}, {"a": 0.55, "b": 0.2, "y": 0.9}]
    table = table_of(lambda a, b: np.tanh(2 * a) * (1 + b / 4) + 0.05)
    controller = tune(table, kind=kind, pins=pins, monotone={"a": "rising"}).controller
    assert outputs(controller, [[0, -0.9], [0, 0.123], [0.55, 0.2]]) == pytest.approx([0, 0, 0.9], abs=1e-8)


def test_a_region_with_no_rows_is_named_and_gets_a_bounded_output():
    table = table_of(hill, rows=800)
    kept = (table["a"] < 0) | (table["b"] < 0)
    result = tune({name: column[kept] for name, column in table.items()}, terms=7)
    assert "a is highest and b is highest" in [
        str(result.controller.rules[each].condition) for each in result.unsupported
    ]
    low, high = result.controller.outputs[0].range
    assert -2.5 <= low <= outputs(result.controller, [[1, 1]])[0] <= high <= 2.5


def test_the_verdict_gives_each_inputs_direction():
    result = tune(table_of(lambda a, b, c, d: a - b + c**2, inputs=4, noise=0.05))
    assert [each.way for each in result.directions] == ["rises", "falls", "goes both ways", "does not move"]


def test_absolute_loss_ignores_outliers():
    table = table_of(hill)
    table["y"][::10] += 5
    assert true_error(tune(table, loss="absolute").controller, hill) < 0.04


def test_worst_loss_finds_the_minimax_line():
    # The best line through a^2 on 0..1 is off by 1/8 at worst. The least-squares line is off by 1/6.
    a = np.linspace(0, 1, 101)
    options = {"terms": 2, "monotone": {"a": "rising"}, "ranges": {"y": (-1, 2)}, "holdout": "none"}
    assert tune({"a": a, "y": a**2}, loss="worst", **options).errors[0].tuned == pytest.approx(1 / 8, abs=0.003)


def test_row_weights_give_the_weighted_mean():
    a = np.tile(np.linspace(0, 1, 40), 2)
    table = {"a": a, "w": np.repeat([3.0, 1.0], 40), "y": a + np.repeat([0.0, 1.0], 40)}
    assert outputs(tune(table, weights="w", holdout="none").controller, [[0.5]]) == pytest.approx([0.75], abs=0.01)


def test_held_out_rows_decide_nothing_that_is_judged():
    table = table_of(hill)
    first = tune(table, ranges={"y": (-9, 9)})
    second = tune({**table, "y": table["y"] + first.held_out}, ranges={"y": (-9, 9)})
    assert first.held_out.sum() == 80
    assert second.history == first.history
    assert (first.errors[0].tuned, second.errors[0].tuned) == pytest.approx((0.02, 1), abs=0.01)


def test_a_validation_table_judges_the_controller_that_is_returned():
    checks = table_of(hill, seed=5, rows=50)
    result = tune(table_of(hill), validate=checks)
    misses = outputs(result.controller, np.column_stack([checks["a"], checks["b"]])) - checks["y"]
    assert (result.judged_rows, result.errors[0].tuned) == (50, pytest.approx(np.sqrt(np.mean(misses**2))))


def operator_log(seed):
    """The operator answers the load, which the log lacks, and the fan cools: so more fan comes with less heat."""
    rng, load, temp, rows = np.random.default_rng(seed), 0.0, 0.0, []
    for _ in range(600):
        load = 0.98 * load + rng.normal(0, 0.2)
        fan = 0.5 * temp + 1.5 * load + rng.normal(0, 0.1)
        rows.append((40 + temp, 50 + 10 * fan))
        temp += 0.2 * (load - fan - temp)
    return dict(zip(("temp", "fan"), np.array(rows).T, strict=True))


def test_a_log_from_a_feedback_loop_gets_a_warning_and_its_last_rows_are_held_out(tmp_path):
    done = run_cli("tune", saved(operator_log(0), tmp_path / "log.csv"), "--effort", 0.1)
    assert "falls with temp" in done.stdout
    assert "--monotone" in done.stdout
    assert "the last 120 rows" in done.stdout


def test_a_clock_puts_the_hold_out_last_unless_the_table_is_a_sweep():
    table = {"time": np.arange(400), **table_of(hill)}
    assert tune(table, effort=0).held_out[-80:].all()
    assert tune({**table, "a": np.sort(table["a"])}, effort=0).judged_on == "random"


def test_a_few_wild_rows_do_not_hide_a_log():
    table = operator_log(0)
    table["temp"][[100, 300, 500]] = -999
    assert tune(table, effort=0).looks_like_feedback


def test_retuning_keeps_the_constraints_that_the_file_records(tmp_path):
    tune(table_of(hill), output=tmp_path / "t.toml", monotone={"b": "falling"}, terms=4)
    result = tune(table_of(hill, seed=1), start=tmp_path / "t.toml")
    rows = probes(result.controller)
    assert (outputs(result.controller, rows + np.array([0, 0.03])) - outputs(result.controller, rows)).max() < 1e-9
    assert "monotone" in result.notes[-1]


def test_many_inputs_that_all_matter_do_not_crowd_out_their_interaction():
    def all_matter(*x):
        return np.sin(2 * np.array(x)).sum(axis=0) + x[0] * x[5]

    # Without the product the error is 1/3.
    assert true_error(tune(table_of(all_matter, 12, 1500, 0.05)).controller, all_matter) < 0.08


def test_shuffled_sorted_and_swept_tables_do_not_look_like_logs():
    table, order = operator_log(1), np.random.default_rng(0).permutation(600)
    a, b = np.mgrid[0:1:20j, 0:1:20j].reshape(2, -1)
    tables = [{name: column[rows] for name, column in table.items()} for rows in (order, np.argsort(table["temp"]))]
    assert not any(tune(each, effort=0).looks_like_feedback for each in [*tables, {"a": a, "b": b, "y": hill(a, b)}])


def test_too_few_rows_to_hold_out_is_said(tmp_path):
    assert "too few rows" in run_cli("tune", saved(table_of(hill, rows=8), tmp_path / "few.csv")).stdout


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "table", [{"a": [0, 1], "y": [3, 5]}, {"a": [0, 0, 0, 1], "b": [1, 2, 1, 1], "y": [1, 2, 1, 9]}]
)
def test_the_smallest_tables_tune(table, kind):
    assert tune(table, kind=kind).errors[0].tuned < np.std(table["y"]) / 2


@pytest.mark.parametrize(
    ("ends", "tidy"),
    [
        ((0.13, 99.2), (0, 100)),
        ((993.1, 1033.3), (990, 1035)),
        ((-2.716, 2.834), (-3, 3)),
        ((1e-5, 9.7e-5), (1e-5, 1e-4)),
    ],
)
def test_ranges_are_round_numbers(ends, tidy):
    assert tidy_range(*ends) == tidy


def test_whole_number_columns_are_counts_and_stated_scales_are_kept():
    rng = np.random.default_rng(0)
    adc, gear, volts = rng.integers(3, 4090, 200), rng.integers(1, 6, 200), rng.uniform(0, 3, 200)
    table = {"adc": adc, "gear": gear, "volts": volts, "duty": adc / 100 + gear + volts}
    controller = tune(
        table, ranges={"volts": (0, 3.3), "duty": (0, 100)}, raw={"volts": (1023, 0), "duty": (0, 255)}
    ).controller
    scales = [(each.range, each.raw) for each in (*controller.inputs, *controller.outputs)]
    assert scales == [((0, 4095), (0, 4095)), ((1, 5), None), ((0, 3.3), (1023, 0)), ((0, 100), (0, 255))]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="cores cannot be chosen on this system")
def test_the_bytes_do_not_depend_on_the_cores_and_record_the_run(tmp_path):
    table, texts = saved(table_of(lambda a, b, c: hill(a, b * c), 3, 900), tmp_path / "t.csv"), []
    for cores in ({min(os.sched_getaffinity(0))}, os.sched_getaffinity(0)):
        options = {
            "preexec_fn": lambda cores=cores: os.sched_setaffinity(0, cores),
            "env": {**os.environ, "OPENBLAS_NUM_THREADS": str(len(cores))},
        }
        run_cli("tune", table, "-o", tmp_path / "t.toml", "--seed", 7, "--effort", 0.2, **options)
        texts.append((tmp_path / "t.toml").read_text())
    record = tomllib.loads(texts[0])["tuning"]
    assert texts[0] == texts[1]
    assert (record["seed"], record["effort"], record["data"][:7]) == (7, 0.2, "sha256:")


@pytest.mark.parametrize("kind", ["sugeno", "mamdani"])
def test_ctrl_c_writes_the_best_controller_so_far(tmp_path, kind):
    words = ["tune", saved(table_of(hill), tmp_path / "t.csv"), "-o", tmp_path / "t.toml", "--kind", kind, "--json"]
    command = [sys.executable, "-m", "fuzzyforge", *words, "--generations", "1000000"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as child:
        next(line for line in child.stderr if "triangles: the best" in line)
        child.send_signal(signal.SIGINT)
        result = json.loads(child.communicate()[0])
    assert (child.returncode, result["interrupted"]) == (0, True)
    assert np.ravel(fuzzyforge.eval(tmp_path / "t.toml", {"a": [0.5], "b": [0]})) == pytest.approx([np.sin(1)], abs=0.2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"monotone": {"q": "rising"}}, 'monotone input cannot be "q"'),
        ({"monotone": {"a": "up"}}, "use one of rising, falling"),
        ({"pins": [{"a": 0}]}, "a pin needs"),
        ({"pins": [{"a": 0, "y": 1}, {"a": 0.5, "y": 0}], "monotone": {"a": "rising"}}, "contradict"),
        ({"max_flash": 100}, "no controller fits in 100 bytes"),
        ({"max_flash": 500, "kind": "mamdani"}, "no controller fits in 500 bytes"),
        ({"terms": 1}, "between 2 and 64"),
        ({"ranges": {"q": (0, 1)}}, 'no variable "q"'),
        ({"lock": ["a"]}, "need --from"),
        ({"method": "pso", "selection": "cutoff"}, "a setting of the GA"),
        ({"workers": 2}, "not an option"),
    ],
)
def test_bad_options_get_a_message_and_write_nothing(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        tune(table_of(hill, rows=60), output=tmp_path / "t.toml", **options)
    assert not list(tmp_path.iterdir())
