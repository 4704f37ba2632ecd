"""An engine that is asked through its API."""

import json
import re
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from .section import EngineSection

# "gemini", "perplexity" and "mistral" name the sites' browser presets, hence the suffix.
API_PRESETS = (
    "openai",
    "anthropic",
    "gemini-api",
    "gemini-interactions",
    "perplexity-api",
    "xai",
    "mistral-api",
    "openrouter",
    "openai-compatible",
)


class ApiEngine(EngineSection):
    """A key that is left out takes its preset's value."""

    model: str | None = Field(default=None, min_length=1)
    base_url: str | None = None
    key_variable: str | None = None
    system: str | None = None
    search: bool | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    params: dict[str, Any] = Field(default_factory=dict)
    concurrency: int = Field(default=2, ge=1, le=64)
    pause_seconds: float = Field(default=0, ge=0)

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or " " in url:
            raise ValueError('write an address such as "http://127.0.0.1:8080/v1"')
        if parts.username or parts.password or parts.query or parts.fragment:
            raise ValueError("take the password or query out of it; a key belongs in the environment")
        return url.rstrip("/")

    @field_validator("key_variable")
    @classmethod
    def _variable_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError('give the name of an environment variable, such as "MY_API_KEY", not the key')
        return name

    @field_validator("params")
    @classmethod
    def _sendable(cls, params: dict[str, Any]) -> dict[str, Any]:
        if taken := params.keys() & {"model", "messages", "input", "inputs", "contents", "stream"}:
            raise ValueError(f"remove {', '.join(sorted(taken))}, which driftfloor sets itself")
        try:
            json.dumps(params, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("use only text, finite numbers, true, false, lists and tables") from None
        return params
