"""Finding brands and facts in answers."""

import re
from collections.abc import Mapping

import polars as pl

from ...queries.settings.tracked import Brand, Fact
from .links import clean
from .tokens import URL

# Well-known names that are also everyday words, where a capital letter does not tell the two apart.
_EVERYDAY = (
    r"(?m)(?:^|[.!?:] )[\W\d]*"
    r"(?:Zoom (?:[Ii]n|[Oo]ut)|Slack off|Excel (?:at|in)|Make (?:sure|a|an|the|it|your))\b"
    r"|\b(?:[Nn]ext|[Ll]ast|[Ee]very|[Ee]ach|[Tt]his|Cyber) Monday(?:[^.\w]|\.\s|\.?$)"
    r"|\bMonday(?: (?:morning|afternoon|evening|night)|(?: to | through | ?[-–] ?)\w+day)"
).replace(r"\b", r"(?-u:\b)")  # a Unicode word boundary makes the search twenty times slower
_BARE_URL = r"(?-u:\b)[a-zA-Z0-9.-]+\.[a-z]{2,}/[a-z0-9?#][!-~&&[^<>\x22)\]]]*"
_UNBOUNDED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af]")
_SWAPS = {"*": "", "`": "", "_": " ", "’": "'", "‐": "-", "‑": "-", "™": " ", "℠": " "}
_COMPOSING = r"[\p{M}\u1100-\u11ff&&[^\ufe0f\u20e3]]"  # joins the character before it, other than in an emoji


def _plain(texts: pl.Series) -> pl.Series:
    """Without accents, emphasis marks or doubled spaces."""
    # Each distinct character is normalised once, which is far quicker than normalising the texts.
    odd = texts.str.extract_all(r"[^\x00-\x7f]").explode().drop_nulls().unique()
    bare = odd.str.normalize("NFKD").str.replace_all(r"[\u0300-\u036f]", "").str.normalize("NFC")
    bare = bare.str.replace_many(_SWAPS)
    swaps = dict(zip(odd.filter(odd != bare), bare.filter(odd != bare), strict=True)) | _SWAPS
    texts = texts.str.replace_many(swaps).str.replace_all(r"[ \t]{2,}", " ")
    return texts.str.normalize("NFC") if bare.str.contains(_COMPOSING).any() else texts


def _pattern(phrase: str) -> str:
    """The phrase as whole words. Unspaced script has no word ends, and ends a Latin word beside it."""

    def edge(character: str, side: str) -> str:
        if not character.isalnum() or _UNBOUNDED.match(character):
            return ""
        return rf"(?-u:\b{{{side}-half}})" if character.isascii() else rf"\b{{{side}-half}}"

    return edge(phrase[0], "start") + pl.escape_regex(phrase) + edge(phrase[-1], "end")


def _spellings(names: list[str]) -> list[str]:
    plain = (name.strip() for name in _plain(pl.Series(names, dtype=pl.String)))
    return sorted(filter(None, plain), key=len, reverse=True)


def named_brands(texts: pl.Series, brands: Mapping[str, Brand]) -> pl.Series:
    """The brands that each text names, in order of first mention.

    Case does not matter, except that a name written like an ordinary word ("Zoom", "Best Buy") is not
    found in all lower case. An alias in lower case lifts that. An own brand is looked for as if it were the
    only one. Where another's name or `ignore` phrase covers all of its mentions, it is listed last.
    """
    prose = _plain(texts.str.replace_all(f"{URL}|{_BARE_URL}", " ")).str.replace_all(_EVERYDAY, " ")
    named = _named_together(prose, brands)
    for name, brand in brands.items():
        if brand.own and len(brands) > 1:
            alone = _named_together(prose, {name: brand})
            with_it = named.list.concat(alone).list.unique(maintain_order=True)
            named = with_it.zip_with(alone.list.len() > 0, named.list.filter(pl.element() != name))
    return named


def _named_together(prose: pl.Series, brands: Mapping[str, Brand]) -> pl.Series:
    """Where names overlap, the longest wins."""
    owners: dict[str, str] = {}
    needs_capital: dict[str, bool] = {}
    for brand, settings in brands.items():
        for name in _spellings([brand, *settings.aliases]):
            owners.setdefault(name.lower(), brand)
            ordinary = all(word.isalpha() and (word.istitle() or word.isupper()) for word in name.split())
            needs_capital[name.lower()] = needs_capital.get(name.lower(), True) and ordinary
    ignored = _spellings([phrase for brand in brands.values() for phrase in brand.ignore])
    if ignored:
        prose = prose.str.replace_all("(?i)" + "|".join(map(_pattern, ignored)), " ")
    # Taking in "++" and "#" keeps the brand C from matching C++ and C#.
    names = "|".join(map(_pattern, sorted(owners, key=len, reverse=True)))
    found, lower = pl.element(), pl.element().str.to_lowercase()
    everyday = (found == lower) & lower.is_in([name for name, needs in needs_capital.items() if needs])
    brand = pl.when(~everyday).then(lower).replace_strict(owners, default=None, return_dtype=pl.String)
    matches = prose.str.extract_all(rf"(?i)(?:{names})(?:\+\+|#)?")
    return matches.list.eval(brand).list.drop_nulls().list.unique(maintain_order=True)


def cites_own(hosts: pl.Series, brand: Brand) -> pl.Series:
    """Null where the citations are unknown, or the brand has no domains."""
    own = [found[1] for domain in brand.domains if (found := clean(domain)) and found[1]]
    if not own:
        return pl.repeat(None, len(hosts), dtype=pl.Boolean, eager=True)
    pattern = rf"(?:^|\.)(?:{'|'.join(map(pl.escape_regex, own))})$"
    return hosts.list.eval(pl.element().str.contains(pattern)).list.any()


def holds(texts: pl.Series, fact: Fact) -> pl.Series:
    """Phrases match in any case and as whole words and numbers: "$20" is not in "$200" or "$20.50"."""
    plain = _plain(texts.str.replace_all(URL, " ")).str.replace_all(r"\s+", " ")
    plain = plain.str.replace_all(r"(\d)[.,]00\b", "${1}").str.replace_all(r"(\d)[.,](\d)", "${1}_${2}")

    def has(phrases: list[str], pattern: str | None) -> pl.Series:
        found = texts.str.contains(pattern or r"[^\s\S]")
        for phrase in _spellings(phrases):
            phrase = re.sub(r"(?<=\d)[.,](?=\d)", "_", re.sub(r"(?<=\d)[.,]00\b", "", phrase))
            found = found | plain.str.contains("(?i)" + _pattern(phrase))
        return found

    absent = ~has(fact.lacks, fact.lacks_pattern)
    return absent & has(fact.contains, fact.pattern) if fact.contains or fact.pattern else absent
