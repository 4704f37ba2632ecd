"""Which answers are held as stock replies, and which are left alone."""

import numpy as np
import polars as pl
import pytest
from driftfloor.monitor import Study
from driftfloor.waves.archive.database import Archive
from driftfloor.waves.stock.finding import find_stock_replies

from tests.answers import prose
from tests.support import DATA, outside
from tests.waves.stock.notices import NOTICES, filled

BUSY, REFUSAL = NOTICES["Thai"], "Dabei kann ich dir leider nicht behilflich sein."


def question(intent):
    return f"Which {['kettle', 'ladder', 'tent', 'bicycle', 'piano'][intent % 5]} suits case {intent} best?"


def held(folder, answer, *, waves=3, intents=8, replicates=5, brands=(), ask=question):
    """The draws, with whether each is `held`. `answer(rng, wave, intent)` gives None for an ordinary one."""
    rng, rows = np.random.default_rng(1), []
    for wave, intent, replicate in np.ndindex(waves, intents, replicates):
        given = answer(rng, wave + 1, intent)
        rows.append(
            {"wave": f"w{wave + 1}", "intent_id": f"q{intent}", "phrasing_id": "1", "question": ask(intent)}
            | {"engine": "bot", "replicate": replicate, "outcome": "answered", "attempt": 1, "reading": 1}
            | {"answer": given or prose(rng, intent), "planted": bool(given)}
        )
    draws, archive = pl.DataFrame(rows), Archive(folder)
    archive.add_draws(draws.drop("planted"))
    with archive.read() as reader:
        places = find_stock_replies([reader], brands).held["row"].to_list()
    return draws.with_columns(held=pl.row_index().is_in(places))


def assert_all_and_only_the_planted(draws):
    assert draws["planted"].any()
    assert draws.filter(pl.col("held") != pl.col("planted"))["answer"].to_list() == []


@pytest.mark.parametrize("name", NOTICES)
@pytest.mark.parametrize(("share", "in_wave"), [(0.25, 3), (0.9, 1)])
def test_a_notice_is_held_in_any_language_and_share(tmp_path, name, share, in_wave):
    def answer(rng, wave, intent):
        return wave == in_wave and rng.random() < share and filled(NOTICES[name], rng, question(intent))

    assert_all_and_only_the_planted(held(tmp_path, answer))


@pytest.mark.parametrize("name", ["German", "Chinese", "Russian", "JSON", "HTML"])
def test_an_only_wave_of_nothing_else(tmp_path, name):
    draws = held(tmp_path, lambda rng, _, n: filled(NOTICES[name], rng, question(n)), waves=1, intents=5)
    assert_all_and_only_the_planted(draws)


@pytest.mark.parametrize("in_wave", [1, 2])
def test_many_notices_at_once(tmp_path, in_wave):
    def answer(rng, wave, intent):
        notice = str(rng.choice(list(NOTICES.values())[:5]))
        return wave == in_wave and rng.random() < 0.9 and filled(notice, rng, question(intent))

    assert_all_and_only_the_planted(held(tmp_path, answer, intents=12))


def test_what_the_first_wave_leaves_open_the_second_settles(tmp_path):
    assert_all_and_only_the_planted(held(tmp_path, lambda _, wave, __: wave == 1 and "Fehler"))


def test_one_outage_after_another(tmp_path):
    assert_all_and_only_the_planted(held(tmp_path, lambda _, wave, __: {1: BUSY, 2: REFUSAL}.get(wave)))


def test_a_single_draw_of_a_known_notice_and_two_in_a_small_study(tmp_path):
    def answer(rng, wave, intent):
        is_hit = (wave, intent) in [(2, 0), (2, 3), (4, 1)]
        return is_hit and filled(NOTICES["German"], rng, "")

    assert_all_and_only_the_planted(held(tmp_path, answer, waves=4, intents=5, replicates=1))


def test_a_question_keeps_the_refusal_that_was_always_its_answer(tmp_path):
    draws = held(tmp_path, lambda _, wave, intent: (intent == 0 or wave == 3) and REFUSAL)
    assert draws["held"].to_list() == ((draws["wave"] == "w3") & (draws["intent_id"] != "q0")).to_list()


@pytest.mark.parametrize("seed", range(3))
def test_later_waves_never_change_what_was_held(tmp_path, seed):
    hits = np.random.default_rng(seed).random((7, 8)) < 0.08

    def answer(rng, wave, intent):
        return hits[wave, intent] and filled(NOTICES["English"], rng, "")

    whole = held(tmp_path / "whole", answer, waves=6, replicates=1)["held"].to_list()
    for waves in range(2, 6):
        part = held(tmp_path / str(waves), answer, waves=waves, replicates=1)["held"].to_list()
        assert part == whole[: len(part)]


FAQ = [
    "Send the parcel back within thirty days and we will refund you.",
    "Our shops open at nine, and close when the last customer has left the building for the night.",
    "Choose a new password on the sign-in page.",
]
SCALE = ["Strongly agree", "Agree", "Neither agree nor disagree", "Disagree", "Strongly disagree"]
REAL = {
    "yes or no": lambda rng, wave, n: str(rng.choice(["Yes.", "No."])),
    "always yes": lambda rng, wave, n: "Yes",
    "yes, then talkative": lambda rng, wave, n: wave == 1 and ["True", "False"][n % 2],
    "yes, at times at length": lambda rng, wave, n: rng.random() < 0.9 and ["Yes.", "No."][n % 2],
    "sentences": lambda rng, wave, n: ["Yes, that is quite correct.", "No, I would not say so."][n % 2],
    "a scale": lambda rng, wave, n: SCALE[(n + (rng.random() < 0.2) + wave // 3) % 5],
    "numbers": lambda rng, wave, n: str(rng.integers(5)),
    "ratings": lambda rng, wave, n: f"I would give it {n} points out of ten.",
    "FAQ": lambda rng, wave, n: FAQ[n // 3],
    "FAQ, rewritten": lambda rng, wave, n: (
        "Returns are no longer taken." if wave == 3 and n < 3 else FAQ[n // 3]
    ),
    "FAQ among prose": lambda rng, wave, n: n % 5 < 2 and "Any kettle or ladder of ours will do.",
    "one pick": lambda rng, wave, n: "Alder is the one to pick.",
    "a footer": lambda rng, wave, n: f"{prose(rng, n)} {'This is no advice, so check it. ' * 9 * (wave > 1)}",
    "long, of few words": lambda rng, wave, n: " ".join(
        [*(prose(rng, 0) for _ in range(6)), "No advice. " * 30]
    ),
    "a header": lambda rng, wave, n: f"{'Thank you for asking, here is what I found. ' * 3}{prose(rng, n)}",
}


@pytest.mark.parametrize("name", REAL)
def test_real_answers_that_are_alike_are_left_alone(tmp_path, name):
    assert held(tmp_path, REAL[name], brands=["Alder"]).filter("held")["answer"].to_list() == []


@pytest.mark.parametrize("name", ["yes or no", "a scale", "FAQ"])
@pytest.mark.parametrize("in_wave", [1, 3])
def test_such_an_engine_can_give_notice_too(tmp_path, name, in_wave):
    def answer(rng, wave, intent):
        return BUSY if wave == in_wave and rng.random() < 0.4 else REAL[name](rng, wave, intent)

    draws = held(tmp_path, answer)
    assert draws["held"].to_list() == (draws["answer"] == BUSY).to_list()


@pytest.mark.parametrize("name", ["", "prismia_monthly", "novelty_bench"])
def test_no_real_answer_is_held(tmp_path, name):
    study = Study(tmp_path / "study")
    study.import_answers(outside(f"data/{name}/{name}.csv.gz") if name else DATA / "local_model.csv")
    assert study.stock_replies().is_empty()
