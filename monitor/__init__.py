"""The Python API, the commands on top of it, the scheduler, alerts and the demo."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..queries.errors import BadInput, DriftfloorError

if TYPE_CHECKING:
    from .study import Study

__all__ = ["BadInput", "DriftfloorError", "Study"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that the command line starts without polars or DuckDB.
    if name == "Study":
        return import_module(".study", __name__).Study
    raise AttributeError(name)
