"""Builds the programs that run firmware. Both simulators are GPL, so each stays in a process of its own."""

import hashlib
import os
import subprocess
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from fuzzyforge.codegen.profiling.firmware import INSTALL_EXTRA
from fuzzyforge.codegen.profiling.targets import DRIVERS
from fuzzyforge.codegen.verification.compiler import find_compiler
from fuzzyforge.tuner.errors import MissingToolError

_INSTALL = {
    "simavr": "On Debian: apt install gcc libsimavr-dev libelf-dev",
    "unicorn": f"Install a C compiler, and {INSTALL_EXTRA}",
}


def simulator_program(simulator: str) -> Path:
    """Compiled on first use, and kept in the user's cache."""
    source = DRIVERS / f"run_{simulator}.c"
    libraries = ["-lsimavr"] if simulator == "simavr" else _unicorn_flags()
    recipe = source.read_bytes() + (DRIVERS / "rows.h").read_bytes() + repr(libraries).encode()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fuzzyforge"
    program = cache / f"{simulator}-{hashlib.sha256(recipe).hexdigest()[:16]}"
    if not program.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache) as scratch:
            built = Path(scratch) / "program"
            _compile(simulator, ["-O2", str(source), "-o", str(built), *libraries])
            built.replace(program)
    return program


def _compile(simulator: str, arguments: list[str]) -> None:
    try:
        subprocess.run([*find_compiler(), *arguments], capture_output=True, check=True)
    except subprocess.CalledProcessError as error:
        raise MissingToolError(f"cannot build the driver for {simulator}. {_INSTALL[simulator]}") from error


def _unicorn_flags() -> list[str]:
    """Unicorn's wheel carries its C library and headers."""
    spec = find_spec("unicorn")
    if spec is None or spec.origin is None:
        raise MissingToolError(f"this target needs unicorn: {INSTALL_EXTRA}")
    package = Path(spec.origin).parent
    shared = sorted(str(path) for path in package.glob("lib/libunicorn*") if path.suffix != ".a")
    return [f"-I{package / 'include'}", *shared[:1], f"-Wl,-rpath,{package / 'lib'}"]
