"""Answers as sets of tokens."""

from collections.abc import Sequence

import polars as pl

from .sets import Sets

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
URL = rf"""(?i:https?://|www\.)[^\s<>")\]{UNSPACED}]*"""
_SHORTEST_WORD = 3  # characters; the floor method defines it so
_LETTER = r"\p{L}\p{M}\p{Nd}"
_RUN = rf"[{UNSPACED}&&{_LETTER}]+"
_SPACED = rf"[{_LETTER}&&[^{UNSPACED}]]"
_WORD = rf"{_SPACED}+(?:['\-]+{_SPACED}+)*"


def tokenised(texts: pl.Series) -> Sets:
    """Every word, number and sign. Short answers and a model's habits show in what the floor drops."""
    # No token spans a space, so each distinct piece between spaces need be read only once.
    pieces = Sets.of(texts.str.replace_all("\n", " ", literal=True).str.split(" "))
    return pieces.through(_tokens(_normalised(pieces.names)))


def is_word(names: pl.Series, stopwords: Sequence[str]) -> pl.Series:
    """Which tokens the floor method keeps: words that are long enough, and pairs of unspaced script."""
    spared = names.str.contains(rf"[[\p{{Hangul}}{UNSPACED}]&&{_LETTER}]")
    stop = _normalised(pl.Series(stopwords, dtype=pl.String)).to_list()
    return ((names.str.len_chars() >= _SHORTEST_WORD) | spared) & ~names.is_in(stop)


def _normalised(texts: pl.Series) -> pl.Series:
    texts = texts.str.normalize("NFKC").str.to_lowercase().str.replace_many(["’", "‐"], ["'", "-"])
    return texts.str.replace_all(URL, " ")


def _tokens(texts: pl.Series) -> pl.Series:
    tokens = texts.str.extract_all(rf"{_WORD}|[^\s{_LETTER}]")
    if not texts.str.contains(_RUN).any():
        return tokens
    runs = texts.str.extract_all(_RUN)
    even = runs.list.eval(pl.element().str.extract_all("^.$|..").explode().drop_nulls())
    odd = runs.list.eval(pl.element().str.slice(1).str.extract_all("..").explode().drop_nulls())
    return tokens.list.concat([even, odd])
