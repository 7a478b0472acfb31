"""The equivalence check as one line of a test."""

from typing import Any

from fuzzyforge.api.verify import Verification, verify
from fuzzyforge.files import StrPath
from fuzzyforge.sources import ControllerSource


def assert_equivalent(controller: ControllerSource, code: StrPath, **options: Any) -> Verification:
    """Fails the test unless the C in the folder `code` equals the controller. It takes the options of `verify`."""
    # pytest then shows the caller's line, and not this one.
    __tracebackhide__ = True
    result = verify(controller, code, **options)
    if not result.passed:
        raise AssertionError(result.verdict.failure)
    return result
