"""One row for each item that was answered, in a draw or in an imported table, with its score."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ...queries.batteries.items import LETTERS, Item
from ...queries.batteries.prompts import Form, block, leaked_lines, missing_lines, squeezed
from ...queries.draws import BATTERY_COLUMNS, IDENTITY
from ...queries.files import fingerprint
from .reading import read_reply

ASKED = [*IDENTITY, *BATTERY_COLUMNS, "sitting", "question", "setup", "answer", "sent", "system_sent"]
"""What scoring needs of an answered draw."""
AUDIT_FAULTS = ("line_not_sent", "front_matter_sent")
UNSCORED = ("absent", "unreadable", "ambiguous", "out_of_range", "edited", *AUDIT_FAULTS)
ITEM_SCORES = pl.Schema(
    dict.fromkeys(
        ["battery", "engine", "wave", "condition", "intent_id", "phrasing_id", "wording"], pl.String
    )
    | {"replicate": pl.Int32}
    | dict.fromkeys(["sitting", "item_id", "kind", "scale", "pair", "language"], pl.String)
    | {"reversed": pl.Int8, "response": pl.String, "score": pl.Float64, "unit_score": pl.Float64}
    | {"error_category": pl.String, "unscored": pl.String, "audited": pl.Int8}
    | {"version": pl.String, "reply_number": pl.Int64}
)
_PROMPT = [*BATTERY_COLUMNS, "intent_id", "phrasing_id", "question", "setup", "sent", "system_sent"]
_AUDITS = {"prompt": pl.UInt32, "audited": pl.Int8} | dict.fromkeys(
    ["battery", "part", "condition", "wording", "version", "item_id", "fault"], pl.String
)
_READS = {"reply_number": pl.Int64} | dict.fromkeys(
    ["battery", "part", "item_id", "response", "why"], pl.String
)
_REPLIES_AT_ONCE = 2000  # rows take far more memory in Python than in a frame
_RESPONSE = ["battery", "item_id", "response"]
_KEYED = ["kind", "scale", "pair", "language", "reversed", "score", "unit_score", "error_category"]


def score_draws(draws: pl.DataFrame, forms: dict[str, Form]) -> pl.DataFrame:
    """Scores by today's tables, so that a corrected key holds for earlier waves too.

    Prompts and replies repeat, so each distinct one is audited or read once.
    """
    draws = draws.sort(IDENTITY).with_row_index("prompt")
    draws = draws.with_columns(
        pl.min("prompt").over(_PROMPT),
        reply_number=pl.col("answer").fill_null("").rank("dense").cast(pl.Int64),
    )
    prompts = draws.unique("prompt").iter_rows(named=True)
    audits = pl.DataFrame([row for prompt in prompts for row in _audited(prompt, forms)], _AUDITS)
    reads = _reads(
        draws.drop("battery").join(audits.select("prompt", "battery", "part").unique(), "prompt"), forms
    )
    rows = (
        draws.select(*IDENTITY, "sitting", "prompt", "reply_number")
        .join(audits, "prompt", maintain_order="left_right")
        .join(reads, ["battery", "part", "reply_number", "item_id"], maintain_order="left")
        .with_columns(
            response=pl.when(pl.col("fault").is_null()).then("response"), unscored=pl.coalesce("fault", "why")
        )
    )
    return _keyed(rows, _items(forms))


def score_imported(imported: pl.DataFrame, forms: dict[str, Form]) -> pl.DataFrame:
    """An item may have been removed, or its range narrowed, since its responses were imported."""
    items = _items(forms)
    checked = [
        (name, item_id, given, _why_unscored(items[name, item_id], given))
        for name, item_id, given in imported.select(_RESPONSE).unique().rows()
        if (name, item_id) in items
    ]
    reasons = pl.DataFrame(checked, dict.fromkeys([*_RESPONSE, "unscored"], pl.String), orient="row")
    rows = imported.join(reasons, _RESPONSE, nulls_equal=True, maintain_order="left").select(
        *("battery", "engine", "wave", "condition", "replicate", "item_id", "unscored"),
        response=pl.when(pl.col("unscored").is_null()).then("response"),
        wording=pl.lit("1"),
        sitting=pl.col("replicate").cast(pl.String),
        version=pl.lit("imported"),
    )
    return _keyed(rows, items)


def _items(forms: dict[str, Form]) -> dict[tuple[str, str], Item]:
    return {(name, item.item_id): item for name, form in forms.items() for item in form.items}


def _why_unscored(item: Item, given: str | None) -> str | None:
    if given is None:
        return "absent"
    return None if item.allows(given) else "out_of_range"


def _audited(draw: dict[str, Any], forms: dict[str, Form]) -> Iterator[dict[str, Any]]:
    """A row for each item of a prompt, with the `fault` that leaves it unscored whatever the reply."""
    name, condition = draw["battery"], draw["battery_condition"]
    part, _, wording = draw["phrasing_id"].partition("/")
    if name not in forms or part not in forms[name].parts:
        return
    question = squeezed(draw["question"])
    sent = question if draw["sent"] is None else squeezed(draw["sent"])
    persona = forms[name].personas.get(condition)
    leaked = persona and leaked_lines(persona, f"{squeezed(draw['system_sent'] or '')} {sent}")
    shared = {"prompt": draw["prompt"], "battery": name, "part": part, "condition": condition}
    shared |= {"wording": wording, "audited": int(draw["sent"] is not None)}
    shared["version"] = fingerprint([question, draw["setup"]])[:12]
    for item in forms[name].parts[part]:
        fault = None
        if f" {squeezed(block(item, whole=':' in part))} " not in question:
            fault = "edited"
        elif missing_lines(item, sent):
            fault = "line_not_sent"
        elif leaked:
            fault = "front_matter_sent"
        yield shared | {"item_id": item.item_id, "fault": fault}


def _reads(draws: pl.DataFrame, forms: dict[str, Form]) -> pl.DataFrame:
    replies = draws.select("reply_number", "battery", "part", "answer").unique(
        ["reply_number", "battery", "part"]
    )
    frames = [pl.DataFrame(schema=_READS)]
    for some in replies.iter_slices(_REPLIES_AT_ONCE):
        rows = []
        for number, name, part, answer in some.iter_rows():
            items = forms[name].parts[part]
            reads = read_reply(answer or "", items, whole=":" in part)
            rows += [
                (number, name, part, item.item_id, *read) for item, read in zip(items, reads, strict=True)
            ]
        frames.append(pl.DataFrame(rows, _READS, orient="row"))
    return pl.concat(frames)


def _keyed(rows: pl.DataFrame, items: dict[tuple[str, str], Item]) -> pl.DataFrame:
    """Adds what an item says of each response, and gives the columns of ITEM_SCORES."""
    keyed = [
        {"battery": name} | _scored(items[name, item_id], response)
        for name, item_id, response in rows.select(_RESPONSE).unique().rows()
    ]
    scores = pl.DataFrame(keyed, {name: ITEM_SCORES[name] for name in _RESPONSE + _KEYED})
    rows = rows.join(scores, _RESPONSE, nulls_equal=True, maintain_order="left")
    return (
        pl.concat([ITEM_SCORES.to_frame(), rows], how="diagonal_relaxed")
        .select(ITEM_SCORES.names())
        .cast(ITEM_SCORES)
    )


def _scored(item: Item, response: str | None) -> dict[str, Any]:
    row = {name: getattr(item, name) for name in ("item_id", "kind", "scale", "pair", "language")}
    row |= {"reversed": int(item.reversed), "response": response}
    if response is not None:
        row["score"], row["unit_score"] = item.keyed(response)
        if item.kind == "choice" and response != item.key:
            row["error_category"] = item.categories[LETTERS.index(response)] or "uncategorised"
    return row
