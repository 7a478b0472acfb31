"""fan.toml gives 35 at temp 4 and load 5, and 20 at temp 0. No rule fires at temp 10 and load 0."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import run_cli

import fuzzyforge
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats import read_controller

FAN = Path(__file__).parent / "stored" / "fan.toml"
TABLES = {
    "an array": np.array([[4, 5], [0, 1]]),
    "an array with the outputs too": np.array([[4, 5, 9.0], [0, 1, 9.0]]),
    "lists": [[4, 5], [0, 1]],
    "columns": {"Load": [5, 1], "temp (°C)": ["4", "0"]},
    "records": [{"load": 5, "temp": 4}, {"load": 1, "temp": 0}],
    "a record array": np.array([(5, 4), (1, 0)], [("load", float), ("temp", float)]),
    "a data frame": pd.DataFrame({"at": pd.date_range("2024", periods=2), "by": "me", "load": [5, 1], "temp": [4, 0]}),
}


@pytest.mark.parametrize("form", TABLES)
def test_any_table_object_gives_a_row_of_outputs_for_each_row(form):
    assert fuzzyforge.eval(FAN, TABLES[form]) == pytest.approx(np.array([[35], [20]]))


@pytest.mark.parametrize("table", [np.ones((2, 5)), {"temp": [1]}, [[1, 2], [3]], None, [[1, np.inf]], "absent.csv"])
def test_a_table_that_does_not_fit_is_refused(table):
    with pytest.raises(InputError):
        fuzzyforge.eval(FAN, table)


def test_rows_that_are_left_out_raise_a_warning():
    with pytest.warns(UserWarning, match=r"left out 1 row \(row 1\)"):
        assert fuzzyforge.eval(FAN, np.array([[np.nan, 1], [0, 1]])).tolist() == [[20]]


@pytest.mark.parametrize("fixed", [False, True])
def test_a_held_output_starts_at_its_default_and_is_carried_from_row_to_row(fixed):
    fan = read_controller(FAN, [])
    holding = replace(fan, outputs=(replace(fan.outputs[0], hold=True, default=7),))
    outputs = fuzzyforge.eval(holding, [[10, 0], [4, 5], [10, 0], [0, 1]], fixed=fixed)
    assert outputs[:, 0] == pytest.approx([7, 35, 35, 20], abs=0.03)


def test_the_command_prints_csv_in_full_precision_and_counts_flagged_rows():
    result = run_cli("eval", FAN, "-", input="load;temp\n10;1,234567891\n0;99\n")
    header, first, second = result.stdout.splitlines()
    assert (header, float(first), second) == ("duty", pytest.approx(20 + 6 * 1.234567891, rel=1e-14), "50.0")
    assert "on 1 of 2 rows no rule fired" in result.stderr


def test_the_command_runs_the_c_on_request():
    options = ("--fixed", "--raw", "duty=0:10", "--json")
    result = json.loads(run_cli("eval", FAN, "-", *options, input="temp,load\n2,10\n10,0\n").stdout)
    assert (result["outputs"], result["flags"]) == ({"duty": [30, 50]}, [0, 2])
