"""Dates as people and spreadsheets write them. A time without a zone is taken as UTC."""

import re
import unicodedata
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

import polars as pl
from dateutil import parser

from .tables import Table

DateOrder = Literal["day-first", "month-first"]
MOMENT = pl.Datetime("us", "UTC")
_EITHER_ORDER = re.compile(r"(\d{1,2})([/.-])\s?(\d{1,2})\2\s?\d{2,4}\b")
_CLOCK = r"(?<hour>[0-9]):(?<minutes>[0-5][0-9])(?::(?<seconds>[0-5][0-9])(?:[.,](?<fraction>[0-9]+))?)?"
_BLANKS = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-"]


def read_dates(table: Table, column: str, order: DateOrder | None) -> pl.Series:
    text = pl.col(column).str.strip_chars()
    dates = table.frame.select("#", text=pl.when(~text.str.to_lowercase().is_in(_BLANKS)).then(text))
    # Reading a date is slow, so each hour is read once, and its minutes and seconds are added afterwards.
    clock = pl.col("text").str.extract_groups(_CLOCK).struct
    minutes, seconds = (clock.field(name).cast(pl.Int64).fill_null(0) for name in ("minutes", "seconds"))
    fraction = clock.field("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    dates = dates.with_columns(
        hour=pl.col("text").str.replace(_CLOCK, "${hour}:00:00"),
        past=pl.duration(minutes=minutes, seconds=seconds, microseconds=fraction, time_unit="us"),
    )
    distinct = dates.drop_nulls("hour").unique("hour", keep="first", maintain_order=True)
    day_first = (
        order == "day-first" if order else _day_comes_first(table, distinct.select("#", "text").rows())
    )
    read = {}
    for place, written, hour in distinct.select("#", "text", "hour").rows():
        try:
            read[hour] = _moment(hour, day_first)
        except (ValueError, OverflowError, OSError, parser.UnknownTimezoneWarning):
            table.refuse(
                place, f"{written!r} is not a date that can be read. Write it as 2026-03-04T09:30:00Z."
            )
    moments = pl.Series(list(read.values()), dtype=MOMENT)
    return (
        dates["hour"].replace_strict(list(read), moments, default=None, return_dtype=MOMENT) + dates["past"]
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
    with suppress(ValueError):  # far quicker than dateutil
        return _in_utc(datetime.fromisoformat(text))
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
    return _in_utc(moment)


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
