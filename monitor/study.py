"""The Python API."""

from .analysing import Analysing
from .capturing import Capturing
from .repair import Repairing
from .storing import Storing


class Study(Storing, Capturing, Repairing, Analysing):
    """A study's folder. Each command has a method of the same name here."""
