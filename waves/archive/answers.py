"""Finding answers. The filtering, searching and paging happen in DuckDB, and only one page comes out."""

import re
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from ...queries.draws import BATTERY_COLUMNS, IDENTITY
from ...queries.errors import BadInput
from ...queries.outcomes import Outcome
from .draws import _query
from .reader import Reader

PAGE_SIZE = 50  # about what a person scrolls through
PAGE_LIMIT = 1000  # long answers then still make a page of only some megabytes
ANSWER_COLUMNS = [
    *IDENTITY,
    *("topic", "question", "captured_at", "outcome", "answer", "citations", "model", "detail"),
    *BATTERY_COLUMNS,
]

# A link's site is the one that an engine's redirect stands for, where that is known, or else its own host.
_NOTED_SITE = r"#.*driftfloor-domain=(.*)$"
_GOOGLE_TARGET = (
    r"^(?:https?://(?:www\.)?google\.[a-z.]+)?/(?:url|goto)\?(?:.*&)?(?:q|url)="
    r"https?(?:://|%3a%2f%2f)([^/?#:&%]*)"
)
_HOST = r"^\s*(?:https?:)?(?://)?(?:[^/?#@]*@)?([^/?#:\s]*)"
_SITE_OF_LINK = "coalesce({})".format(
    ", ".join(
        f"nullif(regexp_extract(lower(link), '{pattern}', 1), '')"
        for pattern in (_NOTED_SITE, _GOOGLE_TARGET, _HOST)
    )
)


@dataclass(frozen=True)
class AnswerFilter:
    """A draw must fit every field that is given."""

    engine: str | None = None
    wave: str | None = None
    intent_id: str | None = None
    site: str | None = None  # cited, itself or by a subdomain
    outcome: Outcome | None = None
    search: str | None = None  # literal text in the answer, in either case


@dataclass(frozen=True)
class AnswerPage:
    rows: pl.DataFrame  # ANSWER_COLUMNS, newest first
    total: int  # on all pages together
    offset: int
    limit: int


def find_answers(reader: Reader, wanted: AnswerFilter, limit: int = PAGE_SIZE, offset: int = 0) -> AnswerPage:
    """Among the draws that were not set aside. Undated ones come last, the latest stored first."""
    if not 1 <= limit <= PAGE_LIMIT:
        raise BadInput(f"limit is {limit}. Use a number from 1 to {PAGE_LIMIT:,}.")
    if offset < 0:
        raise BadInput(f"offset is {offset}. Use 0 for the first page, or a larger number.")
    where, parameters = _conditions(wanted)
    total = _query(reader, f"SELECT count(*) FROM current_draws WHERE {where}", parameters).item()
    # The page's places are found first, so that sorting never has to carry the texts.
    places = _query(
        reader,
        f"""SELECT batch, "row" FROM current_draws WHERE {where}
            ORDER BY captured_at DESC NULLS LAST, batch DESC, "row" DESC LIMIT ? OFFSET ?""",
        [*parameters, limit, min(offset, total)],
    )
    rows = reader._frame(
        f"""SELECT {", ".join(ANSWER_COLUMNS)}, batch, "row" FROM all_draws
            SEMI JOIN (SELECT unnest(?::VARCHAR[]) AS batch, unnest(?::UINTEGER[]) AS "row") AS page
            USING (batch, "row")""",
        [places["batch"].to_list(), places["row"].to_list()],
    )
    in_order = places.join(rows, ["batch", "row"], maintain_order="left").select(ANSWER_COLUMNS)
    return AnswerPage(in_order, total, offset, limit)


def _conditions(wanted: AnswerFilter) -> tuple[str, list[object]]:
    conditions, parameters = ["excluded IS NULL"], []
    exact = {
        "engine": wanted.engine,
        "wave": wanted.wave,
        "intent_id": wanted.intent_id,
        "outcome": wanted.outcome and wanted.outcome.value,
    }
    for column, value in exact.items():
        if value is not None:
            conditions.append(f"{column} = ?")
            parameters.append(value)
    if wanted.site is not None:
        names = _spellings_pattern(wanted.site)
        # Finding a link's site is slow, so it is done only for the links that hold the name at all.
        likely = "list_filter(citations, lambda link: regexp_matches(link, ?, 'i'))"
        fitting = f"list_filter({likely}, lambda link: regexp_matches({_SITE_OF_LINK}, ?))"
        conditions.append(f"len({fitting}) > 0")
        parameters += [names, rf"(?:^|\.)(?:{names})\.?$"]
    if wanted.search:
        conditions.append(f"contains({_folded('answer')}, {_folded('?')})")
        parameters.append(wanted.search)
    return " AND ".join(conditions), parameters


def _folded(text: str) -> str:
    """Lower case alone would keep apart the German, Greek and Turkish letters that share a capital."""
    folded = f"lower(nfc_normalize({text}))"
    for letter, plain in (("ß", "ss"), ("ς", "σ"), ("ı", "i")):
        folded = f"replace({folded}, '{letter}', '{plain}')"
    return folded


def _spellings_pattern(site: str) -> str:
    """Fits the site's name, however a name beyond ASCII is spelt. A whole link may be given."""
    found = re.match(_HOST, site.lower())
    host = found[1].rstrip(".").removeprefix("www.") if found else ""
    if not host:
        raise BadInput(f"{site!r} is not a site. Write one such as example.com.")
    spellings = {host}
    with suppress(UnicodeError):
        encoded = host.encode("idna")
        spellings |= {encoded.decode(), encoded.decode("idna")}
    return "|".join(map(re.escape, sorted(spellings)))
