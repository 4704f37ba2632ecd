"""The sign that a reply is over: something that shows while it is written, or that comes after it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import dropwhile, groupby, pairwise, takewhile

from ...parsing.answer_text import is_placeholder
from ..page import names
from ..page.passages import letters
from ..page.selectors import Purpose, Selector, candidates
from ..page.snapshots import Element, Snapshot, lies_in
from .anatomy import Anatomy
from .reading import SnapshotReader
from .sources import listed_links

BUSY = Purpose(names.WORKING, takes_states=True, takes_text=True)
DONE = Purpose(
    names.FINISHED | {"actions", "toolbar", "footer", "feedback"}, takes_states=True, takes_text=True
)
LONGEST_LAG_SECONDS = 1  # a page may draw the last words this long after it has said that they are there
LEAST_COVER = 2  # a sign must stand through at least this many times as much of the writing as it misses
SAFETY_FACTOR = 3  # the longest of a few test replies' pauses is far from the longest that will come
LONGEST_STILLNESS_SECONDS = 60  # of stillness, that is asked of every later draw
LATENESS_COST = 2.0  # on the scale of traits.py; a sign that comes late misses a quick reply
VAGUENESS_COST = 1.0  # a spinner can turn for an upload too, and a stop button only for a reply
SURE_WORDS = names.word_set("stop busy running streaming generating")
SPLITTING_TAGS = ("pre", "table")  # these have buttons of their own, which say nothing about the reply


class Stage(Enum):
    WAITING = auto()  # no text yet
    WRITING = auto()
    LINKING = auto()  # the text is whole, and sources are still to come
    OVER = auto()


@dataclass(frozen=True)
class Moment:
    snapshot: Snapshot
    seconds: float  # that it lasted
    stage: Stage
    state: tuple[str, frozenset[str]]  # the text and the listed sources


@dataclass(frozen=True)
class Timeline:
    anatomy: Anatomy
    moments: list[Moment]

    def during(self, *stages: Stage) -> list[Moment]:
        return [moment for moment in self.moments if moment.stage in stages]

    @property
    def longest_pause(self) -> float:
        """For which the reply stood still though it was not yet whole."""
        runs = groupby(self.during(Stage.WRITING, Stage.LINKING), key=lambda moment: moment.state)
        return max((sum(moment.seconds for moment in run) for _, run in runs), default=0)


def timeline_of(anatomy: Anatomy, reader: SnapshotReader) -> Timeline:
    recording = anatomy.recording
    wanted = {link.attributes["href"] for link in listed_links(anatomy)}

    def state_of(snapshot: Snapshot) -> tuple[str, frozenset[str]]:
        text = reader.text(recording, snapshot)
        links = frozenset(wanted.intersection(each.attributes.get("href") for each in snapshot.elements))
        return "" if is_placeholder(text) else letters(text), links

    whole_text, all_links = whole = state_of(recording.final)
    moments = [Moment(recording.final, 0, Stage.OVER, whole)]
    for snapshot, following in reversed(list(pairwise(recording.after))):
        text, links = state = state_of(snapshot)
        if text == whole_text and moments[0].stage in (Stage.LINKING, Stage.OVER):
            stage = Stage.OVER if links == all_links else Stage.LINKING
        else:
            stage = Stage.WRITING if text else Stage.WAITING
        moments.insert(0, Moment(snapshot, following.seconds - snapshot.seconds, stage, state))
    return Timeline(anatomy, moments)


def _lag(moments: list[Moment], says_over: Callable[[Snapshot], bool]) -> float | None:
    """For how long the sign said "over" before the reply was. None if it is not to be trusted."""
    early = [
        each for each in moments if each.stage in (Stage.WRITING, Stage.LINKING) and says_over(each.snapshot)
    ]
    missed = sum(each.seconds for each in early if each.stage is Stage.WRITING)
    covered = sum(each.seconds for each in moments if each.stage is Stage.WRITING) - missed
    if missed > LONGEST_LAG_SECONDS or covered < LEAST_COVER * missed:
        return None
    return sum(each.seconds for each in early)


def busy_lag(selectors: list[Selector], timeline: Timeline) -> float | None:
    def is_absent(snapshot: Snapshot) -> bool:
        return not any(selector.visible_matches(snapshot) for selector in selectors)

    recording = timeline.anatomy.recording
    if not (is_absent(recording.final) and is_absent(recording.before)):
        return None
    # The driver takes its absence for a sign only once it has been there.
    moments = list(dropwhile(lambda moment: is_absent(moment.snapshot), timeline.moments))
    gone = takewhile(lambda moment: is_absent(moment.snapshot), reversed(moments))
    if not moments or sum(each.seconds for each in gone if each.stage is Stage.WAITING) > LONGEST_LAG_SECONDS:
        return None
    return _lag(moments, is_absent)


def done_lag(selectors: list[Selector], timeline: Timeline) -> float | None:
    def count(snapshot: Snapshot) -> int:
        return sum(each.is_drawn for selector in selectors for each in selector.matches(snapshot))

    recording = timeline.anatomy.recording
    before = count(recording.before)
    if count(recording.final) <= before or any(
        count(each.snapshot) > before for each in timeline.during(Stage.WAITING)
    ):
        return None
    return _lag(timeline.moments, lambda snapshot: count(snapshot) > before)


def longest_lag(
    lag_of: Callable[[list[Selector], Timeline], float | None],
    selectors: list[Selector],
    timelines: list[Timeline],
) -> float | None:
    """None unless the sign held for every reply."""
    longest = 0.0
    for timeline in timelines:
        if (lag := lag_of(selectors, timeline)) is None:
            return None
        longest = max(longest, lag)
    return longest


def find_busy(timelines: list[Timeline]) -> Selector | None:
    timeline = max(timelines, key=lambda each: len(each.during(Stage.WRITING)))
    at_work = timeline.during(Stage.WRITING) or timeline.during(Stage.WAITING)
    final = timeline.anatomy.recording.final
    # The last moment may be one at which the sign had just gone.
    probes = [at_work[len(at_work) // 2], at_work[-1]] if at_work else []
    passing = [
        each for probe in probes for each in _changed(probe.snapshot, final) if each.appearance.visible
    ]
    best: tuple[float, Selector] | None = None
    for selector in filter(_could_mean_work, candidates(passing, BUSY)):
        if best and selector.cost >= best[0]:
            break
        is_sound = longest_lag(busy_lag, [selector], timelines) is not None
        if is_sound and all(_stands_through_the_writing(selector, each) for each in timelines):
            cost = selector.cost + LATENESS_COST * _lateness(selector, timeline)
            if all(SURE_WORDS.isdisjoint(trait.words) for trait in selector.traits):
                cost += VAGUENESS_COST
            best = (cost, selector) if not best or cost < best[0] else best
    return best[1] if best else None


def _stands_through_the_writing(selector: Selector, timeline: Timeline) -> bool:
    return _lag(timeline.moments, lambda snapshot: not selector.visible_matches(snapshot)) is not None


def _lateness(selector: Selector, timeline: Timeline) -> float:
    """The share of the wait for the first words in which the sign was not there."""
    waiting = timeline.during(Stage.WAITING)
    absent = sum(each.seconds for each in waiting if not selector.visible_matches(each.snapshot))
    return absent / sum(each.seconds for each in waiting) if absent else 0


def _could_mean_work(selector: Selector) -> bool:
    """Text that is being drawn anew, or a button that one reply happens to have, would also come and go."""
    if selector.is_on_topic:
        return True
    last = selector.steps[-1]
    has_a_name = any(trait.is_name and not trait.is_state for trait in last.traits) or last.tag == "textarea"
    # "Any disabled button" would also be one in a later reply.
    if not (has_a_name or last.is_child) or any(trait.is_place for trait in last.traits):
        return False
    is_by_the_box = selector.steps[0].tag == "form" and last.is_child
    return is_by_the_box or last.tag in ("button", "progress") or any(each.is_state for each in last.traits)


def find_done(timelines: list[Timeline]) -> Selector | None:
    """Only where the reply was seen without it, since a page may draw it along with the first words."""
    timeline = max(timelines, key=lambda each: len(each.during(Stage.WRITING)))
    if not (writing := timeline.during(Stage.WRITING)):
        return None
    anatomy = timeline.anatomy
    arrived = [
        each
        for each in _changed(anatomy.recording.final, writing[0].snapshot)
        if each.is_drawn
        and lies_in(each, [anatomy.conversation])
        and not any(above.tag in SPLITTING_TAGS for above in each.lineage)
    ]
    plausible = (each for each in candidates(arrived, DONE) if each.is_on_topic and each.steps[-1].is_named)
    return next((each for each in plausible if longest_lag(done_lag, [each], timelines) is not None), None)


def _changed(snapshot: Snapshot, other: Snapshot) -> Iterator[Element]:
    """The elements that the other snapshot lacks, or shows otherwise."""

    def look_of(element: Element) -> tuple[object, ...]:
        label = element.own_text if any(each.is_button for each in element.lineage) else ""
        return element.tag, element.appearance.visible, label, *element.attributes.items()

    for element in snapshot.elements:
        twin = other.by_number.get(element.number)
        is_prose = (
            not element.attributes and not element.is_button and len(element.text) > names.LONGEST_LABEL
        )
        if not is_prose and (twin is None or look_of(twin) != look_of(element)):
            yield element


def seconds_to_outwait(pause: float) -> float:
    """To a tenth of a second."""
    return min(math.ceil(10 * SAFETY_FACTOR * pause) / 10, LONGEST_STILLNESS_SECONDS)
