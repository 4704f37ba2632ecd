"""A stock reply is a matter of health everywhere, until a person says that it is an answer."""

import shutil
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from driftfloor.exports.digest.study import Digest
from driftfloor.exports.report import page as report
from driftfloor.monitor import BadInput, Study
from driftfloor.waves.archive.records import Alert, Audience

from tests.answers import frame, prose, study_of, verdicts
from tests.support import outside, run
from tests.waves.servers import Clocked, Server, chat, records, write_study

QUICK = "[analysis]\npermutations = 200\nresamples = 100\n"
NOTICE = "Przekroczono <b>limit</b> zapytań, wróć za {} minut."


def troubled(folder, shares, *, changes_in=9, as_errors=False):
    """`shares` are those of the notice, wave by wave."""

    def answer(rng, wave, intent, _):
        if rng.random() < shares[wave - 1]:
            return {
                "answer": NOTICE.format(rng.integers(60)),
                "outcome": "error" if as_errors else "answered",
            }
        return {"answer": prose(rng, intent, int(wave >= changes_in)), "outcome": "answered"}

    return study_of(folder, frame(answer, waves=len(shares)), QUICK)


@pytest.mark.parametrize("shares", [(0, 0, 0.1, 0), (0, 0.9, 0), (1, 0, 0.4)])
def test_no_finding_then_or_on_recovery(tmp_path, shares):
    study = troubled(tmp_path, shares)
    result, planted = study.analyze(), study.draws()["answer"].str.contains("limit").sum()
    assert not {"changed", "drifting"} & set(result.verdicts["verdict"])
    assert result.verdicts.equals(troubled(tmp_path / "errors", shares, as_errors=True).analyze().verdicts)
    assert result.exclusions["reason"].to_list() == ["stock_reply"] * planted
    assert result.coverage["observed"].sum() == 40 * len(shares) - planted
    status = study.status()
    assert status.waves["failed"].sum() == status.failures["draws"].sum() == planted


def test_a_real_change_in_the_same_wave_is_found(tmp_path):
    assert verdicts(troubled(tmp_path, (0, 0, 0.3), changes_in=3))[-1] == "changed"


def test_a_settlement_holds_for_later_variants_and_can_be_changed(tmp_path):
    study = troubled(tmp_path, (0, 0, 1))
    study.preregister(underpowered=True)
    (reply_id,) = study.stock_replies()["id"]
    assert verdicts(study)[-1] == "undecidable"
    run("stock", reply_id, "--as", "answer", "--study", study.path)
    assert study.result().changed
    assert any(reply_id in departure for departure in study.result().summary["departures"])

    later = frame(lambda rng, _, n, __: prose(rng, n) if n else NOTICE.format("kilka"), waves=4, replicates=1)
    later.filter(wave="w4").write_csv(tmp_path / "later.csv")
    assert not study.import_answers(tmp_path / "later.csv").stock_replies
    study.settle(reply_id, "failure")
    assert study.stock_replies().select("id", "settled", "draws").rows() == [(reply_id, "failure", 41)]
    assert study.result().exclusions.height == 41
    study.settle(reply_id, "unsettled")
    assert study.stock_replies().select("id", "settled").rows() == [(reply_id, None)]
    with pytest.raises(BadInput, match=reply_id):
        study.settle("nonesuch", "answer")
    with pytest.raises(BadInput, match="failure, answer"):
        study.settle(reply_id, "refusal")


def test_it_is_quoted_as_text_and_bundles_keep_it_to_themselves(tmp_path):
    study = troubled(tmp_path, (0, 0.4))
    study.preregister(underpowered=True)
    assert "Przekroczono <b>" in run("analyze", "--study", study.path).stdout
    assert "Przekroczono &lt;b&gt;" in study.report().read_text("utf-8")
    study.settle(study.stock_replies()["id"].item(), "failure")
    for texts in (False, True):
        bundle = study.bundle(tmp_path / str(texts), texts=texts)
        assert "differs" not in Study(bundle).verify()["status"].to_list()
        files = [file for file in bundle.rglob("*.*") if file.is_file()]
        contents = [
            pl.read_parquet(file).write_json().encode() if file.suffix == ".parquet" else file.read_bytes()
            for file in files
        ]
        assert any(b"Przekroczono" in content for content in contents) == texts
        assert "stock_reply" in (bundle / "results/exclusions.csv").read_text("utf-8")


def test_neither_side_of_a_gate_counts_it(tmp_path):
    baseline = troubled(tmp_path / "accepted", (0, 0.4))
    baseline.export(tmp_path / "baseline.csv")
    sound = study_of(tmp_path / "sound", frame(waves=1, seed=3), QUICK)
    assert sound.compare(baseline=tmp_path / "baseline.csv").verdicts["verdict"].item() == "no_change_found"
    # Only the baseline shows that so short a text is no answer.
    broken = study_of(tmp_path / "broken", frame(lambda *_: "Virhe!", waves=1), QUICK)
    assert broken.compare(baseline=tmp_path / "baseline.csv").verdicts["verdict"].item() == "undecidable"
    assert baseline.compare("w1", "w2").verdicts["verdict"].item() == "no_change_found"


def test_a_trackers_error_text(tmp_path):
    shutil.copy(outside("cases/error-text-as-answers/study.toml"), tmp_path)
    answers = outside("cases/error-text-as-answers/answers.csv")
    assert "API key not configured" in run("import", answers, "--wave-by", "week", "--study", tmp_path).stdout
    result = Study(tmp_path).analyze()
    assert (result.exclusions.height, result.mentions.height) == (42, 0)
    assert Study(tmp_path).draws()["citations"].list.len().sum() == 0
    assert Digest.of(result).health.grade != "healthy"


def test_the_scheduler_tells_of_health_and_then_of_the_settled_refusal(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "report_files", lambda *_, **__: {})
    rng, refusal, refuses = np.random.default_rng(0), "Ezzel sajnos nem segíthetek.", []

    def alerts(audience):
        return [alert.text for alert in records(study, Alert) if alert.audience is audience]

    with Server(lambda _: chat(refusal if refuses else prose(rng, 0))) as server:
        calendar = '[schedule]\ncron = "0 9 * * 1"\ntimezone = "UTC"\nwindow_hours = 0\n'
        study = write_study(tmp_path, server.api() + calendar, 4, 5, Clocked)
        for day, hour in ((5, 8), (5, 9), (12, 9), (19, 9)):
            refuses += [True] * (day == 19)
            study.time = datetime(2026, 1, day, hour, tzinfo=UTC)
            study.schedule(once=True, progress=False)
    assert alerts(Audience.FINDINGS) == []
    assert sum(refusal in text for text in alerts(Audience.HEALTH)) == 1
    assert refusal in run("wave", "--name", "2026-01-19", "--study", tmp_path, code=3).stderr
    study.settle(study.stock_replies()["id"].item(), "answer")
    for _ in range(2):
        study.schedule(once=True, progress=False)
    assert ["changed" in text for text in alerts(Audience.FINDINGS)] == [True]
