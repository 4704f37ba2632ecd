"""Simulated engines, made of real answers, that turn over and have states as search engines do.

An answer joins the first half of one real answer to the second half of another, so that exact repeats are
rare. The texts are measured as a study's are, so nothing here knows how the monitor reads them.
"""

import datetime
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

ROOT = Path(__file__).parents[1]
OUTSIDE = ROOT.parent / "shared" / "data"
START = datetime.date(2026, 1, 5)
MEMORY_WEEKS = 3
_OWN_SITES, _SHARED_SITES = 8, 12
_SITE_REPLACED = 0.08  # the chance each week
_MUCH_CITED = "much-cited.example"


@dataclass(frozen=True)
class Model:
    file: Path
    waves: tuple[str, ...]
    engine: str | None = None


PLAMO = Model(OUTSIDE / "pfgen_ja/pfgen_ja.csv.gz", ("2025-02-12",))
RINNA = Model(OUTSIDE / "pfgen_ja/pfgen_ja.csv.gz", ("2024-08-11",))
RINNA_LATER = Model(OUTSIDE / "pfgen_ja/pfgen_ja.csv.gz", ("2024-08-13",))
MISTRAL = Model(OUTSIDE / "pfgen_versions/mistral.csv.gz", ("v0.1",))
MISTRAL_LATER = Model(OUTSIDE / "pfgen_versions/mistral.csv.gz", ("v0.2",))
LLM_JP = Model(OUTSIDE / "pfgen_versions/llm-jp.csv.gz", ("instruct2",))
LLM_JP_LATER = Model(OUTSIDE / "pfgen_versions/llm-jp.csv.gz", ("instruct3",))
QWEN = Model(OUTSIDE / "pfgen_versions/qwen.csv.gz", ("2",))
SONAR = Model(OUTSIDE / "geo_probe/geo_probe.csv.gz", ("2026-07-28",), "sonar-pro")
SONNET = Model(OUTSIDE / "geo_probe/geo_probe.csv.gz", ("2026-07-28",), "claude-sonnet-5")
SMOL = Model(ROOT / "tests/data/local_model.csv", ("w1", "w2", "w3", "w4"))
SMOL_PIRATE = Model(ROOT / "tests/data/local_model.csv", ("w5",))
SMOL_LARGER = Model(ROOT / "tests/data/local_model.csv", ("w6",))


@dataclass(frozen=True)
class World:
    usual: Model
    later: Model  # what the engine changes to
    other: Model  # what a state mixes in
    parts: int = 2  # how many real answers make up one

    questions: int = 20
    weeks: int = 52
    sittings: int = 5  # a week
    one_a_day: bool = False  # each sitting is a day, and the engine moves on from day to day
    daily_waves: bool = False  # each sitting is a wave

    reweighting: float = 0  # the spread of the real answers' log-weights, which wander
    words_replaced: float = 0  # the chance each week that one of a question's words goes for good
    sitting_state: float = 0  # up to this share of a sitting's answers come from the other model
    week_state: float = 0  # likewise, for a whole week
    cites: bool = False  # each question has sites of its own, which are replaced for good, and shared ones
    shared_sites_turn_over: bool = False
    lost: float = 0  # the share of draws that fail

    change_week: int | None = None  # from 0
    share_changed: float = 0  # of the answers, which come from the later model
    unrecognisable: int = 0  # questions that get the answers to other questions
    drops_site: bool = False  # which half of the answers had cited


class Pair(NamedTuple):
    name: str
    world: World


# Held out from tuning. The first is a real version change, and the second a very slight one.
PAIRS = (
    Pair("Mistral 7B", World(MISTRAL, MISTRAL_LATER, QWEN)),
    Pair("llm-jp 13B", World(LLM_JP, LLM_JP_LATER, QWEN)),
)

# Both kinds give a weekly text effect of 0.013 to 0.026. Real trackers showed 0.005 to 0.025.
_TURNOVER, _REPLACEMENT = {"reweighting": 1.6}, {"words_replaced": 0.08}
_ONE_A_DAY = {"one_a_day": True, "sittings": 7}
_KINDS = {
    "steady": {},
    "reweighting": _TURNOVER,
    "words replaced": _REPLACEMENT,
    "reweighting and a sitting state": _TURNOVER | {"sitting_state": 0.4},
    "a state that lasts a week": {"week_state": 0.2},
    "reweighting and shared sites": _TURNOVER | {"cites": True, "shared_sites_turn_over": True},
}
_ENGLISH = {"usual": SONNET, "other": SONAR, "parts": 8, "reweighting": 0.7, "cites": True}
UNCHANGED: dict[str, dict[str, Any]] = (
    _KINDS
    | {f"{name}, one a day": kind | _ONE_A_DAY for name, kind in _KINDS.items()}
    | {
        "a strong state that lasts a week": {"week_state": 0.5},
        "reweighting, 5 questions": _TURNOVER | {"questions": 5},
        "reweighting, 3 sittings, a quarter lost": _TURNOVER | {"sittings": 3, "lost": 0.25},
        "reweighting, a wave a day": _TURNOVER | _ONE_A_DAY | {"daily_waves": True},
        "long English answers, all kinds of turnover": _ENGLISH | _REPLACEMENT,
    }
)

_IN_WEEK_13 = _TURNOVER | {"weeks": 16, "change_week": 12}
_DROP = _IN_WEEK_13 | {"cites": True, "drops_site": True}
CHANGES: dict[str, dict[str, Any]] = {
    "a whole swap": _IN_WEEK_13 | {"share_changed": 1},
    "a whole swap, 7 questions": _IN_WEEK_13 | {"share_changed": 1, "questions": 7},
    "5 of 20 questions unrecognisable": _IN_WEEK_13 | {"unrecognisable": 5},
    "a third of the answers": _IN_WEEK_13 | {"share_changed": 1 / 3},
    "a whole swap at wave 2, 3 sittings": _TURNOVER
    | {"weeks": 5, "change_week": 1, "share_changed": 1, "sittings": 3},
    "a whole swap, 2 sittings": _IN_WEEK_13 | {"share_changed": 1, "sittings": 2},
    "a site dropped": _DROP,
    "a site dropped, shared sites turning over": _DROP | {"shared_sites_turn_over": True},
}


def answers(world: World, engine: str, rng: np.random.Generator) -> pl.DataFrame:
    """One engine's answers. Arrays are questions x sittings."""
    sitting = np.arange(world.weeks * world.sittings)
    week = sitting // world.sittings
    elapsed = np.diff(sitting / world.sittings if world.one_a_day else week, prepend=0)  # in weeks
    changed = week >= (world.weeks if world.change_week is None else world.change_week)
    shape = world.questions, len(sitting)

    texts = _texts(world, week, elapsed, changed, rng)
    links = _links(world, elapsed, changed, rng) if world.cites else [[]] * texts.size
    question, sitting = (index.ravel() for index in np.indices(shape))
    day = 7 * week[sitting] + (sitting % world.sittings if world.one_a_day else 0)
    wave = sitting if world.daily_waves else week[sitting]
    return pl.DataFrame(
        {
            "order": pl.Series(wave, dtype=pl.Int32),
            "intent_id": np.char.add("q", question.astype(str)),
            "replicate": pl.Series(sitting % world.sittings + 1, dtype=pl.Int32),
            "date": np.datetime64(START) + day,
            "answer": texts.ravel().tolist(),
            "citations": pl.Series(links, dtype=pl.List(pl.String)),
        }
    ).with_columns(
        wave=pl.format("w{}", pl.col("order") + 1),
        engine=pl.lit(engine),
        question=pl.format("Question {}?", "intent_id"),
        outcome=pl.Series(np.where(rng.random(texts.size) < world.lost, "error", "answered")),
    )


def as_file(rows: pl.DataFrame) -> pl.DataFrame:
    """What `answers` gave, in the columns of a CSV file to import."""
    failed = pl.col("outcome") == "error"
    links = pl.col("citations").list.eval(pl.format('"{}"', pl.element())).list.join(",")
    return rows.with_columns(
        captured_at=pl.format("{}T0{}:00:00Z", "date", "replicate"),
        answer=pl.when(~failed).then("answer"),
        citations=pl.format("[{}]", links),
    ).drop("order", "date")


@cache
def _pieces(model: Model, parts: int) -> np.ndarray:
    """Questions x real answers x their parts."""
    if not model.file.exists():
        raise SystemExit(f"Skipped: the answer set {model.file.name} is not on this machine.")
    rows = pl.read_csv(model.file, infer_schema=False).filter(pl.col("wave").is_in(model.waves))
    rows = rows.filter(engine=model.engine) if model.engine else rows
    pools = rows.drop_nulls("answer").group_by("intent_id").agg("answer").sort("intent_id")["answer"]
    most = min(90, *pools.list.len())

    def cut(text: str) -> list[str]:
        ends = [len(text) * part // parts for part in range(parts + 1)]
        if text.isascii() or parts > 2:  # words stay whole where there are spaces
            ends[1:-1] = [max(text.find(" ", end), end) for end in ends[1:-1]]
        return [text[start:stop] for start, stop in pairwise(ends)]

    return np.array([[cut(text) for text in pool[:most]] for pool in pools.to_list()], object)


def _wandering(shape: tuple[int, ...], elapsed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Standard Ornstein–Uhlenbeck processes, with the sittings as a last axis."""
    now, path = rng.normal(size=shape), []
    for weeks in elapsed:
        if weeks:
            kept = np.exp(-weeks / MEMORY_WEEKS)
            now = kept * now + np.sqrt(1 - kept**2) * rng.normal(size=shape)
        path.append(now)
    return np.stack(path, axis=-1)


def _texts(
    world: World, week: np.ndarray, elapsed: np.ndarray, changed: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    shape = world.questions, len(week)
    state = world.sitting_state * rng.random(len(week)) + world.week_state * rng.random(world.weeks)[week]
    is_later = changed & (rng.random(shape) < world.share_changed)
    origin = np.where(rng.random(shape) < state, 2, is_later)

    pools = [_pieces(model, world.parts) for model in (world.usual, world.later, world.other)]
    chosen = rng.permutation(len(pools[0]))
    about = np.repeat(chosen[: world.questions, None], len(week), axis=1)
    about[: world.unrecognisable, changed] = chosen[::-1][: world.unrecognisable, None]

    texts = np.full(shape, "", object)
    for number in np.unique(origin):
        pool, weights = pools[number], None
        for part in range(world.parts):
            # Long answers come from small pools, so there each part wanders by itself.
            if weights is None or world.parts > 2:
                wander = _wandering((world.questions, pool.shape[1]), elapsed, rng)
                weights = np.cumsum(np.exp(world.reweighting * wander), axis=1)
            picks = (weights < rng.random(shape)[:, None] * weights[:, -1:]).sum(axis=1)
            texts += np.where(origin == number, pool[about, picks, part], "")
    if world.words_replaced:
        for row in texts:
            _replace_words(row, world.words_replaced * elapsed, rng)
    return texts


def _replace_words(texts: np.ndarray, chances: np.ndarray, rng: np.random.Generator) -> None:
    """One question's Han characters, or else its words of six letters or more, each go for good."""
    han = sorted({letter for text in texts for letter in text if "\u4e00" <= letter <= "\u9fff"})
    words = sorted({word for text in texts for word in text.split(" ") if len(word) > 5 and word.isalpha()})
    letters: dict[int, int] = {}
    replaced: dict[str, str] = {}
    for sitting, chance in enumerate(chances):
        if han:
            letters |= {ord(old): int(rng.integers(0x4E00, 0x9FA0)) for old in _some(han, chance, rng)}
            texts[sitting] = texts[sitting].translate(letters)
        else:
            replaced |= {old: "".join(rng.permutation(list(old))) for old in _some(words, chance, rng)}
            texts[sitting] = " ".join(replaced.get(word, word) for word in texts[sitting].split(" "))


def _some(names: list[str], chance: float, rng: np.random.Generator) -> list[str]:
    return [names[index] for index in np.flatnonzero(rng.random(len(names)) < chance)] if chance else []


def _links(
    world: World, elapsed: np.ndarray, changed: np.ndarray, rng: np.random.Generator
) -> list[list[str]]:
    """The sites are made up. Arrays are questions x sites x sittings."""
    count, sites = world.questions, _OWN_SITES + _SHARED_SITES
    replaced = rng.random((count, sites, len(elapsed))) < _SITE_REPLACED * elapsed
    replaced[:, _OWN_SITES:] = replaced[0, _OWN_SITES:] * world.shared_sites_turn_over
    generation = np.cumsum(replaced, axis=2)

    # The first shared site is in about a third of the answers, and some questions favour it more than others.
    shared = 0.3 / np.arange(1, _SHARED_SITES + 1)[:, None] ** 0.6
    shared = shared * np.exp(0.4 * world.shared_sites_turn_over * _wandering((_SHARED_SITES,), elapsed, rng))
    shared = shared * np.exp(rng.normal(0, 0.5, (count, _SHARED_SITES, 1)))
    chances = np.concatenate([np.full((count, _OWN_SITES, len(elapsed)), 0.45), shared], axis=1)
    cited = rng.random(chances.shape) < chances
    cites_much = (rng.random((count, len(elapsed))) < 0.5) & ~(changed & world.drops_site)

    links = []
    for question, sitting in np.ndindex(cites_much.shape):
        hosts = [
            f"{owner}-{site}-{generation[question, site, sitting]}.example"
            for site in np.flatnonzero(cited[question, :, sitting]).tolist()
            for owner in [question if site < _OWN_SITES else "all"]
        ]
        hosts += [_MUCH_CITED] if cites_much[question, sitting] else []
        links.append([f"https://{host}/{question}" for host in hosts])
    return links
