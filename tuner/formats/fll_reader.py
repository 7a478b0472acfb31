"""Reads the FuzzyLite Language."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats import fll_words as words
from fuzzyforge.tuner.formats.assembly import assemble, check_limit, range_of_terms
from fuzzyforge.tuner.formats.fuzzylite_terms import fuzzylite_term
from fuzzyforge.tuner.formats.rule_text import parse_rule, with_carried_hedges
from fuzzyforge.tuner.formats.source import Source, look_up, parse_count, parse_number
from fuzzyforge.tuner.model import Controller, Input, Output, RuleBlock, Sampling, Term
from fuzzyforge.tuner.model.variables import WEIGHTED_DEFUZZIFIERS
from fuzzyforge.tuner.text import excerpt

_VARIABLE_KEYS = ("description", "enabled", "range", "lock-range", "term")
_KEYS = {
    "engine": ("description",),
    "inputvariable": _VARIABLE_KEYS,
    "outputvariable": (*_VARIABLE_KEYS, "aggregation", "defuzzifier", "default", "lock-previous"),
    "ruleblock": ("description", "enabled", "conjunction", "disjunction", "implication", "activation", "rule"),
}
_BEFORE_VERSION_6 = {"accumulation": "aggregation", "lock-valid": "lock-previous"}


@dataclass
class _Part:
    """An engine, variable or rule block: its settings and its terms or rules, each with its line."""

    source: Source
    line: int
    name: str
    settings: dict[str, tuple[int, str]] = field(default_factory=dict)
    members: list[tuple[int, str]] = field(default_factory=list)

    def setting(self, key: str) -> tuple[int, str]:
        return self.settings.get(key, (self.line, ""))

    def choice(self, key: str, meanings: Mapping[str, Any], unstated: Any) -> Any:
        line, word = self.setting(key)
        with self.source.at(line):
            return unstated if word.lower() in ("", "none") else look_up(key, word, meanings)

    def is_set(self, key: str, unstated: bool = False) -> bool:
        return bool(self.choice(key, {"true": True, "false": False}, unstated))


def read_fll(source: Source) -> Controller:
    parts = _split(source)
    inputs = [_input(part) for part in parts["inputvariable"]]
    outputs = [_output(part, len(inputs)) for part in parts["outputvariable"]]
    blocks = [_block(part, inputs, outputs) for part in parts["ruleblock"] if part.is_set("enabled", True)]
    return assemble(source, "".join(part.name for part in parts["engine"]), inputs, outputs, blocks)


def _split(source: Source) -> dict[str, list[_Part]]:
    parts: dict[str, list[_Part]] = {kind: [] for kind in _KEYS}
    kind, part, rules = "engine", _Part(source, 1, ""), 0
    for line, text in source.lines():
        if not (text := text.partition("#")[0].strip()):
            continue
        word, colon, value = (each.strip() for each in text.partition(":"))
        key = _BEFORE_VERSION_6.get(word.lower(), word.lower())
        with source.at(line):
            if not colon:
                raise InputError(f'expected "key: value", not {excerpt(text)}')
            if key in parts:
                kind, part = key, _Part(source, line, value)
                parts[kind].append(part)
                check_limit("inputs", len(parts["inputvariable"]))
                check_limit("outputs", len(parts["outputvariable"]))
                check_limit("rule blocks", len(parts["ruleblock"]))
                if len(parts["engine"]) > 1:
                    raise InputError("a second engine starts here; keep one to a file")
            elif key not in _KEYS[kind]:
                raise InputError(f"unknown key {excerpt(word)}; the keys here are {', '.join(_KEYS[kind])}")
            elif key in ("term", "rule"):
                part.members.append((line, value))
                check_limit("rules", rules := rules + (key == "rule"))
                check_limit("terms" if kind == "inputvariable" else "consequents", len(part.members))
            elif part.settings.setdefault(key, (line, value))[1] != value and key != "description":
                raise InputError(f'"{key}" is given twice')
    return parts


def _term(text: str, inputs: int) -> Term:
    if len(fields := text.split()) < 3:
        raise InputError('expected "term: NAME SHAPE NUMBERS"')
    name, shape, *numbers = fields
    if shape.lower() == "function":
        raise InputError(f'term "{name}" is a free-form Function, which is not supported; use Constant or Linear')
    return fuzzylite_term(name, shape, [parse_number(word) for word in numbers], inputs)


def _variable_fields(part: _Part, inputs: int) -> dict[str, Any]:
    source, terms = part.source, []
    if not part.is_set("enabled", True):
        raise source.error(part.setting("enabled")[0], f'"{part.name}" is disabled; enable it or remove it')
    for line, text in part.members:
        with source.at(line):
            term = _term(text, inputs)
        # A ramp with no width is zero everywhere, though it still gives a Tsukamoto rule its point.
        is_flat = term.shape == "ramp" and len(set(term.parameters)) == 1
        is_weighted = part.setting("defuzzifier")[1].lower().startswith("weighted")
        terms.append(Term(term.name, "points", (term.parameters[0], 0)) if is_flat and not is_weighted else term)
    line, text = part.setting("range")
    with source.at(line):
        ends = [parse_number(word) for word in text.split()] or [math.nan] * 2
        if len(ends) != 2:
            raise InputError('expected "range: LOW HIGH"')
        if not all(map(math.isfinite, ends)):
            ends = [
                end if math.isfinite(end) else found for end, found in zip(ends, range_of_terms(terms), strict=True)
            ]
            source.note(line, f'"{part.name}" has no finite range, so it is {ends[0]:g}..{ends[1]:g}, from its terms')
    return {"name": part.name, "range": tuple(ends), "terms": tuple(terms)}


def _input(part: _Part) -> Input:
    with part.source.at(part.line):
        return Input(**_variable_fields(part, 0))


def _output(part: _Part, inputs: int) -> Output:
    source, fields = part.source, _variable_fields(part, inputs)
    line, text = part.setting("defuzzifier")
    with source.at(line):
        fields |= _defuzzifier_fields(text, fields["terms"])
    line, text = part.setting("default")
    with source.at(line):
        value, _, marker = (each.strip() for each in text.partition("|"))
        default = parse_number(value or "nan")
    with source.at(part.line):
        return Output(
            **fields,
            aggregation=part.choice("aggregation", words.DISJUNCTIONS, None),
            default=None if math.isnan(default) else default,
            hold=part.is_set("lock-previous", marker == "NC"),
            clamp=part.is_set("lock-range"),
        )


def _defuzzifier_fields(text: str, terms: tuple[Term, ...]) -> dict[str, Any]:
    word, parameter, *_ = (*text.split(), "", "")
    method = look_up("the defuzzifier", word, words.DEFUZZIFIERS)
    if method in WEIGHTED_DEFUZZIFIERS:
        automatic = "sugeno" if any(term.is_consequent for term in terms) else "tsukamoto"
        kinds = {"Automatic": automatic, "TakagiSugeno": "sugeno", "Tsukamoto": "tsukamoto"}
        return {"kind": look_up("the type", parameter or "Automatic", kinds), "defuzzifier": method}
    count = parse_count(parameter) if parameter else words.EXACT_SAMPLES
    is_exact = method == "centroid" and count >= words.EXACT_SAMPLES
    return {"kind": "mamdani", "defuzzifier": method, "sampling": None if is_exact else Sampling(count, "midpoints")}


def _block(part: _Part, inputs: list[Input], outputs: list[Output]) -> RuleBlock:
    rules = []
    for line, text in part.members:
        with part.source.at(line):
            rules.append(with_carried_hedges(parse_rule(text, inputs, outputs)))
    conjunction = part.choice("conjunction", words.CONJUNCTIONS, "min")
    disjunction = part.choice("disjunction", words.DISJUNCTIONS, "max")
    line, activation = part.setting("activation")
    # Before version 6, "activation" was the word for the implication.
    is_implication = activation in words.CONJUNCTIONS
    implication = part.choice("activation" if is_implication else "implication", words.CONJUNCTIONS, "min")
    with part.source.at(line):
        threshold = words.THRESHOLD if is_implication else _threshold(activation)
    with part.source.at(part.line):
        return RuleBlock(tuple(rules), conjunction, disjunction, implication, threshold, part.name)


def _threshold(activation: str) -> float:
    match activation.lower().split():
        case [] | ["general"] | ["none"]:
            return words.THRESHOLD
        case ["threshold", ">=" | ">" as comparison, value]:
            return max(parse_number(value) + (words.THRESHOLD if comparison == ">" else 0), words.THRESHOLD)
    raise InputError(f'activation {excerpt(activation)} is not supported; use General or "Threshold >= VALUE"')
