"""Where a study stands."""

from dataclasses import replace
from datetime import datetime

import polars as pl

from ....queries.outcomes import Outcome
from ....queries.stock import IS_HELD, counted_as_failed
from ....waves.archive.usage import usage_by_wave
from ....waves.caches import caches
from ....waves.running.timetable import look_ahead
from ....waves.status import Status, status
from ...folder import StudyFolder
from ..registration import registration
from ..stock_replies import found_in
from .spending import this_month


def study_status(study: StudyFolder) -> Status:
    with study.archive.read() as reader:
        frozen = registration(reader)
        stored = _with_stock_replies(status(reader), found_in([reader], study.settings).replies)
        usage = usage_by_wave(reader).drop("draws_priced")
        usage = usage.filter(pl.any_horizontal(pl.col("input_tokens", "searches", "dollars").is_not_null()))
        return replace(
            stored,
            preregistered=frozen.hash,
            departures=frozen.departures(study, reader),
            costs=stored.waves.select("wave", "engine").join(
                usage, ["wave", "engine"], maintain_order="left"
            ),
            month=this_month(study, reader),
            caches=pl.DataFrame(caches(reader, study.settings)),
        )


def _with_stock_replies(now: Status, replies: pl.DataFrame) -> Status:
    held = replies.filter(IS_HELD).group_by("wave", "engine").agg(pl.sum("draws"), example=pl.first("text"))
    held = held.with_columns(outcome=pl.lit(Outcome.STOCK_REPLY.value)).select(now.failures.columns)
    failures = pl.concat([now.failures, held.cast(now.failures.schema)])
    return replace(
        now,
        waves=counted_as_failed(now.waves, replies, "answered"),
        failures=now.waves.select("wave", "engine").join(
            failures, ["wave", "engine"], maintain_order="left_right"
        ),
    )


def next_sitting(study: StudyFolder) -> datetime | None:
    settings = study.settings
    if settings.schedule.cron is None:
        return None
    with study.archive.read() as reader:
        return look_ahead(reader, settings, study.now())[0].astimezone(settings.schedule.zone)
