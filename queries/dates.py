"""Dates as people and spreadsheets write them. A time without a zone is taken as UTC."""

import re
import unicodedata
import warnings
from datetime import UTC, datetime, timedelta
from typing import Literal

import polars as pl
from dateutil import parser

from .tables import Table

DateOrder = Literal["day-first", "month-first"]
MOMENT = pl.Datetime("us", "UTC")
_EITHER_ORDER = re.compile(r"(\d{1,2})([/.-])\s?(\d{1,2})\2\s?\d{2,4}\b")
_BLANKS = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-"]


def read_dates(table: Table, column: str, order: DateOrder | None) -> pl.Series:
    texts = table.frame[column].str.strip_chars()
    texts = texts.set(texts.str.to_lowercase().is_in(_BLANKS), None)
    # Most files are ISO 8601 throughout, which polars reads far faster than a loop.
    iso = texts.set(~texts.str.contains(r"^\d{4}-\d\d-\d\d"), None)
    moments = iso.str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False)
    rest = table.frame.select("#", text=texts).filter(moments.is_null() & texts.is_not_null())
    rest = rest.unique("text", keep="first", maintain_order=True).rows()
    day_first = order == "day-first" if order else _day_comes_first(table, rest)
    read = {}
    for place, text in rest:
        try:
            read[text] = _moment(text, day_first)
        except (ValueError, OverflowError, OSError, parser.UnknownTimezoneWarning):
            table.refuse(place, f"{text!r} is not a date that can be read. Write it as 2026-03-04T09:30:00Z.")
    return (
        moments.fill_null(texts.replace_strict(read, default=None, return_dtype=MOMENT)) if read else moments
    )


def _day_comes_first(table: Table, dates: list[tuple[int, str]]) -> bool:
    """One date such as 25/03/2026 settles the whole column. Dots are day-first wherever they are used."""
    found = [(place, match) for place, text in dates if (match := _EITHER_ORDER.match(text))]
    if any(int(match[1]) > 12 or match[2] == "." for _, match in found):
        return True
    if not any(int(match[3]) > 12 for _, match in found):
        for place, match in found:
            if int(match[1]) != int(match[3]):
                table.refuse(
                    place,
                    f"{match[0]} could be day/month or month/day. "
                    "Say which with --dates day-first or --dates month-first.",
                )
    return False


def _moment(text: str, day_first: bool) -> datetime:
    text = unicodedata.normalize("NFKC", text)
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):  # a spreadsheet's count of days
        seconds = round(float(text.replace(",", ".")) * 86400)
        return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=seconds)
    if re.fullmatch(r"\d{10}(\.\d+)?|\d{13}", text):
        return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC)
    text = re.sub(r"(?:GMT|UTC)(?=[+-])", "", text)  # dateutil would turn the sign of GMT+2 around
    text = re.sub(r"[年月]", "-", text).replace("日", " ")
    either = _EITHER_ORDER.match(text)
    if either and int(either[3 if day_first else 1]) > 12:
        raise ValueError(text)
    with warnings.catch_warnings(action="error"):
        moment, other = (
            parser.parse(text, default=default, dayfirst=bool(either) and day_first)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    if moment != other:  # the year, month or day came from the default
        raise ValueError(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
