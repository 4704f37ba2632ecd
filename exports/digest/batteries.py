"""Each battery as of its last wave."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from ...analysis.verdict import Verdict

_WITH_EVERY_RUN = ("item_scores", "scale_scores")  # too long to be shown


@dataclass(frozen=True)
class BatteryDigest:
    name: str
    wave: str
    tables: dict[str, pl.DataFrame]  # the rows of that wave
    earlier_shifts: pl.DataFrame  # the rows of the table levels that changed in other waves


def battery_digests(tables: Mapping[str, pl.DataFrame]) -> list[BatteryDigest]:
    digests = []
    for battery, wave in _last_waves(tables):
        shown = [name for name in tables if name not in _WITH_EVERY_RUN]
        own = {name: tables[name].filter(battery=battery, wave=wave) for name in shown}
        # People answer once, and stand beside the engines of every later wave.
        is_newest = pl.col("wave") == pl.last("wave").over("engine")
        own["say_do"] = tables["say_do"].filter(battery=battery).filter(is_newest)
        earlier = tables["levels"].filter(
            pl.col("wave") != wave, battery=battery, verdict=Verdict.CHANGED.value
        )
        digests.append(BatteryDigest(battery, wave, own, earlier))
    return digests


def _last_waves(tables: Mapping[str, pl.DataFrame]) -> list[tuple[str, str]]:
    if not tables:
        return []
    # Each table is in the order of the waves, but may lack some of them.
    names = ("categories", "scale_scores", "battery_audit")
    listed = [tables[name].select("battery", "wave").unique(maintain_order=True) for name in names]
    waves = pl.concat(each.with_columns(last=pl.col("battery").is_last_distinct()) for each in listed)
    last_everywhere = waves.filter(pl.all("last").over("battery", "wave")).drop("last")
    return sorted(dict(last_everywhere.rows()).items())
