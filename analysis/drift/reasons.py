"""Which verdict an engine's wave gets, and why, in words."""

from collections.abc import Callable
from typing import NamedTuple

from ..measure import views
from ..stats.splits import distinct_splits
from ..verdict import Verdict
from .contrast import Contrast, smallest_p
from .monitoring.evidence import Evidence
from .monitoring.monitor import Conclusion, Look
from .monitoring.size import Unit

_MOST_REPLICATES_ADVISED = 8  # eight against eight already have more splits than are ever tried


class Reasoned(NamedTuple):
    verdict: Verdict
    reason: str


def design_limit(
    early: int, late: int, engines: int, alpha: float, more_waves: str = "more baseline waves"
) -> str | None:
    """Says so if these numbers of sittings cannot reach alpha, and what would."""
    floor = smallest_p(early, late)
    if floor * engines <= alpha:
        return None
    sizes = range(2, _MOST_REPLICATES_ADVISED + 1)
    needed = next((size for size in sizes if smallest_p(size, size) * engines <= alpha), None)
    adjusted = (
        f", or {min(floor * engines, 1):.3g} after adjusting for {engines} engines" if floor <= alpha else ""
    )
    fix = f"{needed} replicates can" if needed else "fewer engines in a study can"
    if min(early, late) < 2:
        return f"with one sitting on a side there is no noise to test against; {fix} decide"
    return (
        f"{late} sittings against {early} cannot give p below {floor:.3g}{adjusted}, and alpha is {alpha:g}; "
        f"{fix}, and so can {more_waves}"
    )


def presence_change(shift: float) -> str:
    if shift < 0:
        return "it has stopped giving answers where it used to give them"
    return "it gives answers where it used to give none"


def of_evidence(look: Look, evidence: Evidence, name_of: Callable[[int], str]) -> Reasoned:
    onset = name_of(evidence.after[0])
    if look.earlier_onset is not None:
        change = f"the change that began in {name_of(look.earlier_onset)}"
        if look.conclusion is Conclusion.WENT_BACK:
            return Reasoned(Verdict.NO_CHANGE_FOUND, f"in {onset} it went back to how it was before {change}")
        return Reasoned(Verdict.DRIFTING, f"it has gone further the way of {change}")
    differs = f"since {onset} it differs by more than its noise and ordinary turnover explain"
    if look.conclusion is Conclusion.CHANGED:
        if evidence.view is views.PRESENCE and evidence.size.unit is Unit.SHARE:
            differs = f"since {onset} {presence_change(evidence.size.figure.value)}"
        return Reasoned(Verdict.CHANGED, differs)
    early, late = evidence.contrast.sizes
    if distinct_splits(early, late) * look.level < 1:
        wanting = f"{late} sittings against {early} are too few for an alert"
    else:
        wanting = "that is not yet enough for an alert"
    return Reasoned(
        Verdict.POSSIBLE, f"the answers point to a change in {onset}, but {wanting}; later waves add to it"
    )


def without_evidence(recent: Contrast, alpha: float, *, differs: bool, has_wandered: bool) -> Reasoned:
    """`differs` is from the recent waves, and `has_wandered` from the anchor waves."""
    if recent.p_floor > alpha:
        return Reasoned(Verdict.UNDECIDABLE, design_limit(*recent.sizes, 1, alpha) or "")
    if differs:
        return Reasoned(
            Verdict.DRIFTING, "differs from the recent waves, but no more than ordinary turnover would"
        )
    if has_wandered:
        return Reasoned(Verdict.DRIFTING, "has moved away from its anchor waves, with no clear step")
    return Reasoned(Verdict.NO_CHANGE_FOUND, "within its own noise, which is no proof of stability")
