"""The floor method in plain Python, as the yardstick for speed and a second reading for the tests."""

import csv
import re
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from statistics import median

from driftfloor.queries.settings.stopwords import STOPWORDS

STOP = set(STOPWORDS["en"].split())


def words(text: str) -> set[str]:
    """For spaced scripts without combining marks."""
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
    text = re.sub(r"""(https?://|www\.)[^\s<>")\]]*""", " ", text)
    found = (word.strip("'-") for word in re.findall(r"(?:[^\W_]|['-])+", text))
    return {word for word in found if len(word) > 2 and word not in STOP}


def delta(early: Sequence[set[str]], late: Sequence[set[str]]) -> float | None:
    within = [len(a & b) / len(a | b) for wave in (early, late) for a, b in combinations(wave, 2) if a or b]
    across = [len(a & b) / len(a | b) for a in early for b in late if a or b]
    return median(across) - median(within) if within and across else None


def null_share(early: Sequence[set[str]], late: Sequence[set[str]]) -> float:
    both, moved = [*early, *late], []
    for chosen in combinations(range(len(both)), len(early)):
        found = delta([both[i] for i in chosen], [each for i, each in enumerate(both) if i not in chosen])
        moved.append(found is not None and found < -1e-12)
    return sum(moved) / len(moved)


def floor_method(path: Path) -> dict[str, float]:
    """Every pair of waves and every relabelling, for text alone. Waves must be listed in order."""
    cells: dict[tuple[str, str], dict[str, list[set[str]]]] = defaultdict(lambda: defaultdict(list))
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            cells[row["intent_id"], row["engine"]][row["wave"]].append(words(row["answer"]))
    deltas, shares = [], []
    for cell in cells.values():
        waves = list(cell.values())
        pairs = {(a, b): delta(waves[a], waves[b]) for a, b in combinations(range(len(waves)), 2)}
        deltas.append(pairs[0, len(waves) - 1])
        shares.append(null_share(waves[0], waves[-1]))
    return {"delta_median": median(deltas), "null_moved_share": sum(shares) / len(shares)}


if __name__ == "__main__":
    print(floor_method(Path(sys.argv[1])))
