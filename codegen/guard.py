"""The comparisons that tell a clamped input and a broken sensor, and the outputs to fall back on."""

from dataclasses import dataclass

from fuzzyforge.codegen.interface import Field, Interface, resting_counts
from fuzzyforge.tuner.model import Controller


@dataclass(frozen=True)
class Bound:
    """`field relation count` holds when the field is out of bounds."""

    field: Field
    relation: str
    count: int

    def implies(self, other: "Bound") -> bool:
        is_further_out = self.count <= other.count if self.relation == "<" else self.count >= other.count
        return (self.field, self.relation) == (other.field, other.relation) and is_further_out


@dataclass(frozen=True)
class Guard:
    faults: tuple[Bound, ...]
    # Those that a faulty reading can meet, and those that a valid one can.
    clamps_on_fault: tuple[Bound, ...]
    clamps: tuple[Bound, ...]
    failsafes: tuple[tuple[Field, int], ...]
    # By C name: the count where no rule fires, or None to hold.
    rests: dict[str, int | None]


def outside(field: Field, low: float, high: float) -> list[Bound]:
    """Leaves out a comparison that the C type could never meet, since compilers warn of those."""
    first, last = field.counts_within(low, high)
    least, most = field.limits
    bounds = [Bound(field, "<", min(first, most))] if first > least else []
    return bounds + ([Bound(field, ">", max(last, least))] if last < most else [])


def plan_guard(controller: Controller, interface: Interface) -> Guard:
    outputs = list(zip(interface.outputs, controller.outputs, strict=True))
    faults = tuple(bound for field in interface.inputs if field.valid for bound in outside(field, *field.valid))
    clamps = tuple(bound for field in interface.inputs for bound in outside(field, field.low, field.high))
    return Guard(
        faults,
        clamps,
        tuple(clamp for clamp in clamps if not any(clamp.implies(fault) for fault in faults)),
        tuple((field, int(field.to_counts(output.fault_value))) for field, output in outputs),
        {
            field.c_name: None if output.hold else count
            for (field, output), count in zip(outputs, resting_counts(controller, interface), strict=True)
        },
    )
