import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from slowwave import SlowwaveError, limits
from slowwave.problems import checked
from slowwave.requests import ListMemories, NewKey, Publish, Recall, Remember
from slowwave.sizes import has_more_values
from tests.support.arbitrary import anything, spoilt


def publishing(times=1, **fields):
    message = {"role": "user", "content": "Hello."} | fields
    return {"user_id": "ada", "session_id": "s", "messages": [message] * times}


def nested(levels):
    value = []
    for _ in range(levels):
        value = [value]
    return value


ASKING = {"user_id": "ada", "query": "boats"}
MANY = [1] * 300_000
REFUSED = {
    "parts": (Publish, publishing(content=MANY), "20,000 content parts"),
    "tool calls": (Publish, publishing(tool_calls=MANY), "20,000 content parts"),
    "parts in all": (Publish, publishing(2_000, content=[{}] * 11), "20,000 content parts"),
    "bad parts": (Publish, publishing(100, content=[1] * 100), "messages.0.content.0: "),
    "bad tool calls": (Publish, publishing(100, tool_calls=[1] * 100), "messages.0.tool_calls.0: "),
    "messages": (Publish, publishing(2_001, role=1), "messages: has more than 2,000 items"),
    "values in all": (Publish, publishing(2_000, metadata={"a": [[]] * 100}), "150,000 values"),
    "metadata": (Publish, publishing(metadata={"a": [1] * 16_001}), "16,000 values"),
    "deep metadata": (Publish, publishing(metadata={"a": nested(7)}), "8 levels"),
    "a long number": (Publish, publishing(metadata={"a": [10**100]}), "100 digits"),
    "a deep time": (Recall, ASKING | {"now": nested(5_000)}, "now: "),
    "a deep message": (Publish, publishing(at=nested(5_000)), "100 levels"),
    "unknown fields": (Recall, ASKING | dict.fromkeys(map(str, range(5_000))), "100 fields"),
    "tiers": (Recall, ASKING | {"tiers": MANY}, "tiers: has more than 100 items"),
    "kinds": (Recall, ASKING | {"kinds": MANY}, "kinds: has more than 100 items"),
    "kind": (ListMemories, {"user_id": "ada", "kind": MANY}, "kind: has more than 100 items"),
    "scopes": (NewKey, {"scopes": MANY}, "scopes: has more than 100 items"),
    "cites": (Remember, {"user_id": "ada", "text": "x", "cites": MANY}, "more than 20 items"),
}


@pytest.mark.parametrize("excess", REFUSED)
def test_too_much_is_refused_by_name_and_builds_up_no_errors(excess):
    shape, body, cause = REFUSED[excess]
    with pytest.raises(ValidationError) as refusal:
        shape.model_validate(body)
    assert refusal.value.error_count() <= 2  # content is tried as a list and as a string
    with pytest.raises(SlowwaveError, match=cause):
        checked(shape, body)


def test_a_full_request_of_rich_messages_is_accepted():
    parts = [{"type": "text", "text": "Hello."}] * 8
    calls = [{"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}] * 2
    metadata = dict.fromkeys("abcdefghijklmnopqrst", 2**128) | {"deep": nested(6)}
    body = publishing(2_000, content=parts, tool_calls=calls, metadata=metadata)
    assert len(checked(Publish, body).messages) == limits.MESSAGES_PER_REQUEST


def test_the_server_refuses_a_megabyte_of_parts(stack):
    reply = stack.http.post("/v1/turns", json=publishing(content=[1] * 500_000))
    assert (reply.status_code, "more than" in reply.json()["error"]["message"]) == (422, True)


SOUND = publishing(
    content=[{"type": "text", "text": "Hello.", "refusal": None}],
    tool_calls=[{"function": {"name": "f", "arguments": {"a": 1}}}],
    id="m1",
    name="Ada",
    at="2024-05-01T12:00:00Z",
    undated=False,
    importance=0.5,
    metadata={"a": [1]},
)


@given(spoilt(SOUND))
def test_any_body_is_refused_or_can_be_sent_and_read_again(body):
    try:
        request = checked(Publish, body)
    except SlowwaveError as error:
        assert error.message.encode()
        return
    again = checked(Publish, json.loads(request.model_dump_json(exclude_unset=True)))
    assert [m.text.encode() for m in again.messages] == [m.text.encode() for m in request.messages]


def count_values(value):
    if not isinstance(value, dict | list):
        return 0
    inner = value.values() if isinstance(value, dict) else value
    return max(len(inner), 1) + sum(map(count_values, inner))


@given(st.lists(anything | st.text('\\",[{a')))
def test_values_are_counted_without_parsing_whatever_the_strings_hold(value):
    text, count = json.dumps(value), count_values(value)
    assert (has_more_values(text, count - 1), has_more_values(text, count)) == (True, False)
