import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def closed_world(tmp_path_factory):
    """No test reads the user's sign-ins, and no browser resolves an outside host."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DRIFTFLOOR_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("DRIFTFLOOR_BROWSER_ARGS", "'--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1'")
        yield


@pytest.fixture(autouse=True)
def rough_forecasts(monkeypatch):
    """Many tests preregister, and few look at the forecast. Those that do replace this fixture."""
    monkeypatch.setattr("driftfloor.analysis.power.curve.TRIALS", 4)
