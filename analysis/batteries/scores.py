"""All that the batteries' tables are made from."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from ...queries.batteries.items import Item


@dataclass(frozen=True)
class Scores:
    """It holds no reply and no biography, and so can be published."""

    responses: pl.DataFrame  # ITEM_SCORES
    imported: pl.DataFrame  # scale scores and categories from elsewhere
    targets: pl.DataFrame  # battery, condition, target
    items: dict[str, list[Item]]  # by battery

    def within(self, waves: list[str]) -> Self:
        chosen = pl.col("wave").is_in(waves)
        return replace(self, responses=self.responses.filter(chosen), imported=self.imported.filter(chosen))
