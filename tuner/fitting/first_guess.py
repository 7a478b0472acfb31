"""A Mamdani or Tsukamoto controller for the search to start from, read off a quick Sugeno fit."""

from dataclasses import replace

import numpy as np

from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.evaluator import evaluate
from fuzzyforge.tuner.fitting.encoding import trial_rows
from fuzzyforge.tuner.fitting.frame import Frame, partition, placed, term_names
from fuzzyforge.tuner.fitting.run import Run
from fuzzyforge.tuner.fitting.settings import Settings
from fuzzyforge.tuner.fitting.surfaces.sugeno import SugenoFit
from fuzzyforge.tuner.model import Controller, Is, Output, RuleBlock, Term
from fuzzyforge.tuner.model.variables import MAX_RULES, MAX_TERMS

FEWEST_INPUT_TERMS = 7
MOST_INPUT_TERMS = 11
MOST_RULES = 300
OUTPUT_TERMS = (5, 21)
# Half the base of the narrow terms that stand in for constants, as a share of the span.
NARROW = 0.01


def needs_constants(settings: Settings) -> bool:
    """Min and max ripple between the rules, so these constraints hold exactly only for a form that imitates Sugeno."""
    return bool(settings.constraints.monotone or settings.constraints.pins)


def first_guess(frame: Frame, run: Run) -> Controller:
    settings = run.settings
    outputs = tuple(replace(output, kind="sugeno", defuzzifier="", aggregation=None) for output in frame.outputs)
    fit = SugenoFit(replace(frame, outputs=outputs), run)
    rules = MAX_TERMS if needs_constants(settings) else MAX_RULES if settings.terms else MOST_RULES
    limits = replace(fit.limits(MOST_INPUT_TERMS), may_curve=False, one_table=True, cost=np.inf, rules=rules)
    most_terms, used = OUTPUT_TERMS[1], sum(bool(each.terms) for each in fit.sketched(limits)[0].inputs)
    while True:
        # Min and max bend what Sugeno draws straight, so even a plane needs several terms an input.
        fewest = 2 if needs_constants(settings) else min(int((limits.rules / 3) ** (1 / used)), FEWEST_INPUT_TERMS)
        counts = [(min(max(least, fewest), most), most) for least, most in limits.counts]
        sugeno, errors = fit.sketched(replace(limits, counts=counts))
        guess = _converted(sugeno, frame, errors, settings, most_terms)
        if run.size(guess) <= settings.flash_limit:
            return guess
        limits, most_terms = replace(limits, rules=len(guess.rules) * 2 // 3), most_terms * 2 // 3


def _converted(sugeno: Controller, frame: Frame, errors: Floats, settings: Settings, most_terms: int) -> Controller:
    outputs, choices = [], []
    for output, fitted, error in zip(frame.outputs, sugeno.outputs, errors, strict=True):
        constants = np.array([term.parameters[0] for term in fitted.terms])
        if needs_constants(settings):
            shaped, chosen = _narrow_terms(output, constants)
        else:
            # Terms much closer than the error would only describe the noise.
            count = int(max(min(output.span / error / 1.5, most_terms, len(constants) + 2), OUTPUT_TERMS[0])) | 1
            shaped, chosen = _even_terms(
                output, constants, settings.terms_of(output.name) or count, settings.constraints.odd
            )
        outputs.append(shaped)
        choices.append([Is(output.name, shaped.terms[index].name) for index in chosen])
    rules = tuple(
        replace(rule, conclusions=each) for rule, each in zip(sugeno.rules, zip(*choices, strict=True), strict=True)
    )
    block = RuleBlock(rules, "product", implication="product") if needs_constants(settings) else RuleBlock(rules)
    guess = replace(sugeno, outputs=tuple(outputs), blocks=(block,))
    _require_pins(guess, settings)
    return guess


def _even_terms(output: Output, constants: Floats, count: int, odd: bool) -> tuple[Output, Ints]:
    peaks = placed(np.linspace(0, 1, count), output.range)
    terms = partition(peaks)
    if output.kind == "tsukamoto":
        # Each leans away from the middle, so that a stronger rule says more.
        leans = np.sign(count - 1 - 2 * np.arange(count))
        feet = placed(np.linspace(0, 1, count) + leans * 0.3 / (count - 1), output.range)
        terms = tuple(
            replace(term, parameters=tuple(sorted((peak, peak, foot))))
            for term, peak, foot in zip(terms, peaks, feet, strict=True)
        )
    # Rounding from the middle outwards treats mirror images alike.
    steps = (constants - sum(output.range) / 2) / output.span * (count - 1)
    sides = np.where(steps == 0, np.sign(np.arange(len(steps)) - (len(steps) - 1) / 2) + (not odd) / 2, steps)
    chosen = np.minimum(np.floor(abs(steps) + count / 2), count - 1).astype(np.int64)
    return replace(output, terms=terms), np.where(sides < 0, count - 1 - chosen, chosen)


def _narrow_terms(output: Output, constants: Floats) -> tuple[Output, Ints]:
    """Terms of equal area, scaled and summed, have the constants' weighted average as their centroid."""
    half = NARROW * output.span * (output.kind == "mamdani")
    centres, chosen = np.unique(np.clip(constants, output.range[0] + half, output.range[1] - half), return_inverse=True)
    terms = tuple(
        Term(name, "triangle", (centre - half, centre, centre + half))
        for name, centre in zip(term_names(len(centres)), centres, strict=True)
    )
    return replace(output, terms=terms, aggregation="sum" if output.kind == "mamdani" else None), chosen


def _require_pins(controller: Controller, settings: Settings) -> None:
    rows = trial_rows(controller)
    for pin in settings.constraints.pins:
        pinned = np.array([pin.get(variable.name, np.nan) for variable in controller.inputs])
        outputs = evaluate(controller, np.where(np.isnan(pinned), rows, pinned)).outputs
        for output, values in zip(controller.outputs, outputs.T, strict=True):
            if output.name in pin and abs(values - pin[output.name]).max() > 1e-8 * output.span:
                raise InputError(
                    f'a {output.kind} output needs room around a pin; give "{output.name}" a wider --range'
                )
