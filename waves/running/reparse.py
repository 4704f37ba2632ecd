"""Reading stored evidence again, so that all of an engine's waves are read by the same rules."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from enum import StrEnum
from itertools import takewhile
from pathlib import Path

import polars as pl

from ...capture.browser.presets import reading_rules
from ...capture.reply import Reading
from ...queries.draws import DRAW, Draw, draws_frame, draws_of
from ...queries.errors import BadInput
from ...queries.files import fingerprint
from ...queries.outcomes import OBSERVED, Outcome
from ...queries.settings.pages import PageEngine
from ..archive import evidence
from ..archive.database import Archive
from ..archive.draws import captured_draws, latest_answer_evidence
from ..archive.evidence import EvidenceKind
from ..archive.records import PagesReread
from .draws import VERSION, with_reading
from .engines import Engine
from .progress import captured_waves


class ReparseResult(StrEnum):
    CHANGED = "changed"
    SAME = "same"
    NOT_BETTER = "not_better"
    EVIDENCE_LOST = "evidence_lost"


def reread_if_rules_changed(
    folder: Path, engines: Sequence[Engine], tell: Callable[[str], None], stop: threading.Event
) -> None:
    """Comes before any asking, since a new `remove` or a new parser must not pass for a change of answers."""
    with Archive(folder).read() as reader:
        read_by = {record.engine: record.rules for record in reader.records(PagesReread)}
        waves, latest = captured_waves(reader), latest_answer_evidence(reader)
    stale = {}
    for engine in engines:
        if isinstance(engine.settings, PageEngine) and read_by.get(engine.name) != _rules(engine.settings):
            stale[engine.name] = engine
            if page := saved_text(folder, latest.get(engine.name)):
                _refuse_what_earlier_pages_cannot_follow(engine.name, engine.settings, page)
                tell(f"Reading the saved pages of {engine.name} again, by today's rules.")
    if stale:
        reparse(folder, stale, takewhile(lambda _: not stop.is_set(), waves))


def _rules(engine: PageEngine) -> str:
    return fingerprint([reading_rules(engine), VERSION])


def _refuse_what_earlier_pages_cannot_follow(name: str, engine: PageEngine, latest: str) -> None:
    from ...capture.parsing.saved_page import SavedPage

    page = SavedPage(latest)
    for key, selectors in (("remove", engine.remove), ("omit", engine.omit), ("chips", engine.chips)):
        if unfit := [selector for selector in selectors if not page.can_select(selector)]:
            raise BadInput(
                f"study.toml, [engines.{name}]: {key} = {unfit[0]!r} cannot be applied to the pages of "
                "earlier waves, so it would pass for a change. Write it as CSS on tags, classes, ids, "
                'roles or data- and aria- attributes, with :has-text("…") at its end if need be.'
            )


def saved_text(folder: Path, sha256: str | None) -> str | None:
    content = sha256 and evidence.load(folder, EvidenceKind.PAGE_OR_REPLY, sha256)
    return content.decode() if isinstance(content, bytes) else None


def reparse(folder: Path, engines: dict[str, Engine], waves: Iterable[str]) -> pl.DataFrame:
    """Appends each better reading, and counts each ReparseResult by wave and engine."""
    archive, counts = Archive(folder), []
    with archive.read() as reader:
        unread = set(captured_waves(reader))
    _note_rules(archive, engines, are_everywhere=False)  # which stands if this is interrupted
    for wave in waves:
        unread.discard(wave)
        with archive.read() as reader:
            draws = captured_draws(reader, wave, list(DRAW))
        # A draw with no parser failed before there was anything to read, such as by timing out.
        draws = draws.filter(pl.col("engine").is_in(list(engines))).drop_nulls(["parser", "evidence_sha256"])
        for (name,), group in draws.group_by("engine", maintain_order=True):
            read = list(_read_again(folder, engines[str(name)], draws_of(group)))
            if changed := [draw for result, draw in read if result == ReparseResult.CHANGED]:
                archive.add_draws(draws_frame(changed))
            tally = Counter(result for result, _ in read)
            counts.append((wave, name, *(tally[result] for result in ReparseResult)))
    if not unread:
        _note_rules(archive, engines, are_everywhere=True)
    archive.flush()
    schema = {"wave": pl.String, "engine": pl.String} | {result.value: pl.Int64 for result in ReparseResult}
    return pl.DataFrame(counts, schema, orient="row").sort("engine", maintain_order=True)


def _note_rules(archive: Archive, engines: dict[str, Engine], *, are_everywhere: bool) -> None:
    for name, engine in engines.items():
        if isinstance(engine.settings, PageEngine):
            rules = _rules(engine.settings) if are_everywhere else None
            archive.add(PagesReread(name, datetime.now(UTC), rules))


def _read_again(folder: Path, engine: Engine, draws: list[Draw]) -> Iterator[tuple[ReparseResult, Draw]]:
    """The draws are one engine's in one wave."""
    if not isinstance(engine.settings, PageEngine):
        # A reply is read against its request, such as its token limit.
        draws = [draw for draw in draws if (draw.setup or "").startswith(engine.setup)]
    found: list[tuple[Draw, Reading]] = []
    for draw in draws:
        if (text := saved_text(folder, draw.evidence_sha256)) is None:
            yield ReparseResult.EVIDENCE_LOST, draw
        else:
            found.append((draw, engine.read(text)))
    if isinstance(engine.settings, PageEngine):
        best = _best_of_pages(folder, engine.settings, found)
    else:
        best = [_reading_of(draw) if _is_lost(draw, today) else today for draw, today in found]
    for (draw, today), reading in zip(found, best, strict=True):
        if not _reads_as(draw, reading):
            new = with_reading(draw, reading)
            yield ReparseResult.CHANGED, replace(new, reading=draw.reading + 1, parser=VERSION)
        else:
            yield ReparseResult.SAME if _reads_as(draw, today) else ReparseResult.NOT_BETTER, draw


def _best_of_pages(folder: Path, engine: PageEngine, found: list[tuple[Draw, Reading]]) -> Iterator[Reading]:
    from ...capture.parsing.rereading import Boilerplate, best_reading
    from ...capture.parsing.saved_page import SavedPage

    boilerplate = Boilerplate.of(
        [(draw.question, _reading_of(draw)) for draw, _ in found],
        [(draw.question, today) for draw, today in found],
    )
    for draw, today in found:
        if _reads_as(draw, today):
            yield today
            continue
        try:
            page = SavedPage(saved_text(folder, draw.evidence_sha256) or "")
            best = best_reading(page, engine, _reading_of(draw), today, boilerplate)
        except Exception:  # a page can hold anything, and one odd page must not hold up a wave
            best = _reading_of(draw)
        yield best


def _is_lost(draw: Draw, today: Reading) -> bool:
    """Whether an API's reply would lose its answer or its citations, under a dialect that it was not in."""
    lost_answer = draw.outcome in OBSERVED and today.outcome in (Outcome.UNPARSED, Outcome.MISSING)
    return lost_answer or bool(today.answer and draw.citations and not today.citations)


def _reading_of(draw: Draw) -> Reading:
    return Reading(draw.outcome, draw.answer, draw.citations, draw.model, draw.detail)


def _reads_as(draw: Draw, reading: Reading) -> bool:
    return replace(with_reading(draw, reading), detail=draw.detail) == draw
