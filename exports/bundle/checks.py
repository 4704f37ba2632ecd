"""The rows that `verify` gives."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

import polars as pl

_COLUMNS = pl.Schema(dict.fromkeys(["status", "file", "what", "published", "recomputed"], pl.String))


class CheckStatus(StrEnum):
    OK = "ok"
    DIFFERS = "differs"
    NOT_CHECKED = "not_checked"


class BundleCheck(NamedTuple):
    status: CheckStatus
    file: str
    what: str
    published: str | None = None
    recomputed: str | None = None


def differs(file: str, what: str, published: str | None = None, recomputed: str | None = None) -> BundleCheck:
    return BundleCheck(CheckStatus.DIFFERS, file, what, published, recomputed)


def not_checked(file: str, what: str) -> BundleCheck:
    return BundleCheck(CheckStatus.NOT_CHECKED, file, what)


def or_ok(differences: Iterable[BundleCheck], file: str, what: str) -> list[BundleCheck]:
    return list(differences) or [BundleCheck(CheckStatus.OK, file, what)]


def table_of_checks(checks: Iterable[BundleCheck]) -> pl.DataFrame:
    return pl.DataFrame([(check.status.value, *check[1:]) for check in checks], _COLUMNS, orient="row")
