"""`report`: one HTML page about a controller and its C."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fuzzyforge.adjustments import Ranges, Raws, adjusted
from fuzzyforge.api.generate import Verified, verified_files
from fuzzyforge.api.profile import Profile, profile_verified
from fuzzyforge.codegen.interface import DEFAULT_TOLERANCE, plan_interface
from fuzzyforge.codegen.profiling import TARGETS, DoesNotFitError
from fuzzyforge.codegen.verification import Rows, Verdict
from fuzzyforge.files import StrPath, check_writable, write_file
from fuzzyforge.reporting import Evidence, render_report
from fuzzyforge.sources import ControllerSource, TableSource, controller_rows, load_controller
from fuzzyforge.tuner.errors import InputError, MissingToolError
from fuzzyforge.tuner.findings import Finding, findings

if TYPE_CHECKING:
    from fuzzyforge.tuner.loop.performance import Response
    from fuzzyforge.tuner.loop.plant_source import PlantSource


@dataclass(frozen=True)
class Report:
    file: Path
    verdict: Verdict
    findings: tuple[Finding, ...]
    # For each target whose tools are installed.
    costs: tuple[Profile, ...]
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return all(cost.passed for cost in self.costs)

    def as_json(self) -> dict[str, object]:
        return {
            "file": str(self.file),
            "passed": self.passed,
            "verification": self.verdict.as_json(),
            "findings": [finding.as_json() for finding in self.findings],
            "costs": [cost.as_json() for cost in self.costs],
            "notes": self.notes,
        }


def report(
    controller: ControllerSource,
    output: StrPath = ".",
    *,
    table: TableSource | None = None,
    plant: "PlantSource | None" = None,
    before: ControllerSource | None = None,
    name: str | None = None,
    ranges: Ranges | None = None,
    raw: Raws | None = None,
    exact_centroid: bool = False,
    tolerance: float = DEFAULT_TOLERANCE,
    seed: int = 0,
) -> Report:
    """Writes the page to the file `output`, or to NAME.html in it if it is a folder or has no suffix.

    `table` adds the data and the fit, `plant` step responses, and `before` an earlier controller's terms.
    The C is what `generate` would write, given the same options.
    """
    if seed < 0:
        raise InputError(f"--seed cannot be negative, and is {seed}")
    notes: list[str] = []
    model = adjusted(load_controller(controller, notes), ranges, raw, exact_centroid)
    path = Path(output)
    if path.is_dir() or not path.suffix:
        path /= f"{plan_interface(model, name).name}.html"
    elif path.suffix.lower() not in (".html", ".htm"):
        raise InputError("the page's name must end in .html", path)
    check_writable([path])
    earlier = None if before is None else load_controller(before, [])
    rows = None if table is None else Rows(*controller_rows(model, table, notes))
    found = tuple(findings(model))
    with verified_files(model, name, tolerance, rows) as verified:
        responses = () if plant is None else _responses(verified, plant, seed, notes)
        costs = _costs(verified, seed, notes)
        evidence = Evidence(
            verified=verified, findings=found, before=earlier, rows=rows, responses=responses, costs=costs, notes=notes
        )
        page = render_report(evidence)
    return Report(write_file(path, page), verified.verdict, found, costs, tuple(notes))


def _costs(verified: Verified, seed: int, notes: list[str]) -> tuple[Profile, ...]:
    costs = []
    for target in TARGETS:
        try:
            costs.append(profile_verified(verified, target, seed=seed, notes=[]))
        except (MissingToolError, DoesNotFitError) as error:
            notes.append(f"no cost for {target}: {error}")
    return tuple(costs)


def _responses(verified: Verified, source: "PlantSource", seed: int, notes: list[str]) -> tuple["Response", ...]:
    from fuzzyforge.api.plant_compiled import CompiledLoop
    from fuzzyforge.tuner.evaluator.law import float_law
    from fuzzyforge.tuner.loop.performance import Examination
    from fuzzyforge.tuner.loop.plant import Plant
    from fuzzyforge.tuner.loop.plant_file import read_plant
    from fuzzyforge.tuner.loop.plant_source import plant_settings

    controller = verified.plan.controller
    if controller.loop is None:
        raise InputError("this controller has no loop to run a plant in; `tune --plant FILE --from` gives it one")
    plant = read_plant(plant_settings(source, notes))
    if not isinstance(plant, Plant):
        raise InputError("this plant has only a cost function, which gives no step response to draw")
    if plant.sample_time != controller.loop.sample_time:
        times = f"{controller.loop.sample_time:g} s, and the plant's is {plant.sample_time:g} s"
        raise InputError(f"the controller's sample time is {times}")
    examination = Examination(plant, np.random.default_rng(seed))
    if broken := examination.performance("C", lambda: CompiledLoop(verified)).broken_limits:
        notes.append(f"on this plant the C breaks {len(broken)} limits, the first of them: {broken[0]}")
    examination.performance("float", lambda: float_law(controller))
    return examination.responses()
