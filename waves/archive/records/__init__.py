"""Dated facts that are not draws. Each type spells out the names under which it is stored.

Those names are the archive's format and never change. A name that is added later is read with `.get`.
"""

from .base import Readable, Record, StoredRecord
from .design import Exclusion, ExclusionRule, ExclusionUndone, PreregistrationEntry
from .readings import CitationsConfirmed, PagesReread, StockReplySettled
from .scheduler import (
    Alert,
    AlertDone,
    AlertSent,
    Audience,
    CalendarAdopted,
    Recipients,
    WaveReviewed,
    WavesMissed,
)
from .waves import EngineStopped, SittingFinished, StopCause, WaveEnded, WaveOpened, WavePlan

__all__ = [
    "Alert",
    "AlertDone",
    "AlertSent",
    "Audience",
    "CalendarAdopted",
    "CitationsConfirmed",
    "EngineStopped",
    "Exclusion",
    "ExclusionRule",
    "ExclusionUndone",
    "PagesReread",
    "PreregistrationEntry",
    "Readable",
    "Recipients",
    "Record",
    "SittingFinished",
    "StockReplySettled",
    "StopCause",
    "StoredRecord",
    "WaveEnded",
    "WaveOpened",
    "WavePlan",
    "WaveReviewed",
    "WavesMissed",
]
