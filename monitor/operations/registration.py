"""A study against its preregistration. The archive holds the entries, and the file shows them."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ...analysis import METHOD_VERSION
from ...queries.draws import WaveState
from ...queries.files import fingerprint, read_text
from ...queries.preregistration import FILE, Design, Deviation, design_of, differences, document
from ...waves.archive.reader import Reader
from ...waves.archive.records import PreregistrationEntry, StockReplySettled, WaveOpened
from ...waves.running.engines import resolve
from ...waves.status import status
from ..folder import StudyFolder


@dataclass(frozen=True)
class Registration:
    entries: list[PreregistrationEntry]

    @property
    def hash(self) -> str | None:
        return fingerprint(self.entries[0].body) if self.entries else None

    def differences(self, study: StudyFolder) -> list[Deviation]:
        """From the design as it was last frozen or amended."""
        return differences(self.entries[-1].body["design"], current_design(study)) if self.entries else []

    def unamended(self, study: StudyFolder) -> list[Deviation]:
        """The user's own edits, which stop a new wave. An upgrade stops nothing."""
        return [difference for difference in self.differences(study) if difference.is_edit]

    def departures(self, study: StudyFolder, reader: Reader) -> list[str]:
        if not self.entries:
            return []
        first, *amendments = (entry.body for entry in self.entries)
        found = [
            f"amended on {entry['date'][:10]}, after {len(entry['earlier_waves'])} waves "
            f"({entry['reason']}): {'; '.join(entry['changes'])}"
            for entry in amendments
        ]
        for difference in self.differences(study):
            cause = "with no amendment" if difference.is_edit else "in an upgrade of driftfloor"
            found.append(f"{difference.worded()}, {cause}")
        if not self._shown_by(study.path / FILE):
            found.append(f"{FILE} is missing or was edited; `driftfloor preregister` writes it again")
        if first["earlier_waves"]:
            found.append(
                f"these waves came before it and are not covered: {', '.join(first['earlier_waves'])}"
            )
        now = status(reader)
        covered = now.waves.filter(~pl.col("wave").is_in(first["earlier_waves"]))
        for wave in covered.filter(state=WaveState.IMPORTED)["wave"].unique(maintain_order=True):
            found.append(f"wave {wave} was imported, so its capture could not be held to the design")
        for row in covered.filter(
            pl.col("state").is_in([WaveState.COMPLETE, WaveState.INCOMPLETE])
        ).iter_rows(named=True):
            if row["planned"] and (got := row["answered"] + row["no_answer"]) < row["planned"]:
                found.append(
                    f"wave {row['wave']} has {got} of {row['planned']} planned draws on {row['engine']}"
                )
        found += [f"wave {each.wave} began late" for each in reader.records(WaveOpened) if each.late]
        found += [
            f"the stock reply {each.id} of {each.engine} was "
            f"{f'settled as {each.settled}' if each.settled else 'unsettled'} on {each.recorded_at:%F}"
            for each in reader.records(StockReplySettled)  # never quoted, as bundles list departures
        ]
        return found + [
            f"set aside on {date}: {draws} ({why})" for _, date, draws, why in now.exclusions.rows()
        ]

    def _shown_by(self, path: Path) -> bool:
        expected = document([entry.body for entry in self.entries])
        return path.exists() and read_text(path, limit_mb=1000).split() == expected.split()


def registration(reader: Reader) -> Registration:
    return Registration(reader.records(PreregistrationEntry))


def current_design(study: StudyFolder) -> Design:
    settings = study.settings
    scorings = {name: form.scoring for name, form in study.forms.items()}
    engines = resolve(settings)
    setups = {name: engine.setup for name, engine in engines.items()}
    design = design_of(settings, study.questions, setups, scorings, METHOD_VERSION)
    for name, engine in engines.items():
        design.add_earlier_setups(name, engine.same_setups, [engine.as_first_released().setup])
    return design
