"""The project, installed away from its checkout."""

import os
import shutil
import site
import sys
import sysconfig
import venv
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import ROOT, require, require_tool, run_tool

FOLDERS = {
    "app": "fuzzyforge",
    **{name: f"fuzzyforge/{name}" for name in ("c_runtime", "codegen", "templates", "tuner")},
}
# The libraries are borrowed from the environment that runs the tests, so nothing is downloaded.
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, since a build leaves files behind that the next build would pick up."""
    copy = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run_tool(
        sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, shutil.copytree(source, folder / "tree")
    )
    (built,) = folder.glob("*.whl")
    return built


def install(requirement, folder):
    """Returns the command, in a new environment that cannot see the checkout."""
    venv.create(folder, symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": folder})
    Path(packages, "libraries.pth").write_text("\n".join(site.getsitepackages()))
    run_tool(folder / "bin/python", "-m", "pip", "install", *OFFLINE, "--ignore-installed", requirement, cwd=folder)
    where = run_tool(folder / "bin/python", "-c", "import fuzzyforge; print(fuzzyforge.__file__)", cwd=folder)
    assert where.stdout.startswith(packages)
    return folder / "bin/fuzzyforge"


def assert_builds_the_example(command, folder, **options):
    run_tool(command, "build", ROOT / "examples/fan/fan.csv", "-o", "out", cwd=folder, **options)
    assert {"fan.c", "fan.h", "fan.json", "fan.toml"} <= {path.name for path in (folder / "out").iterdir()}


def test_the_wheel_holds_every_source_file_and_nothing_else(source, wheel):
    expected = {
        f"{package}/{path.relative_to(source / folder).as_posix()}"
        for folder, package in FOLDERS.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_the_wheel_runs_the_main_job(wheel, tmp_path):
    assert_builds_the_example(install(wheel, tmp_path / "venv"), tmp_path)


def test_an_install_from_a_git_url_runs_the_main_job(source, tmp_path):
    require_tool("git")
    repository = shutil.copytree(source, tmp_path / "repository")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*identity, "commit", "--message", "Add the project"]):
        run_tool("git", *words, cwd=repository)
    assert_builds_the_example(install(f"git+{repository.as_uri()}", tmp_path / "venv"), tmp_path)


def test_the_zig_extra_serves_when_there_is_no_other_compiler(wheel, tmp_path):
    require(find_spec("ziglang"), "the zig extra is not installed")
    command = install(wheel, tmp_path / "venv")
    bare = {key: value for key, value in os.environ.items() if key != "CC"} | {"PATH": str(command.parent)}
    assert_builds_the_example(command, tmp_path, env=bare)
