"""The table of a battery's items."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from ..errors import BadInput
from ..tabular.fields import check_spellings, read_fields, whole_number
from ..tabular.tables import Table

ITEM_LIMIT = 5000
LETTERS = "ABCDEFGH"
_HEADERS = {
    "item_id": ["item_id", "id"],
    "text": ["text", "item_text", "question"],
    "reversed": ["reversed", "reverse"],
} | {
    name: [name]
    for name in (
        *("scale", "min", "max", "min_label", "max_label", "key", "pair", "language"),
        *(f"{part}_{letter}" for part in ("option", "category") for letter in LETTERS.lower()),
    )
}
_IGNORED = ("note", "remark", "comment")
_YES, _NO = ("1", "1.0", "yes", "y", "true", "x", "r"), ("", "0", "0.0", "no", "n", "false")


@dataclass(frozen=True)
class Item:
    """A rating has a `span`, and a choice has `options`. A scenario has both, or just two options."""

    item_id: str
    text: str
    span: tuple[int, int] | None = None
    labels: tuple[str, ...] = ()  # of the span's two ends
    options: tuple[str, ...] = ()
    categories: tuple[str | None, ...] = ()
    key: str | None = None  # the right option, or in a scenario the one that fits the statement
    reversed: bool = False
    scale: str | None = None
    pair: str | None = None
    language: str = "en"

    def to_stored(self) -> dict[str, Any]:
        """Bundles hold this, and preregistrations its hash, so its names and values never change."""
        return {
            "item_id": self.item_id,
            "text": self.text,
            "span": self.span,
            "labels": self.labels,
            "options": self.options,
            "categories": self.categories,
            "key": self.key,
            "reversed": self.reversed,
            "scale": self.scale,
            "pair": self.pair,
            "language": self.language,
        }

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        return cls(
            item_id=stored["item_id"],
            text=stored["text"],
            span=stored["span"] and (stored["span"][0], stored["span"][1]),
            labels=tuple(stored["labels"]),
            options=tuple(stored["options"]),
            categories=tuple(stored["categories"]),
            key=stored["key"],
            reversed=stored["reversed"],
            scale=stored["scale"],
            pair=stored["pair"],
            language=stored["language"],
        )

    @property
    def kind(self) -> str:
        if self.pair:
            return "scenario" if self.options else "statement"
        return "choice" if self.options else "rating"

    @property
    def end_labels(self) -> tuple[str, ...]:
        """What the prompt calls the two ends of the span, if anything."""
        return self.labels or ("A", "B")[: len(self.options)]

    def allows(self, response: str) -> bool:
        """An imported rating may be a group's mean, so it need not be whole."""
        if not self.span:
            return response in list(LETTERS[: len(self.options)])
        try:
            return self.span[0] <= float(response) <= self.span[1]
        except ValueError:
            return False

    def keyed(self, response: str) -> tuple[float, float]:
        """A response's score, with reversals undone, and the same from 0 to 1."""
        if self.span is None:
            return float(response == self.key), float(response == self.key)
        (low, high), value = self.span, float(response)
        if self.reversed or self.key == "A":  # a scenario's span runs from A to B
            value = low + high - value
        return value, (value - low) / (high - low)


def read_items(path: Path) -> list[Item]:
    table, frame = read_fields(path, _HEADERS)
    _check_headers(table)
    if not 0 < frame.height <= ITEM_LIMIT:
        raise BadInput(f"{path} has {frame.height:,} items. It needs between 1 and {ITEM_LIMIT:,}.")
    items: dict[int, Item] = {}
    for row in frame.with_columns(low=whole_number("min"), high=whole_number("max")).iter_rows(named=True):
        try:
            items[row["#"]] = _item(row)
        except ValueError as error:
            table.refuse(row["#"], str(error))
    repeated = ~pl.col("item_id").str.to_lowercase().is_first_distinct()
    table.check(frame, repeated, "{item_id} is already listed. Give each item an id of its own.")
    for columns in (["scale"], ["pair"], [name for name in _HEADERS if name.startswith("category")]):
        check_spellings(table, frame, *columns)
    _check_groups(table, items)
    return list(items.values())


def _check_headers(table: Table) -> None:
    if not (table.find(_HEADERS["item_id"]) and table.find(_HEADERS["text"])):
        raise BadInput(
            f"{table.path} needs the columns item_id and text. A header: item_id,text,scale,min,max"
        )
    # A misspelt "reversed" would score a scale wrongly, with nothing to show for it.
    used = {table.find(names) for names in _HEADERS.values()}
    for key, written in table.headers.items():
        if key not in used and not key.startswith(_IGNORED):
            plain = ", ".join(name for name in _HEADERS if not name.startswith(("option", "category")))
            raise BadInput(
                f"{table.path}: the column {written!r} is not known. Start its name with 'note' to keep it, "
                f"or use one of: {plain}, option_a to option_h, category_a to category_h."
            )


def _item(row: dict[str, Any]) -> Item:
    if not re.fullmatch(r"[^\W_]([\w.-]{0,38}[^\W_])?", row["item_id"] or ""):
        raise ValueError("an item_id is made of letters and digits, with . _ or - between them, such as q1.")
    if not row["text"]:
        raise ValueError("the text is empty. Write one, or delete the row.")
    if (flag := (row["reversed"] or "").lower()) not in _YES + _NO:
        raise ValueError(f"reversed is {row['reversed']!r}. Write yes, or leave it empty.")
    options = [row[f"option_{letter}"] for letter in LETTERS.lower()]
    options = options[: sum(map(bool, options))]
    if not all(options) or len(options) == 1:
        raise ValueError("give at least two options, from option_a on, with no gap.")
    span, key = _span(row), row["key"] and row["key"].upper()
    if not options and (not span or key):
        raise ValueError("give min and max for a rating, or options and a key for a choice.")
    if options and key not in list(LETTERS[: len(options)]):
        raise ValueError(f"the key must be the letter of an option, A to {LETTERS[len(options) - 1]}.")
    if options and flag in _YES:
        raise ValueError("only a rating can be reversed. Empty that field, and let the key say what counts.")
    if options and (len(options) != 2 if row["pair"] else span):
        raise ValueError("a scenario has a pair and two options. Any other choice has no pair, min or max.")
    if bool(row["min_label"]) != bool(row["max_label"]):
        raise ValueError("give both min_label and max_label, or neither.")
    return Item(
        row["item_id"],
        row["text"],
        span,
        (row["min_label"], row["max_label"]) if row["min_label"] and span else (),
        tuple(options),
        tuple(row[f"category_{letter}"] for letter in LETTERS.lower()[: len(options)]),
        key,
        flag in _YES,
        row["scale"],
        row["pair"],
        (row["language"] or "en").lower(),
    )


def _span(row: dict[str, Any]) -> tuple[int, int] | None:
    if not (row["min"] or row["max"]):
        return None
    if row["low"] is None or row["high"] is None or row["low"] >= row["high"]:
        given = f"min is {row['min'] or ''!r} and max is {row['max'] or ''!r}"
        raise ValueError(f"{given}. Write two whole numbers, the smaller first.")
    return row["low"], row["high"]


def _check_groups(table: Table, items: dict[int, Item]) -> None:
    scales: dict[str, Item] = {}
    kinds = {(item.pair, item.language, item.kind) for item in items.values()}
    for place, item in items.items():
        first = scales.setdefault(item.scale, item) if item.scale else item
        if (first.span, first.language) != (item.span, item.language):
            table.refuse(
                place,
                f"{item.item_id} has another range or language than {first.item_id}, in the scale "
                f"{item.scale}. Make them alike, or give it a scale of its own.",
            )
        for kind in ("statement", "scenario") if item.pair else ():
            if (item.pair, item.language, kind) not in kinds:
                table.refuse(place, f"the pair {item.pair} has no {kind} in {item.language}. Add one.")
