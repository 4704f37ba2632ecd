"""Rates of brands and facts, per engine and wave."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from ..queries.settings import Settings
from .arrays import Array
from .contrast import Contrast
from .discoveries import call_rates
from .intervals import Estimate, combined, tabulated
from .panel import Panel


def with_ends(*names: str) -> dict[str, Any]:
    return {name + end: pl.Float64 for name in names for end in ("", "_low", "_high")}


CHANGE = {"verdict": pl.String, "p_value": pl.Float64, "rate_before": pl.Float64, "rate_after": pl.Float64}
CHANGE |= with_ends("change")
BRANDS = pl.Schema(
    dict.fromkeys(["brand", "engine", "wave", "topic"], pl.String)
    | {"answers": pl.Int64, "answer_rate": pl.Float64, "mentions": pl.Int64}
    | with_ends("mention_rate", "share_of_voice", "position", "own_domain_rate")
    | {"branded_answers": pl.Int64, "branded_mention_rate": pl.Float64, "note": pl.String}
    | CHANGE
)
FACTS = pl.Schema(
    dict.fromkeys(["fact", "engine", "wave"], pl.String) | {"answers": pl.Int64} | with_ends("rate") | CHANGE
)


def tracked(
    panel: Panel, kind: str, slots: Array, use: Array | bool, settings: Settings
) -> tuple[Array, Array]:
    """Cells x slots x brands (or facts): 1 where an answer has it, and which answers count."""
    if kind == "brand":
        values, there = panel.features("mentions", slots, use & ~panel.branded[:, slots])
        return values, np.broadcast_to(there[..., None], values.shape)
    values, there = zip(*(panel.features(f"fact:{name}", slots, use) for name in settings.facts), strict=True)
    return np.concatenate(values, axis=2), np.stack(there, axis=2)


def _rows(columns: dict[str, Any], count: int) -> list[dict[str, Any]]:
    lists = {name: np.broadcast_to(values, count).tolist() for name, values in columns.items()}
    return [
        {name: values[i] if values[i] == values[i] else None for name, values in lists.items()}
        for i in range(count)
    ]


def _estimate(panel: Panel, slots: Array, top: Array, bottom: Array) -> Estimate:
    arrays = (np.moveaxis(x, 2, 0) for x in (top * (bottom > 0), bottom))
    return Estimate.of(*(tabulated(x, panel.intent, panel.sitting[slots]) for x in arrays))


def _named(name: str, value: Array, interval: tuple[Array, Array]) -> dict[str, Array]:
    return {name: value, f"{name}_low": interval[0], f"{name}_high": interval[1]}


def brand_rates(panel: Panel, order: int, cells: Array, settings: Settings) -> list[dict[str, Any]]:
    """One wave, on the chosen cells. All brands share one denominator: the answers to unbranded questions."""
    slots = panel.slots([order])
    chosen, echo = cells[:, None], panel.branded[:, slots]
    named, there = tracked(panel, "brand", slots, chosen, settings)
    rank, _ = panel.features("position", slots, chosen & ~echo)
    own, read = panel.features("own_domain", slots, chosen & ~echo)
    answered, observed = panel.features("presence", slots, chosen & ~echo)
    echoed, asked = panel.features("mentions", slots, chosen & echo)
    shares = {
        "mention_rate": _estimate(panel, slots, named, there),
        "share_of_voice": _estimate(panel, slots, named, named.sum(axis=2, keepdims=True)),
        "own_domain_rate": _estimate(panel, slots, np.nan_to_num(own), read[..., None] & (own == own)),
    }
    position, answers = _estimate(panel, slots, rank, named), int(there[..., 0].sum())
    columns: dict[str, Any] = {
        "brand": list(settings.brands),
        "answers": answers,
        "answer_rate": int(answered.sum()) / int(observed.sum()) if observed.any() else None,
        "mentions": named.sum(axis=(0, 1)).astype(int),
        "branded_answers": int(asked.sum()),
        "branded_mention_rate": echoed.sum(axis=(0, 1), dtype=float) / asked.sum() if asked.any() else None,
        "note": None
        if named.any()
        else "no answer names a tracked brand"
        if answers
        else "no answers to count",
    }
    for name, share in shares.items():
        columns |= _named(name, share.value, share.share_interval())
    low, high = np.clip(position.interval(), 1, len(settings.brands))
    return _rows(columns | _named("position", position.value, (low, high)), len(settings.brands))


def fact_rates(panel: Panel, order: int, settings: Settings) -> list[dict[str, Any]]:
    slots = panel.slots([order])
    values, there = tracked(panel, "fact", slots, True, settings)
    share = _estimate(panel, slots, values, there)
    columns = {"fact": list(settings.facts), "answers": there.sum(axis=(0, 1))}
    return _rows(columns | _named("rate", share.value, share.share_interval()), len(settings.facts))


def before_and_after(contrast: Contrast, values: Array, there: Array) -> list[Estimate]:
    """The means of cells x slots x figures on each side of a contrast."""
    sides = ~contrast.late, contrast.late
    counts = [there[:, side].sum(axis=1, keepdims=True) for side in sides]
    parts = []
    for side, count in zip(sides, counts, strict=True):
        # Cells count the same on both sides, or draws lost in some of them would pass for a change.
        weights = there[:, side] * (counts[0] * counts[1] > 0) / np.maximum(count, 1)
        top, bottom = np.moveaxis(values[:, side] * weights, 2, 0), np.moveaxis(weights, 2, 0)
        parts.append(contrast.estimate(top, bottom, side))
    return parts


def rate_changes(
    contrast: Contrast, settings: Settings, cells: Array | None = None
) -> Iterator[dict[str, Any]]:
    """Each brand's and fact's rate before and after, on the cells that both sides have, with its verdict."""
    use = contrast.use if cells is None else contrast.use & cells[:, None]
    for kind, names in (("brand", settings.brands), ("fact", settings.facts)):
        if not names or not contrast.cells.any():
            continue
        values, there = tracked(contrast.panel, kind, contrast.slots, use, settings)
        parts = before_and_after(contrast, values, there)
        change, low, high = combined(parts, [-1, 1])
        calls = call_rates(contrast, values, there)
        columns = {"kind": kind, "name": list(names), "verdict": calls.verdict, "p_value": calls.p_value}
        columns |= {"rate_before": parts[0].value, "rate_after": parts[1].value}
        yield from _rows(
            columns | _named("change", change, (np.maximum(low, -1), np.minimum(high, 1))), len(names)
        )
