"""Whether a rate stepped at a dated event, beyond the trend that was already there.

An interrupted time series on the waves' rates: one slope, and a step at the event. Waves are the units, so
whatever they vary by, turnover included, counts as noise. What they vary by beyond their sittings is taken
to carry over from wave to wave, since a rate that wanders makes steps of its own.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

import numpy as np

from ...queries.settings.study import Event, Settings
from ..measure.panel import Panel
from ..rows import Interval
from ..stats.arrays import TOLERANCE, Array, ratio
from ..stats.discoveries import FALSE_DISCOVERY_RATE, adjusted_p_values
from ..stats.student import critical, two_sided_p
from .tracked import Tracked, groups

WAVES_A_SIDE = 6
"""A trend is taken to be straight for about this long."""
_CARRY = 0.85
"""The correlation that is allowed for between neighbouring waves. A few waves cannot show the true one."""
_CARRIED_SHARE = 0.7
"""The fit weighs the waves as if this share of their noise carried over. That costs little if none does."""
_USUAL_WANDER, _USUAL_WANDER_DF = 0.1, 1
"""A few waves can line up by luck. So a wander of 10 points, at a rate of one half, counts as one more."""


class EventVerdict(StrEnum):
    CREDITED = "credited"
    NOT_CREDITED = "not_credited"
    UNDECIDABLE = "undecidable"


@dataclass
class EventStep:
    """A row of the table event. It is filled in as far as its waves allow, and then judged."""

    kind: Tracked
    name: str
    engine: str
    own: bool
    waves_before: int = 0
    waves_after: int = 0
    verdict: EventVerdict = EventVerdict.UNDECIDABLE
    reason: str = "telling a step from a trend takes five waves, with two on each side"
    rate_before: float | None = None
    rate_after: float | None = None
    difference: float | None = None
    trend_before_per_week: float | None = None
    step: Interval | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    other_dates: int | None = None
    other_dates_difference: float | None = None
    other_dates_as_large: int | None = None
    against_controls: Interval | None = None


@dataclass(frozen=True)
class _Series:
    weeks: Array
    rate: Array
    variance: Array  # of each wave's rate, from its sittings
    room: Array  # the share that it has of the variance of a rate of one half

    def window(self, first_after: int) -> tuple["_Series", Array]:
        chosen = np.arange(len(self.rate))[max(first_after - WAVES_A_SIDE, 0) : first_after + WAVES_A_SIDE]
        return _Series(*(values[chosen] for values in vars(self).values())), chosen >= first_after

    def step(self, first_after: int, *, trend: bool = True) -> tuple[float, float, float, float]:
        """The step, the ends of its interval, and p."""
        part, after = self.window(first_after)
        design = np.column_stack([after, ~after, *([part.weeks] if trend else [])]).astype(float)
        count, df = len(after), len(after) - design.shape[1]
        memory = _CARRY ** np.abs(np.subtract.outer(np.arange(count), np.arange(count)))  # waves x waves
        precision = np.linalg.inv(_CARRIED_SHARE * memory + (1 - _CARRIED_SHARE) * np.eye(count))
        solver = np.linalg.pinv(design.T @ precision @ design) @ design.T @ precision
        weights, unfitted = solver[0] - solver[1], np.eye(count) - design @ solver

        # The method of moments: what the fit leaves, less the sittings' part of it, is the rate's wandering.
        squares, by_sittings = unfitted.T @ precision @ unfitted, float(part.variance.mean())
        wander = (part.rate @ squares @ part.rate - by_sittings * np.trace(squares)) / np.sum(
            squares * memory
        )
        usual = _USUAL_WANDER**2 * part.room.mean()
        wander, df = (
            max(df * wander + _USUAL_WANDER_DF * usual, 0) / (df + _USUAL_WANDER_DF),
            df + _USUAL_WANDER_DF,
        )
        variance = by_sittings * (weights @ weights) + wander * (weights @ memory @ weights)
        step, error = float(weights @ part.rate), float(np.sqrt(max(variance, TOLERANCE)))
        half = float(critical(df)) * error
        return step, step - half, step + half, float(two_sided_p(step / error, df))

    def means(self, first_after: int) -> tuple[float, float]:
        part, after = self.window(first_after)
        return float(part.rate[~after].mean()), float(part.rate[after].mean())


def _series(panel: Panel, values: Array, there: Array, weeks: Array) -> tuple[Array, _Series]:
    """A rate per wave with answers, corrected for which cells each wave happens to have."""
    means = ratio((values * there).sum(axis=1, dtype=float), there.sum(axis=1), 0)
    sums, counts = ((values - means[:, None]) * there).sum(axis=0), there.sum(axis=0)
    waves, rows = np.unique(panel.wave[counts > 0]), []
    for wave in waves:
        slots = (panel.wave == wave) & (counts > 0)
        rate, size = sums[slots].sum() / counts[slots].sum(), int(slots.sum())
        scatter = np.sum((sums[slots] - rate * counts[slots]) ** 2) / counts[slots].sum() ** 2
        rate += means[there.any(axis=1)].mean()
        rows.append((rate, scatter * size / max(size - 1, 1), max(4 * rate * (1 - rate), 0)))
    return waves, _Series(weeks[waves], *np.array(rows).reshape(-1, 3).T)


def around_event(
    panel: Panel, dates: Mapping[int, date], event: Event, settings: Settings
) -> Iterator[EventStep]:
    weeks = np.zeros(panel.wave.max() + 1)
    weeks[list(dates)] = [(day - event.date).days / 7 for day in dates.values()]
    after = weeks[panel.wave] >= 0
    # Each cell counts under the wording and set-up that it had when the event came.
    first = np.argmax((panel.version >= 0) & after, axis=1)
    use = (panel.version >= 0) & (panel.version == panel.version[np.arange(len(first)), first][:, None])
    use &= (use[:, after].any(axis=1) & use[:, ~after].any(axis=1))[:, None]
    control = panel.cells["topic"].is_in(event.controls).fill_null(False).to_numpy()[:, None]
    for group in groups(settings):
        values, there = group.occurrences(panel, np.arange(len(panel.wave)), use, settings)
        for index, name in enumerate(group.names):
            treated, controls = (
                _series(panel, values[..., index], there & cells, weeks) for cells in (~control, control)
            )
            if len(treated[0]) or group.kind is Tracked.BRAND:
                yield _filled(EventStep(group.kind, name, panel.engine, group.own), treated, controls)


def _filled(row: EventStep, treated: tuple[Array, _Series], controls: tuple[Array, _Series]) -> EventStep:
    waves, series = treated
    at, count = int(np.sum(series.weeks < 0)), len(waves)
    row.waves_before, row.waves_after = min(at, WAVES_A_SIDE), min(count - at, WAVES_A_SIDE)
    if 0 < at < count:
        row.rate_before, row.rate_after = series.means(at)
        row.difference = row.rate_after - row.rate_before
    if not _testable(series):
        return row
    earlier = slice(max(at - WAVES_A_SIDE, 0), at)
    if np.ptp(series.weeks[earlier]):
        row.trend_before_per_week = float(np.polyfit(series.weeks[earlier], series.rate[earlier], 1)[0])
    step, low, high, row.p_value = series.step(at)
    row.step = Interval(step, low, high)
    others = [other for other in range(2, count - 1) if other != at]
    row.other_dates = len(others)
    row.other_dates_difference = float(np.median([np.diff(series.means(other))[0] for other in others]))
    row.other_dates_as_large = sum(
        bool(np.sign(step) * series.step(other)[0] >= abs(step)) for other in others
    )
    _, mine, theirs = np.intersect1d(waves, controls[0], return_indices=True)
    other = controls[1]
    gap = _Series(
        series.weeks[mine],
        series.rate[mine] - other.rate[theirs],
        series.variance[mine] + other.variance[theirs],
        series.room[mine],
    )
    if _testable(gap):
        row.against_controls = Interval(*gap.step(int(np.sum(gap.weeks < 0)), trend=False)[:3])
    return row


def _testable(series: _Series) -> bool:
    return len(series.weeks) >= 5 and 2 <= int(np.sum(series.weeks < 0)) <= len(series.weeks) - 2


def credited(rows: list[EventStep], alpha: float) -> list[EventStep]:
    """Adds the verdicts.

    The false discovery rate is held over each own brand's engines, and over all the other rows together.
    """
    for own_brand in {row.name if row.own else None for row in rows}:
        family = [row for row in rows if (row.name if row.own else None) == own_brand]
        for row, adjusted in zip(family, adjusted_p_values([row.p_value for row in family]), strict=True):
            row.p_adjusted = adjusted
    for row in rows:
        if row.step and row.p_value is not None and row.p_adjusted is not None:
            doubt = _doubt(row, row.step.value, row.p_value <= alpha, row.p_adjusted)
            row.verdict = EventVerdict.NOT_CREDITED if doubt else EventVerdict.CREDITED
            row.reason = (
                doubt or "it stepped at the event; anything else on that date could also be the cause"
            )
    return rows


def _doubt(row: EventStep, step: float, significant: bool, p_adjusted: float) -> str | None:
    if not significant or step * (row.difference or 0) <= 0:
        return "no step stands out from the trend and the usual swings between waves"
    if p_adjusted > FALSE_DISCOVERY_RATE:
        tested = "engines" if row.own else "brands, facts and engines"
        return f"among this many {tested}, chance gives such a step"
    if (row.other_dates_as_large or 0) > (row.other_dates or 0) // 10:
        return "steps as large show at other dates"
    if row.against_controls and min(step * (end or 0) for end in row.against_controls[1:]) <= 0:
        return "the control topics moved much the same way"
    return None
