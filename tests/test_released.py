"""What the first release stored opens whole in this one. These tests stay for good."""

import json
import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest
from driftfloor.monitor import Study
from driftfloor.queries.settings.study import Settings
from driftfloor.waves.running.engines import resolve, setups
from polars.testing import assert_frame_equal

from tests.support import DATA, run
from tests.waves.servers import Clocked


def unpacked(name, folder):
    with zipfile.ZipFile(DATA / "released" / f"{name}.zip") as packed:
        packed.extractall(folder / name)
    return folder / name


@pytest.fixture
def study(tmp_path):
    return Study(unpacked("study", tmp_path))


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return unpacked("expected", tmp_path_factory.mktemp("released"))


def assert_holds(table, released):
    """A later release may add columns, and must keep the released ones as they were."""
    assert_frame_equal(table.select(released.columns), released, check_dtypes=False, abs_tol=1e-6)


# What the method decides. All other figures stay as they were released.
OF_THE_METHOD = {"verdicts.csv", "cell_verdicts.csv"}
DECIDED = ["verdict", "p_value", "rate_before", "rate_after", "change", "change_low", "change_high"]
REDEFINED = {"brands.csv": DECIDED, "facts.csv": DECIDED, "coverage.csv": ["coverage"]}


def assert_same_tables(study, expected):
    study.analyze()
    for file in sorted((expected / "exports").glob("*.csv")):
        ours, released = (
            pl.read_csv(each, infer_schema_length=None) for each in (study.exports / file.name, file)
        )
        assert set(ours.columns) >= set(released.columns)
        if file.name not in OF_THE_METHOD:
            assert_holds(ours, released.drop(REDEFINED.get(file.name, [])))


@pytest.mark.parametrize("written_to", [False, True])
def test_the_study_exports_the_same_draws_and_tables(study, expected, tmp_path, written_to):
    if written_to:  # which takes in the pending batches, and brings the archive up to date
        study.reparse()
        assert not list((study.path / "pending").iterdir())
    study.export(tmp_path / "draws.parquet")
    assert_holds(pl.read_parquet(tmp_path / "draws.parquet"), pl.read_parquet(expected / "draws.parquet"))
    assert_same_tables(study, expected)
    assert study.verify().filter(status="differs").is_empty()


def test_its_status_and_preregistration_stand(study, expected):
    status = json.loads(run("status", "--json", "--study", study.path).stdout)
    released = json.loads((expected / "status.json").read_bytes())
    for name in ("waves", "failures", "imports", "exclusions"):
        assert_holds(pl.DataFrame(status[name]), pl.DataFrame(released[name]))
    assert status["preregistered"] == released["preregistered"]
    of_upgrades = [each for each in status["departures"] if each not in released["departures"]]
    assert set(released["departures"]) <= set(status["departures"])
    assert of_upgrades and all(each.endswith("in an upgrade of driftfloor") for each in of_upgrades)


def test_its_open_wave_resumes(study):
    before = study.draws()
    resumed = Clocked(study.path)
    resumed.time = datetime(2026, 4, 6, 10, tzinfo=UTC)
    result = resumed.wave(progress=False)
    assert (result.name, result.state) == ("third", "complete")
    after = study.draws()
    assert_frame_equal(after.head(before.height), before)
    assert (
        after.slice(before.height).select("wave", "engine", "outcome").rows()
        == [("third", "page", "answered")] * 3
    )
    assert after.filter(engine="page")["setup"].n_unique() == 1


@pytest.mark.parametrize("name", ["draws.csv", "draws.parquet"])
def test_its_export_is_imported_again_with_its_batteries(study, expected, name):
    study.path.joinpath("archive.duckdb").unlink()
    for batch in (study.path / "pending").iterdir():
        batch.unlink()
    study.import_answers(expected / name)
    assert_holds(study.analyze().cells.select("intent_id", "engine", "noise_sim_text"), _cells(expected))
    assert (
        study.analyze().tables["item_scores"].height
        == pl.read_csv(expected / "exports/item_scores.csv").height
    )


def _cells(expected):
    return pl.read_csv(expected / "exports/cells.csv").select("intent_id", "engine", "noise_sim_text")


@pytest.mark.parametrize("name", ["bundle", "bundle-without-texts"])
def test_its_bundle_verifies(tmp_path, name):
    findings = Study(unpacked(name, tmp_path)).verify()
    assert findings.filter(status="differs").is_empty()
    statuses = dict(findings.select("file", "status").rows())
    assert [statuses[f"results/{name}.csv"] for name in ("cells", "wave_pairs", "floors")] == ["ok"] * 3
    assert statuses["results/verdicts.csv"] == "not_checked"


def test_an_upgrade_alone_gives_no_engine_a_new_setup(expected):
    """A new hash would start each of the engine's questions anew."""
    released = json.loads((expected / "setups.json").read_bytes())
    settings = Settings.model_validate({"engines": {name: each["engine"] for name, each in released.items()}})
    changed = [name for name, setup in setups(settings).items() if setup != released[name]["setup"]]
    # The one exception: the first release's request let Perplexity answer without searching.
    assert changed == ["perplexity-api"]
    earlier = resolve(settings)["perplexity-api"].as_first_released()
    assert earlier.setup == released["perplexity-api"]["setup"]


def test_an_edit_of_its_bundles_floors_is_found(tmp_path):
    bundle = unpacked("bundle", tmp_path)
    floors = pl.read_csv(bundle / "results/floors.csv")
    floors.with_columns(pl.col("noise_sim_text") / 2).write_csv(bundle / "results/floors.csv")
    wrong = Study(bundle).verify().filter(status="differs", file="results/floors.csv")["what"]
    assert "checksum" in wrong and wrong.str.starts_with("noise_sim_text").any()
