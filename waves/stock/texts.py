"""Sorts answers into texts: each with the variants that differ in a number, a time, an id or an echo."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass

from ...queries.files import fingerprint
from .likeness import Wording

_TRIED_PER_END = 6
"""The latest texts with the same end. An engine that fills in a template has a great many."""
_ID_LENGTH = 8


@dataclass(eq=False)
class Text:
    """Known by the first answer that had it."""

    engine: str
    wording: Wording
    written: str  # without its echo of the question
    quote: str
    cites: bool = False

    @property
    def id(self) -> str:
        return fingerprint([self.engine, self.wording.words])[:_ID_LENGTH]


class Texts:
    """Those of one engine."""

    def __init__(self) -> None:
        self._lasting = defaultdict[int, list[Text]](list)
        self._recent = defaultdict[int, deque[Text]](lambda: deque(maxlen=_TRIED_PER_END))
        self._by_words: dict[str, Text] = {}

    def keep(self, text: Text, ends: Iterable[int]) -> None:
        """For a text that is known beforehand, and is never merged into another."""
        self._by_words[text.wording.words] = text
        for end in ends:
            self._lasting[end].append(text)

    def sort_in(self, new: Text, ends: Iterable[int]) -> Text:
        """The earlier text of which this is a variant, or else itself."""
        ends = list(ends)
        text = self._by_words.get(new.wording.words) or self._nearest(new, ends) or new
        if text is not new:
            self._by_words.setdefault(text.wording.words, text)
        for end in ends:
            if text in self._recent[end]:
                self._recent[end].remove(text)
            self._recent[end].append(text)
        return text

    def _nearest(self, new: Text, ends: list[int]) -> Text | None:
        met = [text for end in ends for text in (*self._lasting.get(end, ()), *self._recent[end])]
        sameness = {text: new.wording.sameness(text.wording) for text in dict.fromkeys(met)}
        return max(filter(sameness.get, sameness), key=sameness.__getitem__, default=None)
