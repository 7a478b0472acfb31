"""The user's Python: running it, sending it to other processes, and pointing at its lines."""

import inspect
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

from fuzzyforge.tuner.errors import InputError

# These are mistakes in the code. Any other exception may be the fault of one bad candidate.
MISTAKES = (AttributeError, ImportError, LookupError, NameError, TypeError)


@cache
def run_file(path: str, source: str) -> dict[str, Any]:
    """The file's names. Like a script, it can import the modules beside it."""
    module = ModuleType(f"fuzzyforge_plant_{sha256(source.encode()).hexdigest()[:16]}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    if (folder := str(Path(path).resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise blame(error, path) from error
    return vars(module)


def blame(error: BaseException, path: str | None, line: int | None = None) -> InputError:
    """The exception as one message, at the last line of the user's file that it passed through."""
    lines = [number for frame, number in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == path]
    if isinstance(error, SyntaxError) and error.filename == path:
        return InputError(f"SyntaxError: {error.msg}", path, error.lineno)
    return InputError(f"{type(error).__name__}: {error}", path, lines[-1] if lines else line)


@dataclass(frozen=True)
class UserFunction:
    """One from a file is pickled as the file's text, so a worker on another machine needs no copy of the file."""

    call: Callable[..., Any]
    name: str
    path: str | None = None
    source: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        if self.source is None:
            return UserFunction, (self.call, self.name)
        return _from_source, (self.name, self.path, self.source)

    @property
    def arguments(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.call).parameters.values())

    @property
    def place(self) -> tuple[str | None, int | None]:
        code = getattr(inspect.unwrap(self.call), "__code__", None)
        return (code.co_filename, code.co_firstlineno) if code else (self.path, None)

    def blame(self, error: BaseException) -> InputError:
        return blame(error, *self.place)

    def error(self, cause: str) -> InputError:
        return InputError(cause, *self.place)


def _from_source(name: str, path: str, source: str) -> UserFunction:
    return UserFunction(run_file(path, source)[name], name, path, source)
