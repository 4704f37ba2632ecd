from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from driftfloor.monitor import Study
from driftfloor.queries.draws import DRAW
from driftfloor.queries.errors import BadInput
from driftfloor.waves.archive import evidence

from tests.exports.studies import SETTINGS, answers, study_of
from tests.support import run


@pytest.fixture
def study(tmp_path):
    """Three captured draws, each with a page and a screenshot. The third is set aside."""
    study = Study.init(tmp_path / "study")
    draw = {"wave": "w", "intent_id": "q", "phrasing_id": "1", "question": "Which?", "engine": "e"}
    draw |= {"outcome": "answered", "citations": [], "attempt": 1, "reading": 1}
    rows = [
        draw
        | {
            "replicate": number,
            "sitting": str(number),
            "captured_at": datetime(2026, 3, number, tzinfo=UTC),
            "answer": f"Answer number {number}",
        }
        | {
            f"{kind}_sha256": evidence.save(study.path, kind, f"{kind} {number}".encode())
            for kind in evidence.EvidenceKind
        }
        for number in (1, 2, 3)
    ]
    study.folder.archive.add_draws(pl.DataFrame(rows, DRAW))
    study.exclude("another client's", replicate=3)
    return study


def first_page(study, folder):
    return evidence.path_of(folder, evidence.EvidenceKind.PAGE_OR_REPLY, study.draws()["evidence_sha256"][0])


def test_a_studys_evidence_is_checked_against_its_hashes(study, tmp_path):
    assert study.verify().select("status", "file").rows() == [("ok", "evidence")]
    page = first_page(study, study.path)
    page.write_bytes(b"other")
    assert f"{page.name}: is altered" in run("verify", "--study", study.path, code=6).stdout
    with pytest.raises(BadInput, match="absent or altered"):
        study.bundle(tmp_path / "out", evidence=True)


def test_evidence_goes_in_on_request_and_only_for_published_draws(study, tmp_path):
    plain = study.bundle(tmp_path / "plain")
    assert not (plain / "evidence").exists()
    hashes = pl.read_csv(plain / "evidence_hashes.csv")["evidence_sha256"]
    assert hashes.to_list() == study.draws()["evidence_sha256"][:2].to_list()

    evidence.expire_screenshots(study.path, datetime(2026, 3, 1, 12, tzinfo=UTC))
    full = study.bundle(tmp_path / "full", evidence=True)
    assert sorted(path.suffix for path in full.glob("evidence/*/*")) == [".gz", ".gz", ".webp"]
    findings = Study(full).verify()
    assert findings.filter(status="differs").is_empty()
    assert {"evidence", "inputs"} <= set(findings.filter(status="ok")["file"])
    first_page(study, full).write_bytes(b"other")
    assert set(Study(full).verify().filter(status="differs")["what"]) == {"checksum", "is altered"}


def test_an_edited_preregistration_is_not_bundled(study, tmp_path):
    path = study.preregister()
    path.write_text(path.read_text("utf-8") + "A later thought.", "utf-8")
    with pytest.raises(BadInput, match="was edited"):
        study.bundle(tmp_path / "out")


def test_embeddings_are_taken_as_stored_and_need_no_model(tmp_path, monkeypatch):
    def embed(texts):
        angles = texts.str.len_chars().to_numpy()
        return np.column_stack([np.sin(angles), np.cos(angles)]).astype(np.float32)

    monkeypatch.setattr("driftfloor.monitor.operations.analysing.inputs.Meaning", lambda *_: embed)
    settings = SETTINGS.replace("[analysis]", "[analysis]\nchannels = ['text', 'meaning']")
    folder = study_of(tmp_path, answers(waves=2), settings).bundle(tmp_path / "out", True)
    findings = Study(folder).verify()
    assert pl.read_csv(folder / "results/verdicts.csv")["effect_meaning"].count() == 2
    assert findings.filter(status="differs").is_empty()
    assert "embeddings are taken as stored" in findings.filter(status="not_checked")["what"].str.join().item()
