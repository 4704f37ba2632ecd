"""Where a study stands."""

from dataclasses import replace
from datetime import datetime

from ....waves.running.timetable import look_ahead
from ....waves.status import Status, status
from ...folder import StudyFolder
from ..registration import registration


def study_status(study: StudyFolder) -> Status:
    with study.archive.read() as reader:
        frozen = registration(reader)
        return replace(status(reader), preregistered=frozen.hash, departures=frozen.departures(study, reader))


def next_sitting(study: StudyFolder) -> datetime | None:
    settings = study.settings
    if settings.schedule.cron is None:
        return None
    with study.archive.read() as reader:
        return look_ahead(reader, settings, study.now())[0].astimezone(settings.schedule.zone)
