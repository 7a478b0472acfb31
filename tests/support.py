"""What tests in every folder need: optional tools, the shared data, and the command line."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fuzzyforge.codegen.profiling import TARGETS
from fuzzyforge.codegen.profiling.simulators import simulator_program
from fuzzyforge.tuner.errors import MissingToolError

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def require(present, reason):
    """Skips with the reason on a user's machine. CI passes --no-skips."""
    if not present:
        pytest.skip(reason)


def require_tool(*names):
    for name in names:
        require(shutil.which(name), f"{name} is not installed")


def require_target(name):
    """The cross-compiler and the simulator of one of `profile`'s targets."""
    target = TARGETS[name]
    require_tool(target.compiler)
    try:
        simulator_program(target.simulator)
    except MissingToolError as error:
        require(False, str(error))


def shared(relative):
    require((SHARED / relative).exists(), f"../shared/{relative} is absent")
    return SHARED / relative


def shared_names(pattern):
    """For parametrize. With no data it yields the pattern itself, so that `shared` skips the one test."""
    return sorted(str(path.relative_to(SHARED)) for path in SHARED.glob(pattern)) or [pattern]


def run_cli(*words, **options):
    command = [sys.executable, "-m", "fuzzyforge", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def heed_ctrl_c():
    """For `preexec_fn`. A test run that was started in the background hands down an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def run_tool(*command, **options):
    """Fails the test, with the tool's own words, unless it exits 0."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done
