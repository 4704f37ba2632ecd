import asyncio
import json
import os
import stat
from pathlib import Path

import pytest
from driftfloor.capture.browser import browsers as browser
from driftfloor.capture.browser import chromium
from driftfloor.monitor import Study
from driftfloor.queries.errors import BadInput, DriftfloorError

from tests.capture.browser.sites import CUSTOM, QUESTION, SOURCE, Site, answering
from tests.support import run

# Opening ?enter stands for the person who signs in. The site replaces its token with each answer.
GATE = """
const database = await new Promise((resume) => {
  const request = indexedDB.open("account");
  request.onupgradeneeded = () => request.result.createObjectStore("keys");
  request.onsuccess = () => resume(request.result);
});
const keys = (mode) => database.transaction("keys", mode).objectStore("keys");
const settled = (request) => new Promise((resume) => (request.onsuccess = () => resume(request.result)));
if (location.search === "?enter") {
  await settled(keys("readwrite").put("secret", "key"));
  localStorage.who = "me";
  document.cookie = "token=1";
  document.title = "In";
}
window.key = await settled(keys("readonly").get("key"));
if (!document.cookie) document.body.innerHTML = "<input type=password>";
"""
WHO = """busy(true); await sleep(300); say(`${document.cookie} ${localStorage.who} ${window.key}`);
document.cookie += "1"; finish()"""


def study_of(folder, **engines):
    folder.mkdir(exist_ok=True)
    tables = [
        f"[engines.{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        for name, keys in engines.items()
    ]
    (folder / "study.toml").write_text("\n".join(tables))
    (folder / "questions.csv").write_text(f"intent_id,question\nteam,{QUESTION}\n")
    return Study(folder)


def keys_of(site, case):
    return site.engine(case).model_dump(exclude_unset=True)


def test_a_sign_in_outlives_its_browser_and_stays_private(tmp_path, monkeypatch):
    monkeypatch.setenv("DRIFTFLOOR_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(chromium, "has_screen", lambda: True)
    monkeypatch.setattr(browser, "has_screen", lambda: False)
    start, people = browser.Browsers.browser, []

    async def person(window):
        while not (
            window.contexts and window.contexts[0].pages and "page" in window.contexts[0].pages[0].url
        ):
            await asyncio.sleep(0.05)
        page = window.contexts[0].pages[0]
        await page.goto(page.url + "?enter")
        await page.wait_for_function("document.title === 'In'")
        await page.close()

    async def with_a_person(self, engine):
        window = await start(self, engine)
        people.append(asyncio.create_task(person(window)))
        return window

    with Site() as site:
        study = study_of(tmp_path / "study", chat=keys_of(site, CUSTOM.case(WHO, GATE, quiet_seconds=1)))
        assert "driftfloor login chat" in study.doctor()["detail"][-1]
        with monkeypatch.context() as patch:
            patch.setattr(browser.Browsers, "browser", with_a_person)
            path = study.login("chat")
        assert any("token=1 me secret" in detail for detail in study.doctor()["detail"])
        assert any("token=11 me secret" in detail for detail in study.doctor()["detail"])

    assert path.is_relative_to(tmp_path / "home")
    assert sorted(file.name for file in study.path.iterdir()) == ["questions.csv", "study.toml"]
    if os.name == "posix":
        assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]


def test_doctor_shows_the_step_that_fails(tmp_path):
    cited = answering(f'Try <a href="{SOURCE}">Plannery</a>.')
    with Site() as site:
        study_of(
            tmp_path,
            api={"preset": "openai-compatible", "base_url": site.url + "/api/401/v1", "model": "m"},
            good=keys_of(site, CUSTOM.case(cited)),
            broken=keys_of(site, CUSTOM.case(cited, submit="#gone", timeout_seconds=2)),
        )
        rows = json.loads(run("doctor", "--study", tmp_path, "--json", code=1).stdout)
        printed = run("doctor", "good", "--study", tmp_path).stdout

    def steps(engine):
        return [(row["step"], row["ok"]) for row in rows if row["engine"] == engine]

    assert steps("good") == [
        (s, True) for s in ("open", "prompt_box", "type", "submit", "busy", "answer", "citations")
    ]
    assert steps("broken") == [("open", True), ("prompt_box", True), ("type", True), ("submit", False)]
    assert steps("api") == [("answer", False)]
    picture = Path(rows[-1]["screenshot"])
    assert picture.read_bytes().startswith(b"\x89PNG") and not picture.is_relative_to(tmp_path)
    assert SOURCE in printed and "Screenshot:" in printed


def test_login_says_why_it_cannot_help(tmp_path, monkeypatch):
    monkeypatch.setattr(chromium, "has_screen", lambda: False)
    page = CUSTOM.keys | {"url": "http://127.0.0.1/"}
    study = study_of(
        tmp_path,
        page=page,
        own=page | {"attach": "http://127.0.0.1:9222"},
        api={"preset": "openai-compatible", "base_url": "http://127.0.0.1/v1", "model": "m"},
    )
    for name, message in {
        "typo": "Use one of page, own, api",
        "own": "sign in there",
        "api": "is an API",
    }.items():
        with pytest.raises(BadInput, match=message):
            study.login(name)
    with pytest.raises(DriftfloorError, match="needs a screen"):
        study.login("page")
