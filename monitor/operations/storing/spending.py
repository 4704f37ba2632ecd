"""What a study has spent this month."""

import polars as pl

from ....queries.draws import PriceBasis
from ....queries.settings.apis import ApiEngine
from ....waves.archive.reader import Reader
from ....waves.archive.usage import attempts_since
from ....waves.costs import Money, MonthSoFar
from ....waves.running.spending import month_of
from ...folder import StudyFolder


def this_month(study: StudyFolder, reader: Reader) -> MonthSoFar | None:
    """None if there is no limit, and no cost is known."""
    settings = study.settings
    month = month_of(study.now(), settings.schedule.zone)
    apis = [name for name, engine in settings.engines.items() if isinstance(engine, ApiEngine)]
    usage = attempts_since(reader, month, apis).select(
        pl.sum("dollars"),
        attempts=pl.len(),
        attempts_priced=pl.count("dollars"),
        attempts_estimated=(pl.col("price_basis") != PriceBasis.REPORTED.value).sum(),
    )
    spent, limit = Money.of(usage), settings.budget.monthly_dollars
    if spent is None and limit is None:
        return None
    return MonthSoFar(f"{month:%Y-%m}", spent or (None if usage["attempts"].item() else Money(0)), limit)
