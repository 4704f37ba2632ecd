"""The citations of an answer file: lists, bare links, or numbered columns."""

import ast
import json
import re

import polars as pl

from ...queries.tabular.tables import Table, tidy

_LINKS = pl.List(pl.String)
_PLACEHOLDERS = ("", "null", "none", "nan", "na", "n/a", "-")


def link_or_null(cell: pl.Expr) -> pl.Expr:
    """For a column that has one link in each row."""
    return pl.when(~cell.str.strip_chars().str.to_lowercase().is_in(_PLACEHOLDERS)).then(cell)


def read_citations(table: Table, column: str | None) -> pl.Series:
    """A list of links for each row, or null where they are unknown."""
    if column is None:
        return _from_numbered(table)
    texts = table.frame[column]
    try:
        if texts.str.contains(r'^\[\s*["\]]').all():
            return texts.str.json_decode(_LINKS).list.drop_nulls()
    except pl.exceptions.PolarsError:
        pass  # read one by one below, which names the row
    lists: dict[str | None, list[str] | None] = {}
    distinct = table.frame.select("#", column).drop_nulls().unique(column, maintain_order=True)
    for place, text in distinct.rows():
        try:
            lists[text] = _links(text.strip())
        except (ValueError, SyntaxError, TypeError, KeyError, RecursionError):
            table.refuse(
                place, f'citations is {text[:80]!r}. Write a list such as ["https://a.example/"], or [].'
            )
    # Where lists are spelled out, none is [] and a blank is unknown. Among bare links, a blank is none.
    lists[None] = None if texts.str.contains(r"^\s*\[").any() else []
    return pl.Series([lists[text] for text in texts], dtype=_LINKS)


def numbered_columns(table: Table) -> list[str]:
    found = (re.fullmatch(r"(?:citation|source)(?:url)?(\d+)", key) for key in table.headers)
    return [key for _, key in sorted((int(match[1]), match[0]) for match in found if match)]


def _from_numbered(table: Table) -> pl.Series:
    if not (numbered := numbered_columns(table)):
        return pl.repeat(None, table.frame.height, dtype=_LINKS, eager=True)
    return table.frame.select(
        pl.concat_list(link_or_null(tidy(pl.col(key))) for key in numbered).list.drop_nulls()
    ).to_series()


def _links(text: str) -> list[str] | None:
    if text.lower() in _PLACEHOLDERS:
        return None
    if not text.startswith("["):
        links = [link for link in re.split(r"[,;|]?\s+|[,;|](?=https?:|www\.)", text) if link.strip(",;|")]
        if not all("." in link for link in links):
            raise ValueError(text)
        return links
    try:
        items = json.loads(text)
    except ValueError:
        items = ast.literal_eval(text)  # a list as Python prints it
    links = [
        item.get("url") or item.get("uri") or item["link"] if isinstance(item, dict) else item
        for item in items
        if item is not None
    ]
    if not all(isinstance(link, str) for link in links):
        raise ValueError(text)
    return links
