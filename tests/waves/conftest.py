import pytest
from driftfloor.waves.running import sitting

from tests.waves.servers import Server


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(sitting, "FIRST_BACKOFF_SECONDS", {})
    with Server() as server:
        yield server
