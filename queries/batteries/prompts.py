"""A battery as the questions that it asks, and the audit of a prompt against its sources."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..errors import BadInput
from ..files import fingerprint
from ..questions import QUESTION_LIMIT, BatteryCondition, Question
from ..settings.apis import takes_a_system_prompt
from ..settings.batteries import Battery
from ..settings.study import Settings
from .items import LETTERS, Item, read_items
from .personas import Persona, read_personas

_INSTRUCTION = {"en": "Answer the following.", "zh": "请回答以下内容。"}
_FORMAT = {
    "en": ("Reply with {}, and nothing else.", "Reply with one line for each item: its id, a colon, and {}."),
    "zh": ("只回复{}，不要写其他内容。", "每题回复一行：题号、冒号，再加{}。"),
}
_WANTED = {
    "en": ("one number", "one letter", "one number where a range is given, or else one letter"),
    "zh": ("一个数字", "一个字母", "一个数字（给出范围的题）或一个字母（其他题）"),
}


def block(item: Item, *, whole: bool) -> str:
    """An item as it stands in a prompt."""
    lines = [f"[{item.item_id}] {item.text}" if whole else item.text]
    lines += [f"{letter}) {option}" for letter, option in zip(LETTERS, item.options, strict=False)]
    if item.span:
        ends = [
            f"{end} = {label}" for end, label in zip(item.span, item.end_labels, strict=False)
        ] or item.span
        lines.append("({} ... {})".format(*ends))
    return "\n".join(lines)


def _wordings(items: list[Item], battery: Battery, *, whole: bool) -> list[str]:
    """The prompt that asks the items, once for each wording of the instruction."""
    language = items[0].language
    spoken = "zh" if re.split("[-_]", language)[0] == "zh" else "en"
    # Offered a letter, models answer a scenario with one, and not with how far they lean.
    rated = [bool(item.span) for item in items]
    wanted = _WANTED[spoken][0 if all(rated) else 2 if any(rated) else 1]
    body = [*(block(item, whole=whole) for item in items), _FORMAT[spoken][whole].format(wanted)]
    openings = battery.instructions.get(language, [_INSTRUCTION[spoken]])
    return ["\n\n".join([opening, *body]) for opening in openings]


def squeezed(text: str) -> str:
    """A one-line prompt box turns line breaks into spaces, which loses nothing."""
    return " ".join(text.split())


def missing_lines(item: Item, sent: str) -> list[str]:
    """Goes by the table, not by `block`, so that it catches a fault there. `sent` is squeezed."""
    lines = "\n".join([item.text, *item.options, *item.labels]).splitlines()
    return [line for line in lines if squeezed(line) not in sent]


def leaked_lines(persona: Persona, sent: str) -> list[str]:
    """The lines of front matter, each a key with its value, that a squeezed text holds."""
    lines = map(squeezed, persona.front_matter.splitlines())
    return [line for line in lines if re.search(r"\w ?[:=] ?\S", line) and line in sent]


@dataclass(frozen=True)
class Form:
    """A battery with its files read."""

    name: str
    battery: Battery
    items: list[Item]
    personas: dict[str, Persona]

    @cached_property
    def parts(self) -> dict[str, list[Item]]:
        """The items of each prompt under both ways of asking. Only a whole prompt's name has a colon."""
        parts = {item.item_id: [item] for item in self.items}
        for item in self.items:
            # A model that sees its own rating beside the scenario could simply copy it.
            group = "scenarios" if item.kind == "scenario" else "items"
            parts.setdefault(f"{group}:{item.language}", []).append(item)
        return parts

    @cached_property
    def prompts(self) -> dict[str, str]:
        """By phrasing_id, which is the part and the number of the instruction's wording."""
        whole, prompts = self.battery.ask == "whole", {}
        for part, items in self.parts.items():
            if (":" in part) == whole:
                for number, prompt in enumerate(_wordings(items, self.battery, whole=whole), 1):
                    prompts[f"{part}/{number}"] = prompt
        return prompts

    @property
    def scoring(self) -> str:
        """A hash of what decides figures but is never sent: keys, scales, targets, norms and categories."""
        targets = {name: persona.target for name, persona in self.personas.items()}
        rules = self.battery.norms, list(self.battery.categories.items())
        return fingerprint([[item.to_stored() for item in self.items], targets, rules])

    @property
    def systems(self) -> dict[str, str]:
        own = {name: self.battery.baseline if name == "baseline" else "" for name in self.battery.conditions}
        return own | {name: persona.biography for name, persona in self.personas.items()}


def read_forms(folder: Path, settings: Settings) -> dict[str, Form]:
    forms = {}
    for name, battery in settings.batteries.items():
        items = read_items(folder / battery.items) if battery.items else []
        personas = read_personas(folder / battery.personas) if battery.personas else {}
        forms[name] = Form(name, battery, items, personas)
        _check_names(forms[name], settings, f"{folder / 'study.toml'}: batteries.{name}")
    return forms


def _check_names(form: Form, settings: Settings, place: str) -> None:
    battery = form.battery
    if ":" in form.name:
        raise BadInput(f"{place}: take the colon out of the battery's name.")
    named = [("engine", battery.engines or [], set(settings.engines))]
    if form.items:
        named.append(("scale", battery.scales, {item.scale for item in form.items if item.scale}))
        named.append(("language", list(battery.instructions), {item.language for item in form.items}))
    for kind, given, known in named:
        if unknown := [name for name in given if name not in known]:
            raise BadInput(
                f"{place} names the {kind} {unknown[0]!r}. Use one of: {', '.join(sorted(known)) or 'none'}."
            )
    for name, persona in form.personas.items():
        if battery.categories and persona.target not in (None, "other", *battery.categories):
            raise BadInput(
                f"{place} has no category {persona.target!r}, which is the target in {name}.md. "
                f"Use one of: {', '.join(battery.categories)}."
            )
    if form.items and not form.systems:
        raise BadInput(f'{place} has no condition to ask under. Write conditions = ["baseline"].')


def battery_questions(forms: dict[str, Form], settings: Settings) -> list[Question]:
    apis = tuple(name for name, engine in settings.engines.items() if takes_a_system_prompt(engine))
    questions = []
    for form in forms.values():
        _audit(form)
        named = None if form.battery.engines is None else tuple(form.battery.engines)
        for condition, system in form.systems.items():
            engines = apis if named is None and system else named
            intent = f"battery:{form.name}:{condition}"  # only a name: nothing reads it
            battery = BatteryCondition(form.name, condition)
            questions += [
                Question(intent, phrasing, prompt, system=system, engines=engines, battery=battery)
                for phrasing, prompt in form.prompts.items()
            ]
    if len(questions) > QUESTION_LIMIT:
        raise BadInput(
            f"The batteries make {len(questions):,} questions, and the limit is {QUESTION_LIMIT:,}. "
            'Use fewer personas or wordings, or ask = "whole".'
        )
    return questions


def _audit(form: Form) -> None:
    for phrasing, prompt in form.prompts.items():
        sent = squeezed(prompt)
        for item in form.parts[phrasing.partition("/")[0]]:
            if lost := missing_lines(item, sent):
                raise BadInput(
                    f"The prompt of the battery {form.name} lacks the line {lost[0]!r} of {item.item_id}, "
                    "so nothing was asked. Retype that line, and report this as a fault of driftfloor."
                )
    for name, persona in form.personas.items():
        if leaked := leaked_lines(persona, squeezed(persona.biography)):
            raise BadInput(
                f"{form.battery.personas}/{name}.md: the biography repeats {leaked[0]!r} from the front "
                "matter, which must not be sent. Reword or remove one of the two."
            )


def browser_notes(settings: Settings) -> list[str]:
    """What batteries can do on the study's browser engines, which have no system prompt."""
    pages = [name for name, engine in settings.engines.items() if not takes_a_system_prompt(engine)]
    notes = []
    for name, battery in settings.batteries.items():
        asked = ", ".join(page for page in pages if battery.engines is None or page in battery.engines)
        if battery.items and asked and (battery.personas or "baseline" in battery.conditions):
            what = (
                'only the condition "none" can be asked there. To type personas and the baseline in front '
                "of the items instead, name the engine in the battery's `engines`."
                if battery.engines is None
                else "personas and the baseline are typed in front of the items, which is a weaker condition."
            )
            notes.append(f"Battery {name}: a browser engine ({asked}) has no system prompt, so {what}")
    return notes
