"""A failed call is never "nothing to remember"."""

import os
import threading
import time

import pytest

from slowwave_worker.storage.redis import leases
from tests.support.model import Raw, answer, completion, item
from tests.support.processes import eventually
from tests.support.stack import running

OBOE = answer(item("Plays the oboe.", "plays", "oboe"))


@pytest.mark.parametrize(
    "wrapped", [f"<think>Maybe {{this}}?</think>\n{OBOE}", f"```json\n{OBOE}\n```"]
)
def test_wrapped_json_is_read(llm, model, wrapped):
    model.script = lambda _: wrapped
    llm.hear("I play the oboe.")
    assert llm.profile() == ["Plays the oboe."]


def test_only_a_valid_empty_answer_means_nothing_to_remember(llm, model):
    llm.publish("I play the oboe.")
    assert (llm.flush().parked, len(model.requests), llm.profile()) == (0, 1, [])


@pytest.mark.parametrize(
    "reply",
    [
        "",
        None,
        OBOE[:40],
        completion(OBOE[:60], "length"),
        '{"facts": []}',
        Raw(200, {"choices": []}),
        Raw(400),
        Raw(500),
    ],
    ids=["empty", "refusal", "cut", "truncated", "other shape", "no choices", "400", "500"],
)
def test_a_bad_reply_is_retried_then_parked_and_can_be_replayed(llm, model, reply):
    model.script = lambda _: reply
    llm.publish("I play the oboe.")
    assert llm.flush().parked == 1
    assert len(model.requests) >= 3
    assert llm.recalled("oboe") == ["I play the oboe."]
    assert llm.client.status().llm.last_error
    assert "slowwave_parked_turns 1.0" in llm.stack.http.get("/metrics").text

    model.script = lambda _: OBOE
    assert llm.client.replay(llm.id).turns == 1
    assert (llm.flush().parked, llm.profile()) == (0, ["Plays the oboe."])


def test_a_models_error_is_shown_until_it_answers_again(llm, model):
    model.script = lambda _: Raw(400)
    llm.hear("I play the oboe.")
    llm.hear("thanks!")
    assert llm.client.status().llm.last_error

    model.script = lambda _: OBOE
    llm.client.replay(llm.id)
    llm.flush()
    assert llm.client.status().llm.last_error is None


def test_work_parked_through_an_outage_resumes_unaided(tmp_path, model):
    model.script = lambda _: Raw(503)
    with running(tmp_path, SLOWWAVE_SWEEP_INTERVAL_S="0.3", **model.environment) as stack:
        memory = stack.user()
        memory.hear("I play the oboe.")
        model.script = lambda _: OBOE
        stack.clock.advance(minutes=11)
        assert eventually(memory.profile) == ["Plays the oboe."]


def test_retry_after_is_honoured(llm, model):
    calls = []

    def script(_):
        calls.append(time.monotonic())
        return OBOE if len(calls) > 1 else Raw(429, headers=[("retry-after", "2")])

    model.script = script
    llm.hear("I play the oboe.")
    assert calls[1] - calls[0] >= 2
    assert llm.profile() == ["Plays the oboe."]


@pytest.mark.parametrize(
    ("reply", "why"),
    [(Raw(401), "OPENAI_API_KEY"), (Raw(429, {"error": {"code": "insufficient_quota"}}), "quota")],
)
def test_a_bad_key_or_spent_quota_pauses_and_resumes_unaided(llm, model, reply, why):
    model.script = lambda _: reply
    llm.publish("I play the oboe.")
    eventually(lambda: not llm.client.flush(llm.id, timeout_s=0.2).done and len(model.requests) > 5)
    status = llm.client.status()
    assert (why in status.llm.paused, status.parked) == (True, 0)
    model.script = lambda _: OBOE
    assert eventually(llm.profile) == ["Plays the oboe."]
    assert eventually(lambda: llm.client.status().llm.paused is None)


def test_a_hung_model_never_delays_indexing(llm, model):
    answering = threading.Event()
    model.script = lambda _: answering.wait(60) and answer()
    for n in range(6):
        llm.stack.user().publish(*(f"Busy chat {n}, turn {turn}." for turn in range(31)))
    eventually(lambda: len(model.requests) == llm.stack.services.settings.llm_concurrency)
    llm.publish("The heron is back.")
    found = eventually(lambda: llm.recalled("heron"), 20)
    answering.set()
    assert found == ["The heron is back."]


def test_a_model_that_is_slower_than_any_other_work_is_paid_once(tmp_path, model, monkeypatch):
    monkeypatch.setattr(leases, "LONGEST_HOLD_S", 0)
    model.script = lambda _: time.sleep(4) or OBOE
    with running(tmp_path, SLOWWAVE_LEASE_S="3", **model.environment) as stack:
        user = stack.user()
        user.hear("I play the oboe.")
        assert (user.profile(), len(model.requests)) == (["Plays the oboe."], 1)


def test_two_sessions_at_once_make_one_fact(either, model):
    model.says(item("My niece is called Odalys", "niece", "Odalys"))
    threads = [
        threading.Thread(target=either.hear, args=["My niece is called Odalys"]) for _ in range(2)
    ]
    for act in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            act(thread)
    assert len(either.only("fact").sources) == 2


def test_the_schema_keeps_to_strict_modes_rules(llm, model):
    llm.hear("I play the oboe.")
    form = model.requests[0]["response_format"]["json_schema"]

    def check(schema):
        assert schema.keys() <= {
            "type",
            "properties",
            "required",
            "additionalProperties",
            "items",
            "maxItems",
            "enum",
            "anyOf",
            "$ref",
            "$defs",
        }
        if schema.get("type") == "object":
            assert (schema["required"], schema["additionalProperties"]) == (
                list(schema["properties"]),
                False,
            )
        for inner in (
            *schema.get("properties", {}).values(),
            *schema.get("$defs", {}).values(),
            *schema.get("anyOf", ()),
            *filter(None, [schema.get("items")]),
        ):
            check(inner)

    assert form["strict"]
    check(form["schema"])


def test_a_key_in_the_shell_sends_nothing_anywhere(tmp_path, model):
    with running(tmp_path, OPENAI_BASE_URL=model.url, OPENAI_API_KEY="k") as stack:
        stack.user().hear("I play the oboe.")
        assert (stack.client.status().distiller, model.requests) == ("rules", [])


@pytest.mark.skipif(
    "LIVE_LLM_MODEL" not in os.environ, reason="set LIVE_LLM_MODEL and OPENAI_BASE_URL"
)
def test_a_real_model_distils_a_conversation(tmp_path):
    provider = {name: value for name, value in os.environ.items() if name.startswith("OPENAI_")}
    with running(
        tmp_path,
        SLOWWAVE_LLM_MODEL=os.environ["LIVE_LLM_MODEL"],
        SLOWWAVE_LLM_TIMEOUT_S="600",
        **provider,
    ) as stack:
        memory = stack.user()
        memory.publish(
            "I live in Lisbon and I work as a nurse.",
            "Lisbon is lovely. How can I help?",
            "I'm allergic to sesame. Where could I take my sister for dinner?",
            "Try a fish restaurant by the river.",
        )
        flushed = stack.client.flush(timeout_s=1800)
        distilled = memory.distilled()
        print(*(f"{m.kind}: {m.text}" for m in distilled), sep="\n")
        assert (flushed.done, flushed.parked) == (True, 0)
        assert distilled
        recalled = memory.recall(
            "Do I live in Lisbon, and am I allergic to sesame?", mode="planning"
        )
        assert {m.id for m in recalled.memories + recalled.constraints} & {m.id for m in distilled}
