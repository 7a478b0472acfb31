"""`verify`: compiles the C that is in a folder, as it stands, and compares it with the controller."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fuzzyforge.adjustments import Ranges, Raws, adjusted
from fuzzyforge.codegen.fingerprint import fingerprint
from fuzzyforge.codegen.interface import DEFAULT_TOLERANCE
from fuzzyforge.codegen.names import c_prefix
from fuzzyforge.codegen.verification import Effort, Progress, Rows, Verdict, verify_code
from fuzzyforge.codegen.verification.description import read_description
from fuzzyforge.codegen.verification.junit import junit_xml
from fuzzyforge.files import StrPath, check_writable, write_file
from fuzzyforge.sources import Columns, ControllerSource, TableSource, controller_rows, load_controller
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model import Controller

# Two 12-bit sensors.
EXHAUSTIVE_BY_DEFAULT = 2**24


@dataclass(frozen=True)
class Verification:
    verdict: Verdict
    notes: tuple[str, ...]

    @property
    def passed(self) -> bool:
        return self.verdict.passed

    def __bool__(self) -> bool:
        """So that `assert verify(...)` can fail."""
        return self.passed

    def as_json(self) -> dict[str, object]:
        return {"name": self.verdict.interface.name, **self.verdict.as_json(), "notes": self.notes}


def verify(
    controller: ControllerSource,
    code: StrPath,
    *,
    name: str | None = None,
    ranges: Ranges | None = None,
    raw: Raws | None = None,
    exact_centroid: bool = False,
    tolerance: float = DEFAULT_TOLERANCE,
    table: TableSource | None = None,
    inputs: Columns = None,
    outputs: Columns = None,
    exhaustive: bool | None = None,
    junit: StrPath | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Checks the C in the folder `code`. A failed check does not raise: see `passed`.

    Every input inside the ranges is tried when there are at most 2^24. `exhaustive=True` goes further, and False
    keeps to the sweep. The rows of `table` are checked too. `junit` names a JUnit XML file to write.
    """
    notes: list[str] = []
    model = adjusted(load_controller(controller, notes), ranges, raw, exact_centroid)
    rows = None if table is None else Rows(*controller_rows(model, table, notes, inputs, outputs))
    if junit is not None and Path(junit).suffix in (".c", ".h", ".json", ".toml"):
        raise InputError("the JUnit file would take the place of a controller or its C; end its name in .xml", junit)
    check_writable([] if junit is None else [junit])
    limit = {None: EXHAUSTIVE_BY_DEFAULT, True: None, False: 0}[exhaustive]
    effort = Effort(exhaustive_up_to=limit, progress=progress)
    verdict = verify_code(model, code, _stem(model, Path(code), name), tolerance=tolerance, rows=rows, effort=effort)
    if junit is not None:
        write_file(junit, junit_xml(verdict))
    return Verification(verdict, tuple(notes))


def _stem(controller: Controller, folder: Path, name: str | None) -> str:
    """The name as given or as `generate` spells it; failing that, the one C in the folder that can be meant."""
    usual = c_prefix(name or controller.name)
    present = [path.stem for path in sorted(folder.glob("*.json")) if path.with_suffix(".h").is_file()]
    if name in present:
        return str(name)
    if name or usual in present:
        return usual
    if len(present) > 1:
        meaning = fingerprint(controller)
        present = [stem for stem in present if _fingerprint_of(folder, stem) == meaning]
    return present[0] if len(present) == 1 else usual


def _fingerprint_of(folder: Path, stem: str) -> str | None:
    with suppress(InputError):
        return read_description(folder, stem).fingerprint
    return None
