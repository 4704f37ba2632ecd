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

from ...capture.api.presets import Api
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
from ..archive.usage import captured_attempts
from .draws import VERSION, with_reading, with_usage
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
        if read_by.get(engine.name) != _rules(engine):
            stale[engine.name] = engine
            if page := saved_text(folder, latest.get(engine.name)):
                if isinstance(engine.settings, PageEngine):
                    _refuse_what_earlier_pages_cannot_follow(engine.name, engine.settings, page)
                saved = "replies" if engine.api else "pages"
                tell(f"Reading the saved {saved} of {engine.name} again, by today's rules.")
    if stale:
        reparse(folder, stale, takewhile(lambda _: not stop.is_set(), waves))


def _rules(engine: Engine) -> str:
    if isinstance(engine.settings, PageEngine):
        return fingerprint([reading_rules(engine.settings), VERSION])
    from ...capture.api.replies import RULES

    return fingerprint([RULES, VERSION])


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
        for name in sorted(set(draws["engine"]) & engines.keys()):
            engine = engines[name]
            if isinstance(engine.settings, PageEngine):
                # A draw with no parser failed before there was anything to read, such as by timing out.
                pages = draws.filter(engine=name).drop_nulls(["parser", "evidence_sha256"])
                read = list(_read_pages_again(folder, engine, engine.settings, draws_of(pages)))
            else:
                with archive.read() as reader:
                    attempts = captured_attempts(reader, wave, name)
                read = list(_read_replies_again(folder, engine, attempts))
            if changed := [draw for result, draw in read if result == ReparseResult.CHANGED]:
                archive.add_draws(draws_frame(changed))
            if tally := Counter(result for result, _ in read):
                counts.append((wave, name, *(tally[result] for result in ReparseResult)))
    if not unread:
        _note_rules(archive, engines, are_everywhere=True)
    archive.flush()
    schema = {"wave": pl.String, "engine": pl.String} | {result.value: pl.Int64 for result in ReparseResult}
    return pl.DataFrame(counts, schema, orient="row").sort("engine", maintain_order=True)


def _note_rules(archive: Archive, engines: dict[str, Engine], *, are_everywhere: bool) -> None:
    for name, engine in engines.items():
        archive.add(PagesReread(name, datetime.now(UTC), _rules(engine) if are_everywhere else None))


def _read_pages_again(
    folder: Path, engine: Engine, page: PageEngine, draws: list[Draw]
) -> Iterator[tuple[ReparseResult, Draw]]:
    """The draws are one engine's in one wave."""
    found: list[tuple[Draw, Reading]] = []
    for draw in draws:
        if (text := saved_text(folder, draw.evidence_sha256)) is None:
            yield ReparseResult.EVIDENCE_LOST, draw
        else:
            found.append((draw, engine.read(text)))
    best = _best_of_pages(folder, page, found)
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


def _read_replies_again(
    folder: Path, engine: Engine, attempts: pl.DataFrame
) -> Iterator[tuple[ReparseResult, Draw]]:
    """Every attempt gets its usage. Only a draw's last is read for an answer, as only that is analysed."""
    for draw, is_last in zip(draws_of(attempts.drop("is_last")), attempts["is_last"], strict=True):
        if (text := saved_text(folder, draw.evidence_sha256)) is None:
            yield ReparseResult.EVIDENCE_LOST, draw
            continue
        # A reply is read against its request, such as its token limit.
        asked = engine.as_planned(draw.setup or "")
        new, is_worse = draw, False
        if is_last and draw.parser and asked.gave(draw.setup):
            today = asked.read(text)
            is_worse = draw.outcome in OBSERVED and today.outcome in (Outcome.UNPARSED, Outcome.MISSING)
            if not (is_worse or _reads_as(draw, today)):
                new = replace(with_reading(draw, today), parser=VERSION)
        if asked.api and asked.gave(draw.setup):
            new = _with_best_usage(new, text, asked.api)
        elif asked.api and draw.input_tokens is None and draw.searches is None and draw.dollars is None:
            # Of another set-up, so today's model and stated price say nothing about it.
            new = _with_best_usage(new, text, replace(asked.api, model=None, dollars_per_draw=None))
        if new != draw:
            yield ReparseResult.CHANGED, replace(new, reading=draw.reading + 1)
        elif is_last and draw.parser and asked.gave(draw.setup):
            yield ReparseResult.NOT_BETTER if is_worse else ReparseResult.SAME, draw


def _with_best_usage(draw: Draw, text: str, api: Api) -> Draw:
    """A price that was known is never lost, as it would be when the price list drops an old model."""
    new = with_usage(draw, text, api)
    return replace(new, dollars=draw.dollars, price_basis=draw.price_basis) if new.dollars is None else new


def _reading_of(draw: Draw) -> Reading:
    return Reading(draw.outcome, draw.answer, draw.citations, draw.model, draw.detail)


def _reads_as(draw: Draw, reading: Reading) -> bool:
    return replace(with_reading(draw, reading), detail=draw.detail) == draw
