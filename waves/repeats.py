"""Rows of an answer file that ask one question again: which are copies, and how the others are numbered."""

import polars as pl

from ..queries.draws import DRAW

_ASKING = ["wave", "engine", "intent_id", "phrasing_id", "question"]
_MOMENT = [*_ASKING, "captured_at", "sitting", "run_id"]


def one_row_per_answer(frame: pl.DataFrame) -> pl.DataFrame:
    """For trackers that repeat an answer once for each of its citations."""
    same = [*_ASKING, "replicate", "captured_at", "answer"]
    links = pl.col("citation").drop_nulls().implode().over(same)
    return frame.with_columns(citations=links).unique(same, keep="first", maintain_order=True)


def without_copies(frame: pl.DataFrame, *, by_day: bool) -> pl.DataFrame:
    """Rows pasted twice, or listed once per brand, would pass for an engine that has lost its noise.

    But an engine may really repeat itself, so they go only where the file shows that this one does not.
    """
    if frame["replicate"].count():
        return frame
    rows = frame.select(*_MOMENT, text=pl.col("answer").hash())
    moments = rows.group_by(_MOMENT).agg(pl.len(), pl.first("text"), alike=pl.n_unique("text") == 1)
    cells = moments.group_by(_ASKING).agg(pl.len(), alike=pl.n_unique("text") == 1)
    at_once, over_time = (
        part.filter(pl.col("len") > 1).select(pl.mean("alike")).item() for part in (moments, cells)
    )
    varies = over_time is not None and over_time <= 0.5
    if at_once is None or not ((at_once >= 0.9 and varies) or (at_once == 1 and by_day)):
        return frame
    answer = rows.select(pl.struct(pl.all()).hash()).to_series()
    links = pl.col("citations").explode().drop_nulls().unique(maintain_order=True).implode().over(answer)
    differ = pl.col("citations").n_unique().over(answer) > 1
    frame = frame.with_columns(citations=pl.when(differ).then(links).otherwise("citations"))
    return frame.filter(answer.is_first_distinct())


def with_replicates(frame: pl.DataFrame, period: str | None) -> pl.DataFrame:
    if period in ("week", "month"):
        # Numbered by the day, so that overlapping exports of one tracker agree on each draw's identity.
        date = pl.col("captured_at").dt.date()
        day = (date.dt.weekday() if period == "week" else date.dt.day()).cast(pl.Int32)
        again = (pl.col("replicate") - pl.col("replicate").min()).fill_null(
            pl.row_index().over(*_ASKING, date)
        )
        frame = frame.with_columns(replicate=day + 100 * again, sitting=date.cast(pl.String))
    return frame.with_columns(
        pl.col("replicate").fill_null(pl.row_index().over(_ASKING) + 1).cast(pl.Int32)
    ).select(
        "#",
        *(name for name in DRAW if name not in ("source", "sitting")),
        "excluded",
        sitting=pl.col("sitting").fill_null(pl.col("replicate").cast(pl.String)),
    )
