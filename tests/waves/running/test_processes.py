"""`driftfloor wave` as a process: killed, interrupted, and beside others."""

import gzip
import json
import os
import signal
import subprocess
import sys

import duckdb
import pytest

from tests.support import COMMAND, run
from tests.waves.running.kills import survive_kills
from tests.waves.servers import chat, echo, rows, wait_for, write_study


def start(server, study, *, hang_at):
    server.reply = lambda request: (request.number != hang_at or server.released.wait()) and echo(request)
    command = [*COMMAND, "wave", "--json", "--study", study.path]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: len(server.requests) >= hang_at)
    return process


def test_kills_at_random_moments_lose_and_double_nothing(server, tmp_path):
    study = write_study(
        tmp_path, server.api("a", "concurrency = 2") + server.api("b"), questions=20, replicates=3
    )
    assert survive_kills(study, server, 4, under_way=3, spread_seconds=0.02) <= 12


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_wave_cleanly(server, tmp_path, number):
    study = write_study(tmp_path, server.api())
    process = start(server, study, hang_at=3)
    process.send_signal(number)
    out, err = process.communicate()
    assert (process.returncode, json.loads(out)["state"]) == (3, "open")
    assert "6 draws on a, about " in err and "resumes it" in err and "Traceback" not in err
    assert list((tmp_path / "pending").iterdir()) == []
    assert study.wave().state == "complete"
    assert rows(study)["outcome"].to_list() == ["answered"] * 6


def test_others_can_read_but_not_capture_during_a_wave_even_while_a_notebook_holds_the_archive(
    server, tmp_path
):
    study = write_study(tmp_path, server.api())
    study.wave("before")
    with duckdb.connect(tmp_path / "archive.duckdb"):
        process = start(server, study, hang_at=11)
        status = json.loads(run("status", "--json", "--study", tmp_path).stdout)
        assert [wave["answered"] for wave in status["waves"]] == [6, 4]
        run("analyze", "--study", tmp_path)
        assert "already capturing" in run("wave", "--study", tmp_path, code=1).stderr
        server.released.set()
        process.communicate()
        assert process.returncode == 0
    assert (tmp_path / "exports" / "cells.csv").exists()
    assert rows(study)["answer"].n_unique() == 12


def test_a_key_reaches_no_file_and_no_output(server, tmp_path):
    key = "sk-made-up-0123456789"

    def reply(request):
        echoed = f"You sent {request.headers['authorization']}"
        return chat(echoed) if request.number == 1 else (401, {"error": {"message": echoed}}, {})

    server.reply = reply
    study = write_study(tmp_path, server.api(extra='key_variable = "TEST_KEY"'))
    done = run("wave", "--study", tmp_path, code=3, env=os.environ | {"TEST_KEY": key})
    assert "You sent Bearer [key]" in done.stderr and "1 of 6 draws" in done.stdout
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    stored = b"".join(gzip.decompress(f.read_bytes()) if f.suffix == ".gz" else f.read_bytes() for f in files)
    assert key not in done.stdout + done.stderr + str(rows(study).rows()) and key.encode() not in stored


def test_a_study_without_an_engine_opens_no_wave(tmp_path):
    write_study(tmp_path, "")
    assert "has no engine to ask" in run("wave", "--study", tmp_path, code=2).stderr
    assert not (tmp_path / "pending").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no TZ variable")
def test_a_time_zone_without_a_name(server, tmp_path):
    write_study(tmp_path, server.api(), 1, 1)
    assert "complete" in run("wave", "--study", tmp_path, env=os.environ | {"TZ": "JST-9"}).stdout
