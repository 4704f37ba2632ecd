"""summary.json: the floor method's figures, what was left out, and the caveats that apply."""

from importlib.metadata import version
from typing import Any

import polars as pl

from ..queries.settings.study import Channel, Settings
from . import METHOD_VERSION
from .floor.overall import overall
from .floor.tables import Edit, FloorTables, floor_channels


def summarise(tables: FloorTables, waves: pl.DataFrame, set_aside: int, settings: Settings) -> dict[str, Any]:
    draws, answered, observed, planned = (
        int(waves[name].sum()) for name in ("draws", "answered", "observed", "planned")
    )
    channels = {each.value: overall(tables, each, settings.analysis) for each in floor_channels(settings)}
    text, reasons = channels.pop(Channel.TEXT), tables.dropped_cells["reason"]
    caveats = {
        "moved": "Moving beyond noise describes a cell and is no alarm: about half of unchanged cells do.",
        "by_engine": "Counts by engine are not comparable between engines, whose floors and coverage differ.",
        "by_gap_days": "The groups by gap hold different cells.",
    }
    if waves["one_sitting"].sum():
        caveats["one_sitting"] = (
            "Some waves may have been a single sitting (their replicates overlap in time or have no times), "
            "so a small p-value cannot tell drift from a sitting's own likeness."
        )
    if text["null_p_is_lower_bound"]:
        caveats["null_p_value"] = (
            "No permutation reached the count, so p is the test's lower bound, not a measurement."
        )
    return {
        "records": draws,
        "draws_without_answer": draws - answered,
        "draws_set_aside": set_aside,
        "cells_question_changed": (reasons == Edit.QUESTION).sum(),
        "cells_setup_changed": (reasons == Edit.SETUP).sum(),
        "cells": tables.cells.height,
        **text,
        "tie_rule": settings.analysis.tie_rule,
        "coverage": {
            "obtained": observed,
            "planned": planned,
            "share": observed / planned if planned else None,
        },
        "channels": channels,
        "waves": waves["wave"].unique(maintain_order=True).to_list(),
        "caveats": caveats,
        "settings": settings.analysis.model_dump(mode="json"),
        "seeds": {"bootstrap": settings.analysis.seed, "permutation": settings.analysis.seed},
        "versions": versions(),
    }


def versions() -> dict[str, int | str]:
    """Of all that can move a figure."""
    libraries = ("driftfloor", "numpy", "polars", "publicsuffixlist")
    return {"method": METHOD_VERSION, **{name: version(name) for name in libraries}}
