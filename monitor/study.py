"""The Python API."""

from pathlib import Path

from .capturing import Capturing
from .comparing import Comparing
from .planning import Planning
from .publishing import Publishing
from .repair import Repairing
from .storing import Storing


class Study(Storing, Capturing, Repairing, Comparing, Planning, Publishing):
    """A study's folder. Each command has a method of the same name here."""

    @staticmethod
    def demo(path: str | Path = "driftfloor-demo", *, progress: bool = True) -> "Study":
        """Captures the simulated study of `driftfloor demo`, and writes its report."""
        from .demo import demo

        study = demo(path, progress=progress)
        study.report()
        return study
