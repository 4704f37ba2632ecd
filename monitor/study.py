"""The Python API."""

from pathlib import Path

from .operations.capturing import Capturing
from .operations.comparing import Comparing
from .operations.planning import Planning
from .operations.publishing import Publishing
from .operations.repair import Repairing
from .operations.storing import Storing


class Study(Storing, Capturing, Repairing, Comparing, Planning, Publishing):
    """A study's folder. Each command has a method of the same name here."""

    @staticmethod
    def demo(path: str | Path = "driftfloor-demo", *, progress: bool = True) -> "Study":
        """Captures the simulated study of `driftfloor demo`, and writes its report."""
        from .operations.demo import demo

        study = demo(path, progress=progress)
        study.report()
        return study
