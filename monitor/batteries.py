"""Batteries in a study's folder: writing the example, and gathering scores for the analysis."""

from importlib.resources import files
from pathlib import Path

import polars as pl

from ..analysis.replies import ASKED, RESPONSES, Scores, response_row, score_draws
from ..queries.batteries import PREFIX
from ..queries.errors import BadInput
from ..queries.files import write_text
from ..queries.prompts import Form
from ..waves import stored
from ..waves.archive import Reader
from ..waves.scores import current_scores, is_response


def write_example(folder: Path) -> None:
    example = Path(str(files("driftfloor.queries") / "example"))
    # study.toml comes last, as it is what makes the folder a study.
    names = [
        file.relative_to(example) for kind in ("csv", "md", "toml") for file in example.rglob(f"*.{kind}")
    ]
    if taken := [name for name in names if (folder / name).exists()]:
        raise BadInput(f"{folder / taken[0]} would be overwritten. Choose another folder.")
    for name in names:
        write_text(folder / name, (example / name).read_text("utf-8"))


def gather_scores(reader: Reader, forms: dict[str, Form]) -> Scores | None:
    """None for a study that has nothing to do with batteries."""
    if not forms and not reader.records("scores"):
        return None
    where = "starts_with(intent_id, ?) AND outcome = 'answered' AND excluded IS NULL"
    draws, imported = stored.draws(reader, ASKED, where, [PREFIX]), current_scores(reader)
    targets = {
        (battery, persona): target
        for battery, persona, target in imported.select("battery", "condition", "target").drop_nulls().rows()
    }
    for form in forms.values():
        targets |= {(form.name, name): each.target for name, each in form.personas.items() if each.target}
    return Scores(
        pl.concat([score_draws(draws, forms), _imported_responses(imported, forms)]),
        imported.filter(pl.col("item_id").is_null()).drop("item_id", "response", "target", "source"),
        pl.DataFrame(
            [(*key, target) for key, target in targets.items()],
            dict.fromkeys(["battery", "condition", "target"], pl.String),
            orient="row",
        ),
        {name: form.items for name, form in forms.items()},
    )


def _imported_responses(imported: pl.DataFrame, forms: dict[str, Form]) -> pl.DataFrame:
    items = {(form.name, item.item_id): item for form in forms.values() for item in form.items}
    rows = []
    for row in imported.drop_nulls("item_id").drop("score").iter_rows(named=True):
        if item := items.get((row["battery"], row["item_id"])):
            given = row["response"]
            why = "absent" if given is None else None if is_response(item, given) else "out_of_range"
            row |= {"wording": "1", "sitting": str(row["replicate"]), "version": "imported", "unscored": why}
            rows.append(row | response_row(item, None if why else given))
    return pl.DataFrame(rows, RESPONSES)
