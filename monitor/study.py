"""The Python API."""

from .capturing import Capturing
from .comparing import Comparing
from .planning import Planning
from .publishing import Publishing
from .repair import Repairing
from .storing import Storing


class Study(Storing, Capturing, Repairing, Comparing, Planning, Publishing):
    """A study's folder. Each command has a method of the same name here."""
