"""Writes fuzzyforge's own controller file, with one term or rule to a line so that a diff is readable."""

import json
import re
from collections.abc import Mapping
from datetime import date, time
from typing import Any

import numpy as np

from fuzzyforge.tuner.formats.loop_section import loop_table
from fuzzyforge.tuner.formats.source import number_text, seal
from fuzzyforge.tuner.model import Controller, Input, Output, RuleBlock, Term

FORMAT = 1


def toml_text(controller: Controller) -> str:
    lines = _entries({"format": FORMAT, "name": controller.name, "kind": controller.kind})
    is_plain = len(controller.blocks) == 1 and not controller.blocks[0].name
    if is_plain:
        lines += _block_lines(controller.blocks[0])
    for variable in controller.inputs:
        lines += _variable_lines("inputs", variable, {"valid": variable.valid})
    for output in controller.outputs:
        lines += _variable_lines("outputs", output, _output_settings(output, controller.kind))
    for block in () if is_plain else controller.blocks:
        lines += ["", "[[blocks]]", *_block_lines(block)]
    if controller.loop is not None:
        lines += ["", "[loop]", *_entries(loop_table(controller.loop))]
    if controller.tuning:
        lines += ["", "[tuning]", *_entries(controller.tuning)]
    body = "\n".join(lines) + "\n"
    return seal(body) + body


def _block_lines(block: RuleBlock) -> list[str]:
    settings = {
        "name": block.name or None,
        "and": block.conjunction,
        "or": _unless("max", block.disjunction),
        "implication": _unless("min", block.implication),
        "threshold": block.threshold or None,
    }
    return [*_entries(settings), "rules = [", *(f"    {_value(str(rule))}," for rule in block.rules), "]"]


def _output_settings(output: Output, kind: str) -> dict[str, Any]:
    is_mamdani = output.kind == "mamdani"
    return {
        "kind": _unless(kind, output.kind),
        "defuzzifier": _unless("centroid" if is_mamdani else "weighted_average", output.defuzzifier),
        "aggregation": _unless("max" if is_mamdani else None, output.aggregation),
        "sampling": output.sampling and {"count": output.sampling.count, "placement": output.sampling.placement},
        "default": output.default,
        "hold": output.hold or None,
        "clamp": output.clamp or None,
        "failsafe": output.failsafe,
    }


def _variable_lines(side: str, variable: Input | Output, settings: Mapping[str, Any]) -> list[str]:
    shared = {"range": variable.range, "unit": variable.unit or None, "raw": variable.raw}
    terms = [f"terms.{_key(term.name)} = {_value(_term_table(term))}" for term in variable.terms]
    return ["", f"[{side}.{_key(variable.name)}]", *_entries({**shared, **settings}), *terms]


def _term_table(term: Term) -> dict[str, Any]:
    return {
        term.shape: term.parameters[0] if term.shape in ("constant", "singleton") else term.parameters,
        "height": _unless(1, term.height),
        "complement": term.complement or None,
    }


def _unless(usual: object, value: object) -> object:
    return None if value == usual else value


def _entries(table: Mapping[str, Any]) -> list[str]:
    return [f"{_key(key)} = {_value(value)}" for key, value in table.items() if value is not None]


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    if isinstance(value, np.generic | np.ndarray):
        return _value(value.tolist())
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_entries(value))} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, float):
        return number_text(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    # JSON and TOML spell these alike, but for the DEL character.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
