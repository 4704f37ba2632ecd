"""Telling people. An alert is first stored under a key of its own, and then sent until it has arrived."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, TypeVar

import polars as pl
from filelock import FileLock, Timeout

from ...capture.private import secret, secrets_file
from ...queries.draws import WaveState
from ...queries.errors import DriftfloorError
from ...queries.files import fingerprint
from ...waves.archive.records import (
    Alert,
    AlertDone,
    AlertSent,
    Audience,
    CalendarAdopted,
    EngineStopped,
    Recipients,
    Record,
    StopCause,
    WaveEnded,
    WavePlan,
    WaveReviewed,
    WavesMissed,
)
from ..operations.analysing import Analysing
from ..operations.runner import Runner, WaveResult

RETRY_AFTER = timedelta(minutes=5)
GIVE_UP_AFTER = timedelta(days=14)
_LOGGED = (
    CalendarAdopted,
    WaveEnded,
    EngineStopped,
    WavesMissed,
    WaveReviewed,
    Recipients,
    Alert,
    AlertSent,
    AlertDone,
)

News = tuple[str, Audience, str]  # an alert's key, its audience and its text
R = TypeVar("R", bound=Record)


class _Log:
    """The archive's records, read once and kept up to date."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        with runner.archive.read() as reader:
            self._records: dict[type, list[Any]] = {kind: reader.records(kind) for kind in _LOGGED}
        self.grew = False

    def records(self, of_type: type[R]) -> list[R]:
        return self._records[of_type]

    @property
    def recipients(self) -> Recipients:
        noted = self.records(Recipients)
        return noted[-1] if noted else Recipients(self._runner.now(), {}, None)

    @property
    def undelivered(self) -> list[Alert]:
        done = {each.alert_key for each in self.records(AlertDone)}
        return list({alert.key: alert for alert in self.records(Alert) if alert.key not in done}.values())

    def is_news(self, record: WaveEnded | EngineStopped) -> bool:
        """What happened before the scheduler first ran is not."""
        calendars = self.records(CalendarAdopted)
        return bool(calendars) and record.recorded_at >= calendars[0].recorded_at

    def add(self, record: Record) -> None:
        self._runner.archive.add(record)
        self._records[type(record)].append(record)
        self.grew = True

    def alert(self, news: Iterable[News]) -> None:
        known = {alert.key for alert in self.records(Alert)}
        for key, audience, text in news:
            if key not in known:
                known.add(key)
                self.add(Alert(key, self._runner.now(), audience, text))
                self._runner.tell(f"Alert ({audience}): {text}")


class Alerter:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._study = runner, runner.study

    def trouble(self, error: Exception) -> None:
        """Stores an alert that the scheduler cannot do its work: once a week, for as long as that lasts."""
        text = str(error) if isinstance(error, DriftfloorError) else f"{type(error).__name__}: {error}"
        # One full disk fails under ever new file names.
        cause = re.sub(r"\S*[/\\]\S*", "", text)
        key = f"trouble/{self._runner.now():%G-%V}/{fingerprint(cause)[:16]}"
        try:
            _Log(self._runner).alert([(key, Audience.HEALTH, f"The scheduler is held up. {text}")])
        except (DriftfloorError, OSError):  # the archive itself is the trouble
            self._runner.tell(f"Error: {text}")

    def run(self) -> datetime | None:
        """Analyses newly closed waves and sends what is due. Returns when to try again, if need be."""
        with suppress(Timeout), FileLock(self._study.path / ".alerts.lock", timeout=0):
            try:
                log = _Log(self._runner)
                self._note_recipients(log)
                log.alert(_health(log, self._runner.local))
                self._review(log)
            except Exception as error:
                self.trouble(error)
                self._deliver(_Log(self._runner))
                raise
            if self._deliver(log):
                return None
        return self._runner.now() + RETRY_AFTER

    def _note_recipients(self, log: _Log) -> None:
        """They are kept in the archive, so that a broken study.toml can itself be reported to them."""
        settings = self._study.settings
        named = {Audience.HEALTH: settings.alerts.health, Audience.FINDINGS: settings.alerts.findings}
        names = {audience: name for audience, name in named.items() if name is not None}
        title = settings.study.name or None
        if (names, title) != (log.recipients.names, log.recipients.title):
            log.add(Recipients(self._runner.now(), names, title))

    def _review(self, log: _Log) -> None:
        reviewed = {review.wave for review in log.records(WaveReviewed)}
        waves = [end.wave for end in log.records(WaveEnded) if log.is_news(end) and end.wave not in reviewed]
        if not waves or self._runner.stop.is_set():
            return
        with self._runner.archive.read() as reader:
            plans = [plan for wave in waves for plan in reader.records(WavePlan, wave)]
        results = [self._runner.result(plan) for plan in plans]
        for result in results:
            log.alert(_coverage(result))
        study = Analysing(self._study.path)
        verdicts = study.analyze(report=True).verdicts
        for result in results:
            log.alert(_verdicts(verdicts, result))
        for wave in waves:
            log.add(WaveReviewed(wave, self._runner.now()))
        self._runner.tell(f"Analysed wave {waves[-1]}; the report is {study.exports / 'report.html'}")

    def _deliver(self, log: _Log) -> bool:
        """Whether nothing is left to send."""
        for alert in log.undelivered:
            if self._runner.stop.is_set():
                break
            if self._runner.now() - alert.recorded_at > GIVE_UP_AFTER or self._send(log, alert):
                log.add(AlertDone(alert.key, self._runner.now()))
        if log.grew:
            self._runner.archive.flush()
        return not log.undelivered

    def _send(self, log: _Log, alert: Alert) -> bool:
        """Whether each address has the alert now. One that has it already does not get it again."""
        audience, tell = alert.audience, self._runner.tell
        recipient, title = log.recipients.names.get(audience), log.recipients.title or self._study.path.name
        variable = f"DRIFTFLOOR_NOTIFY_{recipient.upper()}" if recipient else "DRIFTFLOOR_NOTIFY"
        addresses = re.split(r"[\s,]+(?=[\w+]+://)", value) if (value := secret(variable)) else []
        if recipient and not addresses:
            tell(f"An alert is waiting: set {variable} in the environment or in {secrets_file()}.")
            return False
        # An address is known by its place in the list, since even its hash could give a password away.
        arrived = {sent.address_number for sent in log.records(AlertSent) if sent.alert_key == alert.key}
        for number, address in enumerate(addresses, 1):
            if number in arrived:
                continue
            if _notify(address, f"driftfloor {audience}: {title}", alert.text):
                log.add(AlertSent(alert.key, self._runner.now(), number))
                arrived.add(number)
            else:
                tell(f"Address {number} of {variable} did not take an alert. It will be sent again.")
        return len(arrived) >= len(addresses)


def _health(log: _Log, local: Callable[[datetime], str]) -> Iterator[News]:
    for stop in log.records(EngineStopped):
        if log.is_news(stop) and stop.cause != StopCause.DAILY_CAP:
            key = f"stop/{stop.wave}/{stop.engine}/{stop.cause}"
            yield key, Audience.HEALTH, f"In wave {stop.wave}, {stop.reason}"
    for missed in log.records(WavesMissed):
        yield f"missed/{missed.last_due.isoformat()}", Audience.HEALTH, _missed_in_words(missed, local)


def _missed_in_words(missed: WavesMissed, local: Callable[[datetime], str]) -> str:
    if missed.released_text:
        return missed.released_text
    first = local(missed.first_due)
    which = f"The wave due on {first}" if missed.count == 1 else f"{missed.count:,} waves due since {first}"
    if missed.next_due:
        return f"{which} did not start on time. The next wave is on {local(missed.next_due)}."
    return f"{which} did not start on time. Wave {missed.catch_up_wave} has begun now."


def _coverage(wave: WaveResult) -> Iterator[News]:
    if wave.state == WaveState.INCOMPLETE:
        short = wave.coverage.filter(pl.col("observed") < pl.col("planned")).to_dicts()
        counts = ", ".join(f"{r['engine']} has {r['observed']:,} of {r['planned']:,}" for r in short)
        text = f"Wave {wave.name} closed as incomplete: {counts} draws. See `driftfloor status`."
        yield f"incomplete/{wave.name}", Audience.HEALTH, text
    for engine, text in wave.warnings.items():
        yield f"citations/{wave.name}/{engine}", Audience.HEALTH, f"In wave {wave.name}, {text}"


def _verdicts(verdicts: pl.DataFrame, wave: WaveResult) -> Iterator[News]:
    final = verdicts.filter(provisional=0, wave=wave.name).select("engine", "verdict", "reason")
    for engine, verdict, reason in final.iter_rows():
        key, why = f"{verdict}/{wave.name}/{engine}", f": {reason}." if reason else "."
        if verdict == "undecidable":
            yield key, Audience.HEALTH, f"Whether {engine} changed in wave {wave.name} cannot be decided{why}"
        elif verdict == "changed" and engine in wave.stopped_citing:
            text = f"{engine} reads as changed in wave {wave.name}, perhaps only for its lost citations."
            yield key, Audience.HEALTH, text
        elif verdict == "changed":
            yield key, Audience.FINDINGS, f"{engine} changed in wave {wave.name}{why}"


def _notify(address: str, title: str, text: str) -> bool:
    import apprise

    logging.getLogger("apprise").disabled = True  # its messages can quote the address
    service = apprise.Apprise()
    return bool(service.add(address) and service.notify(text, title, body_format=apprise.NotifyFormat.TEXT))
