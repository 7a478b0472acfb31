"""One call for each row of counts, on one simulated chip."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fuzzyforge.codegen.profiling.firmware import DoesNotFitError, Firmware, link_firmware
from fuzzyforge.codegen.profiling.simulators import simulator_program
from fuzzyforge.codegen.profiling.targets import TARGETS, Target
from fuzzyforge.tuner.arrays import Ints
from fuzzyforge.tuner.errors import CheckFailedError

_FORMATS = {"int16_t": "<i2", "uint16_t": "<u2", "int32_t": "<i4"}
# The exit code with which a driver reports that the stack ran into the variables.
_STACK_OVERFLOW = 3


@dataclass(frozen=True)
class Measurement:
    target: Target
    # For each row, in `target.unit`, from the function's first instruction through its return.
    costs: Ints
    outputs: Ints
    flags: Ints
    # Bytes. Flash and static RAM are the growth over a program whose function is empty, so helpers count.
    flash: int
    static_ram: int
    # The deepest that any row went, with the return address where a call pushes one.
    stack: int

    @property
    def mean(self) -> float:
        return float(self.costs.mean())

    @property
    def worst(self) -> int:
        return int(self.costs.max())


def profile_code(
    directory: Path, name: str, counts: Ints, target: str, function: Literal["eval", "step"] = "eval"
) -> Measurement:
    """Calls `NAME_eval` of the C in `directory` on each row of `counts`, which has a column for each input.

    The outputs start at zero and stay from row to row, as a caller's would. For "step" the columns are the set point
    and the measurement, and the loop is reset with the first row's measurement and an output of zero.
    """
    chip = TARGETS[target]
    description = json.loads((directory / f"{name}.json").read_text("utf-8"))
    inputs, outputs, definitions = description["inputs"], description["outputs"], [f"-DPROFILE_NAME={name}_"]
    if function == "step":
        sensor, actuator = description["loop"]["sensor"], description["loop"]["actuator"]
        inputs, outputs = [sensor, sensor], [actuator]
        definitions += [f"-DPROFILE_SENSOR={sensor['c_type']}", f"-DPROFILE_ACTUATOR={actuator['c_type']}"]
    driver = [*definitions, "-include", str(directory.resolve() / f"{name}.h")]
    rows = np.zeros(len(counts), _struct(chip, inputs))
    for field, column in zip(rows.dtype.names or (), np.asarray(counts).T, strict=True):
        rows[field] = column

    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        stubs = [f"-Wl,--defsym={name}_{word}=profile_nothing" for word in (function, "reset")]
        empty = link_firmware(chip, [*driver, *stubs], scratch / "empty.elf")
        firmware = link_firmware(chip, [*driver, str(directory.resolve() / f"{name}.c")], scratch / "controller.elf")
        _check_fit(chip, firmware)
        records = _simulate(chip, firmware, f"{name}_{function}", rows, _struct(chip, outputs), scratch)
    return Measurement(
        chip,
        costs=records["cost"].astype(np.int64),
        outputs=np.column_stack([records["out"][str(at)] for at in range(len(outputs))]).astype(np.int64),
        flags=records["flags"].astype(np.int64),
        flash=firmware.flash - empty.flash,
        static_ram=firmware.static_ram - empty.static_ram,
        stack=int(records["stack"].max()),
    )


def _struct(chip: Target, fields: list[dict[str, str]]) -> np.dtype[np.void]:
    """The fields as the chip's compiler lays them out. AVR pads nothing."""
    members = [(str(at), _FORMATS[field["c_type"]]) for at, field in enumerate(fields)]
    return np.dtype(members, align=chip.simulator != "simavr")


def _check_fit(chip: Target, firmware: Firmware) -> None:
    for memory, needed, present in (("flash", firmware.flash, chip.flash), ("RAM", firmware.static_ram, chip.ram)):
        if needed > present:
            raise DoesNotFitError(
                f"the controller does not fit the {chip.name}: the smallest program that calls it needs "
                f"{needed:,} B of {memory}, and there are {present:,} B"
            )


def _simulate(
    chip: Target, firmware: Firmware, function: str, rows: NDArray[Any], output: np.dtype[np.void], scratch: Path
) -> NDArray[Any]:
    """The arguments and the records are those of drivers/rows.h."""
    image = scratch / "image.bin"
    image.write_bytes(firmware.image)
    symbols = ("main", "profile_exchange", function, "profile_in", "profile_out", "profile_flags", "_end")
    numbers = [*(firmware.addresses[symbol] for symbol in symbols), rows.itemsize, output.itemsize]
    command = [str(simulator_program(chip.simulator)), chip.name, str(image), *map(str, numbers)]
    done = subprocess.run(command, input=rows.tobytes(), capture_output=True)
    if done.returncode == _STACK_OVERFLOW:
        raise DoesNotFitError(f"the controller does not fit the {chip.name}: its stack outgrows {chip.ram:,} B of RAM")
    record = np.dtype([("cost", "=u4"), ("stack", "=u4"), ("flags", "u1"), ("out", output)])
    if done.returncode:
        row = rows[min(len(done.stdout) // record.itemsize, len(rows) - 1)].tolist()
        cause = done.stderr.decode(errors="replace").strip()
        raise CheckFailedError(f"{function} failed on the {chip.name} for the counts {list(row)}: {cause}")
    return np.frombuffer(done.stdout, record)
