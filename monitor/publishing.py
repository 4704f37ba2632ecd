"""The Python API for showing a study to others."""

from pathlib import Path

from ..analysis.result import Result, analyze
from ..exports.tables import write_tables
from .analysing import Analysing


class Publishing(Analysing):
    def report(self, result: Result | None = None, *, figures: bool = False) -> Path:
        """Writes the tables and `exports/report.html` from one result: the given one, or a new analysis.

        With `figures`, each chart is also saved as SVG and PNG in `exports/figures/`.
        """
        from ..exports.report import write_report  # matplotlib would slow the start of every command

        settings = self.settings
        source = self.source(settings)
        result = result or analyze(source, settings)
        write_tables(self.exports, result.tables, result.summary)
        title = settings.study.name or self.path.name
        return write_report(self.exports, title, result, source, settings, save_figures=figures)
