"""Where a study stands."""

from dataclasses import replace
from datetime import datetime

import polars as pl

from ....waves.archive.usage import usage_by_wave
from ....waves.caches import caches
from ....waves.running.timetable import look_ahead
from ....waves.status import Status, status
from ...folder import StudyFolder
from ..registration import registration
from .spending import this_month


def study_status(study: StudyFolder) -> Status:
    with study.archive.read() as reader:
        frozen = registration(reader)
        stored = status(reader)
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


def next_sitting(study: StudyFolder) -> datetime | None:
    settings = study.settings
    if settings.schedule.cron is None:
        return None
    with study.archive.read() as reader:
        return look_ahead(reader, settings, study.now())[0].astimezone(settings.schedule.zone)
