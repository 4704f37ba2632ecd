"""Where the report's files lie in a folder of exports. This loads no library for charts."""

from pathlib import Path

REPORT = "report.html"
FIGURES = "figures"
_FIGURE_STEMS = ("engine-[0-9]*", "floor", "null", "gap")


def saved_figures(folder: Path) -> list[Path]:
    """Ours alone, since people keep edited copies beside them."""
    patterns = (f"{FIGURES}/{stem}.{ending}" for stem in _FIGURE_STEMS for ending in ("svg", "png"))
    return [file for pattern in patterns for file in folder.glob(pattern)]
