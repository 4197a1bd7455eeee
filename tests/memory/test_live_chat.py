from contextlib import contextmanager
from datetime import UTC, datetime
from unittest import mock

import pytest

from slowwave_worker.language.tokens import count_tokens
from slowwave_worker.recall.intent import Intent
from slowwave_worker.storage.qdrant.collection import Collection

NOW = datetime(2025, 6, 18, 12, tzinfo=UTC)  # a Wednesday
SESSIONS = {
    "2025-01-10": ["hi", "Hello!", "How do I descale a kettle?", "Use citric acid."],
    "2025-02-03": ["My name is Ilse Marwood. I live in Leeds. I work at Fjordlab."],
    "2025-02-20": ["I'm allergic to sesame. I prefer short answers."],
    "2025-03-05": ["I love jazz. I prefer aisle seats."],
    "2025-04-12": ["anna got diagnosed coeliac, so no gluten for her", "That is a big change."],
    "2025-05-02": ["I leave the van off the road in winter."],
    "2025-06-10": ["The boiler is leaking from the valve.", "Call a heating engineer."],
    "2025-06-13": ["Draft a toast for the retirement party.", "Here is to forty years."],
    "2025-06-17": ["The tax return needs the dividend vouchers.", "Next, add the bank interest."],
}
COMING = "raj and my sister anna are coming sat"


@pytest.fixture(scope="module")
def ilse(rules_stack):
    user = rules_stack.user()
    for day, said in SESSIONS.items():
        user.publish(*said, session=day, at=f"{day}T10:00:00Z")
    user.flush()
    user.client.remember(user.id, "The gate code is kept in the red notebook.", pinned=True)
    yield user
    user.client.erase(user.id)


def sessions_in(reply):
    return {source.session_id for memory in reply.memories for source in memory.sources}


def test_standing_says_who_the_user_is_safety_first_and_leaves_out_tastes(ilse):
    reply = ilse.recall("hi")
    words = ("sesame", "short answers", "red notebook", "Leeds")
    assert sorted(words, key=reply.standing.index) == list(words)
    assert all(word in reply.standing for word in ("Marwood", "Fjordlab"))
    assert not any(taste in reply.standing for taste in ("jazz", "aisle"))
    assert (reply.recalled, reply.context) == ("", reply.standing)
    assert [m.text for m in reply.constraints] == ["I'm allergic to sesame."]


def test_standing_is_the_same_for_every_query_and_mode(ilse):
    queries = ("hi", "explain how mortgages work", "Where do I live?", "where did we leave off?")
    modes = (None, "planning", "brainstorming")
    assert len({ilse.recall(q, mode=mode).standing for q in queries for mode in modes}) == 1


def test_a_small_budget_is_never_passed_and_costs_identity_first(ilse):
    for most in (1, 40, 80, 160, 300):
        reply = ilse.recall("What is wrong with the boiler?", max_tokens=most)
        assert count_tokens(reply.context) <= reply.tokens <= most
    standing = ilse.recall("hi", max_tokens=160).standing
    assert ("sesame" in standing, "Leeds" in standing) == (True, False)


@contextmanager
def round_trips(user):
    store, calls = user.stack.services.store, []
    spy = mock.Mock(wraps=store._collection._client)
    with mock.patch.object(store, "_collection", Collection(spy, store._collection.name)):
        yield calls
    calls += [name for name, *_ in spy.method_calls]


def test_standing_takes_one_round_trip(ilse):
    with round_trips(ilse) as calls:
        assert "Leeds" in ilse.recall("hi").standing
    assert calls == ["query_batch_points"]


def test_a_default_recall_takes_two_round_trips(ilse):
    with round_trips(ilse) as calls:
        assert "boiler" in ilse.recall("What is wrong with the boiler?").recalled
    assert calls == ["query_batch_points", "retrieve"]


def test_a_query_is_read_with_a_name_that_is_new_since_the_last_recall(memory):
    def says(name, text):
        memory.hear({"role": "user", "name": name, "content": text})

    says("Oona", "I keep bees on the roof of our block.")
    memory.recall("What does Oona keep?")
    says("Piet", "I keep ferrets in the shed behind our block.")
    first, again = (memory.recall("What does Piet keep?") for _ in range(2))
    assert "ferrets" in first.memories[0].text
    assert [m.why.relevance for m in first.memories] == [m.why.relevance for m in again.memories]


def test_standing_follows_the_profile_whatever_its_attributes_are_called(memory):
    for text, attribute in [
        ("The user resides in Ghent.", "place_of_residence"),
        ("The user is employed as a harbour pilot.", "métier"),
        ("The user collects fountain pens.", "pastime"),
    ]:
        memory.client.remember(memory.id, text, attribute=attribute)
    memory.client.remember(memory.id, "The user resides in Porto.", attribute="place_of_residence")
    standing = memory.recall("hi").standing
    assert [word for word in ("Ghent", "Porto", "pilot", "pens") if word in standing] == [
        "Porto",
        "pilot",
    ]


def test_a_turn_is_in_standing_for_as_long_as_it_is_pinned(memory):
    memory.hear("The stopcock is behind the fridge.")
    for pinned in (True, False):
        memory.client.change(memory.only("turn").id, pinned=pinned)
        assert ("stopcock" in memory.recall("hi").standing) == pinned


@pytest.mark.parametrize("query", ["summarise last week", "what did we talk about last week?"])
@pytest.mark.parametrize("kinds", [None, ["turn"]])
def test_a_period_is_recapped_by_its_sessions(ilse, query, kinds):
    assert sessions_in(ilse.recall(query, now=NOW, kinds=kinds)) == {"2025-06-10", "2025-06-13"}


def test_a_period_in_which_nothing_was_said_gives_nothing(ilse):
    assert ilse.recall("summarise last week", now="2025-09-01").recalled == ""


@pytest.mark.parametrize(
    "query", ["where did we leave off?", "what did we talk about last time?", "where were we?"]
)
def test_last_time_is_the_latest_session(ilse, query):
    reply = ilse.recall(query, now=NOW)
    assert sessions_in(reply) == {"2025-06-17"}
    assert "bank interest" in reply.recalled


def test_a_subject_is_still_found_when_a_query_is_read_as_one_about_time(ilse):
    with mock.patch("slowwave_worker.recall.query.intent_of", return_value=Intent.LATEST):
        reply = ilse.recall("what did we say last time about the boiler?", now=NOW)
    assert sessions_in(reply) == {"2025-06-10", "2025-06-17"}


def test_last_time_is_not_this_session(memory, clock):
    memory.hear("The gutters need clearing.", at=clock.ago(days=2), session="before")
    memory.hear("My train is delayed again.", "Bad luck.", session="live")
    assert sessions_in(memory.recall("where did we leave off?", session_id="live")) == {"before"}


def test_the_first_thing_asked_is_the_first_turn_that_is_no_greeting(ilse):
    assert ilse.recalled("what was the first thing I asked?") == ["How do I descale a kettle?"]


@pytest.mark.parametrize("query", ["and what about her?", "is there anything she can't eat?"])
def test_a_follow_up_is_read_with_the_history(ilse, query):
    history = [{"role": "user", "content": COMING}, {"role": "assistant", "content": "Lovely!"}]
    assert "coeliac" in ilse.recall(query, history=history).recalled


def test_a_follow_up_is_read_with_the_buffer_when_there_is_no_history(memory):
    memory.hear("My sister Anna is coeliac.")
    memory.hear(COMING, "Lovely!", session="live")
    assert "coeliac" in " ".join(memory.recalled("and what about her?", session_id="live"))
    assert memory.recalled("and what about her?", session_id="live", history=[]) == []


@pytest.mark.parametrize("query", ["thanks!", "how are you?", "What is wrong with the boiler?"])
def test_a_query_that_stands_alone_is_not_read_with_the_history(ilse, query):
    history = [{"role": "user", "content": COMING}]
    assert ilse.recalled(query, history=history) == ilse.recalled(query)


@pytest.mark.parametrize(
    ("query", "mode"),
    [
        ("Book me a table", "execution"),
        ("Which phone plan am I on?", "execution"),
        ("explain how mortgages work", "execution"),
        ("Help me plan the migration", "planning"),
        ("Continue the auth refactor", "planning"),
        ("What should we use for the caching layer?", "planning"),
        ("Give me some ideas for her birthday", "brainstorming"),
        ("What are all the ways we could reduce latency?", "brainstorming"),
    ],
)
def test_what_a_query_asks_for_picks_the_mode(ilse, query, mode):
    assert ilse.recall(query).mode == mode
