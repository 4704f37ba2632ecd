"""The analysis's whole input as files, from which it can be run again."""

import json
import zipfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from ...analysis.inputs import COLUMNS, TEXTS, Inputs
from ...analysis.measure.measured import Measured, row_spans
from ...analysis.measure.panel import arranged
from ...analysis.measure.views import by_stored_name
from ...analysis.stats.arrays import one_thread
from ...queries.batteries.released_ids import with_batteries_from_released_ids
from ...queries.draws import IDENTITY
from ...queries.preregistration import without_folders
from ...queries.settings.study import Settings
from ..tables import as_json
from .battery_scores import read_scores, write_scores
from .matrices import Matrices, write_matrices

# Named one by one, so that a setting added later stays private until someone decides otherwise.
_PUBLIC = {"study", "analysis", "brands", "facts", "events"}
_OF_AN_ENGINE = {"preset", "model", "locale", "search", "max_tokens", "location"}


@one_thread
def write_inputs(folder: Path, inputs: Inputs, settings: Settings, quoted: Collection[str]) -> None:
    """`quoted` are the engines whose answers, citations and searches go in."""
    folder.mkdir()
    public = settings.model_dump(mode="json", include=_PUBLIC)
    public["analysis"]["meaning_model"] = without_folders(settings.analysis.meaning_model)
    engines = {
        name: engine.model_dump(include=_OF_AN_ENGINE, exclude_none=True)
        for name, engine in settings.engines.items()
    }
    for described in engines.values():
        if "model" in described:
            described["model"] = without_folders(described["model"])
    if inputs.scores:
        write_scores(folder / "batteries", inputs.scores)
        public["batteries"] = {
            name: each.model_dump(include={"norms", "categories"})
            for name, each in settings.batteries.items()
        }
    registration = {"preregistered": inputs.preregistered, "departures": inputs.departures}
    for name, value in (("settings", public), ("engines", engines), ("registration", registration)):
        (folder / f"{name}.json").write_bytes(as_json(value))
    inputs.waves.write_parquet(folder / "waves.parquet")
    quote = pl.when(pl.col("engine").is_in(list(quoted))).then("text")
    inputs.stock_replies.with_columns(text=quote).write_parquet(folder / "stock_replies.parquet")
    inputs.set_aside.write_parquet(folder / "set_aside.parquet")
    inputs.draws.select(*COLUMNS, "citations_unread").write_parquet(folder / "draws.parquet")
    inputs.costs.write_parquet(folder / "costs.parquet")
    inputs.searches.filter(pl.col("engine").is_in(list(quoted))).write_parquet(folder / "searches.parquet")
    # Files go by number, since an engine's name need not be a legal file name.
    for number, engine in enumerate(inputs.engines, 1):
        draws = arranged(inputs.of(engine))
        write_matrices(folder / f"matrices-{number}.npz", inputs.measured([draws]))
        if engine in quoted:
            inputs.with_texts(draws).select(IDENTITY + TEXTS).write_parquet(
                folder / f"texts-{number}.parquet"
            )


def engines_with_texts(folder: Path, engines: list[str]) -> list[str]:
    """`engines` are all of the bundle's, in order."""
    return [
        engine for number, engine in enumerate(engines, 1) if (folder / f"texts-{number}.parquet").exists()
    ]


@contextmanager
def read_inputs(folder: Path, bundle_format: int) -> Iterator[tuple[Inputs, Settings]]:
    def table(name: str) -> pl.LazyFrame:
        return pl.scan_parquet(folder / f"{name}.parquet", glob=False)

    def with_texts(draws: pl.DataFrame) -> pl.DataFrame:
        quoted = set(draws["engine"].unique()).intersection(engines_with_texts(folder, list(numbers)))
        if not quoted:
            return draws
        texts = pl.concat(table(f"texts-{numbers[engine]}") for engine in quoted)
        return draws.lazy().join(texts, IDENTITY, "left", maintain_order="left").collect()

    def stored(draws: pl.DataFrame) -> Iterator[Measured]:
        cells = matrices[draws["engine"][0]]
        for rows in row_spans(draws["cell"]):
            yield cells.read(draws["cell"][rows.start], rows.stop - rows.start)

    waves, draws, set_aside = (table(name).collect() for name in ("waves", "draws", "set_aside"))
    if bundle_format == 1:
        draws = with_batteries_from_released_ids(draws)
    numbers = {engine: number for number, engine in enumerate(waves["engine"].unique().sort(), 1)}
    registration = json.loads((folder / "registration.json").read_bytes())
    settings = Settings.model_validate_json((folder / "settings.json").read_bytes())
    scores = read_scores(folder / "batteries")
    with ExitStack() as stack:
        matrices = {
            engine: Matrices(
                stack.enter_context(zipfile.ZipFile(folder / f"matrices-{number}.npz")),
                by_stored_name(settings),
            )
            for engine, number in numbers.items()
        }
        inputs = Inputs(
            waves,
            draws,
            set_aside,
            with_texts,
            stored,
            registration["preregistered"],
            registration["departures"],
            scores,
        )
        if bundle_format > 1:
            inputs = replace(inputs, costs=table("costs").collect(), searches=table("searches").collect())
            inputs = replace(inputs, stock_replies=table("stock_replies").collect())
        yield inputs, settings
