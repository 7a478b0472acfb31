"""A journal of finished evaluations. The search is deterministic, so to replay the journal is to resume it."""

import json
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Lock

import numpy as np

from fuzzyforge.tuner.arrays import Floats
from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.model.wording import GENERATED_MARK


class Checkpoint:
    """`identity` stands for the plant and the options. With no path it keeps nothing."""

    def __init__(self, path: Path | None, identity: str, resume: bool, notes: list[str]) -> None:
        self.path, self._heading = path, f"{GENERATED_MARK}: a checkpoint of run {identity}"
        self._known: dict[str, list[float]] = {}
        self._lock = Lock()
        self._new_folders = [folder for folder in path.absolute().parents if not folder.exists()] if path else []
        if path and path.exists():
            self._take_over(path, resume, notes)
        elif resume:
            notes.append("there is no checkpoint to resume, so this run started from the beginning")

    def _take_over(self, path: Path, resume: bool, notes: list[str]) -> None:
        heading, *lines = path.read_text("utf-8", "replace").split("\n")
        if heading and not heading.startswith(f"{GENERATED_MARK}: a checkpoint"):
            raise InputError("this is not a checkpoint, and is left alone; move it or name another", path)
        if not heading:
            path.unlink()
        elif not resume:
            kept = path.replace(path.with_name(f"{path.name}.old"))
            notes.append(f"the checkpoint of an unfinished run is now {kept}; --resume would have gone on from it")
        elif heading != self._heading:
            raise InputError("this checkpoint is from another plant or other options; leave out --resume", path)
        for line in lines if resume else ():
            # A kill may have cut the last line short.
            with suppress(ValueError, TypeError):
                self._known.update(json.loads(line))

    @staticmethod
    def key(stage: str, population: Floats) -> str:
        return sha256(stage.encode() + population.tobytes()).hexdigest()[:24]

    def recall(self, key: str) -> Floats | None:
        return np.array(self._known[key]) if key in self._known else None

    def record(self, key: str, costs: Floats) -> None:
        if self.path:
            with self._lock:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with self.path.open("a", encoding="utf-8") as file:
                    file.write(f"{'' if file.tell() else self._heading}\n{json.dumps({key: costs.tolist()})}")

    def discard(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)
        for folder in self._new_folders:
            with suppress(OSError):
                folder.rmdir()
