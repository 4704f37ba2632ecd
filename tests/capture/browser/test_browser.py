"""Where the browser comes from: launched, crashed, attached to, or served by another process."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from driftfloor.capture.browser import chromium
from driftfloor.capture.browser.browsers import Browsers
from driftfloor.capture.parsing.replies import read
from driftfloor.capture.practice.engine import BRANDS, QUESTIONS, reply
from driftfloor.queries.errors import DriftfloorError
from driftfloor.queries.settings.pages import PageEngine
from playwright.async_api import async_playwright
from playwright.sync_api import sync_playwright

from tests.capture.browser.sites import CUSTOM, QUESTION, Site, answering, ask

STREAMLIT_APP = """
import time
import streamlit as st

def words(question):
    for word in ["You", " asked:", f" {question}", " See", " [Reviews](https://reviews.example/a)."]:
        time.sleep(0.2)
        yield word

st.sidebar.write("owner@account.example")
st.chat_message("assistant").write("Hello, how can I help?")
if question := st.chat_input():
    st.chat_message("user").write(question)
    st.chat_message("assistant").write_stream(words(question))
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(port, *command):
    process = subprocess.Popen(list(map(str, command)), start_new_session=True)
    try:
        for _ in range(1200):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert process.poll() is None
            time.sleep(0.1)
        yield
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM) if os.name == "posix" else process.terminate()
        process.wait()


def ask_alone(engine, questions=(QUESTION,), wave_number=1):
    async def run():
        async with Browsers(wave_number) as browsers:
            return await ask(browsers, engine, questions)

    return asyncio.run(run())


def test_the_practice_engine_is_captured_as_it_answers():
    question = QUESTIONS[0][1]
    asked = ask_alone(PageEngine(preset="practice-changing"), (question, question), wave_number=4)

    for times, reading in enumerate(asked.readings, 1):
        given = reply(question, "practice-changing", 4, times)
        assert (reading.answer, reading.citations) == (" ".join(given["sentences"]), given["sources"])
    assert "Simulated" in asked.capture.evidence


def test_the_changing_practice_engine_changes_half_of_its_answers_in_the_fourth_wave():
    def vendors(preset, wave):
        return [reply(question, preset, wave, 1)["sources"][0] for _, question, _ in QUESTIONS]

    first = vendors("practice-steady", 1)
    assert first == vendors("practice-steady", 9) == vendors("practice-changing", 3)
    assert sum(a != b for a, b in zip(first, vendors("practice-changing", 4), strict=True)) == 3
    assert all(url.split("/")[2] in BRANDS.values() for url in first)


def test_streamlit(tmp_path):
    (app := tmp_path / "app.py").write_text(STREAMLIT_APP)
    port = free_port()
    options = f"--server.port {port} --server.address 127.0.0.1 --server.headless true"
    quiet = "--browser.gatherUsageStats false --browser.serverAddress 127.0.0.1 --server.fileWatcherType none"
    engine = PageEngine(
        url=f"http://127.0.0.1:{port}/",
        prompt_box="[data-testid=stChatInputTextArea]",
        submit="[data-testid=stChatInputSubmitButton]",
        answer='[aria-label="Chat message from assistant"]',
        busy="[data-testid=stApp][data-test-script-state=running]",
    )
    with serving(port, sys.executable, "-m", "streamlit", "run", app, *options.split(), *quiet.split()):
        asked = ask_alone(engine)

    assert asked.reading.answer == f"You asked: {QUESTION} See Reviews.", asked.reading
    assert asked.reading.citations == ["https://reviews.example/a"]
    assert "account.example" not in asked.capture.evidence


def test_a_browser_that_dies_costs_one_draw():
    async def run(engine):
        async with Browsers() as browsers, browsers.client("chat", engine).visit() as visit:
            browser = await browsers.browser(engine)
            session = await browser.new_browser_cdp_session()
            processes = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
            asking = asyncio.create_task(visit.ask("Wait"))
            while not (visit.last_asking and visit.last_asking.sent):
                await asyncio.sleep(0.05)
            os.kill(
                next(p["id"] for p in processes if p["type"] == "browser"), getattr(signal, "SIGKILL", 15)
            )
            return await asking, await visit.ask(QUESTION)

    script = "busy(true); say('Plannery.'); if (question !== 'Wait') finish()"
    with Site() as site:
        engine = site.engine(CUSTOM.case(script, preset="deepseek"))
        lost, following = asyncio.run(run(engine))
    assert lost.failure.outcome == "error"
    assert read(following.evidence, engine).answer == "Plannery."


def test_the_death_of_playwrights_own_process_costs_one_draw_at_most(monkeypatch):
    started, start = [], asyncio.create_subprocess_exec

    async def noted(*command, **options):
        started.append(await start(*command, **options))
        return started[-1]

    monkeypatch.setattr(asyncio, "create_subprocess_exec", noted)

    async def run(engine):
        async with Browsers() as browsers, browsers.client("chat", engine).visit() as visit:
            await browsers.browser(engine)
            started[0].kill()
            return [await visit.ask(QUESTION) for _ in range(2)][-1]

    with Site() as site:
        engine = site.engine(CUSTOM.case(answering("Plannery.")))
        assert read(asyncio.run(run(engine)).evidence, engine).answer == "Plannery."


def test_attaching_uses_the_persons_own_browser_and_leaves_it_as_it_was(tmp_path):
    async def run(engine, port):
        async with async_playwright() as playwright:
            options = chromium.launch_options(playwright.chromium.executable_path)
            options["args"].append(f"--remote-debugging-port={port}")
            own = await playwright.chromium.launch_persistent_context(tmp_path, **options)
            await own.add_cookies([{"name": "who", "value": "me", "url": engine.url}])
            async with Browsers() as browsers:
                asked = await ask(browsers, engine)
            left = await own.pages[0].evaluate("location.href"), [c["name"] for c in await own.cookies()]
            await own.close()
            return asked, left

    port = free_port()
    with Site() as site:
        case = CUSTOM.case("busy(true); say(document.cookie); finish()", attach=f"http://127.0.0.1:{port}")
        asked, left = asyncio.run(run(site.engine(case), port))
    assert asked.reading.answer == "who=me"
    assert asked.capture.screenshot
    assert left == ("about:blank", ["who"])


def test_a_download_by_hand_arrives_while_driftfloor_is_attached(tmp_path):
    (tmp_path / "Default").mkdir()
    preferences = {"download": {"default_directory": str(tmp_path / "Downloads")}}
    (tmp_path / "Default/Preferences").write_text(json.dumps(preferences))
    with sync_playwright() as playwright:
        ours = chromium.launch_options(playwright.chromium.executable_path)

    async def run(engine, site):
        async with Browsers() as browsers:
            page = await (await browsers.browser(engine)).contexts[0].new_page()
            await page.goto(f"{site.url}/files")
            await page.click("a")
            async with asyncio.timeout(30):
                while not (tmp_path / "Downloads/notes.txt").exists():
                    await asyncio.sleep(0.05)

    port = free_port()
    own = ["--headless", "--no-sandbox", f"--user-data-dir={tmp_path}", f"--remote-debugging-port={port}"]
    with Site() as site, serving(port, ours["executable_path"], *ours["args"], *own, "about:blank"):
        site.pages["/files"] = (200, "<a download=notes.txt href='data:text/plain,Mine'>Save</a>")
        asyncio.run(run(site.engine(CUSTOM.case("", attach=f"http://127.0.0.1:{port}")), site))
    assert (tmp_path / "Downloads/notes.txt").read_text() == "Mine"


def test_a_playwright_server_in_another_process(tmp_path):
    port = free_port()
    # Left to itself the server would look for Playwright's headless shell, which set-up does not install.
    with sync_playwright() as playwright:
        ours = chromium.launch_options(playwright.chromium.executable_path)
    options = {"host": "127.0.0.1", "port": port, "wsPath": "/waves"}
    options |= {"executablePath": ours["executable_path"], "args": ours["args"]}
    (config := tmp_path / "server.json").write_text(json.dumps(options))
    command = [
        sys.executable,
        "-m",
        "playwright",
        "launch-server",
        "--browser",
        "chromium",
        "--config",
        config,
    ]
    with Site() as site, serving(port, *command):
        asked = ask_alone(
            site.engine(CUSTOM.case(answering("Plannery."), remote=f"ws://127.0.0.1:{port}/waves"))
        )
    assert asked.reading.answer == "Plannery."
    assert asked.capture.screenshot


def test_a_wrong_browser_path_stops_the_engine_with_the_fix(monkeypatch, tmp_path):
    monkeypatch.setenv("DRIFTFLOOR_BROWSER", str(tmp_path / "absent"))
    capture = ask_alone(PageEngine(preset="practice-steady")).capture
    assert capture.final
    assert "DRIFTFLOOR_BROWSER" in capture.failure.detail


def test_a_browser_is_found_where_windows_keeps_it_or_else_asked_for(monkeypatch, tmp_path):
    monkeypatch.delenv("DRIFTFLOOR_BROWSER", raising=False)
    for variable in ("PATH", "PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setattr(chromium, "MAC_APPS", ())
    monkeypatch.setattr(chromium, "_is_downloaded", lambda: False)
    monkeypatch.setattr(chromium, "_succeeds", lambda *command: False)
    with pytest.raises(DriftfloorError, match="Install Chrome, Edge or Chromium"):
        chromium.ensure_browser()

    edge = tmp_path / "Microsoft/Edge/Application/msedge.exe"
    edge.parent.mkdir(parents=True)
    edge.touch()
    assert chromium.installed_browser() == str(edge)
