"""Writes results so that a kill or a full disk leaves the old files whole, and the user's files stay the user's."""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats.source import is_edited
from fuzzyforge.tuner.model.wording import GENERATED_MARK

StrPath = str | PathLike[str]
# The mark counts only this near the top of a file.
MARK_WITHIN_BYTES = 512


def check_writable(paths: Iterable[StrPath], source: object = None) -> None:
    """Refuses a place that cannot be written, or a file that is not ours. Call it before long work.

    An edited controller file is the user's, unless it is the `source` that the new one is made from.
    """
    for path in map(Path, paths):
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir():
            raise InputError("it is a file, and a folder is needed here", folder)
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError("this folder cannot be written to", folder)
        if path.exists() and not _is_ours(path):
            raise InputError("fuzzyforge did not generate this, and leaves it alone; move it or write elsewhere", path)
        is_source = isinstance(source, str | PathLike) and Path(source).resolve() == path.resolve()
        is_controller = path.is_file() and path.suffix == ".toml"
        if is_controller and not is_source and is_edited(path.read_text("utf-8", "replace")):
            raise InputError("this has been edited, so it is left alone; tune --from it, or write elsewhere", path)


def write_files(texts: Mapping[Path, str], source: object = None) -> tuple[Path, ...]:
    """Stores every text beside its place before the first is renamed into it. Folders are made as needed.

    A file that already holds its text is not touched, so that build tools see no change.
    """
    contents = {path: text.encode() for path, text in texts.items()}
    changed = {path: content for path, content in contents.items() if not _holds(path, content)}
    check_writable(changed, source)
    # Resolved, so that a symbolic link stays one.
    places = {path: path.resolve() for path in changed}
    drafts = {path: place.with_name(f".fuzzyforge-{os.urandom(6).hex()}.tmp") for path, place in places.items()}
    new_folders = {parent for place in places.values() for parent in place.parents if not parent.exists()}
    try:
        for path, draft in drafts.items():
            _store(draft, changed[path], path)
        for path, draft in drafts.items():
            draft.replace(places[path])
    except BaseException:
        _discard(drafts.values(), new_folders)
        raise
    return tuple(texts)


def write_file(path: StrPath, text: str, source: object = None) -> Path:
    return write_files({Path(path): text}, source)[0]


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(MARK_WITHIN_BYTES)
    # An empty file, such as mktemp leaves, has nothing to lose.
    return not head or GENERATED_MARK.encode() in head


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _store(draft: Path, content: bytes, final: Path) -> None:
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if final.exists():
            shutil.copymode(final, draft)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(final)) from error


def _discard(drafts: Iterable[Path], folders: Iterable[Path]) -> None:
    for draft in drafts:
        with suppress(OSError):
            draft.unlink()
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()
