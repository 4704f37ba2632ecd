"""The request that asks an API a question, and the set-up that it stands for."""

from dataclasses import replace
from urllib.parse import quote

from iso3166 import countries_by_alpha2

from .presets import Api, Dialect, Json, is_search_tool

# The other dialects take the temperature at the top of the request.
_SAMPLING_KEYS = {
    Dialect.GEMINI: "generationConfig",
    Dialect.INTERACTIONS: "generation_config",
    Dialect.MISTRAL: "completion_args",
}
_TIER_KEYS = ("service_tier", "serviceTier")
_COUNTRY_CODES_START = 2000  # DataForSEO's code for a country is this plus its number in ISO 3166


def request(api: Api, question: str, system: str | None) -> tuple[str, Json]:
    """The address and the body. For SearchApi, which takes a GET, the body is the query."""
    path, body = _path_and_body(api, question, system or None)
    named = {"effort": api.effort} if api.effort else {"model": api.model}
    given = {key: value for key, value in (named | body).items() if value is not None}
    whole = _merged(api.fixed_params | given | api.search_params, _with_temperature_in_place(api))
    if api.location and not api.is_search_vendor:
        whole["tools"] = [_located(tool, api) if is_search_tool(tool) else tool for tool in whole["tools"]]
    return f"{api.base_url}/{path}", whole


def _path_and_body(api: Api, question: str, system: str | None) -> tuple[str, Json]:
    asked, cap = {"role": "user", "content": question}, api.max_tokens
    match api.dialect:
        case Dialect.RESPONSES:
            body = {"input": question, "instructions": system, "max_output_tokens": cap, "store": False}
            return "responses", body
        case Dialect.ANTHROPIC:
            return "messages", {"messages": [asked], "system": system, "max_tokens": cap}
        case Dialect.GEMINI:
            model = quote(str(api.model).removeprefix("models/"), safe="")
            return f"models/{model}:generateContent", {
                "model": None,
                "contents": [{"role": "user", "parts": [{"text": question}]}],
                "systemInstruction": system and {"parts": [{"text": system}]},
                "generationConfig": cap and {"maxOutputTokens": cap},
            }
        case Dialect.INTERACTIONS:
            return "interactions", {
                "input": question,
                "system_instruction": system,
                "store": False,
                "generation_config": cap and {"max_output_tokens": cap},
            }
        case Dialect.MISTRAL:
            return "conversations", {
                "inputs": question,
                "instructions": system,
                "store": False,
                "completion_args": {"max_tokens": cap},
            }
        case Dialect.CHAT:
            messages = [{"role": "system", "content": system}, asked] if system else [asked]
            return "chat/completions", {"messages": messages, "max_tokens": cap}
        case Dialect.DATAFORSEO:
            return str(api.path), _dataforseo_task(api, question)
        case Dialect.SEARCHAPI:
            country = api.location.get("country")
            return "search", {"q": question, "gl": country and country.lower()}


def _dataforseo_task(api: Api, question: str) -> Json:
    # It decodes a keyword as part of an address, which would make "C  " of "C++".
    task: Json = {"keyword": question.replace("%", "%25").replace("+", "%2B")}
    if not api.params.keys() & {"location_name", "location_coordinate"}:
        country = countries_by_alpha2[api.location.get("country", "US")]
        task["location_code"] = _COUNTRY_CODES_START + int(country.numeric)
    if "language_name" not in api.params:
        task["language_code"] = "en"
    return task


def _with_temperature_in_place(api: Api) -> Json:
    params = dict(api.params)
    if "temperature" not in params or api.dialect not in _SAMPLING_KEYS:
        return params
    placed = {_SAMPLING_KEYS[api.dialect]: {"temperature": params.pop("temperature")}}
    return _merged(placed, params)


def _located(tool: Json, api: Api) -> Json:
    if api.preset == "perplexity-api":
        return tool | {"user_location": api.location}
    located = {"user_location": {"type": "approximate", **api.location}}
    return _merged(tool, {"parameters": located} if tool["type"] == "openrouter:web_search" else located)


def setup(api: Api) -> Json:
    """Everything that shapes the answers, which is the request without its question.

    Its hash is stored with every draw. The names in it are these two and the vendor's, and never change.
    The flex tier is left out, since it changes only the price.
    """
    url, body = request(api, "", api.system)
    shaping = {key: value for key, value in body.items() if not (key in _TIER_KEYS and value == "flex")}
    return {"url": url, "body": shaping}


def setups_with_flex(api: Api) -> list[Json]:
    """This same set-up as the first release described it, where the flex tier was used."""
    plain = setup(api)
    return [plain | {"body": {key: "flex"} | plain["body"]} for key in _TIER_KEYS if key not in plain["body"]]


def as_first_released(api: Api) -> Api:
    """The first release only offered Perplexity its search, which it could then answer without."""
    if api.preset != "perplexity-api":
        return api
    offered = {key: value for key, value in api.search_params.items() if key != "tool_choice"}
    return replace(api, effort=None, search_params=offered)


def _merged(base: Json, extra: Json) -> Json:
    both = {key for key in extra if isinstance(base.get(key), dict) and isinstance(extra[key], dict)}
    return base | extra | {key: _merged(base[key], extra[key]) for key in both}
