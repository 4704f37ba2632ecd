"""The digest of a whole result. It picks and counts rows, and estimates nothing."""

import datetime
from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from ...analysis.result import Result
from ...analysis.rows import Interval, rows_of
from ...analysis.verdict import Verdict
from ...queries.draws import WaveState
from ...queries.stock import StockReply, held_replies
from .batteries import BatteryDigest, battery_digests
from .engines import EngineDigest, engine_digests
from .health import Health, LeftOut
from .rates import OwnMove


@dataclass(frozen=True)
class WaveDigest:
    """Over all of its engines."""

    wave: str
    date: datetime.date | None
    state: WaveState
    planned: int
    observed: int
    answered: int
    span_hours: float | None


@dataclass(frozen=True)
class FloorDigest:
    """The floor method's main figures, for text."""

    cells: int
    floor: float
    across: float
    delta: Interval
    why_no_interval: str | None
    moved: int
    moved_share_by_chance: float
    p_value: float
    p_is_lower_bound: bool
    longest_against_shortest_gap: float | None
    tie_rule: str

    @classmethod
    def of(cls, summary: dict[str, Any]) -> Self | None:
        if not summary["cells_with_floor"]:
            return None
        return cls(
            cells=summary["cells_with_floor"],
            floor=summary["floor_median"],
            across=summary["across_median"],
            delta=Interval(summary["delta_median"], *(summary["delta_ci"] or ())),
            why_no_interval=summary["delta_ci_reason"],
            moved=summary["moved"],
            moved_share_by_chance=summary["null_moved_share"],
            p_value=summary["null_p_value"],
            p_is_lower_bound=summary["null_p_is_lower_bound"],
            longest_against_shortest_gap=summary["gap_test"][summary["tie_rule"]]["median"],
            tie_rule=summary["tie_rule"],
        )


@dataclass(frozen=True)
class Digest:
    waves: list[WaveDigest]
    engines: list[EngineDigest]  # by name
    batteries: list[BatteryDigest]
    health: Health
    floor: FloorDigest | None  # None until a cell has both a floor and a second wave
    draws: int
    answers: int
    left_out: LeftOut
    stock_replies: list[StockReply]  # that are held, in any wave; the commonest first
    one_sitting_caveat: str | None
    preregistered: str | None  # its hash
    departures: list[str]
    false_alerts_per_year: float

    @classmethod
    def of(cls, result: Result) -> Self:
        summary, engines = result.summary, engine_digests(result)
        waves = result.coverage.group_by("wave", maintain_order=True).agg(
            pl.sum("planned", "observed", "answered"), pl.first("date"), pl.max("span_hours", "state")
        )
        return cls(
            waves=rows_of(waves, WaveDigest),
            engines=engines,
            batteries=battery_digests(result.batteries),
            health=Health.of(engines),
            floor=FloorDigest.of(summary),
            draws=summary["records"],
            answers=summary["records"] - summary["draws_without_answer"],
            stock_replies=held_replies(result.stock_replies),
            left_out=LeftOut.of(result.exclusions),
            one_sitting_caveat=summary["caveats"].get("one_sitting"),
            preregistered=summary["preregistered"],
            departures=summary["departures"],
            false_alerts_per_year=summary["settings"]["false_alerts_per_year"],
        )

    @property
    def stock_replies_to_tell(self) -> list[StockReply]:
        """Each text once: those of an engine's latest wave, and then the earlier ones that are unsettled."""
        latest = {(engine.name, engine.capture.wave) for engine in self.engines}
        told = {reply.id: reply for reply in self.stock_replies if (reply.engine, reply.wave) in latest}
        for reply in self.stock_replies:
            if not reply.settled:
                told.setdefault(reply.id, reply)
        return list(told.values())

    @property
    def judged(self) -> list[EngineDigest]:
        return [engine for engine in self.engines if engine.latest]

    @property
    def latest_own_moves(self) -> list[OwnMove]:
        """Those that were found in the latest wave of an engine that is current."""
        current = [engine for engine in self.engines if engine.is_current]
        return [
            move for engine in current for move in engine.own_moves if move.row.wave == engine.capture.wave
        ]

    @property
    def news_first(self) -> list[EngineDigest]:
        news: list[Verdict | None] = [Verdict.CHANGED, Verdict.POSSIBLE, Verdict.DRIFTING]

        def urgency(engine: EngineDigest) -> tuple[int, int]:
            return news.index(engine.verdict) if engine.verdict in news else len(news), -len(
                engine.changed_cells
            )

        return sorted(self.engines, key=urgency)
