"""Entries that have the operating system run `driftfloor schedule`. They are printed, never installed."""

import os
import plistlib
import shlex
import subprocess
import sys
from pathlib import Path
from xml.sax.saxutils import escape

from ...capture.private import private_home
from ...queries.errors import BadInput
from ...queries.files import fingerprint

EVERY_MINUTES = 10
_PASSED_ON = ("DRIFTFLOOR_BROWSER", "DRIFTFLOOR_BROWSER_ARGS", "PLAYWRIGHT_BROWSERS_PATH")


def entry(system: str, study: Path) -> str:
    # Without -P, a Python file in the folder that the system starts us in could shadow a library.
    command = [sys.executable, "-P", "-m", "driftfloor.monitor", "schedule", "--study", str(study)]
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    environment["DRIFTFLOOR_HOME"] = str(private_home())  # it can depend on variables that a service lacks
    for word in (*command, *environment.values()):
        if not word.isprintable():
            raise BadInput(f"{word!r} has a line break or another control character. Rename it.")
    log = str(study / "schedule.log")
    match system:
        case "cron":
            return _cron(command, environment, log)
        case "systemd":
            return _systemd(command, environment)
        case "launchd":
            return _launchd(command, environment, log, f"driftfloor.{fingerprint(study)[:8]}")
        case _:
            return _windows(command)


def _cron(command: list[str], environment: dict[str, str], log: str) -> str:
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in environment.items())
    line = f"{variables}{shlex.join(command)} --once >> {shlex.quote(log)} 2>&1"
    # cron reads % as a line break, even inside quotes. Empty quotes part a backslash from ours.
    return f"*/{EVERY_MINUTES} * * * * " + line.replace("\\%", "\\''%").replace("%", "\\%") + "\n"


def _systemd(command: list[str], environment: dict[str, str]) -> str:
    def quoted(word: str) -> str:
        return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'

    lines = [
        "[Unit]",
        "Description=driftfloor schedule",
        "",
        "[Service]",
        "ExecStart=" + " ".join(quoted(word).replace("$", "$$") for word in command),
        *("Environment=" + quoted(f"{name}={value}") for name, value in environment.items()),
        "KillMode=mixed",
        "Restart=on-failure",
        "RestartSec=60",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "\n".join(lines) + "\n"


def _launchd(command: list[str], environment: dict[str, str], log: str, label: str) -> str:
    job = {
        "Label": label,
        "ProgramArguments": [*command, "--once"],
        "EnvironmentVariables": environment,
        "RunAtLoad": True,
        "StartInterval": EVERY_MINUTES * 60,
        "StandardErrorPath": log,
    }
    return plistlib.dumps(job).decode()


def _windows(command: list[str]) -> str:
    if any(word.count("%") > 1 for word in command):
        raise BadInput("Task Scheduler would read the % signs in this path as a variable. Rename the folder.")
    # The two battery settings and the time limit default to stopping a laptop's task.
    task = f"""<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <TimeTrigger>
      <Repetition><Interval>PT{EVERY_MINUTES}M</Interval></Repetition>
      <StartBoundary>2020-01-01T00:00:00</StartBoundary>
    </TimeTrigger>
  </Triggers>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
  </Settings>
  <Actions>
    <Exec>
      <Command>{escape(command[0])}</Command>
      <Arguments>{escape(subprocess.list2cmdline([*command[1:], "--once"]))}</Arguments>
    </Exec>
  </Actions>
</Task>
"""
    # Plain ASCII, as a Windows shell may save it in any encoding.
    return task.encode("ascii", "xmlcharrefreplace").decode()
