"""Simulated counts are deterministic, so they are held to their record: `python benchmarks/chips.py --record`."""

import json
import subprocess

import chips
import pytest
from families import family
from support import require, require_target, shared

from fuzzyforge.codegen.profiling import TARGETS

RECORDED = json.loads(chips.RECORD.read_text())
# The record holds for the compilers of Debian 12.
COMPILERS = {"avr-gcc": "5.4.0", "arm-none-eabi-gcc": "12.2.1", "riscv64-unknown-elf-gcc": "12.2.0"}
# AVR cycles, Cortex-M0 instructions, AVR flash, the worst case over the mean's goal, hand-written code on Cortex-M4.
GOALS = {
    "pd3_mamdani": (1500, 420, 1100, 1.5, 419),
    "pd7_mamdani": (1800, 520, 1300, 1.5, 592),
    "pd7_loose_mamdani": (4500, 1200, 2400, 2.5, 4262),
    "pid5_mamdani": (2500, 680, 1600, 1.5, 897),
    "pd7_sugeno": (450, 90, 560, 1.5, 91),
}


@pytest.fixture(autouse=True, scope="module")
def recorded_compilers():
    for name, target in TARGETS.items():
        require_target(name)
        version = subprocess.run([target.compiler, "-dumpversion"], capture_output=True, text=True).stdout.strip()
        require(version == COMPILERS[target.compiler], f"the record is not for {target.compiler} {version}")


def assert_no_worse(name, profiles):
    worse = {
        (target, key): (value, RECORDED[name][target][key])
        for target, figures in chips.figures(profiles).items()
        for key, value in figures.items()
        if value > RECORDED[name][target][key]
    }
    assert not worse
    assert not any(profile.static_ram for profile in profiles.values())


@pytest.mark.parametrize("name", chips.REFERENCE)
def test_a_reference_controller_meets_its_goals_and_its_record(name):
    shared("controllers")
    profiles = chips.measure_reference(name)
    assert_no_worse(name, profiles)
    cycles, instructions, flash, worst, hand_written = GOALS[name]
    avr, m0 = profiles[chips.AVR], profiles[chips.M0]
    assert avr.mean <= cycles and avr.worst <= worst * cycles and avr.flash <= flash and avr.stack <= 96
    assert m0.mean <= instructions and m0.worst <= worst * instructions
    assert profiles[chips.M4].mean < hand_written


@pytest.mark.parametrize("name", chips.WIDTH)
def test_another_shape_meets_its_record(name):
    assert_no_worse(name, chips.measure(family(**chips.WIDTH[name])))


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ("Mamdani 7x7", "Mamdani 21x21"),
        ("Mamdani 7x7", "Mamdani 21x21, 21 output terms"),
        ("Sugeno 7x7", "Sugeno 21x21"),
    ],
)
def test_nine_times_the_rules_cost_at_most_30_percent_more(small, large):
    for target in (chips.AVR, chips.M0):
        before, after = (chips.measure(family(**chips.WIDTH[name]), [target])[target] for name in (small, large))
        assert after.mean <= 1.3 * before.mean


def test_matlabs_sampled_centroid_keeps_a_three_output_scheduler_within_half_a_millisecond():
    assert chips.measure(shared("wild/35_fuzzypid.fis"), [chips.AVR])[chips.AVR].worst <= 8000
