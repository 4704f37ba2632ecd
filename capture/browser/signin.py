"""Sign-ins, kept outside the study and readable by their owner only.

A sign-in is a copy of the browser's cookies and storage, not a profile: a profile loses its session
cookies when it closes, and stays locked after a crash.
"""

import json
import re
import shlex
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ...queries.errors import DriftfloorError
from ...queries.files import fingerprint, replacing
from ..private import private_folder


def file_stem(name: str, url: str | None) -> str:
    """Two studies may use one engine name for different sites."""
    host = urlsplit(url or "").hostname
    return re.sub(r"[^\w.-]", "_", f"{name[:60]}-{host}-{fingerprint([name, host])[:8]}")


class SignIn:
    def __init__(self, name: str, url: str | None) -> None:
        self.command = shlex.join(["driftfloor", "login", name])
        self.path = private_folder("sign-ins") / f"{file_stem(name, url)}.json"

    def load(self) -> Any:
        try:
            return json.loads(self.path.read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValueError):
            raise DriftfloorError(
                f"The saved sign-in {self.path} cannot be read. Delete it and run `{self.command}`."
            ) from None

    def save(self, state: Mapping[str, Any]) -> None:
        with replacing(self.path) as partial:
            partial.touch(mode=0o600)
            partial.write_bytes(json.dumps(state).encode())
