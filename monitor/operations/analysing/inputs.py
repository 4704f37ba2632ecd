"""The analysis's inputs, from a study's archive and files."""

from dataclasses import replace

import polars as pl

from ....analysis.inputs import COLUMNS, Inputs
from ....analysis.measure.meaning import Meaning
from ....analysis.pipeline import measure_by_kind
from ....queries.draws import CACHED_COPY, IDENTITY, in_wave_order
from ....queries.errors import BadInput
from ....queries.outcomes import Outcome
from ....queries.settings.study import Channel, Settings
from ....waves import caches
from ....waves.archive import draws as stored
from ....waves.archive.usage import search_queries, usage_by_wave
from ....waves.citation_doubts import citation_doubts, is_held
from ....waves.running.engines import same_setups
from ...folder import StudyFolder
from ..registration import registration
from ..stock_replies import found_in, with_held_outcome
from .battery_scores import gather_scores


def gather_inputs(study: StudyFolder, settings: Settings) -> Inputs:
    """The archive as it is now. It stays free for a running wave while the analysis works."""
    archive, forms = study.archive, study.forms
    with archive.read() as reader:
        all_waves = in_wave_order(stored.waves(reader))
        stock = found_in([reader], settings)
        draws = with_held_outcome(stored.listed(reader, [*COLUMNS, "excluded"]), stock.held)
        held = is_held(citation_doubts(reader))
        frozen, scores = registration(reader), gather_scores(reader, forms)
        departures = frozen.departures(study, reader)
        costs, searches = usage_by_wave(reader).drop("draws_priced"), search_queries(reader)
        all_waves, draws = _counting_copies_once(all_waves, draws, caches.cached_copies(reader, settings))
    if renamed := same_setups(settings):
        draws = draws.with_columns(pl.col("setup").str.replace_many(renamed))
    waves = all_waves.select("wave", "engine", "order", "date", "planned", "state")
    if not waves.is_empty():
        _check_facts(study, settings, draws)
    set_aside = draws.select(*IDENTITY, "excluded").drop_nulls("excluded")
    draws = draws.filter(pl.col("excluded").is_null(), pl.col("wave").is_in(set(waves["wave"])))
    # A topic in questions.csv holds for earlier draws too, so that questions can be regrouped.
    topic = pl.col("intent_id").replace_strict(study.topics, default=pl.col("topic"))
    draws = draws.drop("excluded").with_columns(
        topic=topic, citations_unread=pl.col("citations_unread") | held
    )

    def with_texts(some: pl.DataFrame) -> pl.DataFrame:
        with archive.read() as reader:
            return stored.with_texts(reader, some).with_columns(citations=pl.when(~held).then("citations"))

    embed = None
    if Channel.MEANING in settings.analysis.channels:
        embed = Meaning(settings.analysis.meaning_model, study.path, study.cache)
    measure = measure_by_kind(settings, forms, embed)
    return Inputs(
        waves,
        draws,
        set_aside,
        with_texts,
        measure,
        frozen.hash,
        departures,
        scores,
        costs=costs.join(waves, ["wave", "engine"], "semi"),
        searches=searches.join(draws, IDENTITY, "semi"),
        stock_replies=stock.replies.filter(pl.col("wave").is_in(set(waves["wave"]))),
    )


def narrowed(inputs: Inputs, first: str | None, last: str | None) -> Inputs:
    """To the waves from one to another. None is the first or the last of all."""
    waves = _between(inputs.waves, first, last)
    if waves.height == inputs.waves.height:
        return inputs
    departures = list(inputs.departures)
    if inputs.preregistered:
        departures.append(f"only the waves from {first or 'the first'} to {last or 'the last'} were analysed")
    is_within = pl.col("wave").is_in(set(waves["wave"]))
    return replace(
        inputs,
        waves=waves,
        draws=inputs.draws.filter(is_within),
        departures=departures,
        scores=inputs.scores and inputs.scores.within(waves["wave"].to_list()),
        costs=inputs.costs.filter(is_within),
        searches=inputs.searches.filter(is_within),
        stock_replies=inputs.stock_replies.filter(is_within),
    )


def _counting_copies_once(
    waves: pl.DataFrame, draws: pl.DataFrame, copies: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A cached copy is set aside, and is taken off its wave's plan, since nothing was lost with it."""
    copies = copies.join(draws.filter(outcome=Outcome.STOCK_REPLY.value), IDENTITY, "anti")  # those are lost
    if copies.is_empty():
        return waves, draws
    marked = draws.join(
        copies.with_columns(copy=pl.lit(CACHED_COPY)), IDENTITY, "left", maintain_order="left"
    )
    counted = waves.join(
        copies.group_by("wave", "engine").len(), ["wave", "engine"], "left", maintain_order="left"
    )
    return (
        counted.with_columns(planned=pl.col("planned") - pl.col("len").fill_null(0)).drop("len"),
        marked.with_columns(excluded=pl.coalesce("excluded", "copy")).drop("copy"),
    )


def _check_facts(study: StudyFolder, settings: Settings, draws: pl.DataFrame) -> None:
    """A fact on a misspelt intent would never be checked, and a gate would pass without it."""
    fact_of = {intent: name for name, fact in settings.facts.items() for intent in fact.intents}
    unknown = set(fact_of) - set(draws["intent_id"].unique())
    if unknown:
        unknown -= {question.intent_id for question in study.questions}
    if unknown:
        raise BadInput(
            f"{study.settings_file}: facts.{fact_of[min(unknown)]} names the intent "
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
