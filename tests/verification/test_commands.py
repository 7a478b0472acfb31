"""`generate` and `verify`, as a user meets them."""

import json
import re
import shutil
import sys
from importlib.util import find_spec
from xml.etree import ElementTree

import numpy as np
import pytest
from support import require

import fuzzyforge
from fuzzyforge.api import generate as generating
from fuzzyforge.cli.main import main
from fuzzyforge.testing import assert_equivalent

# duty = 20 + 6 x, by hand.
FAN = """format = 1
name = "fan"
kind = "sugeno"
rules = ["if x is low then duty is slow", "if x is high then duty is fast"]

[inputs.x]
range = [0, 10]
terms.low = { triangle = [0, 0, 10] }
terms.high = { triangle = [0, 10, 10] }

[outputs.duty]
range = [0, 100]
terms.slow = { constant = 20 }
terms.fast = { constant = 80 }
"""


@pytest.fixture(autouse=True)
def fan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fan.toml").write_text(FAN)
    return tmp_path / "fan.toml"


@pytest.fixture
def cli(capsys):
    def run(line):
        code = main(line.split())
        return code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def out(tmp_path):
    fuzzyforge.generate("fan.toml", "out")
    return tmp_path / "out"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def spoil_a_constant(source):
    """Moves the largest number in a table by a sixteenth."""
    table = re.search(r"= \{([^;]*)\};", source.read_text())[1]
    largest = max(re.findall(r"\d+", re.sub(r"/\*.*?\*/", "", table)), key=int)
    edit(source, table, table.replace(largest, str(int(largest) * 15 // 16)))


def test_generate_gives_the_interface_the_difference_and_the_files(cli):
    code, text = cli("generate fan.toml -o out --raw x=0:1023 --raw duty=255:0")
    assert code == 0
    assert re.search(r"in\.x +int16_t +0\.\.10 +counts 0\.\.1023 +1 count = 0\.00977517", text)
    # 0.02% of 100, and half of 100/255.
    assert re.search(r"duty: worst difference 0\.\d+ .*tolerance 0\.216", text)
    assert "Wrote to out: fan.h, fan.c, fan.json" in text


def test_the_same_controller_gives_the_same_bytes(out, tmp_path):
    fuzzyforge.generate("fan.toml", "again")
    assert sorted(snapshot(out).values()) == sorted(snapshot(tmp_path / "again").values())


def test_findings_are_printed_and_carried_in_json(cli, fan):
    edit(fan, "[0, 0, 10]", "[0, 0, 4]")
    edit(fan, "[0, 10, 10]", "[6, 10, 10]")
    assert "no rule" in cli("generate fan.toml -o out")[1].lower()
    result = json.loads(cli("generate fan.toml -o out --json")[1])
    assert "gap" in [finding["kind"] for finding in result["findings"]]
    assert result["verification"]["jumps"]["points"] == 2


def test_a_changed_constant_fails_with_the_input_in_text_json_and_junit(cli, out):
    spoil_a_constant(out / "fan.c")
    code, text = cli("verify fan.toml --code out --junit result.xml")
    assert code == 1
    assert re.search(r"differs from the controller at x = \S+ \(count -?\d+\)", text)
    suite = ElementTree.parse("result.xml").find("testsuite")
    assert suite.get("failures") == "1"
    assert "differs" in suite.find("testcase[@name='equal']/failure").text
    failing = json.loads(cli("verify fan.toml --code out --json")[1])["failing_input"]
    assert failing["expected"] == [pytest.approx(20 + 6 * np.clip(failing["inputs"]["x"], 0, 10))]


def test_the_pytest_helper_passes_and_fails(out):
    assert assert_equivalent("fan.toml", out).verdict.coverage == "types"
    spoil_a_constant(out / "fan.c")
    with pytest.raises(AssertionError, match="differs from the controller"):
        assert_equivalent("fan.toml", out)
    assert not fuzzyforge.verify("fan.toml", out)


def test_a_table_gives_the_end_to_end_difference_and_both_errors(fan):
    fuzzyforge.generate(fan, "out", raw={"x": (0, 10)})
    # The C sees 2 and 7, and gives 32 and 62. The float controller gives 34.4 and 62.
    (fit,) = fuzzyforge.verify(fan, "out", table={"duty": [34.4, 58], "x": [2.4, 7]}).verdict.table
    assert (fit.end_to_end, fit.float_rmse, fit.c_rmse) == pytest.approx((2.4, 8**0.5, 10.88**0.5), abs=0.01)


def test_c_is_stale_when_the_meaning_changes_however_little(cli, out, fan):
    edit(fan, "constant = 80", "constant = 80.0001")
    code, text = cli("verify fan.toml --code out")
    assert (code, "stale" in text, "differs" in text) == (1, True, False)


def test_comments_term_names_rule_order_and_format_do_not_make_c_stale(out, fan):
    edit(
        fan,
        '"if x is low then duty is slow", "if x is high then duty is fast"',
        '"if x is high then duty is fast", "if x is low then duty is slow"',
    )
    edit(fan, "slow", "quiet")
    edit(fan, "format = 1", "# Reviewed.\nformat = 1")
    edit(fan, "triangle = [0, 0, 10]", "trapezoid = [0.0, 0, 0, 10]")
    edit(out / "fan.c", "#include", "/* Reviewed. */\n#include")
    assert fuzzyforge.verify(fan, out).verdict.checks == dict.fromkeys(["fresh", "builds", "interface", "equal"])


def test_a_changed_interface_is_shown_and_needs_consent(cli, out):
    before = snapshot(out)
    code, text = cli("generate fan.toml -o out --raw x=0:4095")
    assert (code, snapshot(out)) == (1, before)
    assert re.search(r"input 1 was .*counts 0\.\.20480\n +now .*counts 0\.\.4095", text)
    assert cli("generate fan.toml -o out --raw x=0:4095 --new-interface")[0] == 0
    assert json.loads((out / "fan.json").read_text())["inputs"][0]["raw_max"] == 4095


def test_retuned_numbers_are_written_over_the_old(out, fan):
    edit(fan, "constant = 80", "constant = 70")
    fuzzyforge.generate(fan, out)
    assert fuzzyforge.verify(fan, out).passed


def test_scales_must_agree_between_header_description_and_raw(cli, out):
    assert "its raw is 0..4095" in cli("verify fan.toml --code out --raw x=0:4095")[1]
    header = out / "fan.h"
    header.write_text(re.sub(r"(define FAN_OUT_DUTY_SCALE) .*", r"\1 (0.5)", header.read_text()))
    code, text = cli("verify fan.toml --code out")
    assert (code, "FAN_OUT_DUTY_SCALE is 0.5 in fan.h" in text) == (1, True)


SAMPLED = (
    FAN.replace("sugeno", "mamdani")
    .replace("constant = 20", "triangle = [0, 0, 60]")
    .replace("constant = 80", "triangle = [30, 100, 100]")
)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("fan.toml", "--range x=-2.5:8"),
        ("fan.toml", "--range duty=0:1000"),
        ("overruns.toml", "--raw duty=0:255"),
        ("counted.toml", "--raw x=0:4095"),
        ("sampled.fis", "--exact-centroid"),
        ("curved.toml", "--tolerance 2%"),
        ("sampled.fis", "--range x=1:9 --raw x=1023:0 --exact-centroid --tolerance 0.07%"),
    ],
)
def test_a_forgotten_option_fails_and_is_named_as_it_is_typed(cli, tmp_path, source, options):
    (tmp_path / "overruns.toml").write_text(FAN.replace("constant = 80", "constant = 180"))
    (tmp_path / "counted.toml").write_text(FAN.replace("[inputs.x]", "[inputs.x]\nraw = [0, 1023]"))
    (tmp_path / "curved.toml").write_text(SAMPLED.replace("triangle = [0, 0, 60]", "gaussian = [10, 15]"))
    (tmp_path / "sampled.toml").write_text(SAMPLED)
    fuzzyforge.convert("sampled.toml", "sampled.fis")
    assert f"to verify this C later, repeat {options}\n" in cli(f"generate {source} -o out {options}")[1]
    code, text = cli(f"verify {source} --code out --junit result.xml")
    assert (code, f"If they are what you mean, add {options}\n" in text) == (1, True)
    assert options in ElementTree.parse("result.xml").find(".//testcase[@name='options']/failure").text
    assert cli(f"verify {source} --code out {options}")[0] == 0


def test_options_that_convert_wrote_into_the_file_need_no_repeating(cli):
    assert cli("convert fan.toml -o board.toml --range x=1:9 --raw duty=0:255")[0] == 0
    assert "repeat" not in cli("generate board.toml -o out --raw x=0:1023")[1]
    assert cli("verify board.toml --code out")[0] == 0


def test_an_option_too_many_is_named_too(cli, out):
    assert "you mean, leave out --range x=0:9\n" in cli("verify fan.toml --code out --range x=0:9")[1]


def test_a_forgotten_option_is_named_in_python_and_in_a_shared_folder(fan):
    fuzzyforge.generate(fan, "out", name="left", ranges={"x": np.array([1, 9])})
    edit(fan, "constant = 80", "constant = 70")
    fuzzyforge.generate(fan, "out", name="right", ranges={"x": (2, 8)})
    with pytest.raises(AssertionError, match=re.escape("from Python: ranges={'x': (2.0, 8.0)}")):
        assert_equivalent(fan, "out")


def test_options_are_not_blamed_for_an_edit(cli, fan):
    fuzzyforge.generate(fan, "out", ranges={"x": (1, 9)})
    edit(fan, "constant = 80", "constant = 70")
    assert "generated with --range x=1:9, but it fails with that too" in cli("verify fan.toml --code out")[1]


@pytest.mark.parametrize(
    "record",
    [{"tolerance": 0.4}, {"ranges": {"duty": [0, 1e6]}}, {"tolerance": "x"}, {"raw": {"y": [0, 1]}}, {"raw": 3}, []],
)
def test_the_folder_cannot_loosen_the_check(cli, out, record):
    spoil_a_constant(out / "fan.c")
    listing = out / "fan.json"
    listing.write_text(json.dumps(json.loads(listing.read_text()) | {"generated_with": record}))
    code, text = cli("verify fan.toml --code out")
    # 0.02% of 100, and half of 1/256.
    assert (code, "and 0.022 is allowed" in text) == (1, True)


def test_controllers_share_a_folder_with_each_other_and_the_users_files(out, fan):
    (out / "main.c").write_text("#include <a_chips_own_header.h>\n")
    before = snapshot(out)
    edit(fan, "constant = 80", "constant = 70")
    edit(fan, 'name = "fan"', 'name = "other"')
    fuzzyforge.generate(fan, out, name="Pump 2")
    assert before.items() <= snapshot(out).items()
    result = fuzzyforge.verify(fan, out)
    assert (result.passed, result.verdict.interface.name) == (True, "pump_2")


def test_the_users_own_file_is_never_written_over(cli, out):
    (out / "fan.c").write_text("int mine;\n")
    before = snapshot(out)
    code, text = cli("generate fan.toml -o out --new-interface")
    assert (code, "did not generate" in text, snapshot(out)) == (2, True, before)


def spoil_renderings(monkeypatch, how_many):
    rendered = []

    def render(plan, real=generating.render):
        rendered.append(plan.kernel.summary)
        files = real(plan)
        if len(rendered) <= how_many:
            files["fan.c"] = files["fan.c"].replace("return ", "return 4 | ")
        return files

    monkeypatch.setattr(generating, "render", render)
    return rendered


def test_a_kernel_that_fails_gives_way_to_the_next(monkeypatch):
    rendered = spoil_renderings(monkeypatch, 1)
    assert fuzzyforge.generate("fan.toml", "out").kernel == rendered[1]
    assert fuzzyforge.verify("fan.toml", "out").passed


def test_a_failed_check_leaves_the_folder_as_it_was(cli, out, monkeypatch, tmp_path):
    before = snapshot(tmp_path)
    spoil_renderings(monkeypatch, 99)
    assert [cli(f"generate fan.toml -o {folder}")[0] for folder in ("out", "new")] == [1, 1]
    assert (snapshot(tmp_path), (tmp_path / "new").exists()) == (before, False)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("generate absent.toml -o out", "absent.toml"),
        ("generate bad.toml -o out", "bad.toml"),
        ("generate fan.toml -o fan.toml", "a folder is needed"),
        ("generate fan.toml -o out --raw y=0:255", 'no variable "y"'),
        ("generate fan.toml -o out --raw x=0:2.5", "whole numbers"),
        ("generate fan.toml -o out --range x=5:1", "must rise"),
        ("generate fan.toml -o out --tolerance 0", "the tolerance is a share"),
        ("verify fan.toml --code out --tolerance nan", "the tolerance is a share"),
        ("verify fan.toml --code nowhere", "nowhere: there is no such folder"),
        ("verify fan.toml --code out --name pump", "there is no pump.json"),
        ("verify fan.toml --code out --table absent.csv", "absent.csv"),
        ("verify fan.toml --code out --junit out/fan.c", "end its name in .xml"),
    ],
)
def test_bad_input_gets_one_message_and_overwrites_nothing(cli, out, tmp_path, line, words):
    (tmp_path / "bad.toml").write_text(FAN.replace("is fast", "is quick"))
    before = snapshot(tmp_path)
    code, text = cli(line)
    assert (code, len(text.splitlines()), snapshot(tmp_path)) == (2, 1, before)
    assert words in text


@pytest.mark.parametrize("text", ["{", "[]", "{}", '{"name": "fan", "inputs": 3}', '{"name": "f n"}', "\udcff"])
def test_a_broken_description_is_bad_input(cli, out, text):
    (out / "fan.json").write_text(text, errors="surrogateescape")
    code, message = cli("verify fan.toml --code out")
    assert (code, message.startswith("out/fan.json")) == (2, True)


@pytest.mark.parametrize(("compiler", "words"), [("no-such-cc", "is not installed"), ("false", "cannot build")])
def test_a_compiler_that_cannot_serve_is_a_missing_tool(cli, monkeypatch, compiler, words):
    monkeypatch.setenv("CC", compiler)
    code, text = cli("generate fan.toml -o out")
    assert (code, words in text, "fuzzyforge[zig]" in text) == (2, True, True)


def test_cc_may_carry_flags(out, monkeypatch):
    edit(out / "fan.c", "#include", "#ifndef WANTED\n#error\n#endif\n#include")
    assert not fuzzyforge.verify("fan.toml", out).passed
    monkeypatch.setenv("CC", f"{shutil.which('cc')} -DWANTED")
    assert fuzzyforge.verify("fan.toml", out).passed


def test_with_no_system_compiler_zig_serves_or_the_message_says_what_to_install(cli, monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", "")
    with monkeypatch.context() as without_zig:
        without_zig.setitem(sys.modules, "ziglang", None)
        code, text = cli("generate fan.toml -o out")
        assert (code, "pip install 'fuzzyforge[zig]'" in text) == (2, True)
    require(find_spec("ziglang"), "ziglang is not installed")
    assert cli("generate fan.toml -o out")[0] == 0


def test_layouts_go_beside_the_c(cli, tmp_path):
    assert cli("generate fan.toml -o out --layout cmake --layout self-test")[0] == 0
    assert (tmp_path / "out/CMakeLists.txt").is_file()
    assert (tmp_path / "out/selftest/fan_selftest.h").is_file()
