"""Citations that vanish or thin out on a page are no finding, then or on recovery, until a person says so."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from driftfloor.exports.digest.study import Digest
from driftfloor.exports.text.comparison import comparison_lines
from driftfloor.exports.text.result import result_lines
from driftfloor.monitor import BadInput, Study
from driftfloor.waves.citation_doubts import citation_doubts

from tests.answers import prose, verdicts
from tests.support import run


def captured(folder, links, waves=5, *, intents=8, voice=lambda wave: 0, browser=lambda wave: "headless"):
    """`links(rng, wave, intent)` is the number of an answer's citations."""
    rng, start = np.random.default_rng(0), datetime(2026, 1, 5, tzinfo=UTC)

    def text(wave, intent, replicate):  # the same in each wave, so that chance raises no alarm
        return prose(np.random.default_rng([intent, replicate]), intent, voice(wave))

    draws = [
        {"wave": f"w{wave}", "intent_id": f"q{intent}", "phrasing_id": "1", "question": f"Question {intent}?"}
        | {"engine": "p", "replicate": replicate, "sitting": str(replicate), "outcome": "answered"}
        | {"captured_at": start + timedelta(weeks=wave, hours=replicate), "browser": browser(wave)}
        | {"answer": text(wave, intent, replicate), "setup": "s", "attempt": 1, "reading": 1}
        | {"citations": [f"https://{n}.example/{intent}" for n in range(links(rng, wave, intent))]}
        for wave in range(1, waves + 1)
        for intent in range(intents)
        for replicate in range(1, 6)
    ]
    (folder / "study.toml").write_text("[analysis]\npermutations = 200\nresamples = 100")
    study = Study(folder)
    study.folder.archive.add_draws(pl.DataFrame(draws, infer_schema_length=None))
    return study


def held(study):
    with study.folder.archive.read() as reader:
        return [doubt.wave for doubt in citation_doubts(reader)]


@pytest.mark.parametrize("shown", [0, 1, 2])
def test_a_redesign_is_no_finding_at_once_or_on_recovery(tmp_path, shown):
    study = captured(tmp_path, lambda _, wave, __: shown if wave in (3, 4) else 3)
    assert held(study) == ["w3", "w4"]
    assert "changed" not in verdicts(study)
    assert study.result().coverage["citations_unread"].to_list() == [0, 0, 40, 40, 0]
    assert study.compare("w2", "w3").verdicts["verdict"].item() != "changed"
    assert study.draws().filter(wave="w3")["citations"].list.len().unique().to_list() == [shown]


def test_a_real_change_in_the_same_wave_is_still_found(tmp_path):
    study = captured(tmp_path, lambda _, wave, __: 1 if wave == 3 else 3, 3, voice=lambda wave: wave // 3)
    assert (held(study), verdicts(study)[-1]) == (["w3"], "changed")


def test_one_command_makes_it_a_finding_and_can_be_undone(tmp_path):
    study = captured(tmp_path, lambda _, wave, __: 1 if wave in (2, 5, 6) else 3, 6)
    assert study.status().held_citations.row(-1) == ("w6", "p", 3, 1)
    assert "changed" not in verdicts(study)
    assert "w5, w6 count" in run("confirm", "p", "--study", tmp_path).stdout
    assert held(study) == ["w2"]
    assert "changed" in study.result().verdicts["verdict"][3:]
    assert study.confirm("p", undo=True) == ["w5", "w6"]
    assert held(study) == ["w2", "w5", "w6"]
    for wrong in (lambda: study.confirm("other"), lambda: study.confirm("p", undo=True)):
        with pytest.raises(BadInput):
            wrong()


@pytest.mark.parametrize("mean", [0.2, 1, 6])
def test_chance_and_a_few_questions_raise_no_doubt(tmp_path, mean):
    def links(rng, wave, intent):
        return 0 if wave > 30 and intent < 2 else rng.poisson(mean * (1 + intent % 3))

    assert held(captured(tmp_path, links, 32, intents=20)) == []


def test_an_api_that_cites_less_is_believed(tmp_path):
    study = captured(tmp_path, lambda _, wave, __: [3, 1, 0][wave - 1], 3, browser=lambda wave: None)
    assert held(study) == ["w3"]


def test_a_switch_of_browser_is_named_beside_a_change(tmp_path):
    kinds = {3: "windowed"}
    study = captured(
        tmp_path,
        lambda *_: 0,
        3,
        voice=lambda wave: wave // 3,
        browser=lambda wave: kinds.get(wave, "headless"),
    )
    note = "The browser went from headless to windowed"
    assert note in "".join(result_lines(Digest.of(study.result())))
    assert note in "".join(comparison_lines(study.compare("w2", "w3")))
    assert note in study.report().read_text("utf-8")
    assert note not in "".join(result_lines(Digest.of(study.analyze(last="w2"))))
