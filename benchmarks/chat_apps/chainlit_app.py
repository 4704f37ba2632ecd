import chainlit as cl
import model


@cl.on_chat_start
async def greet() -> None:
    await cl.Message(model.GREETING).send()


@cl.on_message
async def reply(question: cl.Message) -> None:
    message = cl.Message("")
    async for word in model.stream_async(question.content):
        await message.stream_token(word)
    await message.send()
