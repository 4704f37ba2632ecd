"""What long work says of itself while it goes on. Whoever starts the work decides how that is shown."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """A line for whoever is watching, or reading the log."""

    text: str


@dataclass(frozen=True)
class DrawsDone:
    engine: str
    done: int
    planned: int


@dataclass(frozen=True)
class AskingEnded:
    """No engine is being asked any longer, whether or not the wave is finished."""


Progress = Callable[[Note | DrawsDone | AskingEnded], None]
