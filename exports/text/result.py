"""Results in plain words, for the terminal and for Markdown."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from ...analysis.result import Result
from .batteries import battery_lines

_SHOWN = 5


def clipped(text: str, length: int = 110) -> str:
    text = " ".join(text.split())
    return text if len(text) <= length else text[: length - 1] + "…"


def headline(row: dict[str, Any]) -> str:
    label = row["verdict"].replace("_", " ").upper() + (" (provisional)" if row.get("provisional") else "")
    return f"{row['engine']}: {label}. {row['reason'][0].upper()}{row['reason'][1:]}."


def verdict_lines(row: dict[str, Any]) -> Iterator[str]:
    yield headline(row)
    if row["p_value"] is not None and row["p_floor"] < 1:
        leads = row["verdict"] == "changed" and row.get(f"effect_{row['channel']}")
        shown = row["channel"] if leads else "text"
        effect = _effect(row, f"effect_{shown}", shown)
        yield f"  p = {row['p_value']:.2g} ({row['p_adjusted']:.2g} adjusted){effect}."
    if row["verdict"] == "drifting":
        effect = _effect(row, "anchor_effect_text", "text")
        yield f"  Against its anchor waves: p = {row['anchor_p_value']:.2g}{effect}."
    if row["coverage"] < 1:
        yield f"  {row['coverage']:.0%} of the planned draws were captured."
    before, after = row["model_before"], row["model_after"]
    if before and after and before != after:
        yield f"  The served model went from {clipped(before)} to {clipped(after)}."


def _effect(row: dict[str, Any], name: str, channel: str) -> str:
    if row[name] is None:
        return ""
    value, low, high = (row[name + end] for end in ("", "_low", "_high"))
    interval = "" if low is None else f" (95% interval {low:z.3f} to {high:z.3f})"
    return f"; size of the change in {channel}, from 0 to 1: {value:z.3f}{interval}"


def cell_lines(cells: pl.DataFrame) -> Iterator[str]:
    changed = cells.filter(verdict="changed").sort("p_value", maintain_order=True)
    if changed.height:
        yield f"  Questions that changed: {changed.height} of {cells.height} (about 1 call in 10 is false)"
    for row in changed.head(_SHOWN).iter_rows(named=True):
        yield f"    {clipped(row['question'], 90)}"
        for way in ("came", "went"):
            if listed := _shifts(row, way):
                yield f"      {way}: {clipped('; '.join(listed), 150)}"
    if changed.height > _SHOWN:
        yield f"    and {changed.height - _SHOWN} more"
    for noise in ("collapsed", "grew"):
        if count := cells.filter(noise=noise).height:
            yield f"  Questions whose own noise {noise}: {count}"


def _shifts(row: dict[str, Any], way: str) -> list[str]:
    """The first few that came or went. A word that is part of a listed brand's name would say it twice."""
    brands, domains, words = (
        re.findall(r"(?s)(.+?of \d+\))(?:; |$)", row[f"{kind}_{way}"] or "")
        for kind in ("brands", "domains", "words")
    )
    said = {part for brand in brands for part in re.findall(r"\w+", brand.rpartition(" (")[0].lower())}
    words = [word for word in words if word.rpartition(" (")[0] not in said]
    return [*brands[:2], *(f"links to {domain}" for domain in domains[:2]), *words[:2]][:3]


def rate_lines(rates: pl.DataFrame, name: str, verdict: str) -> Iterator[str]:
    """`verdict` is the engine's."""
    doubt = (
        "" if verdict == "changed" else " Alone, that can be chance: up to 1 wave in 10 shows such a move."
    )
    for row in rates.filter(verdict="changed").iter_rows(named=True):
        move = "from {rate_before:.0%} to {rate_after:.0%}".format(**row)
        yield f"  {row[name]} went {move} of answers.{doubt}"


def result_lines(result: Result) -> Iterator[str]:
    summary = result.summary
    if not summary["records"] and (scored := list(battery_lines(result.batteries))):
        yield from scored
        return
    if not summary["records"]:
        yield "No answers yet. Capture some with `driftfloor wave`, or bring them with `driftfloor import`."
        return
    last = summary["waves"][-1]
    if result.verdicts.is_empty():
        yield "Each engine has answers from one wave at most, so there is nothing to compare yet."
    else:
        yield f"Verdicts on wave {last}"
        for row in result.verdicts.unique("engine", keep="last").sort("engine").iter_rows(named=True):
            engine, place = row["engine"], {"engine": row["engine"], "wave": row["wave"]}
            yield ""
            yield from verdict_lines(
                row | {"engine": engine if row["wave"] == last else f"{engine} (last seen in {row['wave']})"}
            )
            yield from rate_lines(result.brands.filter(**place), "brand", row["verdict"])
            yield from rate_lines(result.facts.filter(**place), "fact", row["verdict"])
            yield from cell_lines(result.cell_verdicts.filter(**place))
            yield from _earlier_lines(result, row)
    yield ""
    yield from battery_lines(result.batteries)
    yield from _floor_lines(result)
    yield (
        f"Draws: {summary['records']:,} in {len(summary['waves'])} wave{'s' * (len(summary['waves']) > 1)}; "
        f"{summary['draws_without_answer']:,} without an answer; {summary['draws_set_aside']:,} set aside."
    )
    if edited := summary["cells_question_changed"] + summary["cells_setup_changed"]:
        yield f"Cells left out because their question or set-up was edited: {edited}."
    span = result.coverage.filter(wave=last)["span_hours"].max()
    if isinstance(span, float) and span:
        yield f"The sittings of {last} spanned " + (
            f"{span:.1f} hours." if span >= 1 else f"{span * 60:.1f} minutes."
        )
    for engine, unread in (
        result.coverage.filter(pl.col("citations_unread") > 0, pl.col("state") != "imported", wave=last)
        .select("engine", "citations_unread")
        .rows()
    ):
        yield f"{engine}: the citations of {unread} answers could not be read. Try `driftfloor doctor`."
    if summary["cells"] and "one_sitting" in summary["caveats"]:
        yield summary["caveats"]["one_sitting"]
    for departure in summary.get("departures", []):
        yield f"Departure from the preregistration: {departure}"


def _earlier_lines(result: Result, latest: dict[str, Any]) -> Iterator[str]:
    earlier = result.verdicts.filter(engine=latest["engine"]).head(-1)
    if latest["verdict"] == "undecidable":
        for row in earlier.filter(pl.col("verdict") != "undecidable").tail(1).iter_rows(named=True):
            yield f"  Its last verdict, on {row['wave']}: {row['verdict'].replace('_', ' ')}."
    if waves := earlier.filter(verdict="changed")["wave"].to_list():
        yield f"  Earlier changes: {clipped(', '.join(waves))}. For the details, add --to {waves[-1]}"
        for table, name in ((result.brands, "brand"), (result.facts, "fact")):
            for line in rate_lines(table.filter(engine=latest["engine"], wave=waves[-1]), name, "changed"):
                yield f"    In {waves[-1]}, {line.lstrip()}"


def _floor_lines(result: Result) -> Iterator[str]:
    summary = result.summary
    if not summary["cells_with_floor"]:
        for engine, floor in (
            result.floors.group_by("engine").agg(pl.median("noise_sim_text")).sort("engine").rows()
        ):
            share = (
                "none yet; it takes two answers with words in a wave"
                if floor is None
                else f"{floor:.0%} of words shared"
            )
            yield f"Floor of {engine} (how alike its repeated answers are): {share}."
        return
    interval = summary["delta_ci"]
    interval = (
        f"95% interval {interval[0]:+z.3f} to {interval[1]:+z.3f}" if interval else summary["delta_ci_reason"]
    )
    p = f"{summary['null_p_value']:.2g}" + (
        ", the test's lower bound" if summary["null_p_is_lower_bound"] else ""
    )
    yield "Noise floor, first wave against last (a description, not an alarm)"
    yield (
        f"  Two answers share {summary['floor_median']:.0%} of their words within a wave, "
        f"and {summary['across_median']:.0%} across waves."
    )
    yield f"  Median difference per cell: {summary['delta_median']:+.3f} ({interval})."
    yield (
        f"  {summary['moved']} of {summary['cells_with_floor']} cells moved beyond their floor; "
        f"chance alone moves {summary['null_moved_share']:.0%} (p = {p})."
    )
    if (gap := summary["gap_test"][summary["tie_rule"]])["cells"]:
        yield f"  Longest gap against shortest: {gap['median']:+z.3f} (tie rule: {summary['tie_rule']})."
    yield ""
