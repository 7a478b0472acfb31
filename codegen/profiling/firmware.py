"""Cross-compiles a controller into a small program that a simulator can drive."""

import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fuzzyforge.codegen.profiling.targets import DRIVERS, Target
from fuzzyforge.tuner.errors import CheckFailedError, MissingToolError

INSTALL_EXTRA = "install fuzzyforge's `profile` extra, or: pip install pyelftools unicorn"
_FLAGS = ("-std=gnu11", "-Os", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")
_SHF_WRITE, _SHF_ALLOC = 1, 2


class DoesNotFitError(CheckFailedError):
    """The program needs more flash or RAM than the chip has."""


@dataclass(frozen=True)
class Firmware:
    # Memory from its first byte, as a programmer would write it.
    image: bytes
    addresses: dict[str, int]
    flash: int
    static_ram: int


def link_firmware(target: Target, arguments: Sequence[str], elf: Path) -> Firmware:
    """The driver, with the sources and definitions in `arguments`."""
    if not shutil.which(target.compiler):
        raise MissingToolError(f"{target.name} needs {target.compiler}. On Debian: apt install {target.packages}")
    command = [target.compiler, *target.compile_flags, *_FLAGS, str(DRIVERS / "firmware.c"), *arguments]
    done = subprocess.run([*command, *target.link_flags, "-o", str(elf)], capture_output=True, text=True)
    if done.returncode == 0:
        return _read_firmware(elf)
    if any(sign in done.stderr for sign in ("is too large", "will not fit", "relocation truncated")):
        raise DoesNotFitError(f"the controller does not fit the {target.name}'s {target.flash:,} B of flash")
    raise CheckFailedError(f"the C does not compile for {target.name}:\n{done.stderr.strip()}")


def _read_firmware(path: Path) -> Firmware:
    try:
        from elftools.elf.elffile import ELFFile
        from elftools.elf.sections import SymbolTableSection
    except ImportError:
        raise MissingToolError(f"profiling needs pyelftools: {INSTALL_EXTRA}") from None

    with path.open("rb") as file:
        elf = ELFFile(file)
        table = elf.get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        addresses = {symbol.name: symbol["st_value"] for symbol in table.iter_symbols()}
        parts = sorted((each["p_paddr"], each.data()) for each in elf.iter_segments("PT_LOAD") if each["p_filesz"])
        sections = [section.header for section in elf.iter_sections() if section["sh_flags"] & _SHF_ALLOC]
    image = b""
    for address, data in parts:
        image = image.ljust(address - parts[0][0], b"\0") + data
    return Firmware(
        image,
        addresses,
        flash=sum(each["sh_size"] for each in sections if each["sh_type"] != "SHT_NOBITS"),
        static_ram=sum(each["sh_size"] for each in sections if each["sh_flags"] & _SHF_WRITE),
    )
