"""Whether a rate stepped at a dated event, beyond the trend that was already there.

An interrupted time series on the waves' rates: one slope, and a step at the event. Waves are the units, so
whatever they vary by, turnover included, counts as noise.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from ...queries.settings.study import Event, Settings
from ..drift.discoveries import FALSE_DISCOVERY_RATE, adjust
from ..measure.panel import Panel
from ..stats.arrays import Array, ratio
from ..stats.student import critical, two_sided_p
from .rates import tracked, with_ends

WAVES_A_SIDE = 6
EVENT = pl.Schema(
    dict.fromkeys(["kind", "name", "engine", "verdict", "reason"], pl.String)
    | {"waves_before": pl.Int32, "waves_after": pl.Int32}
    | dict.fromkeys(["rate_before", "rate_after", "difference", "trend_before_per_week"], pl.Float64)
    | with_ends("step")
    | {"p_value": pl.Float64, "p_adjusted": pl.Float64}
    | {"other_dates": pl.Int32, "other_dates_difference": pl.Float64, "other_dates_as_large": pl.Int32}
    | with_ends("against_controls")
)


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
) -> Iterator[dict[str, Any]]:
    weeks = np.zeros(panel.wave.max() + 1)
    weeks[list(dates)] = [(day - event.date).days / 7 for day in dates.values()]
    after = weeks[panel.wave] >= 0
    # Each cell counts under the wording and set-up that it had when the event came.
    first = np.argmax((panel.version >= 0) & after, axis=1)
    use = (panel.version >= 0) & (panel.version == panel.version[np.arange(len(first)), first][:, None])
    use &= (use[:, after].any(axis=1) & use[:, ~after].any(axis=1))[:, None]
    control = panel.cells["topic"].is_in(event.controls).fill_null(False).to_numpy()[:, None]
    for kind, names in (("brand", settings.brands), ("fact", settings.facts)):
        if not names:
            continue
        values, there = tracked(panel, kind, np.arange(len(panel.wave)), use, settings)
        for index, name in enumerate(names):
            treated, controls = (
                _series(panel, values[..., index], there[..., index] & group, weeks)
                for group in (~control, control)
            )
            if len(treated[0]) or kind == "brand":
                yield {"kind": kind, "name": name, "engine": panel.engine} | _judged(treated, controls)


def _judged(treated: tuple[Array, _Series], controls: tuple[Array, _Series]) -> dict[str, Any]:
    waves, series = treated
    at, count = int(np.sum(series.weeks < 0)), len(waves)
    row: dict[str, Any] = {
        "waves_before": min(at, WAVES_A_SIDE),
        "waves_after": min(count - at, WAVES_A_SIDE),
    }
    if 0 < at < count:
        before, after = series.means(at)
        row |= {"rate_before": before, "rate_after": after, "difference": after - before}
    if not _testable(series):
        return row
    earlier = slice(max(at - WAVES_A_SIDE, 0), at)
    if np.ptp(series.weeks[earlier]):
        row["trend_before_per_week"] = float(np.polyfit(series.weeks[earlier], series.rate[earlier], 1)[0])
    row |= dict(zip([*with_ends("step"), "p_value"], series.step(at), strict=True))
    others = [other for other in range(2, count - 1) if other != at]
    sign = np.sign(row["step"])
    row["other_dates"] = len(others)
    row["other_dates_difference"] = float(np.median([np.diff(series.means(other))[0] for other in others]))
    row["other_dates_as_large"] = sum(
        bool(sign * series.step(other)[0] >= abs(row["step"])) for other in others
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
        row |= dict(
            zip(
                with_ends("against_controls"),
                gap.step(int(np.sum(gap.weeks < 0)), trend=False)[:3],
                strict=True,
            )
        )
    return row


def _testable(series: _Series) -> bool:
    return len(series.weeks) >= 5 and 2 <= int(np.sum(series.weeks < 0)) <= len(series.weeks) - 2


def credited(rows: list[dict[str, Any]], alpha: float) -> list[dict[str, Any]]:
    """Adds the verdicts, with the false discovery rate held over all brands, facts and engines."""
    adjust(rows)
    for row in rows:
        if "p_value" not in row:
            row |= {
                "verdict": "undecidable",
                "reason": "telling a step from a trend takes five waves, with two on each side",
            }
        elif doubt := _doubt(row, alpha):
            row |= {"verdict": "not_credited", "reason": doubt}
        else:
            row |= {
                "verdict": "credited",
                "reason": "it stepped at the event; anything else on that date could also be the cause",
            }
    return rows


def _doubt(row: dict[str, Any], alpha: float) -> str | None:
    if row["p_value"] > alpha or row["step"] * row["difference"] <= 0:
        return "no step stands out from the trend and the usual swings between waves"
    if row["p_adjusted"] > FALSE_DISCOVERY_RATE:
        return "among this many brands, facts and engines, chance gives such a step"
    if row["other_dates_as_large"] > row["other_dates"] // 10:
        return "steps as large show at other dates"
    if (
        "against_controls" in row
        and min(row["step"] * row[f"against_controls_{end}"] for end in ("low", "high")) <= 0
    ):
        return "the control topics moved much the same way"
    return None
