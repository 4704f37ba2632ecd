"""Gathering the scores of a study's batteries for the analysis."""

import polars as pl

from ....analysis.batteries.item_scores import ASKED, score_draws, score_imported
from ....analysis.batteries.scores import Scores
from ....queries.batteries.prompts import Form
from ....queries.errors import BadInput
from ....waves.archive.battery_scores import current_scores, every_score, has_scores
from ....waves.archive.draws import battery_replies
from ....waves.archive.reader import Reader


def gather_scores(reader: Reader, forms: dict[str, Form]) -> Scores | None:
    """None for a study that has nothing to do with batteries."""
    if not forms and not has_scores(reader):
        return None
    for form in forms.values():
        if form.battery.scales and not form.items:
            _check_scales(form, every_score(reader))
    draws, imported = battery_replies(reader, ASKED), current_scores(reader)
    return Scores(
        pl.concat([score_draws(draws, forms), score_imported(imported, forms)]),
        # What is left of an item's row keeps its wave in the order of the imports.
        imported.drop("item_id", "response", "target", "source").unique(maintain_order=True),
        _targets(imported, forms),
        {name: form.items for name, form in forms.items()},
    )


def _check_scales(form: Form, imported: pl.DataFrame) -> None:
    """A battery without items has only the scales of its imported scores."""
    known = imported.filter(battery=form.name)["scale"].drop_nulls().unique().sort().to_list()
    if known and (unknown := [scale for scale in form.battery.scales if scale not in known]):
        raise BadInput(
            f"study.toml: batteries.{form.name} names the scale {unknown[0]!r}, which no imported score has. "
            f"Import its scores, or use one of: {', '.join(known)}."
        )


def _targets(imported: pl.DataFrame, forms: dict[str, Form]) -> pl.DataFrame:
    """A persona's own file comes before an imported target."""
    given = imported.select("battery", "condition", "target")
    own = [(form.name, name, each.target) for form in forms.values() for name, each in form.personas.items()]
    both = pl.concat([pl.DataFrame(own, given.schema, orient="row"), given]).drop_nulls()
    return both.unique(["battery", "condition"], keep="first", maintain_order=True)
