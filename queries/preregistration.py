"""A study's design as plain statements that can be frozen, published and compared."""

import json
from collections.abc import Mapping, Sequence
from pathlib import PureWindowsPath
from typing import Any

from .files import fingerprint
from .questions import Question
from .settings.apis import ApiEngine
from .settings.study import Settings

FILE = "preregistration.md"
Design = dict[str, Any]
_RULES = {
    "baseline rule": "a wave against the four before it, and the first four, since the last change",
    "exclusion rule": "failed draws, and cells whose wording or set-up was edited; all else departs",
}
PRIMARY = "each engine's verdict on each wave, over all channels together"


def without_folders(model: str) -> str:
    """A model on disk is named by its last part; "owner/name" is a public name, and stays."""
    path = PureWindowsPath(model)  # reads both kinds of slash
    return path.name if path.anchor or model.startswith(("~", ".")) else model


def design_of(
    settings: Settings, questions: Sequence[Question], setups: Mapping[str, str], method: int
) -> Design:
    """Addresses and system prompts may be private, so an engine's set-up stands here as its hash."""
    design: Design = {"method version": method, **_RULES, "replicates": settings.study.replicates}
    design |= {"order seed": settings.study.seed, "calendar": settings.schedule.model_dump()}
    design |= settings.analysis.model_dump() | {"stopwords": " ".join(settings.analysis.stop_list)}
    model = design.pop("meaning_model")
    if "meaning" in settings.analysis.channels:
        design["meaning_model"] = without_folders(model)
    for name, engine in settings.engines.items():
        model = without_folders(engine.model or "") if isinstance(engine, ApiEngine) else None
        design[f"engine {name}"] = {"preset": engine.preset, "model": model, "setup": setups[name]}
    for question in questions:
        system = {} if question.system is None else {"system": fingerprint(question.system)}
        described = {"question": question.question, "topic": question.topic, **system}
        design[f"question {question.intent_id} ({question.phrasing_id})"] = described
    for kind, tracked in (("brand", settings.brands), ("fact", settings.facts), ("event", settings.events)):
        design |= {f"{kind} {name}": value.model_dump(mode="json") for name, value in tracked.items()}
    return design


def differences(frozen: Design, now: Design) -> list[str]:
    def described(key: str) -> str:
        if key not in frozen or key not in now:
            return f"{key} was {'added' if key in now else 'removed'}"
        brief = len(f"{frozen[key]}{now[key]}") < 80
        return f"{key} went from {frozen[key]} to {now[key]}" if brief else f"{key} was edited"

    return [described(key) for key in frozen | now if frozen.get(key, ()) != now.get(key, ())]


def document(entries: Sequence[Mapping[str, Any]]) -> str:
    """The first entry is the preregistration and the rest amend it. Each holds the hash of the one before."""
    lines = [
        "# Preregistration\n",
        "Each hash is the SHA-256 of the JSON below it, as Python's `json.dumps(value, sort_keys=True)`",
        "writes it. The dates come from the author's clock; posting this file publicly is what proves them.",
    ]
    for number, entry in enumerate(entries):
        title = f"Amendment {number}" if number else "The design"
        lines += [f"\n## {title}, {entry['date']}\n", f"SHA-256: `{fingerprint(entry)}`\n"]
        # Indented, so that no question can close the block or be read as Markdown.
        lines += ["    " + line for line in json.dumps(entry, indent=2, ensure_ascii=False).split("\n")]
    return "\n".join(lines) + "\n"
