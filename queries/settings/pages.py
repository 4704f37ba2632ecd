"""A browser engine's table in study.toml. docs/engines.md explains each key."""

import re
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator, model_validator

from .apis import API_PRESETS
from .section import EngineSection, Texts

SCHEMES = {"url": ("http", "https"), "attach": ("http", "https", "ws", "wss"), "remote": ("ws", "wss")}


class PageEngine(EngineSection):
    url: str | None = None
    locale: str | None = Field(default=None, pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8})*$")
    frame: str | None = None

    # Getting ready
    dismiss: Texts = Field(default=[])
    new_chat: Texts = Field(default=[])
    private_switch: Texts = Field(default=[])
    private_mode: Texts = Field(default=[])
    prepare: Texts = Field(default=[])

    # Asking and waiting
    prompt_box: Texts = Field(default=[])
    submit: Texts = Field(default=[])
    busy: Texts = Field(default=[])
    done: Texts = Field(default=[])
    settle_seconds: float = Field(default=0.4, ge=0)
    quiet_seconds: float = Field(default=3, gt=0)

    # Reading
    answer: Texts = Field(default=[])
    turn: Texts = Field(default=[])
    expand: Texts = Field(default=[])
    remove: Texts = Field(default=[])
    omit: Texts = Field(default=[])
    model_label: Texts = Field(default=[])
    citations: Texts = Field(default=[])
    chips: Texts = Field(default=[])
    cards: Texts = Field(default=[])
    open_chips: bool = False
    not_sources: Texts = Field(default=[])

    # States other than an answer
    no_answer: Texts = Field(default=[])
    login_wall: Texts = Field(default=[])
    signed_out: Texts = Field(default=[])
    challenge: Texts = Field(default=[])
    limit: Texts = Field(default=[])

    # Where the browser runs
    headless: bool = True
    attach: str | None = None
    remote: str | None = None

    @property
    def asks_by_url(self) -> bool:
        return "{question}" in (self.url or "")

    @property
    def lacks_selectors(self) -> bool:
        """Whether it cannot be asked until `doctor --fix`, or a person, has described its page."""
        return self.preset is None and not (self.answer and (self.prompt_box or self.asks_by_url))

    @property
    def model_labels(self) -> list[tuple[str, str]]:
        """Each selector, and the attribute to read if it names one. XPath has an @ of its own."""
        split = (re.split(r"@(?=[\w-]+$)", label) for label in self.model_label)
        return [(selector, "".join(attribute)) for selector, *attribute in split]

    @field_validator("url", "attach", "remote")
    @classmethod
    def _is_an_address(cls, value: str | None, info: ValidationInfo) -> str | None:
        schemes = SCHEMES[str(info.field_name)]
        if value is not None and not ((parts := urlsplit(value)).scheme in schemes and parts.hostname):
            raise ValueError(
                f"must be a whole address that starts with {' or '.join(f'{s}://' for s in schemes)}"
            )
        return value

    @model_validator(mode="before")
    @classmethod
    def _is_no_api(cls, keys: object) -> object:
        if isinstance(keys, dict) and (own := [key for key in ("base_url", "model") if key in keys]):
            raise ValueError(f"{own[0]} is only for an API, so set preset to one of {', '.join(API_PRESETS)}")
        return keys

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.attach and self.remote:
            raise ValueError("attach and remote name two different browsers; keep one")
        if self.preset is None and self.url is None:
            raise ValueError("an engine without a preset needs url; add that, or name a preset")
        return self
