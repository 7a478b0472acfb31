"""Splits Fuzzy Control Language into its blocks, without judging what they mean."""

import re
from dataclasses import dataclass, field
from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from fuzzyforge.tuner.formats.assembly import check_limit
from fuzzyforge.tuner.formats.source import Source
from fuzzyforge.tuner.text import excerpt

# Enough for a controller at every limit.
MAX_TOKENS = 200_000
NUMBER = r"[-+]?(?:(?:\d+(?:\.(?!\.)\d*)?|\.\d+)(?:e[-+]?\d+)?|inf\b|nan\b)"
_COMMENT = re.compile(r"\(\*.*?(?:\*\)|\Z)|/\*.*?(?:\*/|\Z)|(?://|#)[^\n]*", re.DOTALL)
# People leave semicolons out, so nothing here depends on one.
_GRAMMAR = rf"""
    start: function+
    function: FUNCTION_BLOCK [NAME] _part* [END]
    _part: inputs | outputs | locals | fuzzify | defuzzify | ruleblock
    inputs: "VAR_INPUT"i declaration* "END_VAR"i
    outputs: "VAR_OUTPUT"i declaration* "END_VAR"i
    locals: "VAR"i declaration* "END_VAR"i
    declaration: NAME ("," NAME)* ":" TYPE [range]
    fuzzify: "FUZZIFY"i NAME (term | range)* "END_FUZZIFY"i
    defuzzify: "DEFUZZIFY"i NAME (term | range | setting)* "END_DEFUZZIFY"i
    ruleblock: "RULEBLOCK"i [NAME] (setting | rule)* "END_RULEBLOCK"i
    term: "TERM"i NAME _IS (FORMULA | [WORD] NUMBERS)
    range: "RANGE"i _IS "(" NUMBER ".." NUMBER ")"
    setting: KEY _IS VALUE
    rule: RULE
    FUNCTION_BLOCK: "FUNCTION_BLOCK"i
    END: "END_FUNCTION_BLOCK"i
    KEY.2: /(METHOD|DEFAULT|LOCK|ACCU|ACT|AND|OR)(?=\s*:)/i
    RULE.2: /RULE\b[^:;\n]{{0,60}}:(?:(?!\bRULE\b[^:;\n]{{0,60}}:|END_RULEBLOCK)[^;]){{1,200000}}/i
    FORMULA.3: /FUNCTION\b[^;\n]*/i
    NUMBERS.2: /\(?\s*{NUMBER}(?:[\s(),]+{NUMBER}){{0,10000}}(?:\s*\))?/i
    NUMBER: /{NUMBER}/i
    TYPE: /\w+(\s*:=\s*{NUMBER})?/i
    VALUE: /[-+.\w]+(\s*\|\s*\w+)?/
    WORD: /[a-z]\w*/i
    NAME: /[^\s:;,()=]+/
    _IS: /:\s*=?|=/
    %ignore /[\s;]+/
"""


@dataclass
class Block:
    """A variable or a rule block."""

    name: str
    line: int
    # Each term's name, then its formula, or its shape's word and its numbers.
    terms: list[list[Token]] = field(default_factory=list)
    range: list[Token] | None = None
    # By upper-case key, in the order given.
    settings: dict[str, Token] = field(default_factory=dict)
    rules: list[Token] = field(default_factory=list)


@dataclass
class FunctionBlock:
    name: str
    parts: dict[str, list[Block]]


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def split_fcl(source: Source) -> FunctionBlock:
    first, *others = _parse(source).children
    assert isinstance(first, Tree)
    if others:
        line = next(others[0].scan_values(lambda _: True)).line  # type: ignore[union-attr]
        raise source.error(line, "a second FUNCTION_BLOCK starts here; keep one to a file")
    _, name, *trees, end = first.children
    if end is None:
        source.note(source.last_line, "END_FUNCTION_BLOCK is missing; check that the file is whole")
    parts: dict[str, list[Block]] = {key: [] for key in ("inputs", "outputs", "fuzzify", "defuzzify", "ruleblock")}
    for tree in trees:
        assert isinstance(tree, Tree)
        if tree.data in ("inputs", "outputs"):
            parts[tree.data] += [block for each in tree.find_data("declaration") for block in _declared(each)]
        elif tree.data != "locals":
            parts[tree.data].append(_block(source, tree))
    return FunctionBlock(str(name or ""), parts)


def _parse(source: Source) -> Tree[Token]:
    text = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), source.text)
    parser, rules = _parser().parse_interactive(text), 0
    try:
        for count, token in enumerate(parser.iter_parse()):
            if token.type == "RULE":
                with source.at(token.line):
                    check_limit("rules", rules := rules + 1)
            if count > MAX_TOKENS:
                raise source.error(token.line, "there are more variables or terms than the limits allow")
        tree: Tree[Token] = parser.feed_eof()  # type: ignore[no-untyped-call]
    except UnexpectedInput as error:
        if getattr(error, "token", None) == "":
            raise source.error(source.last_line, "the file ends too soon; a block or comment is not closed") from None
        rest = text[error.pos_in_stream :][:100].partition("\n")[0].strip()
        raise source.error(error.line, f"this cannot be read as FCL from {excerpt(rest)}") from None
    return tree


def _tokens(tree: Tree[Token]) -> list[Token]:
    return [each for each in tree.children if isinstance(each, Token)]


def _declared(tree: Tree[Token]) -> list[Block]:
    ends = next((_tokens(each) for each in tree.find_data("range")), None)
    return [Block(str(name), name.line or 0, range=ends) for name in _tokens(tree)[:-1]]


def _block(source: Source, tree: Tree[Token]) -> Block:
    first = next(tree.scan_values(lambda value: value is not None), None)
    block = Block(str(tree.children[0] or ""), first.line or 0 if first else 0)
    for item in tree.children[1:]:
        assert isinstance(item, Tree)
        tokens = _tokens(item)
        if item.data == "setting":
            key, value = tokens
            if block.settings.setdefault(key.upper(), value).upper() != value.upper():
                raise source.error(key.line, f"{key} is given twice")
        elif item.data == "range":
            block.range = tokens
        elif item.data == "term":
            block.terms.append(tokens)
        else:
            block.rules += tokens
    return block
