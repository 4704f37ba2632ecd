"""Two endurance checks in a real browser, against a simulated chat page. Needs `ps`, so not Windows.

python benchmarks/soak.py draws [N]   N draws (2,000); a fifth of the askings fail, and the browser is killed
python benchmarks/soak.py kills [N]   one wave whose process is killed N times (20)
"""

import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from driftfloor.queries.draws import IDENTITY
from driftfloor.waves.archive import evidence
from driftfloor.waves.archive.draws import current_draws

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.waves.running.kills import survive_kills
from tests.waves.servers import Request, Server, page_echo, rows, write_study

ENGINES = 10
FAULTS = {"error": 9.4, "blank": 3, "limit": 4, "hang": 1.5, "hang_up": 2, "login": 0.1}  # in percent


def processes() -> dict[int, tuple[int, int, str]]:
    """This process and its descendants, each with its parent, its memory in kB and its name."""
    listing = subprocess.run(
        ["ps", "-A", "-o", "pid=,ppid=,rss=,comm="], capture_output=True, text=True
    ).stdout
    every = {
        int(p): (int(up), int(kb), name)
        for p, up, kb, name in (r.split(None, 3) for r in listing.splitlines())
    }
    ours = {os.getpid(): every[os.getpid()]}
    while more := {pid: row for pid, row in every.items() if row[0] in ours and pid not in ours}:
        ours |= more
    return ours


def draws(folder: Path, count: int = 2000) -> None:
    chance, faults, memory, kills, done = random.Random(1), {}, [], [], threading.Event()

    def reply(request: Request) -> object:
        if chance.random() >= sum(FAULTS.values()) / 100:
            return page_echo(request)
        [fault] = chance.choices(list(FAULTS), list(FAULTS.values()))
        faults[request.number] = fault
        if fault == "hang":
            done.wait(30)
        return {
            "error": '<div class="reply">Something went wrong</div>',
            "blank": '<div class="reply"></div>',
            "limit": (429, '<div role="alert">Too many requests</div>', {"Retry-After": 1}),
            "login": '<div class="reply">Sign up and repeat your request.</div>',
        }.get(fault)

    def watch() -> None:
        while not done.wait(2):
            ours, asked = processes(), len(server.requests)
            memory.append((asked, ours[os.getpid()][1] / 1000, sum(row[1] for row in ours.values()) / 1000))
            browsers = [pid for pid, row in ours.items() if "chrom" in row[2].lower()]
            if browsers and asked // 200 > len(kills):
                with suppress(ProcessLookupError):
                    os.kill(browsers[0], signal.SIGKILL)
                    kills.append(asked)

    with Server(reply) as server:
        tables = "".join(server.page(f"p{n}", "timeout_seconds = 10") for n in range(ENGINES))
        study = write_study(folder, tables, questions=count // ENGINES // 5, replicates=5)
        threading.Thread(target=watch, daemon=True).start()
        runs = 1
        while study.wave("soak").state == "open":
            runs += 1
        done.set()
    with study.folder.archive.read() as reader:
        final = current_draws(reader, [*IDENTITY, "outcome"])
    every = rows(study)
    assert final.height == final.n_unique(IDENTITY) == count
    for question, outcome, answer in every.select("question", "outcome", "answer").iter_rows():
        assert (answer is not None) == (outcome == "answered")
        if answer is not None:
            number = int(answer.split()[1])
            assert number not in faults and server.requests[number - 1].question == question, answer
    assert every.filter(outcome="answered").select(IDENTITY).is_unique().all()
    assert evidence.check(folder, every).is_empty()
    print(f"{count:,} draws in {runs} runs of `wave`; {len(kills)} browser kills")
    print(f"{len(faults):,} of {len(server.requests):,} askings failed: {dict(Counter(faults.values()))}")
    print(f"attempts: {dict(Counter(every['outcome']))}\nfinal: {dict(Counter(final['outcome']))}")
    for quarter in range(4):
        part = [row for row in memory if row[0] * 4 // (len(server.requests) + 1) == quarter]
        own, whole = (statistics.median(row[column] for row in part) for column in (1, 2))
        print(f"quarter {quarter + 1}: median memory {own:.0f} MB in Python, {whole:.0f} MB with the browser")


def kills(folder: Path, count: int = 20) -> None:
    with Server(page_echo) as server:
        study = write_study(folder, server.page("a") + server.page("b"), questions=count, replicates=5)
        again = survive_kills(study, server, count, under_way=2, spread_seconds=1.5)
    print(f"{count} kills: {count * 10} answers, none lost or doubled; {again} in flight were asked again")


if __name__ == "__main__":
    if sys.argv[1:2] not in (["draws"], ["kills"]):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["DRIFTFLOOR_HOME"] = str(Path(temporary, "home"))
        began = time.monotonic()
        {"draws": draws, "kills": kills}[sys.argv[1]](Path(temporary, "study"), *map(int, sys.argv[2:]))
        print(f"took {time.monotonic() - began:.0f} s")
