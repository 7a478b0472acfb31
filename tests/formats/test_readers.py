"""One small controller in the four formats, edited in the ways that people's files differ.

At temp 4 and load 5, cold is 0.6, hot is 0.4 and high is 0.5, so duty is (0.6 * 20 + 0.2 * 80) / 0.8 = 35.
"""

import math
import random
from pathlib import Path

import pytest

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator import evaluate
from fuzzyforge.tuner.formats import SUFFIXES, parse_controller, read_controller
from fuzzyforge.tuner.formats.source import Source

STORED = Path(__file__).parent / "stored"


def read(suffix, *edits, notes=None):
    text = (STORED / f"fan.{suffix}").read_text()
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return parse_controller(Source(f"fan.{suffix}", text, [] if notes is None else notes))


def duty(slow, fast):
    return (slow * 20 + fast * 80) / (slow + fast)


MEANINGS = {
    "toml as it is": (35, "toml"),
    "toml: AND before OR": (duty(0.6, 0.6), "toml", "if temp is hot and", "if temp is cold or temp is hot and"),
    "toml: a term named like a keyword": (35, "toml", "is high", "is or", "terms.high", "terms.or"),
    "fis as it is": (35, "fis"),
    "fis: OR": (duty(0.6, 0.7), "fis", "2 (1) : 1", "2 (1) : 2"),
    "fis: NOT": (duty(0.6, 0.3), "fis", "2 1, 2", "-2 1, 2"),
    "fis: a weight": (duty(0.6, 0.1), "fis", "2 (1)", "2 (0.5)"),
    "fis: Octave's very": (duty(0.6, 0.1), "fis", "2 1, 2", "2 1.2, 2"),
    "fis: an omitted output counts as 0": (12 / 0.8, "fis", "2 1, 2", "2 1, 0"),
    "fis: a rule with no inputs": (duty(1, 0.2), "fis", "1 0, 1", "0 0, 1"),
    "fis: sigma comes first": (duty(0.6, 0.4 / math.e**2), "fis", "'high':'trimf',[0 10 20]", "'h':'gaussmf',[2 9]"),
    "fis: the bell's centre comes last": (
        duty(0.6, 0.4 / 17),
        "fis",
        "'high':'trimf',[0 10 20]",
        "'h':'gbellmf',[1 2 3]",
    ),
    "fis: linzmf falls": (duty(0.6, 0.3), "fis", "'high':'trimf',[0 10 20]", "'h':'linzmf',[4 8]"),
    "fis: crossed sides": (35, "fis", "'high':'trimf',[0 10 20]", "'h':'trapmf',[0 10 2 12]"),
    "fis: a foot at infinity": (35, "fis", "'trimf',[-10 0 10]", "'trapmf',[-Inf -Inf 0 10]"),
    "fis: old padding": (35, "fis", "[0 10 20]", "[0 10 20 0]", "[80]", "[0 0 80]"),
    "fis: commas between numbers": (35, "fis", "[0 10 20]", "[0, 10, 20]", "[0 10]", "[0,10]"),
    "fis: repeated names": (35, "fis", "'cold'", "'hot'", "'load'", "'temp'"),
    "fis: marks in names": (35, "fis", "'cold'", "'<10%: it''s #1'"),
    "fis: sloppiness": (35, "fis", "[System]", "% mine\n[system]", "'prod'", "\"PROD'", "Rules=2", "Rules=9 % two"),
    "fll as it is": (35, "fll"),
    "fll: a height": (duty(0.6, 0.1), "fll", "high Triangle 0 10 20", "high Triangle 0 10 20 0.5"),
    "fll: any": (duty(0.6, 0.4), "fll", "load is high", "load is any"),
    "fll: a threshold": (20, "fll", "General", "Threshold >= 0.25"),
    "fll: a weak rule does not fire": (50, "fll", "slow\n", "slow with 1e-7\n", "fast\n", "fast with 1e-7\n"),
    "fll: version 5": (35, "fll", "aggregation", "accumulation", "General", "Minimum"),
    "fll: no range": (35, "fll", "range: 0 10\n", "range: -inf inf\n"),
    "fcl as it is": (35, "fcl"),
    "fcl: OR pairs with AND": (duty(0.6, 0.7), "fcl", "hot AND", "hot OR"),
    "fcl: AND pairs with OR": (35, "fcl", "AND : PROD", "OR : ASUM"),
    "fcl: the last operator wins": (duty(0.6, 0.4), "fcl", "AND : PROD;", "AND : PROD; OR : MAX;"),
    "fcl: left to right": (duty(0.6, 0.38), "fcl", "IF temp IS hot", "IF temp IS cold OR temp IS hot"),
    "fcl: AND first in the standard's dialect": (
        duty(0.6, 0.68),
        *("fcl", "IF temp IS hot", "IF temp IS cold OR temp IS hot", "ACCU : MAX;", "", "METHOD", "ACCU : MAX; METHOD"),
    ),
    "fcl: equal singletons merge": (
        35,
        *("fcl", "METHOD", "TERM calm := 20; METHOD", "RULE 2", "RULE 3: IF load IS high THEN duty IS calm; RULE 2"),
    ),
    "fcl: no ACCU is SUM": (
        duty(1.1, 0.2),
        *("fcl", "ACCU : MAX;", "RULE 3: IF load IS high THEN duty IS slow;"),
    ),
    "fcl: the gain comes first": (
        duty(0.6, 0.4 / (1 + math.e**-2)),
        "fcl",
        "high := (0, 0) (10, 1)",
        "high := sigm 2 4",
    ),
    "fcl: a half-width comes first": (35, "fcl", "high := (0, 0) (10, 1)", "high := COSINE 4 3"),
    "fcl: fuzzylite's shapes": (35, "fcl", "high := (0, 0) (10, 1)", "high := Ramp 0 10"),
    "fcl: sloppiness": (
        35,
        "fcl",
        ";",
        "",
        "BLOCK fan",
        "BLOCK",
        "BLOCK first",
        "BLOCK",
        "IS hot",
        "is (* a\nb *) HOT",
    ),
    "fcl: names that start like keywords": (35, "fcl", "temp", "range_1", "load", "end_value", "hot", "rule_of_3"),
}


@pytest.mark.parametrize("case", MEANINGS)
def test_a_file_means_what_it_means_in_its_own_tool(case):
    expected, *file = MEANINGS[case]
    assert evaluate(read(*file), [[4, 5]]).outputs[0, 0] == pytest.approx(expected)


def test_a_negative_consequent_is_the_complement_of_its_term():
    edits = ("sugeno", "mamdani", "wtaver", "centroid", "'constant',[20]", "'trapmf',[0 0 49.5 49.5]")
    controller = read("fis", *edits, "'constant',[80]", "'trimf',[0 1 2]", "1 0, 1", "1 0, -1")
    assert evaluate(controller, [[4, 0]]).outputs[0, 0] == pytest.approx(75)


def test_what_was_assumed_gets_a_note_with_its_line():
    read("fis", "Rules=2", "Rules=9", notes=(notes := []))
    read("fcl", "ACCU : MAX;", "", notes=notes)
    assert [note.partition(";")[0].partition(",")[0] for note in notes] == [
        'fan.fis:7: NumRules is "9"',
        "fan.fcl:22: ACCU is not given",
    ]


DEEP = "(" * 33 + "temp is cold" + ")" * 33
REFUSALS = {
    'toml:10: unknown key "rnage"; did you mean "range"?': ("temp]\nrange", "temp]\nrnage"),
    'toml:6: input "load" has no term "low"': ("is high", "is low"),
    "toml:5: the rule cannot be read from": ("cold then", "cold, then"),
    'toml:12: term "hot": its points 11, 10, 10 must not decrease': (
        "hot = { triangle = [0,",
        "hot = { triangle = [11,",
    ),
    "toml:19: item 2 of outputs.duty.range must be a number": ("100]", "true]"),
    'toml:21: linear term "fast" needs 3 numbers': ("constant = 80", "linear = [1, 2]"),
    "toml:2: this is not valid TOML": ('"fan"', '"fan'),
    "toml:1: this fuzzyforge reads format 1, and the file is newer": ("format = 1", "format = 2\nnovelty = 1"),
    "toml:5: the rule has more than the limit of 32 levels": ("temp is cold", DEEP),
    "toml:4: there are more rules than the limit of 20000": ("rules = [", "rules = [" + '"x",' * 20_000),
    "toml:15: this key is nested too deeply": ("load]\nrange", "load]\nrange" + ".a" * 50_000),
    "toml: its brackets are nested too deeply": ("[0, 100]", "[" * 9999),
    'fis:36: rule 2 uses term 2 of input "load", which has 1 terms': ("2 1, 2", "2 2, 2"),
    "fis:36: rule 2 has 1 and 1 numbers": ("2 1, 2", "2, 2"),
    "fis:36: rule 2 must end in its weight": ("2 (1) : 1", "2"),
    'fis:18: the membership function "mine" is not supported': ("'cold':'trimf'", "'cold':'mine'"),
    'fis:19: "10,5" is not a number': ("'hot':'trimf',[0 10 20]", "'hot':'trimf',[0 10,5 20]"),
    'fis:9: OrMethod "myor" is not supported': ("probor", "myor"),
    "fis:4: this is a type-2 system": ("Version=2.0", "TypeReductionMethod='ekm'"),
    "fis:91: there are more inputs than the limit of 64": ("[Output1]", "\n\n" + "[Input3]\n" * 63),
    "fis:90: there are more terms than the limit of 64": ("NumMFs=1\n", "\n\n" + "MF1=x\n" * 65),
    "fis:20035: there are more rules than the limit": ("[Rules]\n", "[Rules]\n" + "1 0, 1 (1) : 1\n" * 20_001),
    'fll:15: term "fast" is a free-form Function': ("Constant 80", "Function temp^2"),
    'fll:21: the rule uses output "duty" as an input': ("load is high", "duty is slow"),
    'fll:19: activation "Highest 1" is not supported': ("General", "Highest 1"),
    'fll:17: conjunction "HamacherProduct" is not supported': ("AlgebraicProduct", "HamacherProduct"),
    "fll:25: there are more outputs than the limit of 16": ("OutputVariable: duty\n", "OutputVariable: duty\n" * 17),
    'fcl:18: term "fast" is a free-form FUNCTION': (":= 80", ":= FUNCTION temp * 2"),
    'fcl:11: this cannot be read as FCL from "load, 1);"': ("hot := (0, 0) (10, 1)", "hot := (0, 0) load, 1)"),
    'fcl:14: term "high" must be one number, or points': ("high := (0, 0) (10, 1)", "high := (0, 0) (7,5, 0,5)"),
    'fcl:14: the second sigmoid of term "high" rises above': ("high := (0, 0) (10, 1)", "high := DSIGM 1 8 1 2"),
    "fcl:26: the file ends too soon": ("\nEND_RULEBLOCK\nEND_FUNCTION_BLOCK", ""),
    "fcl:29: a second FUNCTION_BLOCK": ("END_FUNCTION_BLOCK", "END_FUNCTION_BLOCK\nFUNCTION_BLOCK b"),
    "fcl:25: the rule has more than the limit of 32 levels": ("temp IS cold", DEEP),
    "fcl:25: there are more rules than the limit": ("RULE 1 :", "RULE 1 : x;" * 20_001),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_names_the_line_and_the_cause(message):
    with pytest.raises(InputError) as refusal:
        read(message.partition(":")[0], *REFUSALS[message])
    assert str(refusal.value).startswith(f"fan.{message}")


@pytest.mark.parametrize(
    "name, size, message",
    [("a.fis", 2**24 + 1, "limit of 16 MB"), ("a.fll", 0, "is empty"), ("a.txt", 1, "must end in")],
)
def test_a_file_that_cannot_be_a_controller_is_refused(tmp_path, name, size, message):
    (tmp_path / name).write_bytes(b"x" * size)
    with pytest.raises(InputError, match=message):
        read_controller(tmp_path / name, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_survive_the_usual_encodings(tmp_path, encoding):
    text = (STORED / "fan.fis").read_text().replace("load", "Größe").replace("\n", "\r\n")
    (tmp_path / "FAN.FIS").write_bytes(text.encode(encoding))
    assert read_controller(tmp_path / "FAN.FIS", []).inputs[1].name == "Größe"


JUNK = ["", " ", "\n", *"-0.,;:()[]{}='\"#", "nan", "inf", "1e999", "1e308", "1e-320", "9" * 400, "(*", "é", "not"]


def corrupted(text, generator):
    lines = text.split("\n")
    line, at = generator.randrange(len(lines)), generator.randrange(len(text))
    return generator.choice(
        [
            text[:at],
            text[:at] + generator.choice(JUNK) + text[at + generator.choice([0, 1, 2, 20]) :],
            text.replace(generator.choice(["10", "20", "1", "0"]), generator.choice(JUNK), generator.randint(1, 3)),
            "\n".join([*lines[:line], *lines[line + 1 :]]),
            "\n".join([*lines[:line], generator.choice(lines), *lines[line:]]),
        ]
    )


@pytest.mark.parametrize("name", ["format1.toml", *(f"fan{suffix}" for suffix in SUFFIXES)])
def test_a_corrupted_file_is_read_or_refused_by_name(name):
    generator, text, refusals = random.Random(0), (STORED / name).read_text(), []
    for _ in range(600):
        try:
            parse_controller(Source(name, corrupted(corrupted(text, generator) + "\n", generator), []))
        except InputError as refusal:
            refusals.append(str(refusal))
    assert 100 < len(refusals) < 600
    assert all(message.startswith(f"{name}:") for message in refusals)
