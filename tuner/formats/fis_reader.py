"""Reads MATLAB's .fis, and what Octave and fuzzylite add to it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats import fis_words as words
from fuzzyforge.tuner.formats.assembly import assemble, check_limit, distinct, linear_term, spelled_term
from fuzzyforge.tuner.formats.source import Source, look_up, parse_count, parse_number
from fuzzyforge.tuner.model import And, Controller, Input, Is, Or, Output, Rule, RuleBlock, Term, Variable
from fuzzyforge.tuner.text import excerpt

_SYSTEM_KEYS = ("Name", "Type", "Version", "NumInputs", "NumOutputs", "NumRules")
_METHOD_KEYS = ("AndMethod", "OrMethod", "ImpMethod", "AggMethod", "DefuzzMethod")
_HEADING = re.compile(r"\[\s*(system|input|output|rules)\s*+\d*+\s*+\]", re.IGNORECASE)
_TERM = re.compile(r"(.*):\s*+['\"]?(\w++)['\"]?\s*+,?\s*+\[?([^\[\]:]*+)\]?\s*+;?")
_RULE = re.compile(r"([^,():]*+)(?:,([^,():]*+))?(?:\(([^()]*)\))?\s*+(?::([^,():]*))?")
_QUOTES = "'\"\u2018\u2019\u201c\u201d"


@dataclass
class _Section:
    source: Source
    line: int
    settings: dict[str, tuple[int, str]] = field(default_factory=dict)
    # Terms or rules, each with its line.
    members: list[tuple[int, str]] = field(default_factory=list)

    def setting(self, key: str) -> tuple[int, str]:
        line, text = self.settings.get(key.lower(), (self.line, ""))
        return line, _unquoted(text)

    def choice(self, key: str, meanings: Mapping[str, str], usual: str) -> str:
        line, word = self.setting(key)
        if not word:
            self.source.note(line, f'{key} is not given, so it is "{usual}"')
        with self.source.at(line):
            return look_up(key, word or usual, meanings)

    def check_count(self, key: str, found: int) -> None:
        line, stated = self.setting(key)
        if stated and stated != str(found):
            self.source.note(line, f"{key} is {excerpt(stated)}, but the file has {found}; all {found} are used")


def read_fis(source: Source) -> Controller:
    sections = _split(source)
    system = sections["system"][0]
    kind = system.choice("Type", {"mamdani": "mamdani", "sugeno": "sugeno"}, "mamdani")
    block, methods = _methods(system, kind)
    count = len(sections["input"])
    inputs: list[Input] = []
    outputs: list[Output] = []
    for section in sections["input"]:
        with source.at(section.line):
            inputs.append(Input(**_variable_fields(section, "input", inputs, count)))
    for section in sections["output"]:
        with source.at(section.line):
            outputs.append(Output(**_variable_fields(section, "output", outputs, count), **methods))
    lines = [member for section in sections["rules"] for member in section.members]
    rules = _Rules(source, inputs, outputs).read(lines) if inputs and outputs else ()
    controller = assemble(source, system.setting("Name")[1], inputs, outputs, [replace(block, rules=rules)])
    for key, found in (("NumInputs", len(inputs)), ("NumOutputs", len(outputs)), ("NumRules", len(lines))):
        system.check_count(key, found)
    return controller


def _unquoted(text: str) -> str:
    return text.strip().removesuffix(";").strip().strip(_QUOTES).replace("''", "'").strip()


def _split(source: Source) -> dict[str, list[_Section]]:
    sections: dict[str, list[_Section]] = {"system": [], "input": [], "output": [], "rules": []}
    kind, rules = "", 0
    for line, text in source.lines():
        # A comment mark inside a name is followed by the name's closing quote.
        if not (text := re.sub(r"^(?:[%#]|//).*|(?:[%#]|//)[^'\"%#/]*$", "", text).strip()):
            continue
        with source.at(line):
            if heading := _HEADING.fullmatch(text):
                kind = heading[1].lower()
                sections[kind].append(_Section(source, line))
                check_limit("inputs", len(sections["input"]))
                check_limit("outputs", len(sections["output"]))
                check_limit("rule blocks", len(sections["rules"]))
                if len(sections["system"]) != 1:
                    raise InputError("a .fis file has one [System], at its start")
            elif not kind:
                raise InputError(f"a .fis file starts with [System], not {excerpt(text)}")
            elif kind == "rules":
                sections[kind][-1].members.append((line, text))
                check_limit("rules", rules := rules + 1)
            else:
                _add_setting(sections[kind][-1], kind, line, text)
    if not kind:
        raise source.error(1, "a .fis file starts with [System], and this has only comments")
    return sections


def _add_setting(section: _Section, kind: str, line: int, text: str) -> None:
    word, equals, value = (each.strip() for each in text.partition("="))
    if not equals:
        raise InputError(f'expected "Key=value" or a heading such as [Input1], not {excerpt(text)}')
    if kind != "system" and (numbered := re.fullmatch(r"mf\s*(\d+)", word, re.IGNORECASE)):
        section.members.append((line, value))
        check_limit("terms" if kind == "input" else "consequents", place := len(section.members))
        if numbered[1] != str(place):
            section.source.note(line, f"{word} is term {place} of its variable, and rules count terms in order")
    elif word.lower() == "typereductionmethod":
        raise InputError("this is a type-2 system, which is not supported")
    elif word.lower() != "disablestructuralchecks":
        known = (*_SYSTEM_KEYS, *_METHOD_KEYS) if kind == "system" else ("Name", "Range", "NumMFs")
        look_up("the key", word, dict.fromkeys(known))
        if section.settings.setdefault(word.lower(), (line, value))[1] != value:
            raise InputError(f"{word} is given twice")


def _methods(system: _Section, kind: str) -> tuple[RuleBlock, dict[str, Any]]:
    conjunctions = words.CONJUNCTIONS | words.MORE_CONJUNCTIONS
    disjunctions = words.DISJUNCTIONS | words.MORE_DISJUNCTIONS
    is_sugeno = kind == "sugeno"
    block = RuleBlock(
        (),
        system.choice("AndMethod", conjunctions, "prod" if is_sugeno else "min"),
        system.choice("OrMethod", disjunctions, "probor" if is_sugeno else "max"),
    )
    if is_sugeno:
        # MATLAB pays no heed to a Sugeno system's ImpMethod and AggMethod.
        return block, {
            "kind": kind,
            "defuzzifier": system.choice("DefuzzMethod", words.WEIGHTED_DEFUZZIFIERS, "wtaver"),
        }
    with system.source.at(system.setting("ImpMethod")[0]):
        block = replace(block, implication=system.choice("ImpMethod", conjunctions, "min"))
    return block, {
        "kind": kind,
        "defuzzifier": system.choice("DefuzzMethod", words.SHAPE_DEFUZZIFIERS, "centroid"),
        "aggregation": system.choice("AggMethod", disjunctions, "max"),
        "sampling": words.SAMPLING,
    }


def _numbers(text: str) -> list[float]:
    return [parse_number(word) for word in re.split(r",\s+|\s+" if " " in text.strip() else ",", text.strip()) if word]


def _variable_fields(section: _Section, side: str, earlier: Collection[Variable], inputs: int) -> dict[str, Any]:
    source = section.source
    terms: dict[str, Term] = {}
    for line, text in section.members:
        with source.at(line):
            term = _term(text, f"mf{len(terms) + 1}", inputs)
        if (name := distinct(term.name, terms)) != term.name:
            source.note(line, f'a second term is named "{term.name}", so this one is "{name}"')
        terms[name] = replace(term, name=name)
    section.check_count("NumMFs", len(terms))
    line, text = section.setting("Range")
    with source.at(line):
        if not (found := re.fullmatch(r"\[(.*)\]", text)) or len(ends := _numbers(found[1])) != 2 or ends[0] >= ends[1]:
            raise InputError(f"this {side} needs a range that rises, as in Range=[0 10]")
    line, stated = section.setting("Name")
    if (name := distinct(stated or f"{side}{len(earlier) + 1}", [each.name for each in earlier])) != stated:
        source.note(line, f'this {side} has no name of its own, so it is "{name}"')
    return {"name": name, "range": tuple(ends), "terms": tuple(terms.values())}


def _term(text: str, usual_name: str, inputs: int) -> Term:
    if not (found := _TERM.fullmatch(text)):
        raise InputError("expected a term such as MF1='low':'trimf',[0 1 2]")
    name, word = _unquoted(found[1]) or usual_name, found[2].lower()
    shape, places = spelling = look_up("the membership function", word, words.SHAPES | words.MORE_SHAPES)
    numbers = _numbers(found[3])
    count = inputs + 1 if shape == "linear" else len(set(places))
    # Old releases pad every term's numbers with zeros, and a constant may be written as a flat linear term.
    if count and not any(numbers[count:]):
        numbers = numbers[:count]
    elif shape == "constant" and not any(numbers[:-1]):
        numbers = numbers[-1:]
    if shape == "linear":
        return linear_term(name, numbers, inputs)
    if word in ("linsmf", "linzmf") and len(numbers) == 2 and numbers[0] == numbers[1]:
        spelling = (word[3], (0, 1))
    return spelled_term(name, spelling, numbers)


class _Rules:
    """Reads rules, and adds to `outputs` the terms that some of them imply."""

    def __init__(self, source: Source, inputs: list[Input], outputs: list[Output]) -> None:
        self._source, self._inputs, self._outputs = source, inputs, outputs
        self._declared = tuple(outputs)
        self._added: dict[tuple[int, Term], str] = {}

    def read(self, lines: list[tuple[int, str]]) -> tuple[Rule, ...]:
        rules = []
        for number, (line, text) in enumerate(lines, 1):
            with self._source.at(line):
                rule = self._rule(f"rule {number}", text)
            if rule:
                rules.append(rule)
            else:
                self._source.note(line, f"rule {number} has no effect, and is left out")
        return tuple(rules)

    def _rule(self, label: str, text: str) -> Rule | None:
        if not (found := _RULE.fullmatch(text.removesuffix(";"))):
            raise InputError(f'{label} is {excerpt(text)}, and should be like "1 2, 3 (1) : 1"')
        before, after = ([parse_number(word) for word in (found[part] or "").split()] for part in (1, 2))
        inputs, outputs = len(self._inputs), len(self._outputs)
        if found[2] is None:
            before, after = before[:inputs], before[inputs:]
        if (len(before), len(after)) != (inputs, outputs):
            cause = f"{label} has {len(before)} and {len(after)} numbers, for {inputs} inputs and {outputs} outputs"
            raise InputError(cause)
        if found[3] is None or (found[4] or "").strip() not in ("1", "2"):
            raise InputError(f'{label} must end in its weight, then 1 for AND or 2 for OR, as in "(1) : 1"')
        stated = tuple(_statement(label, each, at) for each, at in zip(self._inputs, before, strict=True) if at)
        conclusions = tuple(filter(None, (self._conclusion(label, *each) for each in enumerate(after))))
        is_or = parse_count(found[4]) == 2
        if not conclusions or (is_or and not stated):
            return None
        condition = stated[0] if len(stated) == 1 else Or(stated) if is_or else And(stated)
        return Rule(condition, conclusions, parse_number(found[3]))

    def _conclusion(self, label: str, index: int, number: float) -> Is | None:
        output = self._declared[index]
        if not number:
            # In a Sugeno system the rule still weighs in, with a value of 0.
            return self._add(index, Term("none", "constant", (0,))) if output.kind == "sugeno" else None
        statement = _statement(label, output, number)
        if statement.hedges == ("not",) and output.kind == "mamdani":
            term = output.terms[output.term_index[statement.term]]
            return self._add(index, replace(term, name=f"not {term.name}", complement=True))
        if statement.hedges:
            raise InputError(f'{label} concludes "{statement}", which is not supported')
        return statement

    def _add(self, index: int, term: Term) -> Is:
        output = self._outputs[index]
        if (index, term) not in self._added:
            name = self._added[index, term] = distinct(term.name, output.term_index)
            self._outputs[index] = replace(output, terms=(*output.terms, replace(term, name=name)))
        return Is(output.name, self._added[index, term])


def _statement(label: str, variable: Variable, number: float) -> Is:
    if not 1 <= abs(number) < len(variable.terms) + 1:
        place = f'{type(variable).__name__.lower()} "{variable.name}"'
        raise InputError(f"{label} uses term {abs(number):g} of {place}, which has {len(variable.terms)} terms")
    hedges = words.HEDGES.get(round(abs(number) % 1 * 100))
    if hedges is None:
        raise InputError(f"{label} has the hedge in {number:g}; only .05 (somewhat), .2 (very) and .4 are supported")
    return Is(variable.name, variable.terms[int(abs(number)) - 1].name, ("not",) * (number < 0) + hedges)
