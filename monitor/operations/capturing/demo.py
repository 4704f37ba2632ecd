"""An ordinary study of the practice engine, captured through the browser with simulated dates."""

import csv
import io
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ....capture.practice.engine import BRANDS, CHANGE_WAVE, QUESTIONS
from ....queries.draws import WaveState
from ....queries.errors import BadInput, DriftfloorError
from ....queries.files import write_text
from ....waves.archive.records import WaveOpened
from ...folder import Clock, StudyFolder
from ...progress import Progress
from .runner import Runner

_SETTINGS = f"""\
# Written by `driftfloor demo`. The engines, brands and dates of this study are simulated.

[study]
name = "Demo (simulated engines and dates)"
replicates = 5

[engines.steady]           # rewords its answers, and never changes them
preset = "practice-steady"

[engines.changing]         # changes some of its answers from wave {CHANGE_WAVE} on
preset = "practice-changing"
""" + "".join(f'\n[brands.{name}]\ndomains = ["{domain}"]\n' for name, domain in BRANDS.items())


def capture_demo(path: Path, progress: Progress, stop: threading.Event) -> None:
    """Captures the waves that the demo in `path` still lacks. Nothing is ever deleted."""
    _write(path)
    with StudyFolder(path).archive.read() as reader:
        opened = reader.records(WaveOpened)
    start = opened[0].opened_at if opened else datetime.now(UTC) - timedelta(weeks=CHANGE_WAVE)
    for week in range(CHANGE_WAVE):
        study = StudyFolder(path, _clock_set_to(start + timedelta(weeks=week)))
        with study.sole_writer():
            wave = Runner(study, progress, stop).wave(f"week-{week + 1}")
        if wave.state is WaveState.OPEN:
            raise DriftfloorError("The demo stopped before its end. Run it again to go on from here.")


def _clock_set_to(moment: datetime) -> Clock:
    behind = datetime.now(UTC) - moment
    return lambda: datetime.now(UTC) - behind


def _write(folder: Path) -> None:
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([("intent_id", "question", "topic"), *QUESTIONS[:5]])
    files = {folder / "study.toml": _SETTINGS, folder / "questions.csv": table.getvalue()}
    ours = [file for file, text in files.items() if file.is_file() and file.read_bytes() == text.encode()]
    if len(ours) < len(files) and folder.exists() and (folder.is_file() or set(folder.iterdir()) - set(ours)):
        raise BadInput(
            f"{folder} holds something other than an unedited demo. Name a new folder: driftfloor demo DIR"
        )
    for file in files.keys() - ours:
        write_text(file, files[file])
