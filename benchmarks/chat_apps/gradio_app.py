import sys
from collections.abc import Iterator
from itertools import accumulate

import gradio as gr
import model


def reply(question: str, history: list[object]) -> Iterator[str]:
    yield from accumulate(model.stream(question))


gr.ChatInterface(reply, examples=["What is a planner?"], analytics_enabled=False).launch(
    server_name="127.0.0.1", server_port=int(sys.argv[1]), quiet=True
)
