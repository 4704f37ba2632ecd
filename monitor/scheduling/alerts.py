"""Telling people. An alert is first stored under a key of its own, and then sent until it has arrived."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from ...capture.private import secret, secrets_file
from ...exports.digest.study import Digest
from ...queries.errors import DriftfloorError
from ...waves.archive.records import (
    Alert,
    AlertDone,
    AlertSent,
    Audience,
    CalendarAdopted,
    EngineStopped,
    Recipients,
    Record,
    StockReplySettled,
    StopCause,
    WaveEnded,
    WavePlan,
    WaveReviewed,
    WavesMissed,
)
from ..operations.analysing.review import Review
from ..operations.capturing.runner import Runner
from . import news
from .news import News

RETRY_AFTER = timedelta(minutes=5)  # long enough for a service to come back, and soon for a person
GIVE_UP_AFTER = timedelta(days=14)  # by then, later waves have said more
_LOGGED = (
    CalendarAdopted,
    WaveEnded,
    EngineStopped,
    WavesMissed,
    WaveReviewed,
    StockReplySettled,
    Recipients,
    Alert,
    AlertSent,
    AlertDone,
)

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

    @property
    def unreviewed(self) -> list[str]:
        """Settling a stock reply can change the verdict on a wave that had it, and on any later one."""
        seen = {review.wave: review.settlements for review in self.records(WaveReviewed)}
        waves, ended = [], set[str]()
        for end in self.records(WaveEnded):
            ended.add(end.wave)
            unseen = self.records(StockReplySettled)[seen.get(end.wave, 0) :]
            is_outdated = any(ended.intersection(settlement.waves) for settlement in unseen)
            if self.is_news(end) and (end.wave not in seen or is_outdated):
                waves.append(end.wave)
        return waves

    def is_news(self, record: WaveEnded | EngineStopped) -> bool:
        """What happened before the scheduler first ran is not."""
        calendars = self.records(CalendarAdopted)
        return bool(calendars) and record.recorded_at >= calendars[0].recorded_at

    def add(self, record: Record) -> None:
        self._runner.archive.add(record)
        self._records[type(record)].append(record)
        self.grew = True

    def alert(self, items: Iterable[News]) -> None:
        known = {alert.key for alert in self.records(Alert)}
        for key, audience, text in items:
            if key not in known:
                known.add(key)
                self.add(Alert(key, self._runner.now(), audience, text))
                self._runner.tell(f"Alert ({audience}): {text}")


class Alerter:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._study = runner, runner.study

    def trouble(self, error: Exception) -> None:
        """Stores an alert that the scheduler cannot do its work."""
        held_up = news.of_trouble(error, self._runner.now())
        try:
            _Log(self._runner).alert([held_up])
        except (DriftfloorError, OSError):  # the archive itself is the trouble
            self._runner.tell(f"Error: {held_up.text}")

    def run(self) -> datetime | None:
        """Analyses newly closed waves and sends what is due. Returns when to try again, if need be."""
        with suppress(Timeout), FileLock(self._study.path / ".alerts.lock", timeout=0):
            try:
                log = _Log(self._runner)
                self._note_recipients(log)
                log.alert(_health(log, self._runner.local))
                waves = log.unreviewed
                review = self._review(log, waves) if waves and not self._runner.stop.is_set() else None
                self._deliver(log, log.undelivered)
                if review and not self._runner.stop.is_set():
                    self._report(log, review, waves)
            except Exception as error:
                self.trouble(error)
                log = _Log(self._runner)
                self._deliver(log, log.undelivered)
                raise
            if not log.undelivered:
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

    def _review(self, log: _Log, waves: list[str]) -> Review:
        """Stores the alerts of these waves."""
        with self._runner.archive.read() as reader:
            plans = [plan for wave in waves for plan in reader.records(WavePlan, wave)]
        closed = {plan.name: self._runner.result(plan) for plan in plans}
        for wave in closed.values():
            log.alert(news.of_capture(wave))
        review = Review(self._study)
        for judged, result in review.windows(list(closed)):
            digest = Digest.of(result)
            for name in judged:
                log.alert(news.of_verdicts(digest, closed[name]))
                log.alert(news.of_own_brands(digest, closed[name]))
        return review

    def _report(self, log: _Log, review: Review, waves: list[str]) -> None:
        """This takes longer as the study ages, so the alerts do not wait for it."""
        report, tried = review.write_report(), log.undelivered
        if not report.has_all_waves:
            log.alert([news.of_outgrown_report(report.path)])
        for wave in waves:
            log.add(WaveReviewed(wave, self._runner.now(), len(log.records(StockReplySettled))))
        self._runner.tell(f"Analysed wave {waves[-1]}; the report is {report.path}")
        self._deliver(log, [alert for alert in log.undelivered if alert not in tried])

    def _deliver(self, log: _Log, alerts: list[Alert]) -> None:
        for alert in alerts:
            if self._runner.stop.is_set():
                break
            if self._runner.now() - alert.recorded_at > GIVE_UP_AFTER or self._send(log, alert):
                log.add(AlertDone(alert.key, self._runner.now()))
        if log.grew:
            self._runner.archive.flush()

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
            yield news.of_stop(stop)
    for missed in log.records(WavesMissed):
        yield news.of_missed_waves(missed, local)


def _notify(address: str, title: str, text: str) -> bool:
    import apprise

    logging.getLogger("apprise").disabled = True  # its messages can quote the address
    service = apprise.Apprise()
    return bool(service.add(address) and service.notify(text, title, body_format=apprise.NotifyFormat.TEXT))
