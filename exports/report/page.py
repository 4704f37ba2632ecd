"""Fills the report's templates."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure

from ...analysis.batteries.item_scores import UNSCORED
from ...analysis.drift.shifts import Direction, ShiftKind
from ...analysis.result import Result
from ...analysis.verdict import Verdict
from ...queries.settings.study import Channel, Settings
from ..digest.study import Digest
from ..text.batteries import SAY_DO_WORDS
from ..text.brands import move_sentence, question_lines
from ..text.findings import onset_sentence, size_sentence
from ..text.verdicts import browser_note
from ..text.words import budget, clipped, counted, spoken
from . import charts, layout, quotes
from .files import FIGURES, REPORT

_NAME_IN_FILE = 50  # characters, which keeps a path within what Windows allows


class _Chart(NamedTuple):
    key: str | tuple[str, Channel]  # by which the templates ask for it
    file_stem: str
    figure: Figure


def report_files(
    title: str, result: Result, quoter: quotes.Quoter, settings: Settings, *, save_figures: bool
) -> dict[str, bytes]:
    """By their paths within the folder of exports. Every figure comes from `result`."""
    digest = Digest.of(result)
    events = layout.placed_events(digest, settings)
    images, files = {}, {}
    with charts.style():
        for key, stem, figure in _charts(result, digest, events):
            svg = charts.saved(figure, "svg")
            images[key] = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
            if save_figures:
                files |= {f"{FIGURES}/{stem}.svg": svg, f"{FIGURES}/{stem}.png": charts.saved(figure, "png")}
    quoted = quotes.quoted_cells(digest, result.typical_draws, quoter)
    practice = [
        name for name, engine in settings.engines.items() if (engine.preset or "").startswith("practice-")
    ]
    page = _templates().get_template("report.html")
    text = page.render(
        title=title,
        digest=digest,
        engines=digest.news_first,
        simulated=[engine.name for engine in digest.engines if engine.name in practice],
        events=events,
        images=images,
        questions=layout.question_map(digest),
        quoted=quoted,
        quoted_numbers={each.cell.number for each in quoted},
        batteries=[layout.battery_section(battery) for battery in digest.batteries],
        summary=result.summary,  # for the section on the floor method, which shows all of its figures
    )
    return files | {REPORT: text.encode()}


def _charts(result: Result, digest: Digest, events: list[layout.PlacedEvent]) -> Iterator[_Chart]:
    """Those that have something to show."""
    marks = [(event.number, event.place) for event in events if event.place is not None]
    waves = [wave.wave for wave in digest.waves]
    for number, engine in enumerate(digest.engines, 1):
        # The number keeps apart names that differ only in case or in punctuation.
        stem = f"engine-{number}-" + re.sub(r"\W+", "-", engine.name)[:_NAME_IN_FILE]
        led = {row.channel for row in engine.verdicts if row.verdict in (Verdict.CHANGED, Verdict.DRIFTING)}
        channels = (
            [Channel.TEXT, Channel.DOMAINS] if led & {Channel.SOURCES, Channel.DOMAINS} else [Channel.TEXT]
        )
        for channel in channels:
            if any(channel in row.effect for row in engine.verdicts):
                figure = charts.over_time(result.verdicts, engine.name, channel, waves, marks)
                yield _Chart((engine.name, channel), f"{stem}-{channel}", figure)
    if digest.floor:
        yield _Chart("floor", "floor", charts.floor_against_across(result.cells.drop_nulls("delta_text")))
        yield _Chart(
            "null", "null", charts.permutation_null(result.summary["null_counts"], digest.floor.moved)
        )
    pairs = result.wave_pairs.select("gap_days", "across_wave_sim_text", "noise_sim_text")
    pairs = pairs.drop_nulls(["gap_days", "across_wave_sim_text"])
    if pairs["gap_days"].n_unique() > 1:
        yield _Chart("gap", "gap", charts.by_gap(pairs))


def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        number=_number, percent=_percent, counted=counted, sentence=_sentence, clipped=clipped, spoken=spoken
    )
    environment.tests["web_address"] = lambda link: bool(re.fullmatch(r"(?i)https?://\S{1,500}", link or ""))
    environment.globals.update(
        Direction=Direction,
        ShiftKind=ShiftKind,
        onset_sentence=onset_sentence,
        size_sentence=size_sentence,
        budget=budget,
        browser_note=browser_note,
        move_sentence=move_sentence,
        question_lines=question_lines,
        MOST_QUOTED=quotes.MOST_CELLS,
        MOST_SHIFTS=quotes.MOST_SHIFTS,
        UNSCORED=UNSCORED,
        SAY_DO_WORDS=SAY_DO_WORDS,
    )
    return environment


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:].replace("`", "").rstrip(".") + "."


def _number(value: float | None, form: str = ".3f") -> str:
    """With a real minus sign, and none on what rounds to zero."""
    return "–" if value is None else re.sub(r"^[-+](?=[0.]+$)", "", format(value, form)).replace("-", "−")


def _percent(share: float | None) -> str:
    """Never rounds to all or none, which would hide a lost draw or a rare mention."""
    if share is None:
        return "–"
    text, exact = f"{share:.0%}", round(share, 9) in (0, 1)
    return text if exact else {"100%": ">99%", "0%": "<1%"}.get(text, text)
