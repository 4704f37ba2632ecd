import json
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from driftfloor.analysis.floor.null import Null, moves
from driftfloor.analysis.stats.bootstrap import median_interval
from driftfloor.analysis.stats.splits import all_splits
from driftfloor.monitor import BadInput, Study
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats

from benchmarks import plain
from tests.answers import frame, prose, study_of
from tests.support import DATA, outside, run

EXAMPLE = DATA / "worked_example"


def test_the_worked_example_is_reproduced_with_the_same_bytes_twice(tmp_path):
    run("import", EXAMPLE / "answers.csv", "--study", tmp_path)
    written = []
    for _ in range(2):
        run("analyze", "--study", tmp_path)
        written.append({file.name: file.read_bytes() for file in (tmp_path / "exports").iterdir()})
    assert written[0] == written[1]
    for name in ("cells.csv", "wave_pairs.csv"):
        right = pl.read_csv(EXAMPLE / name)
        assert_frame_equal(
            pl.read_csv(written[0][name]).select(right.columns), right, rel_tol=0, abs_tol=1e-9
        )
    summary, right = (
        json.loads(written[0]["summary.json"]),
        json.loads((EXAMPLE / "summary.json").read_text()),
    )
    for rule, figures in right.pop("gap_test").items():
        assert {key: summary["gap_test"][rule][key] for key in figures} == pytest.approx(figures, abs=1e-9)
    assert {key: summary[key] for key in right} == pytest.approx(right, abs=1e-9)
    assert [group["cells"] for group in summary["by_floor_height"]] == [4, 4, 4, 4]
    assert summary["thin_floors"]["on_one_pair"] == 2
    assert "engine4" not in summary["by_engine"]
    reasons = pl.read_csv(written[0]["exclusions.csv"])["reason"].sort().to_list()
    assert reasons == ["missing"] * 3 + ["question_changed"] * 3


def jaccards(sets):
    return np.array([[len(a & b) / len(a | b) if a | b else np.nan for b in sets] for a in sets])


@given(st.lists(st.sets(st.integers(0, 5), max_size=4), min_size=3, max_size=8), st.data())
def test_every_relabelling_moves_as_the_slow_definition_says(sets, data):
    early = data.draw(st.integers(1, len(sets) - 1))
    slow = []
    for chosen in combinations(range(len(sets)), early):
        delta = plain.delta([sets[i] for i in chosen], [s for i, s in enumerate(sets) if i not in chosen])
        slow.append(delta is not None and delta < -1e-12)
    assert moves(jaccards(sets), all_splits(early, len(sets) - early)).tolist() == slow


@pytest.mark.parametrize("size", [4, 8])
def test_the_null_count_follows_the_sum_of_each_cells_exact_chance(size):
    rng, null, chances = np.random.default_rng(1), Null(5000, 0), []
    for _ in range(12):
        similarity = jaccards([set(rng.choice(12, 5)) for _ in range(2 * size)])
        null.add(similarity, size, rng)
        chances.append(moves(similarity, all_splits(size, size)).mean())
    exact = stats.poisson_binom(chances).cdf(np.arange(13))
    assert np.abs((null.counts[:, None] <= np.arange(13)).mean(axis=0) - exact).max() < 0.025


def test_a_study_agrees_with_plain_python(tmp_path):
    summary = study_of(tmp_path, frame(waves=3, replicates=4)).analyze().summary
    slow = plain.floor_method(tmp_path / "answers.csv")
    assert {key: summary[key] for key in slow} == pytest.approx(slow, abs=1e-12)


def test_the_bootstrap_agrees_with_scipy():
    rng = np.random.default_rng(2)
    values = rng.normal(size=(30, 1)) + rng.normal(size=(30, 4))
    reference = stats.bootstrap(
        (np.arange(30),),
        lambda rows: np.median(values[rows]),
        n_resamples=20_000,
        method="percentile",
        rng=rng,
    )
    ours = median_interval(values.ravel(), np.repeat(np.arange(30), 4), 20_000, 0)
    assert ours == pytest.approx(list(reference.confidence_interval), abs=0.03)


def test_the_interval_covers_a_known_median_under_clustering():
    rng, covered = np.random.default_rng(3), []
    for seed in range(600):
        values = rng.normal(size=(18, 1)) + 0.5 * rng.normal(size=(18, 6))
        low, high = median_interval(values.ravel(), np.repeat(np.arange(18), 6), 500, seed)
        covered.append(low <= 0 <= high)
    print(f"coverage {np.mean(covered):.3f}")
    assert 0.91 < np.mean(covered) < 0.98


def test_few_intents_get_a_reason_and_no_interval(tmp_path):
    summary = study_of(tmp_path, frame(intents=3)).analyze().summary
    assert summary["delta_ci"] is None
    assert "5 intents" in summary["delta_ci_reason"]


def test_one_wave_gives_floors_and_says_that_there_is_nothing_to_compare(tmp_path):
    study = study_of(tmp_path, frame(waves=1))
    assert "nothing to compare yet" in run("analyze", "--study", study.path).stdout
    assert pl.read_csv(study.exports / "floors.csv")["noise_sim_text"].is_between(0.1, 0.9).sum() == 8
    assert pl.read_csv(study.exports / "cells.csv").is_empty()


@pytest.mark.parametrize("outcome", [None, "blocked", "no_answer"])
def test_a_study_with_no_answers_is_analysed(tmp_path, outcome):
    answers = frame(lambda *_: {"answer": None, "outcome": outcome})
    study = study_of(tmp_path, answers, "[brands.Acme]") if outcome else Study.init(tmp_path)
    run("analyze", "--study", study.path)
    assert study.analyze().floors.is_empty()


def test_an_edited_set_up_is_counted_and_never_compared(tmp_path):
    def answer(rng, wave, intent, _):
        return {"answer": prose(rng, intent, wave), "setup": f"model {wave}"}

    result = study_of(tmp_path, frame(answer)).analyze()
    assert result.summary["cells_setup_changed"] == 8
    assert result.wave_pairs.is_empty()
    assert result.verdicts["verdict"].to_list() == ["undecidable"]


def test_unread_citations_are_missing_and_none_are_empty(tmp_path):
    def answer(rng, wave, intent, _):
        return {"citations": ["https://a.example/x"] if wave == 1 else [None, []][intent]}

    cells = study_of(tmp_path, frame(answer, intents=2)).analyze().cells
    assert cells.select("across_wave_sim_sources", "empty_pairs_dropped_sources").rows() == [
        (None, 0),
        (0, 10),
    ]
    assert cells["no_floor_reason_sources"].to_list() == ["citations_missing", None]


def test_waves_go_by_first_capture_and_can_be_narrowed(tmp_path):
    study = study_of(tmp_path, frame(waves=4, intents=2).reverse())
    assert study.analyze().summary["waves"] == ["w1", "w2", "w3", "w4"]
    assert study.analyze("w2", "w3").cells.select("wave_early", "wave_late", "gap_days").row(0) == (
        "w2",
        "w3",
        7,
    )
    assert "no wave 'w9'" in run("analyze", "--from", "w9", "--study", study.path, code=2).stderr


@pytest.mark.parametrize("limit", ["floor.tables.WAVE_PAIR_LIMIT", "measure.panel.PAIR_LIMIT"])
def test_too_many_pairs_are_refused_with_a_way_out(tmp_path, monkeypatch, limit):
    study = study_of(tmp_path, frame(waves=9, intents=1, replicates=2))
    monkeypatch.setattr(f"driftfloor.analysis.{limit}", 20)
    with pytest.raises(BadInput, match="--from and --to"):
        study.analyze()
    assert study.analyze("w8").cells.height == 1


def test_results_do_not_depend_on_how_the_work_is_cut(tmp_path, monkeypatch):
    def answer(rng, wave, intent, _):
        return None if rng.random() < 0.1 else prose(rng, intent, wave > 2) + " Acme" * int(rng.integers(2))

    study = study_of(tmp_path, frame(answer, waves=3, intents=5, engines="ab"), "[brands.Acme]")
    whole = study.analyze()
    monkeypatch.setattr("driftfloor.analysis.inputs._LOADED_AT_ONCE", 40)
    monkeypatch.setattr("driftfloor.analysis.inputs._MEASURED_AT_ONCE", 20)
    monkeypatch.setattr("driftfloor.analysis.stats.arrays._NUMBERS_AT_ONCE", 20)
    cut = study.analyze()
    assert cut.summary == whole.summary
    for name, table in whole.tables.items():
        assert_frame_equal(cut.tables[name], table, rel_tol=0, abs_tol=1e-12)


def test_real_monthly_answers(tmp_path):
    study = Study(tmp_path)
    study.import_answers(outside("data/prismia_monthly/prismia_monthly.csv.gz"))
    result = study.analyze()
    assert result.summary["records"] == 975
    claude = result.verdicts.filter(engine="claude-opus-4-6")["verdict"]
    assert claude.to_list() == ["no_change_found", "no_change_found", "undecidable"]  # it is absent in June
