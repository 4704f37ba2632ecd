"""The fewest changes that make an engine's keys fit what its page was seen to do."""

from ....queries.settings.pages import PageEngine
from ...trouble import SHORT_REPLY
from ..page import names
from ..page.selectors import Selector, given, matches_of
from .anatomy import Anatomy
from .answer import find_reader
from .doubt import CannotTell
from .ending import (
    Timeline,
    busy_lag,
    done_lag,
    find_busy,
    find_done,
    longest_lag,
    seconds_to_outwait,
    timeline_of,
)
from .reading import SnapshotReader, reader_of, reads_the_answer
from .removals import touches_answer
from .sources import Sources, find_sources

LINKS_WITHIN = ' a[href]:not([href^="#"])'
Changes = dict[str, list[str] | str | float | None]  # by key; None takes the key out


def changes_for(engine: PageEngine, anatomies: list[Anatomy]) -> Changes:
    """For reading the reply, its sources and its end. Keys that work are left as they are."""
    changes: Changes = {}
    sources = find_sources(anatomies, engine)
    reader = reader_of(engine)
    reader = SnapshotReader(reader.answer, reader.left_out + sources.chips + sources.adverts)
    if not all(reads_the_answer(reader, each) for each in anatomies):
        _check_that_it_answers(engine, anatomies)
        answer, remove = find_reader(anatomies, reader.left_out)
        reader = SnapshotReader([answer], reader.left_out + remove)
        # Selectors of the earlier layout stay behind the new one, since stored evidence is read with them.
        earlier = [each for each in reader_of(engine).answer if not _matches_anything([each], anatomies)]
        changes["answer"] = _css([answer, *earlier])
        changes["remove"] = engine.remove + _css(remove)
    changes |= _source_changes(engine, sources, reader, anatomies)
    changes |= _ending_changes(engine, [timeline_of(each, reader) for each in anatomies])
    return {key: value for key, value in changes.items() if value != getattr(engine, key)}


def _css(selectors: list[Selector]) -> list[str]:
    return list(dict.fromkeys(each.css for each in selectors))


def _matches_anything(selectors: list[Selector], anatomies: list[Anatomy]) -> bool:
    return any(matches_of(selectors, each.recording.final) for each in anatomies)


def _check_that_it_answers(engine: PageEngine, anatomies: list[Anatomy]) -> None:
    """Not all that a page shows after a question is an answer."""
    first = anatomies[0]
    wrappers = first.core.element.below(first.conversation)
    is_called_so = any(names.is_named(each, names.ANSWERING) for each in wrappers)
    if is_called_so or any(each.core in each.recording.streamed for each in anatomies):
        return
    is_stock = all(each in first.constant for each in first.answer)
    if is_stock and sum(len(each.text) for each in first.answer) <= SHORT_REPLY:
        is_called_notice = any(names.is_named(each, names.WARNING) for each in wrappers)
        if is_called_notice or not (first.echoes and _took_its_time(first)):
            raise CannotTell(
                "answer", f'The page met each question with the same notice: "{first.core.text}"'
            )
    if engine.asks_by_url and len(first.turns) > 1:
        raise CannotTell("answer", "The generated answer cannot be told from the page's other results.")


def _took_its_time(anatomy: Anatomy) -> bool:
    """Whether the page showed something for a while, as it does when it works on a reply."""
    recording = anatomy.recording
    lasting = recording.before.by_number.keys() | recording.final.by_number.keys()
    return any(each.number not in lasting for snapshot in recording.after for each in snapshot.visible)


def _source_changes(
    engine: PageEngine, sources: Sources, reader: SnapshotReader, anatomies: list[Anatomy]
) -> Changes:
    changes: Changes = {
        "chips": engine.chips + _css(sources.chips),
        "omit": engine.omit + _css(sources.adverts),
        "not_sources": engine.not_sources + sources.not_sources,
    }
    # Cards are taken out of the text, so they need a name that no link in an answer could have.
    cards = [each for each in sources.lists if each.is_on_topic and not engine.citations]
    cards = [card for card in cards if not any(touches_answer(card, each) for each in anatomies)]
    changes["cards"] = engine.cards + _css(cards)
    others = [each for each in sources.lists if each not in cards]
    # `citations` stands in place of the answer's links, so where it is set it has to name those too.
    answer = next(each for each in reader.answer if _matches_anything([each], anatomies)).css
    if others or (engine.citations and _loses_links(engine, answer, anatomies)):
        in_answer = (f":is({answer})" if "," in answer else answer) + LINKS_WITHIN
        changes["citations"] = list(dict.fromkeys([*_css(others), in_answer, *engine.citations]))
    return changes


def _loses_links(engine: PageEngine, answer: str, anatomies: list[Anatomy]) -> bool:
    """Whether `citations` was meant to find the links in an answer, and no longer does."""
    if answer not in engine.answer and any(each.endswith(LINKS_WITHIN) for each in engine.citations):
        return True
    written = (part for each in anatomies for passage in each.answer for part in passage.element.subtree())
    return any(each.is_link for each in written) and not _matches_anything(given(engine.citations), anatomies)


def _ending_changes(engine: PageEngine, timelines: list[Timeline]) -> Changes:
    changes: Changes = {}
    busy, done = given(engine.busy), given(engine.done)
    busy_is_sound = longest_lag(busy_lag, busy, timelines) is not None
    done_is_sound = longest_lag(done_lag, done, timelines) is not None
    # A preset lists the signs of several layouts, and one that never shows does no harm there.
    for key, selectors, is_sound in (("busy", busy, busy_is_sound), ("done", done, done_is_sound)):
        if not is_sound and (engine.preset is None or _ever_shows(selectors, timelines)):
            changes[key] = []

    # Without a preset, `done` alone holds a draw open. A preset falls back on stillness.
    if (
        not busy_is_sound
        and not (done_is_sound and engine.preset is None)
        and (found := find_busy(timelines))
    ):
        busy, busy_is_sound, changes["busy"] = [found], True, [found.css]
    if not busy_is_sound and not done_is_sound and (found := find_done(timelines)):
        done, done_is_sound, changes["done"] = [found], True, [found.css]

    lags = [longest_lag(busy_lag, busy, timelines), longest_lag(done_lag, done, timelines)]
    if (lag := min((each for each in lags if each is not None), default=0)) > engine.settle_seconds / 2:
        changes["settle_seconds"] = seconds_to_outwait(lag)
    if not busy_is_sound and not (done_is_sound and engine.preset is None):
        pause = max(each.longest_pause for each in timelines)
        if pause > engine.quiet_seconds / 2:
            changes["quiet_seconds"] = seconds_to_outwait(pause)
    return {key: value for key, value in changes.items() if value != getattr(engine, key)}


def misleads(engine: PageEngine, timeline: Timeline) -> bool:
    """Whether the page showed the engine's signs of the end, and none of them marked it."""
    signs = ((busy_lag, given(engine.busy)), (done_lag, given(engine.done)))
    lags = [lag_of(selectors, timeline) for lag_of, selectors in signs if _ever_shows(selectors, [timeline])]
    return bool(lags) and all(lag is None for lag in lags)


def _ever_shows(selectors: list[Selector], timelines: list[Timeline]) -> bool:
    snapshots = (moment.snapshot for each in timelines for moment in each.moments)
    return any(element.is_drawn for snapshot in snapshots for element in matches_of(selectors, snapshot))
