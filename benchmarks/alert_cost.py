"""What it costs to work out a wave's alerts as a study ages: python -m benchmarks.alert_cost [WAVES...]"""

import sys
import tempfile
import time
from pathlib import Path

from driftfloor.exports.digest.study import Digest
from driftfloor.monitor import Study
from driftfloor.monitor.operations.analysing.review import Review

from .pools import show
from .speed import write_answers

INTENTS, ENGINES = 20, 2


def measured(waves: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        file, study = Path(folder, "answers.csv"), Study(Path(folder, "study"))
        write_answers(file, INTENTS, ENGINES, waves)
        study.import_answers(file)
        start = time.process_time()
        review = Review(study.folder)
        listed = time.process_time()
        [window] = review.windows([f"w{waves}"])
        Digest.of(window.result)
        end = time.process_time()
    return {
        "waves": str(waves),
        "in the window": str(len(window.result.summary["waves"])),
        "listing the archive": f"{listed - start:.1f}",
        "analysing the window": f"{end - listed:.1f}",
    }


if __name__ == "__main__":
    show("CPU seconds", [measured(int(waves)) for waves in sys.argv[1:] or (60, 150, 317)])
