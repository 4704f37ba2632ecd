import random
from datetime import timedelta
from itertools import product

import pytest
from driftfloor.queries.draws import Draw, draws_frame
from driftfloor.waves.archive.records import Alert

from tests.capture.api import samples, vendors
from tests.waves.servers import Clocked, chat, records, write_study
from tests.waves.test_costs import key, table  # noqa: F401

WORDS = [f"word{number}" for number in range(40)]


def prose(*seed):
    return " ".join(random.Random(str(seed)).sample(WORDS, 20))


@pytest.fixture
def server():
    with vendors.Server() as server:
        yield server


def test_a_cache_is_reported_and_its_refreshes_are_no_finding(server, tmp_path):
    """A steady engine behind a cache that lasts through a wave. Some questions get no overview."""

    def reply(request):
        seed = request.body["q"], study.time
        shown = (
            {"ai_overview": vendors.searchapi(prose(*seed))}
            if random.Random(str(seed)).random() < 0.8
            else {}
        )
        return vendors.RESULTS_PAGE | shown

    server.reply = reply
    tables = table(server, "searchapi-google-ai-overview", extra="concurrency = 4")
    tables += '[schedule]\ncron = "0 8 * * 1"\ntimezone = "UTC"\nwindow_hours = 0\n'
    study = write_study(tmp_path, tables, 6, 5, Clocked)
    for _ in range(2):
        study.schedule(once=True, progress=False)
        study.time += timedelta(weeks=1)
    wave = study.wave(progress=False)
    assert "24 of its 30 replies are exact copies" in wave.warnings["a"]
    assert sum("came from a cache" in alert.text for alert in records(study, Alert)) == 2
    assert {alert.audience for alert in records(study, Alert)} == {"health"}
    result = study.result()
    assert not {"changed", "possible", "drifting"} & {
        *result.verdicts["verdict"],
        *result.cell_verdicts["verdict"],
    }
    assert result.floors["noise_sim_text"].drop_nulls().is_empty()
    assert result.coverage["coverage"].to_list() == [1] * 3
    assert result.exclusions["reason"].str.contains("cached copy").sum() == 72
    assert study.status().caches["copies"].to_list() == [24] * 3


@pytest.mark.parametrize("stagger", [0, 1])
def test_a_cache_that_outlasts_waves_is_no_finding_when_it_is_refreshed(tmp_path, stagger):
    def draw(wave, intent, replicate):
        answer = prose(intent, (wave + stagger * intent) // 7)
        return Draw(
            wave=f"w{wave}", intent_id=f"q{intent}", phrasing_id="1", question=f"Question {intent}?",
            engine="a", replicate=replicate, sitting=str(replicate), outcome="answered", answer=answer,
            searches=1, captured_at=Clocked.time + timedelta(weeks=wave, hours=replicate), source="a file",
        )  # fmt: skip

    study = write_study(tmp_path, "")
    study.folder.archive.add_draws(
        draws_frame([draw(*each) for each in product(range(12), range(12), (1, 2))])
    )
    verdicts = study.result().verdicts
    assert set(verdicts["verdict"]) == {"undecidable"} and "cached copies" in verdicts["reason"][-1]


def test_what_may_repeat_itself_is_no_cache(server, tmp_path):
    def reply(request):
        searched = samples.responses(parts=[{"type": "output_text", "text": prose()}])
        replies = {
            "bot": chat(prose()),
            "short": vendors.searchapi("Canberra."),
            "cold": searched,
            "warm": searched,
        }
        return replies[request.path.split("/")[1]]

    server.reply = reply
    tables = server.api("bot") + table(server, "searchapi-gemini", "short") + table(server, "openai", "warm")
    tables += table(server, "openai", "cold", "params = { temperature = 0 }")
    wave = write_study(tmp_path, tables, 1, 3).wave(progress=False)
    assert wave.state == "complete" and [cache.engine for cache in wave.caches] == ["warm"]
