"""Scores that were made elsewhere."""

import polars as pl
import pytest
from driftfloor.exports.digest.study import Digest
from driftfloor.exports.text.result import result_lines
from driftfloor.monitor import Study
from driftfloor.queries.errors import BadInput

from tests.support import outside, run

CATEGORIES = "persona,engine,target,category\n" + "".join(
    f"{persona},{engine},{target},{given[n]}\n"
    for persona, target, given in zip("pqrstu", "aaabbb", ["aa", "aa", "ab", "bb", "bb", "aa"], strict=True)
    for n, engine in enumerate(["one", "two"])
)


@pytest.fixture
def importing(tmp_path):
    study = Study(tmp_path / "study")

    def add(text, name="scores.csv", **options):
        (tmp_path / name).write_text(text, "utf-8")
        return study.import_scores(tmp_path / name, **options)["added"].item()

    return study, add


def test_the_published_kappas_of_the_persona_panel(tmp_path):
    file = outside("data/persona_panel/categories.csv")
    run("import", "--scores", file, "--study", tmp_path)
    assert "7 of 7 engines make marek dismissive_avoidant" in run("analyze", "--study", tmp_path).stdout
    agreement = pl.read_csv(tmp_path / "exports" / "agreement.csv")
    kappas = dict(agreement.select("engine", pl.col("kappa").round(4)).rows())
    engines = [*pl.read_csv(file)["engine"].unique(maintain_order=True), "panel"]
    assert [kappas[name] for name in engines] == [
        0.6912,
        0.7781,
        0.9556,
        0.8225,
        0.8225,
        0.8222,
        0.7778,
        0.8527,
    ]
    assert agreement.filter(engine="panel")["matches"].item() == 21
    misses = pl.read_csv(tmp_path / "exports" / "shared_misses.csv")
    assert misses.filter(matches=0)["persona"].to_list() == ["marek"]


def test_kappas_by_hand(importing):
    study, add = importing
    add(CATEGORIES)
    tables = study.analyze().tables
    # one: (5/6 - 1/2) / (1/2); two: (4/6 - 1/2) / (1/2); panel: (5/6 - 74/144) / (70/144)
    assert tables["agreement"]["kappa"].to_list() == pytest.approx([2 / 3, 1 / 3, 46 / 70])
    assert tables["agreement"].select("engine", "matches").row(-1) == ("panel", 4)
    assert tables["shared_misses"].select("persona", "target", "category").rows() == [("u", "b", "a")]
    add("wave,persona,engine,category\nlater,p,one,b\nlater,q,one,a\n", "later.csv")
    result = study.analyze()
    assert "    Category flips: 1." in result_lines(Digest.of(result))
    flips = result.tables["category_flips"]
    assert flips.select("persona", "against", "category_after", "explained_by_level").rows() == [
        ("p", "imported", "b", None)
    ]


def test_an_import_adds_nothing_twice_and_can_be_set_aside(importing):
    study, add = importing
    assert add(CATEGORIES, dry_run=True) == 12 and not study.path.exists()
    assert [add(CATEGORIES), add(CATEGORIES), add(CATEGORIES.replace(",", ";"), "again.csv")] == [12, 0, 0]
    mended = CATEGORIES.replace("u,one,b,a", "u,one,b,b")
    with pytest.raises(BadInput, match=r"line 12: u on one .* is already stored"):
        add(mended, "mended.csv")
    study.exclude("a typing error", source="scores.csv")
    assert study.analyze().tables["agreement"].is_empty()
    assert [add(CATEGORIES), add(mended, "mended.csv")] == [0, 12]
    assert study.analyze().tables["agreement"]["kappa"][0] == 1
    study.exclude("not ours", engine="two")
    assert study.analyze().tables["agreement"]["engine"].to_list() == ["one"]
    study.undo_exclusion(2)
    assert study.analyze().tables["agreement"].height == 3


def test_scale_scores_get_levels_norms_and_split_flags(importing):
    study, add = importing
    values = {"spring": [4.6, 4.7, 4.8, 4.5, 4.9], "autumn": [1.6, 1.7, 3.4, 1.8, 3.5]}
    rows = [
        f"m;{wave};{n};worry;{x}".replace(".", ",") for wave in values for n, x in enumerate(values[wave])
    ]
    add("\n".join(["Model;Wave;Run;Scale;Score", *rows]))
    with (study.path / "study.toml").open("a") as file:
        file.write(
            '[batteries.imported]\nnorms.worry = { mean = 3, sd = 2 }\ncategories.high = "worry >= 3"\n'
        )
    tables = study.analyze().tables
    level = tables["levels"].row(-1, named=True)
    assert (level["wave"], level["verdict"]) == ("autumn", "changed")
    assert (level["p_value"], level["change"], level["norm_z"]) == pytest.approx(
        (1 / 126, -2.3, -0.3), abs=1e-6
    )
    assert tables["scale_flags"].select("wave", "flag").rows() == [("autumn", "split")]
    assert tables["categories"]["category"].to_list() == ["high", "other"]


def test_imported_scores_alone_make_a_bundle(importing, tmp_path):
    study, add = importing
    add(CATEGORIES)
    findings = Study(study.bundle(tmp_path / "out")).verify()
    assert "differs" not in findings["status"]
    assert findings.filter(file="results/agreement.csv").select("status", "what").row(0) == ("ok", "3 rows")


def test_names_stay_text(importing):
    study, add = importing
    add(CATEGORIES.replace("one", "=1+1").replace("\nu,", "\n<img src=x>,"))
    page = study.report().read_text("utf-8")
    assert "&lt;img src=x&gt;" in page and "<img src=x" not in page
    assert ",'=1+1," in (study.exports / "agreement.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("engine,wave\na,w1", "no table of scores"),
        ("engine,scale,score\na,s,high", "line 2: the score is 'high'"),
        ("engine,scale,score\na,s,inf", "line 2: the score is 'inf'"),
        ("engine,run,scale,score\na,1.5,s,1", "line 2: the replicate is '1.5'"),
        ("engine,run,scale,score\na,1,s,1\nTotal,1,,", "line 3: this row has no scale"),
        ("battery,engine,scale,score\nx,a,s,1\nX,a,t,1", "'X' is also spelt 'x'"),
        ('engine,scale,score\na,s,"1,234"', "line 2: the score is '1,234'"),
        ("engine,scale,score\na,s,1\na,s,2", "line 3: .* replicate 1, s, stands twice"),
        ("engine,scale,score\na,s,1\n,t,2", "line 3: the engine is empty"),
        ("engine,persona,category,target\na,p,Calm,calm", "'calm' is also spelt 'Calm'"),
        ("engine,score\na,1", "no scale or item_id"),
        ("engine,scale,score\npanel,s,1", "Rename this engine"),
        ("engine,item_id,response\na,q1,3", "0 batteries have an item 'q1'"),
        ("engine,persona,category,target\na,p,x,x\nb,p,x,y", "line 3: p has the target y here and x"),
    ],
)
def test_a_bad_file_is_refused_and_starts_no_study(importing, text, message):
    study, add = importing
    with pytest.raises(BadInput, match=message):
        add(text)
    assert not study.path.exists()


def test_a_scale_that_lacks_an_item_has_no_score(importing):
    study, add = importing
    Study.init(study.path, battery=True)
    add("respondent,item,response\npeople,q1,6\npeople,q3,1\npeople,q5,4\n")
    assert study.analyze().tables["scale_scores"].is_empty()
    with pytest.raises(BadInput, match="q7 cannot be answered with '9'"):
        add("respondent,item,response\npeople,q7,9\n")
    add("respondent,item,response\npeople,q7,3\n")
    assert study.analyze().tables["scale_scores"]["score"].to_list() == [(6 + 7 + 4 + 5) / 4]


def test_numbers_and_blanks_as_other_programs_write_them(importing):
    study, add = importing
    rows = ["NA;1E+00;NA;4,125", "Baseline;２;NA;３,５", ";3.0;NA;NA", ";4;NA;NaN"]
    add("\n".join(["engine;persona;run;scale;score", *(f"m;{row}" for row in rows)]))
    scores = study.analyze().tables["scale_scores"].select("condition", "replicate", "scale", "score")
    assert scores.rows() == [("baseline", 1, "NA", 4.125), ("baseline", 2, "NA", 3.5)]


def test_a_later_file_keeps_to_the_stored_spellings(importing):
    _, add = importing
    add("engine,wave,scale,score\nm,w1,worry,1")
    with pytest.raises(BadInput, match="line 2: 'Worry' is also spelt 'worry'"):
        add("engine,wave,scale,score\nm,w2,Worry,1")


def test_an_item_counts_once_and_by_its_raw_response(importing):
    study, add = importing
    Study.init(study.path, battery=True)
    add("respondent,item,scale,response,score\npeople,q3,worry,1,7\n")
    assert add("respondent,item,response\npeople,q3,1.0\n") == 0
    assert study.analyze().tables["item_scores"].select("response", "score").rows() == [("1", 7)]


def test_waves_keep_their_order_whatever_their_rows_hold(importing):
    study, add = importing
    Study.init(study.path, battery=True)
    add("wave,engine,item,response\n" + "".join(f"spring,m,q{n},4\n" for n in (1, 3, 5, 7)))
    add("battery,wave,engine,scale,score\noutlook,autumn,m,worry,5")
    result = study.analyze()
    assert result.tables["levels"]["wave"].to_list() == ["spring", "autumn"]
    assert any(line.startswith("Battery outlook, wave autumn") for line in result_lines(Digest.of(result)))


def test_a_mean_on_a_threshold_is_no_flip(importing):
    study, add = importing
    add("engine,wave,persona,scale,score\nm,w1,p,worry,3.6\nm,w2,p,worry,5")
    with (study.path / "study.toml").open("a") as file:
        file.write('[batteries.imported]\ncategories.high = "worry >= 3.6"\n')
    tables = study.analyze().tables
    assert tables["categories"]["category"].to_list() == ["high", "high"]
    assert tables["category_flips"].is_empty()


@pytest.mark.parametrize("line", ['categories.high = "wory >= 3"', "norms.wory = { mean = 3, sd = 1 }"])
def test_a_misspelt_scale_of_imported_scores_is_named(importing, line):
    study, add = importing
    add("engine,wave,persona,scale,score\nm,w1,p,worry,3.6")
    with (study.path / "study.toml").open("a") as file:
        file.write(f"[batteries.imported]\n{line}\n")
    with pytest.raises(BadInput, match=r"'wory'.*one of: worry"):
        study.analyze()


def test_a_large_sample_of_people_gets_its_level(importing):
    study, add = importing
    add("respondent,run,scale,score\n" + "".join(f"people,{n},worry,{n % 2}\n" for n in range(32_000)))
    assert study.analyze().tables["levels"].select("runs", "mean").rows() == [(32_000, 0.5)]
