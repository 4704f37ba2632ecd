"""Replies that a search engine, or a vendor in front of it, served from a cache.

Copies are one answer, and not several that agree. Left in, they would make a perfect floor, above which any
fresh answer is a change. So each counts once. An engine that does not search may simply be deterministic.
"""

from dataclasses import dataclass

import polars as pl

from ..queries.draws import CELL, IDENTITY
from ..queries.settings.apis import ApiEngine
from ..queries.settings.study import Settings
from .archive.reader import Reader
from .archive.usage import replies_of_search_engines

SEARCH_PAGES = ("google-ai-mode", "google-ai-overview", "perplexity")  # an API's draws say if they searched
LEAST_CHARACTERS = 80  # an answer of one short sentence can be written twice alike
# Of the longer answers that could be copies. From here on, short answers and absent ones are cached as well.
MOSTLY = 0.5


@dataclass(frozen=True)
class Cache:
    wave: str
    engine: str
    copies: int
    replies: int

    def worded(self) -> str:
        return (
            f"{self.copies:,} of its {self.replies:,} replies are exact copies of earlier ones, so they "
            "came from a cache. Each counts once, which leaves less to tell a change by. Spread the sittings "
            "further apart with window_hours under [schedule], or turn the vendor's cache off."
        )


def _marked(reader: Reader, settings: Settings) -> pl.DataFrame:
    """The identity of each reply of a search engine, and `is_copy`."""
    pages = [name for name, engine in settings.engines.items() if engine.preset in SEARCH_PAGES]
    deterministic = [
        name
        for name, engine in settings.engines.items()
        if isinstance(engine, ApiEngine) and engine.has_zero_temperature
    ]
    is_long = pl.col("characters") >= LEAST_CHARACTERS
    replies = replies_of_search_engines(reader, pages, deterministic)
    replies = replies.with_columns(
        seen_before=~pl.struct(*CELL, "content").is_first_distinct(),
        seen_in_wave=~pl.struct("wave", *CELL, "content").is_first_distinct(),
        opens_wave=pl.struct("wave", *CELL, is_long).is_first_distinct(),
    )
    seen_before, seen_in_wave, opens_wave = (
        pl.col("seen_before"),
        pl.col("seen_in_wave"),
        pl.col("opens_wave"),
    )

    def mostly(seen: pl.Expr, among: pl.Expr) -> pl.Expr:
        return ((is_long & among & seen).sum() > MOSTLY * (is_long & among).sum()).over("wave", "engine")

    lasts_a_wave, outlasts_waves = mostly(seen_in_wave, ~opens_wave), mostly(seen_before, opens_wave)
    is_copy = (seen_before & (is_long | outlasts_waves)) | (seen_in_wave & lasts_a_wave)
    return replies.select(*IDENTITY, is_copy=is_copy)


def cached_copies(reader: Reader, settings: Settings) -> pl.DataFrame:
    """Their identities. The first of each set of copies is not among them."""
    return _marked(reader, settings).filter("is_copy").select(IDENTITY)


def caches(reader: Reader, settings: Settings) -> list[Cache]:
    counts = _marked(reader, settings).group_by("wave", "engine", maintain_order=True)
    counts = counts.agg(copies=pl.sum("is_copy"), replies=pl.len())
    return [Cache(*row) for row in counts.filter(pl.col("copies") > 0).iter_rows()]
