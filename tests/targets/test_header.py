"""The header's conversions between real units and counts."""

import re
from dataclasses import replace

import pytest
from support import require_tool, run_tool
from targets.catalogue import grid_controller, loop_controller, write

from fuzzyforge.codegen.plan import plans
from fuzzyforge.codegen.render import render
from fuzzyforge.tuner.model import RuleBlock

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]
AVR = ["avr-gcc", "-mmcu=atmega328p", "-std=c99"]


@pytest.fixture
def folder(tmp_path):
    """A count of `error` is 1/2048, `rate` falls from 40000 to 0, `wide` has 50000 counts a unit, and `duty` 1/256."""
    base = grid_controller(inputs=("error", "rate", "wide"))
    error, rate, wide = base.inputs
    inputs = (error, replace(rate, raw=(40000, 0)), replace(wide, raw=(-500_000, 500_000)))
    write(tmp_path, render(next(plans(loop_controller()))))
    return write(tmp_path, render(next(plans(replace(base, inputs=inputs)))))


def values(folder, expressions, prelude=""):
    """What a host program prints for each C expression."""
    require_tool("gcc")
    prints = "".join(f'printf("%.9g\\n", (double)({each}));\n' for each in expressions)
    includes = '#include <math.h>\n#include <stdio.h>\n#define FAN_REAL_UNITS\n#include "fan.h"\n#include "tank.h"\n'
    (folder / "main.c").write_text(f"{includes}{prelude}\nint main(void) {{\n{prints}}}\n")
    checks = ["-fsanitize=undefined,float-cast-overflow", "-fno-sanitize-recover"]
    run_tool("gcc", "-std=c99", *WARNINGS, *checks, "main.c", "fan.c", "-o", "main", cwd=folder)
    return [float(line) for line in run_tool(folder / "main").stdout.split()]


@pytest.mark.parametrize("form", ["FAN_IN_{FIELD}_COUNTS({real})", "fan_in_{field}_from_real((float){real})"])
def test_a_real_value_becomes_the_nearest_count_that_the_field_can_hold(folder, form):
    cases = {
        ("error", "2.5"): 5120,
        ("error", "-0.0004"): -1,
        ("error", "-0.0002"): 0,
        ("error", "-0.000732421875"): -1,  # half-way rounds up, as it does in Python
        ("error", "1e30"): 32767,
        ("error", "-17"): -32768,
        ("rate", "-10"): 40000,
        ("rate", "5"): 10000,
        ("rate", "11"): 0,
        ("rate", "-99"): 65535,
        ("wide", "-3"): -150_000,
        ("wide", "1e6"): 2**31 - 1,
        ("wide", "-1e6"): -(2**31),
    }
    expressions = [form.format(field=field, FIELD=field.upper(), real=real) for field, real in cases]
    assert values(folder, expressions) == pytest.approx(list(cases.values()), rel=1e-7)


def test_saturation_keeps_the_sign_of_a_large_error(folder):
    cases = {
        "fan_in_error_saturate(60000)": 32767,
        "fan_in_error_saturate(-60000)": -32768,
        "fan_in_error_saturate(-7)": -7,
        "fan_in_rate_saturate(-1)": 0,
        "fan_in_rate_saturate(70000)": 65535,
        "fan_in_wide_saturate(-70000)": -70000,
        "tank_sensor_saturate(40000)": 32767,
        "TANK_ACTUATOR_COUNTS(100)": 65535,
    }
    assert values(folder, cases) == list(cases.values())


def test_the_real_wrapper_evaluates_in_real_units_and_flags_not_a_number(folder):
    prelude = "static fan_real_out_t out; static const fan_real_in_t half = {5, 0, 0}, broken = {NAN, 0, 0};"
    expressions = ["fan_eval_real(&half, &out)", "out.duty", "fan_eval_real(&broken, &out)"]
    assert values(folder, expressions, prelude) == pytest.approx([0, 50, 1], abs=0.05)


def test_the_real_wrapper_keeps_a_held_output(folder):
    base = grid_controller(inputs=("error",))
    holding = replace(base, outputs=(replace(base.outputs[0], hold=True),), blocks=(RuleBlock(base.rules[:1]),))
    write(folder, render(next(plans(holding))))
    prelude = "static fan_real_out_t out = {12.5f}; static const fan_real_in_t in = {5};"
    assert values(folder, ["fan_eval_real(&in, &out)", "out.duty"], prelude) == [2, 12.5]


def test_constants_and_unused_conversions_cost_nothing_on_avr(folder):
    require_tool("avr-gcc")

    def machine_code(source):
        (folder / "user.c").write_text(source)
        run_tool(*AVR, *WARNINGS, "-O0", "-c", "user.c", cwd=folder)
        return run_tool("avr-objdump", "--full-contents", "--reloc", "user.o", cwd=folder).stdout

    body = "const int16_t limit = {0}; int16_t get(void) {{ return {0}; }}\n"
    ours = '#define FAN_REAL_UNITS\n#include "fan.h"\n' + body.format("FAN_IN_ERROR_COUNTS(-2.5)")
    assert machine_code(ours) == machine_code("#include <stdint.h>\n" + body.format("-5120"))


def test_by_default_the_compiler_sees_no_floating_type(folder):
    require_tool("avr-gcc")
    assert not re.search(r"\b(float|double)\b", run_tool(*AVR, "-E", "-P", folder / "tank.h").stdout)
