"""The variables of an .fcl file."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lark import Token

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats import fcl_words as words
from fuzzyforge.tuner.formats import fll_words
from fuzzyforge.tuner.formats.assembly import check_limit, range_of_terms, spelled_term
from fuzzyforge.tuner.formats.fcl_syntax import NUMBER, Block
from fuzzyforge.tuner.formats.fuzzylite_terms import fuzzylite_term
from fuzzyforge.tuner.formats.source import Source, look_up, parse_number
from fuzzyforge.tuner.model import Input, Output, Term
from fuzzyforge.tuner.model.variables import WEIGHTED_DEFUZZIFIERS

# No rule reads an input without terms, so it takes whatever 16 bits can hold.
_ANY_READING = (-32766.0, 32766.0)
_POINTS = re.compile(r"(?:\([^(),]+,[^(),]+\)[\s,]*)+")


def choice(source: Source, block: Block, key: str, meanings: Mapping[str, str]) -> str | None:
    if key not in block.settings:
        return None
    with source.at(block.settings[key].line):
        return look_up(key, block.settings[key], meanings)


def read_input(source: Source, block: Block) -> Input:
    with source.at(block.line):
        check_limit("terms", len(block.terms))
        terms = [
            replace(term, shape="singleton") if term.shape == "constant" else term for term in _terms(source, block, 0)
        ]
        return Input(**_fields(block, terms))


def read_output(source: Source, block: Block, inputs: int) -> Output:
    """Its aggregation is left for the rule blocks to settle."""
    terms = _terms(source, block, inputs)
    method = choice(source, block, "METHOD", words.DEFUZZIFIERS | words.MORE_DEFUZZIFIERS) or "centroid"
    line = block.settings["METHOD"].line if "METHOD" in block.settings else block.line
    singletons = sum(term.is_consequent for term in terms)
    if method == "centroid" and terms and singletons == len(terms):
        source.note(line, f'"{block.name}" has only singletons, so its method is read as COGS')
        method = "weighted_average"
    is_weighted = method in WEIGHTED_DEFUZZIFIERS
    if singletons != is_weighted * len(terms):
        raise source.error(line, f'the terms of "{block.name}" must all be singletons under COGS, and shapes otherwise')
    flags = [word.strip() for key in ("DEFAULT", "LOCK") for word in block.settings.get(key, "").upper().split("|")]
    with source.at(block.settings["DEFAULT"].line if "DEFAULT" in block.settings else block.line):
        default = math.nan if flags[0] in ("", "NC") else parse_number(flags[0])
    with source.at(block.line):
        return Output(
            **_fields(block, terms),
            kind="sugeno" if is_weighted else "mamdani",
            defuzzifier=method,
            sampling=None if is_weighted or method == "centroid" else words.SAMPLING,
            default=None if math.isnan(default) else default,
            hold="NC" in flags or "PREVIOUS" in flags,
            clamp="RANGE" in flags,
        )


def _fields(block: Block, terms: list[Term]) -> dict[str, Any]:
    ends = tuple(map(parse_number, block.range or ()))
    if not ends or not all(map(math.isfinite, ends)):
        ends = range_of_terms(terms) if terms else _ANY_READING
    return {"name": block.name, "range": ends, "terms": tuple(_simplest(term, *ends) for term in terms)}


def _simplest(term: Term, low: float, high: float) -> Term:
    """Most point lists are triangles or trapezoids, which are easier to read and to tune."""
    if term.shape != "points" or (corners := term.as_trapezoid(low, high)) is None:
        return term
    a, b, c, d = corners
    return Term(term.name, "triangle", (a, b, d)) if b == c else Term(term.name, "trapezoid", corners)


def _terms(source: Source, block: Block, inputs: int) -> list[Term]:
    terms: dict[str, Term] = {}
    for name, *rest in block.terms:
        with source.at(name.line):
            term = _term(str(name), rest, inputs)
        if terms.get(name, term) != term:
            source.note(name.line, f'term "{name}" is defined again, and this definition is used')
        terms[name] = term
    return list(terms.values())


def _term(name: str, tokens: list[Token], inputs: int) -> Term:
    *shape, text = tokens
    if text.type == "FORMULA":
        raise InputError(f'term "{name}" is a free-form FUNCTION, which is not supported')
    numbers = [float(each) for each in re.findall(NUMBER, text, re.IGNORECASE)]
    word = str(shape[0]) if shape else ""
    if not word and len(numbers) == 1:
        return Term(name, "constant", (numbers[0],))
    if not word:
        if not _POINTS.fullmatch(text):
            raise InputError(f'term "{name}" must be one number, or points such as (0, 0) (1, 1) (2, 0)')
        return spelled_term(name, ("points", ()), numbers)
    if re.search(r"\d,\d", text) and re.search(r"[^,]\s", text):
        raise InputError(f'term "{name}" has a decimal comma; use a point')
    if word in fll_words.SHAPES:
        return fuzzylite_term(name, word, numbers, inputs)
    if word.upper() == "COSINE" and len(numbers) == 2:
        return Term(name, "cosine", (numbers[1], 2 * numbers[0]))
    term = spelled_term(name, look_up("the shape", word, words.SHAPES), numbers)
    if words.dips_below_zero(term):
        raise InputError(f'the second sigmoid of term "{name}" rises above the first, which is not supported')
    return term
