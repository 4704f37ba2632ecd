"""A few numbers that say how an answer is written, whatever it is about."""

import numpy as np
import polars as pl

from ..stats.arrays import Array
from .sets import Sets

_KINDS_OF_TOKEN = (
    r"^\d",
    r"^\p{Han}+$",
    r"^\p{Hiragana}+$",
    r"^[\p{Katakana}ー]+$",
    r"^[\p{Han}\p{Hiragana}\p{Katakana}]",  # pairs of two scripts
    r"^\p{L}.{0,2}$",  # short words
    r"^\p{L}.{7,}",  # long words
    r"^\p{L}",
    r"[,、]",
    r"[.。]",
    r"[:;]",
    r"[!?]",
    r"""[\p{Ps}\p{Pe}\p{Pi}\p{Pf}"']""",  # brackets and quotes
    r"[*#`|_]",  # markup
    r"[\p{Pd}・•]",  # dashes and bullets
    r"",
)
"""A token is of the first kind that it matches."""
_END_OF_SENTENCE = r"[.!?]\s|[。\n]"
_LONGEST_SENTENCE = 10_000  # bytes


def style(texts: pl.Series, tokens: Sets) -> Array:
    """Answers x numbers from 0 to 1: the rate of each kind of token and of lines, and the first sentence."""
    matches = (
        pl.when(tokens.names.str.contains(pattern)).then(kind) for kind, pattern in enumerate(_KINDS_OF_TOKEN)
    )
    kinds = pl.select(pl.coalesce(matches)).to_series().to_numpy()
    counts = tokens.counted(kinds, len(_KINDS_OF_TOKEN))
    lines = texts.str.count_matches("\n", literal=True).to_numpy()
    rates = np.column_stack([counts, lines]) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    first_sentence = texts.str.find(_END_OF_SENTENCE).fill_null(texts.str.len_bytes()).to_numpy()
    # On these scales, a number's noise hardly depends on its level.
    scaled = [np.sqrt(rates), np.log1p(first_sentence) / np.log1p(_LONGEST_SENTENCE)]
    return np.minimum(np.column_stack(scaled), 1).astype(np.float32)
