import logging
import sys
from collections.abc import Iterator

import mesop as me
import mesop.labs as mel
import model
from werkzeug.serving import run_simple


def reply(question: str, history: list[mel.ChatMessage]) -> Iterator[str]:
    yield from model.stream(question)


@me.page(path="/")
def page() -> None:
    mel.chat(reply, title="Help", bot_user="Helper")


logging.getLogger("werkzeug").setLevel(logging.ERROR)
run_simple("127.0.0.1", int(sys.argv[1]), me.create_wsgi_app(), threaded=True)
