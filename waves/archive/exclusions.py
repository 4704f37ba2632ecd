"""Setting draws aside. A rule is a record in the archive, and so is its undoing: nothing is deleted."""

from collections.abc import Container, Iterable
from datetime import UTC, datetime

import polars as pl

from .reader import Reader
from .records import Exclusion, ExclusionRule, ExclusionUndone


def in_force(reader: Reader) -> list[Exclusion]:
    undone = {undoing.number for undoing in reader.records(ExclusionUndone)}
    return [exclusion for exclusion in reader.records(Exclusion) if exclusion.number not in undone]


def rules_in_force(reader: Reader) -> list[ExclusionRule]:
    return [exclusion.rule for exclusion in in_force(reader)]


def next_exclusion(reader: Reader, rule: ExclusionRule, reason: str) -> Exclusion:
    """With the next free number, ready to be added."""
    return Exclusion(len(reader.records(Exclusion)) + 1, datetime.now(UTC), rule, reason)


def named_by(rules: Iterable[ExclusionRule], columns: Container[str]) -> pl.Expr:
    """Whether any of the rules names a row of a frame with these columns."""
    named = pl.lit(False)
    for rule in rules:
        if all(column in columns for column in rule.by_column):
            named |= pl.all_horizontal(pl.col(column) == value for column, value in rule.by_column.items())
    return named
