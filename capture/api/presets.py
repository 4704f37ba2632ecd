"""An API engine with its preset filled in. What its API cannot do is refused here."""

import tomllib
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any

from ...queries.errors import BadInput
from ...queries.settings.apis import ApiEngine, takes_a_system_prompt

Json = dict[str, Any]

_OWN_KEYS = {"model", "base_url", "key_variable", "system", "max_tokens", "params", "dollars_per_draw"}
GROUNDING_TERMS = (
    "Google's terms restrict storing, analysing and republishing results that are grounded in its search. "
    "Read them before you run this engine. A bundle leaves its texts and evidence out, "
    "unless you pass --grounded."
)


class Dialect(StrEnum):
    """A shape of requests and replies, which several vendors may share."""

    RESPONSES = "responses"
    CHAT = "chat"
    ANTHROPIC = "anthropic"
    GEMINI = "gemini"
    INTERACTIONS = "interactions"
    MISTRAL = "mistral"
    DATAFORSEO = "dataforseo"
    SEARCHAPI = "searchapi"


@dataclass(frozen=True)
class Api:
    preset: str
    dialect: Dialect
    base_url: str
    params: Json
    timeout_seconds: float
    model: str | None = None
    effort: str | None = None  # Perplexity's, which picks the model
    path: str | None = None  # where the dialect has several
    fixed_params: Json = field(default_factory=dict)
    search_params: Json = field(default_factory=dict)
    location: dict[str, str] = field(default_factory=dict)
    system: str | None = None
    max_tokens: int | None = None
    key_variable: str | None = None
    key_header: str | None = None  # None for a bearer token
    login_variable: str | None = None  # for basic authentication, in which the key is the password
    headers: dict[str, str] = field(default_factory=dict)
    price_list: str | None = None
    dollars_per_draw: float | None = None
    cites_only_inline: bool = False  # its lists of sources hold all that it met
    may_hide_citations: bool = False  # in its ordinary course, so that there is nothing to repair
    is_results_page: bool = False  # which need not have an answer on it

    @property
    def is_search_vendor(self) -> bool:
        return self.dialect in (Dialect.DATAFORSEO, Dialect.SEARCHAPI)


@cache
def _presets() -> dict[str, Json]:
    return tomllib.loads(Path(__file__).with_name("presets.toml").read_text(encoding="utf-8"))


def resolve(name: str, engine: ApiEngine) -> Api:
    preset_name = engine.preset or "openai-compatible"
    preset = dict(_presets()[preset_name])
    preset = _presets().get(preset.pop("extends", ""), {}) | preset
    location = engine.location.model_dump(exclude_none=True) if engine.location else {}
    if problem := _lack(engine, preset) or _location_problem(engine, location, preset):
        raise BadInput(f"study.toml, [engines.{name}]: {problem}")

    values = preset | engine.model_dump(include=_OWN_KEYS, exclude_none=True)
    values.pop("location_fields", None)
    if "timeout_seconds" in engine.model_fields_set or "timeout_seconds" not in preset:
        values["timeout_seconds"] = engine.timeout_seconds
    if engine.search is False:
        values.pop("search_params", None)
    if engine.search is False or engine.model or "preset" in engine.params:
        values.pop("effort", None)
    values["dialect"] = Dialect(values["dialect"])
    return Api(preset=preset_name, location=location, **values)


def _lack(engine: ApiEngine, preset: Json) -> str | None:
    if not takes_a_system_prompt(engine):
        given = [key for key in ("model", "system", "max_tokens") if getattr(engine, key) is not None]
        if engine.search is False and "search_params" not in preset:
            given.append("search")
        return (
            f"this preset reads a public site, on which `{given[0]}` cannot be set. Remove it."
            if given
            else None
        )
    for key, example in (("base_url", "http://127.0.0.1:8080/v1"), ("model", "the model's name")):
        if key not in preset and getattr(engine, key) is None:
            return f'this preset has no {key} of its own. Add {key} = "{example}".'
    if engine.search and "search_params" not in preset:
        return (
            'this preset has no web search. Use preset = "openrouter", or remove `search` and '
            "put the server's own search options in `params`."
        )
    return None


def is_search_tool(tool: object) -> bool:
    return isinstance(tool, dict) and "web_search" in str(tool.get("type"))


def _location_problem(engine: ApiEngine, location: dict[str, str], preset: Json) -> str | None:
    taken = preset.get("location_fields", [])
    if location and not taken:
        return (
            "this API has no field for a location. Remove `location`, and name the place in your questions."
        )
    if refused := [key for key in location if key not in taken]:
        return f"this API's location has no {refused[0]}. Keep to {', '.join(taken)}."
    if location and takes_a_system_prompt(engine):
        tools = engine.params.get("tools", [] if engine.search is False else preset["search_params"]["tools"])
        if not (isinstance(tools, list) and any(map(is_search_tool, tools))):
            return "`location` steers only the web search, which is off. Remove it, or turn the search on."
    return None


def cautions(engine: ApiEngine, api: Api) -> dict[str, str]:
    """What a person should know before relying on this engine, by subject."""
    found = {}
    if engine.is_grounded_by_google:
        found["terms"] = GROUNDING_TERMS
    if api.model == "mistral-medium-latest":
        found["retirement"] = (
            "Mistral deprecates mistral-medium-latest on 2027-04-30. Name a dated `model` for a longer study."
        )
    if api.dialect is Dialect.ANTHROPIC and "temperature" in api.params:
        found["temperature"] = "Anthropic's current API has no temperature. Remove it from `params`."
    return found
