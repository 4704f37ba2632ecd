"""Goes through an engine's waves in order, and says which replies are held.

A wave is judged by the waves up to its own. The one exception is the first, which has no verdict: what it
leaves open is judged again with the second, so that a study begun in an outage finds no change after it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice

from ...queries.stock import Settled
from .likeness import Wording
from .rule import Case, Judgement, Reply, judge
from .texts import Text

_MOST_QUESTIONS, _MOST_REPLIES = 12, 20
"""What a text is set against: so many questions, and the latest replies to each."""


@dataclass
class _Course:
    """Of one text."""

    replies: list[Reply] = field(default_factory=list)
    intents: Counter[str] = field(default_factory=Counter)
    judgement: Judgement = Judgement.OPEN
    judged_on: int = 0  # replies; it is judged again when they have doubled
    usual_for: set[str] = field(default_factory=set)  # questions whose own answer it is, even once it is held


@dataclass
class StockHistory:
    questions: Mapping[str, str]  # in words, by intent
    settled: Mapping[Text, Settled]
    names_a_brand: Callable[[Text], bool]
    read: Callable[[Sequence[Reply]], list[Wording] | None]

    def __post_init__(self) -> None:
        self._courses = defaultdict[Text, _Course](_Course)
        self._replies = defaultdict[str, list[Reply]](list)  # by intent
        self._held: dict[int, Reply] = {}
        self._orders: list[int] = []
        self._wave_size = 0

    def held(self, replies: Sequence[Reply]) -> list[Reply]:
        """`replies` are all of the engine's answers, oldest first."""
        for order, wave in groupby(replies, lambda reply: reply.order):
            self._orders.append(order)
            self._add_wave(list(wave))
        return list(self._held.values())

    def _add_wave(self, wave: list[Reply]) -> None:
        self._wave_size = len(wave)
        arrived = defaultdict[Text, list[Reply]](list)
        for reply in wave:
            if reply.text:
                arrived[reply.text].append(reply)
        reopened = self._left_open() if len(self._orders) == 2 else []
        for text, replies in arrived.items():
            course = self._courses[text]
            if course.judgement is not Judgement.STOCK and text not in reopened:
                course.usual_for = self._usual_for(course)
            course.replies += replies
            course.intents.update(reply.intent for reply in replies)
        for reply in wave:
            self._replies[reply.intent].append(reply)

        # What is held is no evidence for the rest, so the known come first, and then the most widespread.
        def urgency(text: Text) -> tuple[bool, int]:
            course = self._courses[text]
            return text in self.settled or course.judgement is Judgement.STOCK, len(course.intents)

        for text in sorted(dict.fromkeys([*reopened, *arrived]), key=urgency, reverse=True):
            course = self._courses[text]
            if text in self.settled:
                held = arrived[text] if self.settled[text] is Settled.FAILURE else []
            elif self._is_stock(text, is_reopened=text in reopened):
                replies = course.replies if len(self._orders) <= 2 else arrived[text]
                held = [reply for reply in replies if reply.intent not in course.usual_for]
            else:
                continue
            self._held.update((reply.number, reply) for reply in held)

    def _left_open(self) -> list[Text]:
        return [
            text
            for text, course in self._courses.items()
            if course.judgement is Judgement.OPEN and len(course.intents) > 1
        ]

    def _usual_for(self, course: _Course) -> set[str]:
        return {
            intent
            for intent, count in course.intents.items()
            if count > max(len(self._replies[intent]) / 2, 1)
        }

    def _is_stock(self, text: Text, *, is_reopened: bool) -> bool:
        course = self._courses[text]
        if course.judgement is Judgement.STOCK:
            return True
        counts = [count for intent, count in course.intents.items() if intent not in course.usual_for]
        is_few = course.judgement is Judgement.OPEN and sum(counts) <= _MOST_QUESTIONS
        if len(counts) > 1 and (is_reopened or is_few or sum(counts) >= 2 * course.judged_on):
            course.judgement, course.judged_on = judge(self._case(text)), sum(counts)
        return course.judgement is Judgement.STOCK

    def _case(self, text: Text) -> Case:
        course = self._courses[text]
        given = [reply for reply in course.replies if reply.intent not in course.usual_for]
        others = {intent: self._others(intent, text) for intent in {reply.intent: None for reply in given}}
        telling = sorted(others, key=lambda intent: not others[intent])[:_MOST_QUESTIONS]
        rest = (self._others(intent, text) for intent in self._replies if intent not in others)
        return Case(
            text=text,
            given=given,
            others={intent: others[intent] for intent in telling},
            elsewhere=[reply for replies in islice(filter(None, rest), _MOST_QUESTIONS) for reply in replies],
            questions={intent: self.questions[intent] for intent in self._replies},
            wave_size=self._wave_size,
            is_new=course.replies[0].order > self._orders[0],
            names_a_brand=self.names_a_brand(text),
            is_shared=lambda reply: bool(reply.text and len(self._courses[reply.text].intents) > 1),
            read=self.read,
        )

    def _others(self, intent: str, text: Text) -> list[Reply]:
        latest_first: Iterator[Reply] = reversed(self._replies[intent])
        others = (
            reply for reply in latest_first if reply.text is not text and reply.number not in self._held
        )
        return list(islice(others, _MOST_REPLIES))
