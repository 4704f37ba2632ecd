"""The Python API for analysing a study and reporting on it."""

from functools import partial
from pathlib import Path

import polars as pl

from ...analysis.batteries.features import with_scores
from ...analysis.measure.answers import measure
from ...analysis.measure.meaning import Meaning
from ...analysis.result import Result, analyze
from ...analysis.source import COLUMNS, Source
from ...exports.tables import Files, write_result
from ...queries.draws import IDENTITY, in_wave_order
from ...queries.errors import BadInput
from ...queries.settings.study import Settings
from ...waves.archive import draws as stored
from ..folder import StudyFolder
from .batteries import gather_scores
from .registration import registration


class Analysing(StudyFolder):
    def analyze(self, first: str | None = None, last: str | None = None, *, report: bool = False) -> Result:
        """Analyses the waves from `first` to `last` (by default, all), and writes `exports/`.

        A report that is already there is written again too, so that it never disagrees with the tables.
        """
        settings = self.settings
        source = self.source(settings, first, last)
        result = analyze(source, settings)
        wanted = report or (self.exports / "report.html").exists()
        write_result(self.exports, result, self._report_files(result, source, settings) if wanted else {})
        return result

    def report(
        self,
        result: Result | None = None,
        *,
        first: str | None = None,
        last: str | None = None,
        figures: bool = False,
    ) -> Path:
        """Writes the tables and `exports/report.html` from one result: the given one, or a new analysis.

        With `figures`, each chart is also saved as SVG and PNG in `exports/figures/`.
        """
        settings = self.settings
        source = self.source(settings, first, last)
        result = result or analyze(source, settings)
        write_result(self.exports, result, self._report_files(result, source, settings, figures))
        return self.exports / "report.html"

    def _report_files(
        self, result: Result, source: Source, settings: Settings, figures: bool = False
    ) -> Files:
        from ...exports.report.page import report_files  # matplotlib would slow the start of every command

        title = settings.study.name or self.path.name
        return report_files(title, result, source, settings, save_figures=figures)

    def source(self, settings: Settings, first: str | None = None, last: str | None = None) -> Source:
        """The archive as it is now. It stays free for a running wave while the analysis works."""
        archive, forms = self.archive, self.forms
        with archive.read() as reader:
            waves = in_wave_order(stored.waves(reader))
            draws = stored.listed(reader, [*COLUMNS, "excluded"])
            frozen, scores = registration(reader), gather_scores(reader, forms)
            departures = frozen.departures(self, reader)
        if frozen.hash and (first or last):
            departures.append(
                f"only the waves from {first or 'the first'} to {last or 'the last'} were analysed"
            )
        waves = _between(waves, first, last).select("wave", "engine", "order", "date", "planned", "state")
        if not waves.is_empty():
            self._check_facts(settings, draws)
        set_aside = draws.select(*IDENTITY, "excluded").drop_nulls("excluded")
        draws = draws.filter(pl.col("excluded").is_null(), pl.col("wave").is_in(set(waves["wave"])))
        draws = draws.drop("excluded").with_columns(
            topic=pl.col("intent_id").replace_strict(self._topics(), default=pl.col("topic"))
        )

        def with_texts(some: pl.DataFrame) -> pl.DataFrame:
            with archive.read() as reader:
                return stored.with_texts(reader, some)

        embed = None
        if "meaning" in settings.analysis.channels:
            embed = Meaning(settings.analysis.meaning_model, self.path, self.path / ".cache")
        measured = partial(with_scores, measure=partial(measure, settings=settings, embed=embed), forms=forms)
        if scores and (first or last):
            scores = scores.within(waves["wave"].to_list())
        return Source(waves, draws, set_aside, with_texts, measured, frozen.hash, departures, scores)

    def _topics(self) -> dict[str, str]:
        """A topic in questions.csv holds for earlier draws too, so that questions can be regrouped."""
        listed = self.questions if (self.path / "questions.csv").exists() else []
        return {question.intent_id: question.topic for question in listed if question.topic}

    def _check_facts(self, settings: Settings, draws: pl.DataFrame) -> None:
        """A fact on a misspelt intent would never be checked, and a gate would pass without it."""
        wanted = {intent: name for name, fact in settings.facts.items() for intent in fact.intents}
        unknown = set(wanted) - set(draws["intent_id"].unique())
        if unknown and (unknown := unknown - {question.intent_id for question in self.questions}):
            raise BadInput(
                f"{self.path / 'study.toml'}: facts.{wanted[min(unknown)]} names the intent "
                f"{min(unknown)!r}, which no question has. Use an intent_id from questions.csv."
            )


def _between(waves: pl.DataFrame, first: str | None, last: str | None) -> pl.DataFrame:
    order = dict(waves.select("wave", "order").rows())
    for name in (first, last):
        if name is not None and name not in order:
            raise BadInput(f"There is no wave {name!r}. The waves are: {', '.join(order) or 'none yet'}.")
    start, stop = order[first] if first else 0, order[last] if last else len(order)
    if start > stop:
        raise BadInput(f"Wave {first} comes after {last}. Swap --from and --to.")
    return waves.filter(pl.col("order").is_between(start, stop)).with_columns(pl.col("order") - start)
