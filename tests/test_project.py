"""The manual's examples run, and the layout is as the manual says."""

import re
import shlex
import subprocess
import sys

import pytest
from driftfloor.monitor.cli import app
from driftfloor.queries.questions import read_questions
from driftfloor.queries.settings import read_settings
from typer.testing import CliRunner

from tests.answers import frame
from tests.support import ROOT

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
MAY_IMPORT = {
    "queries": set(),
    "capture": {"queries"},
    "waves": {"queries", "capture"},
    "analysis": {"queries"},
    "exports": {"queries", "analysis"},
}


def blocks(name, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGES[name].read_text("utf-8"))


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere_and_settings_are_valid(tmp_path, name):
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", PAGES[name].read_text("utf-8")):
        assert (PAGES[name].parent / link).exists()
    for text in blocks(name, "toml"):
        (tmp_path / "study.toml").write_text(text, "utf-8")
        assert read_settings(tmp_path / "study.toml").model_fields_set


def test_the_example_questions(tmp_path):
    (tmp_path / "questions.csv").write_text(blocks("study.md", "csv")[0])
    assert [each.phrasing_id for each in read_questions(tmp_path / "questions.csv")] == ["1", "2", "1"]


def test_the_examples_run(tmp_path, monkeypatch):
    from driftfloor.monitor.commands.compare import one_option_each

    monkeypatch.chdir(tmp_path)
    frame(waves=4, intents=2).write_csv("answers.csv")
    exec(blocks("study.md", "python")[0])
    (tmp_path / "my-study/study.toml").write_text("[engines.bot]\npreset = 'practice-steady'")
    pages = ("importing.md", "compare.md", "planning.md")
    for line in "".join(text for name in pages for text in blocks(name, "console")).splitlines():
        arguments = shlex.split(line)[1:]
        if arguments[0] not in ("wave", "plan"):  # slow, and run by their own tests
            result = CliRunner().invoke(app, one_option_each(arguments), catch_exceptions=False)
            assert result.exit_code == 0, line + result.output


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_no_stage_imports_a_later_one(folder):
    source = "".join(file.read_text("utf-8") for file in (ROOT / folder).glob("*.py"))
    assert set(re.findall(r"from \.\.(\w+)", source)) <= MAY_IMPORT[folder]


def test_the_command_line_starts_without_the_heavy_libraries():
    code = "import sys, driftfloor.monitor.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"polars", "duckdb", "numpy", "playwright", "pydantic"} & set(loaded.split())
