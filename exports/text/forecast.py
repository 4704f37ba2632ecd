"""What `plan` prints around its table, and the table's cells."""

from ...analysis.power.designs import Forecast, PlannedDesign
from ...analysis.power.reach import HORIZON
from ...analysis.rows import rows_of
from .words import budget, counted


def forecast_lines(forecast: Forecast) -> list[str]:
    held = (
        f"the {counted(forecast.waves_held, 'wave')} already held" if forecast.waves_held else "a first wave"
    )
    lines = [f"Alerts are held to {budget(forecast.false_alerts_per_year)}, for all engines together."]
    if forecast.change:
        return [*lines, f"The chance of an alert if, after {held}, {forecast.change}:"]
    return [
        *lines,
        f"With no pilot answers, this shows only how soon the plainest change after {held} can alert:",
    ]


def forecast_record(forecast: Forecast) -> list[str]:
    """What a preregistration keeps of it."""
    change = [f"The chances are for when {forecast.change}."] if forecast.change else []
    return [forecast_lines(forecast)[0], *change, forecast.own_design, forecast.recommendation]


def forecast_table(forecast: Forecast) -> tuple[list[str], list[list[str]]]:
    """The header and the rows."""
    rows = [_cells(design) for design in rows_of(forecast.designs, PlannedDesign)]
    return list(rows[0]), [list(row.values()) for row in rows]


def _cells(design: PlannedDesign) -> dict[str, str]:
    cells = {
        "replicates": str(design.replicates),
        "intents": str(design.intents),
        "draws a wave": f"{design.draws:,}",
        "hours": f"{design.hours:.1f}",
    }
    if design.dollars is not None:
        cells["dollars"] = f"{design.dollars:,.2f}"
    if design.power is None:
        return cells | {"waves to an alert": str(design.waves_to_decide or f"over {HORIZON}")}
    return cells | {
        "in 1 wave": f"{design.power:.0%}",
        "in 2": f"{design.power_2_waves:.0%}",
        "in 4": f"{design.power_4_waves:.0%}",
        "smallest change found at once": f"{design.smallest_share:.0%} of answers"
        if design.smallest_share
        else "none",
    }
