"""Other people's controllers, against the outputs of their own tools."""

import numpy as np
import pytest
from support import shared, shared_names

import fuzzyforge
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator import Evaluator
from fuzzyforge.tuner.formats import read_controller

REFUSED = {
    **dict.fromkeys(["13_", "14_", "15_", "16_"], ':18: the membership function "unicamf"'),
    "17_": ':35: term "inadequate" is a free-form FUNCTION',
    "52_": ":33: the file ends, and has no rules",
    "Laundry": ':45: the rule uses output "Detergent" as an input',
    **dict.fromkeys(["DimmerChained", "DimmerInverse"], ':40: the rule uses output "Power" as an input'),
    "approximation": ':40: term "fx" is a free-form Function',
}


def read_unless_refused(name):
    if cause := next((cause for part, cause in REFUSED.items() if part in name), None):
        with pytest.raises(InputError, match=cause):
            read_controller(shared(name), [])
        return None
    return read_controller(shared(name), [])


@pytest.mark.parametrize("name", shared_names("wild/*.f[ic][sl]"))
def test_a_wild_file_gives_its_expected_values_or_is_refused_by_line(name):
    controller, table = read_unless_refused(name), shared(name).with_suffix(".expected.csv")
    if controller and table.exists():
        rows = np.genfromtxt(table, delimiter=",", skip_header=1, encoding="utf-8", comments=None)
        headings = table.read_text(encoding="utf-8").splitlines()[0].split(",")
        expected = rows[:, [headings.index(output.name, len(controller.inputs)) for output in controller.outputs]]
        allowed = np.array([output.span for output in controller.outputs]) * (1e-6 if name.endswith("fis") else 1e-3)
        assert (np.abs(fuzzyforge.eval(controller, table) - expected) <= allowed).all()


@pytest.mark.parametrize("name", shared_names("fuzzylite-examples/*.fll"))
def test_a_fuzzylite_example_gives_its_reference_outputs_or_is_refused_by_line(name):
    if controller := read_unless_refused(name):
        inputs, expected = np.hsplit(np.loadtxt(shared(name).with_suffix(".fld"), skiprows=1), [len(controller.inputs)])
        is_compared = np.isfinite(expected)
        if controller.kind == "tsukamoto":
            # A sigmoid's inverse runs off to infinity at full strength, so ours stops 1e-6 short of it.
            is_compared[:, 1] &= Evaluator(controller).strengths(inputs).max(axis=1) < 1 - 1e-6
        error = np.abs(fuzzyforge.eval(controller, inputs) - expected) / [output.span for output in controller.outputs]
        assert error[is_compared].max() < 1e-6
