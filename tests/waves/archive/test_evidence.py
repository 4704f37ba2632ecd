import gzip
from datetime import UTC, datetime

import polars as pl
from driftfloor.waves.archive import evidence
from driftfloor.waves.archive.database import Archive
from driftfloor.waves.archive.evidence import EvidenceKind


def day(number):
    return datetime(2026, 1, number, tzinfo=UTC)


def draws(folder, *shots):
    rows = [
        {
            "captured_at": day(number),
            "evidence_sha256": evidence.save(
                folder, EvidenceKind.PAGE_OR_REPLY, f"<p>{number}</p>".encode() * 1000
            ),
            "screenshot_sha256": evidence.save(folder, EvidenceKind.SCREENSHOT, shot),
        }
        for number, shot in enumerate(shots, 1)
    ]
    return pl.DataFrame(rows)


def test_equal_content_is_stored_once_and_compressed(tmp_path):
    draws(tmp_path, b"same", b"same")
    assert len(list(tmp_path.rglob("*.webp"))) == 1
    assert [file.stat().st_size < 200 for file in tmp_path.rglob("*.gz")] == [True, True]


def test_absent_and_altered_files_are_found(tmp_path):
    stored = draws(tmp_path, b"1", b"2", b"3")
    assert evidence.check(tmp_path, stored).is_empty()
    pages, shots = stored["evidence_sha256"], stored["screenshot_sha256"]
    evidence.path_of(tmp_path, EvidenceKind.PAGE_OR_REPLY, pages[0]).write_bytes(gzip.compress(b"forged"))
    evidence.path_of(tmp_path, EvidenceKind.PAGE_OR_REPLY, pages[1]).write_bytes(b"\x1f\x8b broken")
    evidence.path_of(tmp_path, EvidenceKind.SCREENSHOT, shots[2]).unlink()
    assert set(evidence.check(tmp_path, stored).iter_rows()) == {
        ("evidence", pages[0], "altered"),
        ("evidence", pages[1], "altered"),
        ("screenshot", shots[2], "absent"),
    }


def test_old_screenshots_expire_unless_a_newer_draw_shares_them(tmp_path):
    stored = draws(tmp_path, b"old", b"shared", b"new", b"shared")
    Archive(tmp_path).add_draws(stored)
    evidence.expire_screenshots(tmp_path, day(3))
    assert {file.read_bytes() for file in tmp_path.rglob("*.webp")} == {b"shared", b"new"}
    assert evidence.check(tmp_path, stored).is_empty()
    evidence.path_of(tmp_path, EvidenceKind.SCREENSHOT, stored["screenshot_sha256"][2]).unlink()
    assert evidence.check(tmp_path, stored)["problem"].to_list() == ["absent"]
