"""The manual's commands and code run as they are written, and its links lead somewhere."""

import os
import re
import shutil
import sys
import sysconfig

import pytest
from support import ROOT, require_target, run_tool

from fuzzyforge.codegen.profiling import TARGETS

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
RUNNERS = {"sh": ["sh", "-e", "-c"], "python": [sys.executable, "-c"]}
# The checkout's scripts would install the project and start these tests again.
SCRIPTS = {"run": 'exec fuzzyforge "$@"', "test": "exit 0"}


def blocks(page):
    """A Python block may use what the page's earlier ones defined, so those that follow each other run as one."""
    found = []
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```$", (ROOT / page).read_text("utf-8"), re.M | re.S):
        if language == "python" and found and found[-1][0] == language:
            found[-1][1] += code
        elif language in RUNNERS:
            found.append([language, code])
    return found


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_the_blocks_of_a_page_run_in_order(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name, body in SCRIPTS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    environment = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    for language, code in blocks(page):
        for target in TARGETS:
            if target in code:
                require_target(target)
        run_tool(*RUNNERS[language], code, cwd=tmp_path, env=environment)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_of_the_project(page):
    prose = re.sub(r"```.*?```|`.*?`", "", (ROOT / page).read_text("utf-8"), flags=re.S)
    links = [link for link in re.findall(r"\]\(([^)#]+)[^)]*\)", prose) if "://" not in link]
    assert [link for link in links if not ((ROOT / page).parent / link).exists()] == []
