"""API keys and notification addresses, which stay outside the study so that it is safe to share."""

import os
from pathlib import Path

from ..queries.files import read_text
from .signin import private_folder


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
