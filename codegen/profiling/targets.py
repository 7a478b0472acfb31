"""The chips that can be simulated, and how to compile for each."""

from dataclasses import dataclass
from pathlib import Path

DRIVERS = Path(__file__).with_name("drivers")


@dataclass(frozen=True)
class Target:
    name: str
    compiler: str
    # Debian's packages that hold the compiler.
    packages: str
    compile_flags: tuple[str, ...]
    link_flags: tuple[str, ...]
    simulator: str
    flash: int
    ram: int

    @property
    def unit(self) -> str:
        """Unicorn runs instructions and knows nothing of their timing."""
        return "cycles" if self.simulator == "simavr" else "instructions"


def _core(name: str, compiler: str, packages: str, compile_flags: str, link_flag: str) -> Target:
    """A core is sold with many sizes of memory, so it gets more than a controller is likely to need."""
    link_flags = ("-nostartfiles", link_flag, "-T", str(DRIVERS / "core.ld"), "-lgcc")
    return Target(name, compiler, packages, tuple(compile_flags.split()), link_flags, "unicorn", 8 << 20, 1 << 20)


_ARM = ("arm-none-eabi-gcc", "gcc-arm-none-eabi libnewlib-arm-none-eabi")
_RISCV = ("riscv64-unknown-elf-gcc", "gcc-riscv64-unknown-elf")
# The linker is told of more memory than there is, so that a program that is too large still gets its size.
_AVR_ROOM = "-Wl,--defsym=__TEXT_REGION_LENGTH__=0x400000,--defsym=__DATA_REGION_LENGTH__=0xff00"

TARGETS = {
    target.name: target
    for target in (
        Target("atmega328p", "avr-gcc", "gcc-avr avr-libc", ("-mmcu=atmega328p",), (_AVR_ROOM,), "simavr", 32768, 2048),
        _core("cortex-m0", *_ARM, "-mcpu=cortex-m0 -mthumb -mfloat-abi=soft", "--specs=nano.specs"),
        _core("cortex-m4", *_ARM, "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16", "--specs=nano.specs"),
        _core("rv32imc", *_RISCV, "-march=rv32imc -mabi=ilp32 -ffreestanding", "-nostdlib"),
    )
}
