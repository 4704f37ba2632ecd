"""From answers to numbers. Every statistic starts from what this gives, and never reads the texts."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from ..queries.outcomes import Outcome
from ..queries.settings import Settings
from . import tokens
from .arrays import Array
from .links import cited
from .meaning import Embedder
from .mentions import cites_own, holds, named_brands
from .sets import Sets, jaccard

_DRAWS_AT_ONCE = 8000
_OPENING, _SHORT = 32, 20  # characters


@dataclass(frozen=True)
class Measured:
    """One cell's draws, in the order of the frame. NaN stands for no value."""

    floors: dict[str, Array]  # channel -> draws x draws, the similarities of the floor method
    likeness: dict[str, Array]  # view -> draws x draws, the similarities of verdicts
    features: dict[str, Array]  # view -> draws x features


def measure(draws: pl.DataFrame, settings: Settings, embed: Embedder | None = None) -> Iterator[Measured]:
    """`draws` is one engine's, sorted by its column `cell`."""
    first_of_cell = draws.select("cell").with_row_index().select(pl.min("index").over("cell")).to_series()
    for rows in _runs(first_of_cell // _DRAWS_AT_ONCE):
        yield from _measure(draws[rows], settings, embed)


def _runs(labels: pl.Series) -> list[slice]:
    stops = labels.rle().struct.field("len").cum_sum().to_list()
    return [slice(*ends) for ends in pairwise([0, *stops])]


def _measure(draws: pl.DataFrame, settings: Settings, embed: Embedder | None) -> Iterator[Measured]:
    answered = draws["outcome"] == Outcome.ANSWERED
    texts, citations = draws.select(pl.when(answered).then(pl.col("answer", "citations"))).get_columns()
    marks, links = tokens.marks(texts), cited(citations)
    sets = {
        "text": marks.only(tokens.is_word(marks.names, settings.analysis.stop_list)),
        "sources": Sets.of(links["sources"]),
        "domains": Sets.of(links["domains"]),
    }
    trimmed = texts.str.strip_chars().fill_null("")
    domains, lengths = sets["domains"], trimmed.str.len_chars().to_numpy()
    features = {
        "habits": np.sqrt(marks.hashed(256)),
        "ends": Sets.of(trimmed.str.extract_all(".$")).hashed(64),
        "length": np.log1p(lengths)[:, None],
        "citing": np.where(domains.known[:, None], np.sqrt(domains.hashed(64)), np.nan),
    }
    if settings.brands:
        sets["brands"] = Sets.of(named_brands(texts, settings.brands))
        features |= _brand_features(sets["brands"], links["hosts"], settings)
    for name, fact in settings.facts.items():
        asked = draws.select(pl.when(pl.col("intent_id").is_in(fact.intents)).then("answer")).to_series()
        features[f"fact:{name}"] = holds(asked, fact).cast(pl.Float32).to_numpy()[:, None]
    if embed:
        features["topics"] = embed(texts)
    has_text = answered.to_numpy()
    features = {name: np.where(has_text[:, None], values, np.nan) for name, values in features.items()}
    features["presence"] = has_text[:, None].astype(np.float32)
    opening = (
        np.array(trimmed.str.head(_OPENING).to_list(), f"<U{_OPENING}").view(np.uint32).reshape(-1, _OPENING)
    )

    for rows in _runs(draws["cell"]):
        floors = {name: jaccard(each.overlap(rows), each.known[rows]) for name, each in sets.items()}
        if embed:
            vectors = features["topics"][rows].astype(np.float64)
            floors["meaning"] = np.round(vectors @ vectors.T, 6)
        # In a short answer the order is the answer, and a set of tokens cannot see it.
        start_alike = _shared_opening(opening[rows], has_text[rows])
        brevity = _SHORT / np.maximum(np.maximum.outer(lengths[rows], lengths[rows]), _SHORT)
        wording = (jaccard(marks.overlap(rows), has_text[rows]) + brevity * start_alike) / (1 + brevity)
        likeness = floors | {"text": wording, "opening": start_alike}
        yield Measured(floors, likeness, {name: values[rows] for name, values in features.items()})


def _brand_features(named: Sets, hosts: pl.Series, settings: Settings) -> dict[str, Array]:
    """`position` is a brand's rank among the tracked ones that an answer names, and 0 if it is not named."""
    columns = {name: column for column, name in enumerate(settings.brands)}
    column = np.array([columns[name] for name in named.names], int)[named.ids]
    position = np.zeros((len(hosts), len(columns)), np.float32)
    position[named.owners, column] = np.arange(len(column)) - named.offsets[named.owners] + 1
    own = [cites_own(hosts, brand).cast(pl.Float32).to_numpy() for brand in settings.brands.values()]
    return {"position": position, "mentions": np.sign(position), "own_domain": np.column_stack(own)}


def _shared_opening(characters: Array, known: Array) -> Array:
    """Grows with the logarithm of the prefix that two answers share; this tells "A, B" from "B, A"."""
    order = np.lexsort(characters.T[::-1])
    differs = characters[order[1:]] != characters[order[:-1]]
    neighbours = np.where(differs.any(axis=1), differs.argmax(axis=1), _OPENING)
    # In sorted order, two texts share the least that any neighbours between them share.
    later = np.triu(np.ones((len(order),) * 2, bool), 1)
    shared = np.minimum.accumulate(np.where(later, np.append(0, neighbours), _OPENING), axis=1)
    rank = np.argsort(order)
    scale = np.log1p(np.arange(_OPENING + 1)) / np.log1p(_OPENING)
    likeness = scale[np.minimum(shared, shared.T)[np.ix_(rank, rank)]]
    likeness[~known] = likeness[:, ~known] = np.nan
    return likeness
