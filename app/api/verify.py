"""`verify`: compiles the C that is in a folder, as it stands, and compares it with the controller."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from fuzzyforge.adjustments import Ranges, Raws
from fuzzyforge.code_options import CodeOptions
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
    given, options = load_controller(controller, notes), CodeOptions(ranges or {}, raw or {}, exact_centroid, tolerance)
    model = options.applied_to(given)
    rows = None if table is None else Rows(*controller_rows(model, table, notes, inputs, outputs))
    if junit is not None and Path(junit).suffix in (".c", ".h", ".json", ".toml"):
        raise InputError("the JUnit file would take the place of a controller or its C; end its name in .xml", junit)
    check_writable([] if junit is None else [junit])
    limit = {None: EXHAUSTIVE_BY_DEFAULT, True: None, False: 0}[exhaustive]
    effort = Effort(exhaustive_up_to=limit, progress=progress)
    stem = _stem(given, model, Path(code), name)
    verdict = verify_code(model, code, stem, tolerance=tolerance, rows=rows, effort=effort)
    if not verdict.passed and not verdict.checks["builds"]:
        # A second opinion is not worth the hours that --exhaustive may take.
        usual = Effort(exhaustive_up_to=EXHAUSTIVE_BY_DEFAULT if limit is None else limit)

        def passes_with(other: CodeOptions) -> bool:
            changed = other.applied_to(given)
            return verify_code(changed, code, stem, tolerance=other.tolerance, rows=rows, effort=usual).passed

        recorded = CodeOptions.recorded(read_description(Path(code), stem), given)
        if recorded and (problem := _options_problem(stem, options, recorded, passes_with)):
            verdict = replace(verdict, checks={"options": problem, **verdict.checks})
    if junit is not None:
        write_file(junit, junit_xml(verdict))
    return Verification(verdict, tuple(notes))


def _options_problem(
    stem: str, given: CodeOptions, recorded: CodeOptions, passes_with: Callable[[CodeOptions], bool]
) -> str | None:
    """What to change on the command line. Options are blamed only once the C has been seen to pass with them."""
    # Advice only ever loosens the tolerance as far as a record states, and a tighter one would mend nothing.
    if recorded.tolerance <= max(given.tolerance, DEFAULT_TOLERANCE):
        recorded = replace(recorded, tolerance=given.tolerance)
    missing = " ".join(word for word in recorded.words() if word not in given.words())
    extra = " ".join(word for word in given.words() if word not in recorded.words())
    if not missing and not extra:
        return None
    if not passes_with(recorded):
        return f"{stem}.c was generated with {missing}, but it fails with that too" if missing else None
    change = " and ".join(f"{verb} {words}" for verb, words in (("add", missing), ("leave out", extra)) if words)
    keywords = ", ".join(f"{key}={value!r}" for key, value in recorded.keywords().items())
    return (
        f"{stem}.c was generated with other options than verify was given, and passes with those. "
        f"If they are what you mean, {change}" + f"\n  from Python: {keywords}" * bool(missing)
    )


def _stem(given: Controller, controller: Controller, folder: Path, name: str | None) -> str:
    """The name as given or as `generate` spells it; failing that, the one C in the folder that can be meant."""
    usual = c_prefix(name or controller.name)
    present = [path.stem for path in sorted(folder.glob("*.json")) if path.with_suffix(".h").is_file()]
    if name in present:
        return str(name)
    if name or usual in present:
        return usual
    if len(present) > 1:
        meaning = fingerprint(controller)
        exact = [stem for stem in present if _fingerprint_of(folder, stem) == meaning]
        present = exact or [stem for stem in present if _was_made_from(given, folder, stem)]
    return present[0] if len(present) == 1 else usual


def _fingerprint_of(folder: Path, stem: str) -> str | None:
    with suppress(InputError):
        return read_description(folder, stem).fingerprint
    return None


def _was_made_from(controller: Controller, folder: Path, stem: str) -> bool:
    with suppress(InputError):
        description = read_description(folder, stem)
        if options := CodeOptions.recorded(description, controller):
            return description.fingerprint == fingerprint(options.applied_to(controller))
    return False
