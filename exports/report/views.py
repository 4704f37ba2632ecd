"""A result's rows, arranged as the report shows them. Nothing is estimated here."""

from bisect import bisect_left
from typing import Any

import polars as pl

from ...analysis.result import Result
from ...queries.outcomes import OBSERVED, Outcome
from ...queries.settings.study import Settings
from .examples import domain_shifts

Row = dict[str, Any]
_TREND_WAVES = 24


def engines(result: Result, settings: Settings) -> list[Row]:
    """Each engine as of its own latest wave, those with news first."""
    found = []
    for (name,), waves in result.coverage.sort("engine", maintain_order=True).group_by(
        "engine", maintain_order=True
    ):
        verdicts, capture = result.verdicts.filter(engine=name), waves.row(-1, named=True)
        latest = verdicts.row(-1, named=True) if verdicts.height else None
        place = {"engine": name, "wave": capture["wave"]}
        cells = result.cell_verdicts.filter(engine=name)
        changed = cells.filter(verdict="changed")
        failures = result.exclusions.filter(pl.col("reason").is_in(set(Outcome) - set(OBSERVED)), **place)
        brands = _rates(result.brands, "brand", "mention_rate", place)
        facts = _rates(result.facts, "fact", "rate", place)
        earlier = verdicts.head(-1)
        changes = earlier.filter(verdict="changed")["wave"].to_list()
        found.append(
            {
                "name": name,
                "simulated": name in settings.engines
                and (settings.engines[name].preset or "").startswith("practice-"),
                "verdict": latest["verdict"] if latest else "first_wave",
                "latest": latest,
                "earlier_changes": changes,
                "earlier_rates": _moved(result, engine=name, wave=changes[-1]) if changes else [],
                "last_decided": earlier.filter(pl.col("verdict") != "undecidable").tail(1).to_dicts(),
                "capture": capture,
                "one_sitting": bool(waves["one_sitting"].sum()),
                "failures": failures.group_by("reason").len().sort("reason").rows(),
                "floor": result.floors.filter(**place)["noise_sim_text"].median(),
                "cells": cells.height,
                "changed": changed.height,
                "topics": changed.drop_nulls("topic")
                .group_by("topic")
                .len()
                .sort("len", "topic", descending=[True, False])
                .rows(),
                "brands": brands,
                "facts": facts,
                "changed_rates": _moved(result, **place),
                "brand_topics": _by_topic(result.brand_topics.filter(**place)),
                "gained": domain_shifts(changed, "came"),
                "lost": domain_shifts(changed, "went"),
            }
        )
    news = ["changed", "possible", "drifting"]
    return sorted(found, key=lambda row: ([*news, row["verdict"]].index(row["verdict"]), -row["changed"]))


def _moved(result: Result, **place: str) -> list[Row]:
    """The brands and facts that changed, the largest move first."""
    tables = result.brands.rename({"brand": "name"}), result.facts.rename({"fact": "name"})
    rows = [row for table in tables for row in table.filter(verdict="changed", **place).to_dicts()]
    return sorted(rows, key=lambda row: -abs(row["change"] or 0))


def _rates(table: pl.DataFrame, name: str, rate: str, place: dict[str, str]) -> list[Row]:
    own = table.filter(engine=place["engine"]).with_columns(
        pl.col(rate + end).alias(f"shown{end}") for end in ("", "_low", "_high")
    )
    trends = own.group_by(name).agg(trend=pl.col(rate).tail(_TREND_WAVES))
    latest = own.filter(wave=place["wave"]).join(trends, name).with_columns(name=pl.col(name))
    return latest.sort(rate, name, descending=[True, False], nulls_last=True).to_dicts()


def _by_topic(rates: pl.DataFrame) -> dict[str, dict[str, Row]]:
    topics: dict[str, dict[str, Row]] = {}
    for row in rates.iter_rows(named=True):
        topics.setdefault(row["topic"], {})[row["brand"]] = row
    return topics


def question_map(result: Result) -> list[Row]:
    """A row per question, with its verdict by engine. Questions that changed on most engines come first."""
    questions: dict[tuple[str, str], Row] = {}
    for number, cell in enumerate(result.cell_verdicts.iter_rows(named=True)):
        row = questions.setdefault(
            (cell["intent_id"], cell["phrasing_id"]),
            {"question": cell["question"], "topic": cell["topic"], "cells": {}, "changed": 0},
        )
        row["cells"][cell["engine"]] = {"number": number, "verdict": cell["verdict"]}
        row["changed"] += cell["verdict"] == "changed"
    return sorted(questions.values(), key=lambda row: -row["changed"])


def events(result: Result, settings: Settings) -> list[Row]:
    """Each event by date, with its `place` among the waves, or None if it lies outside them."""
    dates = result.coverage.unique("wave", maintain_order=True)["date"].to_list()
    dated = [(date, place) for place, date in enumerate(dates) if date]
    found = []
    for name, event in sorted(settings.events.items(), key=lambda item: item[1].date):
        after = bisect_left(dated, event.date, key=lambda wave: wave[0])
        place = None
        if after < len(dated) and dated[after][0] == event.date:
            place = dated[after][1]
        elif 0 < after < len(dated):
            (start, left), (stop, right) = dated[after - 1 : after + 1]
            place = left + (right - left) * (event.date - start) / (stop - start)
        found.append({"number": len(found) + 1, "name": name, "date": event.date, "place": place})
    return found


def capture_by_wave(result: Result) -> list[Row]:
    counts = pl.sum("planned", "observed", "answered")
    waves = result.coverage.group_by("wave", maintain_order=True)
    return waves.agg(counts, pl.first("date"), pl.max("span_hours"), pl.col("state").max()).to_dicts()
