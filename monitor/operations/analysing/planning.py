"""Sizing a study from its pilot answers."""

import polars as pl

from ....analysis.inputs import Inputs
from ....analysis.measure.panel import Panel, arranged
from ....analysis.power.designs import Costs, Forecast, forecast
from ....analysis.power.simulation import planted
from ....queries.errors import BadInput
from ....queries.settings.pages import PageEngine
from ....queries.settings.study import Settings
from ....waves.archive.attempts import usual_seconds
from ....waves.running import engines
from ...folder import StudyFolder
from .inputs import gather_inputs

_PILOT_INTENTS, _PILOT_DRAWS = 60, 40  # more would slow the simulation and tell it little


def plan(study: StudyFolder, share: float, like: tuple[str, str] | None, engine: str | None) -> Forecast:
    if not 0 < share <= 1:
        raise BadInput("--share is the part of the later answers that changed: above 0, and at most 1.")
    settings, questions = study.settings, study.questions
    inputs = gather_inputs(study, settings)
    names = inputs.engines
    pools = [
        pool for name in names if engine in (None, name) and (pool := _pool(inputs, name, like, settings))
    ]
    if (like or engine) and not pools:
        raise BadInput(
            "No engine has pilot answers that fit --like and --engine. `driftfloor status` lists them."
        )
    with study.archive.read() as reader:
        usual = usual_seconds(reader)
    paces = [each.seconds_per_draw(usual.get(name)) for name, each in engines.resolve(settings).items()]
    asked = [question.intent_id for question in questions]
    if pools and set(asked).isdisjoint(pools[0].cells["intent_id"]):  # the pilot was imported
        asked = pools[0].cells["intent_id"].to_list()
    costs = Costs(
        len(paces) or len(names) or 1,
        len(set(asked)),
        len(asked),
        max(paces, default=engines.GUESSED_SECONDS[PageEngine]),
    )
    kind = (
        f"are like {like[1]}'s, not {like[0]}'s"
        if like
        else "have a fifth of their terms and sources swapped"
    )
    change = f"{share:.0%} of one engine's later answers {kind}" if pools else None
    return forecast(pools, change, share, costs, settings, twins=not like)


def _pool(inputs: Inputs, engine: str, like: tuple[str, str] | None, settings: Settings) -> Panel | None:
    """Wave 0 holds the pilot's answers, and wave 1 the changed ones."""
    own = inputs.waves.filter(engine=engine)
    waves = []
    for name in like or own["wave"].tail(1):
        draws = arranged(inputs.of(engine, own.filter(wave=name)))
        few = pl.col("intent_id").rank("dense") <= _PILOT_INTENTS
        draws = draws.filter(few, pl.len().over("cell") >= 2, pl.row_index().over("cell") < _PILOT_DRAWS)
        waves.append(inputs.with_texts(draws))
    before, after = waves if like else (waves[0], planted(waves[0]))
    if before.is_empty() or after.is_empty():
        return None
    sides = (
        side.with_columns(order=pl.lit(order, pl.Int32), setup=pl.lit(""))
        for order, side in enumerate((before, after))
    )
    draws = arranged(pl.concat(sides))
    pool = Panel(engine, draws, settings).filled(draws, inputs.measure(draws))
    pool.hide_repeats(twins=not like)
    return pool
