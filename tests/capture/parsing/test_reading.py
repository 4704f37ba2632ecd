"""Reading evidence, which needs no browser."""

import subprocess
import sys

import pytest
from driftfloor.capture.parsing.replies import read
from driftfloor.capture.parsing.saved_page import Header, compose
from driftfloor.queries.settings.pages import PageEngine
from hypothesis import given
from hypothesis import strategies as st

ENGINE = PageEngine(url="http://127.0.0.1/chat", prompt_box="textarea", answer=".reply")


def reading(html, question="Which planner?"):
    return read(compose(Header("http://127.0.0.1/chat", question), f"<div class=reply>{html}</div>"), ENGINE)


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("Sorry, something went wrong. Please try again.", "error"),
        ("Something went wrong while generating the response.", "error"),
        ("You’ve reached your daily limit.", "rate_limited"),
        ("Something went wrong. Too many requests.", "rate_limited"),
        ("Please log&nbsp;in to continue.", "login_required"),
        ("Verify you are human", "blocked"),
        ("A CAPTCHA asks you to verify you are human.", "answered"),
        ("HTTP 429 means too many requests.", "answered"),
        ("Too many requests slow a server down.", "answered"),
        ("Access denied errors come from missing rights.", "answered"),
        ("I can't help with that.", "answered"),
        ("Working from home is common.", "answered"),
        ("0", "answered"),
    ],
)
def test_wording_counts_only_where_it_is_the_whole_point_of_the_reply(reply, outcome):
    assert reading(reply).outcome == outcome


def test_wording_that_the_question_asks_about_is_an_answer():
    assert reading("Too Many Requests.", "What is HTTP 429?").answer == "Too Many Requests."
    assert reading("Too many requests. Try again later.", "What is HTTP 429?").outcome == "rate_limited"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>One<br>two</p><ul><li>a</li><li><b>b</b>c</li></ul>", "One\ntwo\na\nbc"),
        ("<table><tr><th>a<th>b<tr><td><p>1</p><td>2</table>", "a\tb\n1\t2"),
        ("<pre>if x:\n    y</pre>", "if x:\n    y"),
        ("<details><summary>Thought for 1m 4s</summary>Hmm</details>Yes", "Yes"),
        ("Thought for the day: rest.", "Thought for the day: rest."),
        ("10 m<sup>2</sup> at <b>UTC +2</b>", "10 m2 at UTC +2"),
        ("<span class=citation-3>Cited prose</span> stays", "Cited prose stays"),
        (
            "<a href='https://a.example/'>Plannery</a> is good<sup><a href='#n1'>1</a></sup>.",
            "Plannery is good.",
        ),
    ],
)
def test_text(html, text):
    assert reading(html).answer == text


CODE = "<code>ls -l</code>"


@pytest.mark.parametrize(
    "block",
    [
        f"<pre><div><div>bash</div><div><button>Copy</button></div><div>{CODE}</div></div></pre>",
        "<pre><div><div>Python</div><button>Run</button></div><div class=cm-content>ls -l</div></pre>",
        f"<div><div><div><span>C++</span></div><div></div><div><pre>{CODE}</pre></div></div></div>",
        f"<div><div><span>Plain text</span><button>Kopieren</button></div><pre>{CODE}</pre></div>",
    ],
)
def test_the_bar_above_code_is_no_part_of_the_answer(block):
    assert reading(f"<p>Run</p>{block}<div>Python</div>{block}").answer == "Run\nls -l\nPython\nls -l"


@pytest.mark.parametrize(
    "lead", ["<p>Python</p>", "<h3>Python</h3>", "<div>Like this:</div>", "<code>x</code>"]
)
def test_the_answers_own_words_above_code_stay(lead):
    assert reading(f"<div>{lead}<pre>{CODE}</pre></div>").answer.count("\n") == 1


@pytest.mark.parametrize(
    ("end", "outcome"),
    [
        ("<p>Something went wrong while generating the response.</p>", "truncated"),
        ("<p>Its price isSomething went wrong. If this persists, contact us.</p>", "truncated"),
        ("<p>Network error</p><div>Retry</div>", "truncated"),
        ("<p>You’ve reached your daily limit. Try again later.</p>", "truncated"),
        ("<div class='box text-token-text-error'>Etwas ist schiefgelaufen.</div>", "truncated"),
        ("</div><div data-testid=stAlertContentError>エラーが発生しました", "truncated"),
        ("<p>It may say “Something went wrong.”</p>", "answered"),
        ("<p>It may say: Something went wrong.</p>", "answered"),
        ("<ul><li>Network error</li></ul>", "answered"),
        ("<p>Something went wrong. That is all it said before the crash.</p>", "answered"),
        ("<p>Sign up to keep track of your tasks.</p>", "answered"),
        ("<p class=error>Avoid this.</p><p>Do that.</p>", "answered"),
        ("<p class='error-boundary hover:text-error'>It is cheap.</p>", "answered"),
        ("<pre><span class=error>oops</span></pre>", "answered"),
        ("<p class=error hidden>Fehler</p>", "answered"),
    ],
)
def test_a_reply_that_ends_in_an_error_notice_is_cut_off(end, outcome):
    assert reading("<p>Plannery suits small teams.</p>" * 12 + end).outcome == outcome


def test_one_unreadable_mark_does_not_cost_the_full_links():
    link, mark = "<a href='https://a.example/1'>A</a>", "<span class=citation>Source</span>"
    assert reading(f"Plannery. {link} {mark}").citations == ["https://a.example/1"]
    assert reading(f"Plannery. {link} {mark * 3}").citations is None
    assert reading("<p>It is open <span>Source</span> software.</p>").citations == []


def test_citations_are_raw_absolute_and_in_order():
    links = [
        "https://b.example/?utm_source=x#:~:text=y",
        "/docs/a",
        "#top",
        "mailto:a@b.example",
        "http://[bad",
    ]
    cited = reading("".join(f'<a href="{link}">See</a>' for link in links)).citations
    assert cited == [links[0], "http://127.0.0.1/docs/a"]


@given(st.text())
def test_no_evidence_makes_the_reader_raise_or_invent_an_answer(evidence):
    assert read(evidence, ENGINE).answer is None
    assert read(f'<meta name=driftfloor content="[{evidence}">', ENGINE).answer is None


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("capture.parsing.replies", "playwright"),
        ("capture.trouble", "playwright httpx selectolax"),
        ("waves.running.engines", "playwright httpx selectolax"),
    ],
)
def test_a_library_is_loaded_only_when_it_is_needed(module, heavy):
    code = f"import sys, driftfloor.{module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not set(heavy.split()) & set(loaded.split())
