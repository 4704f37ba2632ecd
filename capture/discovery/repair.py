"""Finding keys that fit an engine's page, and proving them on a question that they were not made from."""

import asyncio
from dataclasses import dataclass, field
from itertools import chain

from ...queries.settings.pages import PageEngine
from ..browser.browsers import Browsers
from ..browser.checkup import SHOWN_CHARACTERS, Check
from ..browser.client import PageClient
from .inference.anatomy import Anatomy, dissect
from .inference.doubt import CannotTell
from .inference.ending import timeline_of
from .inference.keys import Changes, changes_for, misleads
from .inference.reading import reader_of, reads_the_answer
from .inference.sources import cited_addresses
from .page.passages import letters
from .page.recorder import Recorder
from .page.recording import Recording
from .page.snapshots import Snapshot
from .survey import survey
from .trial import NotSent, Trial, run_trial

# For a study with few questions of its own. They call for several blocks and for links.
SPARE_QUESTIONS = (
    "Which three museums are best known? Give a short list, with a link for each.",
    "How do I make a cup of tea? Answer in two short paragraphs.",
    "What are the differences between a bicycle and a scooter?",
    "Where can I read about the history of the calendar?",
)
PROOFS = 2  # the reply to the first proof can show something new, such as sources, and is then learned from
UNSENT = "Neither Enter nor a plain send button sent the question. Set submit to the button's selector."


@dataclass(frozen=True)
class Repair:
    checks: list[Check]  # of the last question that was asked, or the step at which it gave up
    works: bool  # once the changes are made
    changes: Changes = field(default_factory=dict)


async def repair(browsers: Browsers, name: str, engine: PageEngine, questions: list[str]) -> Repair:
    """Changes nothing itself. `questions` are tried in their order, and few of them are needed."""
    try:
        return await _Repairer(browsers, browsers.client(name, engine), questions).run()
    except CannotTell as doubt:
        return Repair([Check(doubt.step, False, doubt.reason)], works=False)


class _Repairer:
    def __init__(self, browsers: Browsers, client: PageClient, questions: list[str]) -> None:
        self._browsers = browsers
        self._client = client
        distinct = {letters(each): each for each in chain(questions, SPARE_QUESTIONS) if letters(each)}
        self._questions = list(distinct.values())
        self._recordings: list[Recording] = []
        self._idle: Snapshot | None = None

    async def run(self) -> Repair:
        changes, trial = await self._get_in()
        if not changes and self._works_as_it_is(trial):
            return _proven(trial, changes)
        engine = self._engine_with(changes)
        trial = await self._ask(engine)
        fault = None
        for _ in range(PROOFS):
            found = changes_for(engine, dissect(self._recordings))
            if not (changes | found) and trial.reading and trial.reading.answer:
                return _proven(trial, {})
            repaired = engine.model_copy(update=found)
            trial = await self._ask(repaired, engine)
            if not (
                fault := _fault_in(trial, repaired, dissect(self._recordings)[-1], is_new="answer" in found)
            ):
                return _proven(trial, changes | found)
        raise CannotTell("proof", f"The keys that were found did not hold on another question. {fault}")

    def _engine_with(self, changes: Changes) -> PageEngine:
        return self._client.engine.model_copy(update=changes)

    async def _get_in(self) -> tuple[Changes, Trial]:
        """The first way of sending a question that works, and what came of it."""
        ways_in: list[Changes] = [{}]
        if not self._client.engine.asks_by_url:
            found = await survey(self._client, self._questions[0])
            self._idle, ways_in = found.idle, found.ways_in
        for changes in ways_in:
            try:
                return changes, await self._ask(self._engine_with(changes))
            except CannotTell as doubt:
                if doubt.step != "submit":
                    raise
        raise CannotTell("submit", UNSENT)

    async def _ask(self, engine: PageEngine, *earlier: PageEngine) -> Trial:
        """The recording also notes what the selectors of the earlier engines match."""
        if self._recordings:
            await asyncio.sleep(engine.pause_seconds)
        client = PageClient(self._client.name, engine, self._client.browser)
        try:
            trial = await run_trial(
                client, self._questions[len(self._recordings)], Recorder(engine, *earlier), self._idle
            )
        except NotSent:
            raise CannotTell("submit", UNSENT) from None
        self._recordings.append(trial.recording)
        return trial

    def _works_as_it_is(self, trial: Trial) -> bool:
        engine = self._client.engine
        if not trial.checks or not all(check.ok for check in trial.checks):
            return False
        if (
            engine.asks_by_url
        ):  # such a page is new as a whole, so its recording is no better judge than its keys
            return True
        try:
            anatomy = dissect([trial.recording])[0]
        except CannotTell:
            return True
        return _fault_in(trial, engine, anatomy, is_new=False) is None


def _proven(trial: Trial, changes: Changes) -> Repair:
    """The checks quote the start of the answer. With its end too, a person can see that it is whole."""
    answer = " ".join((trial.reading.answer or "" if trial.reading else "").split())
    end = (
        [Check("answer's end", True, f"…{answer[-SHOWN_CHARACTERS:]}")]
        if len(answer) > SHOWN_CHARACTERS
        else []
    )
    after = 1 + next((index for index, each in enumerate(trial.checks) if each.step == "answer"), 0)
    return Repair([*trial.checks[:after], *end, *trial.checks[after:]], True, changes)


def _fault_in(trial: Trial, engine: PageEngine, anatomy: Anatomy, *, is_new: bool) -> str | None:
    """Holds what the driver read against what the page went on to show. New selectors must be exact."""
    reading, recording, reader = trial.reading, trial.recording, reader_of(engine)
    if reading is None or reading.answer is None:
        return reading.detail if reading and reading.detail else "They read no answer."
    if not reads_the_answer(reader, anatomy) or (is_new and reader.misses(anatomy)):
        return "They did not read the whole answer and nothing else."
    if is_new and (extras := reader.extras(anatomy)):
        return f'They also read "{extras[0].text[:60]}".'
    if letters(reading.answer) != letters(reader.text(recording, recording.final)):
        return "What was read differs from what the page showed in the end."
    if cited_addresses(anatomy, engine) - {
        each.partition("#driftfloor")[0] for each in reading.citations or []
    }:
        return "They did not read all of the sources."
    if misleads(engine, timeline_of(anatomy, reader)):
        return "The sign of the end could not be relied on."
    return None
