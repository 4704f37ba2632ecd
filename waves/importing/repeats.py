"""Rows of an answer file that ask one question again: which are copies, and how the others are numbered."""

import polars as pl

from ...queries.draws import DRAW
from ...queries.tabular.tables import Table
from .citations import link_or_null
from .earlier_imports import OF_DAYS

_CELL = ["engine", "intent_id", "phrasing_id", "question"]
_ASKING = ["wave", *_CELL]
_MOMENT = [*_ASKING, "replicate", "captured_at", "sitting", "run_id"]

LEAST_MOMENTS = 3  # at fewer times, even an engine that repeats itself can seem never to
# Where a tracker doubles nearly every row, a cell need only be mostly new from one time to the next for its
# repeats to be copies. Elsewhere it must always be new, since a real repeat that is dropped invents noise.
NEARLY_ALL_ALIKE = 0.9
MOSTLY_NOVEL = 0.8
MAJORITY = 0.5  # an engine is judged by most of its rows
# A day's first answer has the day as its replicate, and each further one this much more. It is above any
# day of a month, so none collide. Stored draws are numbered by it, so it never changes.
REPLICATE_STEP = 100


def one_row_per_answer(frame: pl.DataFrame) -> pl.DataFrame:
    """For trackers that repeat an answer once for each of its citations."""
    same = [*_MOMENT, "answer"]
    links = link_or_null(pl.col("citation")).drop_nulls().implode().over(same)
    return frame.with_columns(citations=links).unique(same, keep="first", maintain_order=True)


def without_copies(table: Table, frame: pl.DataFrame, *, by_day: bool) -> pl.DataFrame:
    """Rows pasted twice, or listed once per brand, would pass for an engine that has lost its noise.

    But an engine may really repeat itself, so a repeat goes only where the file shows it to be a copy.
    """
    rows = frame.select("#", *_MOMENT, text=pl.col("answer").hash(), moment=pl.struct(_MOMENT).hash())
    rows = rows.with_columns(answer=pl.struct("moment", "text").hash())
    if rows["answer"].is_unique().all():
        return frame
    rows = _with_signs(rows)
    # An answer that never comes again at another time does not come twice at one time.
    least_novel = pl.when(pl.col("alike") >= NEARLY_ALL_ALIKE).then(MOSTLY_NOVEL).otherwise(1)
    fresh = (pl.col("moments") >= LEAST_MOMENTS) & (pl.col("novel") >= least_novel)
    all_alike = pl.col("alike").eq_missing(1)
    varies = pl.mean("novel").over("engine") > MAJORITY
    copy = pl.col("numbered") | (fresh & pl.col("spread")) | (all_alike & varies & by_day)
    rows = rows.with_columns(copy=copy, again=~pl.col("answer").is_first_distinct())
    table.check(
        rows.filter("again", ~pl.col("copy")),
        all_alike & (fresh.mean().over("engine") > MAJORITY),
        "this row repeats another, as all repeats of {engine} do, yet its answers differ from wave to wave. "
        "Delete such copies, or use --wave-by week. If they are real, number them in a column `replicate`.",
    )
    links = (
        pl.col("citations").explode().drop_nulls().unique(maintain_order=True).implode().over(rows["answer"])
    )
    differ = rows["copy"] & (pl.col("citations").n_unique().over(rows["answer"]) > 1)
    frame = frame.with_columns(citations=pl.when(differ).then(links).otherwise("citations"))
    return frame.filter(~(rows["copy"] & rows["again"]))


def _with_signs(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds what the file shows of each row's cell and engine. A moment is one asking at one time.

    numbered: the file itself says which answer the row is, by a replicate or an id.
    alike: the share of the engine's moments with several rows in which all have one text.
    moments: how many the cell has.
    spread: whether the cell has several moments in a wave.
    novel: the share of the cell's answers whose text comes at no earlier moment.
    """
    rows = rows.with_columns(
        repeated=pl.col("moment").is_duplicated() & pl.col("moment").is_first_distinct(),
        one_text=pl.n_unique("text").over("moment") == 1,
        one_answer=pl.n_unique("answer").over("run_id") == 1,
    )
    own_id = pl.col("run_id").is_not_null() & pl.all("one_answer")
    return rows.with_columns(
        numbered=pl.col("replicate").is_not_null() | own_id,
        alike=pl.col("one_text").filter("repeated").mean().over("engine"),
        moments=pl.n_unique("moment").over(_CELL),
        spread=(pl.n_unique("moment") > pl.n_unique("wave")).over(_CELL),
        novel=(pl.n_unique("text") / pl.n_unique("answer")).over(_CELL),
    )


def with_replicates(frame: pl.DataFrame, period: str | None) -> pl.DataFrame:
    # In the order of time, so that overlapping exports of one tracker agree on each draw's identity.
    place = pl.col("captured_at").rank("ordinal") if period else pl.row_index() + 1
    if period in OF_DAYS:
        date = pl.col("captured_at").dt.date()
        day = (date.dt.weekday() if period == "week" else date.dt.day()).cast(pl.Int32)
        by_number = pl.col("replicate") - pl.col("replicate").min()
        earlier_that_day = by_number.fill_null(place.over(*_ASKING, date) - 1)
        frame = frame.with_columns(
            replicate=day + REPLICATE_STEP * earlier_that_day, sitting=date.cast(pl.String)
        )
    return frame.with_columns(pl.col("replicate").fill_null(place.over(_ASKING)).cast(pl.Int32)).select(
        "#",
        *(name for name in DRAW if name not in ("source", "sitting")),
        "excluded",
        sitting=pl.col("sitting").fill_null(pl.col("replicate").cast(pl.String)),
    )
