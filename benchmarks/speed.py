"""Times each command and its Python twin on simulated studies: python -m benchmarks.speed [SIZE...]

Peak memory is read from the operating system, which needs Linux or macOS.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from .plain import floor_method
from .pools import show

SHAPES = {"3000": (15, 2, 20), "32000": (40, 8, 20), "320000": (400, 8, 20), "1000000": (500, 8, 50)}
"""Intents, engines and waves, at five replicates."""
STEPS = {
    "import": ("import {file} --study {study}", "import_answers({file!r})"),
    "analyze": ("analyze --study {study}", "analyze()"),
    "status": ("status --study {study}", "status()"),
    "compare": ("compare --before w1..w4 --study {study}", "compare('w1..w4')"),
    "plan": ("plan --study {study}", "plan()"),
    "report": ("report --study {study}", "report()"),
    "export": ("export {study}.parquet --study {study}", "export({study!r} + '.parquet')"),
    "bundle": ("bundle {study}-bundle --study {study}", "bundle({study!r} + '-bundle')"),
    "verify": ("verify {study}-bundle", "verify({study!r} + '-bundle')"),
    "exclude": ("exclude --wave w2 --reason test --study {study}", "exclude('test', wave='w2')"),
}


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
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(sizes: list[str], steps: list[str]) -> None:
    print(f"--help: {min(timed('-m', 'driftfloor.monitor', '--help')[0] for _ in range(5)):.2f} s")
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            file, rows = Path(folder, "answers.csv"), []
            write_answers(file, *SHAPES[size])
            for name in steps:
                command, call = STEPS[name]
                arguments = [word.format(file=file, study=Path(folder, "cli")) for word in command.split()]
                elapsed, peak = timed("-m", "driftfloor.monitor", *arguments)
                study = str(Path(folder, "api"))
                call = call.format(file=str(file), study=study)
                code = f"from driftfloor.monitor import Study; Study({study!r}).{call}"
                rows.append(
                    {
                        "step": name,
                        "command": f"{elapsed:.2f} s",
                        "Python": f"{timed('-c', code)[0]:.2f} s",
                        "peak": f"{peak:.2f} GB",
                    }
                )
            show(f"{int(size):,} answers", rows)
            if size == "32000":
                print(f"\nPlain Python: {seconds(lambda path=file: floor_method(path)):.1f} s")


if __name__ == "__main__":
    named = sys.argv[1:]
    main([x for x in named if x in SHAPES] or list(SHAPES), [x for x in STEPS if x in named] or list(STEPS))
