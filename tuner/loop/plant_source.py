"""A plant's settings from a TOML file, a Python file or a mapping, as one kind of table."""

import ast
import inspect
import json
import numbers
from collections.abc import Mapping
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fuzzyforge.tuner.errors import InputError
from fuzzyforge.tuner.formats.source import Source
from fuzzyforge.tuner.formats.toml_section import Key, Section, parse_toml
from fuzzyforge.tuner.loop.user_code import UserFunction, run_file

PlantSource = str | PathLike[str] | Mapping[str, Any]
DATA_KEYS = ("name", "sample_time", "sensor", "actuator", "plant", "scenario", "operating_range", "load", "spread")
KEYS = (*DATA_KEYS, "cost", "dead_time", "step", "initial_state", "measure")


class _PythonSection(Section):
    """Values that Python made. With no text behind them, an error has no place."""

    def error(self, cause: str, *keys: Key) -> InputError:
        if not self.source.text:
            return InputError(cause)
        return self.source.error(_line_of(ast.parse(self.source.text), (*self.keys, *keys)), cause)

    def table(self, key: Key, default: dict[str, Any] | None = None) -> Section:
        return _PythonSection(**vars(super().table(key, default)))

    def items(self, key: Key, default: list[Any] | None = None) -> Section:
        return _PythonSection(**vars(super().items(key, default)))


def plant_settings(given: PlantSource, notes: list[str]) -> Section:
    if isinstance(given, Mapping):
        return _PythonSection(Source("plant", "", notes), (), _plain(given))
    if not isinstance(given, str | PathLike):
        raise InputError(
            "a plant is a .toml or .py file, or a mapping with the same keys: "
            '{"plant": model, "sample_time": ..., "sensor": ..., "actuator": ..., "scenario": ...}'
        )
    source = Source.read(given, notes)
    if Path(given).suffix.lower() != ".py":
        return parse_toml(source)
    names = run_file(source.path, source.text)
    # A name such as `step` or `load` that a star import brought in is not a setting.
    own = set(_children(ast.parse(source.text)))
    stated = {key: names[key] for key in KEYS if key in names and (key in own or not callable(names[key]))}
    return _PythonSection(source, (), _plain(stated))


def user_function(top: Section, key: str) -> UserFunction:
    if not callable(function := top.values[key]):
        raise top.error(f"{key} must be a Python function", key)
    return UserFunction(function, key, *((top.source.path, top.source.text) if top.source.text else ()))


def digest(top: Section) -> str:
    """Changes when the file or the settings do."""

    def described(value: Any) -> Any:
        if inspect.isfunction(value):
            constants = [each for each in value.__code__.co_consts if isinstance(each, numbers.Real)]
            return [value.__code__.co_code.hex(), constants, _plain(value.__defaults__)]
        parts = {key: getattr(value, key) for key in ("A", "B", "C", "D", "num", "den", "dt") if hasattr(value, key)}
        return _plain(parts) or type(value).__name__

    return sha256((top.source.text or json.dumps(top.values, default=described)).encode()).hexdigest()[:16]


def _plain(value: Any) -> Any:
    """As TOML would give it."""
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items() if each is not None}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return _plain(value.tolist()) if isinstance(value, np.ndarray | np.generic) else value


def _line_of(node: ast.AST, keys: tuple[Key, ...]) -> int:
    """The line that sets these keys, or the nearest one above them."""
    line = 1
    for key in keys:
        if (child := _children(node).get(key)) is None:
            break
        node, line = child, child.lineno
    return line


def _children(node: ast.AST) -> dict[object, ast.expr | ast.stmt]:
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {key.value: value for key, value in pairs if isinstance(key, ast.Constant)}
    if isinstance(node, ast.Call):
        return {keyword.arg: keyword.value for keyword in node.keywords}
    if isinstance(node, ast.List | ast.Tuple):
        return dict(enumerate(node.elts))
    found: dict[object, ast.expr | ast.stmt] = {}
    for statement in node.body if isinstance(node, ast.Module) else ():
        if isinstance(statement, ast.FunctionDef):
            found[statement.name] = statement
        elif isinstance(statement, ast.ImportFrom):
            found |= {alias.asname or alias.name: statement for alias in statement.names}
        elif isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
            found[statement.targets[0].id] = statement.value
    return found
