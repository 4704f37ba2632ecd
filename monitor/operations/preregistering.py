"""Freezing a study's design, and amending it."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from ...exports.text.forecast import forecast_record
from ...queries.errors import BadInput
from ...queries.files import fingerprint, write_text
from ...queries.preregistration import FILE, PRIMARY, differences, document
from ...waves.archive import draws as stored
from ...waves.archive.records import PreregistrationEntry
from ..folder import StudyFolder
from .analysing.planning import PARTIAL_ROLLOUT, plan, situation_before_wave
from .registration import current_design, registration


def preregister(study: StudyFolder, primary: str | None, amend: str | None, *, underpowered: bool) -> Path:
    """With nothing new to record, it only writes the file again. An entry's keys are a published format."""
    design = current_design(study)
    with study.sole_writer():
        with study.archive.read() as reader:
            entries = [entry.body for entry in registration(reader).entries]
            waves = stored.waves(reader)
        previous: dict[str, Any] = entries[-1] if entries else {"design": {}, "primary_outcome": PRIMARY}
        changes = [each.worded() for each in differences(previous["design"], design) if each.is_edit or amend]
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
            limit = _limit(study, waves)
            has_fewer = study.settings.study.replicates < previous["design"].get("replicates", 0)
            if limit and not underpowered and (has_fewer or not previous.get("accepted_limit")):
                raise BadInput(
                    f"This design cannot decide yet: {limit}. Raise replicates, or pass --underpowered."
                )
            now = datetime.now(UTC)
            entry = {
                "date": now.strftime("%Y-%m-%dT%H:%M:%SZ"),
                "primary_outcome": primary or previous["primary_outcome"],
                "accepted_limit": limit,
                "forecast": forecast_record(plan(study, PARTIAL_ROLLOUT, None, None)),
                "earlier_waves": waves["wave"].unique(maintain_order=True).to_list(),
            }
            if entries:
                entry |= {"amends": fingerprint(previous), "reason": amend, "changes": changes}
            entries.append(entry | {"design": design.statements})
            study.archive.add(PreregistrationEntry(len(entries), now, entries[-1]))
            study.archive.flush()
        write_text(study.path / FILE, document(entries))
    return study.path / FILE


def _limit(study: StudyFolder, waves: pl.DataFrame) -> str | None:
    """Why no change that came with the next wave could raise an alert in good time."""
    if not study.settings.engines and waves.is_empty():
        raise BadInput(f"{study.settings_file} names no engine. Add one before freezing the design.")
    situation = situation_before_wave(study, waves)
    return None if situation.waves_to_alert(study.settings.study.replicates) else situation.delay()
