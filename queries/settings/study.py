"""study.toml: its tables, their defaults, and what to say when it is wrong."""

import datetime
import difflib
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, ValidationError, model_validator

from ..errors import BadInput
from ..files import read_text
from .apis import API_PRESETS, ApiEngine
from .batteries import Battery
from .calendar import Alerts, Evidence, Schedule
from .pages import PageEngine
from .section import Section, Texts
from .stopwords import STOPWORDS
from .tracked import Brand, Fact

Channel = Literal["text", "sources", "domains", "brands", "presence", "meaning"]
TieRule = Literal["first", "last", "mean", "least_drift", "most_drift"]


class Design(Section):
    name: str | None = None
    replicates: int = Field(default=5, ge=1, le=1000)
    seed: int = Field(default=0, ge=0)


class Analysis(Section):
    language: Annotated[str, BeforeValidator(lambda code: re.split("[-_]", str(code).strip().lower())[0])] = (
        "en"
    )
    stopwords: Texts | None = None
    channels: list[Channel] = Field(
        default=["text", "sources", "domains", "brands", "presence"], min_length=1
    )
    alpha: float = Field(default=0.05, ge=0.001, le=0.5)
    tie_rule: TieRule = "first"
    permutations: int = Field(default=5000, ge=1, le=100_000)
    resamples: int = Field(default=2000, ge=100, le=100_000)
    seed: int = Field(default=0, ge=0)
    meaning_model: str = "Xenova/all-MiniLM-L6-v2"

    @model_validator(mode="after")
    def _known_language(self) -> Self:
        if self.stopwords is None and self.language not in STOPWORDS:
            raise ValueError(
                f"there are no stop words for the language {self.language!r}. Use one of "
                f"{', '.join(STOPWORDS)}, or give your own as stopwords = [...] ([] for none)"
            )
        return self

    @property
    def stop_list(self) -> list[str]:
        return STOPWORDS[self.language].split() if self.stopwords is None else self.stopwords


class Event(Section):
    date: datetime.date
    controls: Texts = Field(default=[])  # topics that the event should leave alone


def _engine_kind(engine: Any) -> str:
    preset = engine.get("preset") if isinstance(engine, dict) else getattr(engine, "preset", None)
    return "(api)" if str(preset).lower() in API_PRESETS else "(page)"


Engine = Annotated[
    Annotated[ApiEngine, Tag("(api)")] | Annotated[PageEngine, Tag("(page)")], Discriminator(_engine_kind)
]
Name = Annotated[str, Field(pattern=r"\S")]


class Settings(Section):
    study: Design = Field(default_factory=Design)
    analysis: Analysis = Field(default_factory=Analysis)
    engines: dict[Name, Engine] = Field(default={})
    brands: dict[Name, Brand] = Field(default={})
    facts: dict[Name, Fact] = Field(default={})
    events: dict[Name, Event] = Field(default={})
    batteries: dict[Name, Battery] = Field(default={})
    schedule: Schedule = Field(default_factory=Schedule)
    alerts: Alerts = Field(default_factory=Alerts)
    evidence: Evidence = Field(default_factory=Evidence)


_TABLES: dict[str, type[Section]] = {
    "": Settings,
    "study": Design,
    "analysis": Analysis,
    "(api)": ApiEngine,
    "(page)": PageEngine,
    "brands": Brand,
    "facts": Fact,
    "events": Event,
    "batteries": Battery,
    "schedule": Schedule,
    "alerts": Alerts,
    "evidence": Evidence,
}


def read_settings(path: Path) -> Settings:
    text = unicodedata.normalize("NFC", read_text(path, limit_mb=5))
    text = re.sub(r"\A\s*```\w*|```\s*\Z", "", text)  # the fence around text that is copied from a chat
    # Web pages and word processors put no-break spaces into indents and around "=".
    text = re.sub(r"(?m)^[^=\n\"']*(=[^\S\n]*)?", lambda start: start[0].replace("\xa0", " "), text)
    try:
        return Settings.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path}: {error}.{_syntax_help(text, str(error))}") from None
    except ValidationError as error:
        raise BadInput(f"{path}: {_explain(error.errors()[0])}") from None


def _syntax_help(text: str, message: str) -> str:
    place = re.search(r"line (\d+)", message)
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    if re.search("[“”‘’]", line):
        fix = 'Type straight quotes (") in place of the curly ones.'
    elif "\\" in line:
        fix = "Put text that has a backslash in single quotes: 'C:\\folder'."
    elif "twice" in message or "overwrite" in message:
        fix = "This name stands twice; keep one."
    else:
        fix = 'Write key = "text", key = 5 or key = true, and quote names with spaces: [brands."Acme Inc"].'
    return f"\n    {line.strip()}\n{fix}"


def _explain(error: Any) -> str:
    path = [str(part) for part in error["loc"]]
    shown = [part for part in path if part not in _TABLES or part[0] != "("]
    place = ".".join(shown)
    if error["type"] == "extra_forbidden":
        table = "" if len(path) == 1 else path[2] if path[0] == "engines" else path[0]
        keys = list(_TABLES[table].model_fields)
        if isinstance(error["input"], dict) and len(shown) == 3:
            return f'{place}: a name with a dot needs quotes. Write [{shown[0]}."{shown[1]}.{shown[2]}"].'
        close = difflib.get_close_matches(path[-1].lower(), keys, n=1)
        fix = f"Did you mean {close[0]}?" if close else f"The keys here are: {', '.join(keys)}."
        return f"{place} is not a known key. {fix}"
    if error["type"] == "missing":
        return f"{place} is missing. Add it."
    if error["type"] == "value_error":
        return f"{place}: {error['msg'].removeprefix('Value error, ').rstrip('.')}."
    if error["type"] in ("model_type", "dict_type"):
        return f"{place} must be a table: write [{place}] on a line of its own, with its keys below it."
    return f"{place} is {error['input']!r}, but {error['msg'].replace('Input', 'it', 1)}."
