"""From answers to numbers. Every statistic starts from what this gives, and never reads the texts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from ...queries.outcomes import Outcome
from ...queries.settings.study import Settings
from ..stats import triangle
from ..stats.arrays import Array
from . import tokens
from .links import cited
from .meaning import Embedder
from .mentions import cites_own, holds, named_brands
from .sets import Sets, jaccard

LEVELS, ABSENT = 240, 255
"""Likeness is kept in a byte a pair. 240 keeps halves, thirds, quarters and fifths exact."""
_OPENING, _SHORT = 32, 20  # characters


@dataclass(frozen=True)
class Measured:
    """One cell's draws, in the order of the frame. What holds for two draws is kept as a triangle."""

    overlaps: dict[str, Array]  # channel -> how many names two draws share; -1 if either has no set
    wording: dict[str, Array]  # view -> likeness, in levels
    features: dict[str, Array]  # view -> draws x features; NaN for no value

    @cached_property
    def similarities(self) -> dict[str, Array]:
        """Per channel of the floor method. NaN stands for no value."""
        found = {name: jaccard(overlap) for name, overlap in self.overlaps.items()}
        if "topics" in self.features:
            vectors = self.features["topics"].astype(np.float64)
            found["meaning"] = np.round(triangle.packed(vectors @ vectors.T), 6)
        return found

    @property
    def likeness(self) -> dict[str, Array]:
        """Per view of the verdicts, in levels."""
        return {
            name: self.wording[name] if name in self.wording else _levels(self.similarities[name])
            for name in self.similarities | self.wording
        }

    def blank(self) -> "Measured":
        """The same draws, with no value anywhere."""
        parts = zip((self.overlaps, self.wording, self.features), (-1, ABSENT, np.nan), strict=True)
        return Measured(*({name: np.full_like(x, none) for name, x in part.items()} for part, none in parts))


Measure = Callable[[pl.DataFrame], Iterable[Measured]]
"""Takes some whole cells of one engine, as `arranged` gives them, and measures each.

A cell's numbers must not depend on which other cells come with it. The call is made on the caller's thread,
but its result is iterated on another.
"""


def runs(labels: pl.Series) -> list[slice]:
    stops = labels.rle().struct.field("len").cum_sum().to_list()
    return [slice(*ends) for ends in pairwise([0, *stops])]


def measure(draws: pl.DataFrame, settings: Settings, embed: Embedder | None = None) -> Iterator[Measured]:
    answered = draws["outcome"] == Outcome.ANSWERED
    texts, citations = draws.select(pl.when(answered).then(pl.col("answer", "citations"))).get_columns()
    # Embedding takes minutes and writes a cache, so it is done here and now, where Ctrl-C reaches it.
    return _measured(draws, texts, citations, settings, {"topics": embed(texts)} if embed else {})


def _measured(
    draws: pl.DataFrame,
    texts: pl.Series,
    citations: pl.Series,
    settings: Settings,
    embedded: dict[str, Array],
) -> Iterator[Measured]:
    marks, links = tokens.marks(texts), cited(citations)
    is_word = tokens.is_word(marks.names, settings.analysis.stop_list)
    signs = marks.only(~is_word)
    sets = {"text": marks.only(is_word)} | {name: Sets.of(links[name]) for name in ("sources", "domains")}
    trimmed = texts.str.strip_chars().fill_null("")
    domains, lengths = sets["domains"], trimmed.str.len_chars().to_numpy()
    last = trimmed.str.tail(1).str.extract_all(".")
    features = {
        "habits": np.sqrt(marks.hashed(256)),
        "ends": Sets.of(last).hashed(64),
        "length": np.log1p(lengths)[:, None],
        "citing": np.where(domains.known[:, None], np.sqrt(domains.hashed(64)), np.nan),
    }
    if settings.brands:
        sets["brands"] = Sets.of(named_brands(texts, settings.brands))
        features |= _brand_features(sets["brands"], links["hosts"], settings)
    for name, fact in settings.facts.items():
        asked = np.flatnonzero(draws["intent_id"].is_in(fact.intents))
        features[f"fact:{name}"] = np.full((draws.height, 1), np.nan, np.float32)
        features[f"fact:{name}"][asked, 0] = holds(texts.gather(asked), fact).cast(pl.Float32)
    features |= embedded
    has_text = (draws["outcome"] == Outcome.ANSWERED).to_numpy()
    features = {name: np.where(has_text[:, None], values, np.nan) for name, values in features.items()}
    features["presence"] = has_text[:, None].astype(np.float32)
    opening = np.array(trimmed.str.head(_OPENING).to_list(), f"<U{_OPENING}")

    for rows in runs(draws["cell"]):
        overlaps = {name: each.overlap(rows) for name, each in sets.items()}
        start_alike = np.where(overlaps["text"] < 0, np.nan, _shared_opening(opening[rows]))
        # In a short answer the order is the answer, and a set of tokens cannot see it.
        brevity = _SHORT / np.maximum(np.maximum(*triangle.of_both(lengths[rows])), _SHORT)
        text = (jaccard(overlaps["text"] + signs.overlap(rows)) + brevity * start_alike) / (1 + brevity)
        wording = {"text": _levels(text), "opening": _levels(start_alike)}
        yield Measured(overlaps, wording, {name: values[rows] for name, values in features.items()})


def _levels(similarity: Array) -> Array:
    """Two empty sets are alike here, or an engine that stops citing would go unseen."""
    levels = (np.fmax(np.fmin(similarity, 1), 0) * LEVELS + 1e-3).astype(np.uint8)
    if (absent := np.isnan(triangle.diagonal(similarity))).any():
        levels[np.logical_or(*triangle.of_both(absent))] = ABSENT
    return levels


def _brand_features(named: Sets, hosts: pl.Series, settings: Settings) -> dict[str, Array]:
    """`position` is a brand's rank among the tracked ones that an answer names, and 0 if it is not named."""
    columns = {name: column for column, name in enumerate(settings.brands)}
    column = np.array([columns[name] for name in named.names], int)[named.ids]
    position = np.zeros((len(hosts), len(columns)), np.float32)
    position[named.owners, column] = np.arange(len(column)) - named.offsets[named.owners] + 1
    own = [cites_own(hosts, brand).cast(pl.Float32).to_numpy() for brand in settings.brands.values()]
    return {"position": position, "mentions": np.sign(position), "own_domain": np.column_stack(own)}


def _shared_opening(openings: Array) -> Array:
    """Grows with the logarithm of the prefix that two answers share; this tells "A, B" from "B, A"."""
    order = np.argsort(openings)
    characters = openings[order].view(np.uint32).reshape(-1, _OPENING)
    differs = characters[1:] != characters[:-1]
    neighbours = np.where(differs.any(axis=1), differs.argmax(axis=1), _OPENING)
    # In sorted order, two texts share the least that any neighbours between them share.
    between = np.where(np.tri(len(order), k=-1, dtype=bool), np.append(0, neighbours)[:, None], _OPENING)
    shared = np.minimum.accumulate(between.astype(np.uint8), axis=0)
    scale = np.log1p(np.arange(_OPENING + 1)) / np.log1p(_OPENING)
    return scale.take(np.minimum(shared, shared.T)[triangle.of_both(np.argsort(order))])
