"""The columns of the result's tables, in order. They are a released format: add to them, and rename none.

exports/columns.toml says what each means. The floor method's columns follow from the study's channels, in
floor/tables.py, and the batteries' tables are laid out in batteries/.
"""

import polars as pl

from ..queries.draws import CELL
from .rows import interval_columns

Columns = dict[str, type[pl.DataType]]


def texts(*names: str) -> Columns:
    return dict.fromkeys(names, pl.String)


def figures(*names: str) -> Columns:
    return dict.fromkeys(names, pl.Float64)


def counts(*names: str) -> Columns:
    return dict.fromkeys(names, pl.Int64)


_EFFECTS = interval_columns(
    "effect_text", "effect_sources", "effect_domains", "effect_brands", "effect_meaning"
)

VERDICTS = pl.Schema(
    texts("engine", "wave", "baseline_waves", "verdict")
    | figures("p_value", "p_adjusted", "p_floor")
    | texts("reason", "channel")
    | {"provisional": pl.Int8}
    | texts("anchor_waves")
    | figures("anchor_p_value", "anchor_p_adjusted", "anchor_p_floor")
    | interval_columns("anchor_effect_text")
    | _EFFECTS
    | figures("step_text", "usual_step_text", "step_domains", "usual_step_domains")
    | {"cells": pl.Int32}
    | figures("coverage", "answer_rate", "span_hours")
    | texts("model_before", "model_after")
    | figures("alert_level", "evidence_p")
    | texts("onset_wave")
    | {"onset_date": pl.Date}
    | interval_columns("size")
    | texts("size_unit", "intents", "sequel")
)

CELL_HISTORY = pl.Schema(
    texts(*CELL, "wave")
    | {"date": pl.Date}
    | texts("question", "verdict", "channel")
    | figures("floor", "step", "usual_step")
)

FROM_TEXTS = [
    *("words_came", "words_went", "sources_came", "sources_went"),
    *("domains_came", "domains_went", "brands_came", "brands_went"),
    *("typical_before", "typical_after"),
]
"""The columns of CELL_VERDICTS that quote answers, and so are blank in a bundle without texts."""

CELL_VERDICTS = pl.Schema(
    texts(*CELL, "wave", "verdict")
    | figures("p_value")
    | texts("channel", "topic", "question")
    | {"answers_before": pl.Int32, "answers_after": pl.Int32}
    | figures("floor_before", "floor_after")
    | texts("noise", *FROM_TEXTS)
)

CELL_SHIFTS = pl.Schema(
    texts(*CELL, "question", "kind", "direction", "name")
    | counts("with_before", "answers_before", "with_after", "answers_after")
)

TYPICAL_DRAWS = pl.Schema(texts(*CELL, "side", "wave") | {"replicate": pl.Int32})

RATE_CHANGE = texts("verdict") | figures("p_value", "rate_before", "rate_after") | interval_columns("change")
RATE_BASIS = counts("answers_before", "answers_after") | figures("usual_step")
WAVE_BEFORE = texts("wave_before")
RATE_TREND = texts("trend") | figures("trend_p_value") | interval_columns("change_since_start")
_DATE: Columns = {"date": pl.Date}

_BRAND_RATES = (
    counts("answers")
    | figures("answer_rate")
    | counts("mentions")
    | interval_columns("mention_rate", "share_of_voice", "position", "own_domain_rate")
    | counts("branded_answers")
    | figures("branded_mention_rate")
    | texts("note")
)

BRANDS = pl.Schema(
    texts("brand", "engine", "wave")
    | _BRAND_RATES
    | RATE_CHANGE
    | RATE_BASIS
    | WAVE_BEFORE
    | RATE_TREND
    | _DATE
    | {"own": pl.Int8, "rank": pl.Int32, "alert": pl.Int8}
)

BRAND_TOPICS = pl.Schema(texts("brand", "engine", "wave", "topic") | _BRAND_RATES | _DATE)

BRAND_MOVES = pl.Schema(
    texts("brand", "engine", "wave")
    | _DATE
    | texts("kind")
    | {"alert": pl.Int8, "provisional": pl.Int8, "began_wave": pl.String, "began_date": pl.Date}
    | texts("first_wave_before", "first_wave_after")
    | counts("answers_before", "answers_after")
    | figures("rate_before", "rate_after")
    | interval_columns("change")
    | figures("p_value")
)

BRAND_MOVE_QUESTIONS = pl.Schema(
    texts("brand", "engine", "wave")
    | _DATE
    | texts("intent_id", "phrasing_id", "question")
    | counts("mentions_before", "answers_before", "mentions_after", "answers_after")
)

FACTS = pl.Schema(
    texts("fact", "engine", "wave")
    | counts("answers")
    | interval_columns("rate")
    | RATE_CHANGE
    | RATE_BASIS
    | WAVE_BEFORE
    | RATE_TREND
    | _DATE
)

MENTIONS = pl.Schema(
    texts("wave", *CELL)
    | {"replicate": pl.Int32}
    | texts("brand")
    | {"mentioned": pl.Int8, "position": pl.Int16, "branded": pl.Int8}
)

COVERAGE = pl.Schema(
    texts("wave", "engine")
    | {"date": pl.Date}
    | counts("planned")
    | texts("state")
    | counts("draws", "observed", "answered", "citations_unread")
    | figures("span_hours")
    | {"one_sitting": pl.Int8}
    | texts("models", "browsers")
    | figures("coverage", "answer_rate")
    | counts("expected")
    | {"provisional": pl.Int8}
    | texts("shortfall", "shortfall_reason")
)

USAGE = (
    counts("attempts", "input_tokens", "output_tokens", "searches")
    | figures("dollars")
    | counts("attempts_priced", "attempts_estimated")
)
COSTS = pl.Schema(texts("engine", "wave") | {"date": pl.Date} | USAGE)

SEARCHES = pl.Schema(texts("engine", "wave") | {"date": pl.Date} | texts("search") | counts("answers"))

EXCLUSIONS = pl.Schema(texts("wave", *CELL) | {"replicate": pl.Int32} | texts("reason"))

DESIGNS = pl.Schema(
    counts("replicates", "intents", "draws")
    | figures("hours", "p_floor")
    | {"can_decide": pl.Int8}
    | figures("power", "smallest_share", "power_2_waves", "power_4_waves")
    | counts("waves_to_decide")
    | figures("dollars")
)

COMPARED_ENGINES = pl.Schema(
    texts("engine", "before", "after", "verdict")
    | figures("p_value", "p_adjusted", "p_floor", "effect")
    | texts("reason", "channel", "note", "model_before", "model_after", "browser_before", "browser_after")
    | {"cells": pl.Int32, "cells_not_compared": pl.Int32}
    | figures("coverage", "answer_rate_before", "answer_rate_after")
    | _EFFECTS
    | texts("engine_before", "engine_after")
    | figures("evidence_p")
    | interval_columns("size")
    | texts("size_unit")
)

COMPARED_RATES = pl.Schema(texts("kind", "name", "engine", "topic") | RATE_CHANGE | RATE_BASIS)

EVENT = pl.Schema(
    texts("kind", "name", "engine", "verdict", "reason")
    | {"waves_before": pl.Int32, "waves_after": pl.Int32}
    | figures("rate_before", "rate_after", "difference", "trend_before_per_week")
    | interval_columns("step")
    | figures("p_value", "p_adjusted")
    | {"other_dates": pl.Int32, "other_dates_difference": pl.Float64, "other_dates_as_large": pl.Int32}
    | interval_columns("against_controls")
    | {"own": pl.Int8}
)
