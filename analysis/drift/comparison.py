"""One comparison of the user's choosing, with the test and tables of the verdicts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ...queries.outcomes import OBSERVED, Outcome
from ...queries.settings.study import Settings
from ..measure.answers import Measure
from ..measure.panel import Panel, arranged
from ..source import cell_by_cell, texts_at_hand
from ..stats.arrays import one_thread, seeded
from ..visibility.events import EVENT, around_event, credited
from ..visibility.rates import CHANGE, rate_changes
from .cells import CELL_VERDICTS, cell_verdicts
from .contrast import Contrast, smallest_p
from .discoveries import adjust
from .engines import BASELINE_WAVES, EFFECT_COLUMNS, EFFECTS, UNSCORED, design_limit, effects

_VERDICTS = pl.Schema(
    dict.fromkeys(["engine", "before", "after", "verdict"], pl.String)
    | dict.fromkeys(["p_value", "p_adjusted", "p_floor", "effect"], pl.Float64)
    | dict.fromkeys(["reason", "channel", "note", "model_before", "model_after"], pl.String)
    | {"cells": pl.Int32, "cells_not_compared": pl.Int32, "coverage": pl.Float64}
    | {"answer_rate_before": pl.Float64, "answer_rate_after": pl.Float64}
    | EFFECT_COLUMNS
)
_RATES = pl.Schema(dict.fromkeys(["kind", "name", "engine", "topic"], pl.String) | CHANGE)


@dataclass(frozen=True)
class Sides:
    """The draws of one row of a comparison, each side with its waves' `order` and `date`."""

    name: str
    before: pl.DataFrame
    after: pl.DataFrame
    planned_after: int
    note: str | None = None


@dataclass(frozen=True)
class Comparison:
    verdicts: pl.DataFrame
    cell_verdicts: pl.DataFrame
    rates: pl.DataFrame  # brands and facts, overall (no topic) and by topic
    event: pl.DataFrame

    @property
    def changed(self) -> bool:
        return "changed" in self.verdicts["verdict"]

    @property
    def decided(self) -> bool:
        return not self.verdicts.is_empty() and "undecidable" not in self.verdicts["verdict"]


@one_thread
def compare(
    pairs: Iterable[Sides],
    engines: int,
    measure: Measure,
    settings: Settings,
    *,
    min_effect: float = 0,
    event: str | None = None,
) -> Comparison:
    rows, cells, rates, events = [], [], [], []
    for sides in pairs:
        row: dict[str, Any] = {"engine": sides.name, "cells": 0} | _described(sides)
        rows.append(row)
        # The sides may be the same waves of two engines, so the later one is numbered on from the earlier.
        before = sides.before.with_columns(order=pl.col("order").rank("dense").cast(pl.Int32) - 1)
        split = before["order"].n_unique()
        after = sides.after.with_columns(order=pl.col("order").rank("dense").cast(pl.Int32) - 1 + split)
        draws = pl.concat([before, after])
        setups = [set(side["setup"]) for side in (before, after)]
        notes = [sides.note]
        if not event and before.height and after.height and not setups[0] & setups[1]:
            draws = draws.with_columns(setup=pl.lit(None, pl.String))
            notes.append(
                None
                if sides.note
                else "The set-up differs between the two sides, and was compared on purpose."
            )
        draws = arranged(draws)
        if not (draws["order"] < split).any() or not (draws["order"] >= split).any():
            continue
        panel = Panel(sides.name, draws, settings).filled(draws, cell_by_cell([draws], measure))
        waves = np.unique(panel.wave)
        early, late = waves[waves < split].tolist(), waves[waves >= split].tolist()
        if event:
            dates = dict(draws.select("order", "date").unique().rows())
            events += around_event(panel, dates, settings.events[event], settings)
            early, late = early[-BASELINE_WAVES:], late[:BASELINE_WAVES]
            for side, own, kept in (("before", before, early), ("after", after, late)):
                row[side] = _wave_names(own.filter(pl.col("order").is_in(kept)))
        # Only whole waves, as units, can see past a state that lasts a wave.
        whole = smallest_p(len(early), len(late)) * engines <= settings.analysis.alpha
        if whole:
            notes.append("Whole waves were the units, so a change partway through a side is easily missed.")
        elif len(early) + len(late) > 2:
            notes.append(
                "Sittings were the units, so ordinary turnover between waves counts as a difference."
            )
        contrast = Contrast(
            panel, early, late, settings, seeded(settings.analysis.seed, sides.name), whole_waves=whole
        )
        row |= {"cells": int(contrast.cells.sum()), "cells_not_compared": int((~contrast.cells).sum())}
        row["note"] = " ".join(filter(None, notes)) or None
        if not row["cells"]:
            continue
        own = [rate | {"engine": sides.name} for rate in rate_changes(contrast, settings)]
        row |= {
            "p_value": contrast.p_value,
            "p_floor": contrast.p_floor,
            "channel": contrast.leading_channel(),
        }
        row |= effects(contrast)
        row |= {
            "effect": _largest_effect(row, own),
            "limit": UNSCORED
            if contrast.unscored
            else design_limit(*contrast.sizes, engines, settings.analysis.alpha),
        }
        asked = set(panel.cells["intent_id"])
        unchecked = (r["name"] for r in own if r["kind"] == "fact" and r["verdict"] == "undecidable")
        row["unchecked"] = [name for name in unchecked if asked.intersection(settings.facts[name].intents)]
        cells += [
            cell | {"wave": row["after"]} for cell in cell_verdicts(contrast, draws, texts_at_hand, settings)
        ]
        rates += own
        for topic, chosen in panel.topics().items():
            rates += [
                rate | {"engine": sides.name, "topic": topic}
                for rate in rate_changes(contrast, settings, chosen)
            ]
    adjust(rows)
    for row in rows:
        row["verdict"], row["reason"] = _verdict(row, settings.analysis.alpha, min_effect)
    return Comparison(
        pl.DataFrame(rows, _VERDICTS).fill_nan(None),
        pl.DataFrame(cells, CELL_VERDICTS),
        pl.DataFrame(rates, _RATES).drop_nulls("rate_before"),
        pl.DataFrame(credited(events, settings.analysis.alpha), EVENT),
    )


def _wave_names(draws: pl.DataFrame) -> str:
    return "; ".join(draws.sort("order")["wave"].unique(maintain_order=True))


def _described(sides: Sides) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name, side in (("before", sides.before), ("after", sides.after)):
        observed = side.filter(pl.col("outcome").is_in(list(OBSERVED)))
        row[name] = _wave_names(side)
        row[f"model_{name}"] = "; ".join(observed["model"].drop_nulls().unique().sort()) or None
        row[f"answer_rate_{name}"] = (observed["outcome"] == Outcome.ANSWERED.value).mean()
        row["coverage"] = observed.height / max(sides.planned_after, side.height, 1)
    return row


def _largest_effect(row: dict[str, Any], rates: Sequence[dict[str, Any]]) -> float:
    moved = [abs(rate["change"]) for rate in rates if rate["verdict"] == "changed"]
    presence = abs(row["answer_rate_after"] - row["answer_rate_before"])
    return max(presence, *moved, *(row.get(f"effect_{name}", 0) for name in EFFECTS))


def _verdict(row: dict[str, Any], alpha: float, min_effect: float) -> tuple[str, str]:
    if not row["cells"]:
        if row["answer_rate_before"] is None or row["answer_rate_after"] is None:
            return (
                "undecidable",
                f"it has no answers {'before' if row['answer_rate_before'] is None else 'after'}",
            )
        return "undecidable", "no question has the same wording and set-up on both sides"
    significant = row["p_adjusted"] <= alpha
    if significant and row["effect"] >= min_effect:
        return "changed", "the two sides differ beyond noise"
    if row["limit"] and not significant:
        return "undecidable", row["limit"]
    if row["coverage"] < 0.5:
        return "undecidable", f"only {row['coverage']:.0%} of the later draws were captured"
    if row["cells"] < row["cells_not_compared"]:
        return (
            "undecidable",
            f"only {row['cells']} questions are on both sides, and {row['cells_not_compared']} are not",
        )
    if row["unchecked"]:
        return "undecidable", f"too few comparable answers to check the facts {', '.join(row['unchecked'])}"
    if significant:
        return (
            "below_minimum",
            f"the sides differ, but by {row['effect']:.3f}, under the minimum of {min_effect:g}",
        )
    if row["p_value"] <= alpha:
        return "possible", "significant alone, but not among all of the engines"
    return "no_change_found", "within its own noise, which is no proof of stability"
