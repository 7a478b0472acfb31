"""The verifier against C written here, so that what is right and wrong does not depend on the generator."""

import json

import pytest

from fuzzyforge.codegen.verification import Effort, verify_code
from fuzzyforge.codegen.verification.host import CAPACITY, compile_controller
from fuzzyforge.tuner.model import And, Controller, Input, Is, Output, Rule, RuleBlock, Sampling, Term

HEADER = """#include <stdint.h>
typedef struct { int16_t x; int16_t z; } hand_in_t;
typedef struct { int16_t y; } hand_out_t;
uint8_t hand_eval(const hand_in_t *in, hand_out_t *out);
"""
SOURCE = """#include "hand.h"
uint8_t hand_eval(const hand_in_t *in, hand_out_t *out) {
    int x = in->x < 0 ? 0 : in->x > 1000 ? 1000 : in->x;
    int z = in->z < 0 ? 0 : in->z > 1000 ? 1000 : in->z;
    uint8_t flags = x != in->x || z != in->z;
    %s
    return flags;
}
"""
FALLING, RISING = Term("a", "triangle", (0, 0, 1000)), Term("b", "triangle", (0, 1000, 1000))
CONSTANTS = Term("a", "constant", (0,)), Term("b", "constant", (10000,))
LINE = "out->y = 10 * x;"


def controller(first=FALLING, second=RISING, valid=None, **output):
    """Counts are the real values. Term a of x gives term a of y, and b gives b; z is unused."""
    output = {"kind": "sugeno", "terms": CONSTANTS, **output}
    rules = tuple(Rule(And((Is("x", name),)), (Is("y", name),)) for name in "ab")
    counts = {"range": (0, 1000), "raw": (0, 1000)}
    return Controller(
        name="hand",
        inputs=(Input(name="x", terms=(first, second), valid=valid, **counts), Input(name="z", **counts)),
        outputs=(Output(name="y", range=(0, 10000), raw=(0, 10000), **output),),
        blocks=(RuleBlock(rules),),
    )


@pytest.fixture
def check(tmp_path):
    def run(model, body, header=HEADER, edit=lambda description: None, **options):
        def field(name, last):
            counts = {"scale": 1, "offset": 0, "raw_min": 0, "raw_max": last}
            return {"name": name, "c_name": name, "c_type": "int16_t", **counts}

        description = {"name": "hand", "inputs": [field("x", 1000), field("z", 1000)], "outputs": [field("y", 10000)]}
        edit(description)
        (tmp_path / "hand.json").write_text(json.dumps(description))
        (tmp_path / "hand.h").write_text(header)
        (tmp_path / "hand.c").write_text(SOURCE % body)
        return verify_code(model, tmp_path, **options)

    return run


def test_right_code_passes_and_a_sweep_is_not_called_exhaustive(check):
    verdict = check(controller(), LINE)
    assert verdict.passed
    assert verdict.differences[0].worst < 1e-9
    assert verdict.as_json()["exhaustive"] is False


@pytest.mark.parametrize(("error", "passes"), [(2, True), (-2, True), (3, False), (-3, False)])
def test_tolerance_is_two_parts_in_ten_thousand_plus_half_a_count(check, error, passes):
    assert check(controller(), f"out->y = 10 * x + {error};").passed == passes


def test_a_stated_tolerance_replaces_the_default(check):
    assert check(controller(), "out->y = 10 * x + 10;", tolerance=1e-3).passed
    assert not check(controller(), "out->y = 10 * x + 11;", tolerance=1e-3).passed


def test_exhaustive_check_finds_one_wrong_input_in_a_million(check):
    verdict = check(
        controller(), LINE + "if (x == 731 && z == 419) out->y += 3;", effort=Effort(exhaustive_up_to=2**24)
    )
    assert verdict.tally.failure.counts == (731, 419)
    assert "x = 731 (count 731), z = 419 (count 419)" in verdict.failure
    assert "C 7313 (count 7313), float 7310" in verdict.failure


def test_helper_processes_find_the_same_input(check, monkeypatch):
    monkeypatch.setattr("fuzzyforge.codegen.verification.exhaustive.SERIAL_SECONDS", 0)
    seen = []
    effort = Effort(exhaustive_up_to=None, progress=lambda done, total: seen.append((done, total)))
    assert check(controller(), LINE, effort=effort).coverage == "ranges"
    assert seen[-1] == (1001**2, 1001**2)
    crashed = check(controller(), LINE + "if (x == 731 && z == 419) __builtin_trap();", effort=effort)
    assert "x = 731 (count 731), z = 419 (count 419) the C crashed" in crashed.failure


def test_climb_finds_a_narrow_peak_of_error_away_from_breakpoints(check):
    distance = "int d = (x - 731) * (x - 731) + (z - 419) * (z - 419);"
    verdict = check(controller(), distance + "out->y = 10 * x + (d == 0 ? 3 : d < 30 ? 2 : d < 900 ? 1 : 0);")
    assert verdict.tally.failure.counts == (731, 419)


@pytest.mark.parametrize(
    "slip",
    [
        "flags = 0;",
        "if (in->x == 1000) flags = 1;",
        "if (in->z == -1) flags = 0;",
        "if (in->x == -32768) out->y = 10000;",
        "if (in->x == 32767 && in->z == 32767) out->y = 0;",
    ],
)
def test_flags_and_the_limits_of_the_type_are_checked(check, slip):
    assert not check(controller(), LINE + slip).passed


def test_an_output_that_is_not_written_fails_even_where_it_should_be_zero(check):
    assert "C did not write it" in check(controller(), "if (x) out->y = 10 * x;").failure


def test_a_broken_sensor_must_give_the_failsafe(check):
    model = controller(valid=(-100, 2000), failsafe=7)
    fault = LINE + "if (in->x < %d || in->x > 2000) { out->y = 7; flags |= 4; }"
    assert check(model, fault % -100).passed
    assert "FAULT" in check(model, fault % -101).failure


GAP = Term("a", "triangle", (0, 0, 400)), Term("b", "triangle", (600, 1000, 1000))
IN_GAP = "if (x >= %d && x <= %d) { flags |= 2; %s } else out->y = x < 500 ? 0 : 10000;"


@pytest.mark.parametrize(("last_line", "passes"), [("", True), ("out->y = 5000;", False), ("out->y += 1;", False)])
def test_hold_must_leave_the_output_as_it_was(check, last_line, passes):
    assert check(controller(*GAP, hold=True), IN_GAP % (400, 600, last_line)).passed == passes


@pytest.mark.parametrize(("first", "passes"), [(399, False), (400, True), (401, True), (402, False)])
def test_only_the_count_on_a_gaps_rim_may_take_either_side(check, first, passes):
    verdict = check(controller(*GAP), IN_GAP % (first, 600, "out->y = 5000;"))
    assert verdict.passed == passes
    if passes:
        assert (verdict.tally.other_side > 0) == (first == 401)


def test_a_rim_between_two_counts_excuses_neither(check):
    model = controller(Term("a", "triangle", (0, 0, 400.001)), GAP[1])
    assert check(model, IN_GAP % (401, 600, "out->y = 5000;")).passed
    assert not check(model, IN_GAP % (400, 600, "out->y = 5000;")).passed


def test_the_value_and_the_flags_on_a_jump_must_come_from_the_same_side(check):
    assert not check(controller(*GAP), IN_GAP % (400, 600, "out->y = x == 400 ? 0 : 5000;")).passed


STEP = Term("a", "trapezoid", (0, 0, 500, 500)), Term("b", "trapezoid", (500, 500, 1000, 1000))


@pytest.mark.parametrize(("on_edge", "passes"), [(0, True), (5000, True), (10000, True), (2500, False)])
def test_a_vertical_edge_allows_its_sides_and_nothing_between(check, on_edge, passes):
    verdict = check(controller(*STEP), f"out->y = x == 500 ? {on_edge} : x < 500 ? 0 : 10000;")
    assert verdict.passed == passes
    assert verdict.tally.on_jumps > 0


def test_a_vertical_edge_may_not_move_by_a_count(check):
    assert not check(controller(*STEP), "out->y = x <= 501 ? 0 : 10000;").passed


@pytest.mark.parametrize("at", [0, 300])
def test_a_singleton_must_fire_on_its_count(check, at):
    model = controller(Term("a", "trapezoid", (0, 0, 1000, 1000)), Term("b", "singleton", (at,)))
    assert check(model, f"out->y = x == {at} ? 5000 : 0;").passed
    assert not check(model, "out->y = 0;").passed


def maximum(defuzzifier, *inputs):
    terms = Term("a", "trapezoid", (1000, 1000, 3000, 3000)), Term("b", "trapezoid", (7000, 7000, 9000, 9000))
    return controller(*inputs, kind="mamdani", terms=terms, defuzzifier=defuzzifier, sampling=Sampling(11))


@pytest.mark.parametrize(("on_tie", "passes"), [(2000, True), (5000, True), (8000, True), (3000, False)])
def test_tied_maxima_may_fall_either_way(check, on_tie, passes):
    assert check(maximum("mean_of_maximum"), f"out->y = x == 500 ? {on_tie} : x < 500 ? 2000 : 8000;").passed == passes


@pytest.mark.parametrize(("foot", "passes"), [(1000.001, True), (1000.1, False)])
def test_maxima_may_be_taken_as_tied_only_when_they_all_but_are(check, foot, passes):
    model = maximum("mean_of_maximum", Term("a", "triangle", (0, 0, foot)))
    assert check(model, "out->y = x == 500 ? 5000 : x < 500 ? 2000 : 8000;").passed == passes


@pytest.mark.parametrize("body", ["x <= 501 ? 1000 : 7000", "x == 500 ? 2000 : x < 500 ? 1000 : 7000"])
def test_a_tie_excuses_neither_its_neighbour_nor_the_middle_of_a_plateau(check, body):
    assert check(maximum("smallest_of_maximum"), "out->y = x < 500 ? 1000 : 7000;").passed
    assert not check(maximum("smallest_of_maximum"), f"out->y = {body};").passed


@pytest.mark.parametrize(
    ("fault", "words"),
    [("*(volatile int *)0 = 0;", "the C crashed"), ("for (volatile int on = 1; on;) {}", "the C hung")],
)
def test_a_crash_or_a_hang_is_a_failed_check_with_its_input(check, fault, words):
    verdict = check(controller(), LINE + f"if (in->x == 1000 && in->z == 0) {{ {fault} }}")
    assert f"at x = 1000 (count 1000), z = 0 (count 0) {words}" in verdict.failure


def test_flags_reach_the_compiler_so_that_a_sanitizer_can_speak(check):
    overflow = LINE + "volatile int big = x * 3000000; (void)big;"
    assert check(controller(), overflow).passed
    assert not check(
        controller(), overflow, flags=["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
    ).passed


def test_code_that_prints_still_verifies(check):
    assert check(
        controller(), LINE + 'if (x == 9) { puts("hi"); fflush(stdout); }', "#include <stdio.h>\n" + HEADER
    ).passed


def test_code_that_does_not_compile_or_link_is_a_failed_check(check):
    assert "does not compile" in check(controller(), "out->y = ;").failure
    assert "missing" in check(controller(), "int missing(int); out->y = missing(x);").failure


def test_other_files_are_compiled_only_when_needed(check, tmp_path):
    (tmp_path / "other.c").write_text("#include <a_chips_own_header.h>\n")
    assert check(controller(), LINE).passed
    (tmp_path / "other.c").write_text("int tenfold(int x) { return 10 * x; }\n")
    assert check(controller(), "int tenfold(int); out->y = tenfold(x);").passed


@pytest.mark.parametrize(
    ("header", "words"),
    [
        (HEADER + "#define HAND_OUT_Y_SCALE 0.5\n", "HAND_OUT_Y_SCALE is 0.5 in hand.h, and 1 in hand.json"),
        (HEADER + "#define HAND_IN_Z_RAW_MAX 999\n", "HAND_IN_Z_RAW_MAX is 999 in hand.h"),
        (HEADER.replace("int16_t y", "uint16_t y"), "y is int16_t in hand.json, and another type"),
        (HEADER.replace("int16_t x; int16_t z;", "int16_t z; int16_t x;"), "different orders"),
    ],
)
def test_the_header_must_agree_with_the_description(check, header, words):
    assert words in check(controller(), LINE, header).failure


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"scale": 2}, "its raw is 0..1000"),
        ({"raw_max": 900}, "the range holds 0..1000"),
        ({"name": "w"}, "inputs are"),
    ],
)
def test_the_description_must_agree_with_the_controller(check, change, words):
    assert words in check(controller(), LINE, edit=lambda description: description["inputs"][1].update(change)).failure


def test_a_held_output_is_carried_through_a_long_sequence(check, tmp_path):
    check(controller(*GAP, hold=True), IN_GAP % (400, 600, ""))
    with compile_controller(tmp_path, "hand") as compiled:
        outputs, flags = compiled.run([[500, 0], [900, 0]] + [[500, 0]] * CAPACITY, 77, carry=True)
    assert outputs[[0, 1, -1], 0].tolist() == [77, 10000, 10000]
    assert flags[[0, 1, -1]].tolist() == [2, 0, 2]
