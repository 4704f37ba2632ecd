"""Waves in a real browser."""

from datetime import timedelta

from driftfloor.waves.archive import evidence

from tests.waves.servers import Clocked, edit, page_echo, rows, write_study

QUICK = "quiet_seconds = 0.3"


def test_a_redesign_is_repaired_from_the_evidence(server, tmp_path):
    server.reply = lambda request: page_echo(request).replace("reply", "redesigned")
    study = write_study(tmp_path, server.page(extra=QUICK), questions=4, replicates=1)
    assert study.wave().state == "open"
    assert rows(study)["outcome"].to_list() == ["unparsed"] * 3

    edit(study, '".reply"', '".redesigned"')
    assert study.reparse()["changed"].item() == 3
    assert (study.wave().state, len(server.requests)) == ("complete", 4)
    draws = rows(study)
    assert draws.filter(outcome="answered")["citations"].to_list() == [["https://source.example/a"]] * 4
    assert draws["screenshot_sha256"].null_count() == 0 and evidence.check(tmp_path, draws).is_empty()

    edit(study, '".redesigned"', '".next-years"')
    assert study.reparse()["not_better"].item() == 4
    assert rows(study).equals(draws)


def test_throttling_and_a_login_wall_are_never_answers_and_hold_up_no_other_engine(server, tmp_path, capsys):
    def reply(request):
        if request.path == "/walled":
            return '<div class="reply">Sign up and repeat your request.</div>'
        return (
            '<div role="dialog">Too many requests</div>'
            if request is server.asked("busy")[0]
            else page_echo(request)
        )

    server.reply = reply
    study = write_study(
        tmp_path, server.page("busy", QUICK) + server.page("walled", QUICK), questions=2, replicates=1
    )
    assert study.wave().state == "open"
    assert dict(rows(study).group_by("engine").agg("outcome").iter_rows()) == {
        "busy": ["rate_limited", "answered", "answered"],
        "walled": ["login_required"] * 2,
    }
    assert capsys.readouterr().err.count("`driftfloor login walled`") == 1


def test_a_page_that_asks_for_an_endless_pause_stops_only_itself(server, tmp_path):
    server.reply = lambda _: (429, "", {"Retry-After": 10**15})
    study = write_study(tmp_path, server.page(extra=QUICK), 1, 1)
    assert (study.wave().state, rows(study)["outcome"].to_list()) == ("open", ["rate_limited"])


def test_the_practice_engine_rewords_its_answers_from_one_run_to_the_next(tmp_path):
    tables = '[engines.p]\npreset = "practice-steady"\ndaily_cap = 1'
    study = write_study(tmp_path, tables, 1, 2, Clocked)
    study.wave()
    study.time += timedelta(days=1)
    assert study.wave().state == "complete"
    assert rows(study)["answer"].n_unique() == 2
