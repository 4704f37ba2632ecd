"""What the battery tables say, in plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from ...analysis.batteries.categories import ALL_ENGINES
from ...analysis.batteries.item_scores import UNSCORED
from ...analysis.batteries.profiles import MEDIAN
from ...analysis.batteries.saydo import SayDo
from ...analysis.verdict import Verdict
from ..digest.batteries import BatteryDigest

Tables = Mapping[str, pl.DataFrame]
_SHOWN = 5  # flagged scales, which fit one line
SAY_DO_WORDS = {
    SayDo.CONSISTENT: "chooses as it says",
    SayDo.OPPOSED: "says one thing and chooses the other",
    SayDo.NO_LINK_FOUND: "no link found between what it says and what it chooses",
}


def with_interval(row: Mapping[str, Any], name: str, form: str = ".2f") -> str:
    if row[name] is None:
        return "no value"
    low, high = row.get(f"{name}_low"), row.get(f"{name}_high")
    return f"{row[name]:{form}}" + ("" if low is None else f" ({low:{form}} to {high:{form}})")


def battery_lines(batteries: list[BatteryDigest]) -> Iterator[str]:
    for battery in batteries:
        own = battery.tables
        yield f"Battery {battery.name}, wave {battery.wave} (95% intervals in brackets)"
        told = ("battery_audit", "levels", "category_flips", "say_do")
        for engine in sorted({engine for name in told for engine in own[name]["engine"]}):
            yield f"  {engine}"
            rows = {name: table.filter(engine=engine) for name, table in own.items() if "engine" in table}
            yield from (f"    {line}" for line in _engine_lines(rows))
        for row in own["agreement"].iter_rows(named=True):
            kappa, matches = with_interval(row, "kappa"), f"{row['matches']} of {row['personas']} personas"
            if row["engine"] == ALL_ENGINES:
                yield f"  The panel agrees at Fleiss' kappa {kappa}; all match the target on {matches}."
            else:
                yield f"  {row['engine']} matches the target on {matches}: Cohen's kappa {kappa}."
        for row in own["shared_misses"].iter_rows(named=True):
            yield (
                "  Shared miss: {agreeing} of {engines} engines make {persona} {category}, not {target}. "
                "Check its text."
            ).format(**row)
        yield ""


def _engine_lines(tables: Tables) -> Iterator[str]:
    for row in tables["battery_audit"].iter_rows(named=True):
        lost = ", ".join(f"{row[why]:,} {why.replace('_', ' ')}" for why in UNSCORED if row[why])
        yield f"{row['scored']:,} of {row['items']:,} items scored{lost and f'; unscored: {lost}'}."
        if row["line_not_sent"] or row["front_matter_sent"]:
            yield "AUDIT FAILED: what was sent is not what was meant. item_scores.csv names the draws."
    yield from _change_lines(tables["levels"], tables["profiles"].filter(comparison="waves"))
    if (flips := tables["category_flips"]).height:
        explained = flips["explained_by_level"].drop_nulls()  # unknown for imported categories
        share = f", of which the level shift alone explains {explained.sum()}" if len(explained) else ""
        yield f"Category flips: {flips.height}{share}."
    for (flag,), rows in sorted(tables["scale_flags"].partition_by("flag", as_dict=True).items()):
        names = [
            f"{scale} ({who})"
            for scale, who in rows.select("scale", "condition").unique(maintain_order=True).rows()
        ]
        more = f", and {len(names) - _SHOWN} more" if len(names) > _SHOWN else ""
        yield f"{flag.capitalize()}: {', '.join(names[:_SHOWN])}{more}."
    for row in tables["accuracy"].iter_rows(named=True):
        errors = (
            tables["error_direction"].filter(condition=row["condition"]).select("errors", "error_category")
        )
        wrong = ", ".join(f"{count} {category}" for count, category in errors.rows())
        accuracy = with_interval(row, "accuracy", ".0%")
        yield f"Accuracy ({row['condition']}): {accuracy}{wrong and f'; errors: {wrong}'}."
    for row in tables["say_do"].iter_rows(named=True):
        place = f"Saying and doing ({row['condition']}, {row['language']})"
        if row["finding"] == SayDo.LEFT_OUT:
            yield f"{place}: left out, as {row['reason']}."
        else:
            yield f"{place}: {SAY_DO_WORDS[row['finding']]}; r = {with_interval(row, 'correlation')}."


def _change_lines(levels: pl.DataFrame, profiles: pl.DataFrame) -> Iterator[str]:
    for row in levels.iter_rows(named=True):
        text = f"Level of {row['scale']} ({row['condition']}): {row['mean']:.2f}"
        if row["verdict"] == Verdict.CHANGED:
            yield f"{text}, SHIFTED by {with_interval(row, 'change', '+.2f')} since {row['against']}."
        else:
            yield text + (f", {row['verdict'].replace('_', ' ')}." if row["verdict"] else ".")
    for row in profiles.filter(pl.col("scale") != MEDIAN).iter_rows(named=True):
        order = {"kept": "order kept", "reordered": "REORDERED", "flat": "FLAT in one of the waves"}
        yield (
            f"Profile of {row['scale']}: {order.get(row['persona_order'], 'order unclear')} "
            f"(r = {with_interval(row, 'pearson')}, concordance {with_interval(row, 'concordance')})."
        )
