"""Personas: Markdown files whose text is a system prompt, and whose front matter is never sent."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from ..errors import BadInput
from ..files import read_text
from ..settings.batteries import OWN_VOICE

_TARGET = re.compile(r"""(?im)^[ \t]*target[ \t]*[:=][ \t]*["']?(.*?)["']?[ \t]*(?: #.*)?$""")
_TARGET_BELOW = re.compile(r"(?im)^target ?:\n[ \t-]")
_MISPLACED = re.compile(r"(?m)(?<=^---\n)[a-z_]+:.*(?=(?:\n.+)*?\n---$)")


@dataclass(frozen=True)
class Persona:
    biography: str
    front_matter: str
    target: str | None  # the category that its author meant it to have


def read_personas(folder: Path) -> dict[str, Persona]:
    files = sorted(file for file in folder.glob("[!.]*") if file.suffix.lower() == ".md")
    files = [file for file in files if file.stem.lower() != "readme"]
    if not files:
        raise BadInput(f"{folder} has no personas. Put one Markdown file there for each, such as nurse.md.")
    for file in files:
        if file.stem in (*OWN_VOICE, "personas"):
            raise BadInput(f"{file}: {file.stem} is the name of a condition. Rename the file.")
    return {unicodedata.normalize("NFC", file.stem): _persona(file) for file in files}


def _persona(path: Path) -> Persona:
    text, front = _tidied(read_text(path, limit_mb=1)), ""
    if re.match(r"---|\+\+\+", text):
        fenced = re.fullmatch(r"(?s)(?:-{3,}|\+{3})(\n.*?)??\n(?:-{3,}|\+{3}|\.{3})(\n.*)?", text)
        if not fenced:
            raise BadInput(f"{path}, line 1: the front matter is not closed. End it with a line of ---.")
        front, text = (fenced[1] or "").strip(), (fenced[2] or "").strip()
    if stray := _TARGET.search(text) or (None if front else _MISPLACED.search(text)):
        raise BadInput(
            f"{path}: {stray[0].strip()!r} stands outside the front matter, and would be sent. "
            "Move it between two lines of --- at the very top of the file."
        )
    if not text:
        raise BadInput(f"{path} has no biography. Write one below the front matter.")
    targets = _TARGET.findall(front)
    if len(targets) > 1 or _TARGET_BELOW.search(front):
        raise BadInput(f"{path}: give the front matter one target, on one line, such as target: calm.")
    return Persona(text, front, (targets[0] or None) if targets else None)


def _tidied(text: str) -> str:
    """How an editor saves line ends, spaces and accents must not make a biography a new set-up."""
    lines = unicodedata.normalize("NFC", text).lstrip("\ufeff").replace("\xa0", " ").splitlines()
    return "\n".join(line.rstrip() for line in lines).strip()
