"""One question that always draws a wall fails by name. A real wall still stops the engine at once."""

from datetime import timedelta

import pytest
from driftfloor.waves.archive.records import EngineStopped
from driftfloor.waves.running.walls import MOST_WALLS, WALLS_IN_A_ROW

from tests.waves.servers import Clocked, echo, page_echo, records, rows, write_study

FORBIDDEN = (403, "Forbidden", {})


@pytest.mark.parametrize(("bad", "extra"), [(0, ""), (1, ""), (2, ""), (1, "concurrency = 3")])
def test_the_rest_go_on_wherever_the_question_comes(server, tmp_path, capsys, bad, extra):
    question = f"Question {bad}?"
    server.reply = lambda request: FORBIDDEN if request.question == question else echo(request)
    study = write_study(tmp_path, server.api(extra=extra), 3, 3)
    result = study.wave("w")

    assert (result.state, result.coverage.row(0)) == ("incomplete", ("a", 9, 6, 3, 0, 0))
    assert records(study, EngineStopped) == []
    assert result.walled == {"a": [question]} and question in result.warnings["a"]
    assert capsys.readouterr().err.count(f"q{bad} ({question!r})") == 1
    assert sum(request.question == question for request in server.requests) == 4  # twice at first, then once


def test_two_such_questions_in_a_row_only_pause_the_wave(server, tmp_path):
    def reply(request):
        bad = {earlier.question for earlier in server.requests[1:3]}
        return FORBIDDEN if request.question in bad else echo(request)

    server.reply = reply
    study = write_study(tmp_path, server.api(), 3, 2)
    assert study.wave().state == "open"
    result = study.wave()
    assert (result.state, result.coverage["observed"].item(), len(result.walled["a"])) == ("incomplete", 2, 2)


def test_the_scheduler_remembers_it_from_sitting_to_sitting(server, tmp_path):
    server.reply = lambda request: FORBIDDEN if request.question == "Question 0?" else echo(request)
    calendar = '[schedule]\ncron = "0 9 * * 1"\ntimezone = "UTC"'
    study = write_study(tmp_path, server.api() + calendar, 3, 3, Clocked)
    for hours in (1, 8, 8):
        study.time += timedelta(hours=hours)
        study.schedule(once=True)
    assert (rows(study).filter(outcome="answered").height, records(study, EngineStopped)) == (6, [])
    assert rows(study).filter(outcome="blocked").height == 4


@pytest.mark.parametrize("answered", [0, 1, 3, 4])
def test_a_real_wall_is_not_hammered_and_costs_no_draw(server, tmp_path, answered):
    server.reply = lambda request: FORBIDDEN if request.number > answered else echo(request)
    study = write_study(tmp_path, server.api(), 4, 2)
    for runs in (1, 2, 3):
        assert study.wave().state == "open"
        assert len(server.requests) <= answered + runs * WALLS_IN_A_ROW
    server.reply = echo
    result = study.wave()
    assert (result.state, result.walled) == ("complete", {})


def test_a_wall_that_comes_and_goes_is_a_real_one(server, tmp_path):
    server.reply = lambda request: FORBIDDEN if request.number % 2 else echo(request)
    assert write_study(tmp_path, server.api(), 40, 1).wave().state == "open"
    assert len(server.requests) == 2 * MOST_WALLS + 1


def test_on_a_page_and_with_a_challenge_which_is_never_tested(server, tmp_path):
    walls = {
        "/worded": '<div class="reply">Please sign in to continue.</div>',
        "/challenged": '<form id="challenge-form">Are you human?</form>',
    }

    def reply(request):
        first = server.asked(request.path[1:])[0]
        return walls[request.path] if request.question == first.question else page_echo(request)

    server.reply = reply
    tables = "".join(server.page(path[1:], "quiet_seconds = 0.3") for path in walls)
    study = write_study(tmp_path, tables, 2, 1)
    assert study.wave().state == "open"
    assert (len(server.asked("worded")), len(server.asked("challenged"))) == (3, 1)
    result = study.wave()
    assert (result.state, result.coverage["observed"].to_list()) == ("incomplete", [1, 1])
    assert set(result.walled) == {"worded", "challenged"}
