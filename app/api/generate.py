"""`generate`: a controller's C, written only once it has been verified."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from fuzzyforge.adjustments import Ranges, Raws
from fuzzyforge.code_options import RECORD_KEY, CodeOptions
from fuzzyforge.codegen.dropin import layout_files, self_test_path
from fuzzyforge.codegen.guard import outside
from fuzzyforge.codegen.interface import DEFAULT_TOLERANCE, Interface
from fuzzyforge.codegen.plan import Plan, plans
from fuzzyforge.codegen.render import description, description_text, render
from fuzzyforge.codegen.verification import Rows, Verdict, check_tolerance, verify_compiled
from fuzzyforge.codegen.verification.description import interface_changes, parse_description, read_description
from fuzzyforge.codegen.verification.host import Compiled, compile_controller
from fuzzyforge.files import StrPath, check_writable, write_files
from fuzzyforge.sources import ControllerSource, TableSource, controller_rows, listed, load_controller
from fuzzyforge.tuner.errors import CheckFailedError
from fuzzyforge.tuner.findings import Finding, findings
from fuzzyforge.tuner.model import Controller


@dataclass(frozen=True)
class Verified:
    plan: Plan
    # File names and their text.
    files: Mapping[str, str]
    verdict: Verdict
    compiled: Compiled


@dataclass(frozen=True)
class Generated:
    plan: Plan
    verdict: Verdict
    findings: tuple[Finding, ...]
    files: tuple[Path, ...]
    notes: tuple[str, ...]

    @property
    def controller(self) -> Controller:
        return self.plan.controller

    @property
    def interface(self) -> Interface:
        return self.plan.interface

    @property
    def kernel(self) -> str:
        return self.plan.kernel.summary

    def as_json(self) -> dict[str, object]:
        return {
            **description(self.plan),
            "kernel": self.kernel,
            "verification": self.verdict.as_json(),
            "findings": [finding.as_json() for finding in self.findings],
            "files": [str(path) for path in self.files],
            "notes": self.notes,
        }


def generate(
    controller: ControllerSource,
    output: StrPath,
    *,
    name: str | None = None,
    ranges: Ranges | None = None,
    raw: Raws | None = None,
    exact_centroid: bool = False,
    tolerance: float = DEFAULT_TOLERANCE,
    table: TableSource | None = None,
    layouts: Collection[str] = (),
    new_interface: bool = False,
) -> Generated:
    """Writes the controller's C into the folder `output`. On a failed check it raises, and writes nothing.

    `tolerance` is a share of each output's span. The rows of `table` are checked too. `layouts` may hold "arduino",
    "cmake" and "self-test". Without `new_interface`, C with another interface is not written over.
    """
    notes: list[str] = []
    given, options = load_controller(controller, notes), CodeOptions(ranges or {}, raw or {}, exact_centroid, tolerance)
    model = options.applied_to(given)
    rows = None if table is None else Rows(*controller_rows(model, table, notes))
    with verified_files(model, name, tolerance, rows) as verified:
        texts = texts_to_write(verified, Path(output), layouts, new_interface, options)
    found = tuple(findings(model))
    notes += [*blind_spots(verified.plan), *options_to_repeat(options, given)]
    return Generated(verified.plan, verified.verdict, found, write_files(texts), tuple(notes))


def blind_spots(plan: Plan) -> Iterator[str]:
    """The inputs whose C type cannot hold a reading beyond a valid bound."""
    for field in plan.interface.inputs:
        if field.valid and len(outside(field, *field.valid)) < 2:
            yield f'no count of "{field.name}" lies beyond one of its valid bounds, so that fault cannot show'


def options_to_repeat(options: CodeOptions, controller: Controller) -> Iterator[str]:
    if words := options.needed_by_verify(controller).words():
        yield f"to verify this C later, repeat {' '.join(words)}"


@contextmanager
def verified_files(
    controller: Controller, name: str | None = None, tolerance: float = DEFAULT_TOLERANCE, rows: Rows | None = None
) -> Iterator[Verified]:
    """The fastest plan that passes. Its compiled C can be run until the block ends."""
    check_tolerance(tolerance)
    with ExitStack() as running:
        best, failure = None, ""
        for plan in plans(controller, name, tolerance):
            files = render(plan)
            compiled = running.enter_context(_compiled(files, plan.interface.name))
            verdict = verify_compiled(controller, compiled, tolerance=tolerance, rows=rows)
            failure = verdict.failure
            if verdict.passed:
                best = Verified(plan, files, verdict, compiled)
                # A sweep can miss the very worst input, so a kernel that comes close gives way to a wider one.
                if verdict.coverage != "sweep" or verdict.tolerance_used <= 1 - plan.kernel.headroom:
                    break
        if best is None:
            raise CheckFailedError(f"{failure}\nEven the widest arithmetic fails this check, so nothing was written.")
        yield best


def _compiled(files: Mapping[str, str], name: str) -> Compiled:
    with TemporaryDirectory(prefix="fuzzyforge-") as folder:
        for file_name, text in files.items():
            Path(folder, file_name).write_bytes(text.encode())
        return compile_controller(folder, name)


def texts_to_write(
    verified: Verified, folder: Path, layouts: Collection[str], new_interface: bool, options: CodeOptions
) -> dict[Path, str]:
    name = verified.plan.interface.name
    # A self-test from before would hold the old controller's answers.
    wanted = (*listed(layouts), *["self-test"] * (folder / self_test_path(name)).exists())
    files = {**verified.files, **layout_files(verified.plan, wanted, verified.compiled)}
    listing = folder / f"{name}.json"
    if stated := options.keywords():
        files[listing.name] = description_text(verified.plan, **{RECORD_KEY: stated})
    if listing.is_file() and not new_interface:
        _guard_interface(folder, name, files[listing.name])
    texts = {folder / relative: text for relative, text in files.items()}
    check_writable(texts)
    return texts


def _guard_interface(folder: Path, name: str, new_listing: str) -> None:
    path = folder / f"{name}.json"
    changes = interface_changes(read_description(folder, name), parse_description(new_listing, path))
    if lines := "".join(f"\n  {change}" for change in changes):
        raise CheckFailedError(
            f"{path}: the interface would change, which breaks firmware written for it:{lines}\n"
            "Nothing was written. To keep it, give the same --raw and --range as before, or tune --from the old "
            "controller. To accept the change, pass --new-interface."
        )
