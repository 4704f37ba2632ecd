"""Asking one question, and telling which steps worked."""

from dataclasses import dataclass
from typing import NamedTuple

from playwright.async_api import Page

from ...queries.outcomes import OBSERVED
from ..parsing.replies import read
from ..private import private_folder
from ..reply import Reading
from .asking import Asking
from .client import PageClient
from .signin import file_stem

SHOWN_CHARACTERS, SHOWN_CITATIONS = 100, 3  # enough to know that the right thing was read, on one line


class Check(NamedTuple):
    step: str
    ok: bool
    detail: str


@dataclass(frozen=True)
class Checkup:
    steps: list[Check]
    screenshot: str | None = None


def reading_steps(reading: Reading, step: str = "answer") -> list[Check]:
    if reading.outcome not in OBSERVED or reading.answer is None:
        return [Check(step, reading.outcome in OBSERVED, f"{reading.outcome}: {reading.detail}")]
    start = " ".join(reading.answer.split())[:SHOWN_CHARACTERS]
    checks = [Check("answer", True, f"{len(reading.answer):,} characters: {start}")]
    if reading.citations is None:
        checks.append(Check("citations", False, reading.detail or "They could not be read."))
    else:
        first = " ".join(reading.citations[:SHOWN_CITATIONS])
        checks.append(Check("citations", True, f"{len(reading.citations)} found {first}".strip()))
    if reading.model:
        checks.append(Check("model", True, reading.model))
    return checks


async def check_page(client: PageClient, question: str) -> Checkup:
    # The whole window shows the account, so the picture stays out of the study.
    picture = private_folder("doctor") / f"{file_stem(client.name, client.engine.url)}.png"
    picture.unlink(missing_ok=True)

    async def photograph(page: Page) -> None:
        await page.screenshot(path=picture, full_page=True)

    async with client.visit() as visit:
        visit.inspect = photograph
        capture = await visit.ask(question)
    reading = capture.failure or read(capture.evidence or "", client.engine)
    return Checkup(checks_of(visit.last_asking, reading), str(picture) if picture.exists() else None)


def checks_of(asking: Asking | None, reading: Reading) -> list[Check]:
    steps = [Check(step, True, detail) for step, detail in asking.steps] if asking else []
    if asking and reading.answer is not None:
        for key in ("busy", "done"):
            if selectors := getattr(asking.engine, key):
                seen = key in asking.signals
                # A preset has several signs of the end, and needs only one.
                ok = seen or (asking.engine.preset is not None and bool(asking.signals))
                steps.append(Check(key, ok, "seen" if seen else f"never seen: {selectors}"))
    return steps + reading_steps(reading, asking.step if asking else "browser")
