"""Runs the examples of the manual, page by page, in a copy of the examples folder."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|sh|sj)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_examples_run(page, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "examples"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    matplotlib.use("Agg")
    namespace = {}
    for kind, text in blocks(page):
        if kind == "sj":
            Path(text.split()[1]).write_text(text)
        elif kind == "sh":
            done = subprocess.run(["bash", "-ec", text], capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
        else:
            exec(text, namespace)


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    links = {page: re.findall(r"\]\(([^)#]+)", page.read_text()) for page in PAGES}
    assert not [link for page, found in links.items() for link in found if not (page.parent / link).exists()]
    assert {ROOT / link for link in links[PAGES[0]]} >= set(PAGES[1:])
