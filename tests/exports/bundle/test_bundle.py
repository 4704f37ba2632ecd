import json
import re
import shutil

import numpy as np
import polars as pl
import pytest
from driftfloor.analysis.schemas import FROM_TEXTS
from driftfloor.exports.bundle import write as bundling
from driftfloor.exports.bundle.manifest import checksums
from driftfloor.exports.columns import definitions, manual
from driftfloor.monitor import Study
from driftfloor.queries.errors import BadInput

from tests.exports.studies import SETTINGS, answers, study_of
from tests.support import DATA, ROOT, run

PRIVATE = """
[engines.calm]
url = "https://SECRET.example/?token=SECRET"
remote = "wss://SECRET.example/SECRET"
prompt_box = "#SECRET"
answer = ".reply"
[engines.moved]
preset = "openai-compatible"
base_url = "http://127.0.0.1:9/SECRET"
model = "small"
key_variable = "SECRET"
system = "SECRET"
params = { user = "SECRET" }
[alerts]
findings = "secret"
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    draws = answers().with_columns(detail=pl.lit("SECRET"))
    study = study_of(tmp_path_factory.mktemp("bundle"), draws, SETTINGS + PRIVATE)
    study.preregister()
    study.exclude("asked twice", wave="w1", engine="calm", intent_id="q5", replicate=1)
    return study


@pytest.fixture(scope="module")
def bundles(study):
    return {texts: study.bundle(study.path.with_name(f"out [{texts}]"), texts) for texts in (False, True)}


@pytest.fixture
def copy(bundles, tmp_path):
    return lambda texts=False: shutil.copytree(bundles[texts], tmp_path / "copy")


def test_a_study_of_failures_alone_makes_a_bundle(tmp_path):
    study = study_of(tmp_path, answers().with_columns(answer=None, outcome=pl.lit("error")), "")
    assert differences(study.bundle(tmp_path / "out", texts=True)) == []


def reseal(folder, **more):
    manifest = json.loads((folder / "manifest.json").read_bytes()) | {"sha256": checksums(folder)}
    (folder / "manifest.json").write_text(json.dumps(manifest | more))


def differences(folder):
    return Study(folder).verify().filter(status="differs").select("file", "what").rows()


def edit(path, column, row, value):
    table = pl.read_csv(path, infer_schema=False)
    table[row, column] = value
    table.write_csv(path)


def content(folder):
    """Every file as text, with the compressed ones unpacked."""
    parts = []
    for path in filter(lambda path: path.is_file() and path.suffix != ".npz", folder.rglob("*")):
        is_table = path.suffix == ".parquet"
        parts.append(pl.read_parquet(path, glob=False).write_json() if is_table else path.read_text("utf-8"))
    return "".join(parts)


@pytest.mark.parametrize("texts", [False, True])
def test_a_bundle_verifies_and_says_what_it_could_not_check(bundles, texts):
    findings = Study(bundles[texts]).verify()
    assert findings.filter(status="differs").is_empty()
    files = {f"results/{path.name}" for path in (bundles[texts] / "results").iterdir()}
    assert files | {"preregistration.md"} <= set(findings.filter(status="ok")["file"])
    assert findings.filter(file="inputs")["status"].to_list() == ["ok" if texts else "not_checked"]


def test_its_results_are_the_studys_own(study, bundles):
    result = study.analyze()
    assert result.summary["departures"]
    for name in [*(f"{name}.csv" for name in result.tables), "summary.json"]:
        assert (bundles[True] / "results" / name).read_bytes() == (study.exports / name).read_bytes()
        if name not in ("cell_verdicts.csv", "cell_shifts.csv"):
            assert (bundles[False] / "results" / name).read_bytes() == (study.exports / name).read_bytes()
    cells = pl.read_csv(bundles[False] / "results" / "cell_verdicts.csv", glob=False)
    assert cells["verdict"].to_list() == result.cell_verdicts["verdict"].to_list()
    assert sum(cells.select(FROM_TEXTS).count().row(0)) == 0


def test_texts_go_in_only_on_request_and_secrets_never(study, bundles):
    without, with_texts = content(bundles[False]), content(bundles[True])
    for quoted in ("overtook", "newcomer.example"):
        assert quoted in with_texts and quoted not in without
    for private in ("SECRET", "secret", "127.0.0.1", study.path.parent.name):
        assert private not in without + with_texts


def test_a_models_folder_is_not_published(tmp_path):
    settings = SETTINGS.replace("[analysis]", "[analysis]\nmeaning_model = 'C:\\Users\\SECRET\\mini'")
    settings += "[engines.local]\npreset = 'openai-compatible'\nmodel = '/home/SECRET/tiny.gguf'"
    published = content(study_of(tmp_path, answers(waves=1), settings).bundle(tmp_path / "out"))
    assert "SECRET" not in published and "tiny.gguf" in published


def test_the_same_study_gives_the_same_bundle_in_an_empty_folder(study, bundles, tmp_path):
    run("bundle", ".", "--study", study.path, cwd=tmp_path)
    assert checksums(tmp_path) == checksums(bundles[False])
    assert "could not be checked" in run("verify", cwd=tmp_path).stdout


def test_each_edited_figure_is_named_though_the_checksums_match(copy):
    folder = copy()
    edit(folder / "results/verdicts.csv", "verdict", 3, "no_change_found")
    edit(folder / "results/brands.csv", "mention_rate_low", 0, "0.123")
    edit(folder / "results/cells.csv", "delta_text", 1, "nan")
    edit(folder / "results/cell_verdicts.csv", "typical_after", 0, "a made-up quote")
    summary = json.loads((folder / "results/summary.json").read_bytes())
    summary["null_p_value"] += 1e-4
    summary["delta_ci"][0] -= 0.01
    summary["floor_median"] += 1e-9  # rounding, as on another processor
    del summary["moved"]
    (folder / "results/summary.json").write_text(json.dumps(summary))
    reseal(folder)
    found = json.loads(run("verify", folder, "--json", code=6).stdout)
    assert {row["what"] for row in found if row["status"] == "differs"} == {
        "verdict in row 4 (moved, w3)",
        "mention_rate_low in row 1 (Plannery, calm, w1)",
        "delta_text in row 2 (q0, 1, moved, w1, w3)",
        "typical_after in row 1 (q0, 1, calm, w3)",
        "null_p_value",
        "delta_ci.0",
        "moved",
    }
    assert "published no_change_found; recomputed changed" in run("verify", folder, code=6).stdout


def test_rows_columns_and_files_cannot_come_or_go(copy):
    folder = copy()
    results = folder / "results"
    pl.read_csv(results / "floors.csv", infer_schema=False)[1:].write_csv(results / "floors.csv")
    pl.read_csv(results / "facts.csv").drop("rate").write_csv(results / "facts.csv")
    (results / "mentions.csv").unlink()
    (results / "extra.csv").write_text("a\n1\n")
    (results / "summary.json").write_text("[]")
    prereg = folder / "preregistration.md"
    prereg.write_text(prereg.read_text("utf-8").replace('"alpha": 0.05', '"alpha": 0.1'), "utf-8")
    reseal(folder)
    found = differences(folder)
    edited = ("floors.csv", "facts.csv", "mentions.csv", "extra.csv", "summary.json")
    assert {file for file, _ in found} == {"preregistration.md", *(f"results/{name}" for name in edited)}
    assert ("results/floors.csv", "number of rows") in found


def test_checksums_find_any_edit_and_let_added_files_pass(copy):
    folder = copy()
    for name in ("README.md", "LICENSE", "results/.DS_Store"):
        (folder / name).write_text("other")
    assert differences(folder) == [("README.md", "checksum")]


def test_an_edited_answer_no_longer_fits_its_matrices(copy):
    folder = copy(texts=True)
    draws = pl.read_parquet(folder / "inputs/texts-1.parquet")
    draws[0, "answer"] = "Something else altogether"
    draws.write_parquet(folder / "inputs/texts-1.parquet")
    reseal(folder)
    assert ("inputs", "overlaps/text of q0, 1, calm does not follow from the texts") in differences(folder)


def test_an_edited_matrix_no_longer_gives_the_results(copy):
    path = copy() / "inputs/matrices-1.npz"
    with np.load(path) as stored:
        arrays = dict(stored)
    np.savez(path, **arrays | {"0/overlaps/text": arrays["0/overlaps/text"] + 9})
    reseal(path.parents[1])
    assert "results/cells.csv" in dict(differences(path.parents[1]))


@pytest.mark.parametrize("name", ["matrices-2.npz", "draws.parquet", "settings.json"])
def test_damaged_inputs_are_a_finding_and_no_crash(copy, name):
    path = copy() / "inputs" / name
    path.write_bytes(path.read_bytes()[:200])
    (file, _), (_, what) = differences(path.parents[1])
    assert file == f"inputs/{name}" and "nothing could be recomputed" in what


def test_a_pickle_among_the_matrices_is_refused(copy):
    path = copy() / "inputs/matrices-1.npz"
    np.savez(path, **{"0/overlaps/text": np.array([{}], object)})
    assert "allow_pickle=False" in dict(differences(path.parents[1]))["inputs"]


def test_it_names_the_version_that_it_needs(copy):
    folder = copy()
    versions = json.loads((folder / "manifest.json").read_bytes())["versions"]
    reseal(folder, versions=versions | {"numpy": "1.0"})
    assert "numpy 1.0" in Study(folder).verify().filter(status="not_checked")["published"].str.join().item()
    reseal(folder, versions=versions | {"method": 99, "driftfloor": "9.1"})
    with pytest.raises(BadInput, match=r"needs driftfloor 9\.1"):
        Study(folder).verify()


def test_what_is_no_bundle_is_refused(tmp_path):
    with pytest.raises(BadInput, match="neither a bundle nor a study"):
        Study(tmp_path).verify()
    (tmp_path / "manifest.json").write_text("[]")
    with pytest.raises(BadInput, match="damaged"):
        Study(tmp_path).verify()
    with pytest.raises(BadInput, match="nothing to bundle"):
        Study.init(tmp_path / "new").bundle(tmp_path / "out")


def test_nothing_is_overwritten_or_half_written(study, tmp_path, monkeypatch):
    (tmp_path / "mine.txt").write_text("keep")
    for out in (tmp_path, tmp_path / "mine.txt"):
        with pytest.raises(BadInput, match="already holds"):
            study.bundle(out)
    monkeypatch.setattr(bundling, "checksums", lambda folder: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        study.bundle(tmp_path / "out")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("mine.txt", "keep")]


def test_the_worked_example_with_its_gaps_and_edits_verifies(tmp_path):
    study = Study(tmp_path / "study")
    study.import_answers(DATA / "worked_example" / "answers.csv")
    folder = study.bundle(tmp_path / "out")
    assert differences(folder) == []
    assert json.loads((folder / "results/summary.json").read_bytes()) == study.analyze().summary


def test_every_exported_column_is_defined(bundles):
    def undefined(names, *definitions):
        patterns = ", ".join(key for each in definitions for key in each).replace(", ", "|")
        patterns = patterns.replace("<channel>", "(text|sources|domains|brands|meaning)")
        return [name for name in names if not re.fullmatch(patterns.replace("±", "(_low|_high)?"), name)]

    defined = definitions()
    for path in bundles[True].rglob("*.csv"):
        table = defined["tables"][path.stem]
        columns = defined["tables"][table.get("like", path.stem)]["columns"]
        assert undefined(pl.read_csv(path, n_rows=0, glob=False).columns, defined["common"], columns) == []
    assert (
        undefined(json.loads((bundles[True] / "results/summary.json").read_bytes()), defined["summary"]) == []
    )


def test_the_manual_and_the_bundles_readme_hold_the_current_definitions(bundles):
    page = (ROOT / "docs" / "columns.md").read_text("utf-8")
    assert page == manual("columns.md"), "run: python -m driftfloor.exports.columns"
    assert (bundles[False] / "README.md").read_text("utf-8").endswith(page.partition("-->\n")[2])
