"""The analysis's whole input, and how its texts are worked through without holding them all."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import polars as pl

from ..queries.draws import BATTERY_COLUMNS, DRAW, IDENTITY
from ..queries.stock import STOCK_REPLIES
from . import schemas
from .batteries.scores import Scores
from .measure.measured import Measure, Measured, row_spans

COLUMNS = [
    *IDENTITY,
    "topic",
    "question",
    "sitting",
    "captured_at",
    "outcome",
    "model",
    "setup",
    "browser",
    "attempt",
    *BATTERY_COLUMNS,
]
TEXTS = ["answer", "citations"]

WithTexts = Callable[[pl.DataFrame], pl.DataFrame]
"""Adds TEXTS to some of the draws. That of a bundle without texts adds nothing."""

_LOADED_AT_ONCE = 65_000
"""Draws. Their texts take some 200 MB, and each loading scans the archive."""
_MEASURED_AT_ONCE = 4000
"""Draws. Fewer would share too little of their vocabulary, and more would leave a thread idle."""
_THREADS = min(os.cpu_count() or 1, 4)  # beyond four, they only wait for the interpreter


@dataclass(frozen=True)
class Inputs:
    """The archive gives these, and so does a bundle, which is how `verify` can run the analysis again."""

    waves: pl.DataFrame  # wave, engine, order (from 0, without gaps), date, planned, state
    draws: pl.DataFrame  # COLUMNS and citations_unread, of those waves
    set_aside: pl.DataFrame  # the identity of each excluded draw, and `excluded`
    with_texts: WithTexts
    measure: Measure
    preregistered: str | None = None  # the hash of the preregistration
    departures: Sequence[str] = ()
    scores: Scores | None = None  # of batteries
    costs: pl.DataFrame = field(default_factory=lambda: schemas.COSTS.to_frame().drop("date"))
    # The identity and `search_queries` of each answer that has any
    searches: pl.DataFrame = field(
        default_factory=lambda: DRAW.to_frame().select(*IDENTITY, "search_queries")
    )
    stock_replies: pl.DataFrame = field(default_factory=STOCK_REPLIES.to_frame)

    @property
    def engines(self) -> list[str]:
        return self.waves["engine"].unique().sort().to_list()

    def of(self, engine: str, waves: pl.DataFrame | None = None) -> pl.DataFrame:
        """An engine's draws, in these waves or all, with their wave's `order` and `date`."""
        own = (self.waves if waves is None else waves).filter(engine=engine).select("wave", "order", "date")
        return self.draws.filter(engine=engine).join(own, "wave", maintain_order="left")

    def measured(self, engines: Sequence[pl.DataFrame]) -> Iterator[Measured]:
        """Every cell of each engine's arranged draws, in order."""
        if 0 < sum(map(len, engines)) <= _LOADED_AT_ONCE:
            parts = self.with_texts(pl.concat(engines)).partition_by("engine")
        else:
            parts = (self.with_texts(part) for draws in engines for part in _cut(draws, _LOADED_AT_ONCE))
        return cell_by_cell(parts, self.measure)


def texts_at_hand(draws: pl.DataFrame) -> pl.DataFrame:
    """The WithTexts of draws that hold their texts already."""
    return draws


def cell_by_cell(parts: Iterable[pl.DataFrame], measure: Measure) -> Iterator[Measured]:
    """Measures a few batches ahead of its reader, on threads: polars and numpy work outside the GIL."""
    ahead: deque[Future[list[Measured]]] = deque()
    with ThreadPoolExecutor(_THREADS) as threads:
        for part in parts:
            for batch in _cut(part, _MEASURED_AT_ONCE):
                ahead.append(threads.submit(list, measure(batch)))
                if len(ahead) > _THREADS:
                    yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()


def _cut(draws: pl.DataFrame, size: int) -> list[pl.DataFrame]:
    """Into whole cells of about `size` draws."""
    first_of_cell = draws.select("cell").with_row_index().select(pl.min("index").over("cell")).to_series()
    return [draws[rows] for rows in row_spans(first_of_cell // size)]
