"""Studies that the first release began, on the engines whose request or hash has changed since."""

import threading

import pytest
from driftfloor.capture.api import presets, requests
from driftfloor.queries.errors import BadInput

from tests.waves.servers import edit, write_study
from tests.waves.test_costs import billed, key, table  # noqa: F401


def begun_by_the_first_release(server, folder, tables, monkeypatch):
    """Preregistered, with one whole wave and one that is open. test_released.py checks the earlier hashes."""
    resolve, stop = presets.resolve, threading.Event()

    def reply(request):
        if request.number == 8:
            stop.set()
        return billed(request)

    server.reply = reply
    study = write_study(folder, tables, 1, 5)
    with monkeypatch.context() as earlier:
        earlier.setattr(presets, "resolve", lambda *given: requests.as_first_released(resolve(*given)))
        earlier.setattr(requests, "_TIER_KEYS", ())
        study.preregister(underpowered=True)
        assert [study.wave(name, progress=False, stop=stop).state for name in ("w1", "w2")] == [
            "complete",
            "open",
        ]
    return study


def test_perplexity_finishes_its_wave_as_it_began_and_then_departs(server, tmp_path, monkeypatch):
    tables = table(server, "perplexity-api", extra="concurrency = 1\npause_seconds = 0.15")
    study = begun_by_the_first_release(server, tmp_path, tables, monkeypatch)
    assert study.wave(progress=False).state == "complete"
    assert study.draws()["setup"].n_unique() == 1 and "effort" not in server.requests[-1].body
    assert study.wave("w3", progress=False).state == "complete"
    assert study.draws()["setup"].n_unique() == 2 and server.requests[-1].body["effort"] == "fast"
    assert study.status().departures == ["the request to engine a changed, in an upgrade of driftfloor"]
    edit(study, "concurrency = 1", 'system = "Be brief."')
    with pytest.raises(BadInput, match="engine a was edited"):
        study.wave("w4", progress=False)


def test_a_study_on_the_flex_tier_keeps_its_history(server, tmp_path, monkeypatch):
    tables = table(
        server, "openai", extra='concurrency = 1\npause_seconds = 0.15\nparams = { service_tier = "flex" }'
    )
    study = begun_by_the_first_release(server, tmp_path, tables, monkeypatch)
    assert [study.wave(name, progress=False).state for name in ("w2", "w3")] == ["complete"] * 2
    assert study.draws()["setup"].n_unique() == 2 and study.status().departures == []
    assert study.result().cells.select("wave_early", "wave_late").rows() == [("w1", "w3")]
