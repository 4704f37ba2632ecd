"""What a page's class names, ids and labels say, and which of them will outlast its next build.

A build tool can produce any string, so no pattern tells a generated name. A name counts as written by a
person only if it holds one of the words below, and nothing that looks like a hash.
"""

import re
from functools import lru_cache

from .snapshots import Element

Words = frozenset[str]


def word_set(text: str) -> Words:
    return frozenset(text.split())


CHATTING = word_set("chat message msg prompt composer ask question query anything")
TYPING = word_set("input textbox textarea editor box field")
SEARCHING = word_set("search searchbox filter find suche suchen recherche rechercher buscar cerca zoeken")
SENDING = word_set("send submit ask senden absenden envoyer enviar invia verzenden")
ANSWERING = word_set("assistant bot ai answer reply response output received incoming")
CONTENT = word_set("content body markdown prose text bubble rendered result")
WORKING = word_set(
    "stop busy running streaming generating loading loader pending typing thinking working writing "
    "spinner spin pulse progress cursor caret dots cancel abort"
)
FINISHED = word_set("done complete completed finished copy regenerate retry rewrite like dislike thumbs")
REASONING = word_set("think thinking thought thoughts reasoning")
SUGGESTING = word_set("suggestion suggestions suggested followup followups follow related quick starters")
SOURCING = word_set("source sources citation citations cite cites reference references refs footnotes")
ADVERTISING = word_set("ad ads advert advertisement sponsored promo")
LABELLING = word_set(
    "avatar icon name author sender speaker who role label badge time timestamp date meta stats status "
    "actions toolbar controls feedback rating footer foot header disclaimer notice hint caption"
)
WARNING = word_set("notice alert warning error toast banner limit login")
LAYING_OUT = word_set(
    "log list thread conversation history turn row item card panel widget frame chip pill button btn"
)
PASSING_STATES = word_set(
    "state active focus focused hover empty blank selected current latest last first new open "
    "done complete completed finished busy running streaming generating loading pending typing"
)
VOCABULARY = (
    CHATTING | TYPING | SENDING | ANSWERING | CONTENT | WORKING | FINISHED | REASONING | SUGGESTING
) | (SOURCING | ADVERTISING | LABELLING | WARNING | LAYING_OUT)

# "message with actions" and "has-sources" say what an element contains, not what it is.
QUALIFIERS = word_set("with without has no can use show hide enable enabled disable disabled")
TEST_IDS = ("data-testid", "data-test-id", "data-test", "data-cy", "data-qa")
LABELS = ("aria-label", "title", "placeholder", "data-placeholder", "aria-placeholder", "alt", "value")
LONGEST_LABEL = 60  # characters; a longer one quotes the page's content
SHORT_WORDS = word_set("is to of on in up by id ui md el")

# Utility classes, as Tailwind's and Bootstrap's, say how an element looks.
_UTILITY = re.compile(
    r"(text|bg|border|cursor|content|justify|align|items|self|select|flex|list|box|caret|row)-"
)
_WORD = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[a-z]+|[A-Z]|\d+")
_PRONOUNCEABLE = re.compile(r"(?!.*[^aeiouy]{5})(?=.*[aeiouy])[a-z]{3,}")


@lru_cache(maxsize=20_000)
def words_in(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in _WORD.findall(name))


@lru_cache(maxsize=20_000)
def is_readable(name: str) -> bool:
    """Whether it is made of words. The first may be a maker's initials, as in "stChatInput"."""
    words = words_in(name)
    if not words or not re.fullmatch(r"[A-Za-z][A-Za-z_:.-]*", name):
        return False
    # CSS modules end a name with a hash, which can happen to be pronounceable: "Chat_reply__kedor".
    if re.search(r"__[A-Za-z]{5,6}$", name) and words[-1] not in VOCABULARY:
        return False
    if len(words) > 1 and len(words[0]) <= 3:
        words = words[1:]
    return all(word in VOCABULARY or word in SHORT_WORDS or _PRONOUNCEABLE.fullmatch(word) for word in words)


def is_lasting(name: str) -> bool:
    """For a class, an id or a test id."""
    if re.search("[:.]", name) or name.startswith(("css-", "sc-", "svelte-", "jsx-", "ng-", "_")):
        return False
    return is_readable(name) and not VOCABULARY.isdisjoint(words_in(name))


def is_lasting_key(key: str) -> bool:
    """For the name of a data attribute, which only some tools generate, as in data-v-1f3a."""
    has_known_word = not VOCABULARY.isdisjoint(words_in(key)) and bool(re.fullmatch("[a-z-]+", key))
    return key.startswith("data-") and "-cid-" not in key and (is_readable(key) or has_known_word)


def lasting_classes(element: Element) -> list[str]:
    classes = element.attributes.get("class", "").split()
    return [name for name in classes if is_lasting(name) and not _UTILITY.match(name)]


def machine_names(element: Element) -> list[str]:
    """What the page's programmer calls the element."""
    attributes = element.attributes
    names = [*lasting_classes(element), element.role, element.tag if "-" in element.tag else ""]
    for key, value in attributes.items():
        if key in ("id", "name", *TEST_IDS):
            names.append(value if is_lasting(value) else "")
        elif is_lasting_key(key) and key not in LABELS and value != "false":
            names.append(value if is_readable(value) and value != "true" else key)
    return [name for name in names if name]


def labels(element: Element) -> list[str]:
    """What the element is called for the page's user, besides its text."""
    found = [element.attributes.get(key, "") for key in LABELS]
    found.append(element.text_field.label if element.text_field else "")
    return [label for label in found if 0 < len(label) <= LONGEST_LABEL]


def is_named(element: Element, meaning: Words) -> bool:
    """Whether one of the element's machine names says that it is such a thing."""
    named = (words_in(name) for name in machine_names(element))
    return any(not meaning.isdisjoint(words) and QUALIFIERS.isdisjoint(words) for words in named)


def all_words(element: Element) -> set[str]:
    return {word for name in machine_names(element) + labels(element) for word in words_in(name)}
