"""Finds the host's C compiler, and builds shared libraries with it."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from fuzzyforge.tuner.errors import CheckFailedError, MissingToolError

LIBRARY_SUFFIX = ".dll" if sys.platform == "win32" else ".so"
MESSAGE_LINES = 12
_INSTALL = "install gcc or clang (Debian: apt install gcc libc6-dev), or run: pip install 'fuzzyforge[zig]'"


def find_compiler() -> list[str]:
    """The command: CC, else the system's compiler, else the one in the `ziglang` package."""
    try:
        chosen = shlex.split(os.environ.get("CC", ""), posix=os.name == "posix")
    except ValueError as error:
        raise MissingToolError(f"CC is not a command: {error}") from None
    if chosen:
        if not shutil.which(chosen[0]):
            raise MissingToolError(f'CC names "{chosen[0]}", which is not installed; unset CC, or {_INSTALL}')
        return chosen
    if system := next(filter(shutil.which, ("cc", "gcc", "clang")), None):
        return [system]
    if find_spec("ziglang"):
        # Without these, zig first spends a minute building a C library.
        bare = ["-nostdlib", "-ffreestanding"] if sys.platform == "linux" else []
        return [sys.executable, "-m", "ziglang", "cc", *bare]
    raise MissingToolError(f"verifying needs a C compiler: {_INSTALL}")


def build_library(sources: Sequence[Path], library: Path, flags: Sequence[str] = ()) -> None:
    if complaint := _complaint(sources, library, flags):
        check_compiler()
        raise CheckFailedError(f"the C does not compile:\n{complaint}")


def check_compiler() -> None:
    """Tells a compiler that cannot serve, such as a cross-compiler in CC, from C that is at fault."""
    with TemporaryDirectory(prefix="fuzzyforge-") as folder:
        source, library = Path(folder, "probe.c"), Path(folder, f"probe{LIBRARY_SUFFIX}")
        source.write_text("#include <stdint.h>\nint32_t probe(void) { return 0; }\n")
        if complaint := _complaint([source], library, ()) or _load_complaint(library):
            command = shlex.join(find_compiler())
            raise MissingToolError(f'"{command}" cannot build a library for this machine; {_INSTALL}\n{complaint}')


def _complaint(sources: Sequence[Path], library: Path, flags: Sequence[str]) -> str:
    command = [*find_compiler(), "-O2", "-shared", "-fPIC", *flags, "-o", str(library)]
    return _failure([*command, *(str(source.absolute()) for source in sources)])


def _load_complaint(library: Path) -> str:
    script = "import sys, ctypes; sys.tracebacklimit = 0; ctypes.CDLL(sys.argv[1])"
    return _failure([sys.executable, "-I", "-c", script, str(library)])


def _failure(command: Sequence[str]) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        return ""
    return "\n".join(done.stderr.splitlines()[:MESSAGE_LINES]) or f"it exited with {done.returncode}"
