"""The manual's examples run, page by page, as a reader would type them."""

import os
import re
import shlex

import pytest
from driftfloor.monitor import Study
from driftfloor.monitor.cli import app
from driftfloor.monitor.cli.commands.compare import one_option_each
from driftfloor.queries.batteries.items import read_items
from driftfloor.queries.questions import read_questions
from driftfloor.queries.settings.reading import read_settings
from typer.testing import CliRunner

from tests.answers import frame
from tests.support import ROOT
from tests.waves.servers import Server

PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
# These install, wait for a person, need a chat page or never end. Each has tests of its own.
NOT_RUN = re.compile(r"python |pip |driftfloor login|.* --fix|driftfloor schedule\s*(#|$)")


def blocks(name, *languages):
    return re.findall(rf"(?ms)^```({'|'.join(languages)})\n(.*?)^```", PAGES[name].read_text("utf-8"))


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere_and_settings_are_valid(tmp_path, name):
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[name].read_text("utf-8")):
        target = PAGES[name].parent / (link or name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
    for _, text in blocks(name, "toml"):
        (tmp_path / "study.toml").write_text(text, "utf-8")
        assert read_settings(tmp_path / "study.toml").model_fields_set


def test_the_example_tables(tmp_path):
    for name in ("study.md", "batteries.md"):
        (tmp_path / name).write_text(blocks(name, "csv")[0][1])
    assert [each.phrasing_id for each in read_questions(tmp_path / "study.md")] == ["1", "2", "1"]
    assert [item.reversed for item in read_items(tmp_path / "batteries.md")] == [False, True]


def give_engines(root, server):
    """The reader would name a live engine in each new study. Here a simulated one takes its place."""
    for file in root.rglob("study.toml"):
        if not read_settings(file).engines:
            file.write_text(
                f"{file.read_text('utf-8')}\n{server.api('chatgpt', 'pause_seconds = 0')}", "utf-8"
            )


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(name, "console", "python")])
def test_the_examples_run(tmp_path, monkeypatch, name):
    here = Study.init(tmp_path / "here").path
    monkeypatch.chdir(here)
    frame(waves=4, intents=2, engines=["chatgpt"]).write_csv("answers.csv")
    with (here / "study.toml").open("a", encoding="utf-8") as file:
        file.write('[schedule]\ncron = "0 9 29 2 *"\n')
    for folder in (".", "my-study"):
        Study(folder).import_answers("answers.csv")
    (here / "survey").mkdir()
    (here / "survey/scores.csv").write_text("engine,wave,persona,replicate,scale,score\nm,1,,1,calm,4\n")
    with Server() as server:
        for language, text in blocks(name, "console", "python"):
            if language == "python":
                give_engines(here, server)
                exec(text, {})
                continue
            for line in filter(lambda line: not NOT_RUN.match(line), text.splitlines()):
                give_engines(here, server)
                program, *arguments = shlex.split(line, comments=True)
                if program == "cd":
                    os.chdir(arguments[0])
                    continue
                result = CliRunner().invoke(app, one_option_each(arguments), catch_exceptions=False)
                # The gate finds that the simulated engine's answers are not those of the imported file.
                assert result.exit_code == (4 if "--fail-on-change" in line else 0), line + result.output
