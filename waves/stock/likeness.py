"""How alike two texts are, in any language: by the runs of letters that they share."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from ..archive.marks import SERIAL

_RUN = 4  # characters; shorter runs are shared by any two texts of one language
_SHORT, _LONG_RUN = 300, 10
"""Characters. Longer texts need longer runs, or the same words in another order would pass for one text."""
_SAME_TEXT = 0.6
"""Of their runs. "Try again in 5 minutes" and "Try again in 2 hours" share just over that."""
_MOST_APART = 20
"""Runs' lengths, in two variants together: a date and an id each. More is something said, however long."""
_ALIKE = 0.3  # of their runs; unrelated sentences of one language share about a tenth
_CONTAINED = 0.8  # of one text's runs, in the other
_FEW_WORDS = 3
_STEM = 5  # letters by which "refunds" meets "refunded"
_SHORTEST_TOPIC_WORD = 4  # letters

_SERIAL = re.compile(SERIAL, re.ASCII)
_HAN = re.compile("[\u3400-\u9fff]")
_SYLLABLE = re.compile("[\u3040-\u30ff\uac00-\ud7af]")
_UNSPACED_PAIR = re.compile("(?=([\u3400-\u9fff\u30a0-\u30ff]{2}|[\u0e00-\u0eff]{5}))")


class _LettersOnly(dict[int, str]):
    """A table for str.translate. Python's own class of letters leaves out the vowels of Indic scripts."""

    def __missing__(self, code: int) -> str:
        self[code] = chr(code) if unicodedata.category(chr(code))[0] in "LM" else " "
        return self[code]


_LETTERS_ONLY = _LettersOnly()


def words_of(text: str) -> str:
    """In lower case, with one space between them, and without numbers, ids and signs."""
    plain = _SERIAL.sub(" ", unicodedata.normalize("NFKC", text))
    return " ".join(plain.casefold().translate(_LETTERS_ONLY).split())


@dataclass(frozen=True)
class Wording:
    """One answer. Both texts are as `words_of` gives them."""

    words: str
    question: str = ""

    @property
    def letters(self) -> int:
        """As many as an alphabet would need."""
        written = len(self.words) - self.words.count(" ")
        return written + 2 * len(_HAN.findall(self.words)) + len(_SYLLABLE.findall(self.words))

    def sameness(self, other: "Wording") -> float:
        """Above 0 if they are variants of one text. What each takes from its question is no difference."""
        if self.words == other.words:
            return 1
        run = _RUN if min(len(self.words), len(other.words)) <= _SHORT else _LONG_RUN
        own, others = _runs(self.words, run), _runs(other.words, run)
        shared = 2 * len(own & others)
        apart = len(own - others - _runs(self.question, run)) + len(others - own - _runs(other.question, run))
        if not shared or apart > _MOST_APART * run or shared < _SAME_TEXT * (shared + apart):
            return 0
        return shared / (shared + apart)

    def resembles(self, other: "Wording") -> bool:
        """They share much, or one says what the other does and more."""
        own, others = _runs(self.words), _runs(other.words)
        shared = len(own & others)
        if 2 * shared >= _ALIKE * (len(own) + len(others)) or self.is_within(other.words):
            return True
        return len(others) > 2 * _RUN and shared >= _CONTAINED * len(others)

    def is_within(self, words: str) -> bool:
        own = self.words.split()
        if _HAN.search(self.words) or _SYLLABLE.search(self.words):
            return self.words in words
        return set(own) <= set(words.split()) if len(own) <= _FEW_WORDS else self.words in words


@lru_cache(maxsize=512)
def _runs(words: str, run: int = _RUN) -> frozenset[str]:
    padded = f" {words} "
    return frozenset(padded[start : start + run] for start in range(len(padded) - run + 1))


@lru_cache(maxsize=4096)
def topic_words(words: str) -> frozenset[str]:
    stems = {word[:_STEM] for word in words.split() if len(word) >= _SHORTEST_TOPIC_WORD}
    return frozenset(stems | set(_UNSPACED_PAIR.findall(words)))
