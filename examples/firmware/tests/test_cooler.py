from pathlib import Path

from fuzzyforge.testing import assert_equivalent

ROOT = Path(__file__).parent.parent


def test_the_committed_c_equals_the_controller():
    assert_equivalent(ROOT / "cooler.toml", ROOT / "generated")
