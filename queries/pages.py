"""A browser engine's table in study.toml. docs/engines.md explains each key."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import (
    BeforeValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from .section import EngineSection


def _as_list(value: object) -> object:
    if isinstance(value, str):
        return [value] if value.strip() else []
    return value


Texts = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]], BeforeValidator(_as_list)
]
"""One string, or a list of them. Selectors are listed newest layout first."""

SCHEMES = {"url": ("http", "https"), "attach": ("http", "https", "ws", "wss"), "remote": ("ws", "wss")}


class PageEngine(EngineSection):
    url: str | None = None
    locale: str | None = Field(default=None, pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]{2,8})*$")
    frame: str | None = None

    # Getting ready
    dismiss: Texts = []
    new_chat: Texts = []
    private_switch: Texts = []
    private_mode: Texts = []
    prepare: Texts = []

    # Asking and waiting
    prompt_box: Texts = []
    submit: Texts = []
    busy: Texts = []
    done: Texts = []
    settle_seconds: float = Field(default=0.4, ge=0)
    quiet_seconds: float = Field(default=3, gt=0)

    # Reading
    answer: Texts = []
    turn: Texts = []
    expand: Texts = []
    remove: Texts = []
    omit: Texts = []
    model_label: Texts = []
    citations: Texts = []
    chips: Texts = []
    cards: Texts = []
    open_chips: bool = False
    not_sources: Texts = []

    # States other than an answer
    no_answer: Texts = []
    login_wall: Texts = []
    signed_out: Texts = []
    challenge: Texts = []
    limit: Texts = []

    # Where the browser runs
    headless: bool = True
    attach: str | None = None
    remote: str | None = None

    @property
    def asks_by_url(self) -> bool:
        return "{question}" in (self.url or "")

    @field_validator("url", "attach", "remote")
    @classmethod
    def _is_an_address(cls, value: str | None, info: ValidationInfo) -> str | None:
        schemes = SCHEMES[str(info.field_name)]
        if value is not None and not ((parts := urlsplit(value)).scheme in schemes and parts.hostname):
            raise ValueError(
                f"must be a whole address that starts with {' or '.join(f'{s}://' for s in schemes)}"
            )
        return value

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.attach and self.remote:
            raise ValueError("attach and remote name two different browsers; keep one")
        needed = {"url": self.url, "prompt_box": self.prompt_box or self.asks_by_url, "answer": self.answer}
        if self.preset is None and (absent := [key for key, value in needed.items() if not value]):
            raise ValueError(
                f"an engine without a preset needs {' and '.join(absent)}; add that, or name a preset"
            )
        return self
