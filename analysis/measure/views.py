"""The table of views: each way in which answers are turned into numbers, and which tests use it."""

from dataclasses import dataclass
from enum import Enum, auto

from ...queries.settings.study import Channel, Settings


class Form(Enum):
    LIKENESS = auto()  # a number from 0 to 1 for each two answers of a cell
    FEATURES = auto()  # a row of numbers for each answer


@dataclass(frozen=True)
class View:
    name: str  # as stored in bundles
    form: Form
    channel: Channel | None = None  # that switches it on; with none, it is always on
    tests_engines: bool = True
    tests_cells: bool = True
    byte_scale: int | None = None  # features that are many are kept as bytes, multiplied by this
    is_share: bool = False  # each feature says whether an answer has something
    ordinary_loss: float | None = None
    """A question's weekly step on an ordinary search engine, in log-odds of likeness. It stands in for an
    engine's own steps while those are few. A view without one has no steps."""

    @property
    def moves_together(self) -> bool:
        """Whether the monitor asks if the questions share a move. They share sites all the time."""
        pooled = self.form is Form.FEATURES and self.tests_engines
        return (pooled and self is not DOMAIN_COUNTS) or self is LENGTH

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def reported_as(self) -> str:
        """What a table's column `channel` says when this view differs most."""
        return self.channel or self.name

    def is_on(self, settings: Settings) -> bool:
        return self.channel is None or self.channel in settings.analysis.channels


_WORDING_LOSS = 0.2
"""As from a likeness of 0.27 to one of 0.24, which is the top of the range of two real trackers."""
_LIST_LOSS = 1.3
"""As from 0.86 to 0.62, which is what a week did to the domains that a real search engine cited."""

# How alike two answers are. These are also the channels of the floor method.
TEXT = View("text", Form.LIKENESS, Channel.TEXT, ordinary_loss=_WORDING_LOSS)
SOURCES = View("sources", Form.LIKENESS, Channel.SOURCES, ordinary_loss=_LIST_LOSS)
DOMAINS = View("domains", Form.LIKENESS, Channel.DOMAINS, ordinary_loss=_LIST_LOSS)
BRANDS = View("brands", Form.LIKENESS, Channel.BRANDS, ordinary_loss=_LIST_LOSS)
MEANING = View("meaning", Form.LIKENESS, Channel.MEANING, ordinary_loss=_WORDING_LOSS)
OF_CHANNEL = {view.channel: view for view in (TEXT, SOURCES, DOMAINS, BRANDS, MEANING) if view.channel}

# Long answers share an opening by rare coincidence, so that says little of a whole engine.
OPENING = View("opening", Form.LIKENESS, Channel.TEXT, tests_engines=False, ordinary_loss=_LIST_LOSS)

# Features. An engine's test sums them over its cells, so that a small shift which they share adds up.
TOKEN_COUNTS = View("habits", Form.FEATURES, Channel.TEXT, tests_cells=False, byte_scale=16)
LAST_CHARACTER = View("ends", Form.FEATURES, Channel.TEXT, tests_cells=False, byte_scale=1)
# These two enter the engine's test through SHAPE.
LENGTH = View("length", Form.FEATURES, Channel.TEXT, tests_engines=False, ordinary_loss=_LIST_LOSS)
STYLE = View("style", Form.FEATURES, Channel.TEXT, tests_engines=False, tests_cells=False, byte_scale=255)
DOMAIN_COUNTS = View(
    "citing", Form.FEATURES, Channel.DOMAINS, tests_cells=False, byte_scale=32, is_share=True
)
MENTIONS = View("mentions", Form.FEATURES, Channel.BRANDS, tests_cells=False, is_share=True)
EMBEDDING = View("topics", Form.FEATURES, Channel.MEANING, tests_cells=False)
PRESENCE = View("presence", Form.FEATURES, Channel.PRESENCE, is_share=True, ordinary_loss=_LIST_LOSS)

# How long an answer is, in what style, and how typical of its cell.
# It depends on the sittings compared, and is not stored.
SHAPE = View("shape", Form.FEATURES, Channel.TEXT, tests_cells=False)
# The same without the style, and scaled cell by cell. With few sittings, it sees some changes sooner.
OUTLINE = View("outline", Form.FEATURES, Channel.TEXT, tests_cells=False)

# Only for the brands' table.
POSITION = View("position", Form.FEATURES, tests_engines=False, tests_cells=False)
OWN_DOMAIN = View("own_domain", Form.FEATURES, tests_engines=False, tests_cells=False)

# These take the place of all others, but for PRESENCE, in the replies to a battery.
BATTERY_LEVEL = View("battery:level", Form.FEATURES, ordinary_loss=_WORDING_LOSS)
BATTERY_PROFILE = View("battery:profile", Form.FEATURES)
BATTERY_FORMAT = View("battery:format", Form.FEATURES, ordinary_loss=_WORDING_LOSS)

_STORED = (
    *(TEXT, SOURCES, DOMAINS, BRANDS, OPENING),
    *(
        TOKEN_COUNTS,
        LAST_CHARACTER,
        LENGTH,
        STYLE,
        DOMAIN_COUNTS,
        MENTIONS,
        EMBEDDING,
        PRESENCE,
        POSITION,
        OWN_DOMAIN,
    ),
    *(BATTERY_LEVEL, BATTERY_PROFILE, BATTERY_FORMAT),
)


def of_fact(name: str) -> View:
    return View(f"fact:{name}", Form.FEATURES, is_share=True, ordinary_loss=_WORDING_LOSS)


def by_stored_name(settings: Settings) -> dict[str, View]:
    """Every view that a study with these settings can have."""
    return {view.name: view for view in [*_STORED, *map(of_fact, settings.facts)]}
