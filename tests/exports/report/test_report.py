import base64
import json
import shutil
from contextlib import contextmanager
from dataclasses import replace
from xml.etree import ElementTree

import polars as pl
import pytest
from driftfloor.capture.browser.chromium import launch_options
from driftfloor.exports.digest.study import Digest
from driftfloor.exports.report import layout, quotes
from driftfloor.monitor import Study
from PIL import Image
from playwright.sync_api import sync_playwright
from selectolax.lexbor import LexborHTMLParser

from tests.exports.studies import SETTINGS, answers, study_of
from tests.support import DATA, run

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>\"'{{7*7}}$^$"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(**launch_options(playwright.chromium.executable_path))
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, width=1200):
    """Fails on any request, console message, dialog, broken picture or sideways scrolling."""
    page, noise = browser.new_page(viewport={"width": width, "height": 900}), []
    page.on(
        "request", lambda request: request.url.startswith(("data:", path.as_uri())) or noise.append(request)
    )
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: noise.append(what))
    page.goto(path.as_uri())
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert noise == []
    page.close()


def text_of(path, selector="main"):
    return " ".join(LexborHTMLParser(path.read_text("utf-8")).css_first(selector).text().split())


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return study_of(tmp_path_factory.mktemp("report"), answers())


@pytest.fixture(scope="module")
def result(study):
    return study.analyze()


@pytest.fixture(scope="module")
def report(study, result):
    return study.report(result)


@pytest.fixture
def elsewhere(study, tmp_path):
    return Study(shutil.copytree(study.path, tmp_path / "copy", ignore=shutil.ignore_patterns("exports")))


@pytest.mark.parametrize("width", [1200, 375])
def test_the_first_screen_answers_the_four_questions(browser, report, width):
    with opened(browser, report, width) as page:
        assert page.inner_text("h1") == "1 of 2 engines changed"
        overview = page.locator("#overview")
        for said in ("Engine moved, wave w3: 3 of 6 questions", "one false alert a year", "Yes.", "60 of 60"):
            assert said in overview.inner_text()
        box = overview.bounding_box()
        assert box["y"] + box["height"] < 900


def test_any_cell_opens_from_the_map_and_changes_are_marked(browser, report):
    with opened(browser, report) as page:
        assert page.locator(".map td a").count() == 12
        page.locator(".map td.no_change_found a").first.click()
        assert page.locator(":target blockquote").last.is_visible()
        assert page.locator(":target :is(ins, del)").count() == 0
        page.locator(".map td.changed a").first.click()
        assert {"Taskwren", "overtook", "35"} <= set(page.locator(":target ins").all_inner_texts())
        assert {"Plannery", "20"} <= set(page.locator(":target del").all_inner_texts())


def test_it_prints_without_the_navigation(browser, report):
    with opened(browser, report, 690) as page:
        page.emulate_media(media="print")
        assert not page.locator("nav").is_visible()
        assert page.locator("#answers .card:visible").count() == 3
        assert page.pdf().startswith(b"%PDF")


def test_its_figures_are_those_of_the_csv_files(study, report):
    row = pl.read_csv(study.exports / "verdicts.csv").filter(engine="moved").row(-1, named=True)
    card = text_of(report, "#engines .card")
    assert f"p = {row['evidence_p']:.2g}; an alert in this wave takes {row['alert_level']:.2g}" in card
    assert row["size_unit"] == "share"
    assert f"moved by {100 * row['size']:+.3g} points" in card
    summary = json.loads((study.exports / "summary.json").read_bytes())
    assert f"{summary['moved']} of {summary['cells_with_floor']} cells moved" in text_of(report)
    brand = pl.read_csv(study.exports / "brands.csv").filter(engine="moved", wave="w3", brand="Taskwren")
    low, high = brand.select("mention_rate_low", "mention_rate_high").row(0)
    assert f"50% {low:.0%} to {high:.0%}" in text_of(report, "#brands")


def test_a_given_result_is_what_both_the_page_and_the_tables_show(elsewhere, result):
    edited = replace(result, verdicts=result.verdicts.with_columns(verdict=pl.lit("drifting")))
    assert "2 of 2 engines are drifting" in text_of(elsewhere.report(edited), "h1")
    assert set(pl.read_csv(elsewhere.exports / "verdicts.csv")["verdict"]) == {"drifting"}


@pytest.mark.parametrize(
    ("verdict", "provisional", "headline"),
    [
        ("no_change_found", 0, "No change found"),
        ("undecidable", 0, "Too little data to tell"),
        ("possible", 0, "2 of 2 engines may have changed"),
        ("changed", 1, "2 of 2 engines changed, provisionally"),
    ],
)
def test_the_headline_claims_no_more_than_the_verdicts(elsewhere, result, verdict, provisional, headline):
    verdicts = result.verdicts.with_columns(verdict=pl.lit(verdict), provisional=provisional)
    assert text_of(elsewhere.report(replace(result, verdicts=verdicts)), "h1") == headline


def test_every_section_is_there_and_no_needless_caveat(report):
    assert "newcomer.example" in text_of(report, "#sources")
    assert "choice" in text_of(report, "#brands details")
    assert "100% → 0%" in text_of(report, "#facts")
    assert "E1 launch (2026-03-11)" in text_of(report, "#engines")
    for rule in ("first (chosen)", "last", "mean", "least drift", "most drift"):
        assert rule in text_of(report, "#method")
    assert "single sitting" not in text_of(report)
    chart = LexborHTMLParser(report.read_text("utf-8")).css_first("#engines img").attributes["src"]
    assert b"E1</text>" in base64.b64decode(chart.partition(",")[2])


def test_an_event_lies_between_its_waves(study, result):
    assert layout.placed_events(Digest.of(result), study.settings)[0].place == pytest.approx(1 + 3 / 7)


def test_a_change_led_by_sources_gets_a_chart_of_them(elsewhere, result):
    for channel, charts in (("text", 0), ("sources", 1)):
        led = replace(result, verdicts=result.verdicts.with_columns(channel=pl.lit(channel)))
        assert elsewhere.report(led).read_text("utf-8").count("Change in the sites cited of moved") == charts


def test_departures_are_listed(elsewhere, result):
    summary = result.summary | {"preregistered": "ab12", "departures": ["alpha went from 0.05 to 0.1"]}
    report = elsewhere.report(replace(result, summary=summary))
    assert "1 departure from" in text_of(report, "#overview")
    assert "alpha went from 0.05 to 0.1" in text_of(report, "#method")


def test_the_command_writes_the_same_bytes_again_and_saves_figures(study, report):
    before = report.read_bytes()
    done = run("report", "--study", study.path, "--figures", "--json")
    assert json.loads(done.stdout) == {"report": str(report)}
    assert report.read_bytes() == before
    for name in ("engine-2-moved-text", "floor", "null", "gap"):
        assert ElementTree.parse(study.exports / "figures" / f"{name}.svg").getroot().tag.endswith("svg")
        with Image.open(study.exports / "figures" / f"{name}.png") as image:
            assert image.width == 960


@pytest.mark.filterwarnings("error::UserWarning")  # a glyph that matplotlib lacks
def test_what_users_and_engines_wrote_stays_text(browser, tmp_path):
    links = ["javascript:alert(3)", " JavaScript:alert(4)//https://a.example", 'https://a.example/"><b>']
    draws = answers(engines=(MARKUP,), waves=2).with_columns(
        pl.col("question", "answer", "topic") + f" 日本語 {MARKUP}",
        pl.col("wave") + "週<b>",
        citations=pl.lit(json.dumps(links)),
    )
    name = json.dumps(MARKUP + " Inc")
    settings = f"{SETTINGS}[study]\nname = {name}\n[brands.{name}]\naliases = 'rivals'\n"
    report = study_of(tmp_path, draws, settings.replace("launch", name)).report(figures=True)
    with opened(browser, report, 375) as page:
        for place in ("header", "#engines h3", ".map tbody th", "#brands table", "blockquote"):
            assert MARKUP in page.locator(place).first.text_content()
        assert page.locator("script, [onerror]").count() == 0
        assert "javascript:alert(3)" in page.inner_text("#answers")
        assert page.evaluate("[...new Set([...document.links].map(a => a.protocol))]") == ["file:", "https:"]


def test_a_study_without_answers_says_what_to_do(browser, tmp_path):
    with opened(browser, Study.init(tmp_path / "study").report(), 375) as page:
        assert page.inner_text("h1") == "No answers yet"


def test_one_wave_shows_floors_and_its_failures(tmp_path):
    failed = (pl.col("engine") == "calm") & (pl.col("replicate") > 3)
    draws = answers(waves=1).with_columns(
        outcome=pl.when(failed).then(pl.lit("blocked")).otherwise(pl.lit("answered")),
        answer=pl.when(~failed).then("answer"),
    )
    text = text_of(study_of(tmp_path, draws).report())
    for said in ("Nothing to compare yet", "No. In each", "calm: 60% captured; 12 blocked", "of their words"):
        assert said in text


def test_an_engine_that_failed_throughout_and_one_that_left(tmp_path):
    blocked = (pl.col("engine") == "a") & (pl.col("wave") == "w3") | (pl.col("engine") == "c")
    draws = answers(("a", "b", "c")).filter((pl.col("engine") != "b") | (pl.col("wave") != "w3"))
    draws = draws.with_columns(
        outcome=pl.when(blocked).then(pl.lit("blocked")).otherwise(pl.lit("answered")),
        answer=pl.when(~blocked).then("answer"),
    )
    text = text_of(study_of(tmp_path, draws).report())
    for said in ("Cannot tell: a, b", "0 answers against the usual 30", "c: 0% captured"):
        assert said in text


def test_the_worked_example_shows_its_exclusions_and_caveats(tmp_path):
    study = Study(tmp_path / "study")
    study.import_answers(DATA / "worked_example" / "answers.csv")
    text = text_of(study.report(), "#method")
    for said in ("question changed3 cells", "pairs of waves tie on gap", "not comparable between engines"):
        assert said in text


def test_quotes_are_capped_with_the_changed_cells_first(elsewhere, result, monkeypatch):
    monkeypatch.setattr(quotes, "MOST_CELLS", 3)
    report = elsewhere.report(result)
    assert "it quotes 3 of 12 cells" in text_of(report)
    assert text_of(report, "#answers").count("Changed") == 3


def test_marks_take_whole_words_but_any_part_of_unspaced_script():
    assert quotes.marked("Art starts 20, not 200", ["art", "20"])[1::2] == ["Art", "20"]
    assert quotes.marked("東京都のAIは", ["京都", "ai"])[1::2] == ["京都", "AI"]
