"""One engine's measurements as arrays over cells and slots, compact enough to hold a whole study.

A slot is a place for one draw of each cell in one sitting; sittings nearly always have one slot.
"""

from collections.abc import Iterable
from copy import copy
from typing import Self

import numpy as np
import polars as pl

from ...queries.errors import BadInput
from ...queries.outcomes import OBSERVED
from ...queries.settings.study import Settings
from ..stats import triangle
from ..stats.arrays import Array, ratio
from .answers import ABSENT, LEVELS, Measured, runs
from .mentions import named_brands

PAIR_LIMIT = 1_000_000_000
_IN_BYTES = {"habits": 16, "ends": 1, "citing": 32}


def arranged(draws: pl.DataFrame) -> pl.DataFrame:
    """The observed draws of one engine, sorted, with `cell`, `version` and `slot` numbered from 0."""
    cell = ["intent_id", "phrasing_id"]
    draws = draws.filter(pl.col("outcome").is_in(list(OBSERVED))).sort("order", "replicate", "sitting", *cell)
    # Numbered by first use, so that a later wave never renumbers an earlier one.
    numbered = draws.with_row_index("seen").with_columns(
        cell=pl.struct(cell).rank("dense").cast(pl.Int32) - 1,
        version=pl.min("seen").over(*cell, "question", "setup").cast(pl.Int32),
        turn=pl.min("seen").over("order", "sitting"),
        repeat=pl.row_index().over(*cell, "order", "sitting"),
    )
    numbered = numbered.with_columns(slot=pl.struct("turn", "repeat").rank("dense").cast(pl.Int32) - 1)
    last_used = pl.max("seen").over("cell", "order", "version")
    return numbered.sort("cell", "order", last_used, "slot").drop("seen", "repeat")


class Panel:
    def __init__(self, engine: str, draws: pl.DataFrame, settings: Settings) -> None:
        """`draws` is as `arranged` gives it."""
        self.engine = engine
        self.cells = draws.group_by("cell", maintain_order=True).agg(
            pl.last("intent_id", "phrasing_id", "question"), pl.col("topic").drop_nulls().last()
        )
        self.intent = self.cells["intent_id"].rank("dense").cast(pl.Int32).to_numpy() - 1
        slots = draws.unique("slot").sort("slot")
        self.wave, self.sitting = slots["order"].to_numpy(), slots["turn"].to_numpy()
        if self.cells.height * slots.height**2 > PAIR_LIMIT:
            raise BadInput(
                f"{engine} has {self.cells.height:,} questions and {slots.height:,} sittings, which make "
                f"more than the limit of {PAIR_LIMIT:,} pairs. Analyse fewer waves with --from and --to."
            )
        self.version = np.full((self.cells.height, slots.height), -1, np.int32)
        self.version[draws["cell"].to_numpy(), draws["slot"].to_numpy()] = draws["version"].to_numpy()
        # Answers to a question that names a tracked brand echo it, so rates leave them out.
        self.branded = np.zeros(self.version.shape, bool)
        if settings.brands:
            asked = draws.unique("version")
            named = named_brands(asked["question"], settings.brands).list.len() > 0
            self.branded = np.isin(self.version, asked["version"].filter(named).to_numpy())
        self._likeness: dict[str, Array] = {}
        self._features: dict[str, tuple[Array, Array]] = {}

    def add(self, cell: int, slots: Array, measured: Measured) -> None:
        shape, places = self.version.shape, triangle.place(*triangle.of_both(slots))
        for name, levels in measured.likeness.items():
            if name not in self._likeness:
                self._likeness[name] = np.full((shape[0], triangle.entries(shape[1])), ABSENT, np.uint8)
            self._likeness[name][cell][places] = levels
        for name, values in measured.features.items():
            if name not in self._features:
                kind = np.uint8 if name in _IN_BYTES else np.float32
                self._features[name] = np.zeros((*shape, values.shape[1]), kind), np.zeros(shape, bool)
            stored, known = self._features[name]
            known[cell, slots] = ~np.isnan(values).all(axis=1)
            if name in _IN_BYTES:
                values = np.fmin(np.fmax(values, 0) * _IN_BYTES[name], 255)
            stored[cell, slots] = values

    def filled(self, draws: pl.DataFrame, measurements: Iterable[Measured]) -> Self:
        slots = draws["slot"].to_numpy()
        for cell, (rows, measured) in enumerate(zip(runs(draws["cell"]), measurements, strict=True)):
            self.add(cell, slots[rows], measured)
        return self

    def resampled(self, cells: Array, intent: Array, picks: Array, wave: Array) -> Self:
        """A simulated engine. Its cell i holds the slots picks[i] of cells[i], with -1 for a failed draw."""
        new, rows, failed = copy(self), cells[:, None], picks < 0
        new.cells, new.intent, new.wave, new.sitting = self.cells[cells], intent, wave, np.arange(len(wave))
        new.version, new.branded = np.where(failed, -1, self.version[rows, picks]), self.branded[rows, picks]
        pairs = triangle.place(*triangle.of_both(picks % len(self.wave)))
        new._likeness = {view: levels[rows, pairs] for view, levels in self._likeness.items()}
        new._features = {
            view: (values[rows, picks], known[rows, picks] & ~failed)
            for view, (values, known) in self._features.items()
        }
        return new

    def of_cells(self, chosen: Array) -> Self:
        """The features of these cells alone."""
        new = copy(self)
        new.cells, new.intent = self.cells.filter(chosen), self.intent[chosen]
        new.version, new.branded, new._likeness = self.version[chosen], self.branded[chosen], {}
        new._features = {view: (x[chosen], known[chosen]) for view, (x, known) in self._features.items()}
        return new

    def hide_repeats(self, *, twins: bool) -> None:
        """Lets an answer that is picked twice stand for two answers of the usual likeness.

        With `twins`, the second half of the slots are altered copies of the first, and count as repeats.
        """
        slots = np.arange(len(self.wave))
        partners = [slots, np.roll(slots, len(slots) // 2)] if twins else [slots]
        for levels in self._likeness.values():
            for partner in partners:
                matrix, repeats = levels[:, triangle.square(slots)], triangle.place(slots, partner)
                peers = (self.wave[partner][:, None] == self.wave) & (slots != partner[:, None])
                peers = peers & (matrix != ABSENT)
                usual = ratio((matrix * peers).sum(axis=2), peers.sum(axis=2), LEVELS)
                usual = np.round((usual + usual[:, partner]) / 2)
                levels[:, repeats] = np.where(levels[:, repeats] == ABSENT, ABSENT, usual)

    def topics(self) -> dict[str, Array]:
        """Which cells each topic has."""
        topics = self.cells["topic"]
        return {topic: topics.eq_missing(topic).to_numpy() for topic in topics.drop_nulls().unique().sort()}

    def slots(self, waves: Iterable[int]) -> Array:
        return np.flatnonzero(np.isin(self.wave, list(waves)))

    @property
    def views(self) -> list[str]:
        return [*self._likeness, *self._features]

    def likeness(self, view: str, slots: Array, use: Array) -> tuple[Array, Array]:
        """Cells x slots x slots, and which draws are there. Absent pairs and the diagonal are 0."""
        levels = self._likeness[view].take(triangle.square(slots), axis=1)
        there = use & (levels.diagonal(axis1=1, axis2=2) != ABSENT)
        return levels * pairs_of(there) * np.float32(1 / LEVELS), there

    def features(self, view: str, slots: Array, use: Array | bool = True) -> tuple[Array, Array]:
        """Cells x slots x features, and which draws are there. Absent draws are 0."""
        values, known = self._features[view]
        there, values = known[:, slots] & use, values.take(slots, axis=1).astype(np.float32)
        values[~there] = 0
        return values, there


def pairs_of(there: Array) -> Array:
    return there[..., :, None] & there[..., None, :] & ~np.eye(there.shape[-1], dtype=bool)
