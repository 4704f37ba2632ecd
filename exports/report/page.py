"""The report: one HTML file that needs no network and runs no script."""

import base64
import re
from collections.abc import Iterator
from typing import Any

import polars as pl
from jinja2 import Environment
from matplotlib.figure import Figure

from ...analysis.result import Result
from ...analysis.source import Source
from ...queries.settings.study import Settings
from ..columns import templates
from ..text import batteries
from ..text.result import clipped
from . import charts as figures
from . import examples, views

_HAVE_A_SECTION = """verdicts cell_verdicts brands brand_topics mentions facts cells wave_pairs floors
    exclusions coverage"""


def report_files(
    title: str, result: Result, source: Source, settings: Settings, *, save_figures: bool
) -> dict[str, bytes]:
    """Every figure comes from `result`. `source` only supplies the answers that are quoted."""
    engines, events = views.engines(result, settings), views.events(result, settings)
    images, files = {}, {}
    with figures.style():
        for key, name, figure in _charts(result, engines, events):
            svg = figures.saved(figure, "svg")
            images[key] = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
            if save_figures:
                files |= {f"figures/{name}.svg": svg, f"figures/{name}.png": figures.saved(figure, "png")}
    sides = examples.side_by_sides(result, source)
    page = _templates().get_template("report.html")
    text = page.render(
        title=title,
        summary=result.summary,
        engines=engines,
        events=events,
        images=images,
        questions=views.question_map(result),
        sides=sides,
        quoted={cell["number"] for cell in sides},
        most_sides=examples.MOST_CELLS,
        waves=views.capture_by_wave(result),
        exclusions=result.exclusions.group_by("reason").len().sort("reason").rows(),
        batteries=batteries.sections(result.batteries),
        others={
            name: table
            for name, table in result.tables.items()
            if name not in [*_HAVE_A_SECTION.split(), *result.batteries] and table.height
        },
    )
    return files | {"report.html": text.encode()}


def _charts(
    result: Result, engines: list[views.Row], events: list[views.Row]
) -> Iterator[tuple[Any, str, Figure]]:
    """Each chart that has something to show, with its key in the page and its file's name."""
    summary = result.summary
    marks = [(event["number"], event["place"]) for event in events if event["place"] is not None]
    for number, engine in enumerate(sorted(engines, key=lambda row: row["name"]), 1):
        verdicts = result.verdicts.filter(engine=engine["name"])
        # The number keeps apart names that differ only in case or in punctuation.
        stem = f"engine-{number}-" + re.sub(r"\W+", "-", engine["name"])[:50]
        led = set(verdicts.filter(pl.col("verdict").is_in(["changed", "drifting"]))["channel"])
        for channel in ("text", "domains") if led & {"sources", "domains"} else ("text",):
            if verdicts[f"effect_{channel}"].count():
                figure = figures.over_time(result.verdicts, engine["name"], channel, summary["waves"], marks)
                yield (engine["name"], channel), f"{stem}-{channel}", figure
    if summary["cells_with_floor"]:
        yield "floor", "floor", figures.floor_against_across(result.cells.drop_nulls("delta_text"))
        yield "null", "null", figures.permutation_null(summary["null_counts"], summary["moved"])
    pairs = result.wave_pairs.select("gap_days", "across_wave_sim_text", "noise_sim_text")
    pairs = pairs.drop_nulls(["gap_days", "across_wave_sim_text"])
    if pairs["gap_days"].n_unique() > 1:
        yield "gap", "gap", figures.by_gap(pairs)


def _templates() -> Environment:
    environment = templates()
    environment.filters.update(
        number=_number,
        percent=_percent,
        counted=lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
        sentence=lambda text: text[:1].upper() + text[1:].replace("`", "").rstrip(".") + ".",
        clipped=clipped,
        shifts=examples.shifts,
    )
    environment.tests["web_address"] = lambda link: bool(re.fullmatch(r"(?i)https?://\S{1,500}", link or ""))
    return environment


def _number(value: float | None, form: str = ".3f") -> str:
    return "–" if value is None else re.sub(r"^[-+](?=[0.]+$)", "", format(value, form)).replace("-", "−")


def _percent(share: float | None) -> str:
    """Never rounds to all or none, which would hide a lost draw or a rare mention."""
    if share is None:
        return "–"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else "<1%" if 1e-9 < share <= 0.005 else f"{share:.0%}"
