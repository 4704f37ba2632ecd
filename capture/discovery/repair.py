"""Finding keys that fit an engine's page, and proving them on a question that they were not made from."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

from ...queries.settings.pages import PageEngine
from ..browser.checkup import Check
from ..browser.client import PageClient
from .inference.anatomy import dissect
from .inference.doubt import CannotTell
from .inference.keys import Changes, changes_for
from .page.passages import letters
from .page.recorder import Recorder
from .page.recording import Recording
from .page.snapshots import Snapshot
from .proof import fault_in, shown_checks, works_as_it_is
from .survey import survey
from .trial import NotSent, Trial, run_trial

# For a study with few questions of its own. They call for several blocks and for links.
SPARE_QUESTIONS = (
    "Which three museums are best known? Give a short list, with a link for each.",
    "How do I make a cup of tea? Answer in two short paragraphs.",
    "What are the differences between a bicycle and a scooter?",
    "Where can I read about the history of the calendar?",
)
UNSENT = "Neither Enter nor a plain send button sent the question. Set submit to the button's selector."


@dataclass(frozen=True)
class Repair:
    checks: list[Check]  # of the last question that was asked, or the step at which it gave up
    works: bool  # once the changes are made
    changes: Changes = field(default_factory=dict)


async def repair(client: PageClient, questions: list[str]) -> Repair:
    """Writes nothing itself. `questions` are asked in their order, and four at most."""
    try:
        return await _Repairer(client, questions).run()
    except NotSent:
        return Repair([Check("submit", False, UNSENT)], works=False)
    except CannotTell as doubt:
        return Repair([Check(doubt.step, False, doubt.reason)], works=False)


class _Repairer:
    def __init__(self, client: PageClient, questions: list[str]) -> None:
        self._client = client
        distinct = {letters(each): each for each in chain(questions, SPARE_QUESTIONS) if letters(each)}
        self._questions = list(distinct.values())
        self._recordings: list[Recording] = []
        self._idle: Snapshot | None = None

    async def run(self) -> Repair:
        way_in, trial = await self._get_in()
        engine = self._client.engine.model_copy(update=way_in)
        if not way_in and works_as_it_is(trial, engine):
            return Repair(shown_checks(trial, engine), works=True)

        trial = await self._ask(engine)
        found = changes_for(engine, dissect(self._recordings))
        # Two replies tell an answer from a label better than one, and may clear the keys after all.
        if not (way_in or found) and trial.reading and trial.reading.answer:
            return Repair(shown_checks(trial, engine), works=True)

        trial, fault = await self._prove(engine, found)
        if fault:  # its reply may have shown something new, such as sources
            found = changes_for(engine, dissect(self._recordings))
            trial, fault = await self._prove(engine, found)
        if fault:
            raise CannotTell("proof", f"The keys that were found failed on another question. {fault}")
        return Repair(shown_checks(trial, engine.model_copy(update=found)), True, way_in | found)

    async def _prove(self, engine: PageEngine, changes: Changes) -> tuple[Trial, str | None]:
        repaired = engine.model_copy(update=changes)
        trial = await self._ask(repaired, engine)
        return trial, fault_in(trial, repaired, dissect(self._recordings)[-1], is_new="answer" in changes)

    async def _get_in(self) -> tuple[Changes, Trial]:
        """The first way of sending a question that works, and what came of it."""
        ways_in: list[Changes] = [{}]
        if not self._client.engine.asks_by_url:
            found = await survey(self._client, self._questions[0])
            self._idle, ways_in = found.idle, found.ways_in
        for changes in ways_in:
            with suppress(NotSent):
                return changes, await self._ask(self._client.engine.model_copy(update=changes))
        raise NotSent

    async def _ask(self, engine: PageEngine, *earlier: PageEngine) -> Trial:
        """The recording also notes what the selectors of the earlier engines match."""
        if self._recordings:
            await asyncio.sleep(engine.pause_seconds)
        client = PageClient(self._client.name, engine, self._client.browser)
        question = self._questions[len(self._recordings)]
        trial = await run_trial(client, question, Recorder(engine, *earlier), self._idle)
        self._recordings.append(trial.recording)
        return trial
