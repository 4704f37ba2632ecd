import model
from shiny import App, Inputs, Outputs, Session, ui


def server(inputs: Inputs, outputs: Outputs, session: Session) -> None:
    chat = ui.Chat("chat")

    @chat.on_user_submit
    async def reply(question: str) -> None:
        await chat.append_message_stream(model.stream_async(question))


app = App(ui.page_fillable(ui.chat_ui("chat", greeting=model.GREETING)), server)
