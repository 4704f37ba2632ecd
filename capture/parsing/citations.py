"""Finding an answer's sources, and telling "cited nothing" from "could not be read"."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote, urljoin, urlsplit

from ...queries.settings.pages import PageEngine
from .saved_page import Node, SavedPage, ancestors, is_shown

LONGEST_CHIP = 60  # characters; a chip holds a site's name, and anything longer is part of the answer
CITATION_NAME = re.compile(r"(^|[-_\s])(citation|cite|source[-_](chip|pill))(?![-_]\d|[a-z])", re.I)
CHIP_NAME = re.compile(r"(^|[-_\s])(chip|pill)(?![a-z])", re.I)
COUNTED = re.compile(r"\S.*\s\+\d{1,2}")  # "Site +2"
NUMBERED = re.compile(r"\[?\d{1,2}\]?")
SOURCES_LABEL = re.compile(r"([1-9]\d* )?(sources?|citations?|references)( ?\(?[1-9]\d*\)?)?:?", re.I)
URL_ATTRIBUTE = re.compile(r"href|data-(.*-)?(url|href)")
LIST_ATTRIBUTE = re.compile(r"data-.*(citation|source).*")
OPAQUE = re.compile(r"/goto\?|/url\?.*url=CAES|/grounding-api-redirect/")
FAVICON = re.compile(r"favicon.*?[?&](?:domain|domain_url|url)=(?:https?://)?([\w-]+(?:\.[\w-]+)+)", re.I)


def _label(node: Node) -> str:
    return " ".join(node.text(separator=" ").split())


def chips_in(blocks: list[Node]) -> list[Node]:
    """Citation marks, known on any site by their shape."""
    inside = (node for block in blocks for node in block.css("*") if node.mem_id != block.mem_id)
    return [node for node in inside if _is_chip(node)]


def _is_chip(node: Node) -> bool:
    label, attributes = _label(node), node.attributes
    if not 0 < len(label) <= LONGEST_CHIP or any(
        above.tag in ("pre", "code", "math") for above in ancestors(node)
    ):
        return False
    name = f"{attributes.get('class') or ''} {attributes.get('data-testid') or ''}"
    linked = node.css_first("a[href], [data-url]") is not None
    if CITATION_NAME.search(name) or (linked and (node.tag == "sup" or CHIP_NAME.search(name))):
        return True
    if COUNTED.fullmatch(label):
        return node.tag in ("a", "button") or (node.tag == "span" and "class" in attributes)
    return bool(NUMBERED.fullmatch(label)) and (node.tag == "a" or (node.tag == "sup" and "[" in label))


def read_citations(
    page: SavedPage, engine: PageEngine, chips: list[Node], links: list[Node]
) -> tuple[list[str] | None, str | None]:
    """The sources in the page's order; or None, and why."""
    listed = page.select(engine.citations + engine.cards)
    holders = page.in_order(listed + chips + ([] if engine.citations else links))
    urls = {node.mem_id: list(_urls(node, page.header.url)) for node in holders}
    found = [url for each in urls.values() for url in each if _is_source(url, page.header.url, engine)]
    detail = None
    # A list of sources stands in for the chips that point into it.
    if not any(urls[node.mem_id] for node in listed):
        unread = [node for node in chips + listed if not urls[node.mem_id] and not _is_footnote(node, found)]
        if unread:
            detail = f"{len(unread)} citation marks have no address that could be read."
        if len(unread) > len(found):  # a few of the sources would pass for all of them
            return None, detail
    if not found and _shows_sources(page, engine):
        return None, "The reply shows sources that the citation selectors do not match."
    return list(dict.fromkeys(found)), detail


def _is_footnote(node: Node, found: list[str]) -> bool:
    return bool(found and NUMBERED.fullmatch(_label(node)))


def _shows_sources(page: SavedPage, engine: PageEngine) -> bool:
    own_host = urlsplit(page.header.url).hostname
    for node in page.select(["body *"]):
        if not is_shown(node):
            continue
        if _is_sources_label(node):
            return True
        for url in _own_urls(node, page.header.url):
            if urlsplit(url).hostname != own_host and _is_source(url, page.header.url, engine):
                return True
    return False


def _is_sources_label(node: Node) -> bool:
    """A heading or button such as "5 sources", and not that word in a table or a sentence."""
    label = " ".join(node.text(deep=False).split())
    if not SOURCES_LABEL.fullmatch(label):
        return False
    for part in (node, *ancestors(node)):
        if part.tag in ("td", "th", "pre", "code"):
            return False
        if part.tag in ("p", "li") and not SOURCES_LABEL.match(_label(part)):
            return False
    return True


def _is_source(url: str, page_url: str, engine: PageEngine) -> bool:
    parts = urlsplit(url)
    places = [f"{parts.netloc.removeprefix('www.')}{parts.path}"]
    if parts.netloc == urlsplit(page_url).netloc:
        places.append(parts.path)
    return not any(place.startswith(tuple(engine.not_sources)) for place in places)


def _urls(node: Node, base: str) -> Iterator[str]:
    urls = [url for part in node.css("*") for url in _own_urls(part, base)]
    if not urls and (link := next((above for above in ancestors(node) if above.tag == "a"), None)):
        urls = list(_own_urls(link, base))
    if not urls and (domain := _favicon_domain(node)):
        yield f"https://{domain}/#driftfloor-domain={domain}"
    for url in urls:
        card = next((above for above in ancestors(node) if above.tag == "li"), node)
        domain = OPAQUE.search(url) and (_favicon_domain(node) or _favicon_domain(card))
        yield f"{url}#driftfloor-domain={domain}" if domain else url


def _own_urls(node: Node, base: str) -> Iterator[str]:
    for name, value in node.attributes.items():
        if not value or value.startswith("#"):
            continue
        with suppress(ValueError):  # neither JSON nor an address
            if LIST_ATTRIBUTE.fullmatch(name) and value.startswith("["):
                found = [
                    item["url"] for item in json.loads(value) if isinstance(item, dict) and item.get("url")
                ]
            else:
                found = [value] if URL_ATTRIBUTE.fullmatch(name) else []
            for url in (str(url).strip() for url in found):
                absolute = url if urlsplit(url).scheme else urljoin(base, url)
                if urlsplit(absolute).scheme in ("http", "https"):
                    yield absolute


def _favicon_domain(node: Node) -> str | None:
    """The domain behind the icons in `node`, if they agree on one."""
    icons = (FAVICON.search(unquote(image.attributes.get("src") or "")) for image in node.css("img"))
    domains = {icon[1].lower() for icon in icons if icon}
    return domains.pop() if len(domains) == 1 else None
