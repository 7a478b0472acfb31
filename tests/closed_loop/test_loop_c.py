"""NAME_reset and NAME_step, as compiled."""

import random
import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from cffi import FFI
from closed_loop.loops import PID, random_loop, ready
from closed_loop.step_mutants import SLOW, fates, loops
from support import ROOT, require_target, require_tool, run_tool
from targets.catalogue import write

import fuzzyforge
from fuzzyforge.codegen.loop_check import check_loop
from fuzzyforge.codegen.plan import plans
from fuzzyforge.codegen.profiling import profile_code
from fuzzyforge.codegen.render import render
from fuzzyforge.codegen.verification.host import compile_controller
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator.law import Law
from fuzzyforge.tuner.formats import controller_text, read_controller

TRAPS = ["-O0", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror", "-c", "-o", "loop.o"]
STRUCTURES = ["pi", "pd", "pid", "scheduled"]
CLAMPED, FAULT = 1, 4


def folder_of(controller, tmp_path):
    return write(tmp_path, render(next(plans(controller, "tank"))))


def replayed(controller, tmp_path, steps, start):
    """The reset is to the first reading."""
    with compile_controller(folder_of(controller, tmp_path), "tank", TRAPS) as compiled:
        return compiled.replay(steps, np.arange(len(steps)) == 0, start)


def test_scaling_equals_exact_arithmetic_with_halves_away_from_zero(tmp_path):
    source = (
        '#include "ff_loop.h"\nint32_t scale(int32_t v, int32_t f, uint8_t s) { return ff_loop_scale_round(v, f, s); }'
    )
    (tmp_path / "scale.c").write_text(source)
    run_tool("cc", "-shared", "-fPIC", "-I", ROOT / "c_runtime", "scale.c", "-o", "scale.so", cwd=tmp_path)
    ffi, rng, checked = FFI(), random.Random(0), 0
    ffi.cdef("int32_t scale(int32_t, int32_t, uint8_t);")
    library = ffi.dlopen(str(tmp_path / "scale.so"))
    for _ in range(30_000):
        value = rng.choice([-(2**31), 2**31 - 1, 1, -3, rng.randint(-(2**31), 2**31 - 1) >> rng.randrange(31)])
        factor, shift = rng.choice([65535, -65535, 32768, 0, rng.randint(-65535, 65535)]), rng.randint(1, 48)
        exact = Fraction(value * factor, 2**shift)
        if (size := int(abs(exact) + Fraction(1, 2))) < 2**31:
            assert library.scale(value, factor, shift) == (size if exact > 0 else -size)
            checked += 1
    assert checked > 20_000


def test_the_first_steps_are_a_textbook_pids(tmp_path):
    # The target takes half of the 10 unit step and 1/11 of the rest: an error of 5.455. So 20 + 2 * 5.455 + 1.091.
    # Then the error is 5.868 - 1 and the rate -1 / 2, so 21.091 + 0.974 + 9.736 - 0.5.
    replay = replayed(ready("scheduled"), tmp_path, [(300, 300), (400, 300), (400, 310)], 200)
    assert replay.outputs.tolist() == [200, 320, 313]


@pytest.mark.parametrize("structure", STRUCTURES)
def test_a_reset_is_bumpless(structure, tmp_path):
    assert set(replayed(ready(structure), tmp_path, [(617, 617)] * 5000, 123).outputs) == {123}


@pytest.mark.parametrize("structure", STRUCTURES)
def test_a_million_saturated_steps_neither_overflow_nor_wind_up(structure, tmp_path):
    steps = np.repeat([(500, 500), (980, 20), (20, 980)], [1, 1_000_000, 60], axis=0)
    outputs = replayed(ready(structure), tmp_path, steps, 250).outputs
    assert set(outputs[100:1_000_001]) == {500}
    assert outputs[-1] == 0


def test_an_error_of_one_count_is_integrated_however_slowly(tmp_path):
    slow = replace(PID, kp=200.0, ki=1e-4, kd=0.0, setpoint_weight=1.0)
    outputs = replayed(ready("scheduled", slow), tmp_path, [(500, 500)] + [(501, 500)] * 1_000_000, 100).outputs
    # 0.1 for 500,000 s at 1e-4 is 5, or 50 counts, on top of the proportional 200.
    assert (outputs[1], outputs[-1]) == (300, 350)


@pytest.mark.parametrize("structure", ["pi", "pid", "scheduled"])
def test_an_invalid_reading_gives_the_failsafe_and_freezes_the_integrator(structure, tmp_path):
    before = [(500, 500)] + [(505, 500)] * 200
    broken = replayed(ready(structure), tmp_path, before + [(505, 0)] * 999 + [(505, 1200)] + [(505, 500)] * 9, 100)
    unbroken = replayed(ready(structure), tmp_path, before + [(505, 500)] * 9, 100)
    assert set(broken.outputs[201:1201]) == {50}
    assert broken.flags[[200, 201, 1200, 1201]].tolist() == [0, FAULT, FAULT | CLAMPED, 0]
    assert broken.outputs[-9:].tolist() == unbroken.outputs[-9:].tolist()


def test_a_reset_on_a_shorted_sensor_leaves_no_trace_once_it_reads_again(tmp_path):
    outputs = replayed(ready("scheduled"), tmp_path, [(300, 1000)] * 3 + [(300, 300)] * 50, 120).outputs
    assert outputs.tolist() == [50] * 3 + [120] * 50


@pytest.mark.parametrize("seed", range(30))
def test_any_loop_follows_the_float_law_and_survives_any_input(seed, tmp_path):
    controller = random_loop(seed)
    with compile_controller(folder_of(controller, tmp_path), "tank", TRAPS) as compiled:
        assert check_loop(controller, compiled) is None
        sensor, actuator = compiled.description.loop_fields
        rng = np.random.default_rng(seed)
        ends = rng.choice([sensor.raw_min, sensor.raw_max, (sensor.raw_min + sensor.raw_max) // 2, 0], (3000, 2))
        steps = ends.repeat(rng.choice([1, 1, 2, 100], len(ends)), axis=0)
        outputs = compiled.replay(steps, np.arange(len(steps)) % 20_000 == 0, actuator.raw_max).outputs
    assert actuator.raw_min <= outputs.min() <= outputs.max() <= actuator.raw_max


@pytest.mark.parametrize(
    "command",
    [
        ["gcc", "-std=c99", *WARNINGS],
        ["clang", "-std=c++11", "-x", "c++", *WARNINGS],
        ["avr-gcc", "-std=c99", "-mmcu=atmega328p", *WARNINGS],
        ["cppcheck", "--quiet", "--enable=warning,portability", "--platform=avr8", "--error-exitcode=1"],
    ],
    ids=lambda command: command[0],
)
def test_loops_of_every_shape_draw_no_warning(command, tmp_path):
    require_tool(command[0])
    for controller in [*map(ready, STRUCTURES), *map(random_loop, (0, 1, 3, 8))]:
        run_tool(*command, "tank.c", cwd=folder_of(controller, tmp_path))


@pytest.mark.parametrize("seed", range(4))
def test_a_chip_with_a_16_bit_int_gives_the_hosts_bits(seed, tmp_path):
    require_target("atmega328p")
    with compile_controller(folder_of(random_loop(seed), tmp_path), "tank") as host:
        sensor = host.description.loop_fields[0]
        steps = np.random.default_rng(seed).integers(sensor.raw_min, sensor.raw_max, (20, 2)).repeat(5, axis=0)
        expected = host.replay(steps, np.arange(len(steps)) == 0, 0).outputs
    assert profile_code(tmp_path, "tank", steps, "atmega328p", "step").outputs.ravel().tolist() == expected.tolist()


@pytest.mark.parametrize(
    "change",
    [{"ki": 0.404}, {"filter_time": 1.6}, {"setpoint_weight": 0.51}, {"reverse": True}, {"sample_time": 0.25}],
    ids=lambda change: next(iter(change)),
)
def test_the_check_finds_c_that_was_made_for_another_loop(change, tmp_path):
    controller = ready("pid")
    with compile_controller(folder_of(controller, tmp_path), "tank") as compiled:
        assert check_loop(replace(controller, loop=replace(controller.loop, **change)), compiled)


def test_verify_fails_when_the_anti_windup_is_edited_out(tmp_path):
    fuzzyforge.generate(ready("pid"), tmp_path)
    header = tmp_path / "ff_loop.h"
    header.write_text(header.read_text().replace("(integral > high) ? integral : high", "high + 40000000"))
    assert "tank_step gives another output" in fuzzyforge.verify(ready("pid"), tmp_path).verdict.failure


def edited_problem(controller, tmp_path, pattern, new):
    fuzzyforge.generate(controller, tmp_path)
    source = tmp_path / "tank.c"
    text, count = re.subn(pattern, new, source.read_text())
    assert count == 1
    source.write_text(text)
    return fuzzyforge.verify(controller, tmp_path, exhaustive=False).verdict.checks["loop"]


@pytest.mark.parametrize("edit", [(r"state->carry = growth.*", ""), (r"growth = state->carry", "growth = 0")])
@pytest.mark.parametrize("structure", ["pid", "scheduled"])
def test_verify_fails_when_the_integrators_carry_is_dropped(structure, edit, tmp_path):
    assert "gives another output" in edited_problem(ready(structure, replace(PID, ki=4e-4)), tmp_path, *edit)


@pytest.mark.parametrize(
    "edit",
    [
        (r"state->integral = ff_loop_integrate.*", ""),
        (r" - direct\);", " + direct);"),
        (r"state->lagged = ff_loop_approach.*", ""),
    ],
    ids=["no integrator", "winds up", "no lag"],
)
def test_verify_fails_on_what_takes_thousands_of_samples_to_show(edit, tmp_path):
    assert "gives another output" in edited_problem(ready("scheduled", SLOW), tmp_path, *edit)


@pytest.mark.parametrize("stale", ["0u", "1u"])
def test_verify_fails_when_the_reset_misjudges_its_reading(stale, tmp_path):
    assert edited_problem(ready("pi"), tmp_path, r"state->stale = \(\(.*", f"state->stale = {stale};")


@pytest.mark.parametrize("name", loops())
def test_every_mutant_of_a_step_that_moves_the_output_by_over_a_count_is_caught(name, tmp_path):
    found = [fate for fate, _ in fates(loops()[name], tmp_path, 4)]
    assert "caught" in found
    assert "missed" not in found


@pytest.mark.parametrize("changes", [{}, {"reverse": True, "rate_of": "error"}, {"filter_time": 0, "setpoint_time": 0}])
def test_a_whole_run_of_the_float_law_equals_its_steps(changes):
    law = Law([replace(PID, **changes)])
    setpoints, readings = np.random.default_rng(0).uniform(35, 65, (2, 1, 30)).repeat(20, axis=2)
    setpoints[0, 0] = readings[0, 0]
    law.reset(readings[:, :1], np.array([[20.0]]))
    stepped = np.hstack([law.step(setpoints[:, [step]], readings[:, [step]]) for step in range(600)])
    assert (stepped.min(), stepped.max()) == (0, 50)
    assert law.whole_run(setpoints, readings, 20) == pytest.approx(stepped, abs=1e-9)


def test_the_header_states_the_sample_period(tmp_path):
    assert "#define TANK_SAMPLE_TIME_US (500000ul)" in (folder_of(ready("pid"), tmp_path) / "tank.h").read_text()


def test_gains_that_32_bits_cannot_hold_are_refused():
    with pytest.raises(InputError, match="32-bit"):
        next(plans(ready("scheduled", replace(PID, kp=1e9))))


@pytest.mark.parametrize("seed", range(10))
def test_the_controller_file_keeps_the_loop(seed, tmp_path):
    (tmp_path / "tank.toml").write_text(controller_text(random_loop(seed)), "utf-8")
    assert read_controller(tmp_path / "tank.toml", []).loop == random_loop(seed).loop


def test_verify_fails_when_a_valid_bound_is_one_count_out(tmp_path):
    fuzzyforge.generate(ready("pid"), tmp_path, raw=(raw := {"level": (0, 30000)}))
    assert fuzzyforge.verify(ready("pid"), tmp_path, raw=raw)
    source = tmp_path / "tank.c"
    source.write_text(source.read_text().replace("(measurement < 300)", "(measurement < 299)"))
    assert "the reading 299" in fuzzyforge.verify(ready("pid"), tmp_path, raw=raw).verdict.failure


def test_raw_can_name_the_sensor(tmp_path):
    fuzzyforge.generate(ready("pid"), tmp_path, raw={"level": (0, 4095)})
    assert "#define TANK_SENSOR_RAW_MAX (4095)" in (tmp_path / "tank.h").read_text()
