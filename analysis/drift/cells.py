"""Verdicts on cells, and what came and went in those that changed."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import polars as pl

from ...queries.settings.batteries import PREFIX
from ...queries.settings.study import Settings
from ..measure import tokens
from ..measure.links import cited
from ..measure.mentions import named_brands
from ..stats.arrays import ratio
from .contrast import Contrast
from .discoveries import call_cells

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


def cell_verdicts(
    contrast: Contrast,
    draws: pl.DataFrame,
    with_texts: Callable[[pl.DataFrame], pl.DataFrame],
    settings: Settings,
) -> list[dict[str, Any]]:
    """`draws` are the panel's, as `arranged` gives them."""
    panel = contrast.panel
    calls, channels = call_cells(contrast)
    likeness, there = (
        panel.likeness("text", contrast.slots, contrast.use) if contrast.cells.any() else (None, None)
    )
    rows, shown = panel.cells.drop("cell").to_dicts(), []
    for cell, row in enumerate(rows):
        p = float(calls.p_value[cell])
        row |= {"engine": panel.engine, "verdict": calls.verdict[cell], "p_value": None if np.isnan(p) else p}
        if row["intent_id"].startswith(PREFIX):  # it has no words to compare, and personas share a prompt
            row["question"] = f"{row['intent_id']} {row['phrasing_id']}"
            row["channel"] = channels[cell] if row["verdict"] == "changed" else None
            continue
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
        if row["verdict"] == "changed" or row["noise"]:
            shown += [(cell, slot, name == "after") for name in sides for slot in central[name].tolist()]
    chosen = pl.DataFrame(shown, {"cell": pl.Int32, "slot": pl.Int32, "late": pl.Boolean}, orient="row")
    if shown and "answer" in (
        answers := with_texts(chosen.join(draws, ["cell", "slot"], maintain_order="left"))
    ):
        for cell, column, text in _came_and_went(answers, settings):
            rows[cell][column] = text
    return rows


def _noise(row: dict[str, Any]) -> str | None:
    """Descriptive: answers on one side differ at least four times as much as on the other."""
    if min(row["answers_before"], row["answers_after"]) < 3:
        return None
    before, after = 1 - row["floor_before"], 1 - row["floor_after"]
    if abs(before - after) < 0.25:
        return None
    return "collapsed" if after <= before / 4 else "grew" if before <= after / 4 else None


def _came_and_went(answers: pl.DataFrame, settings: Settings) -> Iterator[tuple[int, str, str]]:
    """Yields cell, column and text. Each side of a cell comes with its most typical answer first."""
    for cell, late, answer in answers.group_by("cell", "late").agg(pl.first("answer")).rows():
        yield cell, "typical_after" if late else "typical_before", answer
    texts, words = answers["answer"], tokens.marks(answers["answer"])
    # Prices and "no" are too short for the floor's words, and a one-line answer is best shown whole.
    short = words.names.str.contains(r"^(\d\d?|no|not)$")
    words = words.only(tokens.is_word(words.names, settings.analysis.stop_list) | short)
    brief = answers.select((pl.col("answer").str.len_chars() <= 40).all().over("cell")).to_series()
    named = pl.DataFrame({"row": words.owners, "name": words.names.gather(words.ids)}).filter(
        ~brief.gather(words.owners)
    )
    whole = texts.str.strip_chars().to_frame("name").with_row_index("row").filter(brief)
    yield from _shifts(
        "words", pl.concat([named, whole], how="vertical_relaxed"), answers, texts.is_not_null()
    )
    lists = cited(answers["citations"]).drop("hosts")
    if settings.brands:
        lists = lists.with_columns(brands=named_brands(texts, settings.brands))
    for column in lists.get_columns():
        named = column.to_frame("name").with_row_index("row").explode("name").drop_nulls()
        yield from _shifts(column.name, named, answers, column.is_not_null())


def _shifts(
    kind: str, named: pl.DataFrame, answers: pl.DataFrame, known: pl.Series
) -> Iterator[tuple[int, str, str]]:
    """The names whose share of a cell's answers rose, or fell, by at least a third."""
    sides, late = answers.select("cell", "late"), pl.col("late")
    sizes = sides.filter(known).group_by("cell").agg(of_before=(~late).sum(), of_after=late.sum())
    named = named.unique()
    counts = sides[named["row"]].with_columns(named["name"]).group_by("cell", "name")
    counts = counts.agg(before=(~late).sum(), after=late.sum()).join(sizes, "cell")
    shift = pl.col("after") / pl.col("of_after") - pl.col("before") / pl.col("of_before")
    text = pl.format("{} ({} of {} to {} of {})", "name", "before", "of_before", "after", "of_after")
    for way, size in (("came", shift), ("went", -shift)):
        moved = counts.filter(size.fill_nan(0) > 0.33).sort(-size.round(9), "name")
        for cell, listed in moved.group_by("cell").agg(text.head(_LISTED).str.join("; ")).rows():
            yield cell, f"{kind}_{way}", listed
