import unicodedata

import polars as pl
import pytest
import regex
from driftfloor.analysis.measure import tokens
from driftfloor.analysis.measure.links import cited
from driftfloor.analysis.measure.mentions import holds, named_brands
from driftfloor.queries.settings.tracked import Brand, Fact
from hypothesis import given
from hypothesis import strategies as st

from tests.support import outside


def words(text, stopwords=("the",)):
    marks = tokens.tokenised(pl.Series([text]))
    return set(marks.names.gather(marks.only(tokens.is_word(marks.names, stopwords)).ids))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The ＢＥＳＴ free AI isn’t -well-known-", {"best", "free", "isn't", "well-known"}),
        ("[label](https://a.example/path) www.b.example/page end", {"label", "end"}),
        ("Rubyは楽しい。猫", {"ruby", "は楽", "楽し", "しい", "猫"}),
        ("https://a.example/x東京へ", {"東京", "京へ"}),
        ("한국 말 हिंदी", {"한국", "말", "हिंदी"}),
        ("A, B", set()),
    ],
)
def test_tokens(text, expected):
    assert words(text) == expected


def slow_words(text):
    unspaced = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}"
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
    text = regex.sub(rf"""(https?://|www\.)[^\s<>")\]{unspaced}]*""", " ", text)
    found = set()
    for word in regex.findall(r"[\p{L}\p{M}\p{Nd}'-]+", text):
        for run in regex.findall(f"[{unspaced}]+", word):
            found |= {run[i : i + 2] for i in range(max(len(run) - 1, 1))}
        parts = (part.strip("'-") for part in regex.split(f"[{unspaced}]+", word))
        found |= {part for part in parts if len(part) > 2 or regex.search(r"\p{Hangul}", part)}
    return found - {"the"}


@given(
    st.lists(
        st.sampled_from([*"abÉß9'’-_ \n\t\xa0.)東京のーกา한हिＡ\u0301", "the", "http://", "www.", "word"]),
        max_size=40,
    )
)
def test_tokens_agree_with_a_slow_reading_of_the_rules(parts):
    assert words("".join(parts)) == slow_words("".join(parts))


def sources(*links):
    return cited(pl.Series([list(links)], dtype=pl.List(pl.String))).select("sources", "domains").row(0)


@pytest.mark.parametrize(
    ("link", "page", "domain"),
    [
        (
            "https://www.Shop.example.co.uk/a/?utm_source=x&b=2&a=1#:~:text=hi",
            "shop.example.co.uk/a?a=1&b=2",
            "example.co.uk",
        ),
        ("https://www.google.com/url?q=https%3A%2F%2Fa.org%2Fx&sa=U", "a.org/x", "a.org"),
        ("https://youtu.be/abc?t=5", "youtube.com/watch?v=abc", "youtube.com"),
        ("https://xn--bcher-kva.de/caf%C3%A9", "bücher.de/café", "bücher.de"),
        ("https://someone.github.io/#/page", "someone.github.io#/page", "someone.github.io"),
        ("https://medium.com/@someone/post", "medium.com/@someone/post", "medium.com"),
        ("http://127.0.0.1:8000/a", "127.0.0.1:8000/a", "127.0.0.1"),
        ("a.org", "a.org", "a.org"),
    ],
)
def test_links_are_cleaned(link, page, domain):
    assert sources(link) == ([page], [domain])


def test_two_videos_are_two_sources_and_other_schemes_are_none():
    assert len(set(sources("https://youtube.com/watch?v=a", "https://youtube.com/watch?v=b")[0])) == 2
    assert sources("javascript:alert(1)", "mailto:a@b.example", "tel:5550100", "/search?q=x", "#note") == (
        [],
        [],
    )


def test_opaque_redirects_give_the_real_domain_or_nothing():
    opaque = "https://vertexaisearch.cloud.google.com/grounding-api-redirect/AbC"
    assert sources(opaque + "#driftfloor-domain=www.a.org") == (None, ["a.org"])
    icon_only = "https://b.org/#driftfloor-domain=b.org"
    assert sources("https://a.org/x", icon_only) == (["a.org/x"], ["a.org", "b.org"])
    assert (
        sources(opaque, "https://a.org/") == sources("https://www.google.com/goto?url=CAES") == (None, None)
    )


@given(st.from_regex(r"[a-v]{1,8}\.org(/[a-zA-Z0-9]{1,5}){0,3}", fullmatch=True), st.text(), st.booleans())
def test_tracking_never_splits_a_source_and_no_link_breaks_cleaning(page, junk, secure):
    assert sources(f"http{'s' * secure}://www.{page}/?utm_medium=x&gclid=1#top")[0] == [page]
    assert len(sources(junk, "https://" + junk)) == 2


BRANDS = {
    name: Brand() for name in ("Arc", "C++", "Zoom", "Toteme", "Asana", "ClickUp", "monday.com", "楽天")
}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Search the Arctic for vitamin C, then zoom in. Zoom in again.", []),
        ("See https://x.org/Asana or x.org/reviews/Asana", []),
        ("We ship on Monday.", []),
        ("Totême, ASANA, and Zoom's app", ["Toteme", "Asana", "Zoom"]),
        ("[Asana](https://x.org/Arc) beats _Zoom_ and **Click**Up", ["Asana", "Zoom", "ClickUp"]),
        ("Asana™, Ｚｏｏｍ® and Tote\u0302me", ["Asana", "Zoom", "Toteme"]),
        ("私はAsanaと楽天を使う", ["Asana", "楽天"]),
        ("clickup, Monday.com, C++. Arc/Zoom", ["ClickUp", "monday.com", "C++", "Arc", "Zoom"]),
    ],
)
def test_brand_mentions_in_order(text, expected):
    assert named_brands(pl.Series([text]), BRANDS).to_list() == [expected]


def test_an_everyday_name_can_be_told_from_the_brand():
    brands = {"monday.com": Brand(aliases=["Monday"], ignore=["on Monday"]), "C": Brand()}
    texts = pl.Series(["Try Monday.", "We ship on Monday.", "Start next Monday in C++ or C#."])
    assert named_brands(texts, brands).to_list() == [["monday.com"], [], []]


def test_mentions_agree_with_published_labels():
    answers = pl.read_csv(outside("data/geo_probe/geo_probe.csv.gz"))
    labels = pl.read_csv(outside("data/geo_probe/brand_labels.csv"))
    found = answers.with_columns(
        named=named_brands(answers["answer"], dict.fromkeys(labels["brand"], Brand()))
    )
    both = found.join(labels, ["intent_id", "engine", "replicate"])
    ours, theirs = both.select(pl.col("named").list.contains(pl.col("brand")), "mentioned").get_columns()
    assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) >= 0.97


def test_a_fact_matches_whole_numbers_and_words():
    texts = pl.Series(
        ["It is **$20**.", "Only $20.00 a month", "$200", "$20.50", "$20,000", "$20, once FREE"]
    )
    assert (
        holds(texts, Fact(intents=["q"], contains=["$20"], lacks=["free"])).to_list()
        == [True, True] + [False] * 4
    )
    assert holds(texts, Fact(intents=["q"], pattern=r"\$\d{3}")).to_list() == [
        False,
        False,
        True,
        False,
        False,
        False,
    ]
