"""A reply that breaks off is no answer, and a whole one is, however it travels."""

import asyncio
import base64
import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from driftfloor.capture.browser.browsers import Browsers
from driftfloor.capture.parsing.endings import Ending, ending_of
from driftfloor.capture.parsing.replies import read
from hypothesis import given
from hypothesis import strategies as st

from tests.capture.browser.sites import CUSTOM, QUESTION, SOURCE, Site, ask_all

ONE, TWO = "Try Plannery.", " It is cheap."
WHOLE = ONE + TWO
DROP = None  # hangs up without a word


def event(**fields):
    return f"data: {json.dumps(fields)}\n\n"


def chunk(text, reason=None):
    return event(choices=[{"delta": {"text": text}, "finish_reason": reason}])


# What the server sends, by path. A number closes a socket with that code.
SCRIPTS = {
    "marked": [event(text=ONE), event(text=TWO), "data: [DONE]\n\n"],
    "marked-dropped": [event(text=ONE), event(text=TWO), "data: [DONE]\n\n", DROP],
    "unmarked": [event(text=ONE), event(text=TWO)],
    "short": [event(text=ONE)],
    "dropped": [event(text=ONE), DROP],
    "error": [event(text=ONE), event(error={"message": "Überlastet"})],
    "chunks": [chunk(ONE), chunk(TWO, "stop")],
    "chunks-short": [chunk(ONE)],
    "poll?1": [event(text=ONE, done=False)],
    "poll?2": [event(text=TWO, done=False)],
    "closed": [event(text=ONE), event(text=TWO), 1000],
    "failed": [event(text=ONE), 1011],
    "rest": [event(text=TWO), 1000],
}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        asked = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Access-Control-Allow-Origin", "*")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.play(self.path[1:] or asked, lambda data: b"%x\r\n%s\r\n" % (len(data), data), b"0\r\n\r\n")

    def do_GET(self):
        if not (key := self.headers["Sec-WebSocket-Key"]):
            return self.do_POST()
        digest = hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest()
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", base64.b64encode(digest).decode())
        self.end_headers()
        self.read_frame()
        self.play(self.path[1:], lambda data: bytes([0x81, len(data)]) + data, b"")

    def read_frame(self):
        if start := self.rfile.read(2):
            self.rfile.read(4 + (start[1] & 127))

    def play(self, name, framed, end):
        self.close_connection = True
        for step in SCRIPTS[name]:
            if step is DROP:
                return time.sleep(0.3)  # or the browser would throw away what it has not yet read
            if isinstance(step, int):
                self.wfile.write(b"\x88\x02" + step.to_bytes(2))
                return self.read_frame()
            self.wfile.write(framed(step.encode()))
            time.sleep(0.1)
        self.wfile.write(end)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def host():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


# Each page hides what went wrong: it stops being busy, and keeps the words that it has.
SHOW = """busy(true); const body = say("");
const show = (data) => { for (const [, text] of data.matchAll(/"text": "(.*?)"/g)) body.append(text) };"""


def fetching(host, name=""):
    return f"""{SHOW} try {{
      const response = await fetch("http://{host}/{name}", {{ method: "POST", body: question }});
      const reader = response.body.getReader();
      for (let part; !(part = await reader.read()).done; ) show(new TextDecoder().decode(part.value));
    }} catch {{}} finish()"""


def listening(host, name):
    return f"""{SHOW} const source = new EventSource("http://{host}/{name}");
    source.onmessage = ({{ data }}) => show(data); source.onerror = () => (source.close(), finish())"""


def over_sockets(host, *names):
    return f"""{SHOW} for (const name of {json.dumps(names)}) await new Promise((closed) => {{
      const socket = window.standing ?? new WebSocket(`ws://{host}/${{name}}`);
      socket.readyState ? socket.send(question) : (socket.onopen = () => socket.send(question));
      socket.onmessage = ({{ data }}) => show(data); socket.onclose = closed;
    }}); finish()"""


def test_a_cut_reply_is_truncated_and_a_whole_one_is_kept(host):
    standing = f"window.standing = new WebSocket('ws://{host}/dropped')"
    whole = {
        "stream with no mark": CUSTOM.case(fetching(host, "unmarked")),
        "dropped after its mark": CUSTOM.case(fetching(host, "marked-dropped")),
        "chunks": CUSTOM.case(fetching(host, "chunks")),
        "polled": CUSTOM.case(
            f"{SHOW} for (const n of [1, 2]) show(await (await fetch(`http://{host}/poll?${{n}}`)).text());"
            "finish()"
        ),
        "event source": CUSTOM.case(listening(host, "marked")),
        "socket closed": CUSTOM.case(over_sockets(host, "closed")),
        "socket dropped after its mark": CUSTOM.case(over_sockets(host, "marked-dropped")),
        "socket taken up again": CUSTOM.case(over_sockets(host, "dropped", "rest"), quiet_seconds=5),
    }
    cut = {
        "chunks cut": CUSTOM.case(fetching(host, "chunks-short")),
        "error event": CUSTOM.case(fetching(host, "error")),
        "dropped, shown as done": CUSTOM.case(fetching(host, "dropped") + "; body.id = 'end'", done="#end"),
        "event source dropped": CUSTOM.case(listening(host, "dropped")),
        "socket dropped": CUSTOM.case(over_sockets(host, "dropped")),
        "socket failed": CUSTOM.case(over_sockets(host, "failed")),
        "standing socket": CUSTOM.case(over_sockets(host, "dropped"), standing),
        "usually marked": CUSTOM.case(fetching(host), questions=("marked", "short")),
    }
    asked = ask_all(whole | cut)

    found = {name: each.reading.answer or each.reading.outcome for name, each in asked.items()}
    assert found == dict.fromkeys(whole, WHOLE) | dict.fromkeys(cut, "truncated")
    for name in cut:
        assert read(asked[name].capture.evidence, asked[name].engine).outcome == "truncated"
    assert {each.capture.browser for each in asked.values()} == {"headless"}

    async def in_a_later_run(engine):
        async with Browsers() as browsers:
            client = browsers.client("chat", engine)
            client.recall(asked["usually marked"].captures[0].evidence)
            async with client.visit() as visit:
                return await visit.ask("short")

    with Site() as site:
        assert asyncio.run(in_a_later_run(site.engine(cut["usually marked"]))).failure.outcome == "truncated"


def test_a_page_is_waited_for_only_while_it_can_still_change(host):
    link = f"add('<a href={SOURCE}>Reviews</a>', body)"
    start = "busy(true); const body = say('Plannery. '); await sleep(20); finish();"
    frames = f"let left = 20; const next = () => (left-- ? requestAnimationFrame(next) : {link}); next()"
    late = {
        "timer": f"setTimeout(() => {link}, 500)",
        "interval": f"const id = setInterval(() => (clearInterval(id), {link}), 500)",
        "frames": frames,
        "request": f"await (await fetch('http://{host}/marked')).text(); {link}",
    }
    cases = {name: CUSTOM.case(start + script, settle_seconds=20) for name, script in late.items()}
    # Waiting out this stillness would run into the time limit.
    cases["idle"] = CUSTOM.case(f"{start} {link}; setTimeout(() => 0, 1e6)", settle_seconds=100)
    asked = ask_all(cases)
    assert {name: each.reading.citations for name, each in asked.items()} == {
        name: [SOURCE] for name in cases
    }


@pytest.mark.parametrize(
    ("events", "ending"),
    [
        ('data: {"type":"message_start"}\ndata: {"type":"content_block_delta"}', Ending.OVERDUE),
        ('data: {"type":"message_start"}\nevent: message_stop\ndata: {}', Ending.MARKED),
        ('{"response":"a","done":false}\n{"response":"b","done":false}', Ending.OVERDUE),
        ('{"response":"a","done":false}\n{"response":"","done":true}', Ending.MARKED),
        (
            'data: {"type":"response.created"}\ndata: {"type":"response.completed","error":null}',
            Ending.MARKED,
        ),
        ('data: {"text":"a"}\nevent: error\ndata: {}\ndata: [DONE]', Ending.ERROR),
        ('42["stream_token",{"token":"a"}]\n42["task_end",{}]', Ending.MARKED),
        ('{"answer":"a","error":"none"}', Ending.UNMARKED),
        ('The server sends\n{"error": "no"}', Ending.UNMARKED),
    ],
)
def test_the_ends_of_common_formats(events, ending):
    assert ending_of(events) is ending


@given(st.lists(st.sampled_from(["[DONE]", '"done": true', '{"error": "x"}', "\n", "event: error", " end"])))
def test_an_answers_own_words_are_never_a_mark(words):
    assert ending_of(event(text=QUESTION) + event(text="".join(words))) is Ending.UNMARKED
