"""Checks every input of a box of counts, on all cores and in flat memory."""

import math
import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

import numpy as np

from fuzzyforge.codegen.interface import Interface
from fuzzyforge.codegen.verification.comparison import Comparison, Tally
from fuzzyforge.codegen.verification.description import Description
from fuzzyforge.codegen.verification.host import CAPACITY, Compiled
from fuzzyforge.tuner.arrays import Ints
from fuzzyforge.tuner.model import Controller

# Called with the inputs checked so far, and their total.
Progress = Callable[[int, int], None]
PIECE = 4 * CAPACITY
# Starting more processes pays only for longer work than this.
SERIAL_SECONDS = 1.5


@dataclass(frozen=True)
class Box:
    """The first and last count of each input."""

    ends: tuple[tuple[int, int], ...]

    @property
    def size(self) -> int:
        return math.prod(last - first + 1 for first, last in self.ends)

    def rows(self, start: int, stop: int) -> Ints:
        rest = np.arange(start, min(stop, self.size))
        rows = np.empty((len(rest), len(self.ends)), np.int64, order="F")
        for axis, (first, last) in reversed(list(enumerate(self.ends))):
            quotient = rest // (last - first + 1)
            rows[:, axis], rest = rest - quotient * (last - first + 1) + first, quotient
        return rows


def check_box(comparison: Comparison, box: Box, progress: Progress | None) -> None:
    """Adds to the comparison's tally, in an order that does not depend on the number of cores."""
    began = time.process_time()
    comparison.check(box.rows(0, CAPACITY))
    is_long = (time.process_time() - began) * box.size / CAPACITY > SERIAL_SECONDS
    starts = range(CAPACITY, box.size, PIECE)
    for start in (_in_parallel if is_long else _in_turn)(comparison, box, starts):
        if comparison.tally.failure:
            return
        if progress:
            progress(min(start + PIECE, box.size), box.size)


def _in_turn(comparison: Comparison, box: Box, starts: range) -> Iterator[int]:
    for start in starts:
        comparison.check(box.rows(start, start + PIECE))
        yield start


def _in_parallel(comparison: Comparison, box: Box, starts: range) -> Iterator[int]:
    # Unlike the standard pools, loky neither forks threads nor runs the caller's script again.
    from loky import ProcessPoolExecutor, cpu_count

    compiled, cores = comparison.compiled, min(cpu_count(), len(starts) or 1)
    setup = (comparison.controller, comparison.interface, comparison.tolerance, compiled.description, compiled.library)
    one_thread = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")
    pool = ProcessPoolExecutor(cores, initializer=_start_helper, initargs=setup, env=one_thread)
    ahead = 3 * cores
    pending: deque[Future[Tally]] = deque(pool.submit(_check_piece, box, start) for start in starts[:ahead])
    try:
        for start in starts:
            comparison.tally.add(pending.popleft().result())
            if start + ahead * PIECE in starts:
                pending.append(pool.submit(_check_piece, box, start + ahead * PIECE))
            yield start
    finally:
        for future in pending:
            future.cancel()
        pool.shutdown()


# Each helper process keeps its own comparison here.
_helper: list[Comparison] = []


def _start_helper(
    controller: Controller, interface: Interface, tolerance: float, description: Description, library: Path
) -> None:
    follow_loky_parent()
    _helper.append(Comparison(controller, interface, tolerance, Compiled(description, library)))


def follow_loky_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it. loky gives it no handle to wait on."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _check_piece(box: Box, start: int) -> Tally:
    comparison = _helper[0]
    comparison.tally = Tally()
    comparison.check(box.rows(start, start + PIECE))
    return comparison.tally
