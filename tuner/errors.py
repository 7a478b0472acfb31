"""The errors that are the user's to mend. Anything else that is raised is a bug."""

from os import PathLike
from pathlib import Path


class FuzzyforgeError(Exception):
    """An error whose message is all that the user needs."""

    # The file that holds the tuned controller, when the error came after the tuning.
    kept: Path | None = None


class InputError(FuzzyforgeError, ValueError):
    """Bad input. It reads `fan.fis:31: the cause and the mend` when the place is known."""

    def __init__(self, cause: str, path: str | PathLike[str] | None = None, line: int | None = None) -> None:
        place = "" if path is None else f"{path}: " if line is None else f"{path}:{line}: "
        super().__init__(place + cause)
        self.cause, self.path, self.line = cause, path, line


class MissingToolError(FuzzyforgeError):
    """A compiler, simulator or optional package is absent. The message says what to install."""


class CheckFailedError(FuzzyforgeError):
    """The input was understood, and the result did not pass."""
