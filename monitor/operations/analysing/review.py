"""The analysis after waves have closed: first a window for the alerts, then all waves for the report."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ....analysis import pipeline
from ....analysis.result import Result
from ....exports.report.files import REPORT
from ....exports.saved import SavedResult, save_result
from ....queries.errors import TooManyWaves
from ...folder import StudyFolder
from . import results
from .inputs import gather_inputs, narrowed
from .window import window_start

_RECENT = "recent"  # one folder, since one for each window would fill the disk
_KEPT_SHARE = 0.9
"""Of the earlier waves, each time that a window is too large. A refusal comes before any text is read."""


class Window(NamedTuple):
    judged: list[str]  # the earlier waves of the result are there only for the sake of these
    result: Result


class Report(NamedTuple):
    path: Path
    has_all_waves: bool


class Review:
    """Of the study as it is when this is made."""

    def __init__(self, study: StudyFolder) -> None:
        self._study, self._origin, self._settings = study, results.origin_of(study), study.settings
        self._inputs = gather_inputs(study, self._settings)
        self._waves: list[str] = self._inputs.waves["wave"].unique(maintain_order=True).to_list()  # by order
        self._latest: tuple[range, Result] | None = None

    def windows(self, waves: list[str]) -> Iterator[Window]:
        """Oldest first. There is only one, unless a backlog of waves would take it past a size limit."""
        orders = [order for order, wave in enumerate(self._waves) if wave in waves]
        if orders:
            yield from self._windows(orders, len(self._waves))

    def write_report(self) -> Report:
        """With the tables. They cover all waves, or the latest window if all would pass a size limit."""
        study, count = self._study, len(self._waves)
        try:
            result = self._analysed(range(count))
        except TooManyWaves:
            folder = study.exports / _RECENT
            results.write(study, self._of_one_wave(count - 1, count), folder, report=True)
            return Report(folder / REPORT, has_all_waves=False)
        save_result(study.saved_result, SavedResult(result, self._origin))
        results.write(study, result, study.exports, report=True)
        return Report(study.exports / REPORT, has_all_waves=True)

    def _windows(self, orders: list[int], stop: int) -> Iterator[Window]:
        judged = [self._waves[order] for order in orders]
        if len(orders) == 1:
            yield Window(judged, self._of_one_wave(orders[0], stop))
            return
        start = window_start(self._inputs, self._settings, orders[0], orders[-1])
        try:
            result = self._analysed(range(start, stop))
        except TooManyWaves:
            half = len(orders) // 2
            yield from self._windows(orders[:half], orders[half - 1] + 1)
            yield from self._windows(orders[half:], stop)
        else:
            yield Window(judged, result)

    def _of_one_wave(self, order: int, stop: int) -> Result:
        """A design so large that one wave's window passes a size limit gets a shorter window."""
        span = range(window_start(self._inputs, self._settings, order, order), stop)
        while True:
            try:
                return self._analysed(span)
            except TooManyWaves:
                if span.stop > order + 1:  # later waves have no bearing on its verdict
                    span = range(span.start, order + 1)
                elif earlier := int(_KEPT_SHARE * (order - span.start)):
                    span = range(order - earlier, span.stop)
                else:
                    raise

    def _analysed(self, orders: range) -> Result:
        """The last result is kept, so that a study no longer than its window is analysed once."""
        if self._latest is None or self._latest[0] != orders:
            inputs = self._inputs
            if len(orders) < len(self._waves):
                inputs = narrowed(inputs, self._waves[orders[0]], self._waves[orders[-1]])
            self._latest = orders, pipeline.analyze(inputs, self._settings)
        return self._latest[1]
