"""Keeps a tuned controller when the job that tuned it fails."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from fuzzyforge.codegen.names import c_prefix
from fuzzyforge.files import write_file
from fuzzyforge.tuner.errors import FuzzyforgeError
from fuzzyforge.tuner.formats import controller_text
from fuzzyforge.tuner.model import Controller


@contextmanager
def kept_on_failure(controller: Controller) -> Iterator[None]:
    """Whatever ends the block gets a note of where the controller is.

    That is a new temporary folder: the output must stay as it was, and may be the very thing that cannot be written.
    """
    try:
        yield
    except BaseException as error:
        # The first failure is the one to report.
        with suppress(OSError, FuzzyforgeError):
            path = Path(mkdtemp(prefix="fuzzyforge-tuned-"), f"{c_prefix(controller.name)}.toml")
            write_file(path, controller_text(controller))
            error.add_note(f"The tuned controller is kept in {path}; copy it, or give it to generate or --from.")
            if isinstance(error, FuzzyforgeError):
                error.kept = path
        raise
