"""The whole analysis of a study. Every file and page that shows a result is written from this one."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from ..queries.draws import CELL, IDENTITY
from ..queries.outcomes import Outcome
from ..queries.settings.batteries import PREFIX
from ..queries.settings.study import Settings
from .batteries.tables import battery_tables
from .coverage import with_coverage
from .drift.cells import CELL_VERDICTS, cell_verdicts
from .drift.engines import VERDICTS, Judged, judge
from .floor.tables import Floors
from .measure.answers import runs
from .measure.panel import Panel, arranged
from .source import Source
from .stats.arrays import one_thread
from .summary import summarise
from .visibility.rate_tables import MENTIONS, mention_table, rate_tables
from .visibility.rates import rate_changes

_EXCLUSIONS = pl.Schema(
    dict.fromkeys(["wave", *CELL], pl.String) | {"replicate": pl.Int32, "reason": pl.String}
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
    floors = Floors(source.waves, source.draws, settings)
    waves = with_coverage(source.waves, source.draws)
    # The panels are gone when this returns, which leaves room for the table of all pairs of waves.
    judged = _judged_tables(source, waves, floors, settings)
    tables = floors.tables()
    exclusions = [
        _EXCLUSIONS.to_frame(),
        source.set_aside.select(*IDENTITY, reason="excluded: " + pl.col("excluded")),
        source.draws.filter(pl.col("outcome") != Outcome.ANSWERED.value).select(*IDENTITY, reason="outcome"),
        tables.dropped_cells,
    ]
    return Result(
        **judged,
        cells=tables.cells,
        wave_pairs=tables.wave_pairs,
        floors=tables.floors,
        exclusions=pl.concat(exclusions, how="diagonal").sort([*CELL, "wave", "replicate", "reason"]),
        coverage=waves.drop("order"),
        batteries=battery_tables(source.scores, waves["wave"], settings) if source.scores else {},
        summary=summarise(tables, waves, source.set_aside.height, settings)
        | {"preregistered": source.preregistered, "departures": list(source.departures)},
    )


def _filled_panels(
    source: Source, draws: dict[str, pl.DataFrame], floors: Floors, settings: Settings
) -> list[Panel]:
    """The one pass over the texts, which feeds both the panels and the floor method."""
    panels = [Panel(engine, own, settings) for engine, own in draws.items()]
    cells = (
        (panel, cell, draws[panel.engine][rows])
        for panel in panels
        for cell, rows in enumerate(runs(draws[panel.engine]["cell"]))
    )
    for (panel, cell, rows), measured in zip(cells, source.measured(list(draws.values())), strict=True):
        panel.add(cell, rows["slot"].to_numpy(), measured)
        if not rows["intent_id"][0].startswith(PREFIX):  # a battery's replies have no words to compare
            floors.add(rows, measured.similarities)
    return panels


def _judged_tables(
    source: Source, waves: pl.DataFrame, floors: Floors, settings: Settings
) -> dict[str, pl.DataFrame]:
    draws = {engine: arranged(source.of(engine)) for engine in source.engines}
    panels = _filled_panels(source, draws, floors, settings)
    verdicts, changes, latest = [], [], dict[str, Judged]()
    for judged in judge(panels, waves, settings):
        verdicts.append(judged.row)
        place = {name: judged.row[name] for name in ("engine", "wave")}
        changes += [row | place for row in rate_changes(judged.contrast, settings)]
        judged.contrast.release()
        latest[place["engine"]] = judged
    cells = [row for engine, last in latest.items() for row in _cells(last, draws[engine], source, settings)]
    mentions = [mention_table(panel, draws[panel.engine], settings) for panel in panels]
    return rate_tables(panels, waves, changes, settings) | {
        "verdicts": pl.DataFrame(verdicts, VERDICTS).fill_nan(None),
        "cell_verdicts": pl.DataFrame(cells, CELL_VERDICTS).sort(CELL),
        "mentions": pl.concat([MENTIONS.to_frame(), *mentions]),
    }


def _cells(judged: Judged, draws: pl.DataFrame, source: Source, settings: Settings) -> list[dict[str, Any]]:
    panel = judged.contrast.panel
    rows = cell_verdicts(judged.contrast, draws, source.with_texts, settings)
    judged.contrast.release()
    asked = np.flatnonzero((panel.version[:, panel.slots([judged.order])] >= 0).any(axis=1))
    return [rows[cell] | {"wave": judged.row["wave"]} for cell in asked]
