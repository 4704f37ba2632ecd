"""What each exported column means, for a bundle's README and for docs/columns.md."""

import tomllib
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

_HERE = Path(__file__).parent


def definitions() -> dict[str, Any]:
    return tomllib.loads((_HERE / "columns.toml").read_text("utf-8"))


def manual(template: str, **values: Any) -> str:
    """Nothing is escaped, so give it nothing that users wrote."""
    templates = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(template).render(definitions() | values).rstrip() + "\n"


if __name__ == "__main__":
    Path("docs/columns.md").write_bytes(manual("columns.md").encode())
