"""A small made-up study with every kind of result: a change, brands, facts, sources, topics and events."""

import json
import random

import polars as pl
from driftfloor.monitor import Study

WORDS = [f"word{letter}{other}" for letter in "abcde" for other in "abcde"]
SETTINGS = """
[analysis]
permutations = 200
resamples = 100
[brands.Plannery]
domains = ["plannery.example"]
[brands.Taskwren]
[facts.price]
intents = ["q0"]
contains = "$20"
[events.launch]
date = 2026-03-11
"""


def answers(engines=("calm", "moved"), intents=6, waves=3):
    """The last engine changes its first three intents in the last wave."""
    rng, rows = random.Random(0), []
    for wave in range(waves):
        for replicate in range(1, 6):
            for engine in engines:
                for intent in range(intents):
                    new = engine == engines[-1] and wave == waves - 1 and intent < 3
                    opening = "Taskwren overtook rivals at $35" if new else "Plannery suits beginners at $20"
                    site = "newcomer.example" if new else "plannery.example"
                    rows.append(
                        {
                            "wave": f"w{wave + 1}",
                            "intent_id": f"q{intent}",
                            "question": f"Which tool fits need {intent}?",
                            "topic": "price" if intent % 2 else "choice",
                            "engine": engine,
                            "replicate": replicate,
                            "captured_at": f"2026-03-{1 + 7 * wave:02}T{replicate:02}:00:00Z",
                            "answer": f"{opening}. {' '.join(rng.sample(WORDS, 8))}",
                            "citations": json.dumps([f"https://{site}/{rng.randrange(2)}"]),
                        }
                    )
    return pl.DataFrame(rows)


def study_of(folder, draws, settings=SETTINGS):
    draws.write_csv(folder / "answers.csv")
    study = Study(folder / "study")
    study.import_answers(folder / "answers.csv")
    (study.path / "study.toml").write_text(settings, "utf-8")
    return study
