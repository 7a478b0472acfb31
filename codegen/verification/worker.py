"""A script that runs the compiled C through cffi, so that a crash or a hang ends this process and no other.

Each line on stdin names a function of the driver, and an empty line answers it. The data is in a shared file.
"""

import mmap
import os
import sys
from collections.abc import Callable
from pathlib import Path
from threading import Thread

HUNG, UNLOADABLE = 71, 72
# The cells at the head of the shared memory, as the driver has them.
ROWS, CURRENT_ROW, CARRY, HEAD_CELLS = 0, 1, 2, 4
# Counted in ticks, so that time spent suspended is not held against the C.
TICK_SECONDS, TICKS_TO_HANG = 0.1, 20


def _finishes(call: Thread, current_row: Callable[[], int]) -> bool:
    call.start()
    ticks, row = 0, -1
    while call.is_alive() and ticks < TICKS_TO_HANG:
        call.join(TICK_SECONDS)
        ticks, row = ticks + 1 if current_row() == row else 0, current_row()
    return not call.is_alive()


def serve(library_path: str, memory_path: str) -> None:
    from cffi import FFI

    # Whatever the C prints must not be taken for an answer.
    answers = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    ffi = FFI()
    ffi.cdef("".join(f"void fuzzyforge_{function}(int32_t *);" for function in ("facts", "rows", "steps")))
    try:
        library = ffi.dlopen(library_path)
    except OSError as error:
        print(str(error).rpartition(f"{library_path}: ")[2].partition(".  ")[0])
        sys.exit(UNLOADABLE)
    with Path(memory_path).open("r+b") as file:
        memory = ffi.from_buffer("int32_t[]", mmap.mmap(file.fileno(), 0))
    for line in sys.stdin:
        call = Thread(target=getattr(library, f"fuzzyforge_{line.strip()}"), args=(memory,), daemon=True)
        if not _finishes(call, lambda: memory[CURRENT_ROW]):
            os._exit(HUNG)
        os.write(answers, b"\n")


if __name__ == "__main__":
    serve(*sys.argv[1:])
