"""The floor method's tables, gathered cell by cell."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from ..queries.draws import CELL
from ..queries.outcomes import Outcome
from ..queries.settings import Settings
from . import triangle
from .arrays import Array, seeded
from .null import Null
from .pairs import CellWaves, gap_statistics

_COUNTS = ("within_pairs", "across_pairs", "empty_pairs_dropped")
_FIGURES = ("noise_sim", "across_wave_sim", "delta")


def floor_channels(settings: Settings) -> list[str]:
    more = {"brands": bool(settings.brands), "meaning": "meaning" in settings.analysis.channels}
    return ["text", "sources", "domains", *(name for name, wanted in more.items() if wanted)]


def column(name: str, channel: str) -> str:
    """The name of a channel's column in cells.csv. Text has the plain ones."""
    if name == "moved":
        return f"{channel}_moved_beyond_noise"
    return name if channel == "text" and name not in _FIGURES else f"{name}_{channel}"


@dataclass(frozen=True)
class FloorTables:
    cells: pl.DataFrame
    wave_pairs: pl.DataFrame
    floors: pl.DataFrame
    dropped_cells: pl.DataFrame  # with the reason
    gaps: dict[str, pl.DataFrame]  # per channel: intent_id, a column per tie rule, and tied
    nulls: dict[str, Null]


class Floors:
    def __init__(self, waves: pl.DataFrame, settings: Settings) -> None:
        self._waves = waves.select("order", "wave", "date").unique("order").sort("order")
        self._days = self._waves["date"].cast(pl.Float64).to_numpy()
        self._channels, self._seed = floor_channels(settings), settings.analysis.seed
        self._nulls = {name: Null(settings.analysis.permutations, self._seed) for name in self._channels}
        self._gaps: dict[str, list[dict[str, object]]] = {name: [] for name in self._channels}
        self._names: list[tuple[str, ...]] = []
        self._dropped: list[tuple[str, ...]] = []
        self._pairs: dict[str, list[Array]] = defaultdict(list)
        self._own: dict[str, list[Array]] = defaultdict(list)

    def add(self, draws: pl.DataFrame, similarities: dict[str, Array]) -> None:
        """One cell's draws, sorted by wave and version."""
        answered = (draws["outcome"] == Outcome.ANSWERED).to_numpy()
        if not answered.any():
            return
        name = tuple(draws[part][0] for part in CELL)
        cell = CellWaves(answered, draws["order"].to_numpy(), draws["version"].to_numpy())
        widest = cell.widest()
        if widest is None and cell.wave[0] != cell.wave[-1]:
            wordings = draws["question"].gather(cell.first[cell.wave != cell.wave[-1]])
            same = draws["question"][int(cell.first[-1])] in wordings
            self._dropped.append((*name, "setup_changed" if same else "question_changed"))
        early, late = cell.wave[cell.early], cell.wave[cell.late]
        gaps = self._days[late] - self._days[early]
        own = {"cell": np.full(len(cell.wave), len(self._names)), "order": cell.wave, "draws": cell.draws}
        pairs = {
            "cell": np.full(len(early), len(self._names), np.int32),
            "widest": np.arange(len(early)) == widest,
            "early": early,
            "late": late,
            "draws_early": cell.draws[cell.early].astype(np.int32),
            "draws_late": cell.draws[cell.late].astype(np.int32),
        }
        floors, by_channel = cell.measure(np.stack([similarities[channel] for channel in self._channels]))
        for number, channel in enumerate(self._channels):
            own[f"noise_sim_{channel}"] = floors[number]
            figures = {figure: values[number] for figure, values in by_channel.items()}
            pairs |= {column(figure, channel): values.copy() for figure, values in figures.items()}
            if gap := gap_statistics(gaps[cell.newest], figures["across_wave_sim"][cell.newest]):
                self._gaps[channel].append({"intent_id": name[0], **gap})
            if widest is not None and not np.isnan(figures["delta"][widest]):
                similarity = similarities[channel]
                known = ~np.isnan(triangle.diagonal(similarity))
                groups = (cell.rows(group[widest]) for group in (cell.early, cell.late))
                before, after = (rows[known[rows]] for rows in groups)
                both = similarity.take(triangle.square(np.concatenate([before, after])))
                self._nulls[channel].add(both, len(before), seeded(self._seed, *name))
        self._names.append(name)
        for columns, values in ((self._own, own), (self._pairs, pairs)):
            for key, value in values.items():
                columns[key].append(value)

    def tables(self) -> FloorTables:
        names = pl.DataFrame(self._names, dict.fromkeys(CELL, pl.String), orient="row")
        rank = names.select(pl.struct(CELL).rank("ordinal")).to_series().to_numpy()

        def gathered(columns: dict[str, list[Array]], key: str) -> pl.Series:
            parts = columns.pop(key, [])  # popped, so that a large study is never held twice
            ordered = [parts[cell] for cell in np.argsort(rank)] or [np.empty(0, np.int32)]
            return pl.Series(key, np.concatenate(ordered), nan_to_null=True)

        def waves(order: pl.Series, name: str, suffix: str = "") -> pl.Series:
            return self._waves[name].gather(order).alias(name + suffix)

        order = gathered(self._own, "order")
        floors = names[gathered(self._own, "cell")].with_columns(
            waves(order, "wave"),
            waves(order, "date"),
            *(
                gathered(self._own, key)
                for key in ["draws", *(f"noise_sim_{name}" for name in self._channels)]
            ),
        )
        ends = {f"_{end}": gathered(self._pairs, end) for end in ("early", "late")}
        pairs = names[gathered(self._pairs, "cell")].with_columns(
            waves(order, name, end) for name in ("wave", "date") for end, order in ends.items()
        )
        pairs = pairs.with_columns(
            (pl.col("date_late") - pl.col("date_early")).dt.total_days().cast(pl.Int32).alias("gap_days"),
            *(gathered(self._pairs, f"draws{end}") for end in ends),
        )
        for channel in self._channels:
            pairs = pairs.with_columns(
                gathered(self._pairs, column(name, channel)) for name in _COUNTS + _FIGURES
            )
            pairs = pairs.with_columns(_flags(channel))
        return FloorTables(
            pairs.filter(gathered(self._pairs, "widest").cast(pl.Boolean)),
            pairs,
            floors,
            pl.DataFrame(self._dropped, dict.fromkeys([*CELL, "reason"], pl.String), orient="row"),
            {channel: pl.DataFrame(rows) for channel, rows in self._gaps.items()},
            self._nulls,
        )


def _flags(channel: str) -> list[pl.Expr]:
    within, across, empty = (pl.col(column(name, channel)) for name in _COUNTS)
    reasons = {
        "one_draw_per_wave": (pl.col("draws_early") == 1) & (pl.col("draws_late") == 1),
        "all_pairs_empty": (within == 0) & (empty > 0),
        "citations_missing": (within == 0) | ((across == 0) & (empty == 0)),
        "across_pairs_empty": across == 0,
    }
    kinds = pl.Enum(list(reasons))
    return [
        (pl.col(f"delta_{channel}") < 0).cast(pl.Int8).alias(column("moved", channel)),
        pl.coalesce(pl.when(test).then(pl.lit(name, kinds)) for name, test in reasons.items()).alias(
            column("no_floor_reason", channel)
        ),
    ]
