"""From the engines in study.toml to things that can be asked and read, whether pages or APIs.

Clients and parsers are imported where they are used, as most commands need only the set-ups.
"""

import shlex
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

from ...capture.api import presets as apis
from ...capture.api import requests as api_requests
from ...capture.browser import presets as pages
from ...capture.reply import WALLS, Client, Reading
from ...queries.errors import BadInput
from ...queries.files import fingerprint
from ...queries.outcomes import Outcome
from ...queries.settings.apis import ApiEngine
from ...queries.settings.pages import PageEngine
from ...queries.settings.study import Settings
from ..archive.records import StopCause

# For forecasts, until an engine has been timed. A page must load and type its answer out; an API need not.
GUESSED_SECONDS = {PageEngine: 30, ApiEngine: 10}


@dataclass(frozen=True)
class Engine:
    name: str
    settings: PageEngine | ApiEngine  # with a page's preset filled in
    setup: str
    api: apis.Api | None = None  # None for a page

    @classmethod
    def of_api(cls, name: str, settings: ApiEngine, api: apis.Api) -> "Engine":
        return cls(name, settings, fingerprint(api_requests.setup(api)), api)

    @cached_property
    def same_setups(self) -> tuple[str, ...]:
        """Hashes that the first release gave to this same set-up."""
        return tuple(map(fingerprint, api_requests.setups_with_flex(self.api))) if self.api else ()

    def gave(self, setup: str | None) -> bool:
        """Whether a draw with this hash, to which a persona's may be added, is of this set-up."""
        return (setup or "").startswith((self.setup, *self.same_setups))

    def as_first_released(self) -> "Engine":
        if self.api and isinstance(self.settings, ApiEngine):
            return self.of_api(self.name, self.settings, api_requests.as_first_released(self.api))
        return self

    def as_planned(self, setup: str) -> "Engine":
        """A wave that was open during an upgrade is finished with the request that it began with."""
        earlier = self.as_first_released()
        return earlier if earlier.gave(setup) else self

    @property
    def concurrency(self) -> int:
        return self.settings.concurrency if isinstance(self.settings, ApiEngine) else 1

    @property
    def why_not_ready(self) -> str | None:
        """For a page that has only its address so far."""
        if isinstance(self.settings, PageEngine) and self.settings.lacks_selectors:
            return f"its page has no selectors yet. Run `{fix_command(self.name)}` to find them."
        return None

    def seconds_per_draw(self, usual: float | None) -> float:
        """Its pace over a sitting, from the usual time of one asking, or else from a guess."""
        pause, asking = self.settings.pause_seconds, usual or GUESSED_SECONDS[type(self.settings)]
        return max((asking + pause) / self.concurrency, pause)

    def read(self, evidence: str) -> Reading:
        from ...capture.api import replies as api_replies
        from ...capture.parsing import replies as page_replies

        try:
            if isinstance(self.settings, PageEngine):
                return page_replies.read(evidence, self.settings)
            return api_replies.read(evidence, self.api or apis.resolve(self.name, self.settings))
        except Exception as error:  # one strange reply must not end the wave; its evidence is kept
            return Reading(Outcome.UNPARSED, detail=f"the evidence could not be read: {error!r:.200}")

    def remind(self, client: Client, evidence: str) -> None:
        """Shows a page's client one of the engine's earlier answers."""
        if isinstance(self.settings, PageEngine):
            from ...capture.browser.client import PageClient

            if isinstance(client, PageClient):
                client.recall(evidence)

    def remedy(self, cause: StopCause) -> str:
        """What the person can do about an engine that was stopped."""
        if cause == StopCause.EDITED:
            return "Undo the edit, or start a new wave with `driftfloor wave --name NAME`."
        if cause in (StopCause.RATE_LIMITED, StopCause.DAILY_CAP):
            return "It can go on when its limit allows."
        if isinstance(self.settings, ApiEngine) and cause == StopCause.TRUNCATED:
            return "Its replies were cut off. Raise max_tokens, if that is why."
        if isinstance(self.settings, ApiEngine):
            return "Check its key, its model and its base_url."
        if cause in WALLS:
            return f"Run `driftfloor login {shlex.quote(self.name)}`."
        # A page that no longer fits either shows no reply that can be read, or none that ever ends.
        if cause in (StopCause.UNPARSED, StopCause.TIMED_OUT, StopCause.MISSING):
            return f"Run `{fix_command(self.name)}` to find selectors that fit the page."
        return f"Run `driftfloor doctor {shlex.quote(self.name)}`."


def fix_command(name: str) -> str:
    return shlex.join(["driftfloor", "doctor", name, "--fix"])


def resolve(settings: Settings) -> dict[str, Engine]:
    engines = {}
    for name, given in settings.engines.items():
        if isinstance(given, ApiEngine):
            engines[name] = Engine.of_api(name, given, apis.resolve(name, given))
        else:
            page = pages.resolve(name, given)
            engines[name] = Engine(name, page, fingerprint(pages.setup(page)))
    return engines


def setups(settings: Settings) -> dict[str, str]:
    """Each engine's hash of the settings that shape its answers."""
    return {name: engine.setup for name, engine in resolve(settings).items()}


def same_setups(settings: Settings) -> dict[str, str]:
    """For each hash that the first release gave to an engine's set-up, today's."""
    hashes = {}
    for name, given in settings.engines.items():
        if isinstance(given, ApiEngine):
            with suppress(BadInput):  # an engine that cannot be asked does not hold up an analysis
                engine = Engine.of_api(name, given, apis.resolve(name, given))
                hashes |= dict.fromkeys(engine.same_setups, engine.setup)
    return hashes


def prepare(engines: Sequence[Engine]) -> None:
    """Makes sure that this machine has a browser, if an engine needs one."""
    pages_asked = [engine.settings for engine in engines if isinstance(engine.settings, PageEngine)]
    if any(not (page.attach or page.remote) for page in pages_asked):
        from ...capture.browser.chromium import ensure_browser

        ensure_browser()


@asynccontextmanager
async def clients(
    engines: Sequence[Engine], wave_number: int = 1, earlier_draws: int = 0
) -> AsyncIterator[dict[str, Client]]:
    async with AsyncExitStack() as stack:
        browsers = None
        ready: dict[str, Client] = {}
        for engine in engines:
            name, settings = engine.name, engine.settings
            if isinstance(settings, ApiEngine):
                from ...capture.api.client import ApiClient

                ready[name] = ApiClient(engine.api or apis.resolve(name, settings))
            else:
                from ...capture.browser.browsers import Browsers

                browsers = browsers or await stack.enter_async_context(Browsers(wave_number, earlier_draws))
                ready[name] = browsers.client(name, settings)
        yield ready
