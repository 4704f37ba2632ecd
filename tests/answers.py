"""Made-up answers, and studies that hold them."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
from driftfloor.monitor import Study

WORDS = [
    f"{a}{b}{c}"
    for a in ("ka", "lo", "mi", "su", "te")
    for b in ("ban", "dor", "fel", "gim")
    for c in "aeioux"
]


def prose(rng, intent, voice=0):
    """Twenty words from the thirty that belong to the intent and the voice."""
    own = np.random.default_rng([intent, voice]).permutation(WORDS)[:30]
    return " ".join(rng.choice(own, 20))


def frame(answer=None, *, waves=2, intents=8, replicates=5, engines=("bot",), seed=0):
    """`answer(rng, wave, intent, engine)` gives a text, or a dict of columns."""
    rng, rows = np.random.default_rng(seed), []
    for wave in range(1, waves + 1):
        day = date(2026, 1, 5) + timedelta(weeks=wave - 1)
        for engine in engines:
            for intent in range(intents):
                for replicate in range(1, replicates + 1):
                    given = answer(rng, wave, intent, engine) if answer else prose(rng, intent)
                    row = {
                        "wave": f"w{wave}",
                        "intent_id": f"q{intent}",
                        "question": f"Question {intent}?",
                        "engine": engine,
                        "replicate": replicate,
                        "captured_at": f"{day}T{replicate:02}:00:00Z",
                        "answer": prose(rng, intent) if isinstance(given, dict) else given,
                        "citations": [],
                    } | (given if isinstance(given, dict) else {})
                    rows.append(
                        row
                        | {"citations": None if row["citations"] is None else json.dumps(row["citations"])}
                    )
    return pl.DataFrame(rows, infer_schema_length=None)


def study_of(folder, answers, settings=""):
    folder.mkdir(exist_ok=True)
    answers.write_csv(folder / "answers.csv")
    study = Study(folder / "study")
    study.import_answers(folder / "answers.csv")
    (study.path / "study.toml").write_text(settings, encoding="utf-8")
    return study


def verdicts(study):
    return study.analyze().verdicts["verdict"].to_list()
