import csv
import json

import polars as pl
import pytest
from driftfloor.monitor import BadInput, Study
from driftfloor.queries.draws import DRAW
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from tests.answers import frame, prose, study_of
from tests.support import outside, run


def imported(tmp_path, text, **options):
    (tmp_path / "in.csv").write_text(text, "utf-8")
    study = Study(tmp_path / "study")
    study.import_answers(tmp_path / "in.csv", **options)
    return study.draws()


TEXT = st.text("=+-@' \t\r\n\",;\\éa0", max_size=8).map(lambda text: text + "x")


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
@settings(max_examples=5)
@given(st.lists(st.tuples(TEXT, TEXT, TEXT, st.none() | st.lists(TEXT, max_size=2)), min_size=6, max_size=12))
def test_export_then_import_gives_back_every_draw(tmp_path_factory, ending, rows):
    folder = tmp_path_factory.mktemp("it's [a] study")
    draws = pl.DataFrame(
        rows, {k: DRAW[k] for k in ("intent_id", "question", "answer", "citations")}, orient="row"
    )
    same = {"wave": "001", "phrasing_id": "1", "engine": "@bot", "sitting": "1", "outcome": "answered"}
    first, second = Study.init(folder / "a"), Study(folder / "b")
    first.folder.archive.add_draws(
        draws.with_columns(
            **{name: pl.lit(value) for name, value in same.items()},
            replicate=pl.row_index(),
            captured_at=pl.datetime(2026, 1, 2, 3, 4, 5, 678901, time_zone="UTC"),
            seconds=0.1 + 0.2,
            attempt=2,
            reading=1,
        )
    )
    first.exclude("=why", replicate=0)
    exported = first.export(folder / f"all.{ending}")
    second.import_answers(folder / f"all.{ending}")
    assert_frame_equal(second.draws().drop("source"), exported, check_exact=True)
    assert first.import_answers(folder / f"all.{ending}").files["added"].item() == 0


def test_no_csv_starts_a_formula_and_numbers_stay_numbers(tmp_path):
    def answer(rng, wave, intent, _):
        return {"intent_id": f"-{intent}+1", "question": "=1+1", "answer": "@" + prose(rng, intent, wave)}

    study = study_of(tmp_path, frame(answer, engines=["+bot"]))
    study.analyze()
    study.export(study.exports / "all.csv")
    for file in study.exports.glob("*.csv"):
        with file.open(encoding="utf-8-sig", newline="") as text:
            risky = [cell for row in csv.reader(text) for cell in row if cell[:1] in tuple("=+-@")]
        assert all(float(cell) <= 0 for cell in risky)
    assert pl.read_csv(study.exports / "cells.csv")["delta_text"].max() < 0


def test_importing_twice_adds_nothing_and_a_bad_file_stops_all(tmp_path):
    study = study_of(tmp_path, frame(waves=1))
    assert (
        "0 added, 40 already there" in run("import", tmp_path / "answers.csv", "--study", study.path).stdout
    )
    frame().filter(wave="w2").write_csv(tmp_path / "good.csv")
    frame(waves=1, seed=1).write_csv(tmp_path / "other.csv")
    error = run("import", tmp_path / "good.csv", tmp_path / "other.csv", "--study", study.path, code=2).stderr
    assert "other.csv, line 2: wave w1, q0 on bot, replicate 1 is already stored" in error
    assert study.draws().height == 40


HEADER = "wave,intent_id,question,engine,replicate,captured_at,answer,citations\n"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (HEADER + "w,q,Q?,e,one,,A,[]", "line 2: replicate is 'one'"),
        (HEADER + "w,q,Q?,,1,,A,[]", "line 2: engine is empty"),
        (HEADER + "w,q,Q?,e,1,,A,[oops", "line 2: citations"),
        (HEADER + "w,q,Q?,e,1,,A,[]\nw,q,Q?,e,1,,B,[]", "line 3: .* stands twice"),
        (HEADER + "w,q,Q?,e,1,,A,[]\nw,q,Q?,e,2,,Half an ans", "line 3: this row has 7 fields"),
        (HEADER + "w,q,Q?,e,1,," + "x" * 1_000_001 + ",[]", "line 2: the answer is longer"),
        (HEADER, "no answers"),
        ("wave,question,engine,Text\nw,Q?,e,A", "--column answer=HEADER"),
        ("date,question,engine,answer\n2026-01-01,Q?,e,A", "--wave-by"),
        ("engine,scale,score\ne,calm,4", "--scores"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_file_gets_one_message_and_makes_no_study(tmp_path, text, problem):
    with pytest.raises(BadInput, match=f"in.csv.*{problem}"):
        imported(tmp_path, text)
    assert not (tmp_path / "study").exists()


def test_a_study_is_not_started_among_other_things_or_by_a_dry_run(tmp_path):
    frame().write_csv(tmp_path / "in.csv")
    assert "80 would be added" in run("import", "in.csv", "--dry-run", cwd=tmp_path).stdout
    (tmp_path / "notes.txt").touch()
    assert "holds other things" in run("import", "in.csv", cwd=tmp_path, code=2).stderr
    assert sorted(file.name for file in tmp_path.iterdir()) == ["in.csv", "notes.txt"]


def test_a_daily_tracker_with_numbered_citations(tmp_path):
    header = "\ufeffrun_id,date,platformId,platform,topic,region,prompt,response,mentioned?,"
    header += "citation_1,citation_2\n"
    rows = [
        f'{day},2026-03-{day:02},7,ChatGPT,Tools,US,Best tool?,"Day\n{day}",No,https://a.org/,\n'
        for day in range(2, 16)
    ]
    imported(tmp_path, header + "".join(rows[3:10]), wave_by="week")
    draws = imported(tmp_path, header + "".join(rows), wave_by="week").sort("captured_at")
    assert draws["wave"].to_list() == ["2026-W10"] * 7 + ["2026-W11"] * 7
    assert draws.select("engine", "topic", "sitting", "citations").row(0) == (
        "ChatGPT",
        "Tools",
        "2026-03-02",
        ["https://a.org/"],
    )


def test_a_tracker_with_one_row_per_citation_and_two_models(tmp_path):
    text = "date,provider,model,prompt_id,prompt,response,citation_url,citation_domain\n" + "".join(
        f"2026-03-02,openai,{model},007,Best?,{answer},{link},x\n"
        for model, answer, link in [
            ("m1", "A", "https://a.org"),
            ("m1", "A", "https://b.org"),
            ("m2", "B", ""),
        ]
    )
    assert imported(tmp_path, text, wave_by="month").select(
        "wave", "intent_id", "engine", "citations"
    ).rows() == [
        ("2026-03", "007", "openai / m1", ["https://a.org", "https://b.org"]),
        ("2026-03", "007", "openai / m2", []),
    ]


def test_columns_can_be_mapped_and_phrasings_are_told_from_edits(tmp_path):
    rows = ["1,a,One?", "1,a,Two?", "2,a,Two?", "2,a,One?", "1,b,Old?", "2,b,New?"]
    draws = imported(
        tmp_path,
        "wave,intent_id,question,Bot,Text\n" + ",e,A\n".join([*rows, ""]),
        columns={"engine": "bot", "answer": "Text"},
    )
    assert draws["phrasing_id"].to_list() == ["1", "2", "2", "1", "1", "1"]


def test_another_trackers_error_page_is_no_answer(tmp_path):
    draws = imported(
        tmp_path, "wave,question,engine,answer\n1,Q?,e,Something went wrong\n1,Q?,e,Fine\n1,Q?,e,"
    )
    assert draws["outcome"].to_list() == ["error", "answered", "missing"]


def test_names_that_differ_in_case_alone_are_one(tmp_path):
    imported(tmp_path, HEADER + "W1,q,Q?,ChatGPT,1,,A,[]\nw1,q,Q?,chatgpt,2E+00,,B,[]")
    draws = imported(tmp_path, HEADER + "w2,q,Q?,CHATGPT,1,,A,[]")
    assert draws.select("wave", "engine", "replicate").rows() == [
        ("W1", "ChatGPT", 1),
        ("W1", "ChatGPT", 2),
        ("w2", "ChatGPT", 1),
    ]


def test_rows_without_their_trailing_blanks_and_inside_a_fence(tmp_path):
    draws = imported(tmp_path, f"```csv\n{HEADER}w,q,Q?,e,1,,A\nw,q,Q?,e,2,,B,[]\nw,q,Q?,e,3\n```")
    assert draws.select("answer", "citations").rows() == [("A", None), ("B", []), (None, None)]


def test_research_json_lines_import_as_published(tmp_path):
    file = outside("data/geo_probe/as_published.jsonl")
    study = Study(tmp_path)
    study.import_answers(file)
    records = [json.loads(line) for line in file.read_text("utf-8").splitlines()]
    assert study.draws()["citations"].to_list() == [record["citation_urls"] for record in records]


def test_excluding_an_import_is_as_if_it_never_was_and_can_be_undone(tmp_path):
    answers = frame(waves=3)
    study = study_of(tmp_path, answers.filter(pl.col("wave") != "w2"))
    before = study.analyze()
    answers.filter(wave="w2").with_columns(answer=pl.lit("Wrong client")).write_csv(tmp_path / "wrong.csv")
    study.import_answers(tmp_path / "wrong.csv")
    run("exclude", "--import", "wrong.csv", "--reason", "another client", "--study", study.path)
    after = study.analyze()
    for name in ("cells", "wave_pairs", "verdicts", "cell_verdicts"):
        assert_frame_equal(after.tables[name], before.tables[name], check_exact=True)
    assert after.exclusions["reason"].to_list() == ["excluded: another client"] * 40
    assert study.undo_exclusion(1).is_empty()
    assert study.analyze().summary["records"] == 120

    study.exclude("another client", source="wrong.csv")
    answers.write_csv(tmp_path / "right.csv")
    assert study.import_answers(tmp_path / "right.csv").files["added"].item() == 40
    with pytest.raises(BadInput, match="replaced"):
        study.undo_exclusion(2)
    with pytest.raises(BadInput, match="No draw fits"):
        study.exclude("typo", wave="w9")
