"""The layout is as the manual says, and commands load no more than they need."""

import ast
import os
import shutil
import subprocess
import sys
import zipfile
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest

from tests import support
from tests.support import ROOT, run

MAY_IMPORT = {
    "queries": set(),
    "capture": {"queries"},
    "waves": {"queries", "capture"},
    "analysis": {"queries"},
    "exports": {"queries", "analysis"},
    "monitor": {"queries", "capture", "waves", "analysis", "exports"},
}
FILES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): file
    for stage in MAY_IMPORT
    for file in (ROOT / stage).rglob("*.py")
}


def imported_by(module):
    """Our own modules, whether they are imported at the top, inside a function or only for their types."""
    file, found = FILES[module], set()
    package = ".".join(["driftfloor", *file.relative_to(ROOT).parent.parts])
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            for name in node.names if base.startswith("driftfloor.") else ():
                inner = f"{base}.{name.name}".removeprefix("driftfloor.")
                found.add(inner if inner in FILES else base.removeprefix("driftfloor."))
    return found


IMPORTS = {module: imported_by(module) for module in FILES}


@pytest.mark.parametrize("stage", MAY_IMPORT)
def test_no_stage_imports_a_later_one(stage):
    used = {other for module in IMPORTS if module.split(".")[0] == stage for other in IMPORTS[module]}
    assert {other.split(".")[0] for other in used} <= {stage, *MAY_IMPORT[stage]}


def test_no_modules_import_each_other_in_a_circle():
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(FILES)


def test_the_python_api_imports_nothing_from_the_command_line():
    outside = [module for module in IMPORTS if not module.startswith(("monitor.cli", "monitor.__main__"))]
    assert [other for module in outside for other in IMPORTS[module] if other.startswith("monitor.cli")] == []


def test_plain_statistics_know_nothing_of_answers():
    used = {other for module in IMPORTS if module.startswith("analysis.stats") for other in IMPORTS[module]}
    assert [other for other in used if not other.startswith("analysis.stats")] == []


def test_the_wheel_follows_the_tree(tmp_path):
    tree, unwanted = tmp_path / "tree", shutil.ignore_patterns("__pycache__")
    for stage in MAY_IMPORT:
        shutil.copytree(ROOT / stage, tree / stage, ignore=unwanted)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tree)
    (tree / "analysis/later").mkdir()
    (tree / "analysis/later/__init__.py").touch()
    wanted = {f"driftfloor/{file.relative_to(tree).as_posix()}" for file in tree.glob("*/**/*.*")}
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=tree, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("driftfloor/")} == wanted


def test_a_missing_outside_file_fails_where_the_others_are(tmp_path, monkeypatch):
    monkeypatch.setattr(support, "OUTSIDE", tmp_path)
    with pytest.raises(AssertionError, match="not among them"):
        support.outside("absent.csv")
    monkeypatch.setattr(support, "OUTSIDE", tmp_path / "elsewhere")
    with pytest.raises(pytest.skip.Exception):
        support.outside("absent.csv")


def test_no_folder_but_the_commands_is_crowded():
    sizes = Counter(file.parent for file in FILES.values() if file.name != "__init__.py")
    assert [folder.name for folder, size in sizes.items() if size > 15] == ["commands"]


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, driftfloor.monitor.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"polars", "duckdb", "numpy", "playwright", "pydantic"} & set(loaded.split())


def test_status_starts_without_the_analysis(tmp_path):
    run("init", tmp_path)
    loaded = run("status", "--study", tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert not {"numpy", "jinja2", "matplotlib", "playwright", "httpx"} & set(loaded.split())
