"""Dates as people and spreadsheets write them. A time without a zone is taken as UTC."""

import re
import warnings
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Literal

import polars as pl
from dateutil import parser

from .tables import Table

DateOrder = Literal["day-first", "month-first", "year-first"]
MOMENT = pl.Datetime("us", "UTC")
_BLANKS = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-"]
_ANY_ORDER = re.compile(
    r"(?P<first>\d{1,2})(?P<sign>[/.-])\s?(?P<second>\d{1,2})(?P=sign)\s?(?P<last>\d{2,4})\b"
)
_CLOCK = (  # and not a zone's +05:30
    r"(?<hour>(?:^|[^0-9:+-])[0-9]{1,2}):(?<minutes>[0-5][0-9])"
    r"(?::(?<seconds>[0-5][0-9])(?:[.,](?<fraction>[0-9]+))?)?(?<rest>$|[^0-9:])"
)
# What spreadsheets in various countries, JavaScript and file names do to a date, and how to undo it.
_RESPELLINGS = {
    r"([0-9]+) ?[年년] ?([0-9]+) ?[月월] ?([0-9]+) ?[日일]": "${1}-${2}-${3} ",
    r"(?:上午|午前|오전) ?([0-9:]+)": "${1} AM",
    r"(?:下午|午後|오후) ?([0-9:]+)": "${1} PM",
    r" (?:klo|kl\.|[гчr]\.|Uhr)": "",
    r"([+-][0-9]{2}:?[0-9]{2}) ?[(\[].*[)\]]$": "${1}",
    r"^([0-9]+[./-][0-9]+[./-][0-9]+)[ T_]([0-9]+)[.-]([0-9]{2})(Z?)$": "${1} ${2}:${3}${4}",
    r"^([0-9]+[./-][0-9]+[./-][0-9]+)[ T_]([0-9]+)[.-]([0-9]{2})[.-]([0-9]{2})": "${1} ${2}:${3}:${4}",
    r"(?:GMT|UTC)([+-])": "${1}",  # dateutil would turn the sign of GMT+2 around
}
_HOURS_AHEAD = {
    "PST": -8,
    "PDT": -7,
    "MDT": -6,
    "CDT": -5,
    "EST": -5,
    "EDT": -4,
    "CET": 1,
    "CEST": 2,
    "JST": 9,
}
_ZONES = {name: hours * 3600 for name, hours in _HOURS_AHEAD.items()}
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30, tzinfo=UTC)
_LARGEST_UNIX_SECONDS = 1e11  # the year 5138, so that more must be milliseconds
_EARLIEST_SHORT_YEAR = 20  # no answer engine was tracked before 2020
_BUDDHIST_ERA = 543  # years ahead; Thai spreadsheets count in it


def read_dates(table: Table, column: str, order: DateOrder | None) -> pl.Series:
    written = pl.col(column).str.strip_chars()
    text = pl.when(~written.str.to_lowercase().is_in(_BLANKS)).then(written).str.normalize("NFKC")
    for pattern, plain in _RESPELLINGS.items():
        text = text.str.replace_all(pattern, plain)
    dates = table.frame.select("#", written=written, text=text.str.strip_chars())
    # Reading a date is slow, so each hour is read once, and its minutes and seconds are added afterwards.
    clock = pl.col("text").str.extract_groups(_CLOCK).struct
    minutes, seconds = (clock.field(name).cast(pl.Int64).fill_null(0) for name in ("minutes", "seconds"))
    fraction = clock.field("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    dates = dates.with_columns(
        hour=pl.col("text").str.replace(_CLOCK, "${hour}:00:00${rest}"),
        past=pl.duration(minutes=minutes, seconds=seconds, microseconds=fraction, time_unit="us"),
    )
    distinct = dates.drop_nulls("hour").unique("hour", keep="first", maintain_order=True)
    order = order or _order_of(table, distinct.select("#", "hour").rows())
    moments = []
    for place, original, hour in distinct.select("#", "written", "hour").rows():
        try:
            moments.append(_moment(hour, order))
        except (ValueError, OverflowError, OSError, parser.UnknownTimezoneWarning):
            problem = f"{original!r} is not a date that can be read. Write it as 2026-03-04T09:30:00Z."
            table.refuse(place, problem)
    read = pl.Series(moments, dtype=MOMENT)
    return (
        dates["hour"].replace_strict(distinct["hour"], read, default=None, return_dtype=MOMENT)
        + dates["past"]
    )


def _order_of(table: Table, dates: list[tuple[int, str]]) -> DateOrder:
    """One date such as 25/03/2026 settles the whole column. Dots are day-first wherever they are used."""
    found = [(place, match) for place, text in dates if (match := _ANY_ORDER.match(text))]
    recent = range(_EARLIEST_SHORT_YEAR, datetime.now(UTC).year - 2000 + 2)
    for place, match in found:
        if len(match["last"]) == 2 and int(match["first"]) in recent and int(match["last"]) not in recent:
            fix = "Say which with --dates year-first or --dates day-first."
            table.refuse(place, f"{match[0]} could start with its year or with its day. {fix}")
    if any(int(match["first"]) > 12 or match["sign"] == "." for _, match in found):
        return "day-first"
    if not any(int(match["second"]) > 12 for _, match in found):
        for place, match in found:
            if int(match["first"]) != int(match["second"]):
                fix = "Say which with --dates day-first or --dates month-first."
                table.refuse(place, f"{match[0]} could be day/month or month/day. {fix}")
    return "month-first"


def _moment(text: str, order: DateOrder) -> datetime:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):  # a spreadsheet's count of days
        seconds = round(float(text.replace(",", ".")) * 86400)
        return _SPREADSHEET_DAY_ZERO + timedelta(seconds=seconds)
    if re.fullmatch(r"\d{10}(\.\d+)?|\d{13}", text):
        return datetime.fromtimestamp(float(text) / (1000 if float(text) > _LARGEST_UNIX_SECONDS else 1), UTC)
    with suppress(ValueError):  # far quicker than dateutil
        return _in_utc(datetime.fromisoformat(text))
    numeric = _ANY_ORDER.match(text)
    if (
        numeric and int(numeric["first" if order == "month-first" else "second"]) > 12
    ):  # dateutil would swap them
        raise ValueError(text)
    day_first, year_first = (bool(numeric) and order == first for first in ("day-first", "year-first"))
    with warnings.catch_warnings(action="error"):
        moment, other = (
            parser.parse(text, default=default, dayfirst=day_first, yearfirst=year_first, tzinfos=_ZONES)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    if moment != other:  # the year, month or day came from the default
        raise ValueError(text)
    return _in_utc(moment)


def _in_utc(moment: datetime) -> datetime:
    if moment.year > 2000 + _BUDDHIST_ERA:
        moment = moment.replace(year=moment.year - _BUDDHIST_ERA)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
