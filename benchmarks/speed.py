"""Times each command and its Python twin on simulated studies: python -m benchmarks.speed [SIZE...] [STEP...]

Peak memory is read from the operating system, which needs Linux or macOS.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from .pools import show

SHAPES = {"3000": (15, 2, 20), "32000": (40, 8, 20), "320000": (400, 8, 20), "1000000": (500, 8, 50)}
"""Intents, engines and waves, at five replicates."""
STEPS = {
    "init": ("init {study}-new", "Study.init(f'{study.path}-new')"),
    "import": ("import {file}", "study.import_answers(file)"),
    "analyze": ("analyze", "study.analyze()"),
    "status": ("status", "study.status()"),
    "compare": ("compare --before w1..w4", "study.compare('w1..w4')"),
    "plan": ("plan", "study.plan()"),
    "report": ("report", "study.report()"),
    "export": ("export {study}.csv", "study.export(f'{study.path}.csv')"),
    "bundle": ("bundle {study}-bundle", "study.bundle(f'{study.path}-bundle')"),
    "verify": ("verify {study}-bundle", "Study(f'{study.path}-bundle').verify()"),
    "exclude": ("exclude --wave w2 --reason test", "study.exclude('test', wave='w2')"),
    "preregister": ("preregister --underpowered", "study.preregister(underpowered=True)"),
    "doctor": ("doctor", "study.doctor()"),
    "wave": ("wave", "study.wave()"),
    "reparse": ("reparse", "study.reparse()"),
    "schedule": ("schedule --once", "study.schedule(once=True)"),
}
"""`login` waits for a person, and `demo` has one size."""
CAPTURING = ("preregister", "doctor", "wave", "reparse", "schedule")
PRACTICE = """study.replicates = 2
engines.practice.preset = "practice-steady"
schedule.cron = "0 0 29 2 *"
"""


def write_answers(path: Path, intents: int, engines: int, waves: int) -> None:
    """Answers of 250 made-up words, common ones and the question's own, each with five citations."""
    rng, count = np.random.default_rng(0), 40_000
    letters = rng.integers(97, 123, (count, 10), np.uint8) * (np.arange(10) < rng.integers(2, 11, (count, 1)))
    words = pl.Series(letters.astype(np.uint8).view("S10").ravel().astype(str))
    words = pl.concat([words, words + ",", words.str.to_titlecase() + "."])
    with path.open("wb") as file:
        for wave in range(waves):
            grid = np.indices((engines, intents, 5)).reshape(3, -1)
            shape = grid.shape[1], 250
            rank = (count ** rng.random(shape)).astype(int)
            own = (grid[1][:, None] * 131 + (400 ** rng.random(shape)).astype(int)) % count
            picked = np.where(rng.random(shape) < 0.5, rank, own) + count * rng.choice(
                3, shape, p=[0.88, 0.06, 0.06]
            )
            sites = grid[1][:, None] * 7 + rng.integers(20, size=(shape[0], 5))
            day = date(2026, 1, 5) + timedelta(weeks=wave)
            pl.DataFrame(
                {
                    "wave": f"w{wave + 1}",
                    "intent_id": [f"q{n}" for n in grid[1]],
                    "question": [f"Question {n}?" for n in grid[1]],
                    "engine": [f"engine{n}" for n in grid[0]],
                    "replicate": grid[2] + 1,
                    "captured_at": [f"{day}T1{n}:00:00Z" for n in grid[2]],
                    "answer": words.gather(picked.ravel()).reshape(shape).arr.join(" "),
                    "citations": [
                        json.dumps([f"https://site{n // 2}.com/page/{n}" for n in row]) for row in sites
                    ],
                }
            ).write_csv(file, include_header=wave == 0)


def timed(*arguments: str) -> tuple[float, float]:
    """Seconds and peak gigabytes of one new Python process."""
    start = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, *arguments], **quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def step(name: str, file: Path) -> dict[str, float]:
    """The command and its twin each work on a study of their own, beside the answers."""
    (command, call), studies = STEPS[name], [file.with_name(way) for way in ("command", "python")]
    for study in studies if name in CAPTURING else ():
        # One question, so that what is timed is the cost of the archive and not that of the engine.
        (study / "study.toml").write_text(PRACTICE)
        (study / "questions.csv").write_text("Which tool is best?")
    arguments = [word.format(file=file, study=studies[0]) for word in command.split()]
    place = [] if name == "init" else ["--study", str(studies[0])]
    elapsed, peak = timed("-m", "driftfloor.monitor", *arguments, *place)
    start = f"from driftfloor.monitor import Study; study, file = Study({str(studies[1])!r}), {str(file)!r}"
    twin, twin_peak = timed("-c", f"{start}; {call}")
    return {"command": elapsed, "Python": twin, "peak": max(peak, twin_peak)}


def against_plain(file: Path, rounds: int = 3) -> None:
    """A shared machine's pace drifts, so ours is timed twice just before and twice just after each round."""

    def ours() -> float:
        with tempfile.TemporaryDirectory() as study:
            commands = (["import", str(file)], ["analyze"])
            return sum(timed("-m", "driftfloor.monitor", *each, "--study", study)[0] for each in commands)

    before = ours() + ours()
    for _ in range(rounds):
        plain, after = timed("-m", "benchmarks.plain", str(file))[0], ours() + ours()
        mean, before = (before + after) / 4, after
        print(f"Plain Python {plain:.1f} s, import and analyze {mean:.1f} s: {plain / mean:.1f} times")


def main(sizes: list[str], steps: list[str]) -> None:
    print(f"--help: {min(timed('-m', 'driftfloor.monitor', '--help')[0] for _ in range(5)):.2f} s")
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "answers.csv")
            # In a process of its own, since a child's peak memory starts at its parent's.
            with ProcessPoolExecutor(1, get_context("spawn")) as writer:
                writer.submit(write_answers, file, *SHAPES[size]).result()
            times = {name: step(name, file) for name in steps}
            rows = [
                {"step": name} | {key: f"{x:.2f} {'GB' if key == 'peak' else 's'}" for key, x in own.items()}
                for name, own in times.items()
            ]
            show(f"{int(size):,} answers", rows)
            if size == "32000" and "analyze" in steps:
                against_plain(file)


if __name__ == "__main__":
    named = sys.argv[1:]
    chosen = [name for name in STEPS if name in named] or list(STEPS)
    main([size for size in named if size in SHAPES] or list(SHAPES), list(dict.fromkeys(["import", *chosen])))
