"""The Python API for comparisons: chosen waves, two engines, an event, or a pinned baseline."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import polars as pl

from ...analysis.drift.comparison import Comparison, Sides, compare
from ...analysis.drift.contrast import smallest_p
from ...analysis.drift.engines import BASELINE_WAVES
from ...analysis.source import COLUMNS, TEXTS, Source, texts_at_hand
from ...exports.tables import write_tables
from ...exports.text.comparison import markdown
from ...queries.draws import in_wave_order
from ...queries.errors import BadInput
from ...queries.settings.study import Settings
from ...waves.importing.answer_file import ImportOptions
from ...waves.importing.answers import prepare
from .analysing import Analysing

Waves = str | Sequence[str]


class Comparing(Analysing):
    def compare(
        self,
        before: Waves = (),
        after: Waves = (),
        *,
        baseline: str | Path | None = None,
        engines: tuple[str, str] | None = None,
        event: str | None = None,
        min_effect: float = 0,
    ) -> Comparison:
        """Compares waves, given as names, dates or ranges (`w1..w4`), and writes `exports/comparison/`.

        `baseline` takes the earlier side from an export, `engines` compares one engine with another, and
        `event` splits the waves at an event of study.toml. `after` is the latest wave unless given.
        """
        settings = self.settings
        later = self.source(settings)
        earlier = _pinned(Path(baseline).expanduser(), later) if baseline else later
        if event:
            if before or after or baseline or engines:
                raise BadInput(
                    "--event picks its own waves. Leave out --before, --after, --baseline and --engines."
                )
            early, late = _around(later, event, settings)
            topics = {*self._topics().values(), *later.draws["topic"].unique()}
            if unknown := set(settings.events[event].controls) - topics:
                raise BadInput(
                    f"events.{event}.controls names {min(unknown)!r}, which is no question's topic. "
                    f"The topics are: {', '.join(sorted(filter(None, topics))) or 'none'}."
                )
        else:
            if not (before or baseline or engines):
                raise BadInput(
                    "Say what to compare with: --before WAVE, --baseline FILE, --engines A B or --event NAME."
                )
            late = (
                _chosen(later.waves, after)
                if after
                else later.waves.filter(pl.col("order") == pl.max("order"))
            )
            early = _chosen(earlier.waves, before) if before else earlier.waves if baseline else late
            if not (baseline or engines) and (both := set(early["wave"]) & set(late["wave"])):
                raise BadInput(f"Wave {min(both)} is on both sides. Put it on one.")
        names = (
            [engines] if engines else [(name, name) for name in sorted({*early["engine"], *late["engine"]})]
        )
        for name, source in zip(engines or (), (earlier, later), strict=False):
            if name not in source.engines:
                raise BadInput(f"There is no engine {name!r}. Choose from: {', '.join(source.engines)}.")

        def sides() -> Iterator[Sides]:
            for first, second in names:
                pair = Sides(
                    second,
                    _side(earlier, first, early),
                    _side(later, second, late),
                    int(late.filter(engine=second)["planned"].sum()),
                )
                if first != second:
                    pair = replace(
                        pair, name=f"{first} against {second}", note="Two engines were compared, on purpose."
                    )
                yield (
                    replace(pair, before=_newest(pair, len(names), settings))
                    if baseline and not before
                    else pair
                )

        result = compare(sides(), len(names), later.measure, settings, min_effect=min_effect, event=event)
        write_tables(self.exports / "comparison", vars(result), {"summary.md": markdown(result).encode()})
        return result


def _pinned(path: Path, study: Source) -> Source:
    draws = prepare([path], ImportOptions(), None).draws.filter(pl.col("excluded").is_null())
    waves = draws.group_by("wave", "engine", maintain_order=True).agg(started_at=pl.min("captured_at"))
    return replace(study, waves=in_wave_order(waves), draws=draws, with_texts=texts_at_hand)


def _side(source: Source, engine: str, waves: pl.DataFrame) -> pl.DataFrame:
    return source.with_texts(source.of(engine, waves)).select(*COLUMNS, *TEXTS, "order", "date")


def _newest(pair: Sides, engines: int, settings: Settings) -> pl.DataFrame:
    """A baseline's newest wave is what was accepted. Earlier ones join only if it is too small to decide."""
    late, chosen = pair.after.select("wave", "sitting").n_unique() if pair.after.height else 0, pair.before
    for order in pair.before["order"].unique().sort(descending=True)[:BASELINE_WAVES]:
        chosen = pair.before.filter(pl.col("order") >= order)
        if smallest_p(chosen.select("wave", "sitting").n_unique(), late) * engines <= settings.analysis.alpha:
            break
    return chosen.filter(pl.col("setup").eq_missing(pl.col("setup").sort_by("order").last()))


def _around(source: Source, name: str, settings: Settings) -> tuple[pl.DataFrame, pl.DataFrame]:
    if name not in settings.events:
        known = ", ".join(settings.events) or "none; add [events.relaunch] with date = 2026-03-01"
        raise BadInput(f"study.toml has no event {name!r}. Its events are: {known}.")
    if not settings.brands and not settings.facts:
        raise BadInput(
            "An event is judged on the rates of brands and facts. Add one to study.toml: [brands.Asana]."
        )
    day = settings.events[name].date
    early, late = source.waves.filter(pl.col("date") < day), source.waves.filter(pl.col("date") >= day)
    if early.is_empty() or late.is_empty():
        raise BadInput(
            f"No dated wave lies {'before' if early.is_empty() else 'on or after'} {day}, the date of {name}."
        )
    return early, late


def _chosen(waves: pl.DataFrame, choices: Waves) -> pl.DataFrame:
    order = dict(waves.select("wave", "order").rows())

    def bound(text: str) -> tuple[pl.Expr, object]:
        if text in order:
            return pl.col("order"), order[text]
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            try:
                return pl.col("date"), date.fromisoformat(text)
            except ValueError:
                pass
        raise BadInput(
            f"{text!r} is not a wave or a date such as 2026-03-01. "
            f"The waves are: {', '.join(order) or 'none yet'}."
        )

    names: set[str] = set()
    for choice in [choices] if isinstance(choices, str) else choices:
        for part in [choice] if choice in order else map(str.strip, choice.split(",")):
            start, dots, stop = (part, "", "") if part in order else part.partition("..")
            ends = ((start, pl.Expr.ge), (stop if dots else start, pl.Expr.le))
            found = waves.filter(pl.lit(True), *(test(*bound(text)) for text, test in ends if text))
            if found.is_empty() or not part:
                raise BadInput(f"No wave falls in {part!r}. `driftfloor status` lists their dates.")
            names.update(found["wave"])
    return waves.filter(pl.col("wave").is_in(names))
