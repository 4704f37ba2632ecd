"""Adding answer files to the archive: all of their new draws, or none."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ...queries.draws import DRAW, IDENTITY
from ...queries.errors import BadInput
from ...queries.files import fingerprint
from ...queries.outcomes import Outcome
from ...queries.questions import QUESTION_LIMIT
from ...queries.stock import StockReply
from ...queries.tabular.tables import trimmed
from ..archive.attempts import attempt_count
from ..archive.database import Archive
from ..archive.draws import draws_in_waves, wordings
from ..archive.exclusions import named_by, next_exclusion, rules_in_force
from ..archive.records import ExclusionRule
from .answer_file import AnswerFile, ImportOptions, read_answers
from .earlier_imports import EarlierImports

STUDY_LIMIT = 20_000_000  # an analysis lists every draw in memory
# Two names with this share of identical answers are one engine. It is below 1, as trackers edit a few.
SAME_ENGINE_SHARE = 0.9
_WORDING = ["intent_id", "phrasing_id", "question"]
_CONTENT = ["question", "outcome", "answer"]
_OPTIONAL = ["citations", "topic", "captured_at", "model"]


@dataclass(frozen=True)
class Imported:
    # file, source, draws, added, set_aside, copies, unanswered, waves, engines, questions
    files: pl.DataFrame
    understood: dict[str, dict[str, str]]  # per file: our column -> where it came from
    unused: dict[str, list[str]]  # per file: the headers that were not read
    draws: pl.DataFrame  # the new ones
    stock_replies: Sequence[StockReply] = ()  # held in their waves; not sought in a dry run


@dataclass(frozen=True)
class _StudySoFar:
    earlier: EarlierImports
    rules: list[ExclusionRule]  # in force
    wordings: pl.DataFrame  # _WORDING
    row_count: int


def prepare(paths: Sequence[Path], options: ImportOptions, archive: Archive | None) -> Imported:
    """Reads and checks the files, and stores nothing."""
    study = _study_so_far(archive)
    earlier, files = study.earlier, []
    for path in paths:
        files.append(read_answers(path, options, earlier))
        earlier = earlier.including(files[-1].draws)
    known = _in_waves(archive, pl.concat(file.draws["wave"].unique() for file in files).to_list())
    worded, new, summaries = study.wordings, [], []
    for file in files:
        draws = _with_phrasings(file.draws, worded).with_columns(source=pl.lit(_import_id(file)))
        draws = draws.with_columns(set_aside=named_by(study.rules, DRAW))
        added = _unseen(file, draws, known)
        new.append(added)
        known = pl.concat([known, added.select(known.columns)])
        worded = pl.concat([worded, added.select(_WORDING).unique(maintain_order=True)])
        summaries.append(_summary(file, draws, added))
    if study.row_count + sum(added.height for added in new) > STUDY_LIMIT:
        raise BadInput(f"A study holds at most {STUDY_LIMIT:,} draws. Import these into a new one.")
    if worded.n_unique(["intent_id", "phrasing_id"]) > QUESTION_LIMIT:
        raise BadInput(f"A study holds at most {QUESTION_LIMIT:,} questions. Split these over several.")
    understood = {str(file.table.path): file.understood for file in files}
    unused = {str(file.table.path): file.unused for file in files}
    return Imported(pl.DataFrame(summaries), understood, unused, pl.concat(new).drop("#", "set_aside"))


def _summary(file: AnswerFile, draws: pl.DataFrame, added: pl.DataFrame) -> dict[str, object]:
    """A row of `Imported.files`."""
    return {
        "file": str(file.table.path),
        "source": draws["source"][0],
        "draws": draws.height,
        "added": added.height,
        "set_aside": draws["set_aside"].sum(),
        "copies": file.copies,
        "unanswered": (draws["outcome"] != Outcome.ANSWERED).sum(),
        "waves": draws["wave"].n_unique(),
        "engines": draws["engine"].n_unique(),
        "questions": draws["question"].n_unique(),
    }


def _import_id(file: AnswerFile) -> str:
    """What its draws hold as their `source`. Exclusions name it, so the names that are hashed never change.

    Read with other options, a file is another import, which an exclusion of the first does not name.
    """
    with file.table.path.open("rb") as data:
        digest = hashlib.file_digest(data, "sha256").hexdigest()
    options = {"columns": file.options.columns, "wave_by": file.options.wave_by, "dates": file.options.dates}
    return f"{file.table.path.name}@{fingerprint([digest, options])[:8]}"


def _study_so_far(archive: Archive | None) -> _StudySoFar:
    if not archive:
        return _StudySoFar(EarlierImports.none(), [], DRAW.to_frame().select(_WORDING), 0)
    with archive.read() as reader:
        rules = rules_in_force(reader)
        return _StudySoFar(EarlierImports.read(reader, rules), rules, wordings(reader), attempt_count(reader))


def _in_waves(archive: Archive | None, waves: list[str]) -> pl.DataFrame:
    columns = [*IDENTITY, *_CONTENT, *_OPTIONAL, "source", "excluded"]
    if not archive:
        return DRAW.to_frame().with_columns(excluded=pl.lit(None, pl.String)).select(columns)
    with archive.read() as reader:
        return draws_in_waves(reader, waves, columns)


def store(draws: pl.DataFrame, archive: Archive) -> None:
    """Draws that were set aside where they came from stay so, as an import of their own for each reason."""
    part = pl.concat_str("source", pl.col("excluded").rank("dense"), separator="#", ignore_nulls=True)
    draws = draws.with_columns(source=part)
    for source, reason in draws.select("source", "excluded").drop_nulls().unique(maintain_order=True).rows():
        with archive.read() as reader:
            archive.add(next_exclusion(reader, ExclusionRule(source=source), reason))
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
    if file.options.wave_by:
        which = "the answer of {captured_at} to {intent_id} on {engine}"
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
    known = known.select(*IDENTITY, *_OPTIONAL, "question", "source", "excluded", content=content)
    same, kept = [*IDENTITY, "content"], known.filter(live)
    new = draws.join(kept, same, "anti", maintain_order="left")
    # What was set aside gives way to another import's version of it, unless that would be set aside too.
    new = new.join(known.with_columns(set_aside=True), [*same, "set_aside"], "anti", maintain_order="left")
    new = new.join(known, [*same, "excluded"], "anti", maintain_order="left")
    if new.is_empty() and file.options.columns:
        _check_nothing_is_lost(file, draws.join(kept, same, suffix="_stored"))
    _check_not_renamed(file, draws, kept)
    holders = kept.select(*IDENTITY, held_by=pl.col("source").fill_null("a wave"))
    file.table.check(
        new.join(holders, IDENTITY, maintain_order="left"),
        live,
        f"{which} is already stored, with another answer, from {{held_by}}. Nothing was imported. Delete "
        "this row, or give its wave another name. Or, to replace what is stored, first set it aside with "
        "`driftfloor exclude --import FILE`, which --wave can narrow.",
    )
    return new.drop("content")


def _check_not_renamed(file: AnswerFile, draws: pl.DataFrame, known: pl.DataFrame) -> None:
    """A file with more regions or models can give stored answers another engine's name."""
    key = [
        "wave",
        "question",
        "captured_at",
        pl.col("engine").str.split(" / ").list.first().alias("platform"),
    ]
    new, gone = (
        one.join(other.select("engine").unique(), "engine", "anti").select(*key, "engine", "content")
        for one, other in ((draws, known), (known, draws))
    )
    pairs = new.join(gone, ["wave", "question", "captured_at", "platform"], suffix="_stored")
    twins = pairs.group_by("engine", "engine_stored", "question", "captured_at").agg(
        same=(pl.col("content") == pl.col("content_stored")).any()
    )
    shares = twins.group_by("engine", "engine_stored").agg(pl.mean("same")).sort("engine", "engine_stored")
    for name, stored_as, _ in shares.filter(pl.col("same") >= SAME_ENGINE_SHARE).head(1).rows():
        raise BadInput(
            f"{file.table.path}: the answers of {name} are already stored under {stored_as}, from a file "
            "with other regions, personas or models. Nothing was imported. Set the earlier files aside with "
            "`driftfloor exclude --import FILE`, and import one export of the whole history."
        )


def _check_nothing_is_lost(file: AnswerFile, twins: pl.DataFrame) -> None:
    """A second import that maps a forgotten column would add nothing, and seem to have worked."""
    for name in _OPTIONAL:
        lacking = twins.filter(pl.col(name).is_not_null(), pl.col(f"{name}_stored").is_null())
        if name in file.options.columns and lacking.height:
            raise BadInput(
                f"{file.table.path}: these answers are already stored, without {name}. Set them aside with "
                f"`driftfloor exclude --import {lacking['source_stored'][0]} --reason WHY`, and import again."
            )
