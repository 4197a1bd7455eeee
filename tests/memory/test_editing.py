"""Writing, correcting, restoring and forgetting."""

import pytest

from slowwave import SlowwaveError
from tests.support.model import answer, item, turns_in
from tests.support.stack import running

CHAT = (
    "The trip to Skye needs a proper plan. I'm allergic to cashews.",
    "Noted: no cashews. When do you leave?",
    "The ferry leaves from Mallaig in the morning.",
    "Book it early.",
    "The cottage near Portree has a wood stove.",
    "Bring matches.",
    "Packing the walking boots is the main job.",
    "And waterproofs.",
)


@pytest.fixture
def told(either, model):
    def script(request):
        if "cashews" not in str(turns_in(request)):
            return answer()
        allergy = item("Allergic to cashews.", "allergy", "cashews", kind="constraint")
        return answer(allergy, summary="Planned a trip to Skye, avoiding cashews.")

    model.script = script
    either.hear(
        *(
            {"role": ("user", "assistant")[n % 2], "content": t, "id": str(n)}
            for n, t in enumerate(CHAT)
        ),
        session="s",
    )
    return either


@pytest.fixture
def moved(memory):
    memory.hear("I live in Leeds.", at="2025-01-01")
    memory.hear("I moved to Porto.", at="2025-06-01")
    return memory.stored("fact")


def test_a_forgotten_statement_comes_back_by_no_route(told):
    told.client.forget(told.only("constraint").id)
    again = told.hear({"role": "user", "content": CHAT[0], "id": "0"}, session="s")
    told.client.replay(told.id)
    assert again.duplicates == ["0"]
    assert "cashew" not in told.everything()
    assert "cashew" not in told.recall("cashew allergy", session_id="s").context
    assert "Skye" in told.recalled("trip to Skye", kinds=["turn"])[0]


def test_a_corrected_statement_is_only_history(told):
    old = told.only("constraint")
    new = told.client.change(old.id, text="I'm allergic to pecans.")
    context = told.recall("Am I allergic to cashews?", session_id="s", mode="planning").context
    assert (new.id, "pecans" in context, "cashews" in context) == (old.id, True, False)
    assert [revision.text for revision in told.client.memory(old.id).revisions] == [old.text]


def test_forgetting_a_turn_takes_what_was_derived_from_it(told):
    turn = told.stored("turn")[0]
    assert told.client.forget(turn.id).distilled >= 1
    assert told.profile() == []
    assert "allergic" not in told.everything().lower()
    assert all("cashews" not in episode.text for episode in told.stored("episode"))
    with pytest.raises(SlowwaveError, match="no memory"):
        told.client.memory(turn.id)


def test_a_fact_with_another_source_survives_in_that_sources_words(memory):
    memory.hear("Honestly, I love rhubarb.", session="a")
    memory.hear("I really love rhubarb!", session="b")
    memory.client.erase(memory.id, "a")
    fact = memory.only("preference")
    assert (fact.text, [s.session_id for s in fact.sources]) == ("I really love rhubarb!", ["b"])


def test_a_forgotten_turn_leaves_no_trace_in_its_neighbours(memory):
    memory.hear("Did you see the xylophone at the auction?", "Sadly it went for far too much.")
    memory.client.forget(memory.stored()[0].id)
    assert memory.recalled("xylophone") == []


def test_correcting_a_turn_distils_it_again(memory):
    memory.hear("I live in Leeds.")
    memory.client.change(memory.only("turn").id, text="I live in Lewes.")
    memory.flush()
    assert memory.profile() == ["I live in Lewes."]


def test_a_memory_shows_its_history_and_sources(memory, moved):
    leeds, porto = moved
    detail = memory.client.memory(porto.id)
    assert (leeds.status, leeds.superseded_by, leeds.valid_until) == (
        "superseded",
        porto.id,
        porto.at,
    )
    assert [m.id for m in detail.history] == [leeds.id]
    assert [turn.text for turn in detail.source_turns] == ["I moved to Porto."]


def test_forgetting_a_successor_restores_what_it_superseded(memory, moved):
    memory.client.forget(moved[1].id)
    assert memory.profile() == ["I live in Leeds."]
    assert memory.stored("turn")[0].status == "active"


def test_a_superseded_fact_can_be_restored(memory, moved):
    assert memory.client.change(moved[0].id, status="active").status == "active"
    assert memory.profile() == ["I live in Leeds."]
    assert [turn.status for turn in memory.stored("turn")] == ["active", "superseded"]


def test_a_written_fact_supersedes_and_merges_like_any_other(memory, moved):
    for _ in range(2):
        written = memory.client.remember(memory.id, "I live in Quito.")
    assert (memory.profile(), written.distiller, len(memory.stored("fact"))) == (
        ["I live in Quito."],
        "manual",
        3,
    )


def test_the_profile_is_never_dormant(memory, moved):
    with pytest.raises(SlowwaveError, match="never dormant"):
        memory.client.change(moved[1].id, status="dormant")


def test_the_graph_joins_a_value_that_is_also_a_subject(memory):
    memory.hear("My niece is called Odalys.")
    memory.client.remember(
        memory.id, "Odalys lives in Cádiz.", subject="Odalys", attribute="lives in", value="Cádiz"
    )
    graph = memory.client.graph(memory.id)
    assert {(e.source, e.relation, e.target) for e in graph.edges} == {
        ("user", "niece", "odalys"),
        ("odalys", "lives in", "cádiz"),
    }
    assert len(graph.nodes) == 3


def test_redistil_upgrades_what_the_rules_made_and_brings_nothing_back(tmp_path, model):
    with running(tmp_path) as stack:
        memory = stack.user("u")
        memory.hear("I play the oboe. Most weekends go on fell running. I live in Leeds.")
        memory.client.forget(next(m.id for m in memory.stored("fact") if "Leeds" in m.text))
    model.says(
        item("Plays the oboe.", "plays", "oboe"),
        item("Goes fell running most weekends.", "hobby", "fell running"),
        item("Lives in Leeds.", "home", "Leeds"),
    )
    with running(tmp_path, **model.environment) as stack:
        memory = stack.user("u")
        assert stack.client.redistil().turns == 1
        memory.flush()
        assert sorted(memory.profile()) == ["Goes fell running most weekends.", "Plays the oboe."]
        assert {m.distiller for m in memory.stored()} == {"llm:scripted"}
        assert stack.client.redistil().turns == 0


def test_forgetting_reaches_later_echoes_and_earlier_corrections(memory):
    memory.hear("I'm diabetic.")
    memory.hear("What should I snack on?", "As a diabetic you should watch the sugar. Try nuts.")
    memory.hear("I live in Canaryville.")
    memory.client.change(memory.only("fact").id, text="I live in Canaryville North.")
    for statement in memory.distilled():
        memory.client.forget(statement.id)
    assert not any(word in memory.everything() for word in ("diabetic", "Canaryville"))
    assert "Try nuts." in memory.everything()
