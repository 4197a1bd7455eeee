"""What is said in a space stays there."""

import pytest

from slowwave import Inbox, SlowwaveError
from slowwave_worker.storage.qdrant.repository import MANY_STATEMENTS
from tests.support.model import item
from tests.support.stack import held_up


@pytest.mark.parametrize("others", [1, MANY_STATEMENTS])
def test_a_space_shadows_a_general_fact_and_retires_nothing(memory, others):
    notes = [
        {"kind": "note", "text": f"Level {n}.", "attribute": f"level {n}"} for n in range(others)
    ]
    memory.client.remember_many(memory.id, notes, space="game")
    memory.hear("I live in Leeds.")
    memory.hear("I live in Porto.", space="game")
    assert memory.profile() == ["I live in Leeds."]
    assert memory.profile(space="game") == ["I live in Porto."]
    assert memory.profile(space="*") == ["I live in Leeds.", "I live in Porto."]
    in_game = memory.recall("Where do I live?", space="game").context
    assert "Porto" in in_game and "Leeds" not in in_game
    assert {m.status for m in memory.stored()} == {"active"}

    memory.client.forget(memory.only("fact", space="game").id)
    assert memory.profile(space="game") == ["I live in Leeds."]


def test_a_model_in_a_space_can_hide_a_general_fact_but_never_a_constraint(llm, model):
    llm.remember("Drives a Honda.")
    llm.remember("I'm allergic to sesame.", kind="constraint")
    model.says(
        item("Sold the car.", replaces=[2], negated=True, quote="I sold the car."),
        item("Not allergic to sesame.", replaces=[1], negated=True, quote="Sesame is fine now."),
    )
    llm.hear("I sold the car. Sesame is fine now.", space="game")
    assert set(llm.profile()) == {"Drives a Honda.", "I'm allergic to sesame."}
    in_game = {"Sold the car.", "Not allergic to sesame.", "I'm allergic to sesame."}
    assert set(llm.profile(space="game")) == in_game


def test_saying_it_again_in_other_spaces_neither_merges_nor_adds_later_words(memory):
    for space in (None, "a", "b"):
        memory.hear("I'm vegetarian.", space=space)
    memory.hear("I started eating meat again.", space="b")
    assert [m.references for m in memory.distilled() if m.kind != "episode"] == [0, 0, 0]
    told = [
        space for space in (None, "a", "b") if "meat" in memory.recall("hi", space=space).context
    ]
    assert told == ["b"]


def test_a_speakers_name_in_one_space_is_an_ordinary_word_in_another(memory):
    memory.hear("I play chess.", "Noted.", "Anna plays the oboe.", space="a")

    def scores():
        found = memory.recall("What does Anna play?", space="a").memories
        return {m.text: m.why.relevance for m in found}

    before = scores()
    memory.hear("Hello, all of you in the band.", name="Anna", space="b")
    # While a server rewrites a segment, its IDF counts an updated point twice.
    assert scores() == pytest.approx(before, abs=0.03) != {}


def test_forgetting_in_one_space_leaves_anothers_echo(memory):
    for space in "ab":
        memory.hear("My name is Ilse Marwood.", "Nice to meet you, Ilse Marwood!", space=space)
    memory.client.forget(memory.only("fact", space="a").id)
    said = {space: " ".join(t.text for t in memory.stored("turn", space=space)) for space in "ab"}
    assert (said["a"].count("Ilse"), said["b"].count("Ilse")) == (0, 2)


def test_a_session_lies_in_one_space_even_once_redis_has_let_it_go(memory):
    memory.hear("One.", session="s", space="a")
    for space in ("b", None):
        with pytest.raises(SlowwaveError) as refusal:
            memory.publish("Two.", session="s", space=space)
        assert (refusal.value.status, refusal.value.field) == (409, "space")
    memory.let_sessions_expire()
    memory.publish("Two.", session="s")
    assert memory.flush().parked == 1
    memory.hear("Three.", session="s", space="a")
    assert [(t.text, t.space) for t in memory.stored("turn")] == [("One.", "a"), ("Three.", "a")]


def test_erasing_a_space_takes_what_is_stored_queued_or_buffered_there_alone(memory):
    memory.hear("I live in Leeds.")
    inbox = Inbox(memory.stack.redis)
    inbox.publish(memory.id, "s", {"role": "user", "content": "I live in Porto."}, space="a")
    memory.flush()
    memory.remember("Porto is home.", space="a")
    exported = memory.everything()
    with held_up(memory.stack, "index"):
        memory.publish("Porto again.", session="s", space="a")
        erased = memory.client.erase(memory.id, space="a")
    memory.client.restore(exported.encode())
    memory.flush()
    assert (erased.turns, erased.distilled, erased.queued) == (1, 2, 1)
    assert (
        "Porto" not in memory.everything() + memory.recall("hi", session_id="s", space="a").context
    )
    assert memory.profile(space="*") == ["I live in Leeds."]


def test_a_space_is_exported_and_restored_by_itself(memory):
    memory.hear("I live in Leeds.")
    memory.hear("I live in Porto.", space="a", metadata={"app": "maps"})
    exported = b"".join(memory.client.export(memory.id, space="a"))
    memory.client.erase(memory.id)
    memory.client.restore(exported)
    assert memory.profile() == []
    assert memory.recalled("Where do I live?", space="a", where={"app": "maps"}) == [
        "I live in Porto."
    ]
