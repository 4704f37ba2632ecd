"""An API engine with its preset filled in, and the request that asks it a question."""

import tomllib
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...queries.errors import BadInput
from ...queries.settings.apis import ApiEngine

Json = dict[str, Any]


class Dialect(StrEnum):
    """A shape of requests and replies, which several vendors may share."""

    RESPONSES = "responses"
    CHAT = "chat"
    ANTHROPIC = "anthropic"
    GEMINI = "gemini"
    INTERACTIONS = "interactions"
    MISTRAL = "mistral"


@dataclass(frozen=True)
class Api:
    dialect: Dialect
    base_url: str
    model: str
    params: Json
    search_params: Json = field(default_factory=dict)
    system: str | None = None
    max_tokens: int | None = None
    key_variable: str | None = None
    key_header: str | None = None  # None for a bearer token
    headers: dict[str, str] = field(default_factory=dict)


@cache
def _presets() -> dict[str, Json]:
    return tomllib.loads(Path(__file__).with_name("presets.toml").read_text(encoding="utf-8"))


def resolve(name: str, engine: ApiEngine) -> Api:
    own = {"model", "base_url", "key_variable", "system", "max_tokens", "params"}
    values = _presets()[engine.preset or "openai-compatible"] | engine.model_dump(
        include=own, exclude_none=True
    )
    place = f"study.toml, [engines.{name}]"
    for key, example in (("base_url", "http://127.0.0.1:8080/v1"), ("model", "the model's name")):
        if key not in values:
            raise BadInput(f'{place}: this preset has no {key} of its own. Add {key} = "{example}".')
    if engine.search and "search_params" not in values:
        raise BadInput(
            f'{place}: this preset has no web search. Use preset = "openrouter", or remove `search` and '
            "put the server's own search options in `params`."
        )
    if engine.search is False:
        values.pop("search_params", None)
    values["dialect"] = Dialect(values["dialect"])
    return Api(**values)


def request(api: Api, question: str, system: str | None) -> tuple[str, Json]:
    """The address and the body."""
    asked = {"role": "user", "content": question}
    cap, system = api.max_tokens, system or None
    body: Json
    match api.dialect:
        case Dialect.RESPONSES:
            path = "responses"
            body = {"input": question, "instructions": system, "max_output_tokens": cap, "store": False}
        case Dialect.ANTHROPIC:
            path = "messages"
            body = {"messages": [asked], "system": system, "max_tokens": cap}
        case Dialect.GEMINI:
            path = f"models/{quote(api.model.removeprefix('models/'), safe='')}:generateContent"
            body = {
                "model": None,
                "contents": [{"role": "user", "parts": [{"text": question}]}],
                "systemInstruction": system and {"parts": [{"text": system}]},
                "generationConfig": cap and {"maxOutputTokens": cap},
            }
        case Dialect.INTERACTIONS:
            path = "interactions"
            body = {"input": question, "system_instruction": system, "store": False}
            body["generation_config"] = cap and {"max_output_tokens": cap}
        case Dialect.MISTRAL:
            path = "conversations"
            body = {"inputs": question, "instructions": system, "store": False}
            body["completion_args"] = {"max_tokens": cap}
        case Dialect.CHAT:
            path = "chat/completions"
            body = {"messages": [{"role": "system", "content": system}, asked] if system else [asked]}
            body["max_tokens"] = cap
    given = {key: value for key, value in ({"model": api.model} | body).items() if value is not None}
    return f"{api.base_url}/{path}", _merged(given | api.search_params, api.params)


def setup(api: Api) -> Json:
    """Everything that shapes the answers, which is the request without its question.

    Its hash is stored with every draw. The names in it are these two and the vendor's, and never change.
    """
    url, body = request(api, "", api.system)
    return {"url": url, "body": body}


def _merged(base: Json, extra: Json) -> Json:
    both = {key for key in extra if isinstance(base.get(key), dict) and isinstance(extra[key], dict)}
    return base | extra | {key: _merged(base[key], extra[key]) for key in both}
