"""A change of an engine, in the words that the terminal, the report and alerts share."""

from collections.abc import Iterator

from ...analysis.drift.engines import EngineVerdict
from ...analysis.drift.monitoring.size import Unit
from ...analysis.rows import Interval
from ...queries.settings.study import Channel
from ..digest.engines import EngineDigest
from .words import clipped, counted

_QUESTIONS_SHOWN, _QUESTION_WIDTH = 5, 90
_MEASURED_IN = {
    Channel.TEXT: "wording",
    Channel.SOURCES: "cited pages",
    Channel.DOMAINS: "cited sites",
    Channel.BRANDS: "brands named",
    Channel.MEANING: "meaning",
}
_SHARE_THAT = {
    Channel.DOMAINS: "answers that cite one site",
    Channel.BRANDS: "answers that name one brand",
    Channel.PRESENCE: "questions that get an answer",
}


def onset_sentence(row: EngineVerdict) -> str:
    day = (
        ""
        if row.onset_date is None or str(row.onset_date) in str(row.onset_wave)
        else f", on {row.onset_date}"
    )
    return f"It most likely began in wave {row.onset_wave}{day}."


def size_sentence(size: Interval, unit: Unit, channel: str | None) -> str:
    """`channel` is as a table has it, and so may name a fact or a battery's view."""
    what = _measured_in(channel)
    match unit:
        case Unit.LIKENESS:
            return f"Size of the change in {what}, from 0 to 1: {_with_interval(size, '.3g')}."
        case Unit.LENGTH:
            return f"The length of its answers changed by {_with_interval(size, '+.1%')}."
        case Unit.SHARE:
            return f"The share of {_share_of(channel)} moved by {_in_points(size)}."
        case Unit.SPREAD:
            distance = _with_interval(size, ".2g", " times the usual spread of its answers")
            return f"Its {what} moved by {distance}."


def gap_sentence(size: Interval, unit: Unit, channel: str | None, second: str) -> str:
    """The same figure between two engines, where nothing has moved. It is signed for the `second`."""
    what = _measured_in(channel)
    match unit:
        case Unit.LIKENESS:
            return f"Size of the difference in {what}, from 0 to 1: {_with_interval(size, '.3g')}."
        case Unit.LENGTH:
            return f"On {second}, the length of answers differs by {_with_interval(size, '+.1%')}."
        case Unit.SHARE:
            return f"On {second}, the share of {_share_of(channel)} differs by {_in_points(size)}."
        case Unit.SPREAD:
            distance = _with_interval(size, ".2g", " times the usual spread of their answers")
            return f"They differ in {what} by {distance}."


def _measured_in(channel: str | None) -> str | None:
    return next((words for each, words in _MEASURED_IN.items() if each == channel), channel)


def _share_of(channel: str | None) -> str:
    return next((words for each, words in _SHARE_THAT.items() if each == channel), f"answers with {channel}")


def _in_points(share: Interval) -> str:
    return _with_interval(Interval(*(100 * (end or 0) for end in share)), "+.3g", " points")


def _with_interval(figure: Interval, form: str, unit: str = "") -> str:
    return f"{figure.value:{form}}{unit} (95% interval {figure.low:{form}} to {figure.high:{form}})"


def finding_lines(engine: EngineDigest, row: EngineVerdict) -> Iterator[str]:
    """All that an alert says of a change, after its first sentence."""
    yield onset_sentence(row)
    if row.size and row.size_unit:
        yield size_sentence(row.size, row.size_unit, row.channel)
    if row.model_before and row.model_after and row.model_before != row.model_after:
        yield f"The served model went from {clipped(row.model_before)} to {clipped(row.model_after)}."
    questions = engine.changed_questions.get(row.wave, [])
    if not questions:
        yield f"No question stands out by itself. Most of the change lies in: {clipped(row.intents or '')}"
        return
    yield f"{counted(len(questions), 'question')} changed:"
    yield from (f"- {clipped(question, _QUESTION_WIDTH)}" for question in questions[:_QUESTIONS_SHOWN])
    if questions[_QUESTIONS_SHOWN:]:
        yield f"- and {len(questions) - _QUESTIONS_SHOWN} more"
