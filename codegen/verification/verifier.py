"""Runs every check on the C in a folder."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from fuzzyforge.codegen.fingerprint import fingerprint
from fuzzyforge.codegen.interface import DEFAULT_TOLERANCE, Interface, plan_interface, resting_counts
from fuzzyforge.codegen.verification.agreement import (
    controller_disagreements,
    described_interface,
    header_disagreements,
)
from fuzzyforge.codegen.verification.comparison import Comparison
from fuzzyforge.codegen.verification.description import Description, read_description
from fuzzyforge.codegen.verification.exhaustive import Box, Progress, check_box
from fuzzyforge.codegen.verification.host import Compiled, CrashError, compile_controller
from fuzzyforge.codegen.verification.sweep import Sweep
from fuzzyforge.codegen.verification.verdict import Coverage, TableFit, Verdict, describe_failure, describe_input
from fuzzyforge.tuner.arrays import Floats, Ints
from fuzzyforge.tuner.errors import CheckFailedError, InputError
from fuzzyforge.tuner.evaluator import carry_held
from fuzzyforge.tuner.evaluator.mamdani import has_closed_form
from fuzzyforge.tuner.evaluator.sampled import sample_places
from fuzzyforge.tuner.model import Controller

# The sweep's rows, from the numbers that a row costs the evaluator. A count and not a clock, so that it repeats.
SWEEP_WORK = 60_000_000
SWEEP_ROWS = (4_096, 400_000)
# Days of work on a workstation.
MOST_INPUTS = 2**42
LOOSEST_TOLERANCE = 0.5


@dataclass(frozen=True)
class Rows:
    """A table in real units, with the controller's inputs, and its outputs if it has them."""

    inputs: Floats
    targets: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class Effort:
    # Every input is tried when there are no more than this, or than the sweep would try. None insists on it.
    exhaustive_up_to: int | None = 0
    progress: Progress | None = None


def check_tolerance(tolerance: float) -> None:
    if not 0 < tolerance <= LOOSEST_TOLERANCE:
        raise InputError(
            f"the tolerance is a share of the span, above 0 and up to {LOOSEST_TOLERANCE:.0%}: "
            f"write 0.05% or 0.0005, not {tolerance:g}"
        )


def verify_code(
    controller: Controller,
    directory: str | PathLike[str],
    name: str | None = None,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    rows: Rows | None = None,
    effort: Effort | None = None,
    flags: Sequence[str] = (),
) -> Verdict:
    """Compiles NAME's C as it stands, with `flags`, and compares it with the float evaluator."""
    check_tolerance(tolerance)
    planned = plan_interface(controller, name)
    description = read_description(Path(directory), name or planned.name)
    checks = {"fresh": _staleness(controller, description)} if description.fingerprint else {}
    try:
        compiled = compile_controller(directory, name or planned.name, flags)
    except CheckFailedError as error:
        return Verdict(planned, tolerance, {**checks, "builds": str(error)})
    with compiled:
        verdict = verify_compiled(controller, compiled, tolerance=tolerance, rows=rows, effort=effort)
    return replace(verdict, checks={**checks, "builds": None, **verdict.checks})


def _staleness(controller: Controller, description: Description) -> str | None:
    if description.fingerprint == fingerprint(controller):
        return None
    return (
        f"{description.name}.c is stale: the controller's meaning has changed since; generate it again, "
        "or repeat the --range, --raw or --exact-centroid that it was generated with"
    )


def verify_compiled(
    controller: Controller,
    compiled: Compiled,
    *,
    tolerance: float = DEFAULT_TOLERANCE,
    rows: Rows | None = None,
    effort: Effort | None = None,
) -> Verdict:
    description = compiled.description
    try:
        interface = described_interface(controller, description)
    except CheckFailedError as error:
        return Verdict(plan_interface(controller, description.name), tolerance, {"interface": str(error)})
    disagreements = [
        *controller_disagreements(controller, interface, description),
        *header_disagreements(description, compiled.header()),
    ]
    if disagreements:
        return Verdict(interface, tolerance, {"interface": "\n".join(disagreements)})
    comparison = Comparison(controller, interface, tolerance, compiled)
    verdict = _compare(comparison, rows, effort or Effort())
    if controller.loop and verdict.passed:
        verdict = replace(verdict, checks={**verdict.checks, "loop": _loop_problem(comparison)})
    return verdict


def _loop_problem(comparison: Comparison) -> str | None:
    from fuzzyforge.codegen.loop_check import check_loop

    try:
        return check_loop(comparison.controller, comparison.compiled, _sweep_rows(comparison) // 3)
    except CrashError as error:
        return f"in {comparison.compiled.description.name}_step, {error}"


def _compare(comparison: Comparison, rows: Rows | None, effort: Effort) -> Verdict:
    interface, tolerance, tally = comparison.interface, comparison.tolerance, comparison.tally
    budget = _sweep_rows(comparison)
    coverage, box = _affordable_box(interface, effort, budget)
    problem = None
    table: tuple[TableFit, ...] = ()
    try:
        if coverage != "types":
            # Even where every count in the ranges follows, only the sweep goes outside them.
            _sweep(comparison, budget)
        if rows is not None:
            table = _check_table(comparison, rows)
        if coverage != "sweep" and not tally.failure:
            check_box(comparison, box, effort.progress)
    except CrashError as error:
        problem = f"at {describe_input(interface, error.counts)} {error.what}"
    if tally.failure:
        problem = describe_failure(interface, tolerance, tally.failure)
    checks = {"interface": None, "equal": problem}
    return Verdict(
        interface, tolerance, checks, tally, "sweep" if problem else coverage, _ranges(interface).size, table
    )


def _ranges(interface: Interface) -> Box:
    return Box(tuple((field.raw_min, field.raw_max) for field in interface.inputs))


def _affordable_box(interface: Interface, effort: Effort, budget: int) -> tuple[Coverage, Box]:
    types, ranges = Box(tuple(field.limits for field in interface.inputs)), _ranges(interface)
    if effort.exhaustive_up_to is None and ranges.size > MOST_INPUTS:
        raise InputError(
            f"the ranges hold 2^{math.log2(ranges.size):.1f} inputs, and the limit for an exhaustive check is "
            f"2^{MOST_INPUTS.bit_length() - 1}; give each input its sensor's own counts with raw"
        )
    if types.size <= max(budget, 2**16 if effort.exhaustive_up_to != 0 else 0):
        return "types", types
    is_affordable = effort.exhaustive_up_to is None or ranges.size <= max(budget, effort.exhaustive_up_to)
    return "ranges" if is_affordable else "sweep", ranges


def _sweep_rows(comparison: Comparison) -> int:
    controller = comparison.controller
    slots = sum(len(firing.strengths) for firing in comparison.evaluator.firings(np.zeros((1, len(controller.inputs)))))
    work = 40 * len(controller.inputs) + 4 * slots
    for output in controller.outputs:
        is_sampled = output.kind == "mamdani" and not has_closed_form(controller, output)
        work += 2 * len(sample_places(output)[0]) if is_sampled else 40 + 2 * slots
    return min(max(SWEEP_WORK // work, SWEEP_ROWS[0]), SWEEP_ROWS[1])


def _sweep(comparison: Comparison, budget: int) -> None:
    sweep = Sweep(comparison.controller, comparison.interface)
    batches: list[Ints] = []
    shares: list[Floats] = []
    for batch in sweep.rows(budget * 2 // 3):
        batches.append(batch)
        shares.append(comparison.check(batch))
        if comparison.tally.failure:
            return
    sweep.climb(np.concatenate(batches), np.concatenate(shares), comparison.check, budget // 3)


def _check_table(comparison: Comparison, rows: Rows) -> tuple[TableFit, ...]:
    controller, interface = comparison.controller, comparison.interface
    counts = np.array(
        [field.to_counts(column) for field, column in zip(interface.inputs, rows.inputs.T, strict=True)]
    ).T
    comparison.check(counts)
    floats = carry_held(controller, comparison.evaluator(rows.inputs))
    resting = resting_counts(controller, interface)
    outputs = comparison.compiled.run(counts, resting, carry=True)[0]
    fits = []
    for index, field in enumerate(interface.outputs):
        both = floats[:, index], field.to_real(outputs[:, index])
        float_rmse, c_rmse = (None if rows.targets is None else _rms(each - rows.targets[:, index]) for each in both)
        fits.append(TableFit(field.name, len(counts), float(np.abs(both[0] - both[1]).max()), float_rmse, c_rmse))
    return tuple(fits)


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))
