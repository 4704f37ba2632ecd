"""The table of stock replies, which the archive's reading, the analysis and the exports share."""

from dataclasses import dataclass
from enum import StrEnum

import polars as pl

STOCK_REPLIES = pl.Schema(
    {
        "id": pl.String,
        "engine": pl.String,
        "wave": pl.String,
        "draws": pl.Int64,
        "questions": pl.Int64,
        "settled": pl.String,
        "text": pl.String,
    }
)
_MOST_QUOTED = 5  # at once; more would bury the rest of a message


class Settled(StrEnum):
    """What a person says that a stock reply is."""

    FAILURE = "failure"
    ANSWER = "answer"


IS_HELD = pl.col("settled").ne_missing(Settled.ANSWER.value)


@dataclass(frozen=True)
class StockReply:
    """A row of STOCK_REPLIES: one text in one wave."""

    id: str
    engine: str
    wave: str
    draws: int
    questions: int
    settled: str | None  # a Settled
    text: str | None  # how it starts; None in a bundle without texts

    def worded(self) -> str:
        quote = f": “{self.text}”" if self.text else "."
        times = "once" if self.draws == 1 else f"{self.draws:,} times"
        found = f"{self.engine} gave a stock reply {times} in wave {self.wave}{quote}"
        if self.settled == Settled.FAILURE:
            return f"{found} It was settled as a failure, and counts as one."
        return (
            f"{found} It is left out of every figure. If it is a real answer, such as a refusal, run "
            f"`driftfloor stock {self.id} --as answer`; if not, `driftfloor stock {self.id} --as failure`."
        )


def warnings_of(replies: list[StockReply]) -> list[str]:
    lines = [reply.worded() for reply in replies[:_MOST_QUOTED]]
    if rest := replies[_MOST_QUOTED:]:
        lines.append(f"`driftfloor stock` lists these stock replies and {len(rest):,} more.")
    return lines


def held_replies(table: pl.DataFrame) -> list[StockReply]:
    """The rows that were not settled as answers, the commonest first."""
    held = table.filter(IS_HELD)
    return [StockReply(*row) for row in held.sort("draws", descending=True, maintain_order=True).iter_rows()]


def counted_as_failed(counts: pl.DataFrame, table: pl.DataFrame, column: str) -> pl.DataFrame:
    """Moves the held draws from a column of counts to `failed`. Those are by engine, and maybe by wave."""
    keys = [key for key in ("wave", "engine") if key in counts]
    held = table.filter(IS_HELD).group_by(keys).agg(held=pl.sum("draws"))
    moved = counts.join(held, keys, "left", maintain_order="left")["held"].fill_null(0)
    return counts.with_columns(pl.col(column) - moved, pl.col("failed") + moved).cast(counts.schema)
