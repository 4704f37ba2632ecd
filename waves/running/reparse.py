"""Reading stored evidence again, after a selector or a parser was repaired."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from ...queries.draws import DRAW
from ...queries.outcomes import OBSERVED, Outcome
from ...queries.settings.apis import ApiEngine
from ..archive import evidence
from ..archive.database import Archive
from .engines import Engine
from .plan import last_attempts
from .run import VERSION, columns_of

RESULTS = ("changed", "same", "not_better", "evidence_lost")
_NOTHING_FOUND = (Outcome.UNPARSED, Outcome.MISSING, Outcome.TIMED_OUT, Outcome.NO_ANSWER)


def reparse(folder: Path, engines: dict[str, Engine], waves: Sequence[str]) -> pl.DataFrame:
    """Appends each reading that differs, and counts the RESULTS by wave and engine."""
    archive, counts = Archive(folder), []
    for wave in waves:
        with archive.read() as reader:
            draws = last_attempts(reader, wave, list(DRAW))
        # A draw with no parser failed before there was anything to read, such as by timing out.
        draws = draws.filter(pl.col("engine").is_in(list(engines))).drop_nulls(["parser", "evidence_sha256"])
        for (name,), group in draws.group_by("engine", maintain_order=True):
            engine = engines[str(name)]
            if isinstance(engine.settings, ApiEngine):
                # A reply is read against its request, such as its token limit.
                group = group.filter(pl.col("setup").str.starts_with(engine.setup))
            read = [_read_again(folder, engine, draw) for draw in group.iter_rows(named=True)]
            if changed := [draw for result, draw in read if result == "changed"]:
                archive.add_draws(pl.DataFrame(changed, DRAW))
            tally = Counter(result for result, _ in read)
            counts.append((wave, name, *(tally[result] for result in RESULTS)))
    archive.flush()
    schema = {"wave": pl.String, "engine": pl.String} | dict.fromkeys(RESULTS, pl.Int64)
    return pl.DataFrame(counts, schema, orient="row").sort("engine", maintain_order=True)


def _read_again(folder: Path, engine: Engine, draw: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    content = evidence.load(folder, "evidence", draw["evidence_sha256"])
    if content is None:
        return "evidence_lost", draw
    new = columns_of(engine.read(content.decode()))
    if all(new[key] == draw[key] for key in new if key != "detail"):
        return "same", draw
    # Selectors that were repaired for today's layout need not fit last year's.
    lost_answer = draw["outcome"] in OBSERVED and new["outcome"] in _NOTHING_FOUND
    lost_citations = new["answer"] and draw["citations"] and not new["citations"]
    if lost_answer or lost_citations:
        return "not_better", draw
    return "changed", draw | new | {"reading": draw["reading"] + 1, "parser": VERSION}
