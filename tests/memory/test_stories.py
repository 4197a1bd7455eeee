"""Whole stories, told through the running system."""

from itertools import islice, product

import pytest

from tests.support.model import answer, item, turns_in
from tests.support.processes import eventually

CHORES = [
    f"{who} {did} the {what} {when}."
    for when, what, did, who in product(
        ["before lunch", "in a hurry", "at last", "once more"],
        ["fence", "piano", "curtains", "greenhouse", "canoe"],
        ["mended", "painted", "measured", "cleaned"],
        ["A neighbour", "The lodger", "Our postman", "The caretaker"],
    )
]
FINDING = "We found that checkout fails above 50 pooled connections"
NOTES = {
    FINDING: item(FINDING, "failure", "above 50 connections", kind="finding", subject="checkout"),
    **{
        text: item(text, "database", value, kind="decision", subject="billing", single=True)
        for text, value in [
            ("We chose Postgres for billing.", "Postgres"),
            ("We moved billing to MySQL", "MySQL"),
        ]
    },
}


@pytest.fixture(autouse=True)
def _model_reads_the_notes(model):
    model.script = lambda r: answer(
        *(NOTES[text] | {"turns": [n]} for n, _, text in turns_in(r) if text in NOTES)
    )


def chatter(memory, texts, at):
    texts = iter(texts)
    while chat := [{"role": "user", "content": text} for text in islice(texts, 20)]:
        memory.publish(*chat, at=at)


def test_mondays_request_brings_back_fridays_work(either, model):
    convention = "Our convention is that every endpoint gets a contract test."
    decision = "We decided to split the login handler into a token service and a session store."
    model.says(item(convention, "convention", "contract test", kind="constraint", subject="team"))
    either.hear(convention, at="2025-05-02T10:00Z")
    model.says(
        item(decision, kind="decision", turns=[3]),
        summary="Refactored the login code, splitting its handler.",
    )
    either.hear(
        "The login code is a mess and needs refactoring.",
        "Where does it hurt most?",
        decision,
        "That separates the two concerns.",
        "The password check in the login module still talks to the database directly.",
        "Put it behind an interface.",
        "The refresh token tests are red after the refactoring.",
        "They assume the old cookie name.",
        at="2025-06-06T15:00Z",
    )
    model.reset()
    chatter(either, CHORES[:60], "2025-06-04T10:00Z")
    either.flush()
    reply = either.recall(
        "Continue the auth refactor from Friday.", session_id="monday", now="2025-06-09T09:00Z"
    )
    assert any(m.kind == "episode" and str(m.at.date()) == "2025-06-06" for m in reply.memories)
    assert decision in [m.text for m in reply.memories]
    assert convention in reply.context


def test_a_finding_becomes_a_pattern_then_semantic_while_chatter_fades(either):
    clock = either.stack.clock
    either.hear(FINDING)
    chatter(either, CHORES[:5], None)
    assert either.only("note").type == "finding"
    for _ in range(3):
        clock.advance(days=1)
        either.hear(FINDING)
    assert either.sweep().to_pattern == 1
    for n in range(10):
        either.recall("When does checkout fail?", session_id=f"asker-{n}", reinforce=True)
    eventually(lambda: either.flush() and either.only("note").uses == 10)
    assert either.sweep().to_semantic == 0

    clock.advance(days=120)
    assert either.sweep().to_semantic == 1
    note = either.only("note")
    assert (note.type, note.tier, note.status, len(note.sources)) == (
        "pattern",
        "semantic",
        "active",
        4,
    )
    assert {m.status for m in either.stored("turn") if m.text in CHORES} == {"dormant"}


def test_an_old_decision_outranks_fresh_chatter_until_it_is_superseded(either):
    clock, query = either.stack.clock, "Why is billing on Postgres?"
    either.hear("We chose Postgres for billing.", at=clock.ago(days=92))
    chatter(either, CHORES[:280], clock.ago(days=30))
    chatter(either, CHORES[280:300], clock.ago(minutes=30))
    either.flush()
    either.sweep()
    assert either.recalled(query)[0] == "We chose Postgres for billing."

    either.hear("We moved billing to MySQL")
    for kinds in (None, ["turn"]):
        reply = either.recall(query, kinds=kinds)
        assert [(m.text, m.status) for m in reply.memories[:2]] == [
            ("We moved billing to MySQL", "active"),
            ("We chose Postgres for billing.", "superseded"),
        ]
        assert reply.memories[1].kind == "turn"
        assert "superseded" in reply.context
    assert len(either.recalled("What did we use for billing before?", kinds=["note"])) == 2


def test_an_allergy_outlives_a_year_of_silence(memory, clock):
    memory.hear("I'm allergic to sesame.")
    clock.advance(days=365)
    memory.sweep()
    assert "sesame" in memory.recall("Book me a table").context
