"""The `profile` command and function."""

import json
from dataclasses import replace

import pytest
from support import require_target, run_cli, shared
from targets.catalogue import grid_controller, loop_controller

import fuzzyforge
from fuzzyforge.api.generate import verified_files
from fuzzyforge.api.profile import profile_verified
from fuzzyforge.cli.main import main
from fuzzyforge.cli.profile import hertz
from fuzzyforge.codegen.interface import plan_interface
from fuzzyforge.codegen.samples import sample_rows
from fuzzyforge.tuner.formats import controller_text


@pytest.fixture
def fan(tmp_path):
    path = tmp_path / "fan.toml"
    path.write_text(controller_text(grid_controller()))
    return str(path)


def test_the_share_of_the_cpu_is_the_worst_call_at_the_given_rate(fan):
    require_target("atmega328p")
    done = run_cli("profile", fan, "--target", "atmega328p", "--clock", "16MHz", "--rate", "1k", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["unit"], result["bit_exact"], result["static_ram"]) == (0, "cycles", True, 0)
    assert result["mean"] <= result["worst"]
    assert result["cpu_share"] == pytest.approx(result["worst"] / 16_000)


def test_over_budget_exits_1_and_instructions_are_not_called_cycles(fan, capsys):
    require_target("cortex-m0")
    assert main(["profile", fan, "--target", "cortex-m0", "--clock", "1e6", "--rate", "1e5"]) == 1
    printed = capsys.readouterr()
    assert "OVER BUDGET" in printed.out and "instructions" in printed.out and "cycles" not in printed.out
    assert "not cycles" in printed.err


def test_a_table_gives_the_rows_by_column_name():
    require_target("rv32imc")
    result = fuzzyforge.profile(grid_controller(), "rv32imc", table={"rate": [1.0], "error": [-2.0]})
    assert (result.rows, result.worst_counts, result.mean) == (1, (-4096, 2048), result.worst)


def test_a_loop_is_profiled_by_its_step_at_its_own_rate():
    require_target("cortex-m4")
    result = fuzzyforge.profile(loop_controller(), "cortex-m4", clock=64e6)
    assert (result.function, result.rate, result.passed) == ("tank_step", 100, True)
    table = {"measurement": [100.0], "setpoint": [0.0]}
    assert fuzzyforge.profile(loop_controller(), "cortex-m4", table=table).worst_counts == (0, 1023)


def test_the_exact_centroid_is_quicker_than_matlabs_samples():
    require_target("cortex-m0")
    path = shared("wild/55_triangular_49rules.fis")
    sampled, exact = (fuzzyforge.profile(path, "cortex-m0", exact_centroid=choice) for choice in (False, True))
    assert exact.mean < sampled.mean


def test_a_chip_that_gives_other_bits_fails_and_shows_the_row():
    require_target("cortex-m0")
    wrong = '#include "fan.h"\nuint8_t fan_eval(const fan_in_t *in, fan_out_t *out) { out->duty = 7; return 0; }\n'
    with verified_files(grid_controller()) as verified:
        broken = replace(verified, files={**verified.files, "fan.c": wrong})
        result = profile_verified(broken, "cortex-m0", table={"error": [10.0], "rate": [10.0]}, notes=[])
    assert not result.passed
    assert "[20480, 20480] the chip gave [7] with flags 0, and the host [25600]" in result.mismatch


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--target", "z80"], "use one of atmega328p"),
        (["--rate", "100"], "needs --clock"),
        (["--clock", "0"], "positive"),
        (["--clock", "nan"], "positive"),
        (["--table", "absent.csv"], "absent.csv"),
    ],
)
def test_a_bad_option_gets_one_message_and_exit_2(words, cause, fan, capsys):
    assert main(["profile", fan, *words]) == 2
    assert cause in capsys.readouterr().err


def test_frequencies_take_prefixes():
    assert [hertz(text) for text in ("16e6", "16M", "16 MHz", "2.5kHz", "50Hz")] == [16e6, 16e6, 16e6, 2500, 50]


def test_seeded_rows_reach_every_breakpoint_and_extreme():
    rows = sample_rows(plan_interface(grid_controller()).inputs, 10, 40)
    assert abs(rows[:10]).max() <= 20480
    for column in rows.T:
        assert {-32768, -20481, -20480, -1, 0, 1, 20480, 20481, 32767} <= set(column.tolist())
