"""Finding out why an engine does not work, and writing the keys that make it."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from ....capture.api.presets import cautions
from ....capture.api.prices import price_of
from ....capture.api.usage import usage_of
from ....capture.reply import Capture
from ....queries.draws import PriceBasis
from ....queries.errors import BadInput, DriftfloorError
from ....queries.questions import read_questions
from ....queries.settings.pages import PageEngine
from ....queries.settings.writing import as_toml, set_keys
from ....waves.costs import Money
from ....waves.running.engines import Engine, clients, fix_command, prepare, resolve
from ....waves.running.loop import run_async
from ...folder import StudyFolder

if TYPE_CHECKING:
    from ....capture.browser.checkup import Check
    from ....capture.discovery.repair import Repair

CHECKUP = {
    "engine": pl.String,
    "step": pl.String,
    "ok": pl.Boolean,
    "detail": pl.String,
    "screenshot": pl.String,
}


def doctor(study: StudyFolder, engine: str | None, question: str | None) -> pl.DataFrame:
    engines = engines_named(study, engine)
    _check_question(question)
    rows = run_async(_check(engines, question or study.questions[0].question))
    return pl.DataFrame(rows, schema=CHECKUP, orient="row")


def fix(study: StudyFolder, name: str | None, question: str | None) -> pl.DataFrame:
    """The last row says what became of study.toml, and is ok if the engine now works."""
    engine, *others = engines_named(study, name)
    _check_question(question)
    if others:
        raise BadInput(f"Name the engine to repair, as in `{fix_command(engine.name)}`.")
    if not isinstance(engine.settings, PageEngine):
        raise BadInput(
            f"{engine.name} is an API, which has no selectors. Run `driftfloor doctor` without --fix."
        )
    prepare([engine])
    questions = [*([question] if question else []), *_open_questions(study)]
    found = run_async(_repair(engine, questions))
    if found.changes:
        set_keys(study.settings_file, ("engines", engine.name), found.changes)
        verdict = f"Set {', '.join(found.changes)}."
    else:
        verdict = "Not changed, since the engine works." if found.works else "Not changed."
    written = [(f"set {key}", True, as_toml(value)) for key, value in found.changes.items()]
    steps = [*found.checks, *written, ("study.toml", found.works, verdict)]
    return pl.DataFrame([(engine.name, *step, None) for step in steps], schema=CHECKUP, orient="row")


def _check_question(question: str | None) -> None:
    if question is not None and not question.strip():
        raise BadInput("The question is empty. Give one, or leave it out to use the study's first.")


def _open_questions(study: StudyFolder) -> list[str]:
    """One of each intent, so that the replies differ. A battery's are too short to learn a page from."""
    try:
        questions = read_questions(study.path / "questions.csv")
    except BadInput:  # an engine can be set up before the questions are written
        return []
    return list({each.intent_id: each.question for each in questions}.values())


def engines_named(study: StudyFolder, name: str | None) -> list[Engine]:
    engines, place = resolve(study.settings), study.settings_file
    if not engines:
        raise BadInput(f"{place} has no engine. Add an [engines.NAME] table.")
    if name is not None and name not in engines:
        raise BadInput(f'{place} has no engine "{name}". Use one of {", ".join(engines)}.')
    return [engine for engine in engines.values() if name in (None, engine.name)]


async def _repair(engine: Engine, questions: list[str]) -> "Repair":
    from ....capture.browser.client import PageClient
    from ....capture.discovery.repair import repair

    async with clients([engine]) as ready:
        return await repair(cast(PageClient, ready[engine.name]), questions)


async def _check(engines: list[Engine], question: str) -> list[tuple[Any, ...]]:
    from ....capture.browser.checkup import Check, Checkup, check_page
    from ....capture.browser.client import PageClient

    rows = []
    for engine in engines:
        try:
            if engine.why_not_ready:
                raise BadInput(f"{engine.name} cannot be asked: {engine.why_not_ready}")
            async with clients([engine]) as ready:
                if isinstance(client := ready[engine.name], PageClient):
                    checkup = await check_page(client, question)
                else:
                    async with client.visit() as visit:
                        capture = await visit.ask(question)
                    checkup = Checkup(_api_steps(engine, capture))
        except DriftfloorError as error:  # such as a missing key, which must not hide the other engines
            checkup = Checkup([Check("set-up", False, str(error))])
        rows += [(engine.name, *step, checkup.screenshot) for step in checkup.steps]
    return rows


def _api_steps(engine: Engine, capture: Capture) -> "list[Check]":
    from ....capture.browser.checkup import Check, reading_steps

    steps = reading_steps(capture.failure or engine.read(capture.evidence or ""))
    if (api := engine.api) is None or isinstance(engine.settings, PageEngine):
        return steps
    if api.may_hide_citations:
        steps = [step._replace(ok=True) if step.step == "citations" else step for step in steps]
    if capture.evidence and not capture.failure:
        price = price_of(usage_of(capture.evidence, api), api, datetime.now(UTC), was_served=True)
        cost = price and Money(price.dollars, is_estimate=price.basis is not PriceBasis.REPORTED)
        steps.append(Check("cost", True, cost.worded() if cost else "unknown; dollars_per_draw can state it"))
    return steps + [Check(subject, True, text) for subject, text in cautions(engine.settings, api).items()]
