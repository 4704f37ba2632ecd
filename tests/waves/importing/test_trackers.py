"""A daily tracker's exports, month after month, with the slips that people make."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from driftfloor.monitor import BadInput, Study
from polars.testing import assert_frame_equal

from tests.answers import prose
from tests.support import run


def days(first, last, region="US", changed_on=99):
    """Day 0 is a Monday."""
    rows = []
    for day, intent in np.ndindex(last, 6):
        rng = np.random.default_rng([day, intent, ord(region[1])])
        answer = prose(rng, intent, day >= changed_on) + " Acme" * (day >= changed_on)
        when = date(2026, 3, 2) + timedelta(day)
        rows.append((when, "Bot", region, f"Question {intent}?", answer, f"https://a.org/{day}"))
    return pl.DataFrame(
        rows[6 * first :], ["Date", "Platform", "Country", "Prompt", "Response", "Seen at"], orient="row"
    )


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")


def add(study, rows, name="a.csv", **options):
    rows.write_csv(study.path.with_name(name))
    return study.import_answers(study.path.with_name(name), **options).files.row(0, named=True)


def per_engine(study):
    return dict(study.draws().filter(pl.col("excluded").is_null())["engine"].value_counts().rows())


@pytest.mark.parametrize("period", ["day", "week"])
@pytest.mark.parametrize("form", ["pasted twice", "a row per brand"])
def test_copies_of_a_row_count_once(study, form, period):
    clean = days(0, 14)
    if period == "day":
        clean = pl.concat([clean, days(0, 14, "UK")]).drop("Country").with_row_index("run_id")
    copies = clean.tail(30).with_columns(
        Brand=pl.lit("Acme" if form == "a row per brand" else None, pl.String)
    )
    row = add(study, pl.concat([clean, copies], how="diagonal"), wave_by=period)
    assert (row["added"], row["copies"]) == (clean.height, 30)
    assert add(study, clean, "clean.csv")["added"] == 0


def test_a_link_on_each_copy_is_kept(study):
    rows = days(0, 3).rename({"Seen at": "Sources"})
    add(study, pl.concat([rows, rows.head(1).with_columns(Sources=pl.lit("b.org"))]), wave_by="week")
    assert study.draws()["citations"].to_list()[:2] == [["https://a.org/0", "b.org"], ["https://a.org/0"]]


@pytest.mark.parametrize("answers", ["AAA BBB", "AAB AAA"])
def test_an_engine_that_repeats_itself_keeps_its_replicates(study, answers):
    rows = [(f"2026-03-0{n}", "e", "Q?", text) for n, day in enumerate(answers.split(), 1) for text in day]
    rows = pl.DataFrame(rows, ["date", "engine", "question", "answer"], orient="row")
    assert add(study, rows, wave_by="day")["added"] == 6


def test_an_engine_that_always_says_the_same_keeps_its_runs_of_a_day(study):
    same = days(0, 7).with_columns(Response=pl.lit("Paris"))
    assert add(study, pl.concat([same] * 3), wave_by="week")["added"] == 126


def test_one_engines_copies_cost_another_none_of_its_replicates(study):
    brief = days(0, 7).with_columns(Platform=pl.lit("Brief"))
    said = [brief.with_columns(Response=pl.lit(word)) for word in ("Yes", "Yes", "Yes", "No", "No")]
    rerun = days(3, 4).with_columns(pl.col("Response") + " again")
    add(study, pl.concat([days(0, 7), rerun] * 3 + said), wave_by="week")
    assert per_engine(study) == {"Bot": 48, "Brief": 210}


def test_repeats_that_could_be_copies_or_replicates_need_a_number(study):
    twice = pl.concat([days(0, 3).with_row_index("n")] * 2)
    with pytest.raises(BadInput, match="line 20: this row repeats another"):
        add(study, twice, wave_by="day")
    assert add(study, twice.rename({"n": "run_id"}), wave_by="day", dry_run=True)["added"] == 18
    assert add(study, twice.with_columns(rep=pl.row_index() // 18), wave_by="day")["added"] == 36


def test_runs_of_one_day_may_come_newest_first(study):
    runs = days(0, 2).with_columns(Date=pl.format("2026-03-02 1{}:00", pl.col("Date").dt.day()))
    add(study, runs.head(6), wave_by="week")
    assert add(study, runs.reverse(), "b.csv")["added"] == 6


def test_stored_answers_do_not_come_again_under_a_new_name_or_wave(study):
    add(study, days(0, 7).drop("Country"), wave_by="week")
    with pytest.raises(BadInput, match="Bot / US are already stored under Bot"):
        add(study, pl.concat([days(0, 9), days(0, 9, "UK")]), "b.csv")
    with pytest.raises(BadInput, match="would cover dates"):
        add(study, days(0, 7).with_columns(batch_id="Date"), "c.csv")


def test_an_excluded_engine_keeps_its_name(study):
    add(study, days(0, 2), wave_by="week")
    study.exclude("another client", engine="Bot")
    add(study, pl.concat([days(0, 3), days(0, 3, "UK")]), "b.csv")
    assert per_engine(study) == {"Bot / UK": 18}


def test_a_blank_region_beside_a_named_one_is_not_pooled(study):
    add(study, pl.concat([days(0, 2).with_columns(Country=pl.lit("")), days(0, 2, "UK")]), wave_by="week")
    assert per_engine(study) == {"Bot": 12, "Bot / UK": 12}


def test_a_model_that_is_swapped_at_noon_stays_in_its_engine(study):
    runs = [
        days(0, 3, region).with_columns(Date=pl.format(f"{{}} {hour}:00", "Date"))
        for region, hour in (("US", 10), ("UK", 18))
    ]
    rows = pl.concat(runs).drop("Country").rename({"Platform": "provider"})
    add(study, rows.with_columns(model=pl.col("Date") > "2026-03-03 12"), wave_by="week")
    assert per_engine(study) == {"Bot": 36}


def test_the_study_remembers_its_period_and_holds_no_day_twice(study):
    add(study, days(0, 10), wave_by="week")
    assert add(study, days(5, 21), "b.csv")["added"] == 66
    with pytest.raises(
        BadInput, match="2026-03 of Bot would cover dates that the study has in wave 2026-W10"
    ):
        add(study, days(0, 21), "c.csv", wave_by="month")
    assert add(study, days(30, 35), "d.csv", wave_by="month")["added"] == 30
    with pytest.raises(BadInput, match="Use one of: day, week, month"):
        add(study, days(0, 1), wave_by="weekly")


def test_a_region_keeps_its_engine_from_file_to_file(study):
    add(study, days(0, 7), wave_by="week")
    add(study, days(7, 8, "UK"), "b.csv")
    add(study, pl.concat(days(5, 14, region) for region in ("US", "UK", "DE")), "c.csv")
    add(study, days(14, 15, "DE").with_columns(Country=pl.lit("de")), "d.csv")
    assert per_engine(study) == {"Bot": 84, "Bot / UK": 54, "Bot / DE": 60}


def test_regions_that_began_side_by_side_stay_apart(study):
    add(study, pl.concat([days(0, 2), days(0, 2, "UK")]), wave_by="week")
    add(study, days(2, 3), "b.csv")
    assert per_engine(study) == {"Bot / US": 18, "Bot / UK": 12}


def test_a_model_keeps_its_engine_and_a_new_one_alone_is_the_same_engine(study):
    def of(model, *span):
        return days(*span).rename({"Platform": "provider"}).with_columns(model=pl.lit(model))

    add(study, of("m1", 0, 1), wave_by="week")
    add(study, pl.concat([of("m1", 0, 2), of("m2", 0, 2)]), "b.csv")
    add(study, pl.concat([of("m2", 2, 3), of("m3", 3, 4)]), "c.csv")
    add(study, pl.concat([of("m1", 1, 2), of("m3", 3, 5), of("m4", 4, 5)]), "d.csv")
    assert per_engine(study) == {"Bot": 24, "Bot / m2": 18, "Bot / m4": 6}


def test_an_import_can_be_set_aside_and_read_again_in_another_way(study):
    file = study.path.with_name("a.csv")
    days(0, 7).write_csv(file)
    printed = run("import", file, "--wave-by", "week", "--study", study.path).stdout
    assert "Not used: Seen at" in printed and "No citations were found" in printed
    with pytest.raises(BadInput, match=r"without citations.*exclude --import a.csv@"):
        study.import_answers(file, columns={"sources": "Seen at"})
    study.exclude("no citations", source="a.csv")
    assert (
        "42 fall under an exclusion" in run("import", file, "--wave-by", "week", "--study", study.path).stdout
    )
    study.import_answers(file, columns={"sources": "Seen at"}, wave_by="week")
    assert per_engine(study) == {"Bot": 42}
    assert study.draws()["citations"].count() == 42


def test_an_excluded_wave_stays_out_when_exports_overlap(study):
    add(study, days(0, 14), wave_by="week")
    with pytest.raises(BadInput, match="nearest in wave are: 2026-W11"):
        study.exclude("half down", wave="2026-w11")
    study.exclude("half down", wave="2026-W11")
    row = add(study, days(7, 21), "b.csv")
    assert (row["added"], row["set_aside"]) == (42, 42)
    study.undo_exclusion(1)
    assert per_engine(study) == {"Bot": 126}


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_export_replaces_only_an_export(study, tmp_path, ending):
    add(study, days(0, 2), wave_by="week")
    assert_frame_equal(study.export(tmp_path / f"all.{ending}"), study.export(tmp_path / f"all.{ending}"))
    theirs = (tmp_path / "a.csv").rename(tmp_path / f"theirs.{ending}")
    with pytest.raises(BadInput, match="not an earlier export"):
        study.export(theirs)
    assert theirs.read_text().startswith("Date,")
    study.draws().select("screenshot_sha256", my_notes=1).write_csv(tmp_path / "noted.csv")
    with pytest.raises(BadInput, match="not an earlier export"):
        study.export(tmp_path / "noted.csv")


def test_a_month_that_ends_on_a_monday_still_shows_its_change(study):
    add(study, days(0, 29, changed_on=14), wave_by="week")
    (study.path / "study.toml").write_text("[brands.Acme]")
    printed = run("analyze", "--study", study.path).stdout
    assert "UNDECIDABLE (provisional). With one sitting" in printed
    assert "Its last verdict, on 2026-W13: no change found" in printed
    assert "In 2026-W12, Acme went from 0% to 100%" in printed
    assert "Acme</bdi> went from 0% to 100%" in study.report().read_text("utf-8")
    assert "The engine changed" in study.report(last="2026-W12").read_text("utf-8")
