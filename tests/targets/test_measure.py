"""The simulators' drivers, on programs whose cost is known."""

import json
import sys

import numpy as np
import pytest
from support import require_target, shared

from fuzzyforge.codegen.profiling import TARGETS, DoesNotFitError, profile_code
from fuzzyforge.tuner.errors import CheckFailedError, MissingToolError

ROWS = np.array([[3, 4], [-200, 7], [32767, -32768], [0, 1], [90, -90]])
# Branches, conditional instructions, library helpers, and a frame of more than 256 bytes.
BUSY = """
volatile int16_t frame[150];
int32_t sum = 0;
for (int16_t at = 0; at < (in->a & 31) + 2; at++) {
    frame[at] = at & 1 ? in->a : in->b;
    sum += frame[at] > 5 ? (int32_t)frame[at] * at : -at;
}
out->a = (int16_t)(sum / (in->b | 1));
return 0;
"""


def write_code(folder, body, inputs=("int16_t", "int16_t"), outputs=("int16_t",), attribute=""):
    def struct(types):
        return " ".join(f"{c_type} {word};" for c_type, word in zip(types, "abc", strict=False))

    signature = "uint8_t toy_eval(const toy_in_t *in, toy_out_t *out)"
    (folder / "toy.h").write_text(
        f"#pragma once\n#include <stdint.h>\ntypedef struct {{ {struct(inputs)} }} toy_in_t;\n"
        f"typedef struct {{ {struct(outputs)} }} toy_out_t;\n{signature};\n"
    )
    (folder / "toy.c").write_text(f'#include "toy.h"\n{attribute} {signature} {{ {body} }}\n')
    sides = {"inputs": inputs, "outputs": outputs}
    (folder / "toy.json").write_text(json.dumps({side: [{"c_type": t} for t in sides[side]] for side in sides}))
    return folder


@pytest.fixture(params=TARGETS)
def target(request):
    require_target(request.param)
    return request.param


# Assembly, its cost by the instruction set's manual, and its stack.
HAND_COUNTED = {
    # push 2, ldi 1, ten of dec 1, nine taken branches 2, one that falls through 1, pop 2, ret 4
    "atmega328p": ("push r2; ldi r18, 10; 1: dec r18; brne 1b; pop r2; ret", 38, 3),
    "cortex-m0": (".syntax unified; push {r4, lr}; movs r2, #10; 1: subs r2, #1; bne 1b; pop {r4, pc}", 23, 8),
    "cortex-m4": (
        "push {r4, lr}; cmp r0, r0; itet ne; movne r2, #1; moveq.w r2, #999; movne r2, #3; pop {r4, pc}",
        7,
        8,
    ),
    "rv32imc": ("addi sp, sp, -16; li t0, 10; 1: addi t0, t0, -1; bnez t0, 1b; addi sp, sp, 16; ret", 24, 16),
}


def test_cost_and_stack_equal_a_count_by_hand(target, tmp_path):
    assembly, cost, stack = HAND_COUNTED[target]
    write_code(tmp_path, '__asm__("{}");'.format(assembly.replace(";", r"\n")), attribute="__attribute__((naked))")
    measured = profile_code(tmp_path, "toy", ROWS, target)
    assert measured.costs.tolist() == [cost] * len(ROWS)
    assert (measured.stack, measured.static_ram) == (stack, 0)


def test_fields_of_every_type_arrive_and_return(target, tmp_path):
    body = "out->a = in->b - 1; out->b = in->c; out->c = in->a; return (uint8_t)(in->a & 7);"
    write_code(tmp_path, body, ("int16_t", "int32_t", "uint16_t"), ("int32_t", "uint16_t", "int16_t"))
    measured = profile_code(tmp_path, "toy", np.array([[-3, -2_000_000_000, 65535], [6, 70_000, 1]]), target)
    assert measured.outputs.tolist() == [[-2_000_000_001, 65535, -3], [69_999, 1, 6]]
    assert measured.flags.tolist() == [5, 6]


def test_static_variables_are_counted_and_initialised(target, tmp_path):
    write_code(tmp_path, "static int16_t kept[20] = {7}; out->a = kept[in->a & 15]++; return 0;")
    measured = profile_code(tmp_path, "toy", np.zeros((3, 2), int), target)
    assert measured.outputs.ravel().tolist() == [7, 8, 9]
    assert measured.static_ram == 40


@pytest.mark.parametrize(
    ("target", "its_name", "callers_stack"),
    [("atmega328p", "atmega328p", 2), ("cortex-m0", "m0", 16), ("cortex-m4", "m4f", 16)],
)
def test_figures_agree_with_the_independent_bench(target, its_name, callers_stack, tmp_path, monkeypatch):
    require_target(target)
    monkeypatch.syspath_prepend(shared("mcu-bench"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    from bench import bench

    ours = profile_code(write_code(tmp_path, BUSY), "toy", ROWS, target)
    (tmp_path / "renamed.c").write_text('#define toy_eval bench_eval\n#include "toy.c"\n')
    theirs = bench(its_name, [tmp_path / "renamed.c"], ROWS.tolist())
    assert (ours.costs.tolist(), ours.outputs.tolist()) == (theirs["costs"], theirs["outputs"])
    assert abs(ours.flash - theirs["flash"]) <= 4  # alignment
    assert 0 <= theirs["stack"] - ours.stack <= callers_stack


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("static const __flash int16_t t[16380] = {1}; return t[in->a];", r"needs 32,\d+ B of flash"),
        ("static const __flash int16_t t[40000] = {1}; return t[in->a];", "32,768 B of flash"),
        ("static int16_t t[1100]; return t[in->a]++;", r"needs 2,2\d+ B of RAM"),
        ("volatile uint8_t t[2100]; t[in->a] = 1; return t[0];", "stack outgrows 2,048 B"),
        ("volatile uint8_t t[9000]; t[in->a] = 1; return t[0];", "stack outgrows 2,048 B"),
    ],
)
def test_a_program_that_does_not_fit_is_reported(body, message, tmp_path):
    require_target("atmega328p")
    with pytest.raises(DoesNotFitError, match=message):
        profile_code(write_code(tmp_path, body), "toy", ROWS[:1], "atmega328p")


def test_a_crash_names_its_row(target, tmp_path):
    write_code(tmp_path, "if (in->b == 7) { ((void (*)(void))(uintptr_t)(in->b - 7))(); } return 0;")
    with pytest.raises(CheckFailedError, match=r"toy_eval failed .* \[-200, 7\]"):
        profile_code(tmp_path, "toy", ROWS, target)


def test_a_missing_compiler_gets_its_install_line(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingToolError, match="apt install gcc-avr avr-libc"):
        profile_code(write_code(tmp_path, "return 0;"), "toy", ROWS, "atmega328p")
