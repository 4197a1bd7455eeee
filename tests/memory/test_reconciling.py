"""A model compares the statements that may clash, and code decides what that may change."""

import json

import pytest

from tests.support.model import Raw, answer, item, pairs_in, turns_in, verdicts
from tests.support.processes import eventually

THINNERS = item("I am on blood thinners.", "medication", "blood thinners", kind="constraint")
TAKEN_OFF = item("They took me off the blood thinners.", "treatment", "stopped blood thinners")
LEEDS = item("My home is in Leeds.", "home", "Leeds", single=True)
YORK = item("My new flat is in York.", "city", "York", single=True)
CELLO = item("I play the cello.", "instrument", "cello")
CELLIST = item("Making music on a cello is my hobby.", "hobby", "making music")
PEANUTS = item("I am allergic to peanuts.", "allergy", "peanuts", kind="constraint")
PRAWNS = item("I am allergic to prawns.", "food allergy", "prawns", kind="constraint")
ITEMS = {i["text"]: i for i in (THINNERS, TAKEN_OFF, LEEDS, YORK, CELLO, CELLIST, PEANUTS, PRAWNS)}


@pytest.fixture(autouse=True)
def extraction_sees_no_clash(model):
    model.script = lambda request: answer(ITEMS[turns_in(request)[0][2]])


def finds(model, word):
    model.compare = lambda request: verdicts(request, lambda *_: word)


def imports(user, *oldest_first):
    """Each in a session of its own, published newest first."""
    for months, said in enumerate(reversed(oldest_first), 1):
        user.publish(said["text"], at=user.stack.clock.ago(days=30 * months))
    user.flush()


def stored(user, said):
    [id] = (memory.id for memory in user.distilled() if memory.text == said["text"])
    return user.client.memory(id)


def test_an_ending_that_was_read_before_what_it_ends_has_ended_it_when_flush_returns(llm, model):
    finds(model, "changed")
    llm.hear(TAKEN_OFF["text"], at=llm.stack.clock.ago(days=30))
    llm.hear(THINNERS["text"], at=llm.stack.clock.ago(days=60))

    assert llm.recall("hello").constraints == []
    [request] = model.comparisons
    assert pairs_in(request) == [(1, THINNERS["text"], TAKEN_OFF["text"])]
    ended, ending = stored(llm, THINNERS), stored(llm, TAKEN_OFF)
    assert [(r.verdict, r.memory_id) for r in ended.rulings] == [("outdated", ending.id)]
    assert [memory.id for memory in ending.history] == [ended.id]
    assert ended.valid_until == ending.at


def test_an_import_is_reconciled_in_one_counted_call_whatever_its_attributes_are_called(llm, model):
    finds(model, "changed")
    before = llm.client.status().llm
    imports(llm, LEEDS, CELLO, YORK)
    assert set(llm.profile()) == {YORK["text"], CELLO["text"]}
    assert len(model.comparisons) == 1

    def has_counted_all():
        after = llm.client.status().llm
        return (after.calls - before.calls, after.prompt_tokens - before.prompt_tokens) == (4, 400)

    eventually(has_counted_all)


def test_statements_that_are_far_apart_cost_no_call(llm, model):
    imports(llm, LEEDS, CELLO)
    assert model.comparisons == []


def test_a_live_chat_is_reconciled_a_day_later_and_no_sooner(llm, model):
    finds(model, "changed")
    llm.hear(LEEDS["text"])
    llm.stack.clock.advance(hours=23)
    llm.hear(YORK["text"])
    assert model.comparisons == []

    llm.stack.clock.advance(hours=2)
    eventually(lambda: llm.profile() == [YORK["text"]])
    assert len(model.comparisons) == 1


def test_a_written_memory_ends_the_distilled_one_that_it_clashes_with(llm, model):
    finds(model, "changed")
    llm.hear(LEEDS["text"])
    llm.client.remember(llm.id, "Has a flat in York.", kind="fact", attribute="base", value="York")
    llm.stack.clock.advance(seconds=10)
    eventually(lambda: llm.profile() == ["Has a flat in York."])


def test_a_repeat_is_merged_and_its_turn_still_holds(llm, model):
    finds(model, "same")
    imports(llm, CELLO, CELLIST)
    assert len(model.comparisons) == 1
    assert llm.profile() == [CELLIST["text"]]
    assert [ruling.verdict for ruling in stored(llm, CELLO).rulings] == ["repeated"]
    assert [turn.superseded_by for turn in llm.stored("turn")] == [None, None]


@pytest.mark.parametrize("word", ["changed", "same"])
def test_no_verdict_lets_one_allergy_end_another(llm, model, word):
    finds(model, word)
    imports(llm, PEANUTS, PRAWNS)
    assert len(model.comparisons) == 1
    assert len(llm.recall("hello").constraints) == 2


def test_a_restore_undoes_a_ruling_for_good(llm, model):
    finds(model, "changed")
    imports(llm, LEEDS, YORK)
    llm.client.change(stored(llm, LEEDS).id, status="active")
    assert len(llm.profile()) == 2
    assert [ruling.undone for ruling in stored(llm, LEEDS).rulings] == [True]

    llm.hear(YORK["text"], at=llm.stack.clock.ago(days=2))
    assert len(llm.profile()) == 2
    assert len(model.comparisons) == 1


def test_forgetting_the_later_statement_brings_back_what_it_ended(llm, model):
    finds(model, "changed")
    imports(llm, LEEDS, YORK)
    llm.client.forget(stored(llm, YORK).id)
    assert llm.profile() == [LEEDS["text"]]
    assert stored(llm, LEEDS).rulings == []


def test_forgetting_during_the_call_voids_all_of_its_answer(llm, model):
    def forget_and_answer(request):
        finds(model, "both")
        llm.client.forget(stored(llm, YORK).id)
        return verdicts(request, lambda *_: "changed")

    model.compare = forget_and_answer
    imports(llm, LEEDS, THINNERS, YORK, TAKEN_OFF)
    assert set(llm.profile()) == {LEEDS["text"], THINNERS["text"], TAKEN_OFF["text"]}
    _, again = model.comparisons
    assert "York" not in json.dumps(again)


@pytest.mark.parametrize(
    "reply", [Raw(500), "I cannot say.", '{"verdicts": [{"pair": 9, "verdict": "changed"}]}']
)
def test_a_model_that_fails_changes_nothing_holds_up_no_flush_and_is_asked_again(llm, model, reply):
    model.compare = lambda request: reply
    imports(llm, LEEDS, YORK)
    assert len(llm.profile()) == 2

    finds(model, "changed")
    llm.stack.clock.advance(hours=25)
    eventually(lambda: llm.profile() == [YORK["text"]])


def test_nothing_is_asked_during_a_pause_and_flush_does_not_wait_for_its_end(llm, model):
    finds(model, "changed")
    llm.hear(LEEDS["text"])
    pause = llm.stack.services.redis.flags.model_pause
    pause.set("the provider is throttling", 60)
    try:
        llm.client.remember(llm.id, "Has a flat in York.", kind="fact", attribute="a", value="York")
        llm.flush()
        assert model.comparisons == []
    finally:
        pause.clear()
    llm.flush()
    assert llm.profile() == ["Has a flat in York."]


def test_an_import_with_more_pairs_than_fit_a_call_has_them_all_compared(llm, model, monkeypatch):
    monkeypatch.setattr("slowwave_worker.distil.reconcile.URGENT_PAIRS", 1)
    finds(model, "changed")
    imports(llm, LEEDS, THINNERS, YORK, TAKEN_OFF)
    assert set(llm.profile()) == {YORK["text"], TAKEN_OFF["text"]}


def test_without_a_model_nothing_waits_to_be_reconciled(memory):
    memory.hear("I live in Leeds.", at=memory.stack.clock.ago(days=30))
    memory.client.remember(memory.id, "Has a flat in York.", kind="fact")
    assert memory.stack.redis.keys("*reconcile*") == []


def test_what_is_restored_is_reconciled_with_what_was_said_since(llm, model):
    imports(llm, LEEDS)
    backup = llm.everything().encode()
    llm.client.erase(llm.id)
    llm.hear(YORK["text"], session="since")
    finds(model, "changed")
    llm.client.restore(backup)
    llm.flush()
    assert llm.profile() == [YORK["text"]]
