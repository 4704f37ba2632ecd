"""The whole analysis of a study. Every file and page that shows a result is written from this one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from ..queries.batteries import PREFIX
from ..queries.draws import CELL, IDENTITY
from ..queries.outcomes import Outcome
from ..queries.settings import Settings
from .arrays import one_thread
from .batteries import battery_tables
from .changes import CELL_VERDICTS, cell_verdicts
from .coverage import capture_facts, with_coverage
from .floors import Floors
from .measure import Measured
from .panel import Panel, arranged
from .rates import BRANDS, CHANGE, FACTS, brand_rates, fact_rates, rate_changes
from .replies import Scores, is_battery
from .summary import summarise
from .verdicts import VERDICTS, Judged, judge

COLUMNS = [*IDENTITY, "topic", "question", "sitting", "captured_at", "outcome", "model", "setup", "excluded"]
TEXTS = ["answer", "citations"]
_EXCLUSIONS = pl.Schema(
    dict.fromkeys(["wave", *CELL], pl.String) | {"replicate": pl.Int32, "reason": pl.String}
)
_MENTIONS = pl.Schema(
    dict.fromkeys(["wave", *CELL], pl.String)
    | {
        "replicate": pl.Int32,
        "brand": pl.String,
        "mentioned": pl.Int8,
        "position": pl.Int16,
        "branded": pl.Int8,
    }
)


@dataclass(frozen=True)
class Source:
    """The analysis's input. It comes one engine at a time, so that not all texts are in memory at once."""

    waves: pl.DataFrame  # wave, engine, order (from 0, without gaps), date, planned, state
    set_aside: pl.DataFrame  # the identity of each excluded draw, and `excluded`
    draws: Callable[[str, list[str]], pl.DataFrame]  # an engine's draws in these waves: COLUMNS and TEXTS
    measure: Callable[[pl.DataFrame], Iterable[Measured]]
    preregistered: str | None = None  # the hash of the preregistration
    departures: Sequence[str] = ()
    scores: Scores | None = None  # of batteries

    def ordered(self, engine: str, waves: pl.DataFrame) -> pl.DataFrame:
        own = waves.filter(engine=engine)
        return self.draws(engine, own["wave"].to_list()).join(
            own.select("wave", "order", "date"), "wave", maintain_order="left"
        )


@dataclass(frozen=True)
class Result:
    verdicts: pl.DataFrame
    cell_verdicts: pl.DataFrame
    brands: pl.DataFrame
    brand_topics: pl.DataFrame
    mentions: pl.DataFrame
    facts: pl.DataFrame
    cells: pl.DataFrame
    wave_pairs: pl.DataFrame
    floors: pl.DataFrame
    exclusions: pl.DataFrame
    coverage: pl.DataFrame
    summary: dict[str, Any]
    batteries: dict[str, pl.DataFrame] = field(default_factory=dict)

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        own = {name: value for name, value in vars(self).items() if isinstance(value, pl.DataFrame)}
        return own | self.batteries

    @property
    def latest(self) -> pl.DataFrame:
        """Each engine's latest verdict, unless the others of its last wave have gone on without it."""
        waves = self.coverage.with_columns(is_last=pl.col("engine").is_last_distinct())
        current = waves.filter(pl.all("is_last").over("wave"))
        return self.verdicts.join(current, ["engine", "wave"], "semi", maintain_order="left")

    @property
    def changed(self) -> bool:
        """Whether an engine's latest verdict is `changed`, and final."""
        return not self.latest.filter(verdict="changed", provisional=0).is_empty()


@one_thread
def analyze(source: Source, settings: Settings) -> Result:
    floors = Floors(source.waves, settings)
    panels, slots, facts, mentions = [], {}, [], [_MENTIONS.to_frame()]
    dropped = [source.set_aside.select(*IDENTITY, reason="excluded: " + pl.col("excluded"))]
    for engine in source.waves["engine"].unique().sort():
        draws = source.ordered(engine, source.waves)
        facts.append(capture_facts(draws))
        dropped.append(
            draws.filter(pl.col("outcome") != Outcome.ANSWERED.value).select(*IDENTITY, reason="outcome")
        )
        draws = arranged(draws)
        panel = Panel(engine, draws, settings)
        for rows, measured in panel.filling(draws.drop(TEXTS, strict=False), source.measure(draws)):
            if not rows["intent_id"][0].startswith(PREFIX):
                floors.add(rows, measured.floors)
        panels.append(panel)
        slots[engine] = draws.select("order", "intent_id", "phrasing_id", "replicate", "cell", "slot")
        mentions += _mentions(panel, draws, settings)
        del draws
    waves = with_coverage(source.waves, facts)

    verdicts, changes, latest = [], {}, dict[str, Judged]()
    models = {
        (engine, order): names for engine, order, names in waves.select("engine", "order", "models").rows()
    }
    for judged in judge(panels, waves, settings):
        engine = judged.row["engine"]
        served = {
            "model_before": models[engine, judged.before[-1]],
            "model_after": models[engine, judged.order],
        }
        verdicts.append(judged.row | served)
        for row in rate_changes(judged.contrast, settings):
            changes[row["kind"], row["name"], engine, judged.order] = row
        judged.contrast.release()
        latest[engine] = judged
    cells = [row for engine, last in latest.items() for row in _cells(last, slots[engine], source, settings)]

    rates = {"brand": [], "topic": [], "fact": []}
    for kind, row in _rates(panels, waves, settings):
        rates[kind].append(row | changes.get((kind, row.get(kind), row["engine"], row["order"]), {}))
    del panels, latest
    tables = floors.tables()
    exclusions = pl.concat([_EXCLUSIONS.to_frame(), *dropped, tables.dropped_cells], how="diagonal")
    return Result(
        verdicts=pl.DataFrame(verdicts, VERDICTS).fill_nan(None),
        cell_verdicts=pl.DataFrame(cells, CELL_VERDICTS).sort(CELL),
        brands=pl.DataFrame(rates["brand"], BRANDS).drop("topic"),
        brand_topics=pl.DataFrame(rates["topic"], BRANDS).select(pl.exclude(list(CHANGE))),
        mentions=pl.concat(mentions),
        facts=pl.DataFrame(rates["fact"], FACTS),
        cells=tables.cells,
        wave_pairs=tables.wave_pairs,
        floors=tables.floors,
        exclusions=exclusions.sort([*CELL, "wave", "replicate", "reason"]),
        coverage=waves.drop("order"),
        batteries=battery_tables(source.scores, waves["wave"], settings) if source.scores else {},
        summary=summarise(tables, waves, source.set_aside.height, settings)
        | {"preregistered": source.preregistered, "departures": list(source.departures)},
    )


def _cells(judged: Judged, slots: pl.DataFrame, source: Source, settings: Settings) -> list[dict[str, Any]]:
    panel = judged.contrast.panel

    def load() -> pl.DataFrame:
        waves = source.waves.filter(pl.col("order").is_in([*judged.before, judged.order]))
        return source.ordered(panel.engine, waves).join(
            slots, ["order", "intent_id", "phrasing_id", "replicate"]
        )

    rows = cell_verdicts(judged.contrast, load, settings)
    judged.contrast.release()
    asked = np.flatnonzero((panel.version[:, panel.slots([judged.order])] >= 0).any(axis=1))
    return [rows[cell] | {"wave": judged.row["wave"]} for cell in asked]


def _rates(
    panels: list[Panel], waves: pl.DataFrame, settings: Settings
) -> Iterator[tuple[str, dict[str, Any]]]:
    for panel in panels:
        groups = {None: np.ones(panel.cells.height, bool)} | panel.topics()
        for order, wave in waves.filter(engine=panel.engine).select("order", "wave").rows():
            place = {"engine": panel.engine, "wave": wave, "order": order}
            if order not in panel.wave:
                for brand in settings.brands:
                    yield "brand", place | {"brand": brand, "answers": 0, "note": "nothing was captured"}
                continue
            for topic, cells in groups.items() if settings.brands else ():
                for row in brand_rates(panel, order, cells, settings):
                    yield "brand" if topic is None else "topic", row | place | {"topic": topic}
            for row in fact_rates(panel, order, settings) if settings.facts else ():
                yield "fact", row | place


def _mentions(panel: Panel, draws: pl.DataFrame, settings: Settings) -> list[pl.DataFrame]:
    answers = draws.filter(~is_battery(), outcome=Outcome.ANSWERED.value)
    if not settings.brands or answers.is_empty():
        return []
    place = answers["cell"].to_numpy(), answers["slot"].to_numpy()
    position = panel.features("position", np.arange(len(panel.wave)))[0][place].ravel()
    rows = np.repeat(np.arange(answers.height), len(settings.brands))
    mentions = answers.select(IDENTITY)[rows].with_columns(
        brand=pl.Series(list(settings.brands)).gather(np.arange(len(rows)) % len(settings.brands)),
        mentioned=position > 0,
        position=pl.Series(position).replace(0, None),
        branded=panel.branded[place][rows],
    )
    return [mentions.cast(_MENTIONS)]
