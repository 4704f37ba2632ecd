"""The command line: registers the commands, and turns errors into messages and exit codes."""

import atexit
import gc
import io
import os
import signal
import sys
from importlib import import_module

import typer

from ...queries.errors import BadInput, DriftfloorError
from .commands.compare import one_option_each
from .common import Exit, say

COMMANDS = """demo init wave import_ analyze status report compare export exclude login doctor reparse
    confirm stock schedule plan preregister bundle verify"""

app = typer.Typer(
    help="Tells whether an answer engine really changed its answers, or just reworded them.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for name in COMMANDS.split():
    app.command(name.rstrip("_"))(import_module(f".commands.{name}", __package__).command)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a Windows pipe cannot spell every question
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # more would only spin while numpy loads
    # Searching the libraries' objects for garbage, often and again at the exit, would slow short commands.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too leaves no partial file
    try:
        app(one_option_each(sys.argv[1:]), prog_name="driftfloor")
    except DriftfloorError as error:
        say(f"Error: {error}", err=True)
        sys.exit(Exit.BAD_INPUT if isinstance(error, BadInput) else Exit.FAILED)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        say(f"Error: {error.strerror or error}{place}. What was already stored is safe.", err=True)
        sys.exit(Exit.FAILED)
