"""Verdicts on cells, and what came and went in those that changed."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ..queries.outcomes import Outcome
from ..queries.settings import Settings
from . import tokens
from .arrays import ratio
from .contrast import Contrast
from .discoveries import call_cells
from .links import cited
from .mentions import named_brands

_KINDS = ("words", "sources", "domains", "brands")
_LISTED = 8
FROM_TEXTS = [f"{kind}_{way}" for kind in _KINDS for way in ("came", "went")] + [
    "typical_before",
    "typical_after",
]
CELL_VERDICTS = pl.Schema(
    dict.fromkeys(["intent_id", "phrasing_id", "engine", "wave", "verdict"], pl.String)
    | {"p_value": pl.Float64, "channel": pl.String, "topic": pl.String, "question": pl.String}
    | {"answers_before": pl.Int32, "answers_after": pl.Int32}
    | {"floor_before": pl.Float64, "floor_after": pl.Float64, "noise": pl.String}
    | dict.fromkeys(FROM_TEXTS, pl.String)
)


def cell_verdicts(contrast: Contrast, draws: pl.DataFrame, settings: Settings) -> list[dict[str, Any]]:
    """`draws` has the engine's `cell` and `slot`, and its texts if there are any."""
    panel = contrast.panel
    calls, channels = call_cells(contrast)
    likeness, there = (
        panel.likeness("text", contrast.slots, contrast.use) if contrast.cells.any() else (None, None)
    )
    rows = panel.cells.drop("cell").to_dicts()
    for cell, row in enumerate(rows):
        p = float(calls.p_value[cell])
        row |= {"engine": panel.engine, "verdict": calls.verdict[cell], "p_value": None if np.isnan(p) else p}
        if likeness is None or there is None:
            continue
        sides = {"before": there[cell] & ~contrast.late, "after": there[cell] & contrast.late}
        central = {}
        for name, side in sides.items():
            within, count = likeness[cell][np.ix_(side, side)], int(side.sum())
            row[f"answers_{name}"] = count
            row[f"floor_{name}"] = (
                round(float(ratio(within.sum(), count * (count - 1))), 4) if count > 1 else None
            )
            central[name] = contrast.slots[side][np.argsort(-within.sum(axis=1).round(4), kind="stable")]
        row["noise"] = _noise(row)
        if row["verdict"] == "changed":
            row["channel"] = channels[cell]
        if "answer" in draws and (row["verdict"] == "changed" or row["noise"]):
            answers = draws.filter(cell=cell, outcome=Outcome.ANSWERED.value)
            ranked = (pl.DataFrame({"slot": slots}, {"slot": pl.Int32}) for slots in central.values())
            row |= _came_and_went(
                *(slots.join(answers, "slot", maintain_order="left") for slots in ranked), settings
            )
    return rows


def _noise(row: dict[str, Any]) -> str | None:
    """Descriptive: answers on one side differ at least four times as much as on the other."""
    if min(row["answers_before"], row["answers_after"]) < 3:
        return None
    before, after = 1 - row["floor_before"], 1 - row["floor_after"]
    if abs(before - after) < 0.25:
        return None
    return "collapsed" if after <= before / 4 else "grew" if before <= after / 4 else None


def _came_and_went(before: pl.DataFrame, after: pl.DataFrame, settings: Settings) -> dict[str, str | None]:
    """Both sides are sorted with their most typical answer first."""
    both = pl.concat([before, after])
    texts = both["answer"]
    words = tokens.words(texts, settings.analysis.stop_list)
    # Prices, "no" and "B" are too short for the floor's words, and may be the whole change.
    short = tokens.marks(texts).list.filter(pl.element().str.contains(r"^(\d\d?|no|not)$"))
    if texts.str.len_chars().le(40).all():
        words, short = pl.select(pl.concat_list(texts.str.strip_chars())).to_series(), short.list.head(0)
    lists = cited(both["citations"]).with_columns(words=words.list.concat(short))
    if settings.brands:
        lists = lists.with_columns(brands=named_brands(texts, settings.brands))
    found = {"typical_before": before["answer"].first(), "typical_after": after["answer"].first()}
    for kind in set(_KINDS) & set(lists.columns):
        early, late = (
            part.drop_nulls().to_list() for part in (lists[kind][: len(before)], lists[kind][len(before) :])
        )
        found[f"{kind}_came"], found[f"{kind}_went"] = _shifts(early, late)
    return {name: None if text is None else str(text) for name, text in found.items()}


def _shifts(early: Sequence[list[str]], late: Sequence[list[str]]) -> tuple[str | None, str | None]:
    """The names whose share of answers rose, and fell, by at least half."""
    if not early or not late:
        return None, None
    before, after = (Counter(name for names in side for name in set(names)) for side in (early, late))
    shift = {name: after[name] / len(late) - before[name] / len(early) for name in sorted(before | after)}

    def listed(sign: int) -> str | None:
        names = sorted(
            (name for name in shift if sign * shift[name] >= 0.5), key=lambda name: -sign * shift[name]
        )
        parts = [f"{name} ({before[name]} of {len(early)} to {after[name]} of {len(late)})" for name in names]
        return "; ".join(parts[:_LISTED]) or None

    return listed(1), listed(-1)
