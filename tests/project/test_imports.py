"""What each folder may import."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from support import ROOT

# For each folder, the parts of fuzzyforge that it may import.
ALLOWED = {
    "tuner": ["tuner"],
    "tuner/search": ["tuner.search", "tuner.arrays", "tuner.errors"],
    "codegen": ["codegen", "tuner.model", "tuner.evaluator", "tuner.arrays", "tuner.errors"],
    "templates": [],
    "c_runtime": [],
}


def imports(folder):
    """Each file with each dotted name that it imports."""
    for path in sorted((ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_folder_imports_only_the_layers_below_it(folder):
    allowed = tuple(f"fuzzyforge.{part}." for part in ALLOWED[folder])
    ours = [(path, name) for path, name in imports(folder) if name.startswith("fuzzyforge")]
    assert [f"{path}: {name}" for path, name in ours if not f"{name}.".startswith(allowed)] == []


def test_every_imported_library_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = [*project["dependencies"], *project["optional-dependencies"]["profile"]]
    declared = {re.match(r"[\w-]+", line)[0] for line in requirements}
    providers = packages_distributions()
    libraries = {name.partition(".")[0] for folder in ("app", "codegen", "tuner") for _, name in imports(folder)}
    undeclared = [
        library
        for library in libraries - sys.stdlib_module_names - {"fuzzyforge"}
        if not declared & {name.lower().replace("_", "-") for name in providers.get(library, ())}
    ]
    assert undeclared == []
