"""Answers as sets of tokens."""

from collections.abc import Sequence

import polars as pl

from .sets import Sets

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
URL = rf"""(?i:https?://|www\.)[^\s<>")\]{UNSPACED}]*"""
_LETTER = r"\p{L}\p{M}\p{Nd}"
_RUN = rf"[{UNSPACED}&&{_LETTER}]+"
_SPACED = rf"[{_LETTER}&&[^{UNSPACED}]]"
_WORD = rf"{_SPACED}+(?:['\-]+{_SPACED}+)*"


def pieces(texts: pl.Series) -> Sets:
    """Texts cut at spaces. No token spans a space, so each distinct piece need be read only once."""
    return Sets.of(texts.str.replace_all("\n", " ", literal=True).str.split(" "))


def normalised(texts: pl.Series) -> pl.Series:
    texts = texts.str.normalize("NFKC").str.to_lowercase().str.replace_many(["’", "‐"], ["'", "-"])
    return texts.str.replace_all(URL, " ")


def words(texts: pl.Series, stopwords: Sequence[str]) -> pl.Series:
    """The floor method's tokens: words of three or more characters, and bigrams of unspaced script."""
    stop = normalised(pl.Series(stopwords, dtype=pl.String)).to_list()
    token = pl.element()
    long_enough = (token.str.len_chars() > 2) | token.str.contains(rf"[\p{{Hangul}}{UNSPACED}]")
    return _tokens(normalised(texts), _WORD).list.filter(long_enough & ~token.is_in(stop))


def marks(texts: pl.Series) -> pl.Series:
    """Every word, number and sign. Short answers and a model's habits show in what `words` drops."""
    return _tokens(normalised(texts), rf"{_WORD}|[^\s{_LETTER}]")


def _tokens(texts: pl.Series, pattern: str) -> pl.Series:
    tokens = texts.str.extract_all(pattern)
    if not texts.str.contains(_RUN).any():
        return tokens
    runs = texts.str.extract_all(_RUN)
    even = runs.list.eval(pl.element().str.extract_all("^.$|..").explode().drop_nulls())
    odd = runs.list.eval(pl.element().str.slice(1).str.extract_all("..").explode().drop_nulls())
    return tokens.list.concat([even, odd])
