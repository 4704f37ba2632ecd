"""A person's word that an engine really cites less."""

from ....queries.errors import BadInput
from ....waves.archive.records import CitationsConfirmed
from ....waves.citation_doubts import citation_doubts, confirmed_waves
from ...folder import StudyFolder


def confirm(study: StudyFolder, engine: str) -> list[str]:
    """Of the latest run of held waves: an earlier run is not what the person has just checked."""
    with study.archive.read() as reader:
        doubts = citation_doubts(reader)
    own = [doubt for doubt in doubts if doubt.engine == engine]
    if not own:
        others = ", ".join(dict.fromkeys(doubt.engine for doubt in doubts))
        fix = f"Name one of {others}." if others else "Those of no engine are."
        raise BadInput(f"The citations of {engine!r} are not in doubt. {fix}")
    waves = [doubt.wave for doubt in own if doubt.after == own[-1].after]
    return _record(study, CitationsConfirmed(engine, study.now(), waves, stands=True))


def undo(study: StudyFolder, engine: str) -> list[str]:
    with study.archive.read() as reader:
        records, standing = reader.records(CitationsConfirmed, engine), confirmed_waves(reader)
    for record in reversed(records):
        if (engine, record.waves[0]) in standing:
            return _record(study, CitationsConfirmed(engine, study.now(), record.waves, stands=False))
    raise BadInput(f"No citations of {engine!r} were confirmed, so there is nothing to undo.")


def _record(study: StudyFolder, record: CitationsConfirmed) -> list[str]:
    study.archive.add(record)
    study.archive.flush()
    return record.waves
