"""Setting draws aside. A rule is a record in the archive, and so is its undoing: nothing is deleted."""

from collections.abc import Container, Iterable

import polars as pl

from .database import Archive, Reader, Record

Rule = dict[str, str | int]
COLUMNS = ("wave", "engine", "intent_id", "phrasing_id", "replicate", "source")


def in_force(reader: Reader) -> list[Record]:
    undone = {record.key for record in reader.records("exclusion_undone")}
    return [record for record in reader.records("exclusion") if record.key not in undone]


def rules_in_force(reader: Reader) -> list[Rule]:
    return [record.body["rule"] for record in in_force(reader)]


def condition(rule: Rule) -> tuple[str, list[object]]:
    """SQL that is true of the draws which the rule names, and its parameters."""
    named = [column for column in COLUMNS if column in rule]
    return " AND ".join(f"{column} = ?" for column in named), [rule[column] for column in named]


def named_by(rules: Iterable[Rule], columns: Container[str]) -> pl.Expr:
    """The same for a frame with these columns, and true if any of the rules names a row."""
    tests = (
        [pl.col(key) == value if key in columns else False for key, value in rule.items()] for rule in rules
    )
    return pl.any_horizontal(pl.lit(False), *map(pl.all_horizontal, tests))


def in_words(rule: Rule) -> str:
    return ", ".join(f"{column} {value}" for column, value in rule.items())


def exclude(archive: Archive, rule: Rule, reason: str) -> int:
    """Returns the number by which the rule can be undone."""
    with archive.read() as reader:
        number = len(reader.records("exclusion")) + 1
    archive.add_record("exclusion", str(number), {"rule": rule, "reason": reason})
    return number
