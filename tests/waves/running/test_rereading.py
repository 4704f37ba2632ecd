"""All waves are read by the same rules, and a worse reading never replaces a better one."""

from datetime import UTC, datetime

import pytest
from driftfloor.capture.parsing.replies import read
from driftfloor.capture.parsing.saved_page import Header, compose
from driftfloor.queries.draws import Draw, draws_frame
from driftfloor.queries.errors import BadInput
from driftfloor.queries.outcomes import Outcome
from driftfloor.queries.settings.pages import PageEngine
from driftfloor.waves.archive import evidence
from driftfloor.waves.archive.database import Archive
from driftfloor.waves.archive.draws import current_draws
from driftfloor.waves.archive.evidence import EvidenceKind
from driftfloor.waves.running.draws import with_reading
from driftfloor.waves.running.engines import Engine
from driftfloor.waves.running.reparse import reparse
from selectolax.lexbor import LexborHTMLParser

from tests.waves.servers import edit, page_echo, rows, write_study

ANSWERS = [
    "Yes.",
    "Plannery suits small teams, and its free plan has room for ten.",
    "東京では電車が一番便利です。",
]
LINKS = [f"https://{name}.example/" for name in "abc"]
FOOT = "Answers can be wrong. Check them with care before you act on any."


def page(number):
    links = "".join(f'<a href="{link}{number}" class="link{n}"></a>' for n, link in enumerate(LINKS))
    return f"""<div class="turn"><div class="reply"><p>{ANSWERS[number]}</p>{links}
    <p class="foot">{FOOT}</p></div>
    <div class="poll">Was this helpful?</div><div class="time">Written in {number + 7} s</div>
    <div class="title">{ANSWERS[number][:3]}</div><div class="note">Something went wrong.</div></div>"""


def after_reparse(folder, before, after):
    """Saves a page for each answer, as capture would under the keys `before`."""
    keys = {"url": "http://127.0.0.1/", "prompt_box": "textarea", "answer": ".reply"}
    then, now = (PageEngine(**keys | each) for each in (before, after))
    selectors, draws = [*then.answer, *then.remove], []
    for number in range(len(ANSWERS)):
        tree = LexborHTMLParser(page(number))
        for index, selector in enumerate(selectors):
            for node in tree.css(selector):
                node.attrs["data-df"] = str(index)
        saved = compose(Header(selectors=selectors, signalled=True), tree.body.html)
        draw = Draw(
            **{
                "wave": "w",
                "engine": "p",
                "intent_id": f"q{number}",
                "phrasing_id": "1",
                "question": f"{number}?",
            },
            **{"replicate": 1, "sitting": "1", "outcome": Outcome.MISSING, "parser": "0"},
            captured_at=datetime.now(UTC),
            evidence_sha256=evidence.save(folder, EvidenceKind.PAGE_OR_REPLY, saved.encode()),
        )
        draws.append(with_reading(draw, read(saved, then)))
    Archive(folder).add_draws(draws_frame(draws))
    reparse(folder, {"p": Engine("p", now, "")}, ["w"])
    assert reparse(folder, {"p": Engine("p", now, "")}, ["w"])["changed"].item() == 0
    with Archive(folder).read() as reader:
        return current_draws(reader, ["intent_id", "answer", "citations"]).sort("intent_id")


CLEAN, WITH_FOOT = {"remove": ".foot"}, [f"{answer}\n{FOOT}" for answer in ANSWERS]


@pytest.mark.parametrize(
    ("before", "after", "answers"),
    [
        *((CLEAN, CLEAN | {"answer": slip}, ANSWERS) for slip in (".poll", ".time", ".note", ".new")),
        (CLEAN, {"remove": "p"}, ANSWERS),
        ({}, {"answer": ".foot"}, WITH_FOOT),
        ({}, CLEAN, ANSWERS),
        ({}, {"omit": ".foot"}, ANSWERS),
        ({}, {"remove": 'p:has-text("can be WRONG")'}, ANSWERS),
        ({}, {"remove": "text=Check them"}, ANSWERS),
        ({}, CLEAN | {"answer": ".poll"}, ANSWERS),  # the old layout, read by the new `remove`
        (CLEAN, {"remove": ".next-years-foot"}, ANSWERS),
        (CLEAN, {}, WITH_FOOT),
        ({"answer": ".poll"}, CLEAN, ANSWERS),
        ({"answer": ".turn", "remove": ".note"}, CLEAN, ANSWERS),
        (CLEAN, CLEAN | {"citations": ".link0"}, ANSWERS),
    ],
)
def test_the_better_reading_stands(tmp_path, before, after, answers):
    draws = after_reparse(tmp_path, before, after)
    assert draws["answer"].to_list() == answers
    assert draws["citations"].list.len().to_list() == [3] * 3


def test_a_scrap_of_the_answer_does_not_replace_it(tmp_path):
    assert after_reparse(tmp_path, CLEAN, {"answer": ".title"} | CLEAN)["answer"][1:].to_list() == ANSWERS[1:]


def test_a_link_that_is_no_source_goes_from_earlier_waves_too(tmp_path):
    draws = after_reparse(tmp_path, {}, {"not_sources": "a.example"})
    assert draws["citations"][0].to_list() == [f"{link}0" for link in LINKS[1:]]


def test_a_wave_reads_the_earlier_ones_again_after_an_edit(server, tmp_path, capsys):
    server.reply = lambda request: page_echo(request).replace("</div>", f'<p class="foot">{FOOT}</p></div>')
    study = write_study(tmp_path, server.page(), 2, 1)
    study.wave("one")
    edit(study, "pause_seconds", "remove = 'xpath=//p[2]'\npause_seconds")
    with pytest.raises(BadInput, match=r"remove = 'xpath.* cannot be applied to the pages of earlier waves"):
        study.wave("two")
    edit(study, "xpath=//p[2]", ".foot")
    assert study.wave("two").state == "complete"

    draws = study.draws()
    assert draws["answer"].str.ends_with("a source").to_list() == [True] * 4
    assert set(draws["browser"]) == {"headless"} and rows(study).height == 6
    study.wave("three")
    assert capsys.readouterr().err.count("Reading the saved pages") == 1
