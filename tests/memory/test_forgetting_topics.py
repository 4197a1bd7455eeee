"""Forgetting by topic: first what there is, and then those ids."""

import pytest

from slowwave import SlowwaveError
from tests.support.stack import held_up

ON_THE_TOPIC = [
    "My divorce was finalised in March.",
    "I'm sorry, divorces are hard. How are you coping?",
    "My ex-wife and I split up after eleven years of marriage.",
]
OTHERS = [
    "I live in Leeds.",
    "What should I cook tonight?",
    "I drive a Honda.",
    "My sister is a vet.",
]


def chats():
    return [ON_THE_TOPIC, *([text] for text in OTHERS)]


@pytest.mark.parametrize("query", ["my divorce", "Please forget what I said about my divorce"])
def test_all_on_the_topic_is_offered_and_nothing_changes(memory, query):
    for chat in chats():
        memory.publish(*chat)
    memory.flush()
    memory.client.remember(memory.id, "Is divorced.")
    before = memory.everything()
    found = memory.client.find_to_forget(memory.id, query).memories
    assert {m.text for m in found if m.kind != "episode"} == {*ON_THE_TOPIC, "Is divorced."}
    assert memory.client.find_to_forget(memory.id, "my tax return").memories == []
    assert memory.everything() == before


def test_a_chat_is_offered_for_as_long_as_it_stays_on_the_topic(memory):
    chat = [
        "My divorce from Karl was finalised in March.",
        "I'm sorry to hear that. How are you holding up?",
        "Not great, the kids blame me.",
        "That is a lot to carry. Can I help with anything else?",
    ]
    memory.publish(*chat, "What's a good pasta recipe?", "Try cacio e pepe.")
    memory.flush()
    found = memory.client.find_to_forget(memory.id, "my divorce").memories
    assert [m.text for m in found if m.kind == "turn"] == chat


def test_a_question_that_only_alludes_to_the_topic_is_offered_with_its_answer(memory):
    alluding = ["they put me on lamotrigine, 25mg", "That is a common drug for epilepsy."]
    unrelated = ["give me dinner ideas", "Try dal. It will not affect your epilepsy."]
    memory.publish(*alluding)
    memory.publish(*unrelated)
    memory.flush()
    found = memory.client.find_to_forget(memory.id, "my epilepsy").memories
    assert {m.text for m in found} == {*alluding, unrelated[1]}


def test_a_turn_that_is_not_yet_indexed_is_never_overlooked(memory, monkeypatch):
    with monkeypatch.context() as patch, held_up(memory.stack, "index"):
        patch.setattr("slowwave_worker.manage.flush.INDEXING_PATIENCE_S", 0)
        memory.publish(ON_THE_TOPIC[0])
        with pytest.raises(SlowwaveError, match="try again"):
            memory.client.find_to_forget(memory.id, "my divorce")
    monkeypatch.setattr("slowwave_worker.manage.flush.INDEXING_PATIENCE_S", 60)
    assert memory.client.find_to_forget(memory.id, "my divorce").memories[0].text == ON_THE_TOPIC[0]


def test_a_forgotten_topic_stays_forgotten(memory):
    def publish():
        for number, chat in enumerate(chats()):
            memory.publish(*chat, session=f"s{number}")
        memory.flush()

    publish()
    exported = memory.everything()
    ids = [m.id for m in memory.client.find_to_forget(memory.id, "my divorce").memories]
    assert memory.client.forget_many(memory.id, ids).turns == 3
    assert memory.client.forget_many(memory.id, ids).turns == 0
    memory.let_sessions_expire()
    publish()
    memory.client.restore(exported.encode())
    memory.client.redistil(memory.id)
    memory.flush()
    assert not any(word in memory.everything() for word in ("divorce", "ex-wife"))
    assert "I live in Leeds." in memory.profile()


def test_what_would_go_with_a_turn_is_offered_too(memory):
    memory.hear("My divorce came through today. I'm allergic to sesame.")
    found = memory.client.find_to_forget(memory.id, "divorce").memories
    assert memory.only("constraint").id in [m.id for m in found]


def test_one_wrong_id_forgets_nothing(memory):
    own = memory.client.remember(memory.id, "Keeps goats.")
    theirs = memory.client.remember(memory.stack.user().id, "Keeps bees.")
    with pytest.raises(SlowwaveError, match="ids"):
        memory.client.forget_many(memory.id, [own.id, theirs.id])
    assert memory.profile() == ["Keeps goats."]
