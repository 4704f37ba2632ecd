import json
from datetime import UTC, datetime

import polars as pl
import pytest
from driftfloor.monitor import Study
from driftfloor.queries.draws import USAGE_COLUMNS
from driftfloor.waves.archive.records import Alert
from driftfloor.waves.costs import Money, dollars_per_draw
from driftfloor.waves.running import run as running

from tests.capture.api import samples
from tests.support import run
from tests.waves.servers import Clocked, chat, edit, records, rows, write_study

QUERIES = ['=best, "cheap" tools', "Tools  日本語"]


def table(server, preset, name="a", extra="concurrency = 1"):
    return (
        f'[engines.{name}]\npreset = "{preset}"\nbase_url = "{server.url}/{name}"\n'
        f'key_variable = "TEST_KEY"\n{extra}\n'
    )


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("TEST_KEY", "made-up-key")


def billed(request, status="completed"):
    usage = {"input_tokens": 30, "output_tokens": 7, "cost": {"total_cost": 0.1}}
    reply = samples.perplexity(status, usage=usage)
    reply["output"][0]["queries"] = [*QUERIES, "tools 日本語"]
    reply["output"][1]["content"][0]["text"] += f" Reply {request.number}."
    return reply


def with_a_retry(request):
    return billed(request, "failed" if request.number == 1 else "completed")


def costs(study):
    columns = "attempts", "input_tokens", "searches", "dollars", "attempts_priced"
    return study.result().costs.select(columns).rows()


def test_every_attempt_is_paid_for_and_shown(server, tmp_path):
    server.reply = lambda request: with_a_retry(request) if request.path.startswith("/a/") else chat("Hello.")
    study = write_study(tmp_path / "s", table(server, "perplexity-api"), 2, 2, Clocked)
    assert study.wave("w1", progress=False).costs == {"a": Money(0.5)}
    edit(study, "[engines.a]", server.api("local") + "[engines.a]")
    said = []
    study.wave("w2", progress=said.append)
    assert "It should cost about $0.50 (partial" in str(said)
    study.exclude("A test", wave="w1", replicate=1)
    assert costs(study) == [(5, 150, 5, 0.5, 5), (4, 120, 4, 0.4, 4), (4, None, None, None, 0)]
    searches = study.result().searches
    assert searches.select("wave", "search", "answers").rows() == [
        (wave, search, answers)
        for wave, answers in (("w1", 2), ("w2", 4))
        for search in (QUERIES[0], "Tools 日本語")
    ]
    assert searches["date"].null_count() == 0
    with study.folder.archive.read() as reader:
        assert dollars_per_draw(reader, study.settings) == {"a": Money(0.1)}
    assert study.status().month.worded().startswith("Spent in 2026-01: $0.90 (partial")
    assert "Cost: a $0.40; local unknown." in run("wave", "--name", "w2", "--study", study.path).stdout
    assert "$0.50" in run("status", "--study", study.path).stdout

    for texts in (False, True):
        bundle = study.bundle(tmp_path / f"bundle-{texts}", texts=texts)
        assert Study(bundle).verify().filter(status="differs").is_empty()
        assert pl.read_csv(bundle / "results/costs.csv")["dollars"].to_list() == [0.5, 0.4, None]
        for published in (
            pl.read_csv(bundle / "results/searches.csv"),
            pl.read_parquet(bundle / "inputs/searches.parquet"),
        ):
            assert bool(published.height) == texts


def test_reparse_fills_in_old_attempts_once(server, tmp_path, monkeypatch):
    server.reply = with_a_retry
    study = write_study(tmp_path, table(server, "perplexity-api"), 2, 2)
    with monkeypatch.context() as before_usage_was_kept:
        before_usage_was_kept.setattr(running, "with_usage", lambda draw, *_: draw)
        study.wave(progress=False)
    assert costs(study) == [(5, None, None, None, 0)]
    edit(study, "concurrency = 1", 'model = "another"')
    assert [study.reparse()["changed"].sum() for _ in range(2)] == [5, 0]
    assert costs(study) == [(5, 150, 5, 0.5, 5)]
    assert study.draws()["outcome"].to_list() == ["answered"] * 4 and rows(study).height == 10


def test_our_exports_carry_the_usage(server, tmp_path):
    server.reply = with_a_retry
    study = write_study(tmp_path / "s", table(server, "perplexity-api"), 2, 2)
    study.wave(progress=False)
    for ending in ("csv", "jsonl", "parquet"):
        exported, other = study.export(tmp_path / f"draws.{ending}"), Study(tmp_path / ending)
        other.import_answers(tmp_path / f"draws.{ending}")
        assert other.draws().select(USAGE_COLUMNS).rows() == exported.select(USAGE_COLUMNS).rows()
    # The failed attempt is not in an export, so its cost is unknown there.
    assert costs(other) == [(5, 120, 4, 0.4, 4)]


def test_the_limit_stops_all_engines_in_time_and_the_next_month_goes_on(server, tmp_path):
    server.reply = billed
    tables = "".join(table(server, "perplexity-api", name, "concurrency = 8") for name in "ab")
    calendar = '[schedule]\ncron = "0 9 30 * *"\ntimezone = "UTC"\nwindow_hours = 0\ndeadline_hours = 96\n'
    study = write_study(tmp_path, f"{tables}{calendar}[budget]\nmonthly_dollars = 1.05\n", 4, 2, Clocked)
    asked = []
    for month, day, hour in ((1, 30, 9), (1, 31, 23), (2, 1, 0)):
        study.time = datetime(2026, month, day, hour, tzinfo=UTC)
        study.schedule(once=True, progress=False)
        asked.append(len(server.requests))
    assert asked == [10, 10, 16]
    alerts = [alert for alert in records(study, Alert) if "monthly limit of $1.05" in alert.text]
    assert 1 <= len(alerts) <= 2 and all(alert.audience == "health" for alert in alerts)
    assert study.status().waves["state"].to_list() == ["complete"] * 2


def test_under_a_limit_an_unknown_cost_stops_its_engine_until_it_is_stated(server, tmp_path):
    study = write_study(tmp_path, server.api(extra="concurrency = 4") + "[budget]\nmonthly_dollars = 1\n")
    for _ in range(2):
        said = []
        assert study.wave(progress=said.append).state == "open"
        assert len(server.requests) == 1 and "Add dollars_per_draw" in str(said)
    edit(study, "concurrency = 4", "concurrency = 4\ndollars_per_draw = 0.25")
    assert study.wave(progress=False).state == "open" and len(server.requests) == 4
    edit(study, "0.25", "0")
    assert study.wave(progress=False).state == "complete"


def test_an_attempt_that_was_cut_off_counts_against_the_limit(server, tmp_path):
    server.reply = lambda request: None if request.number == 2 else billed(request)
    study = write_study(tmp_path, table(server, "perplexity-api") + "[budget]\nmonthly_dollars = 0.4\n")
    cost = study.wave(progress=False).costs["a"]
    assert (len(server.requests), cost) == (4, Money(0.3, is_partial=True))


def test_geminis_grounded_results_stay_out_of_a_bundle_unless_asked_for(server, tmp_path):
    server.reply = lambda request: samples.gemini() if request.path.startswith("/g/") else chat("Hello.")
    study = write_study(tmp_path / "s", table(server, "gemini-api", "g") + server.api(), 1, 2)
    assert "terms restrict" in study.doctor("g").filter(step="terms", ok=True)["detail"].item()
    study.wave(progress=False)
    edit(study, table(server, "gemini-api", "g"), "")  # its links still tell
    for grounded in (False, True):
        bundle = study.bundle(tmp_path / str(grounded), evidence=True, grounded=grounded)
        assert Study(bundle).verify().filter(status="differs").is_empty()
        assert (
            len(list(bundle.glob("evidence/*/*"))) == len(list(bundle.glob("inputs/texts-*"))) == 1 + grounded
        )
        assert pl.read_csv(bundle / "results/searches.csv").height == grounded
    said = run("bundle", tmp_path / "said", "--texts", "--json", "--study", study.path).stdout
    assert json.loads(said)["withheld"] == ["g"]
