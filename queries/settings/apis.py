"""An engine that is asked through its API."""

import json
import re
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from iso3166 import countries_by_alpha2
from pydantic import Field, field_validator

from .section import EngineSection, Section

# These vendors put a question to a public site, and send back what it showed.
SEARCH_VENDOR_PRESETS = (
    "dataforseo-google-ai-mode",
    "dataforseo-google-ai-overview",
    "dataforseo-chatgpt",
    "dataforseo-gemini",
    "searchapi-google-ai-mode",
    "searchapi-google-ai-overview",
    "searchapi-chatgpt",
    "searchapi-gemini",
    "searchapi-perplexity",
    "searchapi-copilot",
)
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
    *SEARCH_VENDOR_PRESETS,
)
_OF_VENDORS = ("keyword", "q", "api_key")  # their names for the question and the key


class Location(Section):
    """Where the engine is to search from."""

    country: str | None = None
    region: str | None = Field(default=None, min_length=1)
    city: str | None = Field(default=None, min_length=1)
    timezone: str | None = None

    @field_validator("country")
    @classmethod
    def _country_code(cls, code: str) -> str:
        if code.upper() not in countries_by_alpha2:
            raise ValueError('write the two letters of ISO 3166, such as "DE", "GB" or "US"')
        return code.upper()

    @field_validator("timezone")
    @classmethod
    def _zone_name(cls, name: str) -> str:
        if name not in available_timezones():
            raise ValueError('write the name of a time zone, such as "Europe/Berlin"')
        return name


class Budget(Section):
    monthly_dollars: float | None = Field(default=None, gt=0)  # for all API engines together


class ApiEngine(EngineSection):
    """A key that is left out takes its preset's value."""

    model: str | None = Field(default=None, min_length=1)
    base_url: str | None = None
    key_variable: str | None = None
    system: str | None = None
    search: bool | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    location: Location | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    concurrency: int = Field(default=2, ge=1, le=64)
    pause_seconds: float = Field(default=0, ge=0)
    # As long as the vendors' own clients wait. Giving up sooner loses the long answers, and pays for them.
    timeout_seconds: float = Field(default=600, gt=0)
    dollars_per_draw: float | None = Field(default=None, ge=0)  # for replies that report no cost

    @property
    def is_grounded_by_google(self) -> bool:
        is_gemini = self.preset in ("gemini-api", "gemini-interactions")
        return is_gemini and bool(self.params.get("tools", self.search is not False))

    @property
    def has_zero_temperature(self) -> bool:
        """Some APIs take it within a table of the request."""
        tables = [self.params, *(value for value in self.params.values() if isinstance(value, dict))]
        return any(table.get("temperature") == 0 for table in tables)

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
        if taken := params.keys() & {
            "model",
            "messages",
            "input",
            "inputs",
            "contents",
            "stream",
            *_OF_VENDORS,
        }:
            raise ValueError(f"remove {', '.join(sorted(taken))}, which driftfloor sets itself")
        try:
            json.dumps(params, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("use only text, finite numbers, true, false, lists and tables") from None
        return params


def takes_a_system_prompt(engine: EngineSection) -> bool:
    return isinstance(engine, ApiEngine) and engine.preset not in SEARCH_VENDOR_PRESETS
