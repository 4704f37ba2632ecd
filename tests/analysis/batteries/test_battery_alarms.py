"""An unchanged simulated respondent raises alarms at no more than the stated rates."""

import numpy as np
import polars as pl
from driftfloor.analysis.batteries.levels import steps
from driftfloor.analysis.drift.contrast import Contrast
from driftfloor.analysis.measure.panel import Panel, arranged
from driftfloor.analysis.pipeline import measure_by_kind
from driftfloor.monitor import Study
from driftfloor.queries.settings.study import Settings

from tests.respondents import Respondent


def test_the_engines_verdict_holds_alpha_on_scores(tmp_path):
    study = Study.init(tmp_path, battery=True)
    settings, forms, respondent, rng = (
        study.settings,
        study.folder.forms,
        Respondent(),
        np.random.default_rng(0),
    )
    asked = [question for question in study.questions if "outlook" in question.intent_id][:4]
    p_values = []
    for _ in range(20):
        rows = []
        for order, replicate in np.ndindex(20, 5):
            respondent.shift = rng.normal(0, 0.3)  # a state that the sitting's draws share
            for question in asked:
                answer = respondent.reply(forms["outlook"].items, question.question, question.system)
                place = {
                    "order": order,
                    "wave": str(order),
                    "replicate": replicate,
                    "sitting": str(replicate),
                }
                rows.append(
                    vars(question)
                    | {"battery": "outlook", "battery_condition": question.battery.condition}
                    | place
                    | {"answer": answer}
                )
        draws = pl.DataFrame(rows).with_columns(
            engine=pl.lit("x"),
            setup=pl.lit(""),
            outcome=pl.lit("answered"),
            citations=pl.lit([], pl.List(pl.String)),
        )
        draws = arranged(draws)
        measured = measure_by_kind(settings, forms)(draws)
        panel = Panel("x", draws, settings).filled(draws, measured)
        p_values += [Contrast(panel, [n], [n + 1], settings, rng).p_value for n in range(0, 20, 2)]
    print(f"{sum(p <= 0.05 for p in p_values)} alarms in {len(p_values)}")
    assert np.mean(np.array(p_values) <= 0.05) < 0.09  # 5%, plus some 2.5 standard errors
    assert np.mean(np.array(p_values) <= 0.25) > 0.15  # so the scores were really tested


def test_level_and_order_hold_their_rate_when_sittings_share_a_state_and_runs_are_lost():
    rng, waves = np.random.default_rng(0), 301
    order, replicate, scale, persona = np.indices((waves, 5, 3, 7)).reshape(4, -1)
    mood, traits = rng.normal(0, 0.4, (waves, 5)), rng.normal(4, 0.3, (3, 7))
    runs = pl.DataFrame({"order": order, "replicate": replicate, "scale": scale, "condition": persona})
    runs = runs.with_columns(
        pl.col("scale").cast(pl.String),
        pl.col("condition").cast(pl.String).replace("0", "baseline"),
        score=np.round(4 * rng.normal(traits[scale, persona] + mood[order, replicate], 0.4)) / 4,
        wave=pl.col("order").cast(pl.String),
        sitting="replicate",
        **{name: pl.lit("x") for name in ("battery", "engine", "wording", "version")},
    ).filter(rng.random(len(order)) > 0.1)
    found = steps(runs, Settings())
    for kind in ("level", "order"):
        assert found[kind]["wave"].n_unique() == waves - 1
        alarms = found[kind].filter(verdict="changed")["wave"].n_unique()
        print(f"{kind}: {alarms} of {waves - 1} waves have a false call")
        assert alarms <= 0.1 * (waves - 1)
