"""Replicates that a search engine, or a vendor in front of it, served from a cache.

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

REASON = "a cached copy of another replicate"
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
            f"{self.copies:,} of its {self.replies:,} replies are exact copies of another replicate, so they "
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
    is_long, repeats = pl.col("characters") >= LEAST_CHARACTERS, pl.col("repeats")
    replies = replies_of_search_engines(reader, pages, deterministic).with_columns(
        repeats=~pl.struct("wave", *CELL, "content").is_first_distinct(),
        could_repeat=is_long & ~pl.struct("wave", *CELL, is_long).is_first_distinct(),
    )
    is_mostly_cached = ((is_long & repeats).sum() > MOSTLY * pl.sum("could_repeat")).over("wave", "engine")
    return replies.select(*IDENTITY, is_copy=repeats & (is_long | is_mostly_cached))


def cached_copies(reader: Reader, settings: Settings) -> pl.DataFrame:
    """Their identities. The first of each set of copies is not among them."""
    return _marked(reader, settings).filter("is_copy").select(IDENTITY)


def caches(reader: Reader, settings: Settings) -> list[Cache]:
    counts = _marked(reader, settings).group_by("wave", "engine", maintain_order=True)
    counts = counts.agg(copies=pl.sum("is_copy"), replies=pl.len())
    return [Cache(*row) for row in counts.filter(pl.col("copies") > 0).iter_rows()]
