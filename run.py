"""Sets driftfloor up in .venv, browser included, and runs it. Needs only Python 3.11 or later.

python run.py demo      (or any other driftfloor command)
python run.py test      (ruff, pyright and pytest; further arguments go to pytest)
"""

import hashlib
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = str(ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))


def must(*command: str, advice: str = "") -> None:
    if code := subprocess.call(command, cwd=ROOT):
        sys.exit(advice or code)


def set_up(extra: str) -> None:
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = ENVIRONMENT / f"installed{extra}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Setting up in {ENVIRONMENT}. This happens once, and takes a minute or two.", file=sys.stderr)
    must(sys.executable, "-m", "venv", str(ENVIRONMENT), advice="On Debian or Ubuntu, install python3-venv.")
    options = "--quiet", "--disable-pip-version-check", "--no-compile"
    must(PYTHON, "-m", "pip", "install", *options, "--editable", f".{extra}")
    # pip would compile on one core, with every library's own tests, and leave out our code.
    compiling = PYTHON, "-m", "compileall", "-qq", "-j", "0", "-x", r"[/\\]tests[/\\]", "."
    subprocess.call(compiling, cwd=ROOT, stderr=subprocess.DEVNULL)
    stamp.write_text(wanted)


def test(arguments: list[str]) -> None:
    set_up("[test]")
    must(PYTHON, "-c", "from driftfloor.capture.browser.chromium import ensure_browser; ensure_browser()")
    must(PYTHON, "-m", "ruff", "check", ".")
    must(PYTHON, "-m", "ruff", "format", "--check", ".")
    must(PYTHON, "-m", "pyright", "--pythonpath", PYTHON)
    workers = min(os.cpu_count() or 1, 8) + 1  # many tests spend their time waiting for a page
    must(PYTHON, "-m", "pytest", "-q", "-n", str(workers), "--dist", "worksteal", *arguments)


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("driftfloor needs Python 3.11 or later, from https://www.python.org/downloads/")
    if arguments[:1] == ["test"]:
        return test(arguments[1:])
    set_up("")
    process = subprocess.Popen([PYTHON, "-m", "driftfloor.monitor", *arguments])
    signal.signal(signal.SIGTERM, lambda *_: process.terminate())
    while True:
        with suppress(KeyboardInterrupt):  # driftfloor got the same Ctrl-C, and is stopping cleanly
            sys.exit(process.wait())


if __name__ == "__main__":
    main(sys.argv[1:])
