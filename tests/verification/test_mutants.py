import runpy
from pathlib import Path

import pytest

MUTANTS = runpy.run_path(str(Path(__file__).with_name("mutants.py")))


@pytest.mark.parametrize("name", MUTANTS["small_controllers"]())
def test_every_mutant_that_moves_an_output_by_twice_the_tolerance_is_caught(name, tmp_path):
    controller = MUTANTS["small_controllers"]()[name]
    fates = MUTANTS["fates"](controller, tmp_path, 12)
    assert fates["missed"] == 0
    assert fates["caught"] > 0
