"""`profile`: what the generated C costs on a simulated microcontroller."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fuzzyforge.adjustments import Ranges, Raws, adjusted
from fuzzyforge.api.generate import Verified, verified_files
from fuzzyforge.codegen.interface import DEFAULT_TOLERANCE
from fuzzyforge.codegen.plan import Plan
from fuzzyforge.codegen.profiling import TARGETS, Measurement, profile_code
from fuzzyforge.codegen.samples import sample_rows, sample_steps
from fuzzyforge.sources import ControllerSource, TableSource, controller_rows, load_controller, load_table
from fuzzyforge.tuner.arrays import Ints
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.tables import match_columns

# Without a table: the rows that the mean is taken over, and the rows on edges that only look for the worst.
ORDINARY_ROWS = 500
EDGE_ROWS = 500
_NOT_CYCLES = "this simulator counts instructions, not cycles: times assume one cycle each, and a real chip takes more"


@dataclass(frozen=True)
class Profile:
    target: str
    function: str
    kernel: str
    # "cycles" or "instructions", for each call.
    unit: str
    rows: int
    mean: float
    worst: int
    worst_counts: tuple[int, ...]
    # In bytes.
    flash: int
    static_ram: int
    stack: int
    # The first row on which the chip and the host differ, if any does.
    mismatch: str | None
    # In hertz.
    clock: float | None
    rate: float | None
    notes: tuple[str, ...]

    @property
    def worst_seconds(self) -> float | None:
        return self.worst / self.clock if self.clock else None

    @property
    def cpu_share(self) -> float | None:
        """If every call were the worst that was seen. 1 is the whole CPU."""
        return self.worst * self.rate / self.clock if self.clock and self.rate else None

    @property
    def is_over_budget(self) -> bool:
        return (self.cpu_share or 0) > 1

    @property
    def passed(self) -> bool:
        return self.mismatch is None and not self.is_over_budget

    def as_json(self) -> dict[str, object]:
        derived = {"worst_seconds": self.worst_seconds, "cpu_share": self.cpu_share, "passed": self.passed}
        return {**asdict(self), "bit_exact": self.mismatch is None, **derived}


def profile(
    controller: ControllerSource,
    target: str = "atmega328p",
    *,
    table: TableSource | None = None,
    clock: float | None = None,
    rate: float | None = None,
    name: str | None = None,
    ranges: Ranges | None = None,
    raw: Raws | None = None,
    exact_centroid: bool = False,
    tolerance: float = DEFAULT_TOLERANCE,
    seed: int = 0,
) -> Profile:
    """Runs the C that `generate` would write, given the same options, and compares its bits with the host's.

    For a loop it runs NAME_step, `table` has the columns setpoint and measurement, and `rate` defaults to the loop's.
    """
    _check_options(target, clock, rate, seed)
    notes: list[str] = []
    model = adjusted(load_controller(controller, notes), ranges, raw, exact_centroid)
    if clock and model.loop:
        rate = rate or 1 / model.loop.sample_time
    with verified_files(model, name, tolerance) as verified:
        return profile_verified(verified, target, table=table, clock=clock, rate=rate, seed=seed, notes=notes)


def profile_verified(
    verified: Verified,
    target: str,
    *,
    table: TableSource | None = None,
    clock: float | None = None,
    rate: float | None = None,
    seed: int = 0,
    notes: list[str],
) -> Profile:
    """For a caller that wants several targets from one verification."""
    plan = verified.plan
    counts = _seeded_counts(plan, seed) if table is None else _table_counts(plan, table, notes)
    measured = _measure(verified, counts, target)
    is_estimate = clock and measured.target.unit != "cycles"
    return Profile(
        target=target,
        function=f"{plan.interface.name}_{'step' if plan.loop else 'eval'}",
        kernel=plan.kernel.summary,
        unit=measured.target.unit,
        rows=len(counts),
        mean=float(measured.costs[: ORDINARY_ROWS if table is None else None].mean()),
        worst=measured.worst,
        worst_counts=tuple(counts[measured.costs.argmax()].tolist()),
        flash=measured.flash,
        static_ram=measured.static_ram,
        stack=measured.stack,
        mismatch=_mismatch(verified, counts, measured),
        clock=clock,
        rate=rate,
        notes=(*notes, _NOT_CYCLES) if is_estimate else tuple(notes),
    )


def _check_options(target: str, clock: float | None, rate: float | None, seed: int) -> None:
    if target not in TARGETS:
        raise InputError(f'there is no target "{target}"; use one of {", ".join(TARGETS)}')
    for option, value in (("--clock", clock), ("--rate", rate)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{option} must be a positive number of hertz, not {value:g}")
    if rate and not clock:
        raise InputError("--rate needs --clock, the chip's clock in hertz")
    if seed < 0:
        raise InputError(f"--seed cannot be negative, and is {seed}")


def _seeded_counts(plan: Plan, seed: int) -> Ints:
    if plan.loop:
        return sample_steps(plan.loop.sensor.field, ORDINARY_ROWS, EDGE_ROWS, seed)
    return sample_rows(plan.interface.inputs, ORDINARY_ROWS, EDGE_ROWS, seed)


def _table_counts(plan: Plan, table: TableSource, notes: list[str]) -> Ints:
    if plan.loop:
        samples = match_columns(load_table(table), ["setpoint", "measurement"], [])
        notes += samples.notes
        return plan.loop.sensor.field.to_counts(samples.inputs)
    rows, _ = controller_rows(plan.controller, table, notes)
    return np.column_stack([field.to_counts(each) for field, each in zip(plan.interface.inputs, rows.T, strict=True)])


def _measure(verified: Verified, counts: Ints, target: str) -> Measurement:
    with TemporaryDirectory(prefix="fuzzyforge-") as folder:
        for file_name, text in verified.files.items():
            Path(folder, file_name).write_bytes(text.encode())
        plan = verified.plan
        return profile_code(Path(folder), plan.interface.name, counts, target, "step" if plan.loop else "eval")


def _mismatch(verified: Verified, counts: Ints, measured: Measurement) -> str | None:
    if verified.plan.loop:
        outputs, flags, *_ = verified.compiled.replay(counts, resets=np.arange(len(counts)) == 0, starts=0)
    else:
        outputs, flags = verified.compiled.run(counts, carry=True)
    host, chip = np.column_stack([outputs, flags]), np.column_stack([measured.outputs, measured.flags])
    differing = np.flatnonzero((host != chip).any(axis=1))
    if not differing.size:
        return None
    given, got, wanted = (rows[differing[0]].tolist() for rows in (counts, chip, host))
    return (
        f"{differing.size:,} rows differ. For the counts {given} the chip gave {got[:-1]} with flags {got[-1]}, "
        f"and the host {wanted[:-1]} with flags {wanted[-1]}"
    )
