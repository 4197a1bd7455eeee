"""An entity is one thing under all of its names, for as long as the words that gave them last."""

from unittest import mock

import pytest

from slowwave_worker.storage.qdrant.repository import Repository
from tests.support.model import item, verdicts

ANNA = {"name": "Anna", "aliases": ["my sister", "she", "the duchess"]}


def named(name, *aliases):
    return {"name": name, "aliases": aliases}


def tells(user, model, text, subject, attribute, value, *names):
    model.says(item(text, attribute, value, subject=subject), names=names)
    user.hear(text)


@pytest.fixture
def family(llm, model):
    """Only the first turn says who Anna is, and no statement rests on it."""
    lives = item("Anna lives in Leeds.", "home", "Leeds", subject="Anna", turns=[3])
    model.says(lives, names=[ANNA, named("Leeds")])
    llm.hear("My sister Anna rang today.", "How is she?", "She lives in Leeds.")
    return llm


def nodes(user):
    return {node.label: node.aliases for node in user.client.graph(user.id).nodes}


def test_all_the_names_that_were_said_are_one_node_with_edges_of_its_own(family, model):
    tells(family, model, "My sister keeps bees.", "my sister", "hobby", "bees", named("My sister"))
    graph = family.client.graph(family.id)
    assert {(edge.source, edge.target) for edge in graph.edges} == {
        ("anna", "leeds"),
        ("anna", "bees"),
    }
    assert nodes(family)["Anna"] == ["my sister"]
    assert family.stored("fact")[0].entities == ["Anna", "Leeds"]


def test_a_recall_finds_what_was_said_under_another_name_and_one_edge_away(family, model):
    tells(family, model, "Anna is coeliac.", "Anna", "health", "coeliac", named("Anna"))
    tells(family, model, "Anna married Tom.", "Anna", "husband", "Tom", named("Anna"), named("Tom"))
    tells(family, model, "Tom repairs clocks.", "Tom", "job", "clocks", named("Tom"))
    tells(family, model, "Priya is diabetic.", "Priya", "health", "diabetic", named("Priya"))
    tells(family, model, "Raj drives buses.", "Raj", "job", "buses", named("Raj"))

    assert family.recalled("Is my sister ill?", kinds=["fact"], limit=3).count("Anna is coeliac.")
    found = family.recalled("What does my sister's husband do?", kinds=["fact"])
    assert "Tom repairs clocks." in found
    assert "Raj drives buses." not in found


def test_a_recall_that_names_no_entity_looks_none_up(family):
    with mock.patch.object(Repository, "naming", autospec=True, return_value=[]) as naming:
        family.recall("What shall I cook?")
        assert not naming.called
        family.recall("What shall I cook for my sister?")
        assert naming.called


def test_an_alias_goes_with_the_turn_that_said_it(family):
    family.client.forget(family.stored("turn")[0].id)
    assert nodes(family) == {"Anna": [], "Leeds": []}
    assert "sister" not in family.everything()


def test_a_corrected_statement_loses_the_entity_that_it_no_longer_names(family):
    corrected = family.client.change(family.only("fact").id, text="Anna lives in York.")
    assert corrected.entities == family.only("fact").entities == ["Anna"]


def test_aliases_survive_an_export_and_a_restore(family):
    exported = family.everything().encode()
    family.client.erase(family.id)
    family.client.restore(exported)
    assert nodes(family)["Anna"] == ["my sister"]
    assert "Anna lives in Leeds." in family.recalled("Where does my sister live?")


@pytest.mark.parametrize("word", ["both", "same"])
def test_two_annas_are_one_only_while_reconciling_says_so(family, model, word):
    model.compare = lambda request: verdicts(request, lambda *_: word)
    model.says(
        item("My twin Anna rows.", "sport", "rowing", subject="Anna"),
        names=[named("Anna", "my twin")],
    )
    family.hear("My twin Anna rows.", at=family.stack.clock.ago(days=9))

    def annas():
        return [n.aliases for n in family.client.graph(family.id).nodes if n.label == "Anna"]

    assert len(annas()) == (1 if word == "same" else 2)
    family.client.change(family.stored("fact")[0].id, status="active")
    assert sorted(annas()) == [["my sister"], ["my twin"]]


def test_neither_a_greeting_nor_another_speakers_nickname_is_an_alias(llm, model):
    greeting, said = "Hey Jo, so good to see you!", "I keep turtles."
    model.says(
        item(said, "pet", "turtles", subject="Nate"), names=[named("Nate", "Jo", "Nat", greeting)]
    )
    llm.hear(
        {"role": "user", "name": "Nate", "content": f"{greeting} {said}"},
        {"role": "user", "name": "Joanna", "content": "Nate! Do you really, Nat?"},
    )
    assert nodes(llm)["Nate"] == ["Nat"]
