"""The Python API for sizing a study and freezing its design."""

from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from ...analysis.drift.engines import design_limit
from ...analysis.measure.panel import Panel, arranged
from ...analysis.power.designs import Costs, Plan, plan
from ...analysis.power.simulation import planted
from ...analysis.source import Source
from ...queries.errors import BadInput
from ...queries.files import fingerprint, write_text
from ...queries.preregistration import FILE, PRIMARY, differences, document
from ...queries.settings.pages import PageEngine
from ...queries.settings.study import Settings
from ...waves.archive import draws as stored
from ...waves.archive.attempts import usual_seconds
from ...waves.archive.records import PreregistrationEntry
from ...waves.running import engines
from .analysing import Analysing
from .registration import current_design, registration

_PILOT_INTENTS, _PILOT_DRAWS = 60, 40  # more would slow the simulation and tell it little


class Planning(Analysing):
    def plan(
        self, *, share: float = 1 / 3, like: tuple[str, str] | None = None, engine: str | None = None
    ) -> Plan:
        """Power and cost by replicates and intents, when a `share` of the later answers has changed.

        The change is a made-up rewording of each engine's latest wave, or the real difference between the
        two waves in `like`.
        """
        if not 0 < share <= 1:
            raise BadInput("--share is the part of the later answers that changed: above 0, and at most 1.")
        settings, questions = self.settings, self.questions
        source = self.source(settings)
        names = source.engines
        pools = [
            pool for name in names if engine in (None, name) and (pool := _pool(source, name, like, settings))
        ]
        if (like or engine) and not pools:
            raise BadInput(
                "No engine has pilot answers that fit --like and --engine. `driftfloor status` lists them."
            )
        with self.archive.read() as reader:
            usual = usual_seconds(reader)
        paces = [each.seconds_per_draw(usual.get(name)) for name, each in engines.resolve(settings).items()]
        asked = [question.intent_id for question in questions]
        if pools and set(asked).isdisjoint(pools[0].cells["intent_id"]):  # the pilot was imported
            asked = pools[0].cells["intent_id"].to_list()
        costs = Costs(
            len(paces) or len(names) or 1,
            len(set(asked)),
            len(asked),
            max(paces, default=engines.GUESSED_SECONDS[PageEngine]),
        )
        kind = (
            f"are like {like[1]}'s, not {like[0]}'s"
            if like
            else "have a fifth of their terms and sources swapped"
        )
        change = f"{share:.0%} of one engine's later answers {kind}" if pools else None
        return plan(pools, change, share, costs, settings, twins=not like)

    def preregister(
        self, *, primary: str | None = None, amend: str | None = None, underpowered: bool = False
    ) -> Path:
        """Freezes the design in preregistration.md, or adds an amendment with `amend` as its reason."""
        settings, design = self.settings, current_design(self)
        with self.sole_writer():
            with self.archive.read() as reader:
                entries = [entry.body for entry in registration(reader).entries]
                waves = stored.waves(reader)
            previous = entries[-1] if entries else {"design": {}, "primary_outcome": PRIMARY}
            changes = [d.worded() for d in differences(previous["design"], design) if d.is_edit or amend]
            if primary and primary != previous["primary_outcome"]:
                changes.append("the primary outcome was edited")
            if entries and changes and not (amend and amend.strip()):
                raise BadInput(
                    f"Since the preregistration, {'; '.join(changes)}. Record that with --amend REASON."
                )
            if amend and not (entries and changes):
                raise BadInput(
                    "There is nothing to amend: the study has no preregistration, or still keeps to it."
                )
            if changes:
                count = len(settings.engines) or waves["engine"].n_unique()
                if not count:
                    raise BadInput(
                        f"{self.path / 'study.toml'} names no engine. Add one before freezing the design."
                    )
                limit = design_limit(
                    settings.study.replicates, settings.study.replicates, count, settings.analysis.alpha
                )
                if limit and not underpowered and limit != previous.get("accepted_limit"):
                    raise BadInput(
                        f"This design cannot decide: {limit}. Raise replicates, or pass --underpowered."
                    )
                entry = {
                    "date": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
                    "primary_outcome": primary or previous["primary_outcome"],
                    "accepted_limit": limit,
                    "earlier_waves": waves["wave"].unique(maintain_order=True).to_list(),
                }
                if entries:
                    entry |= {"amends": fingerprint(previous), "reason": amend, "changes": changes}
                entries.append(entry | {"design": design.statements})
                self.archive.add(PreregistrationEntry(len(entries), datetime.now(UTC), entries[-1]))
                self.archive.flush()
            write_text(self.path / FILE, document(entries))
        return self.path / FILE


def _pool(source: Source, engine: str, like: tuple[str, str] | None, settings: Settings) -> Panel | None:
    """Wave 0 holds the pilot's answers, and wave 1 the changed ones."""
    own = source.waves.filter(engine=engine)
    waves = []
    for name in like or own["wave"].tail(1):
        draws = arranged(source.of(engine, own.filter(wave=name)))
        few = pl.col("intent_id").rank("dense") <= _PILOT_INTENTS
        draws = draws.filter(few, pl.len().over("cell") >= 2, pl.row_index().over("cell") < _PILOT_DRAWS)
        waves.append(source.with_texts(draws))
    before, after = waves if like else (waves[0], planted(waves[0]))
    if before.is_empty() or after.is_empty():
        return None
    sides = (
        side.with_columns(order=pl.lit(order, pl.Int32), setup=pl.lit(""))
        for order, side in enumerate((before, after))
    )
    draws = arranged(pl.concat(sides))
    pool = Panel(engine, draws, settings).filled(draws, source.measure(draws))
    pool.hide_repeats(twins=not like)
    return pool
