"""Keeping a study under its monthly limit.

An attempt's cost is known only afterwards. So room is first set aside for it, as much as the engine's dearest
recent attempt took, and an attempt whose cost never comes back keeps that room.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta, tzinfo

from ...queries.draws import Draw, PriceBasis, draws_of
from ...queries.outcomes import Outcome
from ..archive.reader import Reader
from ..archive.records import StopCause
from ..archive.usage import attempts_since
from ..costs import Money
from .engines import Engine
from .sitting import Halt

# Before the month, for the dearest attempt. A monthly study has two waves in it.
LOOK_BACK = timedelta(days=62)
_TURNED_AWAY = (Outcome.RATE_LIMITED, Outcome.LOGIN_REQUIRED, Outcome.BLOCKED)
_ROUNDING = 1e-9  # dollars; ten attempts at $0.10 fit into $1


def month_of(moment: datetime, zone: tzinfo) -> datetime:
    """Its first moment."""
    return moment.astimezone(zone).replace(day=1, hour=0, minute=0, second=0, microsecond=0)


class Spending:
    """What this study's own attempts have cost, by month. Attempts are added from several threads."""

    def __init__(
        self,
        reader: Reader,
        engines: Sequence[Engine],
        limit: float | None,
        zone: tzinfo,
        now: Callable[[], datetime],
    ) -> None:
        self._engines = {engine.name: engine for engine in engines if engine.api}
        self._limit, self._zone, self._now, self._lock = limit, zone, now, threading.Lock()
        self._known: dict[datetime, float] = defaultdict(float)  # dollars by month
        self._unknown: dict[datetime, Counter[str]] = defaultdict(Counter)  # attempts, by month and engine
        self._unpriced: dict[datetime, set[str]] = defaultdict(set)  # engines whose replies give no price
        self._under_way = Counter[str]()
        self._stated = {
            name: engine.api.dollars_per_draw
            for name, engine in self._engines.items()
            if engine.api and engine.api.dollars_per_draw is not None
        }
        self._dearest = dict(self._stated)
        if limit is not None:
            earlier = attempts_since(reader, month_of(now(), zone) - LOOK_BACK, list(self._engines))
            for draw in draws_of(earlier):
                self._count(draw)

    def is_untried(self, engine: Engine) -> bool:
        """Whether its attempts must go one at a time, since nobody knows yet how much room one needs."""
        return self._limit is not None and engine.name in self._engines and engine.name not in self._dearest

    def reserve(self, engine: Engine) -> Halt | None:
        """Sets room aside for one attempt, or else says why it may not be made."""
        if self._limit is None or engine.name not in self._engines:
            return None
        now = self._now()
        month, limit = month_of(now, self._zone), Money(self._limit).worded()
        with self._lock:
            if engine.name in self._unpriced[month]:
                detail = (
                    f"its cost is unknown, so the monthly limit of {limit} cannot be kept. Add "
                    f"dollars_per_draw under [engines.{engine.name}] in study.toml, as 0 if it is free"
                )
                return Halt(StopCause.COST_UNKNOWN, detail, names_its_fix=True)
            unsettled = self._unknown[month] + self._under_way
            taken = self._known[month] + sum(self._dearest.get(name, 0) * n for name, n in unsettled.items())
            needed = self._dearest.get(engine.name)
            left = self._limit - taken
            if needed != 0 and (left < _ROUNDING or left + _ROUNDING < (needed or 0)):
                following = month_of(month + timedelta(days=32), self._zone)
                detail = (
                    f"another draw could pass the monthly limit of {limit}, of which "
                    f"{Money(taken).worded()} is taken. It goes on from {following:%Y-%m-%d}, or once you "
                    "raise monthly_dollars under [budget] in study.toml"
                )
                wait = following.timestamp() - now.timestamp()
                return Halt(StopCause.MONTHLY_LIMIT, detail, wait, names_its_fix=True)
            self._under_way[engine.name] += 1
        return None

    def settle(self, draw: Draw) -> None:
        """Puts an attempt's own cost in the place of the room that it had."""
        with self._lock:
            self._under_way -= Counter([draw.engine])
            self._count(draw)

    def _count(self, draw: Draw) -> None:
        month, engine = month_of(draw.captured_at or self._now(), self._zone), self._engines.get(draw.engine)
        is_as_today = engine is not None and engine.gave(draw.setup)
        if draw.dollars is not None:
            self._known[month] += draw.dollars
            if is_as_today and (draw.dollars or _was_worked_on(draw)) and not self._is_restated(draw):
                self._dearest[draw.engine] = max(self._dearest.get(draw.engine, 0), draw.dollars)
        elif _may_be_billed(draw):
            self._unknown[month][draw.engine] += 1
            if is_as_today and _was_worked_on(draw) and draw.engine not in self._stated:
                self._unpriced[month].add(draw.engine)

    def _is_restated(self, draw: Draw) -> bool:
        """Whether its price is an earlier dollars_per_draw, which says nothing about the next attempt."""
        stated = self._stated.get(draw.engine)
        is_stated = draw.price_basis == PriceBasis.STATED and stated is not None
        return is_stated and draw.dollars not in (stated, (stated or 0) * (draw.searches or 1))


def _was_worked_on(draw: Draw) -> bool:
    return draw.outcome in (Outcome.ANSWERED, Outcome.TRUNCATED) or bool(draw.searches or draw.input_tokens)


def _may_be_billed(draw: Draw) -> bool:
    """A request that timed out or was cut may be. One that came back as an HTTP error is not."""
    is_http_error = draw.evidence_sha256 is not None and draw.parser is None
    return _was_worked_on(draw) or not (is_http_error or draw.outcome in _TURNED_AWAY)
