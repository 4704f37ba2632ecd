"""Whether a text that several questions got is a stock reply, by what else the engine has said."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from statistics import median
from typing import NamedTuple

from ..archive.marks import WHOLE_UP_TO
from .likeness import Wording, topic_words
from .texts import Text

SEVERAL = 3
"""Questions. Two are enough for a sentence, if both have answers of their own."""
_TINY, _SENTENCE = 5, 10
"""Letters. Below the first are "Yes" and "Nein", and below the second "Error" and "Disagree"."""
_LONGEST_LABEL = 15  # letters in one or two words, as in "Strongly agree"
_TERSE = 40  # bytes, within which an engine gives labels and not prose
_UNLIKE_LENGTH = 2.5  # times
_LEAST_VARIETY = 5  # different letters; a model that babbles one is not giving notice
_MOST_COMPARED = 12  # answers that are read for one text
_ALIKE_SHARE = 0.25  # of those; one alone may be a cut answer that ends in the notice
_LEAST_OWN_SHARE = 0.05  # of the other replies; below it, an engine picks from a fixed set
_LEAST_WAVE_SHARE = 0.05  # for a text that no two questions got in the same words
_FEW_FORMS = 4  # that a notice takes, with "minutes" or "hours" and the like
_STEADY = 0.8  # of a question's replies, or of an engine's questions


class Reply(NamedTuple):
    number: int  # its row among the marks
    order: int  # of its wave
    intent: str
    size: int  # bytes
    exact: int  # a hash, as is `form`
    form: int
    text: Text | None  # None if no other question's answer is anything like it


class Judgement(Enum):
    STOCK = auto()
    ANSWER = auto()
    OPEN = auto()  # nothing tells as yet


@dataclass(frozen=True)
class Case:
    """A text, and what is known by the end of one wave. Replies that are held already are left out."""

    text: Text
    given: Sequence[Reply]  # leaving out the questions whose usual answer it has always been
    others: Mapping[str, Sequence[Reply]]  # the latest other replies to some of the same questions
    elsewhere: Sequence[Reply]  # some replies to the remaining questions
    questions: Mapping[str, str]  # all of the engine's, in words, by intent
    wave_size: int  # the engine's answers in this wave
    is_new: bool  # the engine's first wave did not have it
    names_a_brand: bool
    is_shared: Callable[[Reply], bool]  # with another question
    read: Callable[[Sequence[Reply]], list[Wording] | None]  # None until they have been fetched

    @property
    def intents(self) -> set[str]:
        return {reply.intent for reply in self.given}

    @property
    def size(self) -> float:
        return _usual_size(self.given)

    @property
    def has_substance(self) -> bool:
        return self.names_a_brand or self.text.cites

    @property
    def varies_in_words(self) -> bool:
        """Only a short text can tell: each number gives a long one a form of its own."""
        forms = Counter(reply.form for reply in self.given).most_common(_FEW_FORMS)
        usual = sum(count for _, count in forms if count > 1)
        return self.size <= WHOLE_UP_TO and 2 * usual < len(self.given)


def judge(case: Case) -> Judgement:
    wording = case.text.wording
    if wording.letters < (1 if case.is_new else _TINY) or _is_offered_by_its_questions(case):
        return Judgement.ANSWER
    if len(case.intents) < SEVERAL and (
        wording.letters < _SENTENCE or len(set(wording.words)) < _LEAST_VARIETY
    ):
        return Judgement.OPEN
    if _is_a_turn_of_phrase(case):
        return Judgement.OPEN
    if (case.varies_in_words and case.has_substance) or _is_on_their_topic(case):
        return Judgement.ANSWER
    others = [reply for replies in case.others.values() for reply in replies]
    if len({reply.intent for reply in others}) < 2:
        return _judge_alone(case)
    if _is_one_more_label(case, others):
        return Judgement.ANSWER
    own = [reply for reply in others if not case.is_shared(reply)]
    if len({reply.intent for reply in own}) >= 2 and len(own) >= _LEAST_OWN_SHARE * len(others):
        return _unless_alike(case, own)
    return _judge_among_fixed_answers(case, others)


def _judge_among_fixed_answers(case: Case, others: Sequence[Reply]) -> Judgement:
    """A new fixed answer goes to questions that had one answer before. A notice cuts across them."""
    is_prose_among_labels = _usual_size(others) <= _TERSE and case.size >= _UNLIKE_LENGTH * _usual_size(
        others
    )
    usual = set()
    for replies in filter(None, case.others.values()):
        answer, count = _commonest(reply.text or reply.form for reply in replies)
        if count >= _STEADY * len(replies) and (count > 1 or case.is_new):
            usual.add(answer)
    cuts_across = len(usual) >= (2 if case.is_new else SEVERAL)
    if len(case.intents) >= SEVERAL and not case.has_substance and (is_prose_among_labels or cuts_across):
        return _unless_alike(case, others)
    return Judgement.OPEN


def _judge_alone(case: Case) -> Judgement:
    """The questions have had no other answers, so only the rest of the engine can tell."""
    if _numbers_follow_the_question(case.given) or (
        case.elsewhere and _is_one_more_label(case, case.elsewhere)
    ):
        return Judgement.ANSWER
    wording = case.text.wording
    is_label = wording.letters < (_SENTENCE if wording.words.count(" ") > 1 else _LONGEST_LABEL)
    is_doubtful = is_label or case.has_substance or case.varies_in_words
    if is_doubtful or len(case.intents) < SEVERAL:
        return Judgement.OPEN
    if not case.elsewhere:
        return Judgement.STOCK
    # An engine that words each answer afresh has no fixed answers.
    is_fresh = len({reply.exact for reply in case.elsewhere}) >= _STEADY * len(case.elsewhere)
    is_everywhere = len(case.intents) >= _STEADY * len(case.questions)
    if is_everywhere or (is_fresh and _differ_in_length(case.size, _usual_size(case.elsewhere))):
        return _unless_alike(case, case.elsewhere)
    return Judgement.OPEN


def _unless_alike(case: Case, answers: Sequence[Reply]) -> Judgement:
    latest_first = sorted(answers, key=lambda reply: (-reply.order, reply.exact))
    compared = case.read(latest_first[:_MOST_COMPARED])
    if compared is None:
        return Judgement.OPEN
    alike = sum(map(case.text.wording.resembles, compared))
    return Judgement.ANSWER if alike >= _ALIKE_SHARE * len(compared) else Judgement.STOCK


def _is_a_turn_of_phrase(case: Case) -> bool:
    """A model now and then fills one sentence with each question's subject, so that takes more to tell."""
    forms = Counter(form for form, _ in {(reply.form, reply.intent) for reply in case.given})
    if max(forms.values()) > 1 or case.size > WHOLE_UP_TO:
        return False
    in_this_wave = sum(reply.order == case.given[-1].order for reply in case.given)
    return len(case.intents) < SEVERAL or in_this_wave < _LEAST_WAVE_SHARE * case.wave_size


def _is_one_more_label(case: Case, others: Sequence[Reply]) -> bool:
    usual = _usual_size(others)
    if case.text.wording.letters < _SENTENCE:
        return usual <= _TERSE
    are_fixed = 2 * sum(map(case.is_shared, others)) >= len(others)
    return are_fixed and max(case.size, usual) <= _TERSE and not _differ_in_length(case.size, usual)


def _is_offered_by_its_questions(case: Case) -> bool:
    """As in "Answer with agree or disagree"."""
    offering = sum(case.text.wording.is_within(case.questions[intent]) for intent in case.intents)
    return 2 * offering > len(case.intents)


def _is_on_their_topic(case: Case) -> bool:
    """It is the main reply to some questions, and takes up words that set them apart from the rest."""
    intents, latest = case.intents, case.given[-1].order
    rest = [words for intent, words in case.questions.items() if intent not in intents]
    given = sum(reply.order == latest and reply.intent in case.others for reply in case.given)
    others = sum(reply.order == latest for replies in case.others.values() for reply in replies)
    if not rest or given < _STEADY * (given + others):
        return False
    said = topic_words(case.text.wording.words)
    in_the_rest = Counter(word for words in rest for word in topic_words(words) & said)
    telling = {word for word in said if in_the_rest[word] <= (1 - _STEADY) * len(rest)}
    return 2 * sum(bool(topic_words(case.questions[intent]) & telling) for intent in intents) > len(intents)


def _numbers_follow_the_question(given: Sequence[Reply]) -> bool:
    """Then they are the answer, as in "I would rate it 7 out of 10"."""
    within = _pairs((reply.intent, reply.exact) for reply in given), _pairs(reply.intent for reply in given)
    between = _pairs(reply.exact for reply in given) - within[0], _pairs(0 for _ in given) - within[1]
    return 2 * within[0] > within[1] and 2 * between[0] < between[1]


def _pairs(values: Iterable[object]) -> int:
    """That are equal."""
    return sum(count * (count - 1) // 2 for count in Counter(values).values())


def _commonest(values: Iterable[object]) -> tuple[object, int]:
    return Counter(values).most_common(1)[0]


def _usual_size(replies: Sequence[Reply]) -> float:
    return median(reply.size for reply in replies)


def _differ_in_length(one: float, other: float) -> bool:
    return max(one, other) >= _UNLIKE_LENGTH * min(one, other)
