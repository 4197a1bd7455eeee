"""Every SDK's messages are stored, and take memory, as objects and as the JSON that they dump."""

import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slowwave import SlowwaveError, limits
from slowwave.blocks import CLOSING, RECALLED_OPENING, STANDING_OPENING
from slowwave.messages import identified
from slowwave.problems import checked
from slowwave.prompts import Chat
from slowwave.requests import Publish
from slowwave.shapes.objects import as_text
from slowwave.turns import turns_of
from slowwave_worker.domain.identity import text_as_sent
from tests.support import sdk_chats
from tests.support.arbitrary import spoilt
from tests.support.sdk_chats import ANSWER, ASKED, CHATS, TIDE

STANDING, RECALLED = f"{STANDING_OPENING}a\n{CLOSING}", f"{RECALLED_OPENING}b\n{CLOSING}"
TURNS = [
    ("user", ASKED),
    ("assistant", 'tides({"port": "Leith"})'),
    ("tool", TIDE),
    ("assistant", ANSWER),
]


def read(*messages):
    request = checked(
        Publish, {"user_id": "u", "session_id": "s", "messages": identified(messages)}
    )
    return [(said.role, said.text) for said in turns_of(request.messages)]


def assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def user(content, **fields):
    return {"role": "user", "content": content, **fields}


@pytest.mark.parametrize("sdk", CHATS)
def test_a_chat_is_stored_once_under_the_right_roles_as_objects_or_as_json(memory, sdk):
    objects, dumped = CHATS[sdk]()
    memory.client.publish(memory.id, "s", objects)
    body = {"user_id": memory.id, "session_id": "s", "messages": [*dumped, user("Thanks.")]}
    again = memory.stack.http.post("/v1/turns", json=body).json()
    memory.flush()
    assert len(again["duplicates"]) == len(TURNS)
    assert [(t.role, t.text) for t in memory.stored("turn")] == [*TURNS, ("user", "Thanks.")]


def test_the_inbox_reads_them_too(memory):
    _, dumped = sdk_chats.gemini()
    body = {"user_id": memory.id, "session_id": "s", "messages": dumped}
    memory.stack.redis.xadd("slowwave:inbox", {"json": json.dumps(body)})
    memory.flush()
    assert [(turn.role, turn.text) for turn in memory.stored("turn")] == TURNS


@pytest.mark.parametrize("sdk", CHATS)
def test_memory_is_added_in_the_chats_own_shape_and_is_not_stored(sdk):
    for whole in CHATS[sdk]():
        sent, before = whole[:-1], copy.deepcopy(whole[:-1])  # it ends in the tool's result
        chat = Chat(sent)
        prompt = chat.including(STANDING, RECALLED)
        assert (chat.query, chat.trouble, sent) == (ASKED, None, before)
        assert [*map(type, prompt)] == [*map(type, sent)]
        assert json.dumps(STANDING)[1:-1] in as_text(prompt)
        assert json.dumps(f"{RECALLED}\n\n{ASKED}")[1:-1] in as_text(prompt)
        assert read(*prompt) == read(*sent)
        assert Chat(prompt).including("", "") == sent


@pytest.mark.parametrize("photo", sdk_chats.photos(), ids=lambda photo: type(photo).__name__)
def test_a_lone_photo_takes_memory_and_is_stored_as_a_marker(photo):
    [sent] = Chat([photo]).including(STANDING, "")
    assert Chat([sent]).including("", "") == [photo] != [sent]
    [(role, text)] = read(sent)
    assert (role, text[0], text[-1], len(text) < 20) == ("user", "[", "]", True)


@pytest.mark.parametrize(
    ("content", "stored"),
    [
        ("<think>Maybe 9100?</think>Use port 9464.", "Use port 9464."),
        ("\n<thinking>\nMaybe <b>9100</b>?\n</thinking>\n\nUse port 9464.", "Use port 9464."),
        ("Maybe 9100?\n</think>\n\nUse port 9464.", "Use port 9464."),
        ("<think>Maybe 91", None),
        ("Cut at `</think>`, and keep the rest.", "Cut at `</think>`, and keep the rest."),
        ("It writes <think>so</think> first.", "It writes <think>so</think> first."),
    ],
)
def test_only_the_answer_is_stored_of_a_reply_that_thinks_aloud(content, stored):
    assert read(assistant(content)) == ([("assistant", stored)] if stored else [])
    assert read(user(content)) == [("user", content)]


@pytest.mark.parametrize(
    "message",
    [
        user([{"type": "text", "value": "Hello."}]),
        user([{"type": "text", "content": "Hello."}]),
        user([{"type": "text", "text": {"value": "Hello.", "annotations": []}}]),
        user("", parts=[{"type": "text", "text": "Hello."}]),
        user({"type": "text", "text": "Hello."}),
        user(["Hello."]),
        user("", text="Hello."),
        user(None, message="Hello."),
        {"parts": [{"text": "Hello."}]},
        ("human", "Hello."),
    ],
)
def test_text_is_found_wherever_it_is_kept(message):
    assert read(message) == [("user", "Hello.")]
    [sent] = Chat([message]).including("", RECALLED)
    assert (Chat([sent]).query, read(sent), sent != message) == ("Hello.", read(message), True)


def test_a_part_of_an_unknown_type_keeps_its_text_and_a_file_does_not():
    parts = [{"type": "markdown", "content": "Hello."}, {"type": "image", "content": "iVBOR"}]
    assert read(user(parts)) == [("user", "Hello.\n[image]")]


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (user([{"type": "text", "body": "Hello."}]), r"messages.0.content.0: its text cannot"),
        ({"role": "user", "body": "Hello."}, "content is missing"),
        ({"speaker": "Ada", "content": "Hello."}, "messages.0.role"),
        (user([{"type": "tool_result"}] * 2_001), "more than 2,000 tool results"),
    ],
)
def test_a_message_that_cannot_be_read_is_refused(message, cause):
    with pytest.raises(SlowwaveError, match=cause):
        read(message)


@pytest.mark.parametrize("message", [{"speaker": "Ada", "says": "Hi."}, user([{"body": "Hi."}])])
def test_a_shape_that_cannot_take_memory_is_warned_of(memory, message, caplog):
    assert memory.client.with_memory([message], memory.id, timeout_s=60) == [message]
    assert "memory may be missing" in caplog.text


@given(st.sampled_from([*CHATS]).flatmap(lambda sdk: spoilt(CHATS[sdk]()[1])))
def test_a_spoilt_chat_is_read_or_refused_and_never_crashes(chat):
    chat = chat if isinstance(chat, list) else [chat]
    with suppress(SlowwaveError):
        assert len(Chat(chat).including(STANDING, RECALLED)) == len(chat)
        assert {role for role, _ in read(*chat)} <= {"user", "assistant", "tool"}


def test_results_and_words_in_one_message_are_told_apart_and_a_huge_result_is_cut():
    results = [
        {"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": TIDE}]},
        {"type": "tool_result", "tool_use_id": "2", "content": "x" * 300_000},
    ]
    assert read(user([*results, {"type": "text", "text": "Thanks."}])) == [
        ("tool", TIDE),
        ("tool", "x" * (limits.TOOL_CHARS - 1) + "…"),
        ("user", "Thanks."),
    ]


@pytest.mark.parametrize("sdk", CHATS)
@pytest.mark.parametrize("tool", ["slowwave_recall", "mcp__slowwave__remember"])
def test_slowwaves_own_tools_leave_no_turns(sdk, tool):
    assert read(*CHATS[sdk](tool)[0]) == [TURNS[0], TURNS[-1]]


def test_a_ui_message_that_grows_is_stored_once(memory):
    text, call = {"type": "text", "text": "Looking."}, {"type": "tool-tides", "toolCallId": "1"}
    waiting = [text, call | {"state": "input-available", "input": {}}]
    done = [text, call | {"state": "output-available", "input": {}, "output": TIDE}]
    for parts in waiting, done, [*done, {"type": "step-start"}, {"type": "text", "text": ANSWER}]:
        memory.hear({"id": "m1", "role": "assistant", "parts": parts}, session="s")
    assert [turn.text for turn in memory.stored("turn")] == ["Looking.", "tides({})", TIDE, ANSWER]


@pytest.mark.parametrize("with_ids", [True, False])
def test_a_history_that_the_first_release_misread_is_not_stored_again(memory, with_ids):
    history = [*sdk_chats.anthropic()[1], user("And tomorrow?"), assistant("<think>Hm.</think>7.")]
    history = [m | {"id": f"m{n}" if with_ids else None} for n, m in enumerate(history)]
    body = {"user_id": "u", "session_id": "s", "messages": history}
    misread = [text_as_sent(message) for message in checked(Publish, body).messages]
    assert misread[1:3] == ["[thinking]\n[tool_use]", "[tool_result]"]
    with sdk_chats.read_as_by_the_first_release():
        memory.hear(*history, session="s")
    assert [turn.text for turn in memory.stored("turn")] == misread
    assert len(memory.hear(*history, user("Thanks."), session="s").accepted) == 1
