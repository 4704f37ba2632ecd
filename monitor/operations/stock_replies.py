"""A study's stock replies: finding them, and a person's word on what one is."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ...queries.draws import DRAW, IDENTITY
from ...queries.errors import BadInput
from ...queries.outcomes import Outcome
from ...queries.settings.study import Settings
from ...queries.stock import Settled
from ...waves.archive import draws as stored
from ...waves.archive.database import Archive
from ...waves.archive.reader import Reader
from ...waves.archive.records import StockReplySettled
from ...waves.stock.finding import Found, find_stock_replies
from ..folder import StudyFolder

_UNSETTLED = "unsettled"


def found_in(readers: Sequence[Reader], settings: Settings) -> Found:
    names = [name for brand, own in settings.brands.items() for name in (brand, *own.aliases)]
    return find_stock_replies(readers, names)


def found(study: StudyFolder) -> Found:
    with study.archive.read() as reader:
        return found_in([reader], study.settings)


def with_held_outcome(draws: pl.DataFrame, held: pl.DataFrame) -> pl.DataFrame:
    """Both frames have `batch` and `row`, a draw's place in one archive."""
    if held.is_empty():
        return draws
    marked = held.select("batch", "row", held=pl.lit(Outcome.STOCK_REPLY.value))
    draws = draws.join(marked, ["batch", "row"], "left", maintain_order="left")
    return draws.with_columns(outcome=pl.coalesce("held", "outcome")).drop("held")


def held_beside_baseline(
    study: StudyFolder, baseline: pl.DataFrame, own: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The draws of a baseline file and the study's own, with the outcome of each stock reply changed."""
    with TemporaryDirectory() as folder:
        pinned = Archive(Path(folder))
        pinned.add_draws(baseline.select(*DRAW))
        with pinned.read() as earlier, study.archive.read() as later:
            held = found_in([earlier, later], study.settings).held
            places = stored.listed(earlier, IDENTITY).select(*IDENTITY, "batch", "row")
    baseline = baseline.join(places, IDENTITY, maintain_order="left")
    return with_held_outcome(baseline, held.filter(archive=0)), with_held_outcome(own, held.filter(archive=1))


def listed(study: StudyFolder) -> pl.DataFrame:
    return _by_text(found(study).replies)


def settle(study: StudyFolder, reply_id: str, word: str) -> pl.DataFrame:
    """Gives its row of the list, as it was but for the new word."""
    if word not in (*Settled, _UNSETTLED):
        raise BadInput(f"A stock reply cannot be settled as {word!r}. Use failure, answer or {_UNSETTLED}.")
    now = found(study)
    if reply_id not in now.texts:
        known = f"Use one of: {', '.join(sorted(now.texts))}." if now.texts else "This study has none."
        raise BadInput(f"No stock reply has the id {reply_id!r}. {known}")
    text, row = now.texts[reply_id], _by_text(now.replies.filter(id=reply_id))
    settled = None if word == _UNSETTLED else Settled(word)
    if row["settled"].item() != settled:
        waves = now.replies.filter(id=reply_id)["wave"].to_list()
        described = text.written, text.wording.question, text.quote, waves
        study.archive.add(StockReplySettled(reply_id, study.now(), text.engine, settled, *described))
        study.archive.flush()
    return row.with_columns(settled=pl.lit(settled and settled.value, pl.String))


def _by_text(replies: pl.DataFrame) -> pl.DataFrame:
    return replies.group_by("id", "engine", maintain_order=True).agg(
        pl.first("settled"),
        pl.sum("draws"),
        waves=pl.len(),
        first_wave=pl.first("wave"),
        last_wave=pl.last("wave"),
        text=pl.first("text"),
    )
