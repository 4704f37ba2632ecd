"""Each wave's rates of brands and facts with their intervals, and each answer's mentions."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from ...queries.draws import IDENTITY, QuestionKind, question_kind
from ...queries.outcomes import Outcome
from ...queries.settings.study import Settings
from .. import schemas
from ..measure import views
from ..measure.panel import Panel
from ..rows import interval_columns
from ..stats.arrays import Array, in_parts, ratio
from ..stats.intervals import Estimate, tabulated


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
    """Answers to a question that names a brand echo it, so rates leave them out.

    An own brand leaves out only the questions that name it. Shares of voice and positions set brands against
    each other, so for all brands they leave out the questions that name any.
    """
    frames = []
    for waves in _in_groups(panel, len(settings.brands)):
        slots, unbranded = waves.slots, ~panel.branded[:, waves.slots]
        echo = _echoes(panel, slots, settings)
        named, readable = panel.features(views.MENTIONS, slots)
        counted, echoing = readable[..., None] & ~echo, readable[..., None] & echo
        answered, observed = panel.features(views.PRESENCE, slots)
        cited, cites_known = panel.features(views.OWN_DOMAIN, slots)
        voices = named * unbranded[..., None]
        position = waves.estimate(panel.features(views.POSITION, slots, unbranded).values, voices)
        interval = np.clip(position.interval(), 1, len(settings.brands))
        asked = waves.total(echoing)
        columns = {
            "answers": waves.total(counted),
            "answer_rate": ratio(waves.total(answered * ~echo), waves.total(observed[..., None] & ~echo)),
            "mentions": waves.total(named * counted),
            **waves.share("mention_rate", named, counted),
            **waves.share("share_of_voice", voices, voices.sum(axis=2, keepdims=True)),
            **waves.share(
                "own_domain_rate", np.nan_to_num(cited), cites_known[..., None] & ~echo & ~np.isnan(cited)
            ),
            **dict(zip(interval_columns("position"), (position.value, *interval), strict=True)),
            "branded_answers": asked,
            "branded_mention_rate": ratio(waves.total(named * echoing), asked),
        }
        frames.append(waves.frame("brand", list(settings.brands), columns))
    return pl.concat(frames).with_columns(
        note=pl.when(pl.col("answers") == 0)
        .then(pl.lit("no answers to count"))
        .when(pl.sum("mentions").over("order") == 0)
        .then(pl.lit("no answer names a tracked brand"))
    )


def _echoes(panel: Panel, slots: Array, settings: Settings) -> Array:
    """Cells x slots x brands, or x 1 where it is the same for all."""
    brands = list(settings.brands)
    return np.stack(
        [panel.echoes(name, slots) for name in (brands if settings.own_brands else brands[:1])], 2
    )


def fact_rates(panel: Panel, settings: Settings) -> pl.DataFrame:
    frames = []
    for waves in _in_groups(panel, len(settings.facts)):
        facts = [panel.features(views.of_fact(name), waves.slots) for name in settings.facts]
        values, there = np.dstack([fact.values for fact in facts]), np.dstack([fact.there for fact in facts])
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
    slots = np.arange(len(panel.wave))
    position = panel.features(views.POSITION, slots).values[place]  # answers x brands
    echo = np.broadcast_to(_echoes(panel, slots, settings)[place], position.shape)
    rows = np.repeat(np.arange(answers.height), len(settings.brands))
    table = answers.select(IDENTITY)[rows].with_columns(
        brand=pl.Series(list(settings.brands)).gather(np.arange(len(rows)) % len(settings.brands)),
        mentioned=position.ravel() > 0,
        position=pl.Series(position.ravel()).replace(0, None),
        branded=echo.ravel(),
    )
    return table.cast(schemas.MENTIONS)
