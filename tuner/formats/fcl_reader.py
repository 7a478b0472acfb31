"""Reads IEC 61131-7's Fuzzy Control Language, as the standard, jFuzzyLogic and fuzzylite write it."""

from dataclasses import replace
from functools import reduce

from fuzzyforge.tuner.formats import fcl_words as words
from fuzzyforge.tuner.formats.assembly import DE_MORGAN, assemble, check_limit
from fuzzyforge.tuner.formats.centroid import merge_equal_singletons
from fuzzyforge.tuner.formats.comparison import largest_differences
from fuzzyforge.tuner.formats.fcl_syntax import Block, FunctionBlock, split_fcl
from fuzzyforge.tuner.formats.fcl_variables import choice, read_input, read_output
from fuzzyforge.tuner.formats.rule_text import parse_rule, with_carried_hedges
from fuzzyforge.tuner.formats.source import Source
from fuzzyforge.tuner.model import Controller, Input, Output, RuleBlock

# A share of the output's span: the C's default tolerance.
_WORTH_A_NOTE = 2e-4
_AGGREGATIONS = words.AGGREGATIONS | words.MORE_DISJUNCTIONS


def read_fcl(source: Source) -> Controller:
    function = split_fcl(source)
    parts = function.parts
    # jFuzzyLogic refuses these, so a file that has them was written for a tool that follows the standard.
    is_standard = any("ACCU" in each.settings for each in parts["defuzzify"]) or any(
        each.range for each in parts["fuzzify"]
    )
    fuzzified, defuzzified = _variable_blocks(source, function)
    inputs = [read_input(source, block) for block in fuzzified]
    if idle := [block for block in fuzzified if not block.terms]:
        source.note(idle[0].line, f"inputs without terms have no effect: {', '.join(block.name for block in idle)}")
    outputs = [read_output(source, block, len(inputs)) for block in defuzzified]
    ruled = [(each, _rule_block(source, each, inputs, outputs, is_standard)) for each in parts["ruleblock"]]
    outputs = [_aggregated(source, output, block, ruled) for output, block in zip(outputs, defuzzified, strict=True)]
    controller = assemble(source, function.name, inputs, outputs, [block for _, block in ruled])
    controller = reduce(merge_equal_singletons, outputs, controller)
    _note_sampling(source, controller, defuzzified)
    return controller


def _variable_blocks(source: Source, function: FunctionBlock) -> tuple[list[Block], list[Block]]:
    """In the order declared. FUZZIFY and DEFUZZIFY say what a variable is, as declarations are often mixed up."""
    parts = function.parts
    declared = [*parts["inputs"], *parts["outputs"]]
    sides = []
    for side, key, other in (("inputs", "fuzzify", "defuzzify"), ("outputs", "defuzzify", "fuzzify")):
        for count, block in enumerate(parts[key], 1):
            with source.at(block.line):
                check_limit(side, count)
        found = {block.name: block for block in parts[key]}
        if repeated := [block for block in parts[key] if found[block.name] is not block]:
            raise source.error(found[repeated[0].name].line, f'"{repeated[0].name}" has a second {key.upper()} block')
        blocks = {}
        for each in declared:
            spellings = [each.name, *(name for name in found if name.lower() == each.name.lower())]
            if name := next((name for name in spellings if name in found), None):
                blocks[name] = replace(found[name], range=found[name].range or each.range)
            elif any(each is own for own in parts[side]) and all(each.name != block.name for block in parts[other]):
                if side == "inputs":
                    blocks[each.name] = each
                else:
                    source.note(each.line, f'output "{each.name}" has no DEFUZZIFY block, and is left out')
            with source.at(each.line):
                check_limit(side, len(blocks))
        sides.append([*blocks.values(), *(block for name, block in found.items() if name not in blocks)])
    for block in sides[1]:
        if any(block.name == each.name for each in sides[0]):
            raise source.error(block.line, f'output "{block.name}" is also an input, which is not supported')
    return sides[0], sides[1]


def _rule_block(
    source: Source, block: Block, inputs: list[Input], outputs: list[Output], is_standard: bool
) -> RuleBlock:
    rules = []
    for token in block.rules:
        text = token.partition(":")[2]
        with source.at(token.line):
            rule = parse_rule(text, inputs, outputs)
            if (
                not is_standard
                and " or " in str(rule)
                and (in_order := parse_rule(text, inputs, outputs, True)) != rule
            ):
                cause = "AND follows OR, and is taken from left to right as in jFuzzyLogic"
                source.note(token.line, f"{cause}; the standard takes AND first, so add brackets")
                rule = in_order
        rules.append(with_carried_hedges(rule))
    implication = choice(source, block, "ACT", words.IMPLICATIONS | words.MORE_CONJUNCTIONS) or "min"
    return RuleBlock(tuple(rules), *_operators(source, block, is_standard), implication, name=block.name)


def _operators(source: Source, block: Block, is_standard: bool) -> tuple[str, str]:
    conjunction = choice(source, block, "AND", words.CONJUNCTIONS | words.MORE_CONJUNCTIONS)
    disjunction = choice(source, block, "OR", words.DISJUNCTIONS | words.MORE_DISJUNCTIONS)
    if conjunction and disjunction and DE_MORGAN[conjunction] != disjunction:
        if is_standard:
            return conjunction, disjunction
        last = [key for key in block.settings if key in ("AND", "OR")][-1]
        cause = f"AND and OR are not a De Morgan pair; as in jFuzzyLogic, {last} : {block.settings[last]} decides both"
        source.note(block.settings[last].line, cause)
        conjunction = conjunction if last == "AND" else None
    conjunction = conjunction or next(each for each, pair in DE_MORGAN.items() if pair == (disjunction or "max"))
    return conjunction, DE_MORGAN[conjunction]


def _aggregated(source: Source, output: Output, own: Block, ruled: list[tuple[Block, RuleBlock]]) -> Output:
    concluding = [
        written
        for written, block in ruled
        if any(each.variable == output.name for rule in block.rules for each in rule.conclusions)
    ]
    stating = [own] if "ACCU" in own.settings else concluding
    found = [choice(source, block, "ACCU", _AGGREGATIONS) for block in stating]
    if len({each or "sum" for each in found}) > 1:
        raise source.error(stating[-1].line, f'the rule blocks that conclude "{output.name}" must have the same ACCU')
    if None in found:
        source.note(stating[0].line, f'ACCU is not given, so it is SUM for "{output.name}", as in jFuzzyLogic')
    aggregation = next(filter(None, found), "sum")
    return replace(output, aggregation=None if (output.kind, aggregation) == ("sugeno", "sum") else aggregation)


def _note_sampling(source: Source, controller: Controller, blocks: list[Block]) -> None:
    sampled = tuple(
        replace(output, sampling=words.SAMPLING) if output.defuzzifier == "centroid" else output
        for output in controller.outputs
    )
    if sampled == controller.outputs:
        return
    differences = largest_differences(controller, replace(controller, outputs=sampled), 200)
    for output, block, difference in zip(controller.outputs, blocks, differences, strict=True):
        if difference > _WORTH_A_NOTE * output.span:
            amount = f"{difference:.2g} ({difference / output.span:.2%} of its range)"
            cause = f"jFuzzyLogic's 1,000 samples differ from it by up to {amount} on 200 trial inputs"
            source.note(block.line, f'"{output.name}" is the exact centroid, as in the standard; {cause}')
