"""Simulated engines on loopback, and studies that ask them."""

import json
import sys
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from driftfloor.monitor.study import Study
from driftfloor.queries.files import write_text
from driftfloor.waves.archive.attempts import every_attempt

DENIED = (401, {"error": {"message": "No"}}, {})
PAGE = """<!doctype html><meta charset="utf-8"><title>Simulated chat</title>
<main></main><form><textarea></textarea><button type="submit">Send</button></form>
<p class="busy" hidden>Working</p>
<script>
const $ = (selector) => document.querySelector(selector);
$("form").onsubmit = async (event) => {
  event.preventDefault();
  const body = JSON.stringify({ input: $("textarea").value });
  $("textarea").value = "";
  $(".busy").hidden = false;
  const reply = await (await fetch(location.pathname, { method: "POST", body })).text();
  $("main").insertAdjacentHTML("beforeend", reply + '<p class="done">Done</p>');
  $(".busy").hidden = true;
};
</script>"""


@dataclass
class Request:
    number: int
    path: str
    headers: dict
    body: dict
    at: float

    @property
    def question(self):
        return self.body.get("input") or self.body["messages"][-1]["content"]


def chat(text, ending="stop", **message):
    choice = {
        "index": 0,
        "finish_reason": ending,
        "message": {"role": "assistant", "content": text, **message},
    }
    return {"id": "c1", "object": "chat.completion", "created": 1, "model": "m-1", "choices": [choice]}


def echo(request):
    return chat(f"Answer {request.number} to {request.question}")


def page_echo(request):
    link = '<a href="https://source.example/a">a source</a>'
    return f'<div class="reply"><p>Answer {request.number} to {request.question}</p>{link}</div>'


class Server(ThreadingHTTPServer):
    """Serves PAGE, and answers each POST with `reply(request)`: a body, or (status, body, headers)."""

    request_queue_size = 64

    def __init__(self, reply=echo):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.requests, self.lock = reply, [], threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.released = threading.Event()  # a reply that is meant to hang waits for this
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError | json.JSONDecodeError):  # a killed client
            super().handle_error(request, client_address)

    def asked(self, engine):
        return [request for request in self.requests if request.path.split("/")[1] == engine]

    def api(self, name="a", extra=""):
        return (
            f'[engines.{name}]\npreset = "openai-compatible"\nbase_url = "{self.url}/{name}"\nmodel = "m"\n'
            f"{'' if 'concurrency' in extra else 'concurrency = 1'}\n{extra}\n"
        )

    def page(self, name="p", extra=""):
        return (
            f'[engines.{name}]\nurl = "{self.url}/{name}"\nprompt_box = "textarea"\nsubmit = "button"\n'
            f'answer = ".reply"\nbusy = ".busy"\ndone = ".done"\npause_seconds = 0\n{extra}\n'
        )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.respond(200, PAGE, {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        with self.server.lock:
            request = Request(len(self.server.requests) + 1, self.path, headers, body, time.monotonic())
            self.server.requests.append(request)
        reply = self.server.reply(request)
        if reply is not None:  # None hangs up
            self.respond(*(reply if isinstance(reply, tuple) else (200, reply, {})))

    def respond(self, status, body, headers):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", "Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        """Keeps the output clean."""


class Clocked(Study):
    """A study whose clock stands wherever the test puts it."""

    time = datetime(2026, 1, 5, 8, tzinfo=UTC)  # a Monday

    def __init__(self, path):
        super().__init__(path, clock=lambda: self.time)


def write_study(folder, tables, questions=3, replicates=2, kind=Study):
    folder.mkdir(exist_ok=True)
    (folder / "study.toml").write_text(f"[study]\nreplicates = {replicates}\n{tables}", encoding="utf-8")
    rows = "".join(f"q{n},Question {n}?\n" for n in range(questions))
    (folder / "questions.csv").write_text(f"intent_id,question\n{rows}")
    return kind(folder)


def edit(study, old, new):
    file = study.path / "study.toml"
    assert old in file.read_text("utf-8")
    write_text(file, file.read_text("utf-8").replace(old, new))


def rows(study):
    """Every attempt and reading, in the order stored."""
    with study.folder.archive.read() as reader:
        return every_attempt(reader)


def records(study, kind):
    with study.folder.archive.read() as reader:
        return reader.records(kind)


def wait_for(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.02)
