"""Measures the answers to ordinary questions in each of their views."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ...queries.outcomes import Outcome
from ...queries.settings.study import Settings
from ..stats import triangle
from ..stats.arrays import Array
from . import tokens, views
from .links import cited
from .meaning import Embedder
from .measured import Measured, as_bytes, row_spans
from .mentions import cites_own, holds, named_brands
from .sets import Sets, jaccard
from .style import style
from .views import View

_OPENING_CHARACTERS = 32
"""Enough to hold a short answer whole, or the stock phrase with which a long one starts."""
_SHORT_CHARACTERS = 20
"""Up to this length, how two answers open counts as much as which tokens they share."""
_TOKEN_BUCKETS, _SITE_BUCKETS, _FEW_BUCKETS = 256, 128, 64
"""Names are counted in buckets, so that a draw takes the same few bytes whatever the vocabulary."""


def measure(draws: pl.DataFrame, settings: Settings, embed: Embedder | None = None) -> Iterator[Measured]:
    answered = draws["outcome"] == Outcome.ANSWERED
    texts, citations = draws.select(pl.when(answered).then(pl.col("answer", "citations"))).get_columns()
    # Embedding takes minutes and writes a cache, so it is done here and now, where Ctrl-C reaches it.
    embedded = {views.EMBEDDING: embed(texts)} if embed else {}
    return _measured(draws, texts, citations, settings, embedded)


def _measured(
    draws: pl.DataFrame,
    texts: pl.Series,
    citations: pl.Series,
    settings: Settings,
    embedded: dict[View, Array],
) -> Iterator[Measured]:
    all_tokens, links = tokens.tokenised(texts), cited(citations)
    is_word = tokens.is_word(all_tokens.names, settings.analysis.stop_list)
    other_tokens = all_tokens.only(~is_word)
    domains = Sets.of(links["domains"])
    sets = {
        views.TEXT: all_tokens.only(is_word),
        views.SOURCES: Sets.of(links["sources"]),
        views.DOMAINS: domains,
    }

    trimmed = texts.str.strip_chars().fill_null("")
    lengths = trimmed.str.len_chars().to_numpy()
    openings = np.array(trimmed.str.head(_OPENING_CHARACTERS).to_list(), f"<U{_OPENING_CHARACTERS}")
    # Each is draws x features. Square roots keep one much-repeated name from outweighing the rest.
    features = {
        views.TOKEN_COUNTS: np.sqrt(all_tokens.hashed(_TOKEN_BUCKETS)),
        views.LAST_CHARACTER: Sets.of(trimmed.str.tail(1).str.extract_all(".")).hashed(_FEW_BUCKETS),
        views.LENGTH: np.log1p(lengths)[:, None],
        views.STYLE: style(trimmed, all_tokens),
        views.DOMAIN_COUNTS: np.where(domains.known[:, None], np.sqrt(domains.hashed(_SITE_BUCKETS)), np.nan),
    }
    if settings.brands:
        sets[views.BRANDS] = Sets.of(named_brands(texts, settings.brands))
        features |= _brand_features(sets[views.BRANDS], links["hosts"], settings)
    features |= _fact_features(draws["intent_id"], texts, settings) | embedded
    answered = (draws["outcome"] == Outcome.ANSWERED).to_numpy()[:, None]
    features = {view: np.where(answered, values, np.nan) for view, values in features.items()}
    features[views.PRESENCE] = answered.astype(np.float32)

    for rows in row_spans(draws["cell"]):
        overlaps = {view: each.overlap(rows) for view, each in sets.items()}
        wording = _wording(overlaps[views.TEXT], other_tokens.overlap(rows), openings[rows], lengths[rows])
        yield Measured(overlaps, wording, {view: values[rows] for view, values in features.items()})


def _wording(shared_words: Array, shared_others: Array, openings: Array, lengths: Array) -> dict[View, Array]:
    opening_alike = np.where(shared_words < 0, np.nan, _shared_opening(openings))
    # In a short answer the order is the answer, and a set of tokens cannot see it.
    longer = np.maximum(*triangle.of_both(lengths))
    brevity = _SHORT_CHARACTERS / np.maximum(longer, _SHORT_CHARACTERS)
    text_alike = (jaccard(shared_words + shared_others) + brevity * opening_alike) / (1 + brevity)
    return {views.TEXT: as_bytes(text_alike), views.OPENING: as_bytes(opening_alike)}


def _shared_opening(openings: Array) -> Array:
    """A triangle that grows with the logarithm of the prefix which two answers share."""
    order = np.argsort(openings)
    characters = openings[order].view(np.uint32).reshape(-1, _OPENING_CHARACTERS)
    differs = characters[1:] != characters[:-1]
    with_previous = np.append(0, np.where(differs.any(axis=1), differs.argmax(axis=1), _OPENING_CHARACTERS))
    # In sorted order, two texts share the least that any neighbours between them share.
    between = np.where(np.tri(len(order), k=-1, dtype=bool), with_previous[:, None], _OPENING_CHARACTERS)
    shared = np.minimum.accumulate(between.astype(np.uint8), axis=0)
    scale = np.log1p(np.arange(_OPENING_CHARACTERS + 1)) / np.log1p(_OPENING_CHARACTERS)
    return scale.take(np.minimum(shared, shared.T)[triangle.of_both(np.argsort(order))])


def _brand_features(named: Sets, hosts: pl.Series, settings: Settings) -> dict[View, Array]:
    """Each is draws x brands. A position is a rank among the tracked brands that an answer names, or 0."""
    column_of = {name: column for column, name in enumerate(settings.brands)}
    columns = np.array([column_of[name] for name in named.names], int)[named.ids]
    position = np.zeros((len(hosts), len(column_of)), np.float32)
    position[named.owners, columns] = np.arange(len(columns)) - named.offsets[named.owners] + 1
    own = [cites_own(hosts, brand).cast(pl.Float32).to_numpy() for brand in settings.brands.values()]
    return {
        views.POSITION: position,
        views.MENTIONS: np.sign(position),
        views.OWN_DOMAIN: np.column_stack(own),
    }


def _fact_features(intents: pl.Series, texts: pl.Series, settings: Settings) -> dict[View, Array]:
    """Each is draws x 1, with NaN for an answer to another intent than the fact's."""
    features = {}
    for name, fact in settings.facts.items():
        asked = np.flatnonzero(intents.is_in(fact.intents))
        values = features[views.of_fact(name)] = np.full((len(texts), 1), np.nan, np.float32)
        values[asked, 0] = holds(texts.gather(asked), fact).cast(pl.Float32)
    return features
