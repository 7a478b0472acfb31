import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import ROOT, require_tool


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    return shutil.copytree(ROOT / "examples/firmware", tmp_path / "firmware")


def succeeds(repository, *command):
    return subprocess.run(command, cwd=repository, capture_output=True).returncode == 0


def test_the_workflows_steps_pass(repository):
    require_tool("make", "avr-gcc")
    targets = re.findall(r"run: make (\S+)", (repository / ".github/workflows/firmware.yml").read_text())
    assert succeeds(repository, "make", *targets)
    assert ElementTree.parse(repository / "verify.xml").getroot().get("failures") == "0"
    assert (repository / "firmware.elf").is_file()


def test_its_test_fails_from_an_edit_of_the_controller_until_the_c_is_generated(repository):
    require_tool("make")
    controller = repository / "cooler.toml"
    controller.write_text(controller.read_text().replace("constant = 60", "constant = 65"))
    assert not succeeds(repository, sys.executable, "-m", "pytest")
    assert succeeds(repository, "make", "generate")
    assert succeeds(repository, sys.executable, "-m", "pytest")
