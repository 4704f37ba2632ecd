"""Citations as sources (cleaned URLs) and as registrable domains."""

import re
from functools import cache, lru_cache
from urllib.parse import parse_qs, unquote

import polars as pl
from publicsuffixlist import PublicSuffixList

_PARTS = re.compile(
    r"(?:https?:)?(?://)?(?:[^/?#@:]*(?::[^/?#@]*)?@(?=.*/))?([\w.-]*|\[[\da-f:]+\])(?::(\d+))?(?=[/?#]|$)"
    r"([^?#]*)\??([^#]*)#?(.*)",
    re.IGNORECASE | re.DOTALL,
)
_TRACKING = re.compile(
    r"(utm_\w*|srsltid|[gd]clid|[gw]braid|gad_\w+|fbclid|msclkid|mc_[ce]id|igshid|_ga|_gl)(=|$)", re.I
)
_GOOGLE = re.compile(r"google\.[a-z]{2,3}(\.[a-z]{2})?|")
_KNOWN_DOMAIN = "driftfloor-domain="


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_encoded_idn=False)  # hosts are decoded first, and this loads far faster


@lru_cache(maxsize=100_000)
def registrable(host: str) -> str:
    is_address = re.fullmatch(r"[\d.]+|\[.*", host)
    return host if is_address else _suffixes().privatesuffix(host) or host


@lru_cache(maxsize=100_000)
def clean(link: str) -> tuple[str | None, str | None] | None:
    """A link's page and host. Either is None where a redirect hides it; all is None if it is no web link."""
    parts = _PARTS.fullmatch(link.strip())
    if not parts:
        return None
    host, port, path, query, fragment = parts.groups(default="")
    host = host.lower().rstrip(".").removeprefix("www.")
    if "xn--" in host:
        host = ".".join(_unicode_label(label) for label in host.split("."))
    if _KNOWN_DOMAIN in fragment:
        return None, fragment.rpartition(_KNOWN_DOMAIN)[2].lower().removeprefix("www.")
    if path in ("/url", "/goto") and _GOOGLE.fullmatch(host):
        targets = [value for key in ("q", "url") for value in parse_qs(query).get(key, [])]
        return next((clean(target) for target in targets if target.startswith("http")), (None, None))
    if path.startswith("/grounding-api-redirect/"):
        return None, None
    if not host or ("." not in host and "//" not in link):  # a path, or a scheme such as tel:
        return None
    kept = [pair for pair in query.split("&") if pair and not _TRACKING.match(pair)]
    if host == "youtu.be":
        host, path, kept = "youtube.com", "/watch", [f"v={path.strip('/')}"]
    elif host in ("youtube.com", "m.youtube.com") and path == "/watch":
        host, kept = "youtube.com", [pair for pair in kept if pair.startswith("v=")]
    page = host + (f":{port}" if port not in ("", "80", "443") else "") + unquote(path).rstrip("/")
    page += "?" + unquote("&".join(sorted(kept))) if kept else ""
    if fragment.startswith(("/", "!")):  # a route of a one-page site, not a place on a page
        page += "#" + fragment.partition(":~:")[0]
    return page, host


def _unicode_label(label: str) -> str:
    try:
        return label.encode().decode("idna")
    except UnicodeError:
        return label


def cited(citations: pl.Series) -> pl.DataFrame:
    """Lists of `sources`, `hosts` and `domains`; null where any one of a draw's is hidden or unread.

    A link of which only the site is known, such as from an icon, leaves the draw's full links as they are.
    """
    links = citations.explode().drop_nulls().unique().to_list()
    cleaned = [(link, *found) for link in links if (found := clean(link))]
    table = pl.DataFrame(
        [(link, page, host, host and registrable(host)) for link, page, host in cleaned],
        dict.fromkeys(["link", "sources", "hosts", "domains"], pl.String),
        orient="row",
    )
    rows = citations.alias("link").to_frame().with_row_index()
    names = table.columns[1:]
    found = rows.explode("link").join(table, "link", maintain_order="left").group_by("index").agg(names)
    pages = pl.col("sources").list.drop_nulls()
    all_sites_known = pl.col("hosts").list.len() == pl.col("hosts").list.drop_nulls().list.len()
    found = found.with_columns(
        sources=pl.when(all_sites_known, pages.list.len() > 0).then(pages).otherwise("sources")
    )
    return rows.join(found, "index", "left", maintain_order="left").select(
        pl.when(pl.col("link").is_not_null() & (lists.list.len() == lists.list.drop_nulls().list.len()))
        .then(lists)
        .alias(name)
        for name, lists in ((name, pl.col(name).fill_null([])) for name in names)
    )
