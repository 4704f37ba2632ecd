"""Stored names stay as they are, and rows of any earlier format come out as today's."""

import ast
import json
import re
from dataclasses import fields
from datetime import UTC, datetime

import duckdb
import polars as pl
import pytest
from driftfloor.monitor import DriftfloorError, Study
from driftfloor.queries.batteries.released_ids import (
    battery_in_released_ids,
    with_batteries_from_released_ids,
)
from driftfloor.queries.draws import BATTERY_COLUMNS, DRAW, Draw, QuestionKind, WaveState, question_kind
from driftfloor.queries.outcomes import OBSERVED, Outcome
from driftfloor.queries.questions import BatteryCondition, Question
from driftfloor.queries.stock import Settled
from driftfloor.waves.archive import connections, migrations, records
from driftfloor.waves.archive.attempts import every_attempt
from driftfloor.waves.archive.battery_scores import SCORES, every_score, scores_per_import
from driftfloor.waves.archive.database import Archive
from driftfloor.waves.running.progress import open_wave

from tests.answers import frame, study_of
from tests.test_project import FILES
from tests.test_released import unpacked

AT = datetime(2026, 1, 5, tzinfo=UTC)
ISO = AT.isoformat()
RELEASED_IDS = {
    ("battery:life:none", "items:en/1"): ("life", "none"),
    ("battery:生活:a:b\nc", "q/1/12"): ("生活", "a:b\nc"),
    ("battery:life0", "1"): (None, None),
    ("battery:life0", "a/1"): (None, None),
    ("battery:life:long", "1"): (None, None),
    ("battery:life:long", "a/1\n"): (None, None),
    ("my battery:life:none", "a/1"): (None, None),
}
IDS = pl.DataFrame(list(RELEASED_IDS), ["intent_id", "phrasing_id"], orient="row")


def add_released(archive, number, table, rows):
    """A pending batch as the first release wrote it."""
    batch, folder = f"{number:020}-0000abcd", archive.path.with_name("pending")
    folder.mkdir(exist_ok=True)
    rows.with_columns(batch=pl.lit(batch)).with_row_index("row").write_parquet(folder / f"{batch}.{table}")


def add_released_record(archive, number, kind, key, body):
    row = {"kind": kind, "key": key, "recorded_at": AT, "body": json.dumps(body)}
    add_released(archive, number, "records", pl.DataFrame([row]))


RELEASED_DRAW = DRAW.to_frame().select(DRAW.names()[: DRAW.names().index("source") + 1])


def flush_in_format_1(archive, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "STEPS", migrations.STEPS[:1])
        archive.flush()


def test_the_rule_for_released_ids_is_the_same_in_python_and_polars():
    assert with_batteries_from_released_ids(IDS).select(BATTERY_COLUMNS).rows() == [*RELEASED_IDS.values()]
    for ids, (name, condition) in RELEASED_IDS.items():
        assert battery_in_released_ids(*ids) == (name and BatteryCondition(name, condition))


@pytest.mark.parametrize("in_file", [False, True])
def test_format_1_reads_the_same_before_and_after_its_migration(tmp_path, monkeypatch, in_file):
    archive = Archive(tmp_path)
    draws = pl.concat([RELEASED_DRAW, IDS], how="diagonal")
    given = pl.DataFrame({"engine": ["b", "a", "é\"'"], "score": [0.1 + 0.2, None, -3.0], "source": "s@1"})
    scores = pl.concat([SCORES.to_frame(), given], how="diagonal")
    add_released(archive, 1, "draws", draws)
    add_released_record(archive, 2, "scores", "s@1", scores.to_dict(as_series=False))
    add_released_record(archive, 3, "scores", "s@1", scores.reverse().to_dict(as_series=False))
    if in_file:
        flush_in_format_1(archive, monkeypatch)
    archive.add_draws(IDS.head(1))  # in today's format, where the same ids mean nothing
    for _ in range(2):
        with archive.read() as reader:
            assert every_attempt(reader, BATTERY_COLUMNS).rows() == [*RELEASED_IDS.values(), (None, None)]
            assert every_score(reader).drop("excluded").equals(pl.concat([scores, scores.reverse()]))
        archive.flush()
    with duckdb.connect(archive.path) as connection:
        counts = "SELECT (SELECT count(*) FROM battery_scores), (SELECT count(*) FROM records)"
        assert connection.execute(counts).fetchall() == [(6, 0)]


@pytest.mark.parametrize("in_file", [False, True])
def test_released_scores_open_though_parsing_them_takes_more_than_the_usual_memory(
    tmp_path, monkeypatch, in_file
):
    archive, count = Archive(tmp_path), 50_000
    body = {name: ["some name" if kind == pl.String else 1] * count for name, kind in SCORES.items()}
    add_released_record(archive, 1, "scores", "s@1", body)
    if in_file:
        flush_in_format_1(archive, monkeypatch)
    monkeypatch.setattr(connections, "_READER_MEMORY", "50MB")
    monkeypatch.setattr(connections, "_WRITER_MEMORY", "50MB")
    for _ in range(2):
        with archive.read() as reader:
            assert scores_per_import(reader).rows() == [("some name", count)]
        archive.flush()


def test_a_later_step_reaches_the_file_and_the_batches_of_every_format(tmp_path, monkeypatch):
    archive = Archive(tmp_path)
    archive.add_draws(IDS.head(1))
    archive.flush()
    archive.add_draws(IDS.head(1))
    add_released(archive, 1, "draws", pl.concat([RELEASED_DRAW, IDS[:1]], how="diagonal"))
    step = [migrations.NewColumn("draws", "later", "VARCHAR", "coalesce(battery, 'none') || '!'")]
    monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, step])
    for _ in range(2):
        with archive.read() as reader:
            later = reader._frame("SELECT later FROM all_draws ORDER BY batch")["later"]
        assert later.to_list() == ["life!", "none!", "none!"]
        archive.flush()


def test_a_batch_from_a_newer_release_is_refused_and_a_strange_file_is_left_alone(tmp_path):
    archive = Archive(tmp_path)
    archive.add_draws(IDS)
    strange = tmp_path / "pending" / "1.draws (conflicted copy)"
    strange.write_text("not ours")
    archive.flush()
    assert list(strange.parent.iterdir()) == [strange]
    (tmp_path / "pending" / "2-a.99.draws").touch()
    with pytest.raises(DriftfloorError, match="Upgrade driftfloor"), archive.read():
        pass


def test_an_id_carries_no_meaning_in_a_trackers_file_or_in_our_export(tmp_path):
    answers = frame(waves=1, intents=1).with_columns(
        intent_id=pl.lit("battery:life:none"),
        phrasing_id=pl.lit("a/1"),
        battery=80,
        battery_condition=pl.lit("new"),
    )
    study = study_of(tmp_path, answers)
    assert set(study.draws().select(question_kind()).to_series()) == {QuestionKind.OPEN}
    for ending in ("csv", "jsonl", "parquet"):
        study.export(tmp_path / f"export.{ending}")
        again = Study(tmp_path / ending).import_answers(tmp_path / f"export.{ending}").draws
        assert again.select(BATTERY_COLUMNS).unique().rows() == [(None, None)]


def test_batteries_survive_a_released_export_and_our_own(tmp_path):
    study = Study(unpacked("study", tmp_path))
    batteries = study.export(tmp_path / "ours.csv").select(BATTERY_COLUMNS)
    assert batteries["battery"].count()
    for number, file in enumerate([tmp_path / "ours.csv", unpacked("expected", tmp_path) / "draws.csv"]):
        imported = Study(tmp_path / str(number)).import_answers(file).draws
        assert imported.select(BATTERY_COLUMNS).equals(batteries)


def test_a_released_plan_knows_its_batteries(tmp_path):
    study = Study(unpacked("study", tmp_path))
    with study.folder.archive.read() as reader:
        planned = open_wave(reader).plan.questions
    assert planned == study.questions and any(question.battery for question in planned)


QUESTION = Question("battery:a:b", "c/1", "Why?", engines=("e",))
STORED_QUESTION = {"intent_id": "battery:a:b", "phrasing_id": "c/1", "question": "Why?", "engines": ["e"]}
STORED_QUESTION |= {"topic": None, "system": None, "battery": None}
STORED_PLAN = {"name": "w", "number": 1, "opened_at": ISO, "deadline": ISO, "replicates": 2, "seed": 3}
STORED_PLAN |= {"questions": [STORED_QUESTION], "setups": {"e": "h"}, "planned": {"e": 2}}
STORED_PLAN |= {"window_seconds": 0, "late": False}
STORED = [
    (records.WavePlan("w", 1, AT, AT, 2, 3, [QUESTION], {"e": "h"}), "wave", "w", STORED_PLAN),
    (records.WaveEnded("w", AT, WaveState.COMPLETE), "wave_end", "w", {"state": "complete"}),
    (records.SittingFinished("w", AT, "e", 2), "sitting", "w", {"engine": "e", "replicate": 2}),
    (
        records.EngineStopped("w", AT, "e", records.StopCause.EDITED, "Why.", AT),
        "stop",
        "w",
        {"engine": "e", "cause": "edited", "reason": "Why.", "until": ISO},
    ),
    (records.CalendarAdopted("c", AT), "calendar", "c", {}),
    (
        records.WavesMissed(AT, AT, AT, 2, "w"),
        "missed",
        ISO,
        {"first_due": ISO, "count": 2, "catch_up_wave": "w", "next_due": None},
    ),
    (records.WaveReviewed("w", AT, 2), "reviewed", "w", {"settlements": 2}),
    (
        records.Recipients(AT, {records.Audience.HEALTH: "ops"}, "T"),
        "recipients",
        "",
        {"health": "ops", "title": "T"},
    ),
    (
        records.Alert("k", AT, records.Audience.FINDINGS, "T"),
        "alert",
        "k",
        {"audience": "findings", "text": "T"},
    ),
    (records.AlertSent("k", AT, 2), "alert_sent", "k", {"address": 2}),
    (records.AlertDone("k", AT), "alert_done", "k", {}),
    (
        records.Exclusion(1, AT, records.ExclusionRule(wave="w", replicate=0), "R"),
        "exclusion",
        "1",
        {"rule": {"wave": "w", "replicate": 0}, "reason": "R"},
    ),
    (records.PagesReread("e", AT, "r"), "pages_reread", "e", {"rules": "r"}),
    (
        records.CitationsConfirmed("e", AT, ["w"], True),
        "citations_confirmed",
        "e",
        {"waves": ["w"], "stands": True},
    ),
    (
        records.StockReplySettled("id", AT, "e", Settled.ANSWER, "t", "q", "T", ["w"]),
        "stock_reply_settled",
        "id",
        {"engine": "e", "settled": "answer", "text": "t", "question": "q", "quote": "T", "waves": ["w"]},
    ),
    (records.ExclusionUndone(1, AT), "exclusion_undone", "1", {}),
    (records.PreregistrationEntry(1, AT, {"design": {}}), "preregistration", "1", {"design": {}}),
]


def test_each_record_is_stored_under_its_fixed_names_and_read_back(tmp_path):
    assert {type(record) for record, *_ in STORED} == set(records.Record.__subclasses__())
    archive = Archive(tmp_path)
    for record, *_ in STORED:
        archive.add(record)
    with archive.read() as reader:
        rows = reader._frame("SELECT kind, key, body FROM all_records").rows()
        assert {kind: (key, json.loads(body)) for kind, key, body in rows} == {
            kind: (key, body) for _, kind, key, body in STORED
        }
        for record, *_ in STORED:
            assert reader.records(type(record)) == [record]


def test_a_released_note_of_a_missed_wave_keeps_its_sentence(tmp_path):
    archive = Archive(tmp_path)
    add_released_record(archive, 1, "missed", "2026-01-05T09:00:00+01:00", {"text": "It was missed."})
    with archive.read() as reader:
        [missed] = reader.records(records.WavesMissed)
    assert (missed.released_text, missed.last_due.isoformat()) == (
        "It was missed.",
        "2026-01-05T09:00:00+01:00",
    )


def test_the_types_keep_up_with_the_columns_and_outcomes():
    assert [field.name for field in fields(Draw)] == DRAW.names()
    # A stock reply is only known afterwards, so it stops no engine.
    assert set(Outcome) - {*OBSERVED, Outcome.STOCK_REPLY} <= set(records.StopCause)


def test_all_sql_is_in_the_archives_package():
    sql = re.compile(r"\b(SELECT|INSERT INTO|CREATE TABLE|WHERE|GROUP BY|IS (NOT )?NULL)\b")

    def uses_sql(node):
        if isinstance(node, ast.Import):
            return any(name.name.startswith("duckdb") for name in node.names)
        if isinstance(node, ast.ImportFrom):
            return (node.module or "").startswith("duckdb")
        if isinstance(node, ast.Attribute):
            return node.attr == "_frame"
        return isinstance(node, ast.Constant) and isinstance(node.value, str) and sql.search(node.value)

    users = [
        name for name, file in FILES.items() if any(map(uses_sql, ast.walk(ast.parse(file.read_bytes()))))
    ]
    assert users and [name for name in users if not name.startswith("waves.archive.")] == []
