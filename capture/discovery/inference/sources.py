"""The keys for sources that are not plain links in the answer: chips within it, and lists beside it."""

import re
from dataclasses import dataclass, field
from urllib.parse import urljoin, urlsplit

from ....queries.settings.pages import PageEngine
from ...parsing.citations import FAVICON, LIST_ATTRIBUTE, LONGEST_CHIP, SOURCES_LABEL, URL_ATTRIBUTE
from ..page import names
from ..page.passages import is_markdown, passages_in
from ..page.selectors import Purpose, Selector, candidates, given, matches_of
from ..page.snapshots import Element, lies_in, outermost
from ..page.traits import ElementForm
from .anatomy import Anatomy
from .doubt import CannotTell

SOURCES = Purpose(names.SOURCING | {"url", "chip", "pill"}, (ElementForm.HAS_LINK,))
ADVERTS = Purpose(names.ADVERTISING)
SERVICE_LABEL = re.compile(
    r"(share|tweet|report|(give|send|leave) (us )?feedback|feedback|powered by|upgrade|sign (in|up)|log in)"
    r"\b.{0,25}|learn more|privacy( policy| notice)?|terms( of \w+)?|permalink|download|export",
    re.I,
)
NEAREST_WRAPPERS = 4  # a card's list and its heading lie within this many levels of its link


@dataclass
class Sources:
    """What has to be added to the engine's keys."""

    chips: list[Selector] = field(default_factory=list)
    lists: list[Selector] = field(default_factory=list)  # the links of a list of sources
    adverts: list[Selector] = field(default_factory=list)
    not_sources: list[str] = field(default_factory=list)


def find_sources(anatomies: list[Anatomy], engine: PageEngine) -> Sources:
    found = Sources()
    known = given(engine.chips + engine.cards + engine.citations + engine.omit)
    for anatomy in anatomies:
        final = anatomy.recording.final
        for chip in chips_in_answer(anatomy):
            if not any(
                chip.holds(each) or each.holds(chip) for each in matches_of(known + found.chips, final)
            ):
                found.chips += _chip_selector(chip, anatomies)
        listed = listed_links(anatomy)
        for link in _links_beside(anatomy):
            if lies_in(link, matches_of(known + found.lists + found.adverts, final)):
                continue
            if not _is_source(_address(link, anatomy), engine.not_sources + found.not_sources):
                continue
            if link in listed:
                found.lists.append(_list_selector(link, anatomies))
            elif advert := _advert_around(link, anatomy):
                found.adverts += _advert_selector(advert, anatomies)
            elif _is_outside(link, anatomy) and anatomy.conversation.holds(link):
                found.not_sources.append(_place(_address(link, anatomy)))
    return found


def _address(link: Element, anatomy: Anatomy) -> str:
    try:
        address = urljoin(anatomy.recording.final.url, link.attributes["href"].strip())
    except ValueError:
        return ""
    return address if address.startswith("http") and not link.attributes["href"].startswith("#") else ""


def _place(address: str) -> str:
    parts = urlsplit(address)
    return f"{parts.netloc.removeprefix('www.')}{parts.path}"


def _is_source(address: str, not_sources: list[str]) -> bool:
    return not any(each.startswith(tuple(not_sources)) for each in (_place(address), urlsplit(address).path))


def _is_outside(link: Element, anatomy: Anatomy) -> bool:
    return urlsplit(_address(link, anatomy)).netloc != urlsplit(anatomy.recording.final.url).netloc


def _is_in_answer(element: Element, anatomy: Anatomy) -> bool:
    """Whether it stands in the answer's running text."""
    written = {each.element for each in anatomy.answer}
    block = next((each for each in element.lineage if each.is_drawn and not each.appearance.inline), None)
    is_a_picture = (
        block is not None and is_markdown(block) and not block.text and lies_in(block, anatomy.turns)
    )
    return block in written or is_a_picture or anatomy.holds_answer(element)


def _links_beside(anatomy: Anatomy) -> list[Element]:
    """The links that came with the reply, outside its text. Folded ones count too."""
    recording = anatomy.recording
    earlier = {each.attributes["href"] for each in recording.before.elements if each.is_link}
    new = [each for each in recording.final.elements if each.is_link and _address(each, anatomy)]
    new = [each for each in new if each.attributes["href"] not in earlier or lies_in(each, anatomy.turns)]
    inline = {each.attributes["href"] for each in new if _is_in_answer(each, anatomy)}
    # A hidden copy of the answer, as some pages keep for printing, brings no sources of its own.
    new = [each for each in new if each.is_drawn or each.attributes["href"] not in inline]
    return [each for each in new if not _is_in_answer(each, anatomy)]


def _advert_around(link: Element, anatomy: Anatomy) -> Element | None:
    parts = (each for each in reversed(link.lineage) if not anatomy.holds_answer(each))
    return next((each for each in parts if names.is_named(each, names.ADVERTISING)), None)


def listed_links(anatomy: Anatomy) -> list[Element]:
    """The sources outside the answer's text."""
    final = anatomy.recording.final
    headings = [each.element for each in passages_in(final) if SOURCES_LABEL.fullmatch(each.text)]
    listed = []
    for link in _links_beside(anatomy):
        around = [each for each in link.lineage[: NEAREST_WRAPPERS + 1] if not anatomy.holds_answer(each)]
        if _advert_around(link, anatomy) or any(names.is_named(each, names.SUGGESTING) for each in around):
            continue
        is_called_so = any(
            names.is_named(each, names.SOURCING) or any(map(each.holds, headings)) for each in around
        )
        is_service = SERVICE_LABEL.fullmatch(link.text or link.attributes.get("aria-label", ""))
        if is_called_so:
            listed.append(link)
        elif (
            is_service
            or not anatomy.conversation.holds(link)
            or anatomy.recording.is_beside_chat(link, final)
        ):
            continue
        # A link into the site itself is more often a follow-up, unless it leads to a page of its own.
        elif _is_outside(link, anatomy) or (
            link.text and not re.search(r"[?？]", link.text + link.attributes["href"])
        ):
            listed.append(link)
    return listed


def _list_selector(link: Element, anatomies: list[Anatomy]) -> Selector:
    """It may match links in an answer too, but no others."""
    wanted = {each: set(listed_links(each)) for each in anatomies}
    acceptable = (
        selector
        for selector in candidates([link], SOURCES, unplaced=link.lineage)
        if all(
            element in wanted[anatomy] or (element.is_link and _is_in_answer(element, anatomy))
            for anatomy in anatomies
            for element in selector.matches(anatomy.recording.final)
        )
        and not any(
            trait.words and trait.css.startswith(("[aria-label", "[title"))
            for trait in selector.steps[-1].traits
        )
    )
    if selector := next(acceptable, None):
        return selector
    raise CannotTell("citations", "The reply's sources cannot be told from the page's other links.")


def _advert_selector(advert: Element, anatomies: list[Anatomy]) -> list[Selector]:
    for selector in candidates([advert], ADVERTS):
        touched = (
            each.holds_answer(found) for each in anatomies for found in selector.matches(each.recording.final)
        )
        if selector.is_on_topic and not any(touched):
            return [selector]
    return []


def chips_in_answer(anatomy: Anatomy) -> list[Element]:
    """Marks of a source in the text that are more than a link."""
    inside = (
        each
        for passage in anatomy.answer
        for each in passage.element.subtree()
        if each is not passage.element
    )
    return outermost(each for each in inside if _is_chip(each) and not anatomy.holds_answer(each))


def _is_chip(element: Element) -> bool:
    if len(element.text) > LONGEST_CHIP or not element.appearance.inline:
        return False
    if any(above.tag in ("pre", "code") for above in element.lineage):
        return False
    holds_address = any(
        (URL_ATTRIBUTE.fullmatch(key) and value.startswith("http"))
        or (LIST_ATTRIBUTE.fullmatch(key) and value.startswith("["))
        for key, value in element.attributes.items()
    )
    if holds_address and not element.is_link:
        return True
    has_icon = any(FAVICON.search(each.attributes.get("src", "")) for each in element.children)
    return has_icon or names.is_named(element, names.SOURCING) or _trails_a_sentence(element)


def _trails_a_sentence(element: Element) -> bool:
    """A link in a wrapper of its own, after the last sentence of a paragraph, is no part of the prose."""
    if not element.parent or element.own_text or [each.is_link for each in element.children] != [True]:
        return False
    rest = element.parent.text.removesuffix(element.text).rstrip()
    return element.tag == "span" and rest != element.parent.text and rest.endswith((".", "!", "。"))


def _chip_selector(chip: Element, anatomies: list[Anatomy]) -> list[Selector]:
    """Only a name of its own will do. A mere place would take other words from later answers."""
    chips = {each: chips_in_answer(each) for each in anatomies}
    for selector in candidates([chip], SOURCES, unplaced=chip.lineage):
        if selector.steps[-1].is_named and all(
            not _is_in_answer(element, anatomy) or lies_in(element, chips[anatomy])
            for anatomy in anatomies
            for element in selector.matches(anatomy.recording.final)
        ):
            return [selector]
    return []


def cited_addresses(anatomy: Anatomy, engine: PageEngine) -> set[str]:
    """The listed sources that a reading under this engine should have."""
    omitted = matches_of(given(engine.omit), anatomy.recording.final)
    addresses = {_address(link, anatomy) for link in listed_links(anatomy) if not lies_in(link, omitted)}
    return {each for each in addresses if _is_source(each, engine.not_sources)}
