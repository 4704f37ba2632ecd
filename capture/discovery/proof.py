"""Holding what the driver read in a trial against what the page went on to show."""

from ...queries.settings.pages import PageEngine
from ..browser.checkup import SHOWN_CHARACTERS, Check
from .inference.anatomy import Anatomy, dissect
from .inference.doubt import CannotTell
from .inference.ending import timeline_of
from .inference.keys import misleads
from .inference.reading import reader_of, reads_the_answer
from .inference.sources import cited_addresses
from .page.passages import letters
from .trial import Trial


def works_as_it_is(trial: Trial, engine: PageEngine) -> bool:
    """Keys that give an answer are trusted unless the recording speaks against them."""
    if not trial.checks or not all(check.ok for check in trial.checks):
        return False
    if engine.asks_by_url:
        return True  # such a page is new as a whole, so its recording is no better judge than its keys
    try:
        [anatomy] = dissect([trial.recording])
    except CannotTell:
        return True
    return fault_in(trial, engine, anatomy, is_new=False) is None


def fault_in(trial: Trial, engine: PageEngine, anatomy: Anatomy, *, is_new: bool) -> str | None:
    """`is_new` is whether we chose the answer's selector. It must then read the answer and nothing else."""
    reading, recording, reader = trial.reading, trial.recording, reader_of(engine)
    if reading is None or reading.answer is None:
        return reading.detail if reading and reading.detail else "They read no answer."
    if not reads_the_answer(reader, anatomy) or (is_new and reader.misses(anatomy)):
        return "They did not read the whole answer, or read the question with it."
    if is_new and (extras := reader.extras(anatomy)):
        return f'They also read "{extras[0].opening}".'
    if letters(reading.answer) != letters(reader.text(recording, recording.final)):
        return "What was read differs from what the page showed in the end."
    # The parser may add a domain to an address.
    unread = (
        address
        for address in cited_addresses(anatomy, engine)
        if not any(citation.startswith(address) for citation in reading.citations or [])
    )
    if any(unread):
        return "They did not read all of the sources."
    if misleads(engine, timeline_of(anatomy, reader)):
        return "The sign of the end could not be relied on."
    return None


def shown_checks(trial: Trial, engine: PageEngine) -> list[Check]:
    """Those of `doctor`, and what else a person needs to see that the answer is whole."""
    checks = []
    for check in trial.checks:
        checks.append(check)
        if check.step == "answer" and trial.reading and trial.reading.answer:
            answer = " ".join(trial.reading.answer.split())
            if len(answer) > SHOWN_CHARACTERS:
                checks.append(Check("last words", True, f"…{answer[-SHOWN_CHARACTERS:]}"))
            if not (engine.busy or engine.done):
                wait = f"The page gives no sign, so {engine.quiet_seconds:g} s of stillness end a reply."
                checks.append(Check("end", True, wait))
    return checks
