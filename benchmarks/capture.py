"""What capture itself costs, in a real browser, on a simulated chat page that signals its end.

python benchmarks/capture.py
"""

import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.waves.servers import Request, Server, page_echo, write_study

QUICK_DRAWS = 20
SLOW_DRAWS = 3
SLOW_SECONDS = 10


def wave_seconds(folder: Path, engines: int, draws: int, answer_seconds: float) -> float:
    """The whole wave, from starting the browser to closing the archive."""

    def reply(request: Request) -> str:
        time.sleep(answer_seconds)
        return page_echo(request)

    with Server(reply) as server:
        tables = "".join(server.page(f"p{n}") for n in range(engines))
        study = write_study(folder, tables, questions=draws, replicates=1)
        began = time.monotonic()
        assert study.wave(progress=False).state == "complete"
        return time.monotonic() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        root = Path(temporary)
        os.environ["DRIFTFLOOR_HOME"] = str(root / "home")
        quick = wave_seconds(root / "quick", 1, QUICK_DRAWS, 0)
        size = sum(file.stat().st_size for file in root.glob("quick/evidence/*/*"))
        print(
            f"per draw: {quick / QUICK_DRAWS:.2f} s of overhead, {size / QUICK_DRAWS:,.0f} bytes of evidence"
        )
        one, eight = (wave_seconds(root / str(n), n, SLOW_DRAWS, SLOW_SECONDS) for n in (1, 8))
        print(
            f"answers of {SLOW_SECONDS} s: one engine {one:.1f} s, eight {eight:.1f} s ({eight / one:.2f}x)"
        )
