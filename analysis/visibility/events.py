"""Whether a rate stepped at a dated event, beyond the trend that was already there.

An interrupted time series on the waves' rates: one slope, and a step at the event. Waves are the units, so
whatever they vary by, turnover included, counts as noise.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

import numpy as np

from ...queries.settings.study import Event, Settings
from ..measure.panel import Panel
from ..rows import Interval
from ..stats.arrays import Array, ratio
from ..stats.discoveries import FALSE_DISCOVERY_RATE, adjusted_p_values
from ..stats.student import critical, two_sided_p
from .rates import Tracked, occurrences

WAVES_A_SIDE = 6
"""A trend is taken to be straight for about this long."""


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
    df: Array

    def window(self, first_after: int) -> tuple["_Series", Array]:
        chosen = np.arange(len(self.rate))[max(first_after - WAVES_A_SIDE, 0) : first_after + WAVES_A_SIDE]
        return _Series(*(values[chosen] for values in vars(self).values())), chosen >= first_after

    def step(self, first_after: int, *, trend: bool = True) -> tuple[float, float, float, float]:
        """The step, the ends of its interval, and p."""
        part, after = self.window(first_after)
        design = np.column_stack([after, ~after, *([part.weeks] if trend else [])]).astype(float)
        solver = np.linalg.pinv(design)
        weights, df = solver[0] - solver[1], len(after) - design.shape[1]
        scatter = float(np.sum((part.rate - design @ solver @ part.rate) ** 2) / df)
        # A few waves can line up by luck, but they vary at least as much as their sittings make them.
        # The nearer that comes to all the scatter there is, the more the two estimates are pooled.
        least = max(float(part.variance.mean()), 1e-12)
        scatter = max(scatter, least)
        lent = round(float(part.df.sum()) * (least / scatter) ** 2)
        variance, df = (df * scatter + lent * least) / (df + lent), df + lent
        step, error = float(weights @ part.rate), float(np.sqrt(variance * (weights @ weights)))
        half = float(critical(df)) * error
        return step, step - half, step + half, two_sided_p(step / error, df)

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
        rows.append((means[there.any(axis=1)].mean() + rate, scatter * size / max(size - 1, 1), size - 1))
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
    for kind in Tracked:
        if not kind.names(settings):
            continue
        values, there = occurrences(panel, kind, np.arange(len(panel.wave)), use, settings)
        for index, name in enumerate(kind.names(settings)):
            treated, controls = (
                _series(panel, values[..., index], there[..., index] & group, weeks)
                for group in (~control, control)
            )
            if len(treated[0]) or kind is Tracked.BRAND:
                yield _filled(EventStep(kind, name, panel.engine), treated, controls)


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
        series.df[mine],
    )
    if _testable(gap):
        row.against_controls = Interval(*gap.step(int(np.sum(gap.weeks < 0)), trend=False)[:3])
    return row


def _testable(series: _Series) -> bool:
    return len(series.weeks) >= 5 and 2 <= int(np.sum(series.weeks < 0)) <= len(series.weeks) - 2


def credited(rows: list[EventStep], alpha: float) -> list[EventStep]:
    """Adds the verdicts, with the false discovery rate held over all brands, facts and engines."""
    for row, adjusted in zip(rows, adjusted_p_values([row.p_value for row in rows]), strict=True):
        row.p_adjusted = adjusted
        if row.step and row.p_value is not None and adjusted is not None:
            doubt = _doubt(row, row.step.value, row.p_value <= alpha, adjusted)
            row.verdict = EventVerdict.NOT_CREDITED if doubt else EventVerdict.CREDITED
            row.reason = (
                doubt or "it stepped at the event; anything else on that date could also be the cause"
            )
    return rows


def _doubt(row: EventStep, step: float, significant: bool, p_adjusted: float) -> str | None:
    if not significant or step * (row.difference or 0) <= 0:
        return "no step stands out from the trend and the usual swings between waves"
    if p_adjusted > FALSE_DISCOVERY_RATE:
        return "among this many brands, facts and engines, chance gives such a step"
    if (row.other_dates_as_large or 0) > (row.other_dates or 0) // 10:
        return "steps as large show at other dates"
    if row.against_controls and min(step * (end or 0) for end in row.against_controls[1:]) <= 0:
        return "the control topics moved much the same way"
    return None
