"""A progress bar on stderr, with the best error so far."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from fuzzyforge.tuner.fitting.progress import Progress, Watcher


@contextmanager
def progress_bar() -> Iterator[Watcher]:
    """Where stderr is a file or a pipe, it prints a plain line for each stage and each quarter of the run."""
    if not sys.stderr.isatty():
        shown: set[tuple[str, int]] = set()

        def print_line(progress: Progress) -> None:
            if (mark := (progress.stage, int(min(progress.done, 0.99) * 4))) not in shown:
                shown.add(mark)
                print(f"{progress.done:4.0%} {_status(progress)}", file=sys.stderr, flush=True)

        yield print_line
        return
    from tqdm import tqdm

    # Its monitor is a thread, which would keep --workers from forking. With no miniters it has nothing to do.
    tqdm.monitor_interval = 0
    with tqdm(
        total=1.0, miniters=0, desc="starting", leave=False, bar_format="{percentage:3.0f}% |{bar:24}| {elapsed} {desc}"
    ) as bar:

        def redraw(progress: Progress) -> None:
            bar.set_description_str(_status(progress), refresh=False)
            bar.update(max(progress.done - bar.n, 0))

        yield redraw


def _status(progress: Progress) -> str:
    return f"{progress.stage}: the best candidate's {progress.label} is {progress.best:.4g}"
