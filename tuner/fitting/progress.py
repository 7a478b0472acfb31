"""What a tuner tells whoever is watching."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    stage: str
    # Of the whole run, from 0 to 1.
    done: float
    # The best error so far, and what kind of error it is.
    best: float
    label: str


Watcher = Callable[[Progress], object]
