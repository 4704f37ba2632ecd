"""What came and went in a cell: the words, sources and brands whose share of its answers moved."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

import polars as pl

from ...queries.draws import CELL
from ...queries.settings.study import Settings
from ..measure import tokens
from ..measure.links import cited
from ..measure.mentions import named_brands
from ..schemas import CELL_SHIFTS

_LEAST_SHIFT = 0.33
"""A third of a side's answers: one answer of five is ordinary rewording, and two are worth a look."""
_BRIEF_CHARACTERS = 40
"""Where all of a cell's answers are this short, each is listed whole and not word by word."""
_SHORT_BUT_TELLING = r"^(\d\d?|no|not)$"  # too short for the floor's words
_SHIFT_DIGITS = 9  # shifts that differ by rounding alone go by their names
_MOST_LISTED = 8  # in one field of a spreadsheet


class Side(StrEnum):
    BEFORE = "before"
    AFTER = "after"


class Direction(StrEnum):
    CAME = "came"
    WENT = "went"


class ShiftKind(StrEnum):
    WORDS = "words"
    SOURCES = "sources"
    DOMAINS = "domains"
    BRANDS = "brands"


@dataclass(frozen=True)
class Shift:
    """A row of the table cell_shifts, within its cell."""

    kind: ShiftKind
    direction: Direction
    name: str
    with_before: int
    answers_before: int
    with_after: int
    answers_after: int


def cell_shifts(answers: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """`answers` have their texts and their `side`. Within a cell and kind, the largest shift comes first."""
    shift = pl.col("with_after") / pl.col("answers_after") - pl.col("with_before") / pl.col("answers_before")
    direction = pl.when(shift > 0).then(pl.lit(Direction.CAME.value)).otherwise(pl.lit(Direction.WENT.value))
    counts = pl.concat(
        _counted(answers, names, known).with_columns(kind=pl.lit(kind.value))
        for kind, names, known in _names(answers, settings)
    )
    cells = answers.unique("cell").select("cell", *CELL, "question")
    moved = (
        counts.filter(shift.fill_nan(0).abs() > _LEAST_SHIFT)
        .with_columns(direction=direction)
        .join(cells, "cell")
    )
    moved = moved.sort("cell", "kind", "direction", -shift.abs().round(_SHIFT_DIGITS), "name")
    return moved.select(CELL_SHIFTS.names()).cast(CELL_SHIFTS)


def listed_shifts(shifts: pl.DataFrame) -> pl.DataFrame:
    """Each cell's largest shifts in words, for the columns words_came and so on of cell_verdicts."""
    worded = pl.format(
        "{} ({} of {} to {} of {})", "name", "with_before", "answers_before", "with_after", "answers_after"
    )
    columns = {
        f"{kind}_{direction}": worded.filter(
            pl.col("kind") == kind.value, pl.col("direction") == direction.value
        )
        for kind in ShiftKind
        for direction in Direction
    }
    joined = {
        name: some.head(_MOST_LISTED).str.join("; ").replace("", None) for name, some in columns.items()
    }
    return shifts.group_by(CELL).agg(**joined)


def _names(answers: pl.DataFrame, settings: Settings) -> Iterator[tuple[ShiftKind, pl.DataFrame, pl.Series]]:
    """For each kind: a `row` and `name` for all that the answers hold, and which answers could be read."""
    texts = answers["answer"]
    yield ShiftKind.WORDS, _words(answers, settings), texts.is_not_null()
    links = cited(answers["citations"])
    lists = {ShiftKind.SOURCES: links["sources"], ShiftKind.DOMAINS: links["domains"]}
    if settings.brands:
        lists[ShiftKind.BRANDS] = named_brands(texts, settings.brands)
    for kind, column in lists.items():
        yield (
            kind,
            column.to_frame("name").with_row_index("row").explode("name").drop_nulls(),
            column.is_not_null(),
        )


def _words(answers: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    texts = answers["answer"]
    words = tokens.tokenised(texts)
    is_telling = words.names.str.contains(_SHORT_BUT_TELLING)
    words = words.only(tokens.is_word(words.names, settings.analysis.stop_list) | is_telling)
    is_brief = answers.select(
        (pl.col("answer").str.len_chars() <= _BRIEF_CHARACTERS).all().over("cell")
    ).to_series()
    by_word = pl.DataFrame({"row": words.owners, "name": words.names.gather(words.ids)})
    whole = texts.str.strip_chars().to_frame("name").with_row_index("row")
    return pl.concat(
        [by_word.filter(~is_brief.gather(words.owners)), whole.filter(is_brief)], how="vertical_relaxed"
    )


def _counted(answers: pl.DataFrame, names: pl.DataFrame, known: pl.Series) -> pl.DataFrame:
    """Per cell and name, how many answers on each side have it, and of how many."""
    sides, late = answers.select("cell", "side"), pl.col("side") == Side.AFTER.value
    sizes = sides.filter(known).group_by("cell").agg(answers_before=(~late).sum(), answers_after=late.sum())
    names = names.unique()
    having = sides[names["row"]].with_columns(names["name"].cast(pl.String))
    return (
        having.group_by("cell", "name")
        .agg(with_before=(~late).sum(), with_after=late.sum())
        .join(sizes, "cell")
    )
