"""An ordinary study of the practice engine, captured through the browser with simulated dates."""

import csv
import io
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ...capture.practice.engine import BRANDS, CHANGE_WAVE, QUESTIONS
from ...queries.draws import WaveState
from ...queries.errors import BadInput, DriftfloorError
from ...queries.files import write_text
from ...waves.archive.records import WaveOpened
from ..study import Study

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


class _Backdated(Study):
    behind = timedelta()

    def now(self) -> datetime:
        return datetime.now(UTC) - self.behind


def demo(path: str | Path, *, progress: bool = True, stop: threading.Event | None = None) -> Study:
    """Captures the waves that the demo in `path` still lacks. Nothing is ever deleted."""
    study = _Backdated(path)
    _write(study.path)
    with study.archive.read() as reader:
        first = [wave.opened_at for wave in reader.records(WaveOpened)[:1]]
    start = first[0] if first else datetime.now(UTC) - timedelta(weeks=CHANGE_WAVE)
    for week in range(CHANGE_WAVE):
        study.behind = datetime.now(UTC) - (start + timedelta(weeks=week))
        if study.wave(f"week-{week + 1}", progress=progress, stop=stop).state == WaveState.OPEN:
            raise DriftfloorError("The demo stopped before its end. Run it again to go on from here.")
    return Study(path)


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
