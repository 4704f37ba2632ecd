"""The scheduler and its alerts, on a clock that the test moves. Every step is a fresh start."""

import re
import signal
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from driftfloor.exports.report import page as report
from driftfloor.monitor.scheduling import scheduler
from driftfloor.queries.errors import BadInput
from driftfloor.waves.archive import evidence
from driftfloor.waves.archive.evidence import EvidenceKind
from driftfloor.waves.archive.records import (
    Alert,
    AlertSent,
    CalendarAdopted,
    SittingFinished,
    WaveEnded,
    WavePlan,
    WaveReviewed,
)

from tests.support import COMMAND, run
from tests.waves.servers import (
    DENIED,
    Clocked,
    Server,
    chat,
    echo,
    edit,
    records,
    rows,
    wait_for,
    write_study,
)


def weekly(window=24):
    return f'[schedule]\ncron = "0 9 * * 1"\ntimezone = "UTC"\nwindow_hours = {window}\n'


def at(day, hour, minute=0):
    """Mondays fall on the 5th, 12th, 19th and 26th."""
    return datetime(2026, 1, day, hour, minute, tzinfo=UTC)


def step(study, *when):
    study.time = at(*when)
    study.schedule(once=True)


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def inbox(monkeypatch):
    with Server(lambda _: {}) as inbox:
        monkeypatch.setenv("DRIFTFLOOR_NOTIFY", f"json://127.0.0.1:{inbox.server_port}/default")
        yield inbox


def messages(inbox, recipient="default"):
    return [request.body["message"] for request in inbox.asked(recipient)]


def test_sittings_are_spread_over_the_window_and_then_analysed(server, inbox, reports, tmp_path):
    study = write_study(tmp_path, server.api() + weekly(), questions=2, replicates=3, kind=Clocked)
    assert study.next_sitting() == at(5, 9)
    for when, asked, upcoming in (
        ((5, 8), 0, at(5, 9)),
        ((5, 9), 2, at(5, 17)),
        ((5, 16), 2, at(5, 17)),
        ((5, 17), 4, at(6, 1)),
        ((6, 1), 6, at(12, 9)),
        ((6, 2), 6, at(12, 9)),
    ):
        step(study, *when)
        assert (len(server.requests), study.next_sitting()) == (asked, upcoming)
    assert [wave.late for wave in records(study, WavePlan)] == [False]
    assert (tmp_path / "exports" / "floors.csv").exists()
    assert (len(reports), messages(inbox)) == (1, [])


def test_weeks_of_sleep_give_one_late_wave_and_one_alert(server, inbox, tmp_path):
    study = write_study(tmp_path, server.api() + weekly(0), 1, 1, Clocked)
    for when in ((5, 8), (21, 12), (21, 13), (19, 8), (19, 9)):  # at the end, the clock is put back
        step(study, *when)
    assert [(wave.name, wave.late) for wave in records(study, WavePlan)] == [("2026-01-21", True)]
    assert messages(inbox) == [
        "3 waves due since Mon 2026-01-05 09:00 UTC did not start on time. Wave 2026-01-21 has begun now."
    ]


def test_no_catch_up_comes_right_before_the_next_wave(server, inbox, tmp_path):
    study = write_study(tmp_path, server.api() + weekly(0), 1, 1, Clocked)
    for when in ((5, 8), (12, 7), (12, 8), (12, 9)):
        step(study, *when)
    assert [wave.opened_at for wave in records(study, WavePlan)] == [at(12, 9)]
    assert len(messages(inbox)) == 1 and "did not start on time" in messages(inbox)[0]


def test_overdue_sittings_do_not_come_in_a_burst(server, tmp_path):
    study = write_study(tmp_path, server.api() + weekly(), 1, 4, Clocked)
    for when in ((5, 9, 1), (6, 20), (6, 21)):
        step(study, *when)
    assert (len(server.requests), study.next_sitting()) == (2, at(6, 23))


def test_a_new_calendar_owes_nothing_for_the_past(server, inbox, tmp_path):
    study = write_study(tmp_path, server.api() + weekly(), kind=Clocked)
    step(study, 7, 12)
    edit(study, "0 9 * * 1", "0 9 * * 4")
    step(study, 9, 12)
    assert (server.requests, messages(inbox), study.next_sitting()) == ([], [], at(15, 9))


def test_a_wave_that_cannot_finish_is_reported_once_and_never_holds_up_the_next(server, inbox, tmp_path):
    server.reply = lambda request: DENIED if "/a/" in request.path else echo(request)
    tables = server.api("a") + server.api("b") + weekly(0) + "deadline_hours = 1000"
    study = write_study(tmp_path, tables, 1, 2, Clocked)
    for when, asked in (((5, 9), 1), ((5, 9, 30), 1), ((5, 10), 2), ((5, 11), 2), ((5, 12), 3)):
        step(study, *when)
        assert len(server.asked("a")) == asked
    [stopped] = messages(inbox)
    assert "a stopped: login_required" in stopped
    server.reply = echo
    step(study, 12, 9)
    assert [end.state for end in records(study, WaveEnded)] == ["incomplete", "complete"]
    assert sum("closed as incomplete: a has 0 of 2" in message for message in messages(inbox)) == 1


def test_a_capped_engine_goes_on_the_next_day_without_an_alert(server, inbox, tmp_path):
    study = write_study(tmp_path, server.api(extra="daily_cap = 2") + weekly(0), 3, 1, Clocked)
    step(study, 5, 9)
    assert (len(server.requests), study.next_sitting()) == (2, at(6, 0))
    step(study, 6, 0)
    assert (records(study, WaveEnded)[0].state, messages(inbox)) == ("complete", [])


def test_a_slow_engine_does_not_delay_anothers_sittings(server, tmp_path):
    def reply(request):
        if request in server.asked("slow")[:1]:
            wait_for(lambda: records(study, SittingFinished))
            study.time = at(5, 21)
            wait_for(lambda: len(server.asked("quick")) == 2)
        return echo(request)

    server.reply = reply
    study = write_study(tmp_path, server.api("slow") + server.api("quick") + weekly(), 1, 2, Clocked)
    step(study, 5, 9)
    assert rows(study)["outcome"].to_list() == ["answered"] * 4


def test_findings_and_health_go_to_their_own_recipients_once(server, inbox, tmp_path, monkeypatch):
    for name in ("client", "ops"):
        monkeypatch.setenv(
            f"DRIFTFLOOR_NOTIFY_{name.upper()}", f"json://127.0.0.1:{inbox.server_port}/{name}"
        )

    def reply(request):
        if study.time < at(26, 0):
            return chat(f"Plannery, reason {request.number % 3}")
        return chat(f"Taskwren, cause {request.number % 3}", annotations=[{"type": "new"}])

    server.reply = reply
    tables = server.api(extra="concurrency = 4") + weekly(0) + '[alerts]\nhealth = "ops"\nfindings = "client"'
    study = write_study(tmp_path, tables, 5, 5, Clocked)
    for when in ((5, 9), (12, 9), (19, 9), (26, 9), (26, 10)):
        step(study, *when)
    [finding] = messages(inbox, "client")
    assert finding.startswith("a changed in wave 2026-01-26")
    assert sum("citations of 25 answers could not be read" in text for text in messages(inbox, "ops")) == 1
    assert messages(inbox) == []


def test_citations_that_vanish_are_health_and_never_a_finding(server, inbox, tmp_path):
    def reply(request):
        sources = [f"https://{name}.example/" for name in "abc"] if study.time < at(12, 0) else []
        return chat(f"Plannery, reason {request.number % 3}") | {"citations": sources}

    server.reply = reply
    study = write_study(tmp_path, server.api(extra="concurrency = 4") + weekly(0), 5, 5, Clocked)
    for day in (5, 12):
        step(study, day, 9)
    assert {alert.key: alert.audience for alert in records(study, Alert)} == {
        "citations/2026-01-12/a": "health",
    }
    assert "no answer cites a source" in messages(inbox)[0]


def test_an_outage_is_health_and_never_a_finding(server, inbox, tmp_path):
    spent = (429, {"error": {"code": "insufficient_quota"}}, {})
    server.reply = lambda request: (
        spent if request.number > 18 else chat(f"Plannery, reason {request.number % 3}")
    )
    study = write_study(tmp_path, server.api() + weekly(0), 3, 4, Clocked)
    for when in ((5, 9), (12, 9), (16, 9)):
        step(study, *when)
    assert {alert.audience for alert in records(study, Alert)} == {"health"}
    assert any("a has 6 of 12 draws" in message for message in messages(inbox))


def test_a_failed_notification_is_sent_later_to_that_address_alone(
    server, inbox, tmp_path, monkeypatch, capfd
):
    address = f"json://me:made-up-password@127.0.0.1:{inbox.server_port}"
    monkeypatch.setenv("DRIFTFLOOR_NOTIFY", f"{address}/up, {address}/down")
    inbox.reply = lambda request: (500 if request.path == "/down" and request.number < 3 else 200, {}, {})
    server.reply = lambda _: (401, {"error": {"message": "<b>No</b> \\n {x}"}}, {})
    study = write_study(tmp_path, server.api() + weekly(), 1, 1, Clocked)
    for minute in (0, 10, 20):
        step(study, 5, 9, minute)
    assert [request.path for request in inbox.requests] == ["/up", "/down", "/down"]
    assert "<b>No</b> \\n {x}" in messages(inbox, "up")[0]
    assert "made-up-password" not in str(capfd.readouterr()) + str(records(study, AlertSent))


def test_a_wave_that_is_refused_is_reported_and_runs_after_the_fix(server, inbox, tmp_path, monkeypatch):
    def refuse(_):
        raise BadInput("The questions differ from the preregistration.")

    study = write_study(tmp_path, server.api() + weekly(), 1, 2, Clocked)
    with monkeypatch.context() as patch:
        patch.setattr("driftfloor.monitor.operations.capturing.runner.before_wave", refuse)
        for minute in (0, 10):
            with pytest.raises(BadInput):
                step(study, 5, 9, minute)
    assert messages(inbox) == ["The scheduler is held up. The questions differ from the preregistration."]
    step(study, 5, 9, 20)
    assert len(server.requests) == 1


def test_a_broken_study_file_is_reported_to_the_recipient_that_it_last_named(
    server, inbox, tmp_path, monkeypatch
):
    monkeypatch.setenv("DRIFTFLOOR_NOTIFY_OPS", f"json://127.0.0.1:{inbox.server_port}/ops")
    study = write_study(tmp_path, server.api() + weekly() + '[alerts]\nhealth = "ops"', kind=Clocked)
    step(study, 5, 8)
    edit(study, "replicates", "replicate")
    with pytest.raises(BadInput):
        step(study, 5, 9)
    assert (len(messages(inbox, "ops")), messages(inbox)) == (1, [])


def test_a_disk_that_refuses_one_file_after_another_is_reported_once(server, inbox, tmp_path):
    study = write_study(tmp_path, server.api() + weekly(), kind=Clocked)
    (tmp_path / "evidence").write_text("A file in the folder's place makes every write fail.")
    for minute in (0, 10):
        with pytest.raises(OSError):
            step(study, 5, 9, minute)
    assert len(messages(inbox)) == 1


def test_the_scheduler_waits_for_a_run_that_holds_the_study(server, inbox, tmp_path):
    study = write_study(tmp_path, server.api() + weekly(), 1, 2, Clocked)
    with study.folder.sole_writer():
        step(study, 5, 9)
    assert (server.requests, messages(inbox)) == ([], [])
    step(study, 5, 9, 10)
    assert len(server.requests) == 1


def test_screenshots_expire_when_a_wave_closes(server, tmp_path):
    study = write_study(tmp_path, server.api() + weekly(0) + "[evidence]\nscreenshot_days = 2", 1, 1, Clocked)
    old = {
        "wave": "old",
        "captured_at": at(1, 9),
        "screenshot_sha256": evidence.save(tmp_path, EvidenceKind.SCREENSHOT, b"1"),
    }
    study.folder.archive.add_draws(pl.DataFrame([old]))
    study.wave()
    assert list(tmp_path.rglob("*.webp")) == []
    assert rows(study)["screenshot_sha256"][0] == old["screenshot_sha256"]


def test_the_daemon_outlives_a_bad_edit_and_wakes_when_a_wave_is_due(server, inbox, tmp_path, monkeypatch):
    monkeypatch.setattr(scheduler, "CHECK_SECONDS", 0.05)
    study, stop = write_study(tmp_path, server.api() + weekly(0), 1, 1, Clocked), threading.Event()
    daemon = threading.Thread(target=study.schedule, kwargs={"stop": stop})
    daemon.start()
    try:
        wait_for(lambda: records(study, CalendarAdopted))
        edit(study, "replicates", "replicate")
        wait_for(lambda: any("replicate is not a known key" in text for text in messages(inbox)))
        edit(study, "replicate", "replicates")
        study.time = at(5, 9)
        wait_for(lambda: records(study, WaveReviewed))
    finally:
        stop.set()
        daemon.join()
    assert (len(server.requests), len(messages(inbox))) == (1, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_the_daemon_stops_cleanly_on_sigterm_in_the_middle_of_a_sitting(server, tmp_path):
    server.reply = lambda request: (request.number != 2 or server.released.wait()) and echo(request)
    just_now = datetime.now(UTC)
    calendar = f'[schedule]\ncron = "{just_now.minute} {just_now.hour} * * *"\ntimezone = "UTC"'
    study = write_study(tmp_path, server.api() + calendar)
    command = [*COMMAND, "schedule", "--study", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(lambda: len(server.requests) >= 2)
        finally:
            process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 0
    assert rows(study)["outcome"].to_list() == ["answered"]


def test_a_study_without_a_calendar(server, tmp_path):
    assert write_study(tmp_path, server.api()).next_sitting() is None
    assert 'cron = "0 9 * * 1"' in run("schedule", "--study", tmp_path, code=2).stderr


def test_a_move_of_the_own_brand_is_one_alert(server, inbox, tmp_path):
    server.reply = lambda _: chat("Plannery suits." if study.time < at(19, 0) else "Taskwren suits.")
    tables = (
        server.api(extra="concurrency = 4") + weekly(0) + "[brands.Plannery]\nown = true\n[brands.Taskwren]"
    )
    study = write_study(tmp_path, tables, 4, 4, Clocked)
    for when in ((5, 9), (12, 9), (19, 9), (26, 9)):
        step(study, *when)
    [alert] = [text for text in messages(inbox) if not text.startswith("a changed")]
    assert alert.startswith("Plannery fell on a, from 100% to 0% of answers")
    assert "began in wave 2026-01-19." in alert
    assert "(8 of 8 to 0 of 4)" in alert
    assert alert.endswith("at most about one false alert a year.")


def changing_study(server, folder, changed_weeks):
    def reply(request):
        is_changed = (study.time - at(5, 9)).days // 7 in changed_weeks
        return chat(f"{'Taskwren, motive' if is_changed else 'Plannery, reason'} {request.number % 3}")

    server.reply = reply
    study = write_study(folder, server.api(extra="concurrency = 4") + weekly(0), 3, 5, Clocked)
    return study


def run_weeks(study, weeks):
    for week in weeks:
        study.time = at(5, 9) + timedelta(weeks=week)
        study.schedule(once=True)


def test_a_change_is_told_in_full_and_its_end_once(server, inbox, tmp_path):
    run_weeks(changing_study(server, tmp_path, {1}), range(4))
    finding, sequel = messages(inbox)
    first, onset, size, count, *questions = finding.splitlines()
    assert first.startswith("a changed in wave 2026-01-12")
    assert onset == "It most likely began in wave 2026-01-12."
    value, low, high = map(float, re.search(r"([\d.]+) \(95% interval (\S+) to (\S+)\)", size).groups())
    assert 0 < low <= value <= high <= 1
    assert (count, sorted(questions)) == ("3 questions changed:", [f"- Question {n}?" for n in range(3)])
    assert sequel == (
        "An update on a, and no new finding: in 2026-01-19 it went back to how it was "
        "before the change that began in 2026-01-12."
    )


def test_alerts_go_on_past_a_size_limit_and_never_wait_for_the_report(server, inbox, tmp_path, monkeypatch):
    def draw(_, result, *rest, **more):
        written.append((result.summary["waves"], len(messages(inbox))))
        return {}

    written = []
    monkeypatch.setattr(report, "report_files", draw)
    monkeypatch.setattr("driftfloor.analysis.floor.tables.WAVE_PAIR_LIMIT", 3)  # that of two waves
    study = changing_study(server, tmp_path, {3})
    run_weeks(study, range(4))
    outgrown, finding = messages(inbox)
    assert str(tmp_path / "exports" / "recent") in outgrown
    assert finding.startswith("a changed in wave 2026-01-26")
    assert written[-1] == (["2026-01-19", "2026-01-26"], 2)
    assert pl.read_csv(tmp_path / "exports" / "recent" / "verdicts.csv")["verdict"].to_list() == ["changed"]
    assert len(records(study, WaveReviewed)) == 4
