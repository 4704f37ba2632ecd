"""One engine's measurements as arrays over cells and slots, compact enough to hold a whole study.

A slot is a place for one draw of each cell in one sitting; sittings nearly always have one slot.
A version is one wording of a cell under one set-up, and only draws of one version are ever compared.
"""

from collections.abc import Iterable
from copy import copy
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from ...queries.errors import TooManyWaves
from ...queries.outcomes import OBSERVED
from ...queries.settings.study import Settings
from ..stats import triangle
from ..stats.arrays import Array, ratio
from ..stats.discrepancy import pairs_of
from .measured import ABSENT, IDENTICAL, Measured, row_spans
from .mentions import named_brands
from .views import View

PAIR_LIMIT = 1_000_000_000
"""Cells times slots squared. Each view of likeness then takes half a gigabyte."""
NO_DRAW = -1


class Values(NamedTuple):
    """A view's numbers for some slots."""

    values: Array  # cells x slots x features, or cells x slots x slots for likeness; 0 where there is none
    there: Array  # cells x slots: which draws have a value


def arranged(draws: pl.DataFrame) -> pl.DataFrame:
    """The observed draws of one engine, sorted, with `cell`, `version`, `sitting_number` and `slot`."""
    cell = ["intent_id", "phrasing_id"]
    draws = draws.filter(pl.col("outcome").is_in(list(OBSERVED))).sort("order", "replicate", "sitting", *cell)
    # Numbered by first use, so that a later wave never renumbers an earlier one.
    numbered = draws.with_row_index("seen").with_columns(
        cell=pl.struct(cell).rank("dense").cast(pl.Int32) - 1,
        version=pl.min("seen").over(*cell, "question", "setup").cast(pl.Int32),
        sitting_number=pl.min("seen").over("order", "sitting"),
        repeat=pl.row_index().over(*cell, "order", "sitting"),
    )
    slot = pl.struct("sitting_number", "repeat").rank("dense").cast(pl.Int32) - 1
    last_used = pl.max("seen").over("cell", "order", "version")
    return numbered.with_columns(slot=slot).sort("cell", "order", last_used, "slot").drop("seen", "repeat")


def of_last_version(versions: Array) -> tuple[Array, Array]:
    """From cells x slots: which draws have the version of their cell's last one, and that version."""
    there = versions != NO_DRAW
    last = versions[np.arange(len(versions)), versions.shape[1] - 1 - np.argmax(there[:, ::-1], axis=1)]
    return there & (versions == last[:, None]), last


class Panel:
    def __init__(self, engine: str, draws: pl.DataFrame, settings: Settings) -> None:
        """Has no measurements until they are added. `draws` is as `arranged` gives it."""
        self.engine = engine
        self.cells = draws.group_by("cell", maintain_order=True).agg(
            pl.last("intent_id", "phrasing_id", "question"), pl.col("topic").drop_nulls().last()
        )
        self.intent = self.cells["intent_id"].rank("dense").cast(pl.Int32).to_numpy() - 1  # per cell
        slots = draws.unique("slot").sort("slot")
        self.wave = slots["order"].to_numpy()  # per slot
        self.sitting = slots["sitting_number"].to_numpy()  # per slot
        if self.cells.height * slots.height**2 > PAIR_LIMIT:
            raise TooManyWaves(
                f"{engine} has {self.cells.height:,} questions and {slots.height:,} sittings, which make "
                f"more than the limit of {PAIR_LIMIT:,} pairs. Analyse fewer waves with --from and --to."
            )
        self.version = np.full((self.cells.height, slots.height), NO_DRAW, np.int32)  # cells x slots
        self.version[draws["cell"].to_numpy(), draws["slot"].to_numpy()] = draws["version"].to_numpy()
        self.branded = np.zeros(self.version.shape, bool)  # cells x slots: the question names a tracked brand
        self._naming_own: dict[str, Array] = {}  # the same, for each own brand alone
        if settings.brands:
            asked = draws.unique("version")
            named = named_brands(asked["question"], settings.brands)
            self.branded = np.isin(self.version, asked["version"].filter(named.list.len() > 0).to_numpy())
            for brand in settings.own_brands:
                versions = asked["version"].filter(named.list.contains(brand))
                self._naming_own[brand] = np.isin(self.version, versions.to_numpy())
        self._likeness: dict[View, Array] = {}  # cells x a triangle of slots, as bytes
        self._features: dict[View, Values] = {}

    def add(self, cell: int, slots: Array, measured: Measured) -> None:
        shape = self.version.shape
        places = triangle.place(*triangle.of_both(slots))
        for view, likeness in measured.likeness.items():
            if view not in self._likeness:
                self._likeness[view] = np.full((shape[0], triangle.entries(shape[1])), ABSENT, np.uint8)
            self._likeness[view][cell][places] = likeness
        for view, values in measured.features.items():
            if view not in self._features:
                kind = np.uint8 if view.byte_scale else np.float32
                self._features[view] = Values(
                    np.zeros((*shape, values.shape[1]), kind), np.zeros(shape, bool)
                )
            stored = self._features[view]
            stored.there[cell, slots] = ~np.isnan(values).all(axis=1)
            if view.byte_scale:
                values = np.fmin(np.fmax(values, 0) * view.byte_scale, np.iinfo(np.uint8).max)
            stored.values[cell, slots] = values

    def filled(self, draws: pl.DataFrame, measurements: Iterable[Measured]) -> Self:
        slots = draws["slot"].to_numpy()
        for cell, (rows, measured) in enumerate(zip(row_spans(draws["cell"]), measurements, strict=True)):
            self.add(cell, slots[rows], measured)
        return self

    @property
    def views(self) -> list[View]:
        return [*self._likeness, *self._features]

    def slots(self, waves: Iterable[int]) -> Array:
        return np.flatnonzero(np.isin(self.wave, list(waves)))

    def echoes(self, brand: str, slots: Array) -> Array:
        """Cells x slots: the draws that a brand's rate leaves out, since their question names a brand.

        For an own brand that is itself, and for the others any, so that they are counted on the same answers.
        """
        return self._naming_own.get(brand, self.branded)[:, slots]

    def topics(self) -> dict[str, Array]:
        """For each topic, which of the cells have it."""
        topics = self.cells["topic"]
        return {topic: topics.eq_missing(topic).to_numpy() for topic in topics.drop_nulls().unique().sort()}

    def likeness(self, view: View, slots: Array, use: Array) -> Values:
        """From 0 to 1, and 0 on the diagonal. `use` is cells x slots, and says which draws count."""
        stored = self._likeness[view].take(triangle.square(slots), axis=1)
        there = use & (stored.diagonal(axis1=1, axis2=2) != ABSENT)
        return Values(stored * pairs_of(there) * np.float32(1 / IDENTICAL), there)

    def features(self, view: View, slots: Array, use: Array | bool = True) -> Values:
        stored = self._features[view]
        there = stored.there[:, slots] & use
        values = stored.values.take(slots, axis=1).astype(np.float32)
        values[~there] = 0
        return Values(values, there)

    def without(self, dropped: Array) -> Self:
        """As if these draws, cells x slots, had failed. The slots keep their numbers."""
        new = copy(self)
        new.version = np.where(dropped, NO_DRAW, self.version)
        new._features = {
            view: Values(values, there & ~dropped) for view, (values, there) in self._features.items()
        }
        return new

    def kept_apart(self, groups: Iterable[Iterable[int]]) -> Self:
        """Gives each group of waves versions of its own, so that it is compared only within itself."""
        new = copy(self)
        new.version = self.version.copy()
        for waves in groups:
            draws = np.isin(self.wave, list(waves)) & (self.version != NO_DRAW)
            new.version[draws] += new.version.max() + 1
        return new

    def of_cells(self, chosen: Array) -> Self:
        """The features of these cells alone."""
        new = copy(self)
        new.cells, new.intent = self.cells.filter(chosen), self.intent[chosen]
        new.version, new.branded = self.version[chosen], self.branded[chosen]
        new._naming_own = {brand: naming[chosen] for brand, naming in self._naming_own.items()}
        new._likeness = {}
        new._features = {
            view: Values(values[chosen], there[chosen]) for view, (values, there) in self._features.items()
        }
        return new

    def resampled(self, cells: Array, intent: Array, picks: Array, wave: Array) -> Self:
        """A simulated engine, whose cell i holds the slots picks[i] of cells[i]. A pick may be NO_DRAW."""
        new, rows, failed = copy(self), cells[:, None], picks == NO_DRAW
        new.cells, new.intent = self.cells[cells], intent
        new.wave, new.sitting = wave, np.arange(len(wave))
        new.version = np.where(failed, NO_DRAW, self.version[rows, picks])
        new.branded = self.branded[rows, picks]
        new._naming_own = {brand: naming[rows, picks] for brand, naming in self._naming_own.items()}
        pairs = triangle.place(*triangle.of_both(picks % len(self.wave)))
        new._likeness = {view: likeness[rows, pairs] for view, likeness in self._likeness.items()}
        new._features = {
            view: Values(values[rows, picks], there[rows, picks] & ~failed)
            for view, (values, there) in self._features.items()
        }
        return new

    def hide_repeats(self, *, twins: bool) -> None:
        """Lets an answer that a simulation picks twice stand for two answers of the usual likeness.

        With `twins`, the second half of the slots are altered copies of the first, and count as repeats.
        """
        slots = np.arange(len(self.wave))
        partners = [slots, np.roll(slots, len(slots) // 2)] if twins else [slots]
        for likeness in self._likeness.values():
            for partner in partners:
                matrix, repeats = likeness[:, triangle.square(slots)], triangle.place(slots, partner)
                peers = (self.wave[partner][:, None] == self.wave) & (slots != partner[:, None])
                peers = peers & (matrix != ABSENT)
                usual = ratio((matrix * peers).sum(axis=2), peers.sum(axis=2), IDENTICAL)
                usual = np.round((usual + usual[:, partner]) / 2)
                likeness[:, repeats] = np.where(likeness[:, repeats] == ABSENT, ABSENT, usual)
