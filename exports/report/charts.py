"""The report's charts. They hold no text that users wrote, which matplotlib's font might not cover."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...analysis.drift.cell_history import FEWEST_STEPS
from ...analysis.verdict import Verdict

_BLUE, _RED, _GREY, _BAND = "#0072b2", "#c24e00", "#5b6470", "#e2e6eb"
_MARKS = {
    Verdict.CHANGED: ("^", _RED, _RED),
    Verdict.DRIFTING: ("s", _BLUE, _BLUE),
    Verdict.POSSIBLE: ("D", "#9a6700", "white"),
    Verdict.UNDECIDABLE: ("x", _GREY, _GREY),
    Verdict.NO_CHANGE_FOUND: ("o", _GREY, "white"),
}
_STYLE: Any = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#aab2bc",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "svg.fonttype": "none",
    "svg.hashsalt": "driftfloor",  # or each run would give other ids
} | dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], "#454e59")


@contextmanager
def style() -> Iterator[None]:
    """Charts are drawn and saved within this, so that a user's own matplotlib settings change nothing."""
    with matplotlib.rc_context():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield


def saved(figure: Figure, kind: str) -> bytes:
    """`kind` is "svg" or "png"."""
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=200, metadata={"Date": None} if kind == "svg" else None)
    return file.getvalue()


def _chart(x: str, y: str, height: float = 3.0) -> tuple[Figure, Axes]:
    figure = Figure((4.8, height))
    axes = figure.add_axes((0.135, 0.48 / height, 0.82, 1 - 0.8 / height))
    axes.set(xlabel=x, ylabel=y)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return figure, axes


def _legend(axes: Axes) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(-0.02, 1), ncols=3, borderaxespad=0.1, columnspacing=1.2)


def noise_band(verdicts: pl.DataFrame, channel: str) -> float | None:
    """Half the usual width of the effect's interval. A change widens its own, so others are preferred."""
    half = (pl.col(f"effect_{channel}_high") - pl.col(f"effect_{channel}_low")) / 2
    calm = half.filter(pl.col("verdict") != Verdict.CHANGED)
    return verdicts.select(pl.coalesce(calm.median(), half.median())).item()


def over_time(
    verdicts: pl.DataFrame,
    engine: str,
    channel: str,
    waves: Sequence[str],
    events: Sequence[tuple[int, float]],
) -> Figure:
    """One engine's verdicts, on a scale that all share. An event has its number and its place among waves."""
    values = 100 * verdicts.select(f"^effect_{channel}(_low|_high)?$").to_numpy()
    bottom, top = min(np.nanmin(values), -1), max(np.nanmax(values), 5)  # a tiny effect must look tiny
    verdicts = verdicts.filter(engine=engine)
    plain = all(re.fullmatch(r"[ -~]{1,12}", name) for name in waves)
    figure, axes = _chart("Wave" if plain else "Wave number", f"Change in {channel} (points)", 2.45)
    x = np.array([waves.index(name) for name in verdicts["wave"]])
    effect, low, high = (100 * verdicts[f"effect_{channel}{end}"].to_numpy() for end in ("", "_low", "_high"))
    if band := noise_band(verdicts, channel):
        axes.axhspan(-100 * band, 100 * band, color=_BAND, lw=0, label="noise band")
    axes.axhline(0, color="#aab2bc", lw=0.8)
    usual = verdicts.get_column(f"usual_step_{channel}", default=pl.Series(dtype=pl.Float64))
    if (usual := usual[FEWEST_STEPS:]).count():  # verdicts do not trust it earlier either
        ends = x[FEWEST_STEPS:] - 0.5, x[FEWEST_STEPS:] + 0.5
        axes.hlines(100 * usual.to_numpy(), *ends, _BLUE, "dashed", lw=1.1, label="usual turnover")
    axes.vlines(x, low, high, _GREY, lw=0.8, label="95% interval")
    axes.plot(x, effect, color=_GREY, lw=1)
    for verdict, (marker, edge, face) in _MARKS.items():
        if (chosen := (verdicts["verdict"] == verdict).to_numpy()).any():
            size = 8 if verdict is Verdict.CHANGED else 6 if len(waves) < 20 else 4
            axes.plot(x[chosen], effect[chosen], marker, mec=edge, mfc=face, ms=size, mew=1.3)
    for number, place in events:
        axes.axvline(place, color="#1c2430", lw=0.8, ls=":")
        axes.text(place, 0.98, f" E{number}", transform=axes.get_xaxis_transform(), va="top", size=8)
    names = list(waves) if plain else [str(number + 1) for number in range(len(waves))]
    fitting = min(12, 52 // (max(map(len, names)) + 2))
    ticks = range(len(names) - 1, -1, -int(np.ceil(len(names) / fitting)))
    axes.set_xticks(ticks, [names[tick] for tick in ticks])
    axes.set_xlim(-0.5, len(waves) - 0.5 + len(waves) / 40)
    axes.set_ylim(bottom - (top - bottom) / 15, top + (top - bottom) / 15)
    _legend(axes)
    return figure


def floor_against_across(cells: pl.DataFrame) -> Figure:
    figure, axes = _chart("Floor: similarity within a wave", "Similarity across waves")
    top = min(1, max(0.1, float(cells.select("noise_sim_text", "across_wave_sim_text").to_numpy().max())))
    axes.plot([0, top], [0, top], color="#aab2bc", lw=1)
    for moved, marker, colour, label in ((0, "o", _GREY, "within floor"), (1, "v", _BLUE, "moved beyond it")):
        some = cells.filter(text_moved_beyond_noise=moved)
        points = some["noise_sim_text"].to_numpy(), some["across_wave_sim_text"].to_numpy()
        size = 5 if cells.height < 300 else 2.5
        axes.plot(*points, marker, mec=colour, mfc="none", ms=size, alpha=0.8, label=label)
    _legend(axes)
    return figure


def permutation_null(counts: dict[str, int], moved: int) -> Figure:
    figure, axes = _chart("Cells moved beyond their floor", "Share of permutations")
    heights = np.zeros(max(map(int, counts)) + 1)
    heights[list(map(int, counts))] = list(counts.values())
    first = min(map(int, counts))
    edges = np.arange(first, len(heights) + 1) - 0.5
    axes.stairs(heights[first:] / heights.sum(), edges, fill=True, color="#b9c1cb", label="by chance alone")
    axes.axvline(moved, color=_BLUE, lw=2, label=f"observed: {moved:,}")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _legend(axes)
    return figure


def by_gap(pairs: pl.DataFrame) -> Figure:
    figure, axes = _chart("Days between two waves", "Similarity")
    across = pl.col("across_wave_sim_text")
    gaps = pairs.group_by("gap_days").agg(
        low=across.quantile(0.25, "linear"),
        across=across.median(),
        high=across.quantile(0.75, "linear"),
        floor=pl.median("noise_sim_text"),
    )
    days, low, middle, high, floor = gaps.sort("gap_days").to_numpy().T
    marker = "o" if len(days) < 25 else ""
    axes.fill_between(days, low, high, color=_BLUE, alpha=0.13, lw=0, label="middle half")
    axes.plot(days, middle, marker=marker, color=_BLUE, ms=4, label="across waves")
    axes.plot(days, floor, "--", color=_GREY, label="floor")
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    axes.set_ylim(bottom=0)
    _legend(axes)
    return figure
