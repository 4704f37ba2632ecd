"""A study's design as plain statements that can be frozen, published and compared."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

from pydantic_core import to_jsonable_python

from .files import fingerprint
from .questions import Question
from .settings.apis import ApiEngine
from .settings.section import Section
from .settings.study import Settings

FILE = "preregistration.md"
Statements = dict[str, Any]
"""A design as it is stored. Its keys are the names below and those of study.toml, and are never renamed."""

METHOD = "method version"
STOPWORDS = "stopwords"
RULES = {
    "baseline rule": "the last four waves as onsets, each against eight before it, since the last change",
    "alert rule": "each look spends its share of false_alerts_per_year, and allows for ordinary turnover",
    "exclusion rule": "failed draws, and cells whose wording or set-up was edited; all else departs",
}
"""The method in words, for the reader. Only its version is compared, so these may be reworded."""
_RELEASED_RULES = {"baseline rule", "exclusion rule"}  # old entries hold these, whatever RULES becomes
_QUOTED_CHARACTERS = 80  # an old and a new value that fit on a line are shown
PRIMARY = "each engine's verdict on each wave, over all channels together"


def without_folders(model: str) -> str:
    """A model on disk is named by its last part; "owner/name" is a public name, and stays."""
    path = PureWindowsPath(model)  # reads both kinds of slash
    return path.name if path.anchor or model.startswith(("~", ".")) else model


@dataclass
class Design:
    """What a study says today, in the form in which it would be frozen."""

    statements: Statements = field(default_factory=dict)
    # An entry that was frozen before a key existed is read as holding that key's default.
    defaults: Statements = field(default_factory=dict)  # of [analysis], whose keys stand at the top
    table_defaults: dict[str, Statements] = field(default_factory=dict)  # by subject
    has_own_stopwords: bool = False
    # By an engine's subject, the hashes that the first release gave to the same table of study.toml
    same_setups: dict[str, Sequence[str]] = field(default_factory=dict)  # for the same answers
    replaced_setups: dict[str, Sequence[str]] = field(default_factory=dict)  # for a request that has changed

    def add_earlier_setups(self, engine: str, same: Sequence[str], replaced: Sequence[str]) -> None:
        self.same_setups[f"engine {engine}"], self.replaced_setups[f"engine {engine}"] = same, replaced

    def add_table(self, subject: str, table: Section) -> None:
        self.statements[subject] = _values(table)
        self.table_defaults[subject] = _defaults(table)


def _values(table: Section) -> Statements:
    return table.model_dump(mode="json", by_alias=True)


def _defaults(table: Section) -> Statements:
    return {
        key.alias or name: to_jsonable_python(key.get_default(call_default_factory=True))
        for name, key in type(table).model_fields.items()
        if not key.is_required()
    }


def design_of(
    settings: Settings,
    questions: Sequence[Question],
    setups: Mapping[str, str],
    scorings: Mapping[str, str],
    method: int,
) -> Design:
    """Addresses and system prompts may be private, so an engine's set-up stands here as its hash."""
    analysis = settings.analysis
    design = Design(defaults=_defaults(analysis), has_own_stopwords=analysis.stopwords is not None)
    stated = design.statements
    stated |= {METHOD: method, **RULES}
    stated |= {"replicates": settings.study.replicates, "order seed": settings.study.seed}
    design.add_table("calendar", settings.schedule)

    stated |= _values(analysis) | {STOPWORDS: " ".join(analysis.stop_list)}
    del stated["meaning_model"]
    if "meaning" in analysis.channels:
        stated["meaning_model"] = without_folders(analysis.meaning_model)

    for name, engine in settings.engines.items():
        model = without_folders(engine.model or "") if isinstance(engine, ApiEngine) else None
        stated[f"engine {name}"] = {"preset": engine.preset, "model": model, "setup": setups[name]}
    for question in questions:
        described = {"question": question.question, "topic": question.topic}
        if question.system is not None:
            described["system"] = fingerprint(question.system)
        stated[f"question {question.intent_id} ({question.phrasing_id})"] = described
    for kind, tables in (("brand", settings.brands), ("fact", settings.facts), ("event", settings.events)):
        for name, table in tables.items():
            design.add_table(f"{kind} {name}", table)
    stated |= {f"scoring of {name}": scoring for name, scoring in scorings.items()}
    return design


ABSENT = object()  # None will not do, as it is the value of a key that was left out


@dataclass(frozen=True)
class Deviation:
    subject: str
    frozen: Any
    now: Any
    is_edit: bool  # made by the user, who must amend; otherwise it came with an upgrade

    def worded(self) -> str:
        if self.frozen is ABSENT:
            return f"{self.subject} was added"
        if self.now is ABSENT:
            return f"{self.subject} was removed"
        if len(f"{self.frozen}{self.now}") < _QUOTED_CHARACTERS:
            return f"{self.subject} went from {self.frozen} to {self.now}"
        return f"{self.subject} was edited" if self.is_edit else f"{self.subject} changed"


def differences(frozen: Statements, design: Design) -> list[Deviation]:
    now = design.statements
    frozen = _with_later_keys(frozen, design)
    ours = {METHOD}
    if frozen.get(METHOD) != now[METHOD] and not design.has_own_stopwords:
        ours.add(STOPWORDS)  # the built-in list is part of the method

    found = []
    for subject in frozen | now:
        before: Any
        after: Any
        before, after = frozen.get(subject, ABSENT), now.get(subject, ABSENT)
        if any(before == after | {"setup": same} for same in design.same_setups.get(subject, ())):
            continue
        if before != after and any(
            before == after | {"setup": replaced} for replaced in design.replaced_setups.get(subject, ())
        ):
            found.append(Deviation(f"the request to {subject}", before, after, is_edit=False))
        elif before != after and subject not in RULES and subject not in _RELEASED_RULES:
            found.append(Deviation(subject, before, after, is_edit=subject not in ours))
    return found


def _with_later_keys(frozen: Statements, design: Design) -> Statements:
    completed = _completed(frozen, design.statements, design.defaults)
    for subject, defaults in design.table_defaults.items():
        if subject in frozen:
            completed[subject] = _completed(frozen[subject], design.statements[subject], defaults)
    return completed


def _completed(frozen: Statements, now: Statements, defaults: Statements) -> Statements:
    return frozen | {key: defaults[key] for key in now if key in defaults and key not in frozen}


def document(entries: Sequence[Mapping[str, Any]]) -> str:
    """The first entry is the preregistration and the rest amend it. Each holds the hash of the one before."""
    # A study's file is checked against this text, so new wording would make every old file count as edited.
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
