"""One rule says whether there is enough to tell, before any test."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from driftfloor.exports.digest.study import Digest
from driftfloor.exports.text.result import result_lines
from driftfloor.monitor import Study

from benchmarks import worlds
from tests.answers import WORDS, frame, prose, study_of
from tests.support import outside

LAST = pl.col("wave") == "w3"
ACME = "[brands.Acme]"


def naming_acme(rng, wave, intent, engine):
    return prose(rng, intent) + (" Acme" if rng.random() < 0.5 else "")


def last_row(table, engine="bot"):
    return table.filter(engine=engine).row(-1, named=True)


def failed(where):
    return {
        "outcome": pl.when(where).then(pl.lit("rate_limited")).otherwise(pl.lit("answered")),
        "answer": pl.when(~where).then("answer"),
    }


@pytest.fixture(scope="module")
def steady():
    return frame(naming_acme, waves=3, intents=20, engines=("bot", "other"))


@pytest.mark.parametrize(
    "settings", ['["sources"]', '["brands"]', '["brands"]\n[brands.Nobody]', '["domains", "presence"]']
)
def test_empty_channels_cannot_tell_and_close_the_gate(tmp_path, settings):
    study = study_of(tmp_path, frame(), f"[analysis]\nchannels = {settings}")
    row = last_row(study.analyze().verdicts)
    assert (row["verdict"], row["p_value"]) == ("undecidable", None)
    assert "hold nothing" in row["reason"]
    assert study.compare("w1").verdicts.select("verdict", "reason").row(0) == (row["verdict"], row["reason"])


def test_one_question_of_twenty_cannot_speak_for_an_engine(tmp_path):
    reworded = (pl.col("wave") != "w1") & (pl.col("intent_id") != "q0")
    draws = frame(naming_acme, waves=3, intents=20)
    study = study_of(
        tmp_path,
        draws.with_columns(pl.when(reworded).then(pl.col("question") + "?").otherwise("question")),
        ACME,
    )
    result = study.analyze()
    assert result.verdicts["verdict"].to_list() == ["undecidable", "no_change_found"]
    assert "only 1 of its 20 questions" in result.verdicts["reason"][0]
    assert result.brands.filter(wave="w2")["verdict"].item() in (None, "undecidable")
    assert study.compare("w1", "w2").verdicts["reason"].item() == result.verdicts["reason"][0]
    assert set(study.analyze(last="w2").cell_verdicts["verdict"]) == {"undecidable"}


@pytest.mark.parametrize("kept", [0, 10])
def test_rows_that_an_import_lacks_are_missed(tmp_path, steady, kept):
    place = pl.int_range(pl.len()).shuffle(1).over("wave", "engine")
    study = study_of(tmp_path, steady.filter(~(LAST & (pl.col("engine") == "bot") & (place >= kept))), ACME)
    result = study.analyze()
    row = last_row(result.verdicts)
    assert (row["wave"], row["verdict"]) == ("w3", "undecidable")
    assert row["reason"] == f"it has {kept} answers against the usual 100"
    assert last_row(result.brands)["mention_rate"] is None
    assert Digest.of(result).health.grade == "unhealthy"
    assert not study.compare("w2").decided


def test_fewer_whole_sittings_are_a_choice(tmp_path, steady):
    result = study_of(tmp_path, steady.filter(~LAST | (pl.col("replicate") <= 2))).analyze()
    assert result.coverage["shortfall"].is_null().all()


def test_health_is_about_now(tmp_path):
    draws = frame(waves=4, engines=("bot", "dropped"))
    dropped = pl.col("engine") == "dropped"
    draws = draws.filter(~dropped | (pl.col("wave") <= "w2")).with_columns(
        **failed(dropped & (pl.col("wave") == "w2"))
    )
    assert Digest.of(study_of(tmp_path, draws).analyze()).health.grade == "healthy"


def test_an_outage_has_no_rate_and_no_verdict_but_keeps_its_mentions(tmp_path, steady):
    lost = LAST & (pl.int_range(pl.len()).over("wave", "engine") >= 10)
    result = study_of(tmp_path, steady.with_columns(**failed(lost)), ACME).analyze()
    assert "only 10 of 100 draws" in last_row(result.verdicts)["reason"]
    brand = last_row(result.brands)
    assert [brand[name] for name in ("mention_rate", "rate_before", "rate_after")] == [None] * 3
    assert brand["verdict"] in (None, "undecidable")
    named = steady.filter(LAST & ~lost)["answer"].str.contains("Acme").sum()
    assert result.mentions.filter(LAST)["mentioned"].sum() == named > 0


@pytest.mark.parametrize(
    ("weekdays", "days", "provisional"), [(7, 17, 1), (7, 21, 0), (5, 18, 1), (5, 19, 0)]
)
def test_a_week_is_provisional_until_its_usual_days_are_in(tmp_path, weekdays, days, provisional):
    rng, start = np.random.default_rng(0), date(2026, 1, 5)
    rows = [
        {
            "date": start + timedelta(day),
            "question": f"Question {intent}?",
            "engine": "bot",
            "answer": prose(rng, intent),
        }
        for day in range(days)
        for intent in range(6)
        if day % 7 < weekdays
    ]
    pl.DataFrame(rows).write_csv(tmp_path / "daily.csv")
    study = Study(tmp_path / "study")
    study.import_answers(tmp_path / "daily.csv", wave_by="week")
    result = study.analyze()
    assert result.verdicts["provisional"].to_list() == [0, provisional]
    assert Digest.of(result).health.grade == ("unfinished" if provisional else "healthy")


def of_many_lengths(rng, intent, voice=0):
    own = np.random.default_rng([intent, voice]).permutation(WORDS)[:40]
    return " ".join(rng.choice(own, int(rng.lognormal(3.3, 0.5)) + 3))


def losing_the_longest(how, lossy_waves, voice=lambda wave: 0):
    """Answers of over 45 words, about a fifth, time out."""

    def answer(rng, wave, intent, _):
        attempt, text = 1, of_many_lengths(rng, intent, voice(wave))
        while wave in lossy_waves and len(text.split()) > 45:
            if how != "asked again":
                return {"answer": None, "outcome": "timed_out", "attempt": 1}
            attempt, text = attempt + 1, of_many_lengths(rng, intent, voice(wave))
        return {"answer": text, "outcome": "answered", "attempt": attempt}

    draws = frame(answer, waves=5, intents=20)
    return draws.filter(outcome="answered") if how == "absent" else draws


@pytest.mark.parametrize("how", ["failed", "asked again", "absent"])
def test_what_selective_loss_explains_is_no_change_then_or_on_recovery(tmp_path, how):
    study = study_of(tmp_path, losing_the_longest(how, lossy_waves=(3, 4)))
    verdicts = study.analyze().verdicts
    assert set(verdicts["verdict"]) <= {"no_change_found", "possible"}
    assert "what lost answers explain" in verdicts.filter(wave="w3")["reason"].item()
    assert study.compare("w2", "w3").verdicts["verdict"].item() == "no_change_found"


def test_a_real_change_is_found_in_spite_of_a_selective_loss(tmp_path):
    study = study_of(
        tmp_path, losing_the_longest("failed", lossy_waves=(4,), voice=lambda wave: int(wave >= 4))
    )
    assert study.analyze().verdicts.filter(verdict="changed")["wave"].to_list() == ["w4"]
    assert study.compare("w3", "w4").changed


def test_answers_that_stop_are_the_finding_and_leave_brands_undecided(tmp_path, steady):
    stopped = LAST & ~pl.col("intent_id").is_in(["q0", "q1"])
    answers = steady.filter(engine="bot").with_columns(
        outcome=pl.when(stopped).then(pl.lit("no_answer")).otherwise(pl.lit("answered")),
        answer=pl.when(~stopped).then("answer"),
    )
    study = study_of(tmp_path, answers, ACME)
    result, compared = study.analyze(), study.compare("w2")
    for row in map(last_row, (result.verdicts, compared.verdicts)):
        assert (row["verdict"], row["channel"], row["size"]) == ("changed", "presence", -0.9)
    summary = "\n".join(result_lines(Digest.of(result)))
    assert "stopped giving answers" in summary
    assert "get an answer moved by -90 points" in summary
    assert "stopped giving answers" in (study.exports / "comparison/summary.md").read_text("utf-8")
    assert last_row(result.brands)["verdict"] == compared.rates["verdict"].item() == "undecidable"


def test_a_cut_from_twenty_questions_to_five_raises_nothing_and_soon_is_usual(tmp_path):
    outside("data/pfgen_versions/mistral.csv.gz")
    world, rng = replace(worlds.PAIRS[0].world, weeks=14, reweighting=1.6), np.random.default_rng(0)
    answers = pl.concat(worlds.answers(world, engine, rng) for engine in "ab")
    kept = (pl.col("order") < 4) | pl.col("intent_id").is_in([f"q{number}" for number in range(5)])
    verdicts = study_of(tmp_path, worlds.as_file(answers.filter(kept))).analyze().verdicts
    assert "changed" not in verdicts["verdict"]
    assert "undecidable" not in verdicts.tail(2 * 6)["verdict"]


def test_the_shortest_45_answers_of_100_cannot_tell(tmp_path):
    answers = frame(lambda rng, wave, intent, _: of_many_lengths(rng, intent), waves=3, intents=20)
    lost = LAST & (pl.col("answer").str.len_chars().rank("ordinal").over("wave") > 45)
    study = study_of(tmp_path, answers.with_columns(**failed(lost)))
    for verdicts in (study.analyze().verdicts, study.compare("w2").verdicts):
        assert last_row(verdicts)["verdict"] == "undecidable"
        assert "only 45 of 100 draws" in last_row(verdicts)["reason"]
