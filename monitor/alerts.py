"""Telling people. An alert is first stored under a key of its own, and then sent until it has arrived."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

import polars as pl
from filelock import FileLock, Timeout

from ..capture.api_keys import secret, secrets_file
from ..queries.calendar import Alerts
from ..queries.errors import DriftfloorError
from ..queries.files import fingerprint
from ..waves.archive import Record
from ..waves.plan import Plan
from .runner import Runner, unread_citations

RETRY_AFTER = timedelta(minutes=5)
GIVE_UP_AFTER = timedelta(days=14)

Alert = tuple[str, str, str]  # a key, "health" or "findings", and the text


class Alerter:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._study, self._archive = runner, runner.study, runner.archive
        self._recipients, self._title = Alerts(), runner.study.path.name
        self._not_before = runner.now()

    def trouble(self, error: Exception) -> None:
        """Stores an alert that the scheduler cannot do its work, once for each message between two waves."""
        text = str(error) if isinstance(error, DriftfloorError) else f"{type(error).__name__}: {error}"
        with suppress(DriftfloorError, OSError):  # the archive itself may be the trouble
            key = f"trouble/{len(self._records('wave'))}/{fingerprint(text)[:16]}"
            return self._store([(key, "health", f"The scheduler is held up. {text}")])
        self._runner.tell(f"Error: {text}")

    def run(self) -> None:
        """Analyses the waves that have closed, stores the alerts that are due, and sends what is unsent."""
        with suppress(Timeout), FileLock(self._study.path / ".alerts.lock", timeout=0):
            try:
                settings = self._study.settings
                self._recipients, self._title = settings.alerts, settings.study.name or self._title
                self._store(list(self._health()))
                self._review()
            finally:
                self._deliver()
                self._archive.flush()

    def _records(self, kind: str) -> list[Record]:
        with self._archive.read() as reader:
            return reader.records(kind)

    def _scheduled(self, kind: str) -> list[Record]:
        """Without what happened before the scheduler first ran, which is not news."""
        began = self._records("calendar")[:1]
        return [
            record for record in self._records(kind) if began and record.recorded_at >= began[0].recorded_at
        ]

    def _store(self, alerts: list[Alert]) -> None:
        known = {record.key for record in self._records("alert")} if alerts else set()
        for key, kind, text in alerts:
            if key not in known:
                known.add(key)
                self._archive.add_record("alert", key, {"kind": kind, "text": text}, self._runner.now())
                self._runner.tell(f"Alert ({kind}): {text}")

    def _health(self) -> Iterator[Alert]:
        for stop in self._scheduled("stop"):
            if stop.body["cause"] != "daily_cap":
                key = f"stop/{stop.key}/{stop.body['engine']}/{stop.body['cause']}"
                yield key, "health", f"In wave {stop.key}, {stop.body['reason']}"
        for missed in self._records("missed"):
            yield f"missed/{missed.key}", "health", missed.body["text"]

    def _review(self) -> None:
        reviewed = {record.key for record in self._records("reviewed")}
        waves = [end.key for end in self._scheduled("wave_end") if end.key not in reviewed]
        if not waves or self._runner.stop.is_set():
            return
        plans = {record.key: record for record in self._records("wave")}
        self._store([alert for wave in waves for alert in self._coverage(Plan.of(plans[wave]))])
        verdicts = self._runner.study.analyze().verdicts
        self._store(list(_verdicts(verdicts.filter(pl.col("wave").is_in(waves)))))
        for wave in waves:
            self._archive.add_record("reviewed", wave, {}, self._runner.now())
        self._runner.tell(f"Analysed wave {waves[-1]}; the results are in {self._study.exports}.")

    def _coverage(self, plan: Plan) -> Iterator[Alert]:
        result = self._runner.result(plan)
        if result.state == "incomplete":
            short = result.coverage.filter(pl.col("observed") < pl.col("planned"))
            counts = ", ".join(
                f"{r['engine']} has {r['observed']:,} of {r['planned']:,}" for r in short.to_dicts()
            )
            text = f"Wave {plan.name} closed as incomplete: {counts} draws. See `driftfloor status`."
            yield f"incomplete/{plan.name}", "health", text
        for engine, text in unread_citations(result.coverage).items():
            yield f"citations/{plan.name}/{engine}", "health", f"In wave {plan.name}, {text}"

    def _deliver(self) -> None:
        now = self._runner.now()
        if now < self._not_before:
            return
        done = {record.key for record in self._records("alert_done")}
        for key, alert in {record.key: record for record in self._records("alert")}.items():
            if key in done or self._runner.stop.is_set():
                continue
            if now - alert.recorded_at > GIVE_UP_AFTER or self._send(alert):
                self._archive.add_record("alert_done", key, {}, now)
            else:
                self._not_before = now + RETRY_AFTER

    def _send(self, alert: Record) -> bool:
        """Whether each address has the alert now. One that has it already does not get it again."""
        kind = alert.body["kind"]
        recipient = getattr(self._recipients, kind)
        variable = f"DRIFTFLOOR_NOTIFY_{recipient.upper()}" if recipient else "DRIFTFLOOR_NOTIFY"
        addresses = re.split(r"[\s,]+(?=[\w+]+://)", value) if (value := secret(variable)) else []
        if recipient and not addresses:
            self._runner.tell(
                f"An alert is waiting: set {variable} in the environment or in {secrets_file()}."
            )
            return False
        arrived = {
            record.body["address"] for record in self._records("alert_sent") if record.key == alert.key
        }
        for number, address in enumerate(addresses, 1):
            if number in arrived:
                continue
            if _notify(address, f"driftfloor {kind}: {self._title}", alert.body["text"], kind):
                self._archive.add_record("alert_sent", alert.key, {"address": number}, self._runner.now())
                arrived.add(number)
            else:
                self._runner.tell(
                    f"Address {number} of {variable} did not take an alert. It will be sent again."
                )
        return len(arrived) >= len(addresses)


def _verdicts(verdicts: pl.DataFrame) -> Iterator[Alert]:
    for row in verdicts.filter(provisional=0).iter_rows(named=True):
        engine, wave, reason = row["engine"], row["wave"], row["reason"] or ""
        if row["verdict"] == "changed":
            text = f"{engine} changed in wave {wave}, beyond its own noise. {reason}"
            yield f"changed/{wave}/{engine}", "findings", text.strip()
        elif row["verdict"] == "undecidable":
            text = f"Whether {engine} changed in wave {wave} cannot be decided. {reason}"
            yield f"undecidable/{wave}/{engine}", "health", text.strip()


def _notify(address: str, title: str, text: str, kind: str) -> bool:
    import apprise

    logging.getLogger("apprise").disabled = True  # its messages can quote the address
    service = apprise.Apprise()
    level = apprise.NotifyType.WARNING if kind == "health" else apprise.NotifyType.INFO
    return bool(
        service.add(address) and service.notify(text, title, level, body_format=apprise.NotifyFormat.TEXT)
    )
