import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from random_controllers import random_controller, random_rows
from support import require, require_tool, run_cli, shared, shared_names

import fuzzyforge
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator import evaluate
from fuzzyforge.tuner.formats import exact_centroid, read_controller
from fuzzyforge.tuner.formats.rule_text import parse_rule
from fuzzyforge.tuner.model import Sampling, Term

STORED = Path(__file__).parent / "stored"
PEERS_READ = ["wild/29_FLC.fis", "wild/34_sugeno.fis", "wild/55_*.fis", "wild/68_fuzzypid.fis", "wild/21_*.fcl"]


def in_the_terms_of(suffix, controller):
    """Without what the format is known to change, so that the rest must come through exactly."""

    def output(each):
        samples = {".fis": Sampling(101), ".fll": Sampling(200, "midpoints"), ".fcl": Sampling(1000, "starts")}[suffix]
        is_sampled = each.kind == "mamdani" and (suffix, each.defuzzifier) != (".fcl", "centroid")
        is_kept = suffix == ".fll"
        default = each.default if suffix != ".fis" else None
        return replace(each, sampling=samples if is_sampled else None, clamp=each.clamp and is_kept, default=default)

    blocks = tuple(replace(block, threshold=1e-6 * (suffix == ".fll")) for block in controller.blocks)
    return replace(controller, outputs=tuple(map(output, controller.outputs)), blocks=blocks)


def assert_same_outputs(first, second):
    rows = random_rows(first, 200)
    spans = [output.span for output in first.outputs]
    assert evaluate(second, rows).outputs / spans == pytest.approx(evaluate(first, rows).outputs / spans, abs=1e-7)


@pytest.mark.parametrize("suffix, at_least", [(".fis", 20), (".fll", 80), (".fcl", 20)])
def test_a_round_trip_keeps_the_outputs_or_is_refused(tmp_path, suffix, at_least):
    kept = 0
    for seed in range(120):
        controller = in_the_terms_of(suffix, random_controller(seed, plain=seed % 2, raw=False, guards=False))
        try:
            fuzzyforge.convert(controller, path := tmp_path / f"{seed}{suffix}")
        except InputError as refusal:
            assert "this format cannot express" in str(refusal)
            assert not path.exists()
        else:
            assert_same_outputs(controller, read_controller(path, []))
            kept += 1
    assert kept >= at_least


def test_alternatives_on_one_input_become_separate_fis_rules(tmp_path):
    fan = triangle_fan((0, 20, 60), (40, 80, 100))
    rule = parse_rule("if (temp is cold or temp is hot) and load is high then duty is fast", fan.inputs, fan.outputs)
    controller = replace(fan, blocks=(replace(fan.blocks[0], rules=(fan.rules[0], rule)),))
    written = fuzzyforge.convert(controller, tmp_path / "fan.fis").controller
    assert len(written.rules) == 3
    assert_same_outputs(controller, written)


def triangle_fan(*terms):
    fan = read_controller(STORED / "fan.toml", [])
    shapes = tuple(Term(name, "triangle", each) for name, each in zip(("slow", "fast"), terms, strict=True))
    duty = replace(fan.outputs[0], kind="mamdani", defuzzifier="", terms=shapes, sampling=Sampling(101))
    return replace(fan, outputs=(duty,))


def test_a_conversion_that_changes_the_numbers_says_by_how_much(tmp_path):
    # A right triangle on 0..100 has its centroid at 100/3, and its 101 samples have theirs at 33.
    exact = exact_centroid(triangle_fan((0, 0, 100), (0, 0, 100)))
    scaled = replace(exact, blocks=(replace(exact.blocks[0], implication="product"),))
    result = fuzzyforge.convert(scaled, tmp_path / "fan.fis")
    assert result.changes == {"duty": pytest.approx(1 / 3)}
    assert '"duty" changes by up to 0.333 (0.33% of its range)' in result.notes[0]


def test_the_exact_centroid_reads_terms_of_no_width_as_singletons_and_refuses_a_mixture():
    singletons = triangle_fan((20.5,) * 3, (80.5,) * 3)
    assert fuzzyforge.eval(singletons, [4, 5], exact_centroid=True).tolist() == [[pytest.approx(35.5)]]
    with pytest.raises(InputError, match="mixes terms of no width"):
        exact_centroid(triangle_fan((20,) * 3, (70, 80, 90)))


@pytest.mark.parametrize("suffix", [".fll", ".fcl"])
def test_terms_of_no_width_on_matlabs_grid_survive_a_conversion(tmp_path, suffix):
    result = fuzzyforge.convert(triangle_fan((20,) * 3, (80,) * 3), tmp_path / f"fan{suffix}")
    assert fuzzyforge.eval(result.file, [4, 5]).tolist() == [[pytest.approx(35)]]


def test_the_command_says_what_the_format_has_no_place_for(tmp_path):
    result = run_cli("convert", STORED / "fan.toml", "-o", tmp_path / "fan.fll", "--raw", "temp=0:1023")
    assert (result.returncode, result.stdout) == (0, f"wrote {tmp_path / 'fan.fll'}\n")
    assert 'no place for the raw counts of "temp"' in result.stderr


def test_the_command_leaves_a_file_of_the_users_alone(tmp_path):
    (tmp_path / "mine.fis").write_text("mine")
    assert run_cli("convert", STORED / "fan.toml", "-o", tmp_path / "mine.fis").returncode == 2
    assert (tmp_path / "mine.fis").read_text() == "mine"


def for_a_peer(pattern, suffix, folder):
    name = shared_names(pattern)[0]
    controller = fuzzyforge.convert(shared(name), path := folder / f"{Path(name).stem}{suffix}").controller
    low, high = np.array([variable.range for variable in controller.inputs]).T
    rows = np.random.default_rng(0).uniform(low, high, (40, len(low)))
    evaluation = evaluate(controller, rows)
    fires = evaluation.fired.all(axis=1)
    np.savetxt(path.with_suffix(".in"), rows[fires][:8], fmt="%.17g")
    return path, evaluation.outputs[fires][:8], np.array([output.span for output in controller.outputs])


# fuzzylite takes 100 midpoints for a .fis, where MATLAB takes 101 points.
@pytest.mark.parametrize("suffix, share", [(".fll", 1e-5), (".fis", 0.01)])
@pytest.mark.parametrize("pattern", PEERS_READ)
def test_fuzzylite_computes_our_outputs_from_our_files(tmp_path, pattern, suffix, share):
    require_tool("fuzzylite")
    path, outputs, spans = for_a_peer(pattern, suffix, tmp_path)
    options = ["-of", "fld", "-d", path.with_suffix(".in"), "-decimals", "9", "-dheader", "false", "-dinputs", "false"]
    subprocess.run(["fuzzylite", "-i", path, "-o", tmp_path / "out.fld", *options], check=True)
    assert np.loadtxt(tmp_path / "out.fld", ndmin=2) / spans == pytest.approx(outputs / spans, abs=share)


def test_octave_computes_our_outputs_from_our_files(tmp_path):
    require_tool("octave")
    load = ["octave", "--no-gui", "--norc", "--eval", "pkg load fuzzy-logic-toolkit;"]
    require(subprocess.run(load, capture_output=True).returncode == 0, "octave-fuzzy-logic-toolkit is not installed")
    cases = [for_a_peer(pattern, ".fis", tmp_path) for pattern in PEERS_READ]
    # The toolkit has no probor of its own.
    load[-1] += "function y = probor(x), y = algebraic_sum(x); end;"
    for path, _, _ in cases:
        load[-1] += f"dlmwrite('{path.stem}.out', evalfis(load('{path.stem}.in'), readfis('{path.name}'), 101), ' ');"
    subprocess.run(load, cwd=tmp_path, check=True)
    for path, outputs, spans in cases:
        # Octave integrates its 101 points by the trapezoid rule.
        assert np.loadtxt(path.with_suffix(".out"), ndmin=2) / spans == pytest.approx(outputs / spans, abs=0.01)
