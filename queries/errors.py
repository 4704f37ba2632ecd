"""Errors that the user can put right. The command line prints them without a traceback."""


class DriftfloorError(Exception):
    """Something outside the program is in the way; the message says what, and what to do."""


class BadInput(DriftfloorError):
    """A file, setting or argument is wrong; the message names the file, the place and the fix."""


class TooManyWaves(BadInput):
    """An analysis would pass a size limit, which one of fewer waves would not."""
