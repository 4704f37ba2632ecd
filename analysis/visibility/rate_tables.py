"""The tables of brands and facts: each answer's mentions, and each wave's rates with their intervals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ...queries.draws import IDENTITY, QuestionKind, question_kind
from ...queries.outcomes import Outcome
from ...queries.settings.study import Settings
from .. import schemas
from ..measure import views
from ..measure.panel import Panel
from ..rows import interval_columns, table_of
from ..stats.arrays import Array, in_parts, ratio
from ..stats.intervals import Estimate, tabulated
from .rates import RateChange, Tracked, occurrences


class RateTables(NamedTuple):
    brands: pl.DataFrame
    brand_topics: pl.DataFrame
    facts: pl.DataFrame


def rate_tables(
    panels: Sequence[Panel],
    coverage: pl.DataFrame,
    changes: Sequence[RateChange],
    settings: Settings,
) -> RateTables:
    brands, topics = [schemas.BRAND_RATES.to_frame()], [schemas.BRAND_RATES.to_frame()]
    facts = [schemas.FACT_RATES.to_frame()]
    for panel in panels:
        waves = coverage.filter(engine=panel.engine).select("engine", "wave", "order")
        if settings.brands:
            names = pl.DataFrame({"brand": list(settings.brands)})
            brands.append(
                _all_cells(panel, waves.join(names, how="cross", maintain_order="left_right"), settings)
            )
            by_topic = [
                brand_rates(panel.of_cells(cells), settings).with_columns(topic=pl.lit(topic))
                for topic, cells in panel.topics().items()
            ]
            if by_topic:
                topics.append(waves.join(pl.concat(by_topic), "order", maintain_order="left_right"))
        if settings.facts and len(panel.wave):
            facts.append(waves.join(_fact_rates(panel, settings), "order", maintain_order="left_right"))
    return RateTables(
        _with_changes(_stacked(brands).drop("topic"), Tracked.BRAND, changes),
        _stacked(topics),
        _with_changes(_stacked(facts), Tracked.FACT, changes),
    )


def _with_changes(rates: pl.DataFrame, kind: Tracked, changes: Sequence[RateChange]) -> pl.DataFrame:
    schema = pl.Schema(schemas.texts("kind", "name", "engine", "wave") | schemas.RATE_CHANGE)
    own = table_of((change for change in changes if change.kind is kind), schema)
    own = own.drop("kind").rename({"name": kind.value})
    return rates.join(own, [kind.value, "engine", "wave"], "left", maintain_order="left")


def _stacked(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """With the columns of the first."""
    schema = parts[0].schema
    return pl.concat(parts, how="diagonal_relaxed").select(schema.names()).fill_nan(None).cast(schema)


def _all_cells(panel: Panel, listed: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """A wave in which nothing was captured keeps its rows, and says so."""
    missed = listed.filter(~pl.col("order").is_in(set(panel.wave.tolist())))
    parts = [missed.with_columns(answers=0, note=pl.lit("nothing was captured"))]
    if len(panel.wave):
        parts.append(listed.join(brand_rates(panel, settings), ["order", "brand"], maintain_order="left"))
    return pl.concat(parts, how="diagonal_relaxed").sort("order", maintain_order=True)


class _Waves:
    """Some waves of a panel, side by side, so that one estimate serves them all."""

    def __init__(self, panel: Panel, orders: Array) -> None:
        self.orders, self.slots, self._intent = orders, panel.slots(orders), panel.intent
        self._sitting = panel.sitting[self.slots]
        self._wave = np.searchsorted(orders, panel.wave[self.slots][np.unique(self._sitting, True)[1]])
        self._place_in_wave = np.arange(len(self._wave)) - np.searchsorted(self._wave, self._wave)

    def _tabulated(self, values: Array) -> Array:
        """Cells x slots x figures become waves x figures x intents x sittings, padded with 0."""
        sums = tabulated(np.moveaxis(values, 2, 0), self._intent, self._sitting)
        table = np.zeros((len(self.orders), *sums.shape[:2], self._place_in_wave.max() + 1))
        table[self._wave, :, :, self._place_in_wave] = np.moveaxis(sums, 2, 0)
        return table

    def total(self, values: Array) -> Array:
        return self._tabulated(np.atleast_3d(values)).sum(axis=(2, 3))

    def estimate(self, top: Array, bottom: Array) -> Estimate:
        return Estimate.of(self._tabulated(top * (bottom > 0)), self._tabulated(bottom))

    def share(self, name: str, top: Array, bottom: Array) -> dict[str, Array]:
        share = self.estimate(top, bottom)
        return dict(zip(interval_columns(name), (share.value, *share.share_interval()), strict=True))

    def frame(self, kind: str, names: Sequence[str], columns: dict[str, Array]) -> pl.DataFrame:
        shape = len(self.orders), len(names)
        labels = {"order": self.orders.repeat(len(names)), kind: list(names) * len(self.orders)}
        return pl.DataFrame(labels | {name: np.broadcast_to(x, shape).ravel() for name, x in columns.items()})


def _in_groups(panel: Panel, figures: int) -> list[_Waves]:
    orders = np.unique(panel.wave)
    numbers_a_wave = panel.version.size * figures // len(orders)
    return [_Waves(panel, some) for some in in_parts(orders, numbers_a_wave) if len(some)]


def brand_rates(panel: Panel, settings: Settings) -> pl.DataFrame:
    """All brands share one denominator: the answers to unbranded questions."""
    frames = []
    for waves in _in_groups(panel, len(settings.brands)):
        slots, echo = waves.slots, panel.branded[:, waves.slots]
        named, there = occurrences(panel, Tracked.BRAND, slots, True, settings)
        own, read = panel.features(views.OWN_DOMAIN, slots, ~echo)
        answered, observed = map(waves.total, panel.features(views.PRESENCE, slots, ~echo))
        echoed, asked = map(waves.total, panel.features(views.MENTIONS, slots, echo))
        position = waves.estimate(panel.features(views.POSITION, slots, ~echo)[0], named)
        interval = np.clip(position.interval(), 1, len(settings.brands))
        columns = {
            "answers": waves.total(there[..., 0]),
            "answer_rate": ratio(answered, observed),
            "mentions": waves.total(named),
            **waves.share("mention_rate", named, there),
            **waves.share("share_of_voice", named, named.sum(axis=2, keepdims=True)),
            **waves.share("own_domain_rate", np.nan_to_num(own), read[..., None] & (own == own)),
            **dict(zip(interval_columns("position"), (position.value, *interval), strict=True)),
            "branded_answers": asked,
            "branded_mention_rate": ratio(echoed, asked),
        }
        frames.append(waves.frame("brand", list(settings.brands), columns))
    return pl.concat(frames).with_columns(
        note=pl.when(pl.col("answers") == 0)
        .then(pl.lit("no answers to count"))
        .when(pl.sum("mentions").over("order") == 0)
        .then(pl.lit("no answer names a tracked brand"))
    )


def _fact_rates(panel: Panel, settings: Settings) -> pl.DataFrame:
    frames = []
    for waves in _in_groups(panel, len(settings.facts)):
        values, there = occurrences(panel, Tracked.FACT, waves.slots, True, settings)
        columns = {"answers": waves.total(there)} | waves.share("rate", values, there)
        frames.append(waves.frame("fact", list(settings.facts), columns))
    return pl.concat(frames)


def mention_table(
    panels: Mapping[str, Panel], draws: Mapping[str, pl.DataFrame], settings: Settings
) -> pl.DataFrame:
    """Of every answer, even in a wave that has too few for a rate. Both mappings are by engine."""
    own = [_mentions(panels[engine], draws[engine], settings) for engine in panels if settings.brands]
    return pl.concat([schemas.MENTIONS.to_frame(), *own])


def _mentions(panel: Panel, draws: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """`draws` are the panel's, as `arranged` gives them."""
    answers = draws.filter(question_kind() == QuestionKind.OPEN, outcome=Outcome.ANSWERED.value)
    if answers.is_empty():
        return schemas.MENTIONS.to_frame()
    place = answers["cell"].to_numpy(), answers["slot"].to_numpy()
    position = panel.features(views.POSITION, np.arange(len(panel.wave)))[0][place].ravel()
    rows = np.repeat(np.arange(answers.height), len(settings.brands))
    mentions = answers.select(IDENTITY)[rows].with_columns(
        brand=pl.Series(list(settings.brands)).gather(np.arange(len(rows)) % len(settings.brands)),
        mentioned=position > 0,
        position=pl.Series(position).replace(0, None),
        branded=panel.branded[place][rows],
    )
    return mentions.cast(schemas.MENTIONS)
