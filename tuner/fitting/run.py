"""What the stages of one tuning run share."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field

from fuzzyforge.tuner.fitting.progress import Progress, Watcher
from fuzzyforge.tuner.fitting.rows import Rows
from fuzzyforge.tuner.fitting.settings import Settings
from fuzzyforge.tuner.fitting.trace import GenerationTable
from fuzzyforge.tuner.model import Controller

# A controller's bytes of flash.
Size = Callable[[Controller], int]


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
    # The best candidate's error on the training rows after each generation, and what kind of error that is.
    history: list[float] = field(default_factory=list)
    measure: str = ""
    interrupted: bool = False
    notes: list[str] = field(default_factory=list)

    def report(self, stage: str, done: float, best: float) -> None:
        if self.watcher:
            self.watcher(Progress(stage, min(done, 1.0), best, self.measure))


@dataclass(frozen=True)
class Fitted:
    start: Controller
    # Tuned on the training rows alone, so that the held-out rows can judge it.
    judged: Controller
    # The same, refitted with the held-out rows too.
    final: Controller
