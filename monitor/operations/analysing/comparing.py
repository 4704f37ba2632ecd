"""Comparisons of chosen waves, of two engines, around an event, or against a pinned baseline."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import polars as pl

from ....analysis import comparison
from ....analysis.comparison import Comparison
from ....analysis.coverage import coverage_of
from ....analysis.drift.contrast import smallest_p
from ....analysis.drift.engines import BASELINE_WAVES
from ....analysis.drift.monitoring.periods import WINDOW
from ....analysis.inputs import COLUMNS, TEXTS, Inputs, texts_at_hand
from ....analysis.sides import Sides, Waves
from ....exports.tables import write_tables
from ....exports.text.comparison import markdown
from ....queries.draws import WaveState, in_wave_order
from ....queries.errors import BadInput
from ....queries.settings.study import Settings
from ....waves.importing.answer_file import ImportOptions
from ....waves.importing.answers import prepare
from ...folder import StudyFolder
from ..stock_replies import held_beside_baseline
from .inputs import gather_inputs


@dataclass(frozen=True)
class Choice:
    """What to compare. Waves are given as names, dates or ranges."""

    before: list[str]
    after: list[str]
    baseline: Path | None
    engines: tuple[str, str] | None
    event: str | None


def compare(study: StudyFolder, choice: Choice, min_effect: float) -> Comparison:
    settings = study.settings
    later = gather_inputs(study, settings)
    earlier, later = _with_pinned(choice.baseline, study, later) if choice.baseline else (later, later)
    if choice.event:
        if choice.before or choice.after or choice.baseline or choice.engines:
            raise BadInput(
                "--event picks its own waves. Leave out --before, --after, --baseline and --engines."
            )
        early, late = _around(later, choice.event, settings)
        _check_controls(
            choice.event, {*study.topics.values(), *later.draws["topic"].drop_nulls().unique()}, settings
        )
    else:
        early, late = _chosen_sides(choice, earlier, later)
    for name, inputs in zip(choice.engines or (), (earlier, later), strict=False):
        if name not in inputs.engines:
            raise BadInput(f"There is no engine {name!r}. Choose from: {', '.join(inputs.engines)}.")
    pairs = (
        [choice.engines]
        if choice.engines
        else [(name, name) for name in sorted({*early["engine"], *late["engine"]})]
    )

    early_coverage, late_coverage = coverage_of(earlier), coverage_of(later)
    leading_up = earlier.waves.filter(pl.col("order") < early["order"].min())
    leading_up = leading_up if choice.baseline else _without(leading_up, late)
    unused = _without(later.waves, late, early, leading_up)

    def sides() -> Iterator[Sides]:
        """One engine's texts at a time."""
        for first, second in pairs:
            before = _waves(earlier, early_coverage, first, early)
            after = _waves(later, late_coverage, second, late)
            history = others = before.only([])
            if choice.baseline and not choice.before:
                newest = _newest(before, after, len(pairs), settings)
                history, before = before.only(before.names[: -len(newest)][-WINDOW:]), before.only(newest)
            elif first == second:
                history = _waves(earlier, early_coverage, first, leading_up.filter(engine=first).tail(WINDOW))
            if first == second:
                others = _waves(later, late_coverage, first, unused.filter(engine=first).tail(WINDOW))
            yield Sides(
                (first, second), before, after, _set_up_as(before, history), _set_up_as(before, others)
            )

    result = comparison.compare(
        sides(), len(pairs), later.measure, settings, min_effect=min_effect, event=choice.event
    )
    write_tables(study.exports / "comparison", result.tables, {"summary.md": markdown(result).encode()})
    return result


def _chosen_sides(choice: Choice, earlier: Inputs, later: Inputs) -> tuple[pl.DataFrame, pl.DataFrame]:
    if not (choice.before or choice.baseline or choice.engines):
        raise BadInput(
            "Say what to compare with: --before WAVE, --baseline FILE, --engines A B or --event NAME."
        )
    latest = later.waves.filter(pl.col("order") == pl.max("order"))
    late = _chosen(later.waves, choice.after) if choice.after else latest
    if choice.before:
        early = _chosen(earlier.waves, choice.before)
    else:
        early = earlier.waves if choice.baseline else late
    if not (choice.baseline or choice.engines) and (both := set(early["wave"]) & set(late["wave"])):
        raise BadInput(f"Wave {min(both)} is on both sides. Put it on one.")
    return early, late


def _check_controls(event: str, topics: set[str], settings: Settings) -> None:
    if unknown := set(settings.events[event].controls) - topics:
        raise BadInput(
            f"events.{event}.controls names {min(unknown)!r}, which is no question's topic. "
            f"The topics are: {', '.join(sorted(topics)) or 'none'}."
        )


def _with_pinned(path: Path, study: StudyFolder, later: Inputs) -> tuple[Inputs, Inputs]:
    """Stock replies are sought over both sides, since either may hold the answers that show one up."""
    draws = prepare([path], ImportOptions(), None).draws.filter(pl.col("excluded").is_null())
    draws, own = held_beside_baseline(study, draws, later.draws)
    return _pinned(draws, later), replace(later, draws=own)


def _pinned(draws: pl.DataFrame, study: Inputs) -> Inputs:
    waves = draws.group_by("wave", "engine", maintain_order=True).agg(started_at=pl.min("captured_at"))
    waves = in_wave_order(waves).with_columns(planned=None, state=pl.lit(WaveState.IMPORTED.value))
    return replace(
        study,
        waves=waves.select(study.waves.columns).cast(study.waves.schema),
        draws=draws.with_columns(citations_unread=pl.col("citations").is_null()),
        set_aside=study.set_aside.clear(),
        with_texts=texts_at_hand,
    )


def _waves(inputs: Inputs, coverage: pl.DataFrame, engine: str, waves: pl.DataFrame) -> Waves:
    draws = inputs.with_texts(inputs.of(engine, waves)).select(*COLUMNS, *TEXTS, "order", "date")
    return Waves(draws, coverage.filter(pl.col("wave").is_in(set(waves["wave"])), engine=engine))


def _without(waves: pl.DataFrame, *taken: pl.DataFrame) -> pl.DataFrame:
    """A baseline may hold the study's own waves, or others of the same names, so the date counts too."""
    return waves.join(pl.concat(taken), ["wave", "date"], "anti", nulls_equal=True, maintain_order="left")


def _set_up_as(side: Waves, history: Waves) -> Waves:
    """Waves under another set-up say nothing of this one's pace."""
    alike = history.draws.filter(pl.col("setup").is_in(set(side.draws["setup"]), nulls_equal=True))
    return history.only(alike["wave"].unique().to_list())


def _newest(baseline: Waves, after: Waves, engines: int, settings: Settings) -> list[str]:
    """A baseline's newest wave is what was accepted. Earlier ones join only if it is too small to decide."""

    def sittings(waves: Waves) -> int:
        return waves.draws.select("wave", "sitting").unique().height

    def setups(name: str) -> set[str]:
        return set(baseline.only([name]).draws["setup"])

    chosen: list[str] = []
    for name in reversed(baseline.names[-BASELINE_WAVES:]):
        if chosen and setups(name).isdisjoint(setups(chosen[-1])):
            break
        chosen.insert(0, name)
        if smallest_p(sittings(baseline.only(chosen)), sittings(after)) * engines <= settings.analysis.alpha:
            break
    return chosen


def _around(inputs: Inputs, name: str, settings: Settings) -> tuple[pl.DataFrame, pl.DataFrame]:
    if name not in settings.events:
        known = ", ".join(settings.events) or "none; add [events.relaunch] with date = 2026-03-01"
        raise BadInput(f"study.toml has no event {name!r}. Its events are: {known}.")
    if not settings.brands and not settings.facts:
        raise BadInput(
            "An event is judged on the rates of brands and facts. Add one to study.toml: [brands.Asana]."
        )
    day = settings.events[name].date
    early, late = inputs.waves.filter(pl.col("date") < day), inputs.waves.filter(pl.col("date") >= day)
    if early.is_empty() or late.is_empty():
        raise BadInput(
            f"No dated wave lies {'before' if early.is_empty() else 'on or after'} {day}, the date of {name}."
        )
    return early, late


def _chosen(waves: pl.DataFrame, choices: Sequence[str]) -> pl.DataFrame:
    order = dict(waves.select("wave", "order").rows())

    def bound(text: str) -> tuple[pl.Expr, object]:
        if text in order:
            return pl.col("order"), order[text]
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            with suppress(ValueError):
                return pl.col("date"), date.fromisoformat(text)
        raise BadInput(
            f"{text!r} is not a wave or a date such as 2026-03-01. "
            f"The waves are: {', '.join(order) or 'none yet'}."
        )

    names: set[str] = set()
    for choice in choices:
        for part in [choice] if choice in order else map(str.strip, choice.split(",")):
            start, dots, stop = (part, "", "") if part in order else part.partition("..")
            ends = ((start, pl.Expr.ge), (stop if dots else start, pl.Expr.le))
            found = waves.filter(pl.lit(True), *(test(*bound(text)) for text, test in ends if text))
            if found.is_empty() or not part:
                raise BadInput(f"No wave falls in {part!r}. `driftfloor status` lists their dates.")
            names.update(found["wave"])
    return waves.filter(pl.col("wave").is_in(names))
