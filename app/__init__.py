"""fuzzyforge tunes fuzzy controllers and compiles them to verified fixed-point C.

Each command is a function of the same name. They load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fuzzyforge.api.build import build
    from fuzzyforge.api.convert import convert
    from fuzzyforge.api.eval import eval
    from fuzzyforge.api.explain import explain
    from fuzzyforge.api.generate import generate
    from fuzzyforge.api.profile import profile
    from fuzzyforge.api.report import report
    from fuzzyforge.api.tune import tune
    from fuzzyforge.api.verify import verify

__all__ = ["build", "convert", "eval", "explain", "generate", "profile", "report", "tune", "verify"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"fuzzyforge.api.{name}"), name)
