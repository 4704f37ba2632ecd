"""The folder for sign-ins, API keys and notification addresses. It is no part of any study."""

import os
from pathlib import Path

from platformdirs import user_data_path

from ..queries.files import read_text


def private_home() -> Path:
    home = os.environ.get("DRIFTFLOOR_HOME") or user_data_path("driftfloor", appauthor=False)
    return Path(home).expanduser().absolute()


def private_folder(name: str) -> Path:
    folder = private_home() / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder


def secrets_file() -> Path:
    return private_folder("secrets") / "secrets.env"


def secret(variable: str) -> str:
    """From the environment, or else from a NAME=value line, since services start without one's shell."""
    if value := os.environ.get(variable, "").strip():
        return value
    if secrets_file().is_file():
        for line in read_text(secrets_file(), limit_mb=1).splitlines():
            name, _, text = line.removeprefix("export ").partition("=")
            if name.strip() == variable:
                value = text.strip().strip("\"'")
    return value
