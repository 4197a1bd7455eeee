import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from slowwave import Inbox, SlowwaveError, limits
from slowwave.requests import INBOX_STREAM
from slowwave_worker.storage.redis.inbox import InboxStream
from tests.support.processes import eventually
from tests.support.stack import held_up, running


def said(content="The tide is out.", **fields):
    return {"role": "user", "content": content, **fields}


def texts(memory):
    return [turn.text for turn in memory.stored("turn")]


@pytest.fixture(params=["in Redis", "expired from Redis"])
def later(request, memory):
    """Called between two sends: the session may leave Redis meanwhile."""
    expired = request.param != "in Redis"
    return lambda: expired and memory.let_sessions_expire()


def test_an_id_sent_again_is_stored_once(memory, later):
    memory.hear(said(id="a"), session="s")
    expired = later() is None
    reply = memory.hear(said(id="a"), said("High water at six.", id="b"), session="s")
    assert reply.duplicates == ([] if expired else ["a"])
    assert texts(memory) == ["The tide is out.", "High water at six."]


def test_an_id_with_other_content_is_a_conflict_and_nothing_is_half_stored(memory):
    memory.hear(said(id="a"), session="s")
    with pytest.raises(SlowwaveError) as refused:
        memory.publish(said("New.", id="b"), said("Other.", id="a"), session="s")
    memory.flush()
    assert (refused.value.status, texts(memory)) == (409, ["The tide is out."])


def test_a_late_conflict_is_parked(memory):
    memory.hear(said(id="a"), session="s")
    memory.let_sessions_expire()
    memory.publish(said("Other words.", id="a"), session="s")
    assert (memory.flush().parked, texts(memory)) == (1, ["The tide is out."])


def test_a_history_sent_again_adds_only_its_end(memory, later):
    chat = [f"Message number {n}." for n in range(7)]
    for end in (2, 4, 4, 7):
        memory.hear(*chat[:end], session="s")
        later()
    memory.hear(*chat[4:], session="s")
    assert texts(memory) == chat


def test_a_lone_message_is_always_new(memory):
    for _ in range(2):
        memory.hear("yes", session="s")
    assert texts(memory) == ["yes", "yes"]


@pytest.mark.parametrize("with_ids", [True, False])
def test_an_erased_session_is_not_brought_back_by_a_resend(memory, later, with_ids):
    chat = [said(f"Secret number {n}.", id=str(n) if with_ids else None) for n in range(3)]
    memory.hear(*chat, session="s")
    memory.client.erase(memory.id, "s")
    later()
    memory.hear(*chat, said("Something new."), session="s")
    assert texts(memory) == ["Something new."]
    assert [m.text for m in memory.recall("hi", session_id="s").working] == ["Something new."]


def test_racing_publishers_lose_and_double_nothing(memory):
    with ThreadPoolExecutor(8) as pool:
        replies = list(
            pool.map(
                lambda n: memory.publish(said(f"Note {n % 30}.", id=str(n % 30)), session="s"),
                range(60),
            )
        )
    memory.flush()
    assert sum(len(reply.accepted) for reply in replies) == len(texts(memory)) == 30


def test_the_inbox_shares_the_accepting_step(memory):
    Inbox(memory.stack.redis).publish(memory.id, "s", [said(id="a"), said("Gulls.", id="b")])
    memory.flush()
    assert memory.publish(said(id="a"), session="s").duplicates == ["a"]
    assert (len(texts(memory)), memory.stack.redis.xlen(INBOX_STREAM)) == (2, 0)


def test_status_warns_of_an_inbox_that_nothing_reads(memory, monkeypatch):
    def warns():
        return any("inbox" in warning for warning in memory.client.status().warnings)

    monkeypatch.setattr("slowwave_worker.manage.status.UNREAD_INBOX_S", 0.05)
    with monkeypatch.context() as no_reader:
        no_reader.setattr(InboxStream, "after", lambda *_: iter(()))
        Inbox(memory.stack.redis).publish(memory.id, "s", [said()])
        assert eventually(warns)
    memory.flush()
    assert not warns()


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"json": "{not json"}, "valid JSON"),
        ({"json": b"\xff\xfe\xfa"}, "valid JSON"),
        ({"json": "[" * 9999}, "valid JSON"),
        ({"json": "[1]"}, "dictionary"),
        ({"json": json.dumps({"user_id": "x", "messages": [said()]})}, "session_id"),
    ],
)
def test_a_bad_inbox_entry_is_parked_with_its_reason(memory, fields, reason):
    client, redis = memory.client, memory.stack.redis
    redis.xadd(INBOX_STREAM, fields)
    Inbox(redis).publish(memory.id, "s", said())
    client.flush()
    client.replay()
    [work] = client.parked().parked
    client.discard(work.id)
    assert reason in work.reason
    assert (len(texts(memory)), client.status().parked) == (1, 0)


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"user_id": ""}, "user_id"),
        ({"user_id": "x" * 257}, "user_id"),
        ({"session_id": "\ud83d"}, "session_id"),
        ({"sesion": "s"}, "sesion"),
        ({"messages": []}, "messages"),
        ({"messages": [said()] * (limits.MESSAGES_PER_REQUEST + 1)}, "messages"),
        ({"messages": [said(), said(role="robot")]}, "messages.1.role"),
        ({"messages": [said(), said(7)]}, "messages.1.content"),
        ({"messages": [said(), {"role": "user", "contnet": "typo"}]}, "messages.1"),
        ({"messages": [said(), said("x" * (limits.MESSAGE_CHARS + 1))]}, "messages.1"),
        ({"messages": [said(), said(at="2999-01-01")]}, "messages.1.at"),
        ({"messages": [said(), said(at="soon")]}, "messages.1.at"),
        ({"messages": [said(), said(at=2025)]}, "messages.1.at"),
        ({"messages": [said(), said(importance=2)]}, "messages.1.importance"),
        ({"messages": [said(), said(metadata=nested(9))]}, "messages.1.metadata"),
    ],
)
def test_bad_input_names_its_field_and_stores_nothing(memory, change, field):
    body = {"user_id": memory.id, "session_id": "s", "messages": [said()]} | change
    reply = memory.stack.http.post("/v1/turns", content=json.dumps(body))
    memory.flush()
    assert (reply.status_code, reply.json()["error"]["field"], texts(memory)) == (422, field, [])


@pytest.mark.parametrize("streamed", [False, True])
def test_too_large_a_body_is_refused(stack, streamed):
    body = b" " * (limits.BODY_BYTES + 1)
    assert (
        stack.http.post("/v1/turns", content=iter([body]) if streamed else body).status_code == 413
    )


def test_a_full_backlog_answers_429_first_to_the_user_who_filled_it(tmp_path):
    with running(tmp_path, SLOWWAVE_BACKLOG_TURNS="10") as stack:
        importer, other = stack.user(), stack.user()
        body = {"user_id": importer.id, "session_id": "s", "messages": [said()]}
        with stack.services.redis.leases.maintenance():
            importer.publish(*(f"Old turn {n}." for n in range(6)))
            refused = stack.http.post("/v1/turns", json=body)
            assert other.publish("Still welcome.").accepted
            assert stack.http.post("/v1/flush", json={"timeout_s": 0}).json()["pending"] == 7
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        importer.flush()
        assert stack.http.post("/v1/turns", json=body).status_code == 202


def test_redis_keeps_nothing_for_good_that_grows_with_history(tmp_path):
    with running(tmp_path) as stack:
        for memory in (stack.user(), stack.user()):
            for _ in range(2):
                memory.hear(*(f"Entry {n}" for n in range(4)), "I play the oboe.")
            memory.recall("oboe", reinforce=True)
            memory.flush()
        redis = stack.redis

        def lasting():
            return {
                key for key in redis.scan_iter() if redis.ttl(key) == -1 and ":celery:" not in key
            }

        fixed = ("meta", "last-token", "tenants", "counters", "users:default")
        assert eventually(lambda: lasting() == {f"slowwave:{name}" for name in fixed})


def test_a_session_that_never_ends_is_bounded_in_redis(memory, monkeypatch):
    monkeypatch.setattr("slowwave_worker.storage.redis.sessions.REMEMBERED_TURNS", 5)
    for batch in range(4):
        memory.publish(
            *(said(f"Turn {batch}.{n}", id=f"{batch}.{n}") for n in range(4)), session="s"
        )
    redis = memory.stack.redis
    [messages] = redis.keys(f"slowwave:chat:{memory.owner.key}:*:messages")
    assert (redis.llen(messages), redis.hlen(messages.removesuffix(":messages"))) == (5, 5 + 4)
    memory.hear(said("Turn 0.0", id="0.0"), session="s")
    assert len(texts(memory)) == 16


def test_listings_page_through_ties(memory):
    memory.hear(*(f"hi {'!' * (n % 50)}" for n in range(450)), at="2025-01-01")
    seen, cursor = [], None
    while page := memory.client.memories(memory.id, limit=100, cursor=cursor):
        seen += [m.id for m in page.memories]
        if not (cursor := page.next_cursor):
            break
    assert len(seen) == len(set(seen)) == 450


def test_users_are_listed_in_order_by_prefix(stack):
    names = ["roster-b", "roster-a2", "roster-a1", "rostrum"]
    for name in names:
        stack.user(name).hear("The tide is out.")
    first = stack.client.users("roster-", limit=2)
    rest = stack.client.users("roster-", cursor=first.next_cursor)
    assert [(u.user_id, u.records) for u in first.users + rest.users] == [
        (name, 1) for name in sorted(names[:3])
    ]


def test_a_chat_whose_first_message_went_alone_is_a_history(memory):
    chat = ["First.", "Second.", "Third."]
    memory.publish(chat[0], session="s")
    memory.hear(*chat, session="s")
    assert texts(memory) == chat


def exchange(number, reply="Reply"):
    return [f"Question {number}.", f"{reply} {number}."]


@pytest.mark.parametrize("window", [None, 10], ids=["whole", "window"])
@pytest.mark.parametrize("change", ["regenerate", "edit"])
def test_a_changed_history_adds_only_the_change(memory, later, change, window):
    chat = [*exchange(0), *exchange(1)]
    memory.hear(*chat, session="s")
    memory.client.forget(memory.stored("turn")[0].id)
    new = ["Another reply."] if change == "regenerate" else ["Edited question.", "Its reply."]
    expected, chat = [*chat[1:], *new], [*chat[: -len(new)], *new]
    for number in range(2, 9):
        later()
        memory.hear(*chat[-(window or len(chat)) :], session="s")
        chat += exchange(number)
        expected += exchange(number)
    assert texts(memory) == expected[:-2]


def test_an_exchange_that_repeats_an_earlier_one_was_said_again(memory, later):
    allergic, not_allergic = "I am allergic to peanuts.", "I am not allergic to peanuts."
    for text in (allergic, not_allergic, allergic):
        memory.hear(text, "Noted.", session="s")
        later()
    assert (len(texts(memory)), memory.profile()) == (6, [allergic])


def test_a_lone_exchange_sent_again_does_not_bring_back_forgotten_words(memory, later):
    memory.hear("I love quince.", "Noted.", session="s")
    memory.client.forget(memory.only("preference").id)
    later()
    memory.hear("I love quince.", "Noted.", session="s")
    assert "quince" not in memory.everything() + memory.recall("hi", session_id="s").context


def test_a_turns_identity_does_not_rest_on_the_redactor(memory, later, monkeypatch):
    chat = [said("The code word is medlar.", id="a"), said("Quince, too."), said("Thanks.")]
    memory.hear(*chat, session="s")
    memory.client.forget(memory.stored("turn")[1].id)
    monkeypatch.setattr("slowwave_worker.ingest.accept.redact", lambda text: text[:3])
    later()
    memory.publish(*chat, session="s")
    assert (memory.flush().parked, texts(memory)) == (0, ["The code word is medlar.", "Thanks."])


@pytest.mark.parametrize("stamped_by", ["the server", "the backend"])
def test_a_sessions_order_holds_when_the_clock_steps_back(memory, clock, stamped_by):
    chat = ["I live in Leeds.", "I moved to Porto."]
    for text in chat:
        memory.hear(text, session="s", at=clock() if stamped_by == "the backend" else None)
        clock.advance(hours=-1)
    assert (texts(memory), memory.profile()) == (chat, chat[1:])


def test_a_body_of_countless_values_is_refused_before_it_is_parsed(stack):
    reply = stack.http.post("/v1/turns", content=b"[" + b"[]," * 5_000_000 + b"1]")
    assert (reply.status_code, "values" in reply.text) == (422, True)


@pytest.mark.parametrize("ends", [(2, 4, 6), (4, 6)], ids=["every request", "all but the first"])
def test_replaying_a_chats_requests_doubles_and_revives_nothing(memory, later, ends):
    chat = [*exchange(0), *exchange(1), *exchange(2)]
    for end in (2, 4, 6):
        memory.hear(*chat[:end], session="s")
    memory.client.forget(memory.stored("turn")[4].id)
    later()
    for end in ends:
        memory.hear(*chat[:end], session="s")
    assert texts(memory) == [*chat[:4], chat[5]]


def test_a_branch_made_after_a_session_expired_is_known_after_it_expires_again(memory):
    chat = [*exchange(0), *exchange(1)]
    branch = [*chat[:3], "Another reply."]
    for requests in ([chat], [chat, branch], [[*branch, *exchange(2)]]):
        for sent in requests:
            memory.hear(*sent, session="s")
        memory.let_sessions_expire()
    assert texts(memory) == [*chat, branch[-1], *exchange(2)]


def test_erasing_the_first_queued_turn_of_a_history_leaves_the_rest_to_be_aligned(memory):
    chat = [*exchange(0), *exchange(1)]
    memory.hear(*chat, session="s")
    memory.let_sessions_expire()
    with held_up(memory.stack, "index"):
        first, *_ = memory.publish(*chat, session="s").accepted
        memory.client.erase(memory.id, "s", first)
    memory.flush()
    assert texts(memory) == chat


def test_forgotten_words_sent_again_never_reach_the_buffer(memory):
    memory.hear("I love quince.", "Noted.", session="s")
    memory.client.erase(memory.id, "s")
    with held_up(memory.stack, "index"):
        assert memory.publish("I love quince.", "Noted.", session="s").accepted == []


def test_a_reply_without_an_id_is_known_by_the_question_that_has_one(memory):
    for _ in range(3):
        memory.hear(said("A question?", id="q"), "Its reply.", session="s")
    assert texts(memory) == ["A question?", "Its reply."]


def test_a_fingerprint_tells_order_numbers_apart_and_says_nothing_of_a_secret(memory):
    for number in ("4532015112830366", "4556737586899855"):
        memory.hear(*exchange(0), f"My order number is {number}.", "Found it.", session="s")
    assert sum("order number" in text for text in texts(memory)) == 2
    for pin in ("4821", "9034"):
        memory.hear(f"My PIN is {pin}")
    records = [line.get("record", {}) for line in map(json.loads, memory.everything().splitlines())]
    assert len({r["fingerprint"] for r in records if r.get("text") == "My PIN is [redacted]"}) == 1
