"""Sizing a study from the answers that it already has."""

import polars as pl

from ....analysis.drift.monitoring.periods import WEEK
from ....analysis.inputs import Inputs
from ....analysis.measure.panel import arranged
from ....analysis.power.designs import Costs, Forecast, forecast
from ....analysis.power.pilot import Pilot
from ....analysis.power.reach import Situation
from ....queries.errors import BadInput
from ....queries.outcomes import OBSERVED
from ....queries.settings.pages import PageEngine
from ....queries.settings.study import Settings
from ....waves.archive.attempts import usual_seconds
from ....waves.costs import Money, dollars_per_draw
from ....waves.running import engines
from ...folder import StudyFolder
from .inputs import gather_inputs

PARTIAL_ROLLOUT = 1 / 3
"""The share of answers that a preregistration plans for. A whole change says little about a design."""
_PILOT_INTENTS, _PILOT_SITTINGS = 60, 40  # more would slow the simulation and tell it little
_CALENDAR_WAVES = 8  # over which the days between a calendar's waves are averaged


def plan(study: StudyFolder, share: float, like: tuple[str, str] | None, engine: str | None) -> Forecast:
    if not 0 < share <= 1:
        raise BadInput("--share is the part of the later answers that changed: above 0, and at most 1.")
    settings = study.settings
    inputs = gather_inputs(study, settings)
    names = [name for name in inputs.engines if engine in (None, name)]
    pilots = [pilot for name in names if (pilot := _pilot(inputs, name, like, settings))]
    if (like or engine) and not pilots:
        raise BadInput(
            "No engine has pilot answers that fit --like and --engine. `driftfloor status` lists them."
        )
    kind = (
        f"are like {like[1]}'s, not {like[0]}'s"
        if like
        else "differ as subtly as a new version of Mistral 7B did"
    )
    change = f"{share:.0%} of one engine's later answers {kind}" if pilots else None
    return forecast(pilots, change, share, situation(study, inputs, names), _costs(study, pilots))


def situation(study: StudyFolder, inputs: Inputs, names: list[str]) -> Situation:
    """With the history of the median one of these engines."""
    settings = study.settings
    observed = inputs.draws.filter(pl.col("outcome").is_in(list(OBSERVED)), pl.col("engine").is_in(names))
    sittings = observed.group_by("engine", "wave").agg(pl.n_unique("sitting"))
    histories = inputs.waves.join(sittings, ["engine", "wave"], maintain_order="left").partition_by("engine")
    histories.sort(key=len)
    history = histories[len(histories) // 2] if histories else None
    return Situation(
        settings,
        engines=len(settings.engines) or len(inputs.engines) or 1,
        days_between_waves=_days_between_waves(study, history),
        held=() if history is None else tuple(history["sitting"]),
    )


def situation_before_wave(study: StudyFolder, waves: pl.DataFrame) -> Situation:
    """Reads no draw, and so takes each of the stored `waves` to have had all its sittings."""
    settings = study.settings
    names = set(settings.engines or waves["engine"])
    held = waves.filter(pl.col("engine").is_in(names))["wave"].n_unique()
    days = _days_between_waves(study, None)
    return Situation(settings, len(names) or 1, days, (settings.study.replicates,) * held)


def _days_between_waves(study: StudyFolder, history: pl.DataFrame | None) -> float:
    """By the calendar, or else by the waves so far, or else a week."""
    schedule = study.settings.schedule
    if schedule.cron:
        first = last = schedule.next_after(study.now())
        for _ in range(_CALENDAR_WAVES):
            last = schedule.next_after(last)
        return (last - first).days / _CALENDAR_WAVES
    usual = None if history is None else history.select(pl.col("date").diff().dt.total_days().median()).item()
    return usual or WEEK


def _pilot(inputs: Inputs, engine: str, like: tuple[str, str] | None, settings: Settings) -> Pilot | None:
    waves = inputs.waves.filter(engine=engine)
    sides = (
        [_recent(inputs, engine, waves.filter(wave=name)) for name in like]
        if like
        else [_recent(inputs, engine, waves)]
    )
    if any(side.is_empty() for side in sides):
        return None
    usual, *changed = map(inputs.with_texts, sides)
    return Pilot.of(usual, changed[0] if changed else None, inputs.measure, settings)


def _recent(inputs: Inputs, engine: str, waves: pl.DataFrame) -> pl.DataFrame:
    """The latest answers to each question's present wording, where it has two or more."""
    draws = arranged(inputs.of(engine, waves))
    return draws.filter(
        pl.col("intent_id").rank("dense") <= _PILOT_INTENTS,
        pl.col("slot") > pl.max("slot") - _PILOT_SITTINGS,
        pl.col("version") == pl.last("version").over("cell"),
    ).filter(pl.len().over("cell") >= 2)


def _costs(study: StudyFolder, pilots: list[Pilot]) -> Costs:
    with study.archive.read() as reader:
        usual, prices = usual_seconds(reader), dollars_per_draw(reader, study.settings)
    paces = [each.seconds_per_draw(usual.get(name)) for name, each in engines.resolve(study.settings).items()]
    asked = [question.intent_id for question in study.questions]
    if pilots and set(asked).isdisjoint(pilots[0].pool.cells["intent_id"]):  # the pilot was imported
        asked = pilots[0].pool.cells["intent_id"].to_list()
    pace = max(paces, default=engines.GUESSED_SECONDS[PageEngine])
    known = Money.total(prices.values())
    return Costs(len(set(asked)), len(asked), pace, known.dollars if known else None)
