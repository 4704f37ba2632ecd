"""The layout is as the manual says, and commands load no more than they need."""

import os
import re
import subprocess
import sys

import pytest

from tests.support import ROOT, run

MAY_IMPORT = {
    "queries": set(),
    "capture": {"queries"},
    "waves": {"queries", "capture"},
    "analysis": {"queries"},
    "exports": {"queries", "analysis"},
}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_no_stage_imports_a_later_one(folder):
    source = "".join(file.read_text("utf-8") for file in (ROOT / folder).glob("*.py"))
    assert set(re.findall(r"from \.\.(\w+)", source)) <= MAY_IMPORT[folder]


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, driftfloor.monitor.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"polars", "duckdb", "numpy", "playwright", "pydantic"} & set(loaded.split())


def test_status_starts_without_the_analysis(tmp_path):
    run("init", tmp_path)
    loaded = run("status", "--study", tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert not {"numpy", "jinja2", "matplotlib", "playwright", "httpx"} & set(loaded.split())
