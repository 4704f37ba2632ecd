"""Progress as lines and bars on standard error."""

import sys

from rich import progress as bars
from rich.console import Console

from ..exports.text.words import printable
from .progress import AskingEnded, DrawsDone, Note


class TerminalProgress:
    """A Progress. Bars are drawn only on a terminal, so that a log has just the lines."""

    def __init__(self) -> None:
        self._bars: bars.Progress | None = None
        self._bar_of: dict[str, bars.TaskID] = {}

    def __call__(self, event: Note | DrawsDone | AskingEnded) -> None:
        match event:
            case Note(text):
                self._print(text)
            case DrawsDone() if sys.stderr.isatty():
                self._draw(event)
            case AskingEnded() if self._bars:
                self._bars.stop()
                self._bars, self._bar_of = None, {}

    def _print(self, text: str) -> None:
        if self._bars:
            self._bars.console.out(printable(text), highlight=False)  # above the bars
        else:
            print(printable(text), file=sys.stderr, flush=True)

    def _draw(self, draws: DrawsDone) -> None:
        if self._bars is None:
            name = bars.TextColumn("{task.description}", markup=False)
            columns = name, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn()
            self._bars = bars.Progress(*columns, console=Console(stderr=True), transient=True)
            self._bars.start()
        if draws.engine not in self._bar_of:
            self._bar_of[draws.engine] = self._bars.add_task(printable(draws.engine), total=draws.planned)
        self._bars.update(self._bar_of[draws.engine], completed=draws.done)
