"""The floor method's tables, gathered cell by cell."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import polars as pl

from ...queries.draws import CELL
from ...queries.errors import TooManyWaves
from ...queries.outcomes import Outcome
from ...queries.settings.study import Channel, Settings
from ..measure import views
from ..measure.measured import Measured
from ..stats import triangle
from ..stats.arrays import TOLERANCE, Array, seeded
from .null import Null
from .pairs import CellWaves, Figures, gap_statistics

WAVE_PAIR_LIMIT = 50_000_000
"""The rows of wave_pairs, which then takes some 10 GB."""
_COUNTS = ("within_pairs", "across_pairs", "empty_pairs_dropped")
_FIGURES = ("noise_sim", "across_wave_sim", "delta")


class Edit(StrEnum):
    """Why a cell with answers in several waves has no two that can be compared."""

    QUESTION = "question_changed"
    SETUP = "setup_changed"


def floor_channels(settings: Settings) -> list[Channel]:
    """Floors describe, so they are worked out also for the channels that verdicts were told to ignore."""
    channels = [Channel.TEXT, Channel.SOURCES, Channel.DOMAINS]
    if settings.brands:
        channels.append(Channel.BRANDS)
    if Channel.MEANING in settings.analysis.channels:
        channels.append(Channel.MEANING)
    return channels


def column(name: str, channel: Channel) -> str:
    """The name of a channel's column in cells.csv. Text has the plain ones."""
    if name == "moved":
        return f"{channel}_moved_beyond_noise"
    return name if channel is Channel.TEXT and name not in _FIGURES else f"{name}_{channel}"


@dataclass(frozen=True)
class FloorTables:
    cells: pl.DataFrame
    wave_pairs: pl.DataFrame
    floors: pl.DataFrame
    dropped_cells: pl.DataFrame  # with the Edit as their `reason`
    gaps: dict[Channel, pl.DataFrame]  # intent_id, a column per tie rule, and tied
    nulls: dict[Channel, Null]


@dataclass(frozen=True)
class _Cell:
    name: tuple[str, ...]
    waves: CellWaves
    figures: Figures


class Floors:
    def __init__(self, waves: pl.DataFrame, draws: pl.DataFrame, settings: Settings) -> None:
        asked = draws.group_by(CELL).agg(pl.n_unique("wave").cast(pl.Int64))["wave"]
        if (pairs := (asked * (asked - 1) // 2).sum()) > WAVE_PAIR_LIMIT:
            raise TooManyWaves(
                f"The cells have {pairs:,} pairs of waves, and the limit is {WAVE_PAIR_LIMIT:,}. "
                "Analyse fewer waves with --from and --to, or import daily answers with --wave-by week."
            )
        self._waves = waves.select("order", "wave", "date").unique("order").sort("order")
        self._days = self._waves["date"].cast(pl.Float64).to_numpy()
        self._channels, self._seed = floor_channels(settings), settings.analysis.seed
        self._nulls = {name: Null(settings.analysis.permutations, self._seed) for name in self._channels}
        self._gaps: dict[Channel, list[dict[str, object]]] = {name: [] for name in self._channels}
        self._cells: list[_Cell] = []
        self._dropped: list[tuple[str, ...]] = []

    def add(self, draws: pl.DataFrame, measured: Measured) -> None:
        """One cell's draws, sorted by wave and version."""
        similarities = {
            channel: measured.similarities[views.OF_CHANNEL[channel]] for channel in self._channels
        }
        answered = (draws["outcome"] == Outcome.ANSWERED).to_numpy()
        if not answered.any():
            return
        name = tuple(draws[part][0] for part in CELL)
        waves = CellWaves(answered, draws["order"].to_numpy(), draws["version"].to_numpy())
        figures = waves.measure(np.stack([similarities[channel] for channel in self._channels]))
        self._cells.append(_Cell(name, waves, figures))
        widest = waves.widest()
        if widest is None:
            if waves.wave[0] != waves.wave[-1]:
                wordings = draws["question"].gather(waves.first[waves.wave != waves.wave[-1]])
                same = draws["question"][int(waves.first[-1])] in wordings
                self._dropped.append((*name, (Edit.SETUP if same else Edit.QUESTION).value))
            return
        days = self._days[waves.wave]
        gaps = (days[waves.late] - days[waves.early])[waves.newest]
        ends = [waves.rows(end[widest]) for end in (waves.early, waves.late)]
        for channel, floor, across in zip(self._channels, figures.floor, figures.across, strict=True):
            if gap := gap_statistics(gaps, across[waves.newest]):
                self._gaps[channel].append({"intent_id": name[0], **gap})
            if not np.isnan(across[widest] - floor[widest]):
                known = ~np.isnan(triangle.diagonal(similarities[channel]))
                before, after = (rows[known[rows]] for rows in ends)
                both = similarities[channel].take(triangle.square(np.concatenate([before, after])))
                self._nulls[channel].add(both, len(before), seeded(self._seed, *name))

    def tables(self) -> FloorTables:
        cells = sorted(self._cells, key=lambda cell: cell.name)
        names = pl.DataFrame([cell.name for cell in cells], dict.fromkeys(CELL, pl.String), orient="row")
        groups = np.array([len(cell.waves.wave) for cell in cells], int)
        floors = names[np.arange(len(cells)).repeat(groups)].with_columns(
            *self._waves.drop("order")[_joined(cell.waves.wave for cell in cells)],
            draws=_joined(cell.waves.draws for cell in cells).cast(pl.Int64),
            **{
                f"noise_sim_{channel}": _joined((cell.figures.own_floor[n] for cell in cells), np.float64)
                for n, channel in enumerate(self._channels)
            },
        )
        pairs = self._pairs(cells, floors, np.cumsum(groups) - groups)
        widest = _joined(np.arange(len(cell.waves.early)) == cell.waves.widest() for cell in cells)
        return FloorTables(
            pairs.filter(widest == 1),
            pairs,
            floors,
            pl.DataFrame(self._dropped, dict.fromkeys([*CELL, "reason"], pl.String), orient="row"),
            {channel: pl.DataFrame(rows) for channel, rows in self._gaps.items()},
            self._nulls,
        )

    def _pairs(self, cells: list[_Cell], floors: pl.DataFrame, first_rows: Array) -> pl.DataFrame:
        """`first_rows` says where each cell's waves start in `floors`."""
        rows = {
            end: _joined(
                getattr(cell.waves, end) + first for cell, first in zip(cells, first_rows, strict=True)
            )
            for end in ("early", "late")
        }

        def of_both_ends(name: str) -> list[pl.Series]:
            return [floors[name].gather(at).alias(f"{name}_{end}") for end, at in rows.items()]

        pairs = floors.select(CELL)[rows["early"]].with_columns(*of_both_ends("wave"), *of_both_ends("date"))
        pairs = pairs.with_columns(
            (pl.col("date_late") - pl.col("date_early")).dt.total_days().cast(pl.Int32).alias("gap_days"),
            *(draws.cast(pl.Int32) for draws in of_both_ends("draws")),
        )
        for n, channel in enumerate(self._channels):
            figures = [_joined(cell.figures.counts[kind, n] for cell in cells) for kind in range(3)]
            floor = _joined((cell.figures.floor[n] for cell in cells), np.float64)
            across = _joined((cell.figures.across[n] for cell in cells), np.float64)
            delta = across - floor
            figures += [floor, across, delta.set(delta.abs() <= TOLERANCE, 0)]
            named = zip(_COUNTS + _FIGURES, figures, strict=True)
            pairs = pairs.with_columns(values.alias(column(name, channel)) for name, values in named)
            pairs = pairs.with_columns(_flags(channel))
        return pairs


def _joined(parts: Iterable[Array], kind: type = np.int32) -> pl.Series:
    return pl.Series(np.concatenate([np.empty(0, kind), *parts], dtype=kind), nan_to_null=True)


def _flags(channel: Channel) -> list[pl.Expr]:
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
