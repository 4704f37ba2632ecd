import sys
from collections.abc import AsyncIterator

import model
import panel as pn


async def reply(question: str, user: str, chat: object) -> AsyncIterator[str]:
    text = ""
    async for word in model.stream_async(question):
        text += word
        yield text


def page() -> pn.chat.ChatInterface:
    chat = pn.chat.ChatInterface(callback=reply)
    chat.send(model.GREETING, user="System", respond=False)
    return chat


port = int(sys.argv[1])
pn.serve(
    page, address="127.0.0.1", port=port, websocket_origin=f"127.0.0.1:{port}", show=False, verbose=False
)
