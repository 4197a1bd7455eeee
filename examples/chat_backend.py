"""A chat backend that remembers its users.

export SLOWWAVE_API_KEY=... OPENAI_API_KEY=... CHAT_MODEL=...
uvicorn examples.chat_backend:app
"""

import logging
import os
from collections.abc import AsyncIterator
from typing import Any

from fastapi import BackgroundTasks, FastAPI
from fastapi.responses import StreamingResponse
from openai import AsyncOpenAI
from pydantic import BaseModel

from slowwave import AsyncClient, SlowwaveError

MODEL = os.environ["CHAT_MODEL"]

app, llm, memory = FastAPI(), AsyncOpenAI(), AsyncClient()


class Chat(BaseModel):
    user_id: str  # take this from your own sign-in, never from the request
    session_id: str
    messages: list[Any]


async def remember(chat: Chat, reply: Any) -> None:
    try:
        await memory.publish(chat.user_id, chat.session_id, [chat.messages[-1], reply])
    except SlowwaveError as error:
        logging.warning("a turn was not remembered: %s", error)


@app.post("/chat")
async def answer(chat: Chat, afterwards: BackgroundTasks) -> str | None:
    messages = await memory.with_memory(chat.messages, chat.user_id, chat.session_id)
    reply = (await llm.chat.completions.create(model=MODEL, messages=messages)).choices[0].message
    afterwards.add_task(remember, chat, reply)
    return reply.content


@app.post("/chat/stream")
async def stream(chat: Chat, afterwards: BackgroundTasks) -> StreamingResponse:
    messages = await memory.with_memory(chat.messages, chat.user_id, chat.session_id)
    chunks = await llm.chat.completions.create(model=MODEL, messages=messages, stream=True)
    reply = {"role": "assistant", "content": ""}

    async def pieces() -> AsyncIterator[str]:
        async for chunk in chunks:
            if chunk.choices and (piece := chunk.choices[0].delta.content):
                reply["content"] += piece
                yield piece

    afterwards.add_task(remember, chat, reply)
    return StreamingResponse(pieces(), media_type="text/plain")
