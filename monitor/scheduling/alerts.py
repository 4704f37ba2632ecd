"""Telling people. An alert is first stored under a key of its own, and then sent until it has arrived."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import polars as pl
from filelock import FileLock, Timeout

from ...capture.private import secret, secrets_file
from ...queries.errors import DriftfloorError
from ...queries.files import fingerprint
from ...waves.archive.database import Record
from ...waves.running.plan import Plan
from ..operations.analysing import Analysing
from ..operations.runner import Runner, WaveResult

RETRY_AFTER = timedelta(minutes=5)
GIVE_UP_AFTER = timedelta(days=14)
_KINDS = "calendar wave wave_end stop missed reviewed recipients alert alert_sent alert_done"

Alert = tuple[str, str, str]  # a key, "health" or "findings", and the text


class _Log:
    """The archive's records, read once and kept up to date."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        with runner.archive.read() as reader:
            self.records = {kind: reader.records(kind) for kind in _KINDS.split()}
        self.grew = False

    def keys(self, kind: str) -> set[str]:
        return {record.key for record in self.records[kind]}

    @property
    def recipients(self) -> dict[str, str]:
        """The name of each audience that has one, and the study's `title`."""
        return self.records["recipients"][-1].body if self.records["recipients"] else {}

    def scheduled(self, kind: str) -> list[Record]:
        """Without what happened before the scheduler first ran, which is not news."""
        first = self.records["calendar"][:1]
        return [
            record for record in self.records[kind] if first and record.recorded_at >= first[0].recorded_at
        ]

    def add(self, kind: str, key: str, **body: Any) -> None:
        record = Record(key, self._runner.now(), body)
        self._runner.archive.add_record(kind, key, body, record.recorded_at)
        self.records[kind].append(record)
        self.grew = True

    def alert(self, alerts: Iterable[Alert]) -> None:
        known = self.keys("alert")
        for key, audience, text in alerts:
            if key not in known:
                known.add(key)
                self.add("alert", key, audience=audience, text=text)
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
            _Log(self._runner).alert([(key, "health", f"The scheduler is held up. {text}")])
        except (DriftfloorError, OSError):  # the archive itself is the trouble
            self._runner.tell(f"Error: {text}")

    def run(self) -> datetime | None:
        """Analyses newly closed waves and sends what is due. Returns when to try again, if need be."""
        with suppress(Timeout), FileLock(self._study.path / ".alerts.lock", timeout=0):
            try:
                log = _Log(self._runner)
                self._note_recipients(log)
                log.alert(_health(log))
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
        named = settings.alerts.model_dump(exclude_none=True)
        if settings.study.name:
            named["title"] = settings.study.name
        if named != log.recipients:
            log.add("recipients", "", **named)

    def _review(self, log: _Log) -> None:
        waves = [end.key for end in log.scheduled("wave_end") if end.key not in log.keys("reviewed")]
        if not waves or self._runner.stop.is_set():
            return
        results = [self._runner.result(Plan.of(wave)) for wave in log.records["wave"] if wave.key in waves]
        for result in results:
            log.alert(_coverage(result))
        study = Analysing(self._study.path)
        verdicts = study.analyze(report=True).verdicts
        for result in results:
            log.alert(_verdicts(verdicts, result))
        for wave in waves:
            log.add("reviewed", wave)
        self._runner.tell(f"Analysed wave {waves[-1]}; the report is {study.exports / 'report.html'}")

    def _deliver(self, log: _Log) -> bool:
        """Whether nothing is left to send."""
        done = log.keys("alert_done")
        for key, alert in {record.key: record for record in log.records["alert"]}.items():
            if key in done or self._runner.stop.is_set():
                continue
            if self._runner.now() - alert.recorded_at > GIVE_UP_AFTER or self._send(log, alert):
                log.add("alert_done", key)
        if log.grew:
            self._runner.archive.flush()
        return log.keys("alert") <= log.keys("alert_done")

    def _send(self, log: _Log, alert: Record) -> bool:
        """Whether each address has the alert now. One that has it already does not get it again."""
        audience, tell = alert.body["audience"], self._runner.tell
        recipient, title = log.recipients.get(audience), log.recipients.get("title", self._study.path.name)
        variable = f"DRIFTFLOOR_NOTIFY_{recipient.upper()}" if recipient else "DRIFTFLOOR_NOTIFY"
        addresses = re.split(r"[\s,]+(?=[\w+]+://)", value) if (value := secret(variable)) else []
        if recipient and not addresses:
            tell(f"An alert is waiting: set {variable} in the environment or in {secrets_file()}.")
            return False
        # An address is known by its place in the list, since even its hash could give a password away.
        arrived = {record.body["address"] for record in log.records["alert_sent"] if record.key == alert.key}
        for number, address in enumerate(addresses, 1):
            if number in arrived:
                continue
            if _notify(address, f"driftfloor {audience}: {title}", alert.body["text"]):
                log.add("alert_sent", alert.key, address=number)
                arrived.add(number)
            else:
                tell(f"Address {number} of {variable} did not take an alert. It will be sent again.")
        return len(arrived) >= len(addresses)


def _health(log: _Log) -> Iterator[Alert]:
    for stop in log.scheduled("stop"):
        if stop.body["cause"] != "daily_cap":
            key = f"stop/{stop.key}/{stop.body['engine']}/{stop.body['cause']}"
            yield key, "health", f"In wave {stop.key}, {stop.body['reason']}"
    for missed in log.records["missed"]:
        yield f"missed/{missed.key}", "health", missed.body["text"]


def _coverage(wave: WaveResult) -> Iterator[Alert]:
    if wave.state == "incomplete":
        short = wave.coverage.filter(pl.col("observed") < pl.col("planned")).to_dicts()
        counts = ", ".join(f"{r['engine']} has {r['observed']:,} of {r['planned']:,}" for r in short)
        text = f"Wave {wave.name} closed as incomplete: {counts} draws. See `driftfloor status`."
        yield f"incomplete/{wave.name}", "health", text
    for engine, text in wave.warnings.items():
        yield f"citations/{wave.name}/{engine}", "health", f"In wave {wave.name}, {text}"


def _verdicts(verdicts: pl.DataFrame, wave: WaveResult) -> Iterator[Alert]:
    final = verdicts.filter(provisional=0, wave=wave.name).select("engine", "verdict", "reason")
    for engine, verdict, reason in final.iter_rows():
        key, why = f"{verdict}/{wave.name}/{engine}", f": {reason}." if reason else "."
        if verdict == "undecidable":
            yield key, "health", f"Whether {engine} changed in wave {wave.name} cannot be decided{why}"
        elif verdict == "changed" and engine in wave.stopped_citing:
            text = f"{engine} reads as changed in wave {wave.name}, perhaps only for its lost citations."
            yield key, "health", text
        elif verdict == "changed":
            yield key, "findings", f"{engine} changed in wave {wave.name}{why}"


def _notify(address: str, title: str, text: str) -> bool:
    import apprise

    logging.getLogger("apprise").disabled = True  # its messages can quote the address
    service = apprise.Apprise()
    return bool(service.add(address) and service.notify(text, title, body_format=apprise.NotifyFormat.TEXT))
