"""What can be said of a difference between answers."""

from enum import StrEnum


class Verdict(StrEnum):
    """The values are those of the exported tables. docs/verdicts.md defines each."""

    CHANGED = "changed"
    POSSIBLE = "possible"
    DRIFTING = "drifting"
    NO_CHANGE_FOUND = "no_change_found"
    UNDECIDABLE = "undecidable"
    BELOW_MINIMUM = "below_minimum"  # only in a comparison that was given a smallest effect
