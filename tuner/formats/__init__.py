"""Controller files: fuzzyforge's .toml, MATLAB's .fis, fuzzylite's .fll and IEC 61131-7's .fcl."""

from importlib import import_module
from os import PathLike
from pathlib import Path

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats.centroid import exact_centroid
from fuzzyforge.tuner.formats.source import Source
from fuzzyforge.tuner.model import Controller

__all__ = [
    "SUFFIXES",
    "controller_text",
    "exact_centroid",
    "format_of",
    "parse_controller",
    "read_controller",
]

SUFFIXES = (".toml", ".fis", ".fll", ".fcl")


def format_of(path: str | PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"a controller file's name must end in one of {', '.join(SUFFIXES)}", path)
    return suffix


def read_controller(path: str | PathLike[str], notes: list[str]) -> Controller:
    """What was assumed or passed over is appended to `notes`."""
    format_of(path)
    return parse_controller(Source.read(path, notes))


def parse_controller(source: Source) -> Controller:
    # Each format loads on first use, as the parsers take time to build.
    name = format_of(source.path)[1:]
    controller: Controller = getattr(import_module(f"{__name__}.{name}_reader"), f"read_{name}")(source)
    return controller


def controller_text(controller: Controller, suffix: str = ".toml") -> str:
    """Refuses a controller that the format cannot express."""
    name = format_of(f"controller{suffix}")[1:]
    text: str = getattr(import_module(f"{__name__}.{name}_writer"), f"{name}_text")(controller)
    return text
