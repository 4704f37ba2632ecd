"""Signing in to an engine."""

from pathlib import Path

from ....capture.browser import chromium
from ....queries.errors import BadInput, DriftfloorError
from ....queries.settings.pages import PageEngine
from ....waves.running.loop import run_async
from ...folder import StudyFolder
from .doctor import engines_named


def login(study: StudyFolder, engine: str) -> Path:
    page = engines_named(study, engine)[0].settings
    if not isinstance(page, PageEngine):
        raise BadInput(f"{engine} is an API: it takes a key from the environment, and has no sign-in.")
    if page.attach:
        raise BadInput(f"{engine} uses your own running browser (attach), so sign in there.")
    if page.url is None:
        raise BadInput(f"{engine} is a practice engine, which has no sign-in.")
    if not chromium.has_screen():
        raise DriftfloorError(
            "Signing in needs a screen. Run `driftfloor login` on a machine that has one, "
            "and copy the file that it names into the same folder here."
        )
    return run_async(_login(engine, page.model_copy(update={"headless": False, "remote": None})))


async def _login(name: str, engine: PageEngine) -> Path:
    from ....capture.browser.browsers import Browsers
    from ....capture.browser.login import sign_in

    async with Browsers() as browsers:
        client = browsers.client(name, engine)
        await sign_in(client)
    return client.sign_in.path
