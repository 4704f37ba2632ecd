"""The one rule for whether there is enough to tell. It is applied before any test, of an engine, a cell,
a rate or a comparison, and it looks only at the waves up to the one in question.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ...queries.draws import WaveState
from ...queries.settings.study import Channel, Settings
from ..coverage import Coverage, Shortfall
from ..measure import views
from ..measure.panel import NO_DRAW, Panel
from ..rows import rows_of
from ..stats.arrays import Array
from .loss import Losses, evened
from .monitoring.periods import WINDOW

LEAST_SHARE = 0.5
"""Of the draws, and of the questions. With most of them gone, the rest cannot speak for the engine."""
_RECENT_WAVES = 4
"""That a wave is set against here. A tracker that rotates its questions comes round within so many."""
UNSCORED = "no reply to the batteries could be scored; battery_audit.csv shows why"

Differ = Callable[[Panel, Sequence[int], Sequence[int]], bool]
"""Whether some waves of a panel differ from those before them, as the caller tests that."""


class Lack(NamedTuple):
    shortfall: Shortfall
    reason: str


def too_few_draws(wave: Coverage) -> Lack | None:
    observed, expected = wave.observed, wave.expected
    if observed and observed >= LEAST_SHARE * expected:
        return None
    if wave.state is WaveState.UNFINISHED:
        reason = f"the wave is still under way, with {observed:,} of {expected:,} replies so far"
    elif wave.state is WaveState.IMPORTED and wave.draws < LEAST_SHARE * expected:
        reason = f"it has {observed:,} answers against the usual {expected:,}"
    elif observed:
        reason = f"only {observed:,} of {expected:,} draws were captured; `driftfloor status` shows why"
    else:
        reason = "nothing was captured; `driftfloor status` shows why"
    return Lack(Shortfall.TOO_FEW_DRAWS, reason)


def nothing_to_compare(
    panel: Panel, before: Sequence[int], after: Sequence[int], settings: Settings
) -> Lack | None:
    earlier, later = panel.version[:, panel.slots(before)], panel.version[:, panel.slots(after)]
    asked = int((panel.version[:, panel.slots(before[-1:])] != NO_DRAW).any(axis=1).sum())
    shared = int(((later != NO_DRAW) & np.isin(later, earlier)).any(axis=1).sum())
    if not shared:
        return Lack(Shortfall.OTHER_QUESTIONS, "no question has the same wording and set-up as before")
    if shared < LEAST_SHARE * asked:
        reason = (
            f"only {shared:,} of its {asked:,} questions were asked again with the same wording and set-up"
        )
        return Lack(Shortfall.OTHER_QUESTIONS, reason)
    if _has_something_to_measure(panel, panel.slots(before[-1:]), panel.slots(after), settings):
        return None
    if (
        views.BATTERY_LEVEL in panel.views
        and not panel.features(views.LENGTH, panel.slots(after)).there.any()
    ):
        return Lack(Shortfall.NOTHING_MEASURED, UNSCORED)
    channels = ", ".join(settings.analysis.channels)
    return Lack(Shortfall.NOTHING_MEASURED, f"its answers hold nothing for the channels in use ({channels})")


def answer_alike(rate_before: float | None, rate_after: float | None) -> bool:
    """Whether rates can be compared. Where most answers stop, the rest cannot speak for a brand."""
    least, most = sorted((rate_before or 0, rate_after or 0))
    return least >= LEAST_SHARE * most


def lost_selectively(losses: Losses, before: Sequence[int], after: Sequence[int]) -> Lack:
    most, least = sorted((losses.share(before), losses.share(after)), reverse=True)
    when = "now" if losses.share(after) == most else "before"
    lost = f"{most:.0%} were lost {when} against {least:.0%}, and the rest differ in length"
    reason = f"none beyond what lost answers explain: {lost}"
    return Lack(Shortfall.SELECTIVE_LOSS, reason)


def _has_something_to_measure(panel: Panel, earlier: Array, later: Array, settings: Settings) -> bool:
    both, channels = np.concatenate([earlier, later]), set(settings.analysis.channels)

    def is_read(view: views.View) -> bool:
        return view in panel.views and bool(panel.features(view, later).there.any())

    def occurs(view: views.View) -> bool:
        return is_read(view) and bool(panel.features(view, both).values.any())

    answered, observed = panel.features(views.PRESENCE, both)
    holds_something = {
        Channel.TEXT: lambda: is_read(views.LENGTH),
        Channel.MEANING: lambda: is_read(views.EMBEDDING),
        Channel.SOURCES: lambda: occurs(views.DOMAIN_COUNTS),
        Channel.DOMAINS: lambda: occurs(views.DOMAIN_COUNTS),
        Channel.BRANDS: lambda: occurs(views.MENTIONS),
        # That an engine still answers does not vouch for channels that were wanted as well, and are empty.
        Channel.PRESENCE: lambda: len(channels) == 1 or answered.sum() < observed.sum(),
    }
    always_on = [views.BATTERY_LEVEL, *map(views.of_fact, settings.facts)]
    return any(holds_something[channel]() for channel in channels) or any(map(is_read, always_on))


class Screened(NamedTuple):
    panel: Panel  # without the waves that have too few draws
    coverage: pl.DataFrame  # the engine's rows, with their shortfalls


def screened(
    panel: Panel, draws: pl.DataFrame, coverage: pl.DataFrame, settings: Settings, differ: Differ
) -> Screened:
    """Applies the rule to each wave of an engine. `draws` are all of its own, with their wave's `order`.

    Waves that lost their answers in different ways get different versions, as if the set-up had been edited.
    So no later test takes the start of a selective loss, or the recovery from it, for a change.
    """
    waves = dict(zip(coverage["order"], rows_of(coverage, Coverage), strict=True))
    lacks = {order: too_few_draws(wave) for order, wave in waves.items()}
    kept = [order for order in waves if not lacks[order]]
    panel = panel.without(np.broadcast_to(~np.isin(panel.wave, kept), panel.version.shape))
    losses = Losses.of(panel, draws, {order: wave.due for order, wave in waves.items()})

    groups = [kept[:1]]  # of waves that lost their answers in the same way
    for number, order in enumerate(kept[1:], 1):
        lacks[order] = nothing_to_compare(panel, kept[:number][-_RECENT_WAVES:], [order], settings)
        # After an outage, a healthy wave belongs with the healthy ones before it, not with the outage.
        closest = losses.most_alike(kept[:number][-WINDOW:], order)
        nearest = next(group for group in groups if closest in group)
        recent = [wave for wave in nearest[-WINDOW:] if losses.are_alike([wave], [closest])][-_RECENT_WAVES:]
        trimmed = None if lacks[order] else evened(panel, recent, [order], losses)
        if trimmed and not differ(trimmed, recent, [order]):
            lacks[order] = lost_selectively(losses, recent, [order])
            groups.append([order])
        else:
            nearest.append(order)

    shortfalls = pl.Series([lack and lack.shortfall.value for lack in lacks.values()], dtype=pl.String)
    reasons = pl.Series([lack and lack.reason for lack in lacks.values()], dtype=pl.String)
    return Screened(
        panel.kept_apart(groups[1:]), coverage.with_columns(shortfall=shortfalls, shortfall_reason=reasons)
    )
