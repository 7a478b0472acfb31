"""What verifying found."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Literal

from fuzzyforge.codegen.interface import Field, Interface
from fuzzyforge.codegen.verification.comparison import Point, Tally
from fuzzyforge.tuner.errors import CheckFailedError
from fuzzyforge.tuner.evaluator import CLAMPED, FAULT, NO_RULE

# A sample of the inputs; every count inside the ranges; or every value of the C types.
Coverage = Literal["sweep", "ranges", "types"]
_FLAG_NAMES = {CLAMPED: "CLAMPED", NO_RULE: "NO_RULE", FAULT: "FAULT"}


@dataclass(frozen=True)
class Difference:
    """The largest difference between the C and the float evaluator on one output, in real units."""

    output: str
    worst: float
    allowed: float
    share_of_span: float
    at: Mapping[str, float]


@dataclass(frozen=True)
class TableFit:
    """One output on a table's rows, whose inputs reach the float evaluator unrounded. RMSEs need its column."""

    output: str
    rows: int
    end_to_end: float
    float_rmse: float | None
    c_rmse: float | None


@dataclass(frozen=True)
class Verdict:
    interface: Interface
    tolerance: float
    # Each check that ran, and what is wrong. None is a pass.
    checks: Mapping[str, str | None]
    tally: Tally = field(default_factory=Tally)
    coverage: Coverage = "sweep"
    # How many inputs lie inside the ranges.
    space: int = 0
    table: tuple[TableFit, ...] = ()

    @property
    def passed(self) -> bool:
        return not any(self.checks.values())

    @property
    def failure(self) -> str:
        """What is wrong, in words. Empty for a pass."""
        return "\n".join(problem for problem in self.checks.values() if problem)

    def require(self) -> None:
        if not self.passed:
            raise CheckFailedError(self.failure)

    @property
    def differences(self) -> tuple[Difference, ...]:
        found = []
        for index, (counts, point) in sorted(self.tally.worst.items()):
            output = self.interface.outputs[index]
            worst, allowed = counts * abs(output.scale), output.allowed_error(self.tolerance)
            found.append(Difference(output.name, worst, allowed, worst / output.span, self._real_inputs(point)))
        return tuple(found)

    @property
    def tolerance_used(self) -> float:
        """The share of the tolerance that the worst difference takes, beyond the half count of any rounding."""
        pairs = zip(self.differences, self.interface.outputs, strict=False)
        excesses = [(each.worst - abs(output.scale) / 2) / output.span for each, output in pairs]
        return max([0.0, *excesses]) / self.tolerance

    def _real_inputs(self, point: Point) -> dict[str, float]:
        pairs = zip(self.interface.inputs, point.counts, strict=True)
        return {each.name: float(each.to_real(count)) for each, count in pairs}

    def _point_json(self, point: Point | None) -> dict[str, object] | None:
        return None if point is None else {"inputs": self._real_inputs(point), **asdict(point)}

    def as_json(self) -> dict[str, object]:
        return {
            "passed": self.passed,
            "checks": [{"name": name, "passed": not text, "problem": text} for name, text in self.checks.items()],
            "tolerance": self.tolerance,
            "coverage": self.coverage,
            "exhaustive": self.coverage != "sweep",
            "points": self.tally.points,
            "inputs_in_range": self.space,
            "differences": [asdict(each) for each in self.differences],
            "jumps": {
                "points": self.tally.on_jumps,
                "other_side": self.tally.other_side,
                "example": self._point_json(self.tally.jump_example),
            },
            "failing_input": self._point_json(self.tally.failure),
            "table": [asdict(each) for each in self.table],
        }


def describe_input(interface: Interface, counts: tuple[int, ...]) -> str:
    pairs = zip(interface.inputs, counts, strict=True)
    return ", ".join(f"{each.name} = {_value(each, count)}" for each, count in pairs)


def describe_failure(interface: Interface, tolerance: float, point: Point) -> str:
    lines = [f"the C differs from the controller at {describe_input(interface, point.counts)}"]
    if point.flags != point.expected_flags:
        lines.append(f"  flags: C {flag_names(point.flags)}, float {flag_names(point.expected_flags)}")
    for index, output in enumerate(interface.outputs):
        count, expected, allowed = point.outputs[index], point.expected[index], output.allowed_error(tolerance)
        difference = abs(count * output.scale + output.offset - expected)
        if point.held[index]:
            if count != point.presets[index]:
                lines.append(f"  {output.name}: should be held, and went from count {point.presets[index]} to {count}")
        elif count == point.presets[index]:
            lines.append(f"  {output.name}: C did not write it, float {expected:.8g}")
        elif not difference <= allowed:
            lines.append(
                f"  {output.name}: C {_value(output, count)}, float {expected:.8g}; "
                f"they differ by {difference:.3g}, and {allowed:.3g} is allowed"
            )
    return "\n".join(lines)


def _value(described: Field, count: int) -> str:
    return f"{float(described.to_real(count)):.8g} (count {count})"


def flag_names(flags: int) -> str:
    if flags > CLAMPED | NO_RULE | FAULT:
        return str(flags)
    return " | ".join(name for bit, name in _FLAG_NAMES.items() if flags & bit) or "OK"
