"""Reading stored evidence again, after a selector or a parser was repaired."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

import polars as pl

from ...queries.draws import DRAW, Draw, draws_frame, draws_of
from ...queries.outcomes import OBSERVED, Outcome
from ...queries.settings.apis import ApiEngine
from ..archive import evidence
from ..archive.database import Archive
from ..archive.draws import captured_draws
from ..archive.evidence import EvidenceKind
from .draws import VERSION, with_reading
from .engines import Engine

_NOTHING_FOUND = (Outcome.UNPARSED, Outcome.MISSING, Outcome.TIMED_OUT, Outcome.NO_ANSWER)


class ReparseResult(StrEnum):
    CHANGED = "changed"
    SAME = "same"
    NOT_BETTER = "not_better"
    EVIDENCE_LOST = "evidence_lost"


def reparse(folder: Path, engines: dict[str, Engine], waves: Sequence[str]) -> pl.DataFrame:
    """Appends each reading that differs, and counts each ReparseResult by wave and engine."""
    archive, counts = Archive(folder), []
    for wave in waves:
        with archive.read() as reader:
            draws = captured_draws(reader, wave, list(DRAW))
        # A draw with no parser failed before there was anything to read, such as by timing out.
        draws = draws.filter(pl.col("engine").is_in(list(engines))).drop_nulls(["parser", "evidence_sha256"])
        for (name,), group in draws.group_by("engine", maintain_order=True):
            engine = engines[str(name)]
            if isinstance(engine.settings, ApiEngine):
                # A reply is read against its request, such as its token limit.
                group = group.filter(pl.col("setup").str.starts_with(engine.setup))
            read = [_read_again(folder, engine, draw) for draw in draws_of(group)]
            if changed := [draw for result, draw in read if result == ReparseResult.CHANGED]:
                archive.add_draws(draws_frame(changed))
            tally = Counter(result for result, _ in read)
            counts.append((wave, name, *(tally[result] for result in ReparseResult)))
    archive.flush()
    schema = {"wave": pl.String, "engine": pl.String} | {result.value: pl.Int64 for result in ReparseResult}
    return pl.DataFrame(counts, schema, orient="row").sort("engine", maintain_order=True)


def _read_again(folder: Path, engine: Engine, draw: Draw) -> tuple[ReparseResult, Draw]:
    content = draw.evidence_sha256 and evidence.load(folder, EvidenceKind.PAGE_OR_REPLY, draw.evidence_sha256)
    if not isinstance(content, bytes):
        return ReparseResult.EVIDENCE_LOST, draw
    new = with_reading(draw, engine.read(content.decode()))
    if replace(new, detail=draw.detail) == draw:
        return ReparseResult.SAME, draw
    # Selectors that were repaired for today's layout need not fit last year's.
    lost_answer = draw.outcome in OBSERVED and new.outcome in _NOTHING_FOUND
    lost_citations = new.answer and draw.citations and not new.citations
    if lost_answer or lost_citations:
        return ReparseResult.NOT_BETTER, draw
    return ReparseResult.CHANGED, replace(new, reading=draw.reading + 1, parser=VERSION)
