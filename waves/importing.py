"""Adding answer files to the archive: all of their new draws, or none."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ..queries.draws import DRAW, IDENTITY
from ..queries.errors import BadInput
from ..queries.questions import QUESTION_LIMIT
from ..queries.tables import trimmed
from . import stored
from .answerfile import AnswerFile, ImportOptions, read_answers
from .archive import Archive
from .exclusions import exclude

STUDY_LIMIT = 20_000_000
_WORDING = ["intent_id", "phrasing_id", "question"]
_CONTENT = ["question", "outcome", "answer"]


@dataclass(frozen=True)
class Imported:
    files: pl.DataFrame  # file, source, draws, added, waves, engines, questions
    understood: dict[str, dict[str, str]]  # per file: our column -> where it came from
    draws: pl.DataFrame  # the new ones


def prepare(paths: Sequence[Path], options: ImportOptions, archive: Archive | None) -> Imported:
    """Reads and checks the files, and stores nothing."""
    engines, wordings, count = _overview(archive)
    files = []
    for path in paths:
        files.append(read_answers(path, options, engines))
        engines.extend(files[-1].draws["engine"].unique(maintain_order=True))
    known = _in_waves(archive, pl.concat(file.draws["wave"].unique() for file in files).to_list())
    new, rows = [], []
    for file in files:
        with file.table.path.open("rb") as data:
            source = f"{file.table.path.name}@{hashlib.file_digest(data, 'sha256').hexdigest()[:8]}"
        draws = _with_phrasings(file.draws, wordings).with_columns(source=pl.lit(source))
        added = _unseen(file, draws, known)
        new.append(added)
        known = pl.concat([known, added.select(known.columns)])
        wordings = pl.concat([wordings, added.select(wordings.columns).unique(maintain_order=True)])
        rows.append(
            {"file": str(file.table.path), "source": source, "draws": draws.height, "added": added.height}
            | {f"{name}s": draws[name].n_unique() for name in ("wave", "engine", "question")}
        )
    if count + sum(row["added"] for row in rows) > STUDY_LIMIT:
        raise BadInput(f"A study holds at most {STUDY_LIMIT:,} draws. Import these into a new one.")
    if wordings.n_unique(["intent_id", "phrasing_id"]) > QUESTION_LIMIT:
        raise BadInput(f"A study holds at most {QUESTION_LIMIT:,} questions. Split these over several.")
    understood = {str(file.table.path): file.understood for file in files}
    return Imported(pl.DataFrame(rows), understood, pl.concat(new).drop("#"))


def _overview(archive: Archive | None) -> tuple[list[str], pl.DataFrame, int]:
    """The study's imported engines, its wordings, and how many rows it has."""
    if not archive:
        return [], DRAW.to_frame().select(_WORDING), 0
    with archive.read() as reader:
        columns = f"{', '.join(_WORDING)}, if(source IS NULL, NULL, engine) AS engine"
        asked = stored.query(
            reader, f"SELECT DISTINCT {columns} FROM draws WHERE excluded IS NULL ORDER BY ALL"
        )
        count = reader.frame("SELECT count(*) FROM all_draws").item()
    wordings = asked.select(_WORDING).unique(maintain_order=True)
    return sorted(set(asked["engine"].drop_nulls())), wordings, count


def _in_waves(archive: Archive | None, waves: list[str]) -> pl.DataFrame:
    columns = [*IDENTITY, *_CONTENT, "source", "excluded"]
    if not archive:
        return DRAW.to_frame().with_columns(excluded=pl.lit(None, pl.String)).select(columns)
    with archive.read() as reader:
        return stored.draws(reader, columns, "list_contains(?, wave)", [waves])


def store(draws: pl.DataFrame, archive: Archive) -> None:
    """Draws that were set aside where they came from stay so, as a source of their own for each reason."""
    part = pl.concat_str("source", pl.col("excluded").rank("dense"), separator="#", ignore_nulls=True)
    draws = draws.with_columns(source=part)
    for source, reason in draws.select("source", "excluded").drop_nulls().unique(maintain_order=True).rows():
        exclude(archive, {"source": source}, reason)
    if draws.height:
        archive.add_draws(draws.drop("excluded"))
    archive.flush()


def _with_phrasings(draws: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """Wordings asked side by side are phrasings. One that follows another is an edit of it."""
    if not draws["phrasing_id"].null_count():
        return draws
    wording = ["intent_id", "question"]
    together = pl.col("question").n_unique().over("wave", "engine", "intent_id", "replicate") > 1
    asked = (
        draws.with_columns(together=together).group_by(wording, maintain_order=True).agg(pl.any("together"))
    )
    ids: dict[str, dict[str, str]] = {}
    for intent, phrasing, question in known.rows():
        ids.setdefault(intent, {}).setdefault(question, phrasing)
    numbers = []
    for intent, question, side_by_side in asked.rows():
        used = ids.setdefault(intent, {})
        free = next(str(n) for n in range(1, len(used) + 2) if str(n) not in used.values())
        numbers.append(used.setdefault(question, free if side_by_side else "1"))
    asked = asked.select(*wording, number=pl.Series(numbers))
    draws = draws.join(asked, wording, maintain_order="left")
    return draws.with_columns(pl.col("phrasing_id").fill_null(pl.col("number"))).drop("number")


def _unseen(file: AnswerFile, draws: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    which = "wave {wave}, {intent_id} on {engine}, replicate {replicate}"
    content = pl.struct(
        pl.col("outcome").hash(), *(trimmed(pl.col(x)).hash() for x in ("question", "answer"))
    )
    draws = draws.with_columns(content=content)
    draws = draws.filter(pl.struct(*IDENTITY, "content", "excluded").is_first_distinct())
    live = pl.col("excluded").is_null()
    file.table.check(
        draws,
        live & ~pl.struct(*IDENTITY, "excluded").is_first_distinct(),
        f"{which} stands twice, with different answers. Give one of them another replicate number.",
    )
    known = known.select(*IDENTITY, "source", "excluded", content=content)
    # What was set aside gives way to another file's version of it, but not to the same file again.
    again = known.filter(live | pl.col("source").str.starts_with(draws["source"][0]))
    draws = draws.join(again, [*IDENTITY, "content"], "anti", maintain_order="left")
    draws = draws.join(known, [*IDENTITY, "content", "excluded"], "anti", maintain_order="left")
    file.table.check(
        draws.join(known.filter(live), IDENTITY, "semi", maintain_order="left"),
        live,
        f"{which} is already stored, with another answer. Nothing was imported. Give this wave another "
        "name, or set the stored draws aside with `driftfloor exclude`.",
    )
    return draws.drop("content")
