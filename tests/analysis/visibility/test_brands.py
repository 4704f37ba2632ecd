"""Trends, wave verdicts and the own brand, through import and analysis."""

import numpy as np
import polars as pl
import pytest
from driftfloor.exports.digest.study import Digest
from driftfloor.exports.text.result import result_lines
from driftfloor.monitor import Study
from polars.testing import assert_frame_equal

from tests.answers import frame, study_of
from tests.support import DATA, outside

OWN = "[brands.Acme]\nown = true\n"
RIVALS = """
[brands.Bolt]
ignore = ["Try Acme"]
[brands."Acme Cloud"]
[brands.Crux]
aliases = ["acme"]
"""
EVENT = "[events.relaunch]\ndate = 2026-02-01\n"
AMONG_RIVALS = r"^(rank|note|share_of_voice.*|position.*)$"


def imported(folder, file, settings, **options):
    study = Study(folder)
    study.import_answers(file, **options)
    (folder / "study.toml").write_text(settings, encoding="utf-8")
    return study


def test_a_brand_that_climbs_every_week_is_rising(tmp_path):
    study = imported(tmp_path, DATA / "steady-rise.csv", "[brands.Acme]\n[brands.Rival]", wave_by="week")
    result = study.analyze()
    acme = result.brands.filter(brand="Acme")
    assert acme["trend"].to_list()[:3] == ["undecidable"] * 3
    assert acme["trend"].to_list()[-2:] == ["rising"] * 2
    assert acme["change_since_start"][-1] == pytest.approx(0.5)
    assert acme["change_since_start_low"][-1] > 0
    assert (acme["rank"][0], acme["own"][0], str(acme["date"][0])) == (2, 0, "2026-03-02")
    assert result.brands.filter(brand="Rival")["trend"][-1] == "no_trend_found"
    assert any("Acme is rising: +50 points" in line for line in result_lines(Digest.of(result)))


def test_a_real_climb_with_a_dip_is_rising(tmp_path):
    rates = dict(enumerate([29, 17, 21, 40, 38, 55, 61], 1))
    percent = pl.col("wave").str.slice(1).cast(int).replace_strict(rates)
    answers = frame(lambda *_: "None.", waves=7, intents=6, replicates=7).with_columns(
        answer=pl.when(pl.row_index().over("wave") * 11 % 42 < 0.42 * percent)
        .then(pl.lit("Acme"))
        .otherwise("answer")
    )
    assert study_of(tmp_path, answers, OWN).analyze().brands["trend"][-1] == "rising"


def test_edits_additions_drops_and_outages_are_no_move(tmp_path):
    def answer(rng, wave, intent, _):
        if intent < 2 and wave > 4:
            return {"question": f"Reworded {intent}?", "answer": "Acme"}
        if intent in (2, 3) and wave > 2 and rng.random() < wave / 12:
            return {"answer": None, "outcome": "error"}
        return "Acme" if intent >= 9 else "None."

    wave, intent = (pl.col(name).str.slice(1).cast(int) for name in ("wave", "intent_id"))
    added, dropped = (intent >= 10) & (wave < intent - 5), (intent == 4) & (wave > 6)
    result = study_of(tmp_path, frame(answer, waves=9, intents=14).filter(~added, ~dropped), OWN).analyze()
    assert result.brands["mention_rate"][-1] - result.brands["mention_rate"][0] > 0.4
    assert set(result.brands["trend"][3:]) == {"no_trend_found"}
    assert set(result.brands["verdict"][1:]) == {"no_change_found"}
    assert result.brand_moves.is_empty()


def test_a_fact_that_stops_holding_is_changed_once_and_then_falling(tmp_path):
    answers = frame(lambda rng, wave, *_: "$20" if wave < 5 else "$35", waves=8, intents=2)
    facts = study_of(tmp_path, answers, "[facts.price]\nintents = ['q0']\ncontains = '$20'").analyze().facts
    assert facts.filter(verdict="changed").select("wave", "rate_before", "rate_after").rows() == [
        ("w5", 1, 0)
    ]
    assert facts.select("trend", "change_since_start").row(-1) == ("falling", pytest.approx(-1))


@pytest.fixture(scope="module")
def relaunched(tmp_path_factory):
    """Acme gains in half of the questions at the fifth wave. One question names it, and one a rival."""

    def answer(rng, wave, intent, _):
        named = rng.random() < (0.9 if wave > 4 and intent < 10 else 0.15)
        text = rng.choice(["Try Acme.", "Acme Cloud.", "Acme."]) if named else rng.choice(["Bolt.", "acme."])
        question = {18: "Is Bolt good?", 19: "Is Acme Cloud good?"}.get(intent, f"Question {intent}?")
        return {"answer": str(text), "question": question}

    answers = frame(answer, waves=8, intents=20)
    alone = study_of(tmp_path_factory.mktemp("alone"), answers, OWN + EVENT)
    return alone, study_of(tmp_path_factory.mktemp("rivals"), answers, RIVALS + OWN + EVENT)


def test_the_own_brand_does_not_depend_on_the_rivals(relaunched):
    alone, beside = (study.analyze() for study in relaunched)
    assert alone.brands["answers"].unique().to_list() == [95]
    assert beside.brands.filter(brand="Bolt")["answers"].unique().to_list() == [90]
    for table in ("brands", "brand_moves", "brand_move_questions", "mentions"):
        assert_frame_equal(
            *(
                each.tables[table].filter(brand="Acme").select(pl.exclude(AMONG_RIVALS))
                for each in (alone, beside)
            )
        )
    alone, beside = (study.compare(event="relaunch") for study in relaunched)
    assert alone.event["verdict"].to_list() == ["credited"]
    assert_frame_equal(alone.event, beside.event.filter(name="Acme"))
    assert_frame_equal(alone.rates, beside.rates.filter(name="Acme"))


def test_a_move_is_one_finding_with_its_date_size_and_questions(relaunched):
    study = relaunched[1]
    result = study.analyze(report=True)
    (move,) = result.brand_moves.to_dicts()
    assert (move["kind"], move["alert"], str(move["began_date"])) == ("new", 1, "2026-02-02")
    assert result.brands.filter(alert=1).select("brand", "wave").rows() == [("Acme", move["wave"])]
    counted = result.mentions.filter(pl.col("wave") <= move["wave"], brand="Acme", branded=0)
    sides = counted.group_by(late=pl.col("wave") >= "w5").agg(pl.mean("mentioned")).sort("late")
    assert [move["rate_before"], move["rate_after"]] == pytest.approx(sides["mentioned"].to_list())
    carriers = set(result.brand_move_questions["intent_id"])
    assert len(carriers) >= 8
    assert carriers <= {f"q{intent}" for intent in range(10)}
    report = (study.exports / "report.html").read_text("utf-8")
    assert "Acme rose on bot" in report
    assert "Rising" in report
    assert "Your brand has a budget of its own" in study.report(last=move["wave"]).read_text("utf-8")


def test_later_waves_rewrite_nothing(relaunched):
    whole, part = relaunched[1].analyze(), relaunched[1].analyze(last="w6")
    for table in ("brands", "brand_moves", "brand_move_questions"):
        assert_frame_equal(part.tables[table], whole.tables[table].filter(pl.col("wave") <= "w6"))


def test_several_own_brands_are_each_counted_by_themselves(tmp_path):
    def answer(rng, wave, intent, _):
        return {"answer": "Acme Cloud", "question": ["Is Acme good?", "Is Bolt good?", "Which?"][intent]}

    settings = OWN + "[brands.Bolt]\nown = true\n[brands.'Acme Cloud']"
    brands = study_of(tmp_path, frame(answer, waves=1, intents=3), settings).analyze().brands
    assert brands.select("brand", "own", "answers", "mentions", "rank").rows() == [
        ("Acme", 1, 10, 10, 1),
        ("Bolt", 1, 10, 0, 3),
        ("Acme Cloud", 0, 5, 5, 1),
    ]


def test_on_real_monthly_answers_every_figure_can_be_counted(tmp_path):
    file = outside("data/prismia_monthly/prismia_monthly.csv.gz")
    brands = imported(tmp_path, file, '[brands.Republican]\n[brands."United States"]').analyze().brands
    brands = brands.with_columns(previous=pl.col("mention_rate").shift().over("brand", "engine"))
    later = brands.drop_nulls(["verdict", "mention_rate"])
    assert later["mentions"].sum() > 0
    assert later["rate_after"].to_list() == pytest.approx(later["mention_rate"].to_list())
    assert later["rate_before"].to_list() == pytest.approx(later["previous"].to_list())
    assert later.filter(pl.col("change_low") * pl.col("change_high") <= 0, verdict="changed").is_empty()
    assert not {"rising", "falling"} & set(brands.filter(engine="claude-opus-4-6")["trend"])


def test_on_real_answers_only_the_brand_that_was_dropped_moves(tmp_path):
    """Each wave draws on geo_probe's answers to a question. From the seventh, Trello is struck out."""
    real = pl.read_csv(outside("data/geo_probe/geo_probe.csv.gz")).partition_by("intent_id")

    def answer(rng, wave, intent, _):
        text = real[intent]["answer"][int(rng.integers(real[intent].height))]
        return {
            "answer": text.replace("Trello", "It") if wave >= 7 else text,
            "question": real[intent]["question"][0],
        }

    settings = "[brands.Trello]\nown = true\n[brands.Asana]\nown = true\n[brands.ClickUp]\n[brands.Basecamp]"
    result = study_of(tmp_path, frame(answer, waves=10, intents=20), settings).analyze()
    assert result.brand_moves.select("brand", "began_wave", "alert").rows() == [("Trello", "w7", 1)]
    last = result.brands.filter(wave="w10")
    assert last["trend"].to_list() == ["falling", *["no_trend_found"] * 3]
    assert ("Trello", "w7") in result.brands.filter(verdict="changed").select("brand", "wave").rows()
    assert np.mean(result.brands["verdict"].drop_nulls().to_numpy() == "changed") < 0.1


def test_a_wave_that_is_mostly_lost_has_no_rate_and_is_passed_over(tmp_path):
    def answer(rng, wave, intent, _):
        if wave == 5:
            return {"answer": None, "outcome": "rate_limited"} if intent else "None."
        return "Acme"

    result = study_of(tmp_path, frame(answer, waves=6), OWN).analyze()
    lost, later = result.brands[4:].to_dicts()
    assert (lost["mention_rate"], lost["verdict"], lost["trend"]) == (None, "undecidable", "undecidable")
    assert "only 5 of 40 draws" in lost["note"]
    assert (later["wave_before"], later["verdict"], later["trend"]) == (
        "w4",
        "no_change_found",
        "no_trend_found",
    )


def test_losing_the_long_answers_that_name_the_brand_is_no_move(tmp_path):
    def answer(rng, wave, intent, _):
        if rng.random() > 0.4:
            return "Any one."
        return (
            {"answer": None, "outcome": "timed_out"}
            if wave > 4
            else "Any of them will do. " * 5 + "Acme too."
        )

    result = study_of(tmp_path, frame(answer, waves=8, intents=20), OWN).analyze()
    assert result.brands["mention_rate"][-1] == 0
    assert result.brand_moves.is_empty()
    assert "changed" not in result.brands["verdict"]
    assert "falling" not in result.brands["trend"]


@pytest.mark.parametrize(("budget", "alerts"), [(0.1, 0), (10, 1)])
def test_the_budget_decides_how_clear_a_move_must_be(tmp_path, budget, alerts):
    answers = frame(lambda *_: "None.", waves=6, intents=20, engines="abcd")
    percent = pl.when(engine="a", wave="w6").then(61).otherwise(35)
    named = pl.row_index().over("wave", "engine") * 37 % 100 < percent
    answers = answers.with_columns(answer=pl.when(named).then(pl.lit("Acme")).otherwise("answer"))
    study = study_of(tmp_path, answers, f"{OWN}[analysis]\nfalse_alerts_per_year = {budget}")
    assert study.analyze().brands["alert"].sum() == alerts
