import asyncio
import json
import threading
from datetime import timedelta

import polars as pl
import pytest
from driftfloor.capture.api import replies as api_replies
from driftfloor.capture.parsing.saved_page import Header, compose
from driftfloor.queries.draws import IDENTITY
from driftfloor.queries.errors import BadInput
from driftfloor.queries.questions import Question
from driftfloor.waves.archive import evidence
from driftfloor.waves.archive.attempts import usual_seconds
from driftfloor.waves.archive.evidence import EvidenceKind
from driftfloor.waves.archive.records import EngineStopped, SittingFinished, WaveEnded, WavePlan
from driftfloor.waves.running import engines, sitting
from driftfloor.waves.running.reparse import reparse

from tests.capture.api.samples import mistral
from tests.waves.servers import DENIED, Clocked, chat, echo, edit, records, rows, wait_for, write_study


def test_each_sitting_asks_every_question_in_a_seeded_order_of_its_own(server, tmp_path):
    orders = []
    for folder in ("one", "two"):
        study = write_study(tmp_path / folder, server.api(), questions=6)
        assert study.wave("w").state == "complete"
        draws = rows(study)
        orders.append([draws.filter(sitting=k)["intent_id"].to_list() for k in ("1", "2")])
    first, second = orders[0]
    assert orders[0] == orders[1] and first != second and sorted(first) == sorted(second)
    assert draws["replicate"].to_list() == [1] * 6 + [2] * 6
    draw = draws.row(0, named=True)
    saved = json.loads(evidence.load(study.path, EvidenceKind.PAGE_OR_REPLY, draw["evidence_sha256"]))
    assert saved["choices"][0]["message"]["content"] == draw["answer"] == f"Answer 13 to {draw['sent']}"
    [plan] = records(study, WavePlan)
    assert (plan.planned, plan.setups) == ({"a": 12}, {"a": draw["setup"]})


def test_engines_work_side_by_side_and_keep_to_their_concurrency(server, tmp_path):
    def reply(request):
        wait_for(lambda: len(server.asked("a")) >= 3 and server.asked("b"))
        return echo(request)

    at_once, most = set(), []

    def counted(request):
        at_once.add(request.number)
        most.append(len(at_once))
        body = reply(request)
        at_once.remove(request.number)
        return body

    server.reply = counted
    study = write_study(
        tmp_path, server.api("a", "concurrency = 3") + server.api("b"), questions=7, replicates=1
    )
    assert study.wave().state == "complete"
    assert max(most) == 4


def test_failures_are_retried_at_the_end_of_the_sitting_a_bounded_number_of_times(server, tmp_path):
    def reply(request):
        first = sum(earlier.question == request.question for earlier in server.requests) == 1
        return {
            "Question 0?": (500, "Oops", {}),
            "Question 1?": (500, "Oops", {}) if first else echo(request),
            "Question 2?": chat("Cut of", "length"),
            "Question 3?": (400, "Too long", {}),
        }.get(request.question, echo(request))

    server.reply = reply
    study = write_study(tmp_path, server.api(), questions=5, replicates=1)
    result = study.wave()
    draws = rows(study)
    assert dict(draws.group_by("intent_id").agg("outcome").iter_rows()) == {
        "q0": ["error"] * 3,
        "q1": ["error", "answered"],
        "q2": ["truncated"],
        "q3": ["error"],
        "q4": ["answered"],
    }
    assert draws["attempt"].to_list() == [1] * 5 + [2, 2, 3]
    assert draws["answer"].count() == 2
    assert (result.state, result.coverage.row(0)) == ("incomplete", ("a", 5, 2, 3, 0, 0))


def test_questions_that_always_fail_do_not_stop_an_engine_that_works(server, tmp_path):
    failing = {f"Question {n}?" for n in range(4)}
    server.reply = lambda request: (500, "Oops", {}) if request.question in failing else echo(request)
    study = write_study(tmp_path, server.api(), questions=6, replicates=1)
    assert study.wave().state == "incomplete"
    assert (len(server.requests), records(study, EngineStopped)) == (14, [])


def test_a_throttled_engine_waits_while_the_others_go_on(server, tmp_path):
    stop = threading.Event()
    server.reply = lambda request: (429, "", {"Retry-After": 500}) if "/a/" in request.path else echo(request)
    study = write_study(tmp_path, server.api("a") + server.api("b"))
    wave = threading.Thread(target=study.wave, kwargs={"stop": stop})
    wave.start()
    try:
        wait_for(lambda: len(records(study, SittingFinished)) == 2 and server.asked("a"))
    finally:
        stop.set()
        wave.join()
    assert (len(server.asked("a")), len(server.asked("b"))) == (1, 6)


def test_neither_retry_after_nor_the_pause_is_cut_short(server, tmp_path):
    server.reply = lambda request: (
        (429, "", {"retry-after-ms": 400}) if request.number == 1 else echo(request)
    )
    study = write_study(tmp_path, server.api(extra="pause_seconds = 0.2"), questions=1)
    assert study.wave().state == "complete"
    first, second, third = (request.at for request in server.requests)
    assert second - first > 0.38 and third - second > 0.18


@pytest.mark.parametrize(
    ("reply", "asked"),
    [
        (DENIED, 1),
        ((403, "", {}), 2),
        ((429, {"error": {"code": "insufficient_quota"}}, {}), 1),
        ((429, "", {"Retry-After": 7200}), 1),
        ((429, "", {}), sitting.FAILURES_IN_A_ROW),
        ((503, "", {}), sitting.FAILURES_IN_A_ROW),
        ((400, "", {}), 3),
        ("<html>", sitting.UNPARSED_IN_A_ROW),
    ],
)
def test_a_broken_engine_is_stopped_and_resumed_after_the_repair(server, tmp_path, capsys, reply, asked):
    server.reply = lambda request: reply if "/a/" in request.path else echo(request)
    study = write_study(tmp_path, server.api("a") + server.api("b"))
    result = study.wave()
    assert (result.state, result.coverage["observed"].to_list(), len(server.asked("a"))) == (
        "open",
        [0, 6],
        asked,
    )
    assert "a stopped: " in capsys.readouterr().err
    server.reply = echo
    again = study.wave()
    assert (again.name, again.state, len(server.asked("b"))) == (result.name, "complete", 6)
    assert rows(study).select(*IDENTITY, "attempt").is_unique().all()


def test_next_weeks_wave_never_blends_into_an_unfinished_one(server, tmp_path):
    server.reply = lambda request: DENIED if request.number == 3 else echo(request)
    study = write_study(tmp_path, server.api(), kind=Clocked)
    first = study.wave().name
    study.time += timedelta(days=7)
    assert study.wave().name != first
    assert [end.state for end in records(study, WaveEnded)] == ["incomplete", "complete"]
    draws = rows(study).filter(wave=first)
    assert draws["outcome"].to_list() == ["answered"] * 2 + ["login_required"] + ["missing"] * 3
    assert draws["captured_at"].null_count() == 3


def test_the_deadline_ends_a_wave_that_is_under_way(server, tmp_path):
    def reply(request):
        if request.number == 2:
            study.time += timedelta(days=4)
            server.released.wait()
        return echo(request)

    server.reply = reply
    study = write_study(tmp_path, server.api(), kind=Clocked)
    result = study.wave()
    assert (result.state, result.coverage["not_asked"].item()) == ("incomplete", 5)


def test_names(server, tmp_path):
    server.reply = lambda request: DENIED if request.number == 1 else echo(request)
    study = write_study(tmp_path / "s", server.api() + '[schedule]\ntimezone = "UTC"', 1, 1, Clocked)
    (tmp_path / "old.csv").write_text(
        "wave,intent_id,question,engine,replicate,answer\n2026-01-05,q0,Question 0?,a,1,Yes\n"
    )
    study.import_answers(tmp_path / "old.csv")
    assert study.wave().name == "2026-01-05-2"
    for bad in ("2026-01-05", "", "two\nlines"):
        with pytest.raises(BadInput):
            study.wave(bad)
    assert records(study, WaveEnded) == []
    assert study.wave("it's [next]/../'; --").state == "complete"
    assert study.wave("2026-01-05-2").state == "incomplete"
    assert len(server.requests) == 2


def test_a_resumed_wave_keeps_its_questions_and_its_set_up(server, tmp_path, capsys):
    server.reply = lambda request: DENIED if request.number in (1, 3) else echo(request)
    study = write_study(tmp_path, server.api())
    study.wave()
    edit(study, 'model = "m"', 'model = "corrected"')  # allowed, as nothing has been answered
    study.wave()
    edit(study, 'model = "corrected"', 'model = "other"')
    (tmp_path / "questions.csv").write_text("intent_id,question\nq0,Reworded?\n")
    assert (study.wave().state, len(server.requests)) == ("open", 3)
    assert "edited during the wave" in capsys.readouterr().err
    edit(study, 'model = "other"', 'model = "corrected"\ntimeout_seconds = 99')
    assert study.wave().state == "complete"
    answered = rows(study).filter(outcome="answered")
    assert set(answered["setup"]) == {engines.setups(study.settings)["a"]}
    assert "Reworded?" not in answered["question"]


def test_removing_a_broken_engine_lets_the_wave_close(server, tmp_path):
    server.reply = lambda request: DENIED if "/a/" in request.path else echo(request)
    study = write_study(tmp_path, server.api("a") + server.api("b"), 1, 1)
    study.wave()
    edit(study, server.api("a"), "")
    assert study.wave().state == "incomplete"


def test_a_daily_cap_holds_across_runs_and_lifts_at_local_midnight(server, tmp_path, capsys):
    tables = server.api(extra="daily_cap = 4\nconcurrency = 3") + '[schedule]\ntimezone = "Asia/Tokyo"'
    study = write_study(tmp_path, tables, kind=Clocked)
    for hours, asked in ((0, 4), (6, 4), (1, 6)):
        study.time += timedelta(hours=hours)
        result = study.wave()
        assert len(server.requests) == asked
    assert result.state == "complete"
    assert "a needs 2 days" in capsys.readouterr().err


def test_a_question_for_some_engines_only(server, tmp_path, monkeypatch):
    questions = [
        Question("all", "1", "All?"),
        Question("one", "1", "One?", system="Be terse.", engines=("b",)),
    ]
    monkeypatch.setattr("driftfloor.monitor.folder.StudyFolder.questions", questions)
    server.reply = lambda request: DENIED if request.number == 1 else echo(request)
    study = write_study(tmp_path, server.api("a") + server.api("b"), replicates=1, kind=Clocked)
    study.wave()
    assert study.wave().coverage["observed"].to_list() == [1, 2]
    assert set(rows(study).filter(intent_id="one").select("engine", "system_sent").iter_rows()) == {
        ("b", "Be terse.")
    }


def test_evidence_outlives_a_parser_that_crashes_and_is_read_again(server, tmp_path, monkeypatch):
    study = write_study(tmp_path, server.api(), replicates=1)
    with monkeypatch.context() as patch:
        patch.setattr(api_replies, "read", lambda *_: 1 / 0)
        study.wave()
    assert study.reparse().row(0)[2:] == (3, 0, 0, 0)
    assert study.reparse().row(0)[2:] == (0, 3, 0, 0)
    assert rows(study).select("outcome", "reading").rows() == [("unparsed", 1)] * 3 + [("answered", 2)] * 3
    assert (study.wave().state, len(server.requests)) == ("complete", 3)
    with pytest.raises(BadInput, match="no engine 'b'"):
        study.reparse(["b"])


@pytest.mark.parametrize(
    "keys", [{"answer": [".new"]}, {"remove": ["p"]}, {"answer": ["b"], "no_answer": ["p"]}]
)
def test_selectors_for_another_layout_never_take_an_answer_away(server, tmp_path, keys):
    study = write_study(tmp_path, server.page())
    page = compose(Header(signalled="remove" in keys), '<div class="reply"><p>Plannery.</p></div>')
    draw = {
        "wave": "w",
        "engine": "p",
        "outcome": "answered",
        "answer": "Plannery.",
        "parser": "0",
        "reading": 1,
    }
    draw["evidence_sha256"] = evidence.save(tmp_path, EvidenceKind.PAGE_OR_REPLY, page.encode())
    study.folder.archive.add_draws(pl.DataFrame([draw]))
    repaired = engines.Engine("p", study.settings.engines["p"].model_copy(update=keys), "")
    assert reparse(tmp_path, {"p": repaired}, ["w"])["not_better"].item() == 1


def test_a_higher_token_limit_does_not_make_an_old_answer_whole(server, tmp_path, monkeypatch):
    monkeypatch.setenv("MISTRAL_API_KEY", "made-up")
    server.reply = lambda _: mistral()
    tables = server.api(extra="max_tokens = 1").replace("openai-compatible", "mistral-api")
    study = write_study(tmp_path, tables, 1, 1)
    study.wave()
    edit(study, "max_tokens = 1", "max_tokens = 9000")
    study.reparse()
    assert rows(study)["outcome"].to_list() == ["truncated"]


def test_only_draws_that_succeeded_tell_how_long_one_takes(server, tmp_path):
    server.reply = lambda request: DENIED if "/a/" in request.path else echo(request)
    study = write_study(tmp_path, server.api("a") + server.api("b"), 1, 1)
    study.wave()
    with study.folder.archive.read() as reader:
        usual = usual_seconds(reader)
    assert usual == {"b": rows(study).filter(engine="b")["seconds"].item()}


def test_an_engine_that_stops_citing_is_pointed_out_until_that_is_confirmed(server, tmp_path):
    def reply(request):
        engine = request.path.split("/")[1]
        cites = {"always": True, "never": False, "rarely": first and request.question == "Question 0?"}
        return chat("Plannery.") | {"citations": ["https://a.example/"] * cites.get(engine, first)}

    server.reply = reply
    tables = "".join(map(server.api, ["always", "never", "rarely", "stops"]))
    study = write_study(tmp_path, tables + server.api("edited", "max_tokens = 5"), 5, 1)
    first = True
    assert study.wave("one").stopped_citing == []
    first = False
    edit(study, "max_tokens = 5", "max_tokens = 6")
    assert [list(study.wave(name).warnings) for name in ("two", "three", "two")] == [["stops"]] * 3
    assert study.confirm("stops") == ["two", "three"]
    assert study.wave("four").warnings == {}


def test_half_an_emoji_does_not_end_the_wave(server, tmp_path):
    server.reply = lambda _: chat("Fine \ud83d\x00")
    study = write_study(tmp_path, server.api(), 1, 1)
    study.wave()
    assert rows(study)["answer"].item() == "Fine ?\x00"


def test_a_full_disk_stops_the_asking(server, tmp_path):
    study = write_study(tmp_path, server.api())
    (tmp_path / "evidence").write_text("A file in the folder's place makes every write fail.")
    with pytest.raises(OSError):
        study.wave()
    assert len(server.requests) == 1


def test_a_wave_runs_inside_a_notebooks_event_loop(server, tmp_path):
    async def cell():
        return write_study(tmp_path, server.api(), 1, 1).wave()

    result = asyncio.run(cell())
    assert result.state == "complete" and isinstance(result.coverage, pl.DataFrame)
