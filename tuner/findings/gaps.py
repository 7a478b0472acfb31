"""Regions where no rule fires."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fuzzyforge.tuner.findings.coverage import Axis, Coverage, shared_axes
from fuzzyforge.tuner.findings.finding import Finding, listed
from fuzzyforge.tuner.findings.holes import BudgetSpentError, Holes, Region
from fuzzyforge.tuner.findings.survey import Survey
from fuzzyforge.tuner.model import Controller, Output
from fuzzyforge.tuner.model.rules import spell

MAX_GAPS = 24
MAX_NAMED_INPUTS = 12
# Steps of the search, over all outputs: about half a second.
BUDGET = 2_000_000


@dataclass(frozen=True)
class Stretch:
    """Part of one input's range."""

    name: str
    low: float
    high: float
    includes_low: bool
    includes_high: bool

    @classmethod
    def of(cls, axis: Axis, first: int, last: int) -> "Stretch":
        low, high = axis.cuts[[first // 2, (last + 1) // 2]].tolist()
        return cls(axis.variable.name, low, high, first % 2 == 0, last % 2 == 0)

    @property
    def example(self) -> float:
        """A short number near the middle."""
        middle, slack = (self.low + self.high) / 2, (self.high - self.low) / 8
        rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
        return next(value for value in rounded if abs(value - middle) <= slack)

    def __str__(self) -> str:
        if self.low == self.high:
            return f"{spell(self.name)} = {_exact(self.low)}"
        show = _exact if f"{self.low:g}" == f"{self.high:g}" else "{:g}".format
        above, below = ("<=" if included else "<" for included in (self.includes_low, self.includes_high))
        return f"{show(self.low)} {above} {spell(self.name)} {below} {show(self.high)}"


def _exact(value: float) -> str:
    return repr(value + 0.0).removesuffix(".0")


def gap_findings(coverage: Coverage, seen: Survey) -> Iterator[Finding]:
    """The largest gaps come first. Outputs that the same rules drive share their gaps."""
    controller = coverage.controller
    groups: dict[tuple[int, ...], list[int]] = {}
    for index, drivers in enumerate(coverage.drivers):
        groups.setdefault(drivers, []).append(index)
    unfinished = []
    for drivers, members in groups.items():
        outputs = [controller.outputs[index] for index in members]
        regions, is_complete = _regions(coverage, drivers, BUDGET // len(groups))
        for region in sorted(regions, key=lambda region: _size(coverage.axes, region), reverse=True):
            stretches = [Stretch.of(axis, *ends) for axis, ends in zip(coverage.axes, region, strict=True)]
            bounded = [
                stretch
                for stretch, axis, (first, last) in zip(stretches, coverage.axes, region, strict=True)
                if last - first + 1 < len(axis.values)
            ]
            yield _gap(controller, outputs, [stretch.example for stretch in stretches], bounded)
        # The boxes can be too large, so a gap that only the evaluator met counts too.
        for index, output in zip(members, outputs, strict=True):
            if not regions and (row := seen.silent_rows[index]) is not None:
                yield _gap(controller, [output], row, None)
        if not is_complete:
            unfinished += [output.name for output in outputs]
    if unfinished:
        message = f"the search for gaps stopped early, so {listed([*map(spell, unfinished)])} may have more"
        yield Finding("unchecked", message, {"outputs": unfinished})


def _holes(coverage: Coverage, drivers: Sequence[int], budget: int) -> tuple[Holes, int]:
    boxes = [box for rule in drivers for box in coverage.boxes[rule]]
    return Holes(coverage.axes, boxes, budget), len(boxes)


def _regions(coverage: Coverage, drivers: Sequence[int], budget: int) -> tuple[list[Region], bool]:
    """The gaps, each as large as a box can be, and whether they are all."""
    holes, count = _holes(coverage, drivers, budget)
    regions: list[Region] = []
    try:
        point = None if holes.one_table_covers() else holes.find({})
        while point is not None and len(regions) < MAX_GAPS:
            regions.append(holes.grow(point, count))
            holes.fill(regions[-1])
            point = holes.find({})
    except BudgetSpentError:
        return regions, False
    return regions, point is None


def _size(axes: Sequence[Axis], region: Region) -> tuple[int, float]:
    """Its dimensions, then its measure in those."""
    stretches = [(Stretch.of(axis, *ends), axis.variable.span) for axis, ends in zip(axes, region, strict=True)]
    shares = [(stretch.high - stretch.low) / span for stretch, span in stretches if stretch.high > stretch.low]
    return len(shares), math.prod(shares)


def _gap(controller: Controller, outputs: list[Output], row: list[float], bounds: list[Stretch] | None) -> Finding:
    example = {variable.name: value for variable, value in zip(controller.inputs, row, strict=True)}
    whose = "" if len(outputs) == len(controller.outputs) else f" for {listed([spell(each.name) for each in outputs])}"
    place = "in places" if bounds is None else f"where {listed(bounds)}" if bounds else "anywhere"
    words = [f"{spell(name)}={_exact(value)}" for name, value in example.items()]
    if len(words) > MAX_NAMED_INPUTS:
        named = [controller.input_index[stretch.name] for stretch in bounds or ()] or range(len(words))
        words = [*(words[index] for index in named[:MAX_NAMED_INPUTS]), "..."]
    gives = [
        f"{spell(each.name)} keeps its last value" if each.hold else f"{spell(each.name)} is {each.resting_value:g}"
        for each in outputs
    ]
    details = {
        "region": None if bounds is None else [vars(stretch) for stretch in bounds],
        "example": example,
        "outputs": {output.name: None if output.hold else output.resting_value for output in outputs},
    }
    return Finding("gap", f"no rule fires{whose} {place}; at {' '.join(words)}, {listed(gives)}", details)


def opens_gap(before: Controller, after: Controller) -> bool:
    """Whether `after` may be silent somewhere that `before` fires. They have the same inputs and outputs."""
    axes = shared_axes(before, after)
    old, new = Coverage(before, axes), Coverage(after, axes)
    try:
        for old_drivers, new_drivers in set(zip(old.drivers, new.drivers, strict=True)):
            holes, _ = _holes(new, new_drivers, BUDGET)
            if holes.one_table_covers() or holes.find({}) is None:
                continue
            if any(holes.find(box) is not None for rule in old_drivers for box in old.boxes[rule]):
                return True
    except BudgetSpentError:
        return True
    return False
