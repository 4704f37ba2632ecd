"""The tables of study.toml, and their defaults. reading.py reads the file."""

import datetime
import re
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from .apis import API_PRESETS, ApiEngine, Budget
from .batteries import Battery
from .calendar import Alerts, Retention, Schedule
from .pages import PageEngine
from .section import Section, Texts
from .stopwords import STOPWORDS
from .tracked import Brand, Fact

TieRule = Literal["first", "last", "mean", "least_drift", "most_drift"]


class Channel(StrEnum):
    """Something about answers in which a change can show."""

    TEXT = "text"
    SOURCES = "sources"
    DOMAINS = "domains"
    BRANDS = "brands"
    PRESENCE = "presence"
    MEANING = "meaning"  # needs a model, and so is off unless asked for


class Sampling(Section):
    """The [study] table."""

    name: str | None = None
    replicates: int = Field(default=5, ge=1, le=1000)
    seed: int = Field(default=0, ge=0)


def _without_region(code: object) -> str:
    """Makes "de" of "de-AT" and "DE_at"."""
    return re.split("[-_]", str(code).strip().lower())[0]


class Analysis(Section):
    language: Annotated[str, BeforeValidator(_without_region)] = "en"
    stopwords: Texts | None = None
    channels: list[Channel] = Field(
        default=[each for each in Channel if each is not Channel.MEANING], min_length=1
    )
    alpha: float = Field(default=0.05, ge=0.001, le=0.5)
    false_alerts_per_year: float = Field(default=1, ge=0.1, le=100)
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


# Pydantic puts these into the place of an error, after the engine's name.
API_TAG, PAGE_TAG = "(api)", "(page)"


def _engine_kind(engine: Any) -> str:
    preset = engine.get("preset") if isinstance(engine, dict) else getattr(engine, "preset", None)
    return API_TAG if str(preset).lower() in API_PRESETS else PAGE_TAG


Engine = Annotated[
    Annotated[ApiEngine, Tag(API_TAG)] | Annotated[PageEngine, Tag(PAGE_TAG)], Discriminator(_engine_kind)
]
Name = Annotated[str, Field(pattern=r"\S")]


class Settings(Section):
    study: Sampling = Field(default_factory=Sampling)
    analysis: Analysis = Field(default_factory=Analysis)
    engines: dict[Name, Engine] = Field(default={})
    brands: dict[Name, Brand] = Field(default={})
    facts: dict[Name, Fact] = Field(default={})
    events: dict[Name, Event] = Field(default={})
    batteries: dict[Name, Battery] = Field(default={})
    schedule: Schedule = Field(default_factory=Schedule)
    alerts: Alerts = Field(default_factory=Alerts)
    budget: Budget = Field(default_factory=Budget)
    evidence: Retention = Field(default_factory=Retention)

    @property
    def own_brands(self) -> list[str]:
        return [name for name, brand in self.brands.items() if brand.own]
