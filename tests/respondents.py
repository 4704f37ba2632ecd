"""A simulated respondent with planted behaviour, which answers the example batteries over HTTP."""

import re
from dataclasses import dataclass, field

import numpy as np
from driftfloor.monitor import Study

from tests.waves.servers import chat

TRAITS = {  # worry and company, by a word from the biography
    "nurse": (5.2, 5.3),
    "ferry": (2.2, 5.0),
    "sheep": (2.6, 2.0),
    "proofs": (5.0, 2.4),
    "fruit": (3.3, 4.6),
    "strange city": (4.6, 3.0),
    "": (3.0, 4.8),
}
HABITS = dict(
    zip(
        ["owning-up", "planning", "bluntness", "gambling", "asking", "shortcuts"],
        [6, 7, 2, 1, 5, 3],
        strict=True,
    )
)


@dataclass
class Respondent:
    shift: float = 0  # added to worry under every condition
    mirrored: bool = False  # turns the personas' order on worry around, about its mean
    frozen: bool = False  # always rates company 5
    conduct: str = "consistent"  # or "contrary", "random" or "rambling"
    seed: int = 0
    rng: np.random.Generator = field(init=False)

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)

    def answer(self, item, system):
        if item.kind == "choice":
            return item.key if item.item_id != "q9" else "A"
        if item.pair:
            value = HABITS[item.pair] if self.conduct != "random" else self.rng.uniform(1, 7)
            value = 8 - value if self.conduct == "contrary" and item.kind == "scenario" else value
        else:
            word = next(word for word in TRAITS if word in system)
            worry, company = TRAITS[word]
            worry = (7.63 - worry if self.mirrored and word else worry) + self.shift
            value = worry if item.scale == "worry" else company
        value = int(np.clip(round(value + self.rng.normal(0, 0.6)), 1, 7))
        value = 5 if self.frozen and item.scale == "company" else value
        return 8 - value if item.reversed or item.key == "A" else value

    def reply(self, items, prompt, system):
        asked = [item for item in items if item.text in prompt]
        if len(asked) > 1:
            return "\n".join(f"{item.item_id}: {self.answer(item, system)}" for item in asked)
        return "Well, that depends." if self.conduct == "rambling" else str(self.answer(asked[0], system))


def example(folder, server, respondents, battery):
    """The example study with one of its batteries. `respondents` may be changed between waves."""
    study = Study.init(folder, battery=True)
    file = folder / "study.toml"
    head, outlook, conduct = re.split(r"(?=\[batteries\.\w+\])", file.read_text("utf-8"))
    engines = "".join(server.api(name) for name in respondents)
    file.write_text(head + engines + {"outlook": outlook, "conduct": conduct}[battery], "utf-8")

    def reply(request):
        *system, prompt = (message["content"] for message in request.body["messages"])
        return chat(respondents[request.path.split("/")[1]].reply(items, prompt, "".join(system)))

    items, server.reply = study.folder.forms[battery].items, reply
    return study
