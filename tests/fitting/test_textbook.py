import numpy as np
import pytest
from support import ROOT, run_cli

import fuzzyforge
from fuzzyforge.tuner.evaluator import evaluate

FOLDER = ROOT / "examples" / "textbook"
TABLE, START = FOLDER / "square.csv", FOLDER / "square.toml"
X, Y = [[1], [2], [3], [4], [5]], [1, 4, 9, 16, 25]
# String, bases, outputs, fitness, copies.
FIRST_GENERATION = [
    ("000111 010100 010110 110011", [0.56, 1.59, 8.73, 20.24], [0, 0, 0, 12.25, 25], 887.94, 1),
    ("010010 001100 101100 100110", [1.43, 0.95, 17.46, 15.08], [12.22, 0, 0, 0, 25], 521.06, 0),
    ("010101 101010 001101 101000", [1.67, 3.33, 5.16, 15.87], [3.10, 10.71, 15.48, 20.24, 25], 890.63, 2),
    ("100100 001001 101100 100011", [2.86, 0.71, 17.46, 13.89], [6.11, 12.22, 0, 0, 25], 569.27, 1),
]


def first_generation(strings):
    tables = []
    options = {"bits": 6, "selection": "cutoff", "population": 4, "generations": 0}
    result = fuzzyforge.tune(TABLE, start=START, chromosomes=strings, trace=tables.append, **options)
    return tables[0], result.controller


def test_the_first_generation_has_the_textbooks_figures():
    strings, bases, outputs, fitness, copies = zip(*FIRST_GENERATION, strict=True)
    table, _ = first_generation(strings)
    assert (table.strings, table.copies) == (strings, copies)
    assert table.values == pytest.approx(np.array(bases), abs=0.005)
    assert table.outputs[..., 0] == pytest.approx(np.array(outputs), abs=0.005)
    assert table.fitness == pytest.approx(fitness, abs=0.005)
    assert table.relative_fitness == pytest.approx(np.array(fitness) / np.mean(fitness), abs=1e-4)


def test_4_is_large_to_the_degree_that_12_25_is_very_large():
    controller = fuzzyforge.tune(TABLE, start=START, method="none").controller
    degrees = [
        controller.inputs[0].terms[1].degree(np.array(4.0)),
        controller.outputs[0].terms[1].degree(np.array(12.25)),
    ]
    assert degrees == pytest.approx([0.37, 0.37], abs=0.005)


def test_the_best_chromosome_has_no_error_and_a_term_of_no_width():
    table, controller = first_generation(["111111 111111 000000 111111"])
    assert (table.values[0].tolist(), table.fitness[0]) == ([5, 5, 0, 25], pytest.approx(1000))
    assert controller.outputs[0].terms[0].parameters == (0, 0, 0)


def test_the_command_prints_each_generation():
    words = ("--bits", 6, "--selection", "cutoff", "--population", 4, "--trace")
    lines = run_cli("tune", TABLE, "--from", START, *words).stdout.splitlines()
    assert lines[0] == "Generation 0"
    assert " ".join(lines[1].split()) == "string bases outputs fitness relative fitness copies"
    assert " ".join(lines[2].split()).startswith(
        "000111 010100 010110 110011 0.56, 1.59, 8.73, 20.24 0.00, 0.00, 0.00, 12.25, 25.00 887.94"
    )
    assert lines[6] == "Generation 1"


def test_95_of_100_seeds_fit_the_squares_exactly():
    tuned = [fuzzyforge.tune(TABLE, start=START, seed=seed).controller for seed in range(100)]
    assert sum(((evaluate(each, X).outputs[:, 0] - Y) ** 2).sum() < 1e-6 for each in tuned) >= 95


def test_tuning_keeps_the_kind_the_rules_and_the_right_angles():
    result = fuzzyforge.tune({"x": [1, 2, 3, 4, 5], "y": [6, 9, 13, 19, 25]}, start=START)
    (small, large), (low, high) = (each.terms for each in (*result.controller.inputs, *result.controller.outputs))
    assert (result.controller.kind, result.controller.rules) == ("tsukamoto", result.start.rules)
    assert [small.parameters[:2], large.parameters[1:], low.parameters[:2], high.parameters[1:]] == [
        (0, 0),
        (5, 5),
        (0, 0),
        (25, 25),
    ]


def test_the_c_gives_the_squares():
    fixed = fuzzyforge.eval(fuzzyforge.tune(TABLE, start=START), TABLE, fixed=True)
    # 0.02% of the span, and half a count of 1/1024.
    assert np.ravel(fixed) == pytest.approx(Y, abs=0.005 + 0.5 / 1024)
