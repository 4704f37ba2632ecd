import random
from datetime import UTC, datetime

import polars as pl
import pytest
from driftfloor.analysis.measure.links import clean
from driftfloor.monitor import BadInput, Study

from tests.answers import frame, study_of

TEXTS = [
    "100% [sure] a_b",
    "It's \\d; --",
    "STRAßE",
    "η οδός",
    "Лучший ДОМ",
    "最好的工具",
    "Cafe\u0301",
    "İSTANBUL ılık",
]
LINKS = [
    "https://www.Example.com/a",
    "http://user@docs.example.com:8080/?x",
    "example.com/b",
    "https://notexample.com/",
    "https://example.com.other.org/example.com",
    "https://other.org/?from=https://example.com/",
    "https://www.google.com/url?sa=t&q=https%3A%2F%2Fexample.com%2Fc",
    "https://redirect.org/abc#driftfloor-domain=example.com",
    "https://xn--bcher-kva.de/",
    "https://bücher.de/",
    "https://www.google.com/maps",
]


def study_with(folder, **columns):
    study = Study.init(folder)
    draws = pl.DataFrame(columns).with_row_index("replicate").with_columns(outcome=pl.lit("answered"))
    study.folder.archive.add_draws(draws)
    study.folder.archive.flush()
    return study


def test_a_search_is_literal_and_ignores_case_in_any_script(tmp_path):
    study = study_with(tmp_path, answer=TEXTS)
    searches = ["% [S", "'S \\D;", "strasse", "ΟΔΌΣ", "лучший дом", "工具", "CAFÉ", "istanbul ILIK"]
    for search, text in zip(searches, TEXTS, strict=True):
        assert study.answers(search).rows["answer"].to_list() == [text]
    assert [study.answers(search).total for search in (".*", "1_0", "")] == [0, 0, len(TEXTS)]


@pytest.mark.parametrize("site", ["example.com", "docs.example.com", "other.org", "bücher.de", "google.com"])
def test_a_cited_site_is_the_one_that_the_analysis_sees(tmp_path, site):
    study = study_with(tmp_path, citations=[None, [], *([link] for link in LINKS)])
    expected = {link for link in LINKS if f".{clean(link)[1]}".endswith(f".{site}")}
    for spelling in (site, f"https://WWW.{site.encode('idna').decode()}/"):
        assert set(study.answers(site=spelling).rows["citations"].list.first()) == expected != set()


def test_pages_follow_each_other_newest_first_whether_pending_or_not(tmp_path):
    rng = random.Random(1)
    days = [rng.choice([None, 1, 2, 3]) for _ in range(23)]
    times = [day and datetime(2026, 1, day, tzinfo=UTC) for day in days]
    study = study_with(tmp_path, captured_at=times[:15])
    study.folder.archive.add_draws(pl.DataFrame({"captured_at": times[15:], "replicate": range(15, 23)}))
    expected = sorted(range(23), key=lambda number: (days[number] or 0, number), reverse=True)
    for _ in range(2):
        pages = [study.answers(limit=10, offset=offset) for offset in (0, 10, 20, 10**30)]
        assert [page.total for page in pages] == [23] * 4
        assert pl.concat(page.rows for page in pages)["replicate"].to_list() == expected
        study.folder.archive.flush()


def test_filters_combine_and_leave_out_what_was_set_aside_or_superseded(tmp_path):
    study = study_of(tmp_path, frame(intents=2, engines=("a", "b")))
    study.exclude("a trial", replicate=1)
    again = study.draws().filter(wave="w1", engine="a", intent_id="q0", replicate=2).drop("excluded")
    study.folder.archive.add_draws(again.with_columns(attempt=2, outcome=pl.lit("error"), answer=None))
    assert study.answers().total == 32
    page = study.answers(engine="a", wave="w1", intent_id="q0", outcome="answered")
    assert page.rows["replicate"].to_list() == [5, 4, 3]
    assert study.answers(outcome="error").total == 1


@pytest.mark.parametrize(
    "wrong", [{"limit": 0}, {"limit": 1001}, {"offset": -1}, {"outcome": "ok"}, {"site": "/"}]
)
def test_a_wrong_argument_is_named(tmp_path, wrong):
    with pytest.raises(BadInput, match=next(iter(wrong))):
        Study.init(tmp_path).answers(**wrong)
