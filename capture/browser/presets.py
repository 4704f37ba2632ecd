"""A browser engine with its preset filled in, and its set-up."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from ...queries.errors import BadInput
from ...queries.settings.pages import PageEngine
from ..parsing import PARSER_REVISION

PRESET_FOLDER = Path(__file__).with_name("sites")
PRESETS = sorted(path.stem for path in PRESET_FOLDER.glob("*.toml"))


@cache
def _preset(name: str) -> dict[str, Any]:
    keys = tomllib.loads((PRESET_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    return _preset(keys.pop("extends")) | keys if "extends" in keys else keys


def resolve(name: str, engine: PageEngine) -> PageEngine:
    """The engine's preset, with each key that the study sets put in place of the preset's."""
    if engine.preset is None:
        return engine
    if engine.preset not in PRESETS:
        raise BadInput(
            f'study.toml, [engines.{name}]: there is no browser preset "{engine.preset}". '
            f"Use one of {', '.join(PRESETS)}, or give the page's url and no preset."
        )
    return PageEngine.model_validate(_preset(engine.preset) | engine.model_dump(exclude_unset=True))


def reading_rules(engine: PageEngine) -> dict[str, Any]:
    """What decides how a saved page is read. When it changes, the earlier pages are read again."""
    return {
        "parser": PARSER_REVISION,
        "answer": engine.answer,
        "turn": engine.turn,
        "remove": engine.remove,
        "omit": engine.omit,
        "citations": engine.citations,
        "chips": engine.chips,
        "cards": engine.cards,
        "not_sources": engine.not_sources,
        "no_answer": engine.no_answer,
        "model_label": engine.model_label,
    }


def setup(engine: PageEngine) -> dict[str, Any]:
    """What shapes the answers. Repairing a selector leaves it alone, so the waves stay comparable.

    Its hash is stored with every draw, so these names never change, and what is unset is left out.
    """
    engine = resolve(str(engine.preset), engine)
    shaping = {
        "preset": engine.preset,
        "url": engine.url,
        "locale": engine.locale,
        "prepare": engine.prepare,
        "private_mode": bool(engine.private_mode),
    }
    return {key: value for key, value in shaping.items() if value}
