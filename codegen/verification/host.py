"""Compiles the C in a folder, and runs it in a process of its own."""

import mmap
import shutil
import signal
import subprocess
import sys
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from os import PathLike
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fuzzyforge.codegen.render import render_template
from fuzzyforge.codegen.verification import worker
from fuzzyforge.codegen.verification.compiler import LIBRARY_SUFFIX, build_library, check_compiler
from fuzzyforge.codegen.verification.description import Description, read_description
from fuzzyforge.tuner.arrays import Flags, Floats, Ints
from fuzzyforge.tuner.errors import CheckFailedError, InputError

CAPACITY = 1 << 15
STEP_COLUMNS = 4


class CrashError(CheckFailedError):
    """The C crashed or hung. `counts` is the input that it was given."""

    def __init__(self, what: str, counts: tuple[int, ...] = ()) -> None:
        super().__init__(what, counts)
        self.what, self.counts = what, counts

    def __str__(self) -> str:
        return f"on the counts {', '.join(map(str, self.counts))} {self.what}" if self.counts else self.what


class Header(NamedTuple):
    """What the compiler made of NAME.h: each input's and output's offset, bytes and reading of -1, and the macros."""

    places: list[float]
    sizes: list[float]
    minus_ones: list[float]
    macros: dict[str, float]


class Replay(NamedTuple):
    """By step: NAME_step's output and flags, and the `in` and `out` that it left in its state."""

    outputs: Ints
    flags: Flags
    state_in: Ints
    state_out: Ints


class Compiled:
    """A built library, ready to run. `cffi` can also open `library` directly, for C that is trusted."""

    def __init__(self, description: Description, library: Path, cleanup: ExitStack | None = None) -> None:
        self.description, self.library = description, library
        cleanup = cleanup or ExitStack()
        self._close = weakref.finalize(self, cleanup.close)
        folder = Path(mkdtemp(dir=library.parent))
        self._log, shared = folder / "log", folder / "memory"
        width = STEP_COLUMNS + len(description.inputs) + len(description.outputs)
        with shared.open("w+b") as file, self._log.open("wb") as log:
            # Real bytes, so that a full disk is an error here and not a signal later.
            file.write(bytes(4 * (worker.HEAD_CELLS + width * CAPACITY)))
            file.flush()
            self._memory = np.frombuffer(mmap.mmap(file.fileno(), 0), np.int32)
            command = [sys.executable, "-P", worker.__file__, str(library), str(shared)]
            self._worker = subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        cleanup.enter_context(self._worker)
        cleanup.callback(self._worker.kill)
        self._columns = self._memory[worker.HEAD_CELLS :].reshape(width, CAPACITY)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def run(self, counts: ArrayLike, presets: ArrayLike = 0, carry: bool = False) -> tuple[Ints, Flags]:
        """From (row, input) counts to (row, output) counts and each row's flags.

        `*out` holds `presets` before each call. With `carry` it does so only before the first.
        """
        inputs = np.asarray(counts).reshape(-1, len(self.description.inputs))
        outputs = np.empty((len(inputs), len(self.description.outputs)), np.int64, order="F")
        outputs[:] = presets
        flags = np.zeros(len(inputs), np.uint8)
        self._exchange("rows", flags, outputs, inputs, carry)
        return outputs, flags

    def replay(
        self, steps: ArrayLike, resets: ArrayLike, starts: ArrayLike, readings: ArrayLike | None = None
    ) -> Replay:
        """Calls NAME_step on each (set-point, measurement).

        Where `resets` is true, NAME_reset comes first, with that step's values of `readings` and `starts`. The readings
        are by default the steps' own measurements.
        """
        inputs, inner = np.asarray(steps), len(self.description.inputs)
        outputs = np.zeros((len(inputs), 1 + inner + len(self.description.outputs)), np.int64)
        flags = np.empty(len(inputs), np.uint8)
        outputs[:, 0], flags[:] = starts, resets
        outputs[:, 1] = inputs[:, 1] if readings is None else readings
        self._exchange("steps", flags, outputs, inputs, carry=False)
        return Replay(outputs[:, 0], flags, outputs[:, 1 : 1 + inner], outputs[:, 1 + inner :])

    def header(self) -> Header:
        fields, macros = len(self.description.inputs) + len(self.description.outputs), self.description.macros
        cells: Floats = self._columns[0].view(np.float64)[: 3 * fields + len(macros)]
        cells[:] = np.nan
        self._call("facts")
        places, sizes, minus_ones = cells[: 3 * fields].reshape(fields, 3).T.tolist()
        values = zip(macros, cells[3 * fields :].tolist(), strict=True)
        return Header(places, sizes, minus_ones, {macro: value for macro, value in values if not np.isnan(value)})

    def _exchange(self, function: str, flags: Flags, outputs: Ints, inputs: NDArray[np.generic], carry: bool) -> None:
        first_input = 1 + outputs.shape[1]
        for start in range(0, len(flags), CAPACITY):
            part = slice(start, start + CAPACITY)
            if carry and start:
                outputs[start] = outputs[start - 1]
            block = self._columns[: first_input + inputs.shape[1], : len(flags[part])]
            block[0], block[1:first_input], block[first_input:] = flags[part], outputs[part].T, inputs[part].T
            self._memory[[worker.ROWS, worker.CARRY]] = block.shape[1], carry
            self._call(function, inputs[part])
            flags[part], outputs[part] = block[0], block[1:first_input].T

    def _call(self, function: str, inputs: NDArray[np.generic] | None = None) -> None:
        assert self._worker.stdin and self._worker.stdout
        self._memory[worker.CURRENT_ROW] = 0
        with suppress(OSError):
            self._worker.stdin.write(f"{function}\n".encode())
        if not self._worker.stdout.read(1):
            counts = () if inputs is None else tuple(inputs[self._memory[worker.CURRENT_ROW]].tolist())
            raise CrashError(self._cause_of_death(), counts)

    def _cause_of_death(self) -> str:
        code = self._worker.wait()
        if code == worker.HUNG:
            return "the C hung"
        last_words = "".join(f"\n{line}" for line in self._log.read_text(errors="replace").splitlines()[-5:])
        if code == worker.UNLOADABLE:
            return f"the C does not link:{last_words}"
        return f"the C crashed ({signal.strsignal(-code) if code < 0 else f'exit code {code}'}){last_words}"


def compile_controller(directory: str | PathLike[str], name: str, flags: Sequence[str] = ()) -> Compiled:
    """Builds NAME.c as it stands, with the folder's other C files if it needs them. `flags` go to the compiler."""
    folder = Path(directory)
    description = read_description(folder, name)
    header, own, every = folder / f"{name}.h", folder / f"{name}.c", sorted(folder.glob("*.c"))
    if not header.is_file() or not every:
        raise InputError(f"there is no {own.name if header.is_file() else header.name} here", folder)
    try:
        return _build(description, header, [own] if own in every else every, flags)
    except CrashError:
        # The other files may be firmware that builds only for its chip, so they come second.
        if len(every) > 1:
            with suppress(CheckFailedError):
                return _build(description, header, every, flags)
        check_compiler()
        raise


def _build(description: Description, header: Path, sources: list[Path], flags: Sequence[str]) -> Compiled:
    with ExitStack() as cleanup:
        folder = Path(mkdtemp(prefix="fuzzyforge-"))
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        driver, library = folder / "driver.c", folder / f"controller{LIBRARY_SUFFIX}"
        layout = {"header": header.name, "head": worker.HEAD_CELLS, "capacity": CAPACITY, "macros": description.macros}
        driver.write_text(render_template("verify_driver.c.j2", **vars(description), **layout), "utf-8")
        build_library([driver, *sources], library, ["-iquote", str(header.parent.absolute()), *flags])
        compiled = Compiled(description, library, cleanup.pop_all())
    # Asking for anything shows whether it links.
    compiled.header()
    return compiled
