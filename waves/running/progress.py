"""How far a captured wave has come, and closing it."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Self

import polars as pl

from ...capture.reply import WALLS
from ...queries.draws import IDENTITY, WaveState, draws_frame
from ...queries.outcomes import OBSERVED, Outcome
from ..archive.database import Archive
from ..archive.draws import captured_draws
from ..archive.reader import Reader
from ..archive.records import EngineStopped, SittingFinished, WaveEnded, WaveOpened, WavePlan
from .draws import planned_draw

# After a long sleep, overdue sittings keep this share of their planned distance. Back to back, they would
# show less noise than the engine has; at the whole distance, the wave would never catch up.
LEAST_SHARE_OF_GAP = 0.5


@dataclass
class WaveProgress:
    """A wave's plan with, by engine, when each finished sitting began and the stops that it has met."""

    plan: WavePlan
    finished: dict[str, list[datetime]] = field(default_factory=lambda: defaultdict(list))
    stops: dict[str, list[EngineStopped]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def read(cls, reader: Reader, plan: WavePlan) -> Self:
        progress = cls(plan)
        for sitting in reader.records(SittingFinished, plan.name):
            progress.finished[sitting.engine].append(sitting.began_at)
        for stop in reader.records(EngineStopped, plan.name):
            progress.stops[stop.engine].append(stop)
        return progress

    def unfinished(self) -> list[str]:
        """The engines that have sittings left."""
        return [engine for engine in self.plan.setups if len(self.finished[engine]) < self.plan.replicates]

    def due(self, engine: str) -> datetime:
        """When the scheduler is to begin an unfinished engine's next sitting."""
        plan, began, stops = self.plan, self.finished[engine], self.stops[engine]
        gap = timedelta(seconds=plan.window_seconds) / plan.replicates
        not_before = [plan.opened_at + gap * len(began)]
        if began:
            sittings_left = plan.replicates - len(began)
            gap_that_fits = (plan.deadline - began[-1]) / (sittings_left + 1)
            not_before.append(began[-1] + min(gap * LEAST_SHARE_OF_GAP, gap_that_fits))
        if stops:
            not_before.append(stops[-1].until)
        return max(not_before)


def captured_waves(reader: Reader) -> list[str]:
    """Their names, oldest first."""
    return [opened.wave for opened in reader.records(WaveOpened)]


def plan_of(reader: Reader, wave: str) -> WavePlan | None:
    """None unless a captured wave has this name."""
    plans = reader.records(WavePlan, wave)
    return plans[-1] if plans else None


def open_wave(reader: Reader) -> WaveProgress | None:
    """The wave that has not been closed. There is never more than one."""
    ended = {end.wave for end in reader.records(WaveEnded)}
    unclosed = [wave for wave in captured_waves(reader) if wave not in ended]
    plan = plan_of(reader, unclosed[-1]) if unclosed else None
    return WaveProgress.read(reader, plan) if plan else None


def state_of(reader: Reader, plan: WavePlan) -> WaveState:
    ends = reader.records(WaveEnded, plan.name)
    return ends[-1].state if ends else WaveState.OPEN


def coverage(reader: Reader, plan: WavePlan) -> pl.DataFrame:
    """By engine: draws planned, observed, failed and not asked, and answers whose citations are unread."""
    draws = captured_draws(reader, plan.name, ["engine", "outcome", "citations", "captured_at"])
    observed, asked = pl.col("outcome").is_in(OBSERVED), pl.col("captured_at").is_not_null()
    counts = draws.group_by("engine").agg(
        observed=observed.sum(),
        failed=(asked & ~observed).sum(),
        citations_unread=((pl.col("outcome") == Outcome.ANSWERED) & pl.col("citations").is_null()).sum(),
    )
    return (
        pl.DataFrame({"engine": list(plan.planned), "planned": list(plan.planned.values())})
        .join(counts, on="engine", how="left", maintain_order="left")
        .fill_null(0)
        .with_columns(not_asked=pl.col("planned") - pl.col("observed") - pl.col("failed"))
    )


def walled_questions(reader: Reader, plan: WavePlan) -> dict[str, list[str]]:
    """By engine, the questions that met only walls, and more than one, while others were answered."""
    draws = captured_draws(reader, plan.name, ["engine", "question", "outcome", "attempt", "captured_at"])
    draws = draws.drop_nulls("captured_at").filter(pl.col("outcome").is_in(OBSERVED).any().over("engine"))
    walled = pl.col("outcome").is_in(WALLS).all() & (pl.sum("attempt") > 1)
    questions = draws.group_by("engine", "question").agg(walled=walled).filter("walled")
    return dict(questions.group_by("engine").agg(pl.col("question").sort()).sort("engine").iter_rows())


def close_wave(archive: Archive, plan: WavePlan, at: datetime) -> WaveState:
    """Ends a wave, so that each planned draw has a final outcome."""
    with archive.read() as reader:
        draws = captured_draws(reader, plan.name, [*IDENTITY, "outcome"])
    asked = set(draws.select(IDENTITY).iter_rows())
    planned = (
        planned_draw(plan, engine, question, replicate)
        for engine in plan.setups
        for question in plan.asked_of(engine)
        for replicate in range(1, plan.replicates + 1)
    )
    never_asked = [
        replace(draw, detail="the wave closed before this was asked")
        for draw in planned
        if draw.identity not in asked
    ]
    if never_asked:
        archive.add_draws(draws_frame(never_asked))
    whole = not never_asked and draws["outcome"].is_in(OBSERVED).all()
    state = WaveState.COMPLETE if whole else WaveState.INCOMPLETE
    archive.add(WaveEnded(plan.name, at, state))
    archive.flush()
    return state
