"""Small chat pages on loopback, and a way to ask many of them at once."""

import asyncio
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from driftfloor.capture.browser.browsers import Browsers
from driftfloor.capture.parsing.replies import read
from driftfloor.queries.settings.pages import PageEngine

QUESTION = "Which planner suits a small team?"
SOURCE = "https://reviews.example/planners"
ACCOUNT = "owner@account.example"
QUICK = {"quiet_seconds": 0.5, "settle_seconds": 0.2, "timeout_seconds": 40, "headless": True}

SCRIPT = """
const $ = (css) => document.querySelector(css);
const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));
const add = (html, to = $("#log")) => (to.insertAdjacentHTML("beforeend", html), to.lastElementChild);
const busy = (on) => ($("#working").innerHTML = on ? layout.busy : "");
const say = (html) => {
  const turn = add(layout.turn), body = turn.querySelector("[data-body]") ?? turn;
  body.innerHTML = html;
  return body;
};
const finish = () => { busy(false); if (layout.done) add(layout.done, $("#log").lastElementChild) };
const box = $("[data-box]");
async function send(event) {
  event.preventDefault();
  const question = box.value ?? box.innerText;
  box.value === undefined ? (box.textContent = "") : (box.value = "");
  add('<div class="mine message" style="white-space: pre-wrap"></div>').textContent = question;
  await reply(question);
}
$("form").onsubmit = send;
box.onkeydown = (event) => event.key === "Enter" && !event.shiftKey && send(event);
"""


@dataclass(frozen=True)
class Layout:
    """The markup of a chat page, and the study's keys for it. The reply's words go into [data-body]."""

    keys: dict
    form: str
    turn: str
    busy: str = ""
    done: str = ""
    chip: str = ""

    def page(self, reply, start=""):
        parts = json.dumps({"turn": self.turn, "busy": self.busy, "done": self.done, "chip": self.chip})
        return f"""<!doctype html><meta charset="utf-8"><title>Chat</title>
        <div id="side" style="position: fixed; top: 0; left: 0; width: 90px; height: 100%; background: red">
          {ACCOUNT}</div><!-- {ACCOUNT} -->
        <main data-user="{ACCOUNT}"><div id="log"></div>
        <form><span id="working"></span>{self.form}</form></main>
        <style>[contenteditable] {{ min-height: 2em }} form {{ margin-left: 100px }}</style>
        <script>const layout = {parts}; {SCRIPT}
        async function reply(question) {{ {reply} }}
        (async () => {{ {start} }})()</script>"""

    def case(self, reply, start="", questions=(QUESTION,), **keys):
        return Case(self.page(reply, start), self.keys | keys, questions)


@dataclass(frozen=True)
class Case:
    page: str
    keys: dict
    questions: tuple = (QUESTION,)
    status: int = 200


CUSTOM = Layout(
    {"prompt_box": "textarea", "submit": "button[type=submit]", "answer": ".reply", "busy": ".stop"},
    form='<textarea data-box></textarea><button type="submit">Send</button>',
    turn='<div><div class="reply message" data-body></div></div>',
    busy='<button type="button" class="stop">Stop</button>',
    chip=f'<a class="x7" href="{SOURCE}">Reviews +2</a>',
)


def answering(html):
    return f"busy(true); await sleep(60); say({json.dumps(html)}); finish()"


class Site:
    """Serves `pages` by path. /api/STATUS answers with that status, /api/cut and /api/stall as they say."""

    def __init__(self):
        self.pages = pages = {}

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, body = pages.get(urlsplit(self.path).path, (404, "Not found"))
                self.start(status, len(body.encode()))
                self.wfile.write(body.encode())

            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                kind = self.path.split("/")[2]
                self.start(int(kind) if kind.isdigit() else 200, 20)
                self.wfile.write(b"First half")
                time.sleep({"stall": 3, "cut": 0.3}.get(kind, 0))
                if kind != "cut":
                    self.wfile.write(b", the rest")

            def start(self, status, length):
                self.send_response(status)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.send_header("Content-Length", str(length))
                self.send_header("Retry-After", "7")
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def engine(self, case):
        path = f"/page{len(self.pages)}"
        self.pages[path] = (case.status, case.page)
        return PageEngine(**QUICK | case.keys | {"url": self.url + path + case.keys.get("url", "")})


@dataclass
class Asked:
    engine: PageEngine
    captures: list = field(default_factory=list)

    @property
    def capture(self):
        return self.captures[-1]

    @property
    def readings(self):
        return [capture.failure or read(capture.evidence, self.engine) for capture in self.captures]

    @property
    def reading(self):
        return self.readings[-1]


async def ask(browsers, engine, questions=(QUESTION,), name="chat"):
    async with browsers.client(name, engine).visit() as visit:
        return Asked(engine, [await visit.ask(question) for question in questions])


def ask_all(cases, pages=None):
    """Asks each named case, a few at a time, in one browser."""

    async def run(site):
        room = asyncio.Semaphore(6)

        async def one(case):
            async with room:
                return await ask(browsers, site.engine(case), case.questions)

        async with Browsers() as browsers:
            return dict(zip(cases, await asyncio.gather(*map(one, cases.values())), strict=True))

    with Site() as site:
        site.pages.update({path: (200, page) for path, page in (pages or {}).items()})
        return asyncio.run(run(site))


def answers(asked):
    """Each case's answer, or else its failure, so that a mismatch explains itself."""
    return {name: each.reading.answer or each.reading for name, each in asked.items()}
