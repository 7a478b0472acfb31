"""What the stages of one tuning run share."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import TypeVar

from fuzzyforge.tuner.fitting.progress import Progress, Watcher
from fuzzyforge.tuner.fitting.rows import Rows
from fuzzyforge.tuner.fitting.settings import Settings
from fuzzyforge.tuner.fitting.trace import GenerationTable
from fuzzyforge.tuner.model import Controller

# A controller's bytes of flash.
Size = Callable[[Controller], int]
Result = TypeVar("Result")


@dataclass(kw_only=True)
class Run:
    settings: Settings
    # The rows that may decide anything, and those together with the held-out ones. The same object if none are.
    training: Rows
    everything: Rows
    is_log: bool
    size: Size
    threads: Executor
    watcher: Watcher | None = None
    tracer: Callable[[GenerationTable], object] | None = None
    # The leading candidate's error on the training rows after each generation, and what kind of error that is.
    history: list[float] = field(default_factory=list)
    measure: str = ""
    interrupted: bool = False
    notes: list[str] = field(default_factory=list)
    _least_error: float = math.inf

    def report(self, stage: str, done: float, error: float) -> None:
        """The leading candidate's error can rise, when a smaller one takes its place."""
        self._least_error = min(error, self._least_error)
        if self.watcher:
            self.watcher(Progress(stage, min(done, 1.0), self._least_error, self.measure))

    def to_the_end(self, step: Callable[[], Result]) -> Result:
        """For the steps after a search. A first Ctrl-C must not lose what was found, so the step starts again."""
        try:
            return step()
        except KeyboardInterrupt:
            if self.interrupted:
                raise
            self.interrupted = True
            return step()


@dataclass(frozen=True)
class Fitted:
    start: Controller
    # Tuned on the training rows alone, so that the held-out rows can judge it.
    judged: Controller
    # The same, refitted with the held-out rows too.
    final: Controller
