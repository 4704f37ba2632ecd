"""`doctor --fix` on chat pages that we did not write, from their address alone.

python benchmarks/real_uis.py [--python PYTHON] [--llama-server PROGRAM --model GGUF] [NAME ...]
python benchmarks/real_uis.py --imitations SEED

PYTHON is an interpreter that has the frameworks; those that it lacks are skipped. Each serves the app of its
name in chat_apps/, on 127.0.0.1, with a simulated model. llama.cpp's page is served with a real one.
After the repair, two new questions are asked, and their answers are held against the model's.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx
from driftfloor.capture.browser.browsers import Browsers
from driftfloor.capture.discovery.page.passages import letters
from driftfloor.capture.discovery.repair import repair
from driftfloor.queries.settings.pages import PageEngine

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.chat_apps import model
from tests.capture.browser.layouts import LAYOUTS
from tests.capture.browser.sites import ask
from tests.capture.browser.test_browser import free_port, serving
from tests.capture.discovery import pages

APPS = Path(__file__).with_name("chat_apps")
WATCHED = ["Which planner suits a small team?", "Is there a free one?", "What do larger firms use?"]
UNSEEN = ["Which of them works offline?", f"Show the prices in a {model.RICH}."]
CLOSED_WORLD = {
    "DRIFTFLOOR_BROWSER_ARGS": "'--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1'",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
}
# What follows the interpreter in each framework's command line.
COMMANDS = {
    "streamlit": "-m streamlit run {app} --server.port {port} --server.address 127.0.0.1 "
    "--server.headless true --server.fileWatcherType none "
    "--browser.gatherUsageStats false --browser.serverAddress 127.0.0.1",
    "gradio": "{app} {port}",
    "chainlit": "-m chainlit run {app} --host 127.0.0.1 --port {port} --headless",
    "panel": "{app} {port}",
    "nicegui": "{app} {port}",
    "shiny": "-m shiny run {app} --host 127.0.0.1 --port {port} --log-level error",
    "mesop": "{app} {port}",
}
LLAMA_OPTIONS = (
    "--host 127.0.0.1 --port {port} -t 1 -c 2048 -n 80 --temp 0 --offline --no-cache-prompt --log-disable"
)


def simulated_answer(url: str, question: str) -> tuple[str, list[str]]:
    return model.plain_text(question), [model.SOURCE]


def llamas_answer(url: str, question: str) -> tuple[str, None]:
    """At temperature 0, the API gives what the page was given."""
    request = {"messages": [{"role": "user", "content": question}]}
    reply = httpx.post(f"{url}v1/chat/completions", json=request, timeout=300, trust_env=False).json()
    return model.without_marks(reply["choices"][0]["message"]["content"]), None


async def try_page(name: str, url: str, expected: Callable[[str, str], tuple[str, list[str] | None]]) -> bool:
    began = time.monotonic()
    async with Browsers() as browsers:
        engine = PageEngine(url=url)
        found = await repair(browsers.client(name, engine), WATCHED)
        print(f"{name}: {found.changes or found.checks[-1].detail} ({time.monotonic() - began:.0f} s)")
        if not found.works:
            return False
        asked = await ask(browsers, engine.model_copy(update=found.changes), UNSEEN)
    faults = 0
    for question, reading in zip(UNSEEN, asked.readings, strict=True):
        text, sources = expected(url, question)
        if letters(reading.answer or "") != letters(text) or sources not in (None, reading.citations):
            print(f"  expected {text!r}\n  but read {reading}")
            faults += 1
    return not faults


def try_imitations(seed: int) -> None:
    """Our own imitations of the presets, with every class, id and test id made up anew."""
    for with_preset in (False, True):
        cases = {name: pages.imitation(name, seed, with_preset=with_preset) for name in LAYOUTS}
        found = pages.repair_all(cases)
        read = {name: each.reading.answer or "" for name, each in found.items() if each.reading}
        exact = [name for name, answer in read.items() if answer == pages.WHOLE]
        labelled = [name for name, answer in read.items() if answer == f"{pages.WHOLE}Reviews"]
        left_alone = [name for name, each in found.items() if each.repair.works and not each.repair.changes]
        print(
            f"imitations {'with their preset' if with_preset else 'from the address'}: {len(exact)} exact, "
            f"{len(labelled)} whole with a chip's label, {len(left_alone)} left alone, of {len(cases)}"
        )
        for name in found.keys() - {*exact, *labelled, *left_alone}:
            print(f"  {name}: {found[name]}")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=[*COMMANDS, "llama.cpp"])
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--llama-server")
    parser.add_argument("--model")
    parser.add_argument("--imitations", type=int, metavar="SEED")
    options = parser.parse_args()
    if options.imitations is not None:
        return try_imitations(options.imitations)
    whole = {}
    for name in options.names:
        port = free_port()
        if name == "llama.cpp":
            is_there, expected = options.llama_server and options.model, llamas_answer
            command = [options.llama_server, "-m", options.model, *LLAMA_OPTIONS.format(port=port).split()]
        else:
            check = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({name!r}))"
            is_there, expected = (
                subprocess.run([options.python, "-c", check]).returncode == 0,
                simulated_answer,
            )
            parts = COMMANDS[name].split()
            command = [
                options.python,
                *(part.format(app=APPS / f"{name}_app.py", port=port) for part in parts),
            ]
        if not is_there:
            print(f"{name}: not installed")
            continue
        with serving(port, *command):
            whole[name] = asyncio.run(try_page(name, f"http://127.0.0.1:{port}/", expected))
    print(f"whole answers from {sum(whole.values())} of {len(whole)}: {whole}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.environ.update(CLOSED_WORLD, DRIFTFLOOR_HOME=temporary, CHAINLIT_APP_ROOT=temporary)
        main()
