import sys

import model
from nicegui import ui


@ui.page("/")
def page() -> None:
    async def send() -> None:
        question, box.value = box.value, ""
        with log:
            ui.chat_message(question, name="You", sent=True)
            with ui.chat_message(name="Bot"):
                reply = ui.markdown(extras=["tables"])
            spinner = ui.spinner(type="dots")
        async for word in model.stream_async(question):
            reply.content += word
        spinner.delete()

    with ui.column().classes("w-full max-w-2xl mx-auto items-stretch") as log:
        ui.chat_message(model.GREETING, name="Bot")
    with ui.footer().classes("bg-white"):
        box = ui.input(placeholder="message").props("rounded outlined").classes("w-full")
        box.on("keydown.enter", send)


ui.run(host="127.0.0.1", port=int(sys.argv[1]), show=False, reload=False, show_welcome_message=False)
