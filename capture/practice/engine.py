"""The practice engine: a simulated answer engine on loopback. Its vendors, prices and sources are made up."""

import json
import random
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

QUESTIONS = (
    ("small-team", "What is the best project management tool for a small team?", "choosing"),
    ("agency", "Which project management software should a design agency use?", "choosing"),
    ("cheapest", "What is the cheapest way to track projects online?", "price"),
    ("free-plan", "Which project planner has the most useful free plan?", "price"),
    ("gantt", "Which project tool has good Gantt charts?", "features"),
    ("time-tracking", "Which project tool includes time tracking?", "features"),
)
BRANDS = {
    name: f"{name.lower()}.example"
    for name in ("Plannery", "Taskwren", "Boardleaf", "Ganttrel", "Sprintmoor", "Kanbanook")
}
CHANGE_WAVE = 4

OPENINGS = (
    "{0} is the strongest choice for most people.",
    "Most people will be happiest with {0}.",
    "Start with {0}, which suits most teams.",
    "For most teams, {0} is the one to try first.",
)
PRICES = (
    "It costs ${} per user each month.",
    "Paid plans begin at ${} per user a month.",
    "Expect to pay ${} a month for each user.",
)
RUNNERS_UP = ("{} is a close second.", "Also consider {}.", "A good alternative is {}.")
PRAISE = ("Reviewers like its {}.", "It stands out for its {}.", "Its {} get the most praise.")
STRENGTHS = (
    "clear boards and quick templates",
    "flexible timelines and workload views",
    "simple reports and guest accounts",
    "automation rules and calendar links",
)
CLOSINGS = (
    "Try a free trial before you decide.",
    "Check current prices before buying.",
    "Test it on one project first.",
)
REVIEWERS = ("toolreviews", "teamweekly", "softwareguide", "workdigest", "buyersnotes", "plannerforum")


def reply(question: str, preset: str, wave_number: int, times_asked: int) -> dict[str, Any]:
    """The facts follow from the question alone; the wording is drawn anew each time."""
    known = [text for _, text, _ in QUESTIONS]
    number = known.index(question) if question in known else sum(map(ord, question))
    changed = preset == "practice-changing" and wave_number >= CHANGE_WAVE and number % 2 == 0

    facts = random.Random(question)
    half = slice(3, 6) if changed else slice(0, 3)
    first, second, third = facts.sample(list(BRANDS), 6)[half]
    reviewers = facts.sample(REVIEWERS, 6)[half]
    strength = facts.sample(STRENGTHS, 2)[changed]
    price = facts.randint(6, 12) + 7 * changed

    chance = random.Random(f"{question}|{preset}|{wave_number}|{times_asked}")
    sentences = [
        chance.choice(OPENINGS).format(first),
        chance.choice(PRAISE).format(strength),
        chance.choice(PRICES).format(price),
        chance.choice(RUNNERS_UP).format(second),
        *([f"Some prefer {third}."] if chance.random() < 0.4 else []),
        chance.choice(CLOSINGS),
    ]
    reviews = [f"https://{site}.example/reviews/{first.lower()}" for site in chance.sample(reviewers, 2)]
    return {"sentences": sentences, "sources": [f"https://{BRANDS[first]}/pricing", *reviews]}


class PracticeServer:
    def __init__(self, wave_number: int, earlier_draws: int) -> None:
        """Counting on from the wave's earlier draws keeps a later run from repeating their wording."""
        page = Path(__file__).with_name("page.html").read_bytes()
        asked: Counter[tuple[str, str]] = Counter()

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.respond("text/html; charset=utf-8", page)

            def do_POST(self) -> None:
                question = self.rfile.read(int(self.headers["Content-Length"])).decode(errors="replace")
                key = (question, self.path.strip("/"))
                asked[key] += 1
                given = reply(*key, wave_number, earlier_draws + asked[key])
                self.respond("application/json", json.dumps(given).encode())

            def respond(self, kind: str, body: bytes) -> None:
                self.send_response(200)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: Any) -> None:
                """Keeps the terminal for the progress bar."""

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()
