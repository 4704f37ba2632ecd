"""From battery draws to one row per item, and from those rows to features for the engine's verdict."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from ..queries.batteries import PREFIX
from ..queries.draws import IDENTITY
from ..queries.files import fingerprint
from ..queries.items import LETTERS, Item
from ..queries.outcomes import Outcome
from ..queries.prompts import Form, block, leaked_lines, missing_lines, squeezed
from .arrays import Array
from .measure import Measure, Measured
from .scoring import read_reply

ASKED = [*IDENTITY, "sitting", "question", "setup", "answer", "sent", "system_sent"]
"""What scoring needs of an answered draw."""
AUDIT_FAULTS = ("line_not_sent", "front_matter_sent")
UNSCORED = ("absent", "unreadable", "ambiguous", "out_of_range", "edited", *AUDIT_FAULTS)
RESPONSES = pl.Schema(
    dict.fromkeys(
        ["battery", "engine", "wave", "condition", "intent_id", "phrasing_id", "wording"], pl.String
    )
    | {"replicate": pl.Int32}
    | dict.fromkeys(["sitting", "item_id", "kind", "scale", "pair", "language"], pl.String)
    | {"reversed": pl.Int8, "response": pl.String, "score": pl.Float64, "unit_score": pl.Float64}
    | {"error_category": pl.String, "unscored": pl.String, "audited": pl.Int8}
    | {"version": pl.String, "reply_number": pl.Int64}
)
_BUCKETS = 64


@dataclass(frozen=True)
class Scores:
    """All that the battery tables need. It holds no reply and no biography."""

    responses: pl.DataFrame  # RESPONSES
    imported: pl.DataFrame  # scale scores, categories and targets from elsewhere
    targets: pl.DataFrame  # battery, condition, target
    items: dict[str, list[Item]]  # by battery

    def within(self, waves: list[str]) -> Self:
        chosen = pl.col("wave").is_in(waves)
        return replace(self, responses=self.responses.filter(chosen), imported=self.imported.filter(chosen))


def is_battery() -> pl.Expr:
    return pl.col("intent_id").str.starts_with(PREFIX)


def response_row(item: Item, response: str | None) -> dict[str, Any]:
    row = {name: getattr(item, name) for name in ("item_id", "kind", "scale", "pair", "language")}
    row |= {"reversed": int(item.reversed), "response": response}
    if response is not None:
        row["score"], row["unit_score"] = item.keyed(response)
        if item.kind == "choice" and response != item.key:
            row["error_category"] = item.categories[LETTERS.index(response)] or "uncategorised"
    return row


def score_draws(draws: pl.DataFrame, forms: dict[str, Form]) -> pl.DataFrame:
    """Scores by today's tables, so that a corrected key holds for earlier waves too."""
    frames = [RESPONSES.to_frame()]
    numbered = draws.sort(IDENTITY).with_columns(reply_number=pl.col("answer").rank("dense"))
    for some in numbered.iter_slices(2000):
        rows = [row for draw in some.iter_rows(named=True) for row in _scored(draw, forms)]
        frames.append(pl.DataFrame(rows, RESPONSES))
    return pl.concat(frames)


def score_unaudited(draws: pl.DataFrame, forms: dict[str, Form]) -> pl.DataFrame:
    """For the analysis's own draws, which do not say what was sent."""
    answers = draws.filter(is_battery(), outcome=Outcome.ANSWERED.value)
    return score_draws(answers.with_columns(sent=None, system_sent=None).select(ASKED), forms)


def _scored(draw: dict[str, Any], forms: dict[str, Form]) -> Iterator[dict[str, Any]]:
    name, _, condition = draw["intent_id"].removeprefix(PREFIX).partition(":")
    part, _, wording = draw["phrasing_id"].partition("/")
    if name not in forms or part not in forms[name].parts:
        return
    form, whole = forms[name], ":" in part
    question = squeezed(draw["question"])
    sent = question if draw["sent"] is None else squeezed(draw["sent"])
    persona = form.personas.get(condition)
    leaked = persona and leaked_lines(persona, f"{squeezed(draw['system_sent'] or '')} {sent}")
    shared = {key: draw[key] for key in (*IDENTITY, "sitting", "reply_number")}
    shared |= {"battery": name, "condition": condition, "wording": wording}
    shared |= {
        "audited": int(draw["sent"] is not None),
        "version": fingerprint([question, draw["setup"]])[:12],
    }
    items = form.parts[part]
    for item, (response, why) in zip(
        items, read_reply(draw["answer"] or "", items, whole=whole), strict=True
    ):
        if f" {squeezed(block(item, whole=whole))} " not in question:
            response, why = None, "edited"
        elif missing_lines(item, sent):
            response, why = None, "line_not_sent"
        elif leaked:
            response, why = None, "front_matter_sent"
        yield shared | response_row(item, response) | {"unscored": why}


def with_scores(draws: pl.DataFrame, measure: Measure, forms: dict[str, Form]) -> Iterator[Measured]:
    """What `measure` gives, but with scores in the place of word overlap wherever a battery was asked."""
    battery = draws.select(is_battery()).to_series()
    if not battery.any():
        yield from measure(draws)
        return
    features, start = _features(draws, forms), 0
    for measured in measure(draws):
        presence = measured.features["presence"]
        kept = measured.blank() if battery[start] else measured
        own = {name: values[start : start + len(presence)] for name, values in features.items()}
        yield replace(kept, features=kept.features | own | {"presence": presence})
        start += len(presence)


def _features(draws: pl.DataFrame, forms: dict[str, Form]) -> dict[str, Array]:
    """A verdict sums features over cells. In "level" a scale has one column under all conditions, so that a
    shared shift adds up. In "profile" it has one per condition, so that opposite shifts do not cancel.
    """
    # The two sides of a comparison may share identities, so each draw is given one of its own.
    rows = score_unaudited(draws.with_columns(replicate=pl.row_index()), forms)
    rows = rows.filter(pl.col("unscored").ne_missing("edited")).rename({"replicate": "draw"})
    chosen = (pl.col("kind") == "choice") & pl.col("scale").is_null()
    what = pl.concat_str(
        "battery", pl.coalesce("scale", "item_id"), pl.when(chosen).then("response"), ignore_nulls=True
    )
    value = pl.when(chosen).then(0.5).otherwise(pl.col("unit_score") - 0.5)
    scored, features = rows.drop_nulls("response"), {}
    for view, some, name, amount in (
        ("battery:level", scored, what, value),
        ("battery:profile", scored, what + pl.col("condition"), value),
        ("battery:format", rows, pl.col("battery"), pl.col("response").is_null() / pl.len().over("draw")),
    ):
        draw, names, amounts = some.select("draw", name=name, amount=amount).get_columns()
        codes = np.array([zlib.crc32(text.encode()) for text in names], np.int64)
        width = 1 if view == "battery:format" else _BUCKETS
        signs = 1 if width == 1 else 1 - 2 * (codes // width % 2)
        features[view] = np.full((draws.height, width), np.nan, np.float32)
        features[view][draw.to_numpy()] = 0
        np.add.at(features[view], (draw.to_numpy(), codes % width), signs * amounts.to_numpy())
    return features
