import pytest
from driftfloor.exports.report import page as report


@pytest.fixture(autouse=True)
def reports(monkeypatch):
    """Drawing the charts after every wave would take most of these tests' time."""
    asked_for = []
    monkeypatch.setattr(
        report, "report_files", lambda _, result, *rest, **more: asked_for.append(result) or {}
    )
    return asked_for
