"""How to tell a battery's questions in what the first release stored, and in nothing else.

That release had no columns for the battery and its condition, and wrote them into the ids. Its archives,
exports and bundles are read by the rule here. Everywhere else an id carries no meaning.
"""

import re

import polars as pl

from ..questions import BatteryCondition

# Python, polars and DuckDB read these patterns alike. Migration 2 is made of them, so they never change.
INTENT_PATTERN = r"(?s)^battery:([^:]*):(.*)$"  # battery:NAME:CONDITION
PHRASING_PATTERN = r"(?s)^.+/[0-9]+$"  # PART/NUMBER


def battery_in_released_ids(intent_id: str, phrasing_id: str) -> BatteryCondition | None:
    intent = re.fullmatch(INTENT_PATTERN, intent_id)
    if intent and re.fullmatch(PHRASING_PATTERN, phrasing_id):
        return BatteryCondition(name=intent[1], condition=intent[2])
    return None


def with_batteries_from_released_ids(draws: pl.DataFrame) -> pl.DataFrame:
    """Adds `battery` and `battery_condition` to rows that have `intent_id` and `phrasing_id`."""
    intent = pl.when(pl.col("phrasing_id").str.contains(PHRASING_PATTERN)).then(pl.col("intent_id"))
    return draws.with_columns(
        battery=intent.str.extract(INTENT_PATTERN, 1), battery_condition=intent.str.extract(INTENT_PATTERN, 2)
    )
