import json
import threading

import pytest

from slowwave import Inbox, SlowwaveError
from slowwave.requests import INBOX_STREAM
from tests.support.model import Raw, answer, item
from tests.support.processes import eventually
from tests.support.stack import held_up


@pytest.mark.parametrize("scope", [(), ("s",)], ids=["user", "session"])
def test_erasure_reaches_stored_parked_in_flight_queued_and_unread_work(llm, model, scope):
    redis, neighbour = llm.stack.redis, llm.stack.user(llm.id + "2")
    neighbour.hear("The quince tree is in flower.", session="s")
    llm.hear(*(f"Quince number {n}." for n in range(250)), session="s")
    model.script = lambda _: Raw(400)
    llm.hear("Quince jelly is parked.", session="s")

    answering, calls = threading.Event(), len(model.requests)
    model.script = lambda _: answering.wait(60) and answer(item("Loves quince.", "likes", "quince"))
    llm.publish("I love quince.", session="s")
    eventually(lambda: llm.client.flush(llm.id, timeout_s=0.1) and len(model.requests) > calls)
    with held_up(llm.stack, "index"):
        llm.publish("A queued quince.", session="s")
        Inbox(redis).publish(llm.id, "s", {"role": "user", "content": "An unread quince."})
        redis.xadd(
            INBOX_STREAM,
            {"json": json.dumps({"user_id": llm.id, "session_id": "s", "x": "quince"})[:-1]},
        )
        erased = llm.client.erase(llm.id, *scope)
    answering.set()

    assert (erased.turns, erased.queued, erased.parked) == (252, 2, 2)
    assert llm.client.flush().parked == 0
    assert "quince" not in (llm.everything() + llm.recall("quince", session_id="s").context).lower()
    assert len(neighbour.stored()) == 1


def test_erasing_a_turn_leaves_the_rest_of_its_session(memory):
    memory.hear(
        {"role": "user", "content": "I love quince.", "id": "a"},
        {"role": "user", "content": "I love figs."},
        session="s",
    )
    memory.client.erase(memory.id, "s", "a")
    assert {m.text for m in memory.stored()} == {"I love figs."}


def test_odd_ids_erase_nobody_else(memory):
    memory.hear("I love figs.", session="s")
    assert memory.client.erase("*").turns == memory.client.erase(memory.id, "*").turns == 0
    for scope in [("",), (memory.id, ""), (memory.id, "s", ""), (memory.id, None, "a")]:
        with pytest.raises(SlowwaveError):
            memory.client.erase(*scope)
    assert len(memory.stored()) == 2


@pytest.mark.parametrize("with_ids", [True, False])
def test_turns_sent_again_after_their_session_expired_leave_the_buffer_too(memory, with_ids):
    chat = [
        {"role": "user", "content": f"Quince {n}", "id": str(n) if with_ids else None}
        for n in range(3)
    ]
    memory.hear(*chat[:2], session="s")
    memory.let_sessions_expire()
    memory.hear(*chat, session="s")
    assert len(memory.recall("hi", session_id="s").working) == 3
    memory.client.erase(memory.id, "s")
    assert memory.recall("hi", session_id="s").working == []


def test_a_broken_inbox_entry_is_erased_only_with_its_own_user(memory):
    entry = {"user_id": memory.id, "messages": [{"role": "user"}]}
    memory.stack.redis.xadd(INBOX_STREAM, {"json": json.dumps(entry)[:-2]})
    assert (memory.client.erase("user").parked, memory.client.erase(memory.id).parked) == (0, 1)


def test_discarded_work_is_to_leave_the_files_too(memory):
    memory.stack.redis.xadd(INBOX_STREAM, {"json": json.dumps({"user_id": memory.id})})
    memory.flush()
    needs_compaction = memory.stack.services.redis.flags.needs_compaction
    needs_compaction.clear()
    memory.client.discard(memory.client.parked(memory.id).parked[0].id)
    assert needs_compaction.get()


def test_a_wording_that_was_corrected_goes_with_its_session(memory):
    memory.hear("I work at Acme.", session="first")
    memory.client.change(memory.only("fact").id, text="I work at Globex.")
    memory.hear("I work at Globex.")
    memory.client.erase(memory.id, "first")
    assert (memory.profile(), "Acme" in memory.everything()) == (["I work at Globex."], False)
