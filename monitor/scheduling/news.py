"""What there is to tell people, from the archive's records, a wave's outcome and the digest."""

from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import polars as pl

from ...analysis.drift.engines import Sequel
from ...analysis.verdict import Verdict
from ...exports.digest.study import Digest
from ...exports.text.brands import move_sentence, question_lines
from ...exports.text.findings import finding_lines
from ...exports.text.verdicts import browser_note
from ...exports.text.words import budget
from ...queries.draws import WaveState
from ...queries.errors import BadInput, DriftfloorError
from ...queries.files import fingerprint
from ...queries.stock import warnings_of
from ...waves.archive.records import Audience, EngineStopped, WavesMissed
from ..operations.capturing.runner import WaveResult


class News(NamedTuple):
    key: str  # news is told once for each key
    audience: Audience
    text: str


def of_trouble(error: Exception, now: datetime) -> News:
    """That the scheduler cannot do its work: once a week for each kind of cause, for as long as it lasts."""
    text = str(error) if isinstance(error, DriftfloorError) else f"{type(error).__name__}: {error}"
    cause = error.__cause__ or error
    # Each mistake in a study's files is news of its own. One full disk fails under ever new file names.
    kind = text if isinstance(error, BadInput) else [type(cause).__name__, getattr(cause, "errno", None)]
    return News(
        f"trouble/{now:%G-%V}/{fingerprint(kind)[:16]}", Audience.HEALTH, f"The scheduler is held up. {text}"
    )


def of_outgrown_report(report: Path) -> News:
    text = (
        "The study has grown too large to analyse all of its waves at once. Alerts go on as before. "
        f"From now on, the report and the tables cover the recent waves, and are in {report.parent}. "
        "Those in exports/ itself are no longer updated. For any other period, run "
        "`driftfloor report --from WAVE --to WAVE`."
    )
    return News("outgrown", Audience.HEALTH, text)


def of_stop(stop: EngineStopped) -> News:
    return News(
        f"stop/{stop.wave}/{stop.engine}/{stop.cause}", Audience.HEALTH, f"In wave {stop.wave}, {stop.reason}"
    )


def of_missed_waves(missed: WavesMissed, local: Callable[[datetime], str]) -> News:
    first = local(missed.first_due)
    which = f"The wave due on {first}" if missed.count == 1 else f"{missed.count:,} waves due since {first}"
    sequel = f"Wave {missed.catch_up_wave} has begun now."
    if missed.next_due:
        sequel = f"The next wave is on {local(missed.next_due)}."
    text = missed.released_text or f"{which} did not start on time. {sequel}"
    return News(f"missed/{missed.last_due.isoformat()}", Audience.HEALTH, text)


def of_capture(wave: WaveResult) -> Iterator[News]:
    if wave.state is WaveState.INCOMPLETE:
        short = wave.coverage.filter(pl.col("observed") < pl.col("planned")).select(
            "engine", "observed", "planned"
        )
        counts = ", ".join(
            f"{engine} has {observed:,} of {planned:,}" for engine, observed, planned in short.rows()
        )
        text = f"Wave {wave.name} closed as incomplete: {counts} draws. See `driftfloor status`."
        yield News(f"incomplete/{wave.name}", Audience.HEALTH, text)
    for engine in dict.fromkeys(reply.engine for reply in wave.stock_replies):
        lines = warnings_of([reply for reply in wave.stock_replies if reply.engine == engine])
        yield News(f"stock/{wave.name}/{engine}", Audience.HEALTH, "\n".join(lines))
    for engine, text in wave.warnings.items():
        yield News(f"citations/{wave.name}/{engine}", Audience.HEALTH, f"In wave {wave.name}, {text}")


def of_verdicts(digest: Digest, wave: WaveResult) -> Iterator[News]:
    for engine in digest.engines:
        row = engine.verdict_on(wave.name)
        if row is None or row.provisional:
            continue
        # A change is known by its onset, since two windows might find it a wave apart.
        key = f"{row.sequel or row.verdict}/{row.onset_wave or wave.name}/{engine.name}"
        if row.verdict is Verdict.UNDECIDABLE:
            text = f"Whether {engine.name} changed in wave {wave.name} cannot be decided: {row.reason}."
            yield News(key, Audience.HEALTH, text)
        elif row.verdict is Verdict.CHANGED:
            lines = [f"{engine.name} changed in wave {wave.name}: {row.reason}.", *finding_lines(engine, row)]
            if switch := engine.browser_switch(wave.name):
                lines.append(browser_note(switch))
            yield News(key, Audience.FINDINGS, "\n".join(lines))
        elif row.sequel is Sequel.WENT_BACK:
            text = f"An update on {engine.name}, and no new finding: {row.reason}."
            yield News(key, Audience.FINDINGS, text)


def of_own_brands(digest: Digest, wave: WaveResult) -> Iterator[News]:
    for move in (move for engine in digest.engines for move in engine.own_moves):
        if move.row.alert and move.row.wave == wave.name:
            how_sure = f"While its true rate holds still, expect {budget(digest.false_alerts_per_year)}."
            text = "\n".join([move_sentence(move.row), "Most of all in:", *question_lines(move), how_sure])
            yield News(f"brand/{wave.name}/{move.row.engine}/{move.row.brand}", Audience.FINDINGS, text)
