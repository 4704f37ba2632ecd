"""An upgrade never stops a preregistered study, and never hides the user's own edit."""

import json
import zipfile

import pytest
from driftfloor.monitor import BadInput, Study
from driftfloor.monitor.operations import registration
from driftfloor.monitor.operations.capturing.runner import before_wave
from driftfloor.queries import preregistration
from driftfloor.queries.preregistration import design_of, differences
from driftfloor.queries.settings import reading, stopwords
from driftfloor.queries.settings.calendar import Schedule
from driftfloor.queries.settings.study import Analysis, Event, Settings
from driftfloor.queries.settings.tracked import Brand, Fact
from pydantic import Field, create_model

from tests.support import DATA


def later(table):
    added = {"later_number": (float, 1), "later_flag": (bool, False), "later_text": (str | None, None)}
    return create_model(table.__name__, __base__=table, later_list=(list[str], Field(default=[])), **added)


class LaterSettings(Settings):
    analysis: later(Analysis) = Field(default={}, validate_default=True)
    schedule: later(Schedule) = Field(default={}, validate_default=True)
    brands: dict[str, later(Brand)] = Field(default={})
    facts: dict[str, later(Fact)] = Field(default={})
    events: dict[str, later(Event)] = Field(default={})


@pytest.fixture
def study(tmp_path):
    with zipfile.ZipFile(DATA / "released" / "study.zip") as packed:
        packed.extractall(tmp_path)
    return Study(tmp_path)


@pytest.fixture
def new_keys(monkeypatch):
    monkeypatch.setattr(reading, "Settings", LaterSettings)


def add(study, table, line):
    path = study.path / "study.toml"
    text = path.read_text("utf-8")
    assert f"[{table}]\n" in text
    path.write_text(text.replace(f"[{table}]\n", f"[{table}]\n{line}\n"), "utf-8")


def test_new_keys_and_reworded_rules_change_nothing(study, monkeypatch):
    departures, frozen = study.status().departures, (study.path / "preregistration.md").read_bytes()
    monkeypatch.setattr(reading, "Settings", LaterSettings)
    monkeypatch.setattr(preregistration, "RULES", {"exclusion rule": "reworded", "alert rule": "new"})
    add(study, "analysis", "later_number = 1")  # spelling out a default is no edit

    before_wave(study.folder)
    assert study.status().departures == departures
    assert study.preregister().read_bytes() == frozen


@pytest.mark.parametrize(
    ("table", "line", "named"),
    [
        ("analysis", "later_number = 2", "later_number went from 1 to 2"),
        ("schedule", "later_list = ['a']", "calendar was edited"),
        ("brands.Plannery", "later_flag = true", "brand Plannery was edited"),
        ("facts.price", "later_text = 'Is it cheap?'", "fact price was edited"),
        ("events.launch", "later_flag = true", "event launch was edited"),
    ],
)
def test_the_users_edit_of_a_new_key_needs_an_amendment(study, new_keys, table, line, named):
    add(study, table, line)
    with pytest.raises(BadInput, match=named):
        before_wave(study.folder)
    study.preregister(amend="on reflection", underpowered=True)
    before_wave(study.folder)


def test_a_new_method_is_a_departure_that_stops_nothing(study, monkeypatch):
    frozen = (study.path / "preregistration.md").read_bytes()
    monkeypatch.setattr(registration, "METHOD_VERSION", 99)
    monkeypatch.setitem(stopwords.STOPWORDS, "en", "the and")

    before_wave(study.folder)
    assert "method version went from 1 to 99, in an upgrade of driftfloor" in study.status().departures
    assert study.preregister().read_bytes() == frozen

    add(study, "analysis", "stopwords = ['mine']")
    with pytest.raises(BadInput, match=r"preregistration, stopwords was edited\."):
        before_wave(study.folder)
    study.preregister(amend="own words", underpowered=True)
    assert any("method version went from 1 to 99" in text for text in study.status().departures)


def test_a_new_brand_is_an_edit_though_all_its_keys_have_defaults():
    def design(**tables):
        return design_of(Settings.model_validate(tables), [], {}, {}, 1)

    frozen = json.loads(json.dumps(design().statements))
    assert differences(frozen, design()) == []
    (added,) = differences(frozen, design(brands={"golden rule": {}}))
    assert (added.worded(), added.is_edit) == ("brand golden rule was added", True)
