"""Reading stored evidence again, when the user asks."""

from collections.abc import Sequence

import polars as pl

from ....queries.errors import BadInput
from ....waves.running.engines import resolve
from ....waves.running.progress import captured_waves
from ....waves.running.reparse import reparse as read_again
from ...folder import StudyFolder


def reparse(study: StudyFolder, engines: Sequence[str], waves: Sequence[str]) -> pl.DataFrame:
    known = resolve(study.settings)
    with study.sole_writer():
        with study.archive.read() as reader:
            captured = captured_waves(reader)
        for kind, given, names in (("engine", engines, list(known)), ("captured wave", waves, captured)):
            if unknown := [name for name in given if name not in names]:
                raise BadInput(
                    f"The study has no {kind} {unknown[0]!r}. It has: {', '.join(names) or 'none'}."
                )
        chosen = {name: known[name] for name in engines or known}
        return read_again(study.path, chosen, [wave for wave in captured if not waves or wave in waves])
