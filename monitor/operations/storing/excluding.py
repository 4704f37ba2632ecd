"""Setting draws aside, and taking that back. Each gives the exclusions that are then in force."""

from dataclasses import replace
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path

import polars as pl

from ....queries.errors import BadInput
from ....waves.archive.attempts import distinct_values
from ....waves.archive.battery_scores import SCORES, every_score
from ....waves.archive.draws import draws_named_by, undoing_would_double_draws
from ....waves.archive.exclusions import in_force, named_by, next_exclusion
from ....waves.archive.reader import Reader
from ....waves.archive.records import ExclusionRule, ExclusionUndone
from ....waves.status import status
from ...folder import StudyFolder

_NAMES_SUGGESTED = 5


def exclude(study: StudyFolder, rule: ExclusionRule, reason: str) -> pl.DataFrame:
    """The rule may name an import by its file alone."""
    if not rule.by_column or not reason.strip():
        raise BadInput("Say which draws to set aside, and why: --wave w3 --reason 'the site was down'.")
    with study.archive.read() as reader:
        if rule.source:
            rule = replace(rule, source=_import_named(reader, rule.source))
        named = draws_named_by(reader, rule, ["wave"])
        scored = every_score(reader).filter(named_by([rule], SCORES))
        if named.is_empty() and scored.is_empty():
            raise BadInput(f"No draw fits {rule.in_words()}.{_nearest_names(reader, rule)}")
        study.archive.add(next_exclusion(reader, rule, reason.strip()))
    return _stored_exclusions(study)


def undo(study: StudyFolder, number: int) -> pl.DataFrame:
    with study.archive.read() as reader:
        rules = {exclusion.number: exclusion.rule for exclusion in in_force(reader)}
        if number not in rules:
            raise BadInput(f"There is no exclusion {number} in force. `driftfloor status` lists them.")
        if undoing_would_double_draws(reader, rules[number]):
            raise BadInput("A later import replaced some of these draws. Exclude that import first.")
    study.archive.add(ExclusionUndone(number, datetime.now(UTC)))
    return _stored_exclusions(study)


def _stored_exclusions(study: StudyFolder) -> pl.DataFrame:
    study.archive.flush()
    with study.archive.read() as reader:
        return status(reader).exclusions


def _import_named(reader: Reader, name: str) -> str:
    """An import is known as FILE@HASH, or as FILE if only one has that name."""
    imports = status(reader).imports["source"].to_list()
    fitting = [each for each in imports if Path(name).name in (each, each.rpartition("@")[0])]
    if len(fitting) != 1:
        raise BadInput(
            f"{name} does not name one import. Choose from: {', '.join(fitting or imports) or 'none'}."
        )
    return fitting[0]


def _nearest_names(reader: Reader, rule: ExclusionRule) -> str:
    for column, value in rule.by_column.items():
        known = distinct_values(reader, column)
        if known.len() and value not in known:
            nearest = get_close_matches(str(value), known.cast(pl.String), n=_NAMES_SUGGESTED, cutoff=0)
            return f" The nearest in {column} are: {', '.join(nearest)}."
    return ""
