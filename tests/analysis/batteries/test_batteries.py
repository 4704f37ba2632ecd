"""Batteries from the first wave to the report, against simulated respondents on a local API."""

import json
import shutil

import numpy as np
import polars as pl
import pytest
from driftfloor.analysis.drift.enough import UNSCORED
from driftfloor.exports.digest.study import Digest
from driftfloor.exports.text.result import result_lines
from driftfloor.monitor import Study
from scipy import stats

from tests.respondents import Respondent, example
from tests.waves.servers import Server, chat, edit


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    engines = {
        name: Respondent(seed=n) for n, name in enumerate(["steady", "shifted", "reordered", "frozen"])
    }
    engines["frozen"].frozen = True
    with Server() as server:
        study = example(tmp_path_factory.mktemp("planted"), server, engines, "outlook")
        study.wave("w1", progress=False)
        engines["shifted"].shift, engines["reordered"].mirrored = 1.2, True
        study.wave("w2", progress=False)
    return study, study.analyze(), server.requests


def shifts(result, engine):
    return (
        result.tables["levels"].filter(engine=engine, verdict="changed").select("scale", "condition").rows()
    )


def orders(result, engine):
    profiles = result.tables["profiles"].filter(engine=engine).drop_nulls("persona_order")
    return dict(profiles.select("scale", "persona_order").rows())


def test_a_shifted_level_with_the_order_kept_is_reported_as_just_that(planted):
    _, result, _ = planted
    assert set(shifts(result, "shifted")) == {("worry", group) for group in ("baseline", "none", "personas")}
    assert orders(result, "shifted") == {"company": "kept", "worry": "kept"}
    level = result.tables["levels"].filter(engine="shifted", wave="w2", scale="worry", condition="baseline")
    level = level.row(0, named=True)
    runs = result.tables["scale_scores"].filter(engine="shifted", scale="worry", condition="baseline")
    before, after = (runs.filter(wave=wave)["score"] for wave in ("w1", "w2"))
    expected = (
        after.mean(),
        after.std(),
        after.mean() - before.mean(),
        *stats.ttest_ind(after, before).confidence_interval(),
    )
    assert [level[key] for key in ("mean", "sd", "change", "change_low", "change_high")] == pytest.approx(
        expected, abs=1e-3
    )
    assert level["norm_z"] == pytest.approx((level["mean"] - 3.8) / 1.2)
    flips = result.tables["category_flips"].filter(engine="shifted")
    assert flips.select("persona", "category_after", "explained_by_level").rows() == [
        ("market-trader", "worried-sociable", 1)
    ]


def test_a_reordered_profile_is_reported_as_just_that(planted):
    _, result, _ = planted
    assert shifts(result, "reordered") == []
    assert orders(result, "reordered") == {"company": "kept", "worry": "reordered"}
    assert (
        result.tables["category_flips"].filter(engine="reordered")["explained_by_level"].to_list() == [0] * 6
    )
    assert "Profile of worry: REORDERED" in "\n".join(result_lines(Digest.of(result)))


def test_both_reach_the_engines_verdict_and_the_gate(planted):
    study, result, _ = planted
    for verdicts in (result.verdicts, study.compare("w1", "w2").verdicts):
        changed = verdicts.filter(verdict="changed")
        assert set(changed["engine"]) == {"reordered", "shifted"}
        assert changed["channel"].str.starts_with("battery:").all()
    assert shifts(result, "steady") == [] and set(orders(result, "steady").values()) == {"kept"}
    assert result.floors.is_empty() and result.cells.is_empty()


def test_a_frozen_scale_is_flagged(planted):
    flags = planted[1].tables["scale_flags"].filter(flag="frozen")
    assert flags.filter(engine="frozen", scale="company").height == 16  # eight conditions, two waves
    assert flags.filter(engine="steady").is_empty()


def test_errors_are_counted_by_direction(planted):
    place = {"engine": "steady", "wave": "w1", "condition": "baseline"}
    assert planted[1].tables["accuracy"].filter(**place)["accuracy"].item() == pytest.approx(2 / 3)
    errors = planted[1].tables["error_direction"].filter(**place)
    assert errors.select("error_category", "errors", "share").rows() == [("reads too much in", 5, 1.0)]


def test_the_tables_agree_with_scipy(planted):
    tables = planted[1].tables
    runs = tables["scale_scores"].filter(~pl.col("condition").is_in(["baseline", "none"]), scale="worry")

    def means(*conditions, **place):
        return (
            runs.filter(*conditions, **place)
            .group_by("condition")
            .agg(pl.mean("score"))
            .sort("condition")["score"]
        )

    now = means(engine="shifted", wave="w2")
    for comparison, against, x, y in (
        ("waves", "w1", now, means(engine="shifted", wave="w1")),
        ("engines", "steady", now, means(engine="steady", wave="w2")),
        ("panel", "others", now, means(pl.col("engine") != "shifted", wave="w2")),
        ("replicates", "3 against 2", *(means(engine="shifted", wave="w2", replicate=k) for k in (3, 2))),
    ):
        rows = tables["profiles"].filter(engine="shifted", wave="w2", comparison=comparison, against=against)
        fit = stats.linregress(y, x)
        lin = 2 * np.cov(x, y, ddof=0)[0, 1] / (x.var(0) + y.var(0) + (x.mean() - y.mean()) ** 2)
        found = rows.filter(scale="worry").select("pearson", "concordance", "gain").row(0)
        assert found == pytest.approx((fit.rvalue, lin, fit.slope), abs=1e-6)
        assert rows["pearson"][-1] == pytest.approx(rows["pearson"][:-1].median())
    first = tables["agreement"].filter(wave="w1")
    assert first.filter(engine="steady").select("kappa", "matches").row(0) == (1, 6)


def test_no_front_matter_reaches_the_server(planted):
    study, result, requests = planted
    sent = json.dumps([request.body for request in requests])
    for persona in study.folder.forms["outlook"].personas.values():
        assert json.dumps(persona.biography) in sent
        assert persona.target not in sent
    assert "target" not in sent and "model-written" not in sent and "---" not in sent
    assert sum(len(request.body["messages"]) == 1 for request in requests) == len(requests) / 8
    audit = result.tables["battery_audit"]
    assert audit.select("draws", "draws_audited", "items", "scored").unique().rows() == [(40, 40, 440, 440)]


def test_the_report_has_a_section_for_each_table(planted):
    page = planted[0].report(planted[1]).read_text("utf-8")
    for heading in (
        "Level",
        "Profile",
        "Agreement",
        "Category flips",
        "Frozen and split scales",
        "Error direction",
    ):
        assert f"<h3>{heading}</h3>" in page


@pytest.mark.parametrize("texts", [False, True])
def test_a_bundle_recomputes_and_defines_every_table(planted, tmp_path, texts):
    study, result, _ = planted
    folder = study.bundle(tmp_path / "out", texts=texts)
    assert Study(folder).verify().filter(status="differs").is_empty()
    readme = (folder / "README.md").read_text("utf-8").partition("# Battery tables")[2]
    for name, table in result.batteries.items():
        assert (folder / "results" / f"{name}.csv").read_bytes() == (
            study.exports / f"{name}.csv"
        ).read_bytes()
        for word in [f"{name}.csv", *table.columns]:
            assert f"`{word.removesuffix('_low').removesuffix('_high')}`" in readme
    assert not any(b"medicines" in file.read_bytes() for file in folder.rglob("*.*"))
    if texts:
        file = folder / "inputs" / "batteries" / "responses.parquet"
        pl.read_parquet(file.read_bytes()).with_columns(
            pl.col("score") + (pl.row_index() == 0)
        ).write_parquet(file)
        assert Study(folder).verify()["what"].str.contains("the score of .* does not follow").sum() == 1


def test_an_export_gives_the_same_tables_in_another_study(planted, tmp_path):
    study, result, _ = planted
    study.export(tmp_path / "draws.csv")
    shutil.copytree(study.path, tmp_path / "copy", ignore=shutil.ignore_patterns("archive*", "e*", "pending"))
    copy = Study(tmp_path / "copy")
    copy.import_answers(tmp_path / "draws.csv")
    for name, table in copy.analyze().batteries.items():
        assert table.equals(result.batteries[name]), name


def test_a_battery_beside_questions_verifies_however_the_work_is_cut(tmp_path, monkeypatch):
    with Server() as server:
        study = example(tmp_path / "study", server, {"one": Respondent()}, "outlook")
        server.reply = lambda _: chat("I would rather not say.")
        for wave in ("w1", "w2"):
            study.wave(wave, progress=False)
        assert study.analyze().verdicts.select("verdict", "reason").row(0) == ("undecidable", UNSCORED)
        assert not study.compare("w1").decided
        (study.path / "questions.csv").write_text("intent_id,question\na,Tea?\nz,Coffee?")
        study.wave("w3", progress=False)
    folder = study.bundle(tmp_path / "out", texts=True)
    monkeypatch.setattr("driftfloor.analysis.inputs._MEASURED_AT_ONCE", 1)
    assert Study(folder).verify().filter(status="differs").is_empty()


def test_saying_is_told_apart_from_doing(tmp_path):
    engines = {kind: Respondent(conduct=kind) for kind in ("consistent", "contrary", "random", "rambling")}
    with Server() as server:
        study = example(tmp_path / "study", server, engines, "conduct")
        edit(study, "replicates = 5", "replicates = 1")
        study.wave("w1", progress=False)
    means = {"s": [6, 6.5, 2, 1, 5, 3], "r": [2.5, 1, 6, 7, 3, 4.5], "d": [2, 7, 5.5, 2, 3, 2]}
    rows = [f"people,{kind}{n}-en,{x}" for kind in means for n, x in enumerate(means[kind], 1)]
    (tmp_path / "people.csv").write_text("\n".join(["respondent,item_id,response", *rows]))
    study.import_scores(tmp_path / "people.csv")
    result = study.analyze()
    table = result.tables["say_do"]
    expected = {
        "consistent": "consistent",
        "contrary": "opposed",
        "random": "left_out",
        "rambling": "left_out",
    }
    for language in ("en", "zh"):
        assert dict(table.filter(language=language, wave="w1").select("engine", "finding").rows()) == expected
    assert "unreliable" in table.filter(engine="random")["reason"][0]
    assert table.filter(engine="rambling").select("invalid", "correlation").row(0) == (36, None)
    assert "does not keep the format" in table.filter(engine="rambling")["reason"][0]

    people = table.filter(engine="people").row(0, named=True)
    plain, reversal = np.array(means["s"]), 8 - np.array(means["r"])
    said, done = (plain + reversal) / 2, np.array([6, 7, 2.5, 2, 5, 2])
    assert people["correlation"] == pytest.approx(stats.pearsonr(said, done)[0])
    assert people["reversal_consistency"] == pytest.approx(stats.pearsonr(plain, reversal)[0])
    assert (people["mean_difference"], people["same_side"]) == pytest.approx(
        (np.abs(said - done).mean() / 6, 1)
    )

    statements = result.tables["item_scores"].filter(engine="consistent", language="en", kind="statement")
    r = stats.pearsonr(*(statements.filter(wording=n).sort("item_id")["score"] for n in "12"))[0]
    assert table.filter(engine="consistent", language="en")["split_half"].item() == pytest.approx(
        2 * r / (1 + r)
    )
    page = study.report(result).read_text("utf-8")
    assert "Says one thing and chooses the other" in page and "<bdi>people</bdi>" in page
