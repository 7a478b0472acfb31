import numpy as np
import pytest
from random_controllers import random_controller

from fuzzyforge.tuner.evaluator import Evaluator, evaluate
from fuzzyforge.tuner.fitting.constraints import Freedom
from fuzzyforge.tuner.fitting.encoding import Encoding, trial_rows
from fuzzyforge.tuner.fitting.quadratic import Conditions, nearest


def random_values(encoding, count, seed):
    return encoding.space.decode(encoding.space.random(count, np.random.default_rng(seed)))


@pytest.mark.parametrize("seed", range(80))
def test_every_chromosome_is_a_controller_that_covers_what_the_original_did(seed):
    original = random_controller(seed)
    encoding = Encoding(original, freedom=Freedom(loose=seed % 3 == 0))
    assert encoding.controller(encoding.start) == original
    values = random_values(encoding, 3, seed)
    rows = trial_rows(original)
    together = Evaluator(original, encoding.variants(values))(rows).outputs
    for own, outputs in zip(values, together, strict=True):
        controller = encoding.controller(own)
        assert evaluate(controller, rows).outputs == pytest.approx(outputs, rel=1e-6, abs=1e-6 * np.ptp(outputs))
        assert (evaluate(controller, rows).fired >= evaluate(original, rows).fired).all()
        for before, after in zip(original.inputs, controller.inputs, strict=True):
            assert seed % 3 == 0 or after.peaks or not before.peaks


def test_the_nearest_point_meets_equalities_and_inequalities():
    # On the plane x + y + z = 3 with x >= 2, the point nearest the origin.
    conditions = Conditions.of(3, [np.array([1, 1, 1, 3.0])], [np.array([1, 0, 0, 2.0])])
    assert nearest(np.zeros(3), np.eye(3), conditions) == pytest.approx([2, 0.5, 0.5])


def test_conditions_that_contradict_each_other_have_no_nearest_point():
    conditions = Conditions.of(1, at_least=[np.array([1, 2.0]), np.array([-1, -1.0])])
    assert nearest(np.zeros(1), np.eye(1), conditions) is None
