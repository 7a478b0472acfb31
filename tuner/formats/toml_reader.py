"""Reads fuzzyforge's own controller file."""

from dataclasses import replace
from typing import Any

from fuzzyforge.tuner.formats.assembly import check_limit, linear_term, usual_conjunction
from fuzzyforge.tuner.formats.loop_section import read_loop
from fuzzyforge.tuner.formats.rule_text import parse_rule
from fuzzyforge.tuner.formats.source import Source
from fuzzyforge.tuner.formats.toml_section import Section, parse_toml
from fuzzyforge.tuner.formats.toml_writer import FORMAT
from fuzzyforge.tuner.model import Controller, Input, Output, RuleBlock, Sampling, Term
from fuzzyforge.tuner.model.rules import require_choice
from fuzzyforge.tuner.model.shapes import CONSEQUENTS, SHAPES
from fuzzyforge.tuner.model.variables import KINDS

_OPERATORS = {"and": "conjunction", "or": "disjunction", "implication": "implication"}
_BLOCK_KEYS = (*_OPERATORS, "threshold", "rules")
_VARIABLE_KEYS = ("range", "unit", "raw", "terms")
_OUTPUT_KEYS = ("kind", "defuzzifier", "aggregation", "sampling", "default", "hold", "clamp", "failsafe")


def read_toml(source: Source) -> Controller:
    top = parse_toml(source)
    _check_format(top)
    top.allow(("format", "name", "kind", *_BLOCK_KEYS, "inputs", "outputs", "blocks", "loop", "tuning"))
    kind = top.get("kind", str)
    with top.at("kind"):
        require_choice("the kind", kind, KINDS)
    inputs = tuple(_input(name, section) for name, section in _variables(top, "inputs").items())
    outputs = tuple(_output(name, each, kind, len(inputs)) for name, each in _variables(top, "outputs").items())
    blocks = _blocks(top, RuleBlock((), usual_conjunction(kind)), inputs, outputs)
    name, tuning = top.get("name", str, "") or source.stem, top.get("tuning", dict, {})
    with top.at():
        controller = Controller(name=name, inputs=inputs, outputs=outputs, blocks=blocks, tuning=tuning)
    with top.at("loop"):
        return replace(controller, loop=read_loop(top.table("loop"))) if "loop" in top else controller


def _check_format(top: Section) -> None:
    if "format" not in top:
        raise top.source.error(1, f'a controller file starts with "format = {FORMAT}", and this has no format')
    version = top.get("format", int)
    if version > FORMAT:
        raise top.error(f"this fuzzyforge reads format {FORMAT}, and the file is newer; upgrade fuzzyforge", "format")
    if version < 1:
        raise top.error(f"there is no such format; use {FORMAT}", "format")


def _variables(top: Section, side: str) -> dict[str, Section]:
    table = top.table(side)
    with table.at():
        check_limit(side, len(table.values))
    return {name: table.table(name) for name in table.values}


def _term(name: str, section: Section) -> Term:
    section.allow((*SHAPES, *CONSEQUENTS, "height", "complement"))
    shapes = [key for key in section.values if key not in ("height", "complement")]
    if len(shapes) != 1:
        raise section.error(f'term "{name}" needs one shape, as in {{ triangle = [0, 1, 2] }}')
    shape = shapes[0]
    if shape in CONSEQUENTS:
        section.allow([shape])
    numbers = section.numbers(shape) if isinstance(section.values[shape], list) else (section.number(shape),)
    with section.at():
        check_limit("points in a term", len(numbers) // 2)
        return Term(name, shape, numbers, section.number("height", 1), section.get("complement", bool, False))


def _variable_fields(name: str, section: Section) -> dict[str, Any]:
    terms = section.table("terms", {})
    raw = section.pair("raw") if "raw" in section else None
    if raw and not all(count.is_integer() for count in raw):
        raise section.error("raw counts must be whole numbers", "raw")
    low, high = section.pair("range")
    if not low < high:
        raise section.error(f'the range of "{name}" must rise, and is {low:g}..{high:g}', "range")
    return {
        "name": name,
        "range": (low, high),
        "unit": section.get("unit", str, ""),
        "raw": raw and tuple(map(int, raw)),
        "terms": tuple(_term(each, terms.table(each)) for each in terms.values),
    }


def _input(name: str, section: Section) -> Input:
    section.allow((*_VARIABLE_KEYS, "valid"))
    with section.at():
        return Input(**_variable_fields(name, section), valid=section.pair("valid") if "valid" in section else None)


def _output(name: str, section: Section, kind: str, inputs: int) -> Output:
    section.allow((*_VARIABLE_KEYS, *_OUTPUT_KEYS))
    fields = _variable_fields(name, section)
    for term in fields["terms"]:
        if term.shape == "linear":
            with section.at("terms", term.name):
                linear_term(term.name, term.parameters, inputs)
    fields |= {key: section.get(key, str) for key in ("defuzzifier", "aggregation") if key in section}
    fields |= {key: section.get(key, bool) for key in ("hold", "clamp") if key in section}
    fields |= {key: section.number(key) for key in ("default", "failsafe") if key in section}
    if "sampling" in section:
        sampling = section.table("sampling")
        sampling.allow(("count", "placement"))
        with sampling.at():
            fields["sampling"] = Sampling(sampling.get("count", int), sampling.get("placement", str, "ends"))
    with section.at():
        return Output(kind=section.get("kind", str, kind), **fields)


def _blocks(
    top: Section, usual: RuleBlock, inputs: tuple[Input, ...], outputs: tuple[Output, ...]
) -> tuple[RuleBlock, ...]:
    listed = top.items("blocks", [])
    sections = [listed.table(index) for index in listed.values]
    for section in sections:
        section.allow(("name", *_BLOCK_KEYS))
    shared = _with_operators(usual, top)
    blocks, count = [], 0
    for section in [top, *sections] if "rules" in top or not sections else sections:
        texts, rules = section.items("rules"), []
        with texts.at():
            check_limit("rules", count := count + len(texts.values))
        for index in texts.values:
            with texts.at(index):
                rules.append(parse_rule(texts.get(index, str), inputs, outputs))
        name = "" if section is top else section.get("name", str, "")
        blocks.append(replace(_with_operators(shared, section), rules=tuple(rules), name=name))
    return tuple(blocks)


def _with_operators(block: RuleBlock, section: Section) -> RuleBlock:
    for key, field in _OPERATORS.items():
        with section.at(key):
            changed: dict[str, Any] = {field: section.get(key, str, getattr(block, field))}
            block = replace(block, **changed)
    with section.at("threshold"):
        return replace(block, threshold=section.number("threshold", block.threshold))
