"""Writing, correcting, restoring and forgetting."""

import re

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


def triple(memory):
    return memory.subject, memory.attribute, memory.value


@pytest.mark.parametrize("text", ["Lives in Leeds.", "The user's home city is Leeds."])
def test_a_written_fact_supersedes_a_models_under_another_name(llm, model, text):
    model.says(item(text, "home city", "Leeds", single=True))
    llm.hear("I live in Leeds.")
    llm.client.remember(llm.id, "I live in Porto")
    assert llm.profile() == ["I live in Porto"]


@pytest.mark.parametrize("single", [True, False])
def test_a_models_fact_supersedes_a_written_one_under_another_name(llm, model, single):
    llm.client.remember(llm.id, "I live in Porto", at="2025-01-01")
    model.says(item("Lives in Leeds.", "home city", "Leeds", single=single))
    llm.hear("I live in Leeds.")
    assert llm.profile() == ["Lives in Leeds."]


@pytest.mark.parametrize(
    "said",
    ["I live in Leeds, where I was born and work.", "I was born in Leeds and I work in Leeds."],
)
def test_a_move_leaves_other_facts_about_the_old_place(llm, model, said):
    model.says(
        item("Was born in Leeds.", "born in", "Leeds", single=True),
        item("Works in Leeds.", "works in", "Leeds", single=True),
    )
    llm.hear(said)
    llm.client.remember(llm.id, "I live in Porto")
    assert sorted(llm.profile()) == ["I live in Porto", "Was born in Leeds.", "Works in Leeds."]


def test_a_written_denial_retracts_a_models_allergy(told):
    told.client.remember(told.id, "I'm not allergic to cashews.")
    assert told.profile() == ["I'm not allergic to cashews."]


@pytest.mark.parametrize(
    ("old", "attribute", "value", "new", "expected"),
    [
        ("I am allergic to sesame.", None, None, "My son is allergic to sesame.", (None, None)),
        ("I live in Leeds.", None, None, "I was born in Leeds.", (None, None)),
        ("I live in Leeds.", None, None, "I work at Globex.", ("works at", "Globex")),
        (
            "Works at Initech.",
            "job",
            "Initech",
            "I work at Globex, not Initech.",
            ("job", "Globex"),
        ),
        ("Desk is B4.", "desk", "B4", "Desk is C7, not B4.", ("desk", "C7")),
        ("Desk is B4.", "desk", "B4", "The desk is B4!", ("desk", "B4")),
        ("Desk is B4.", "desk", "B4", "Desk is not B4.", (None, None)),
    ],
)
def test_a_corrected_statements_triple_follows_its_text(
    memory, old, attribute, value, new, expected
):
    written = memory.client.remember(memory.id, old, attribute=attribute, value=value)
    assert triple(memory.client.change(written.id, text=new)) == ("user", *expected)


def test_a_corrected_statement_is_still_superseded(llm, model):
    model.says(item("Works at Initech.", "employer", "Initech", single=True))
    llm.hear("I work at Initech.")
    llm.client.change(llm.only("fact").id, text="I work at Globex, not Initech.")
    llm.client.remember(llm.id, "I work at Hooli.")
    assert llm.profile() == ["I work at Hooli."]


def test_a_triple_can_be_given_and_retires_no_other_allergy(memory):
    memory.hear("I am allergic to sesame.", "Noted.", "I am allergic to kiwi.")
    sesame = next(m for m in memory.stored("constraint") if m.value == "sesame")
    given = {"subject": "Tom", "attribute": "allergic to", "value": "sesame"}
    changed = memory.client.change(sesame.id, text="My son is allergic to sesame.", **given)
    assert (triple(changed), len(memory.profile())) == (tuple(given.values()), 2)
    with pytest.raises(SlowwaveError, match="a turn has no"):
        memory.client.change(memory.stored("turn")[0].id, value="sesame")


def test_restoring_leaves_every_earlier_moment_as_it_was(memory, clock):
    for city, days in [("Oslo", 300), ("Leeds", 200), ("Porto", 100)]:
        memory.hear(f"I live in {city}.", at=clock.ago(days=days))
    _, leeds, porto = memory.stored("fact")

    def homes(*days_ago):
        profiles = (memory.client.profile(memory.id, as_of=clock.ago(days=n)) for n in days_ago)
        return [" and ".join(m.value for m in profile.memories) for profile in profiles]

    for restored in (leeds, porto, leeds):
        assert memory.client.change(restored.id, status="active").id == restored.id
        clock.advance(days=10)
    expected = ["", "Oslo", "Leeds", "Porto", "Leeds", "Porto", "Leeds"]
    assert homes(400, 280, 180, 80, 25, 15, 5) == expected
    memory.client.forget(porto.id)
    assert homes(280, 180, 80, 15) == ["Oslo", "Leeds", "Leeds", "Leeds"]


def test_a_fact_did_not_hold_between_being_retired_and_restored(memory, clock):
    written = memory.client.remember(memory.id, "I play the oboe.")
    for status in ("superseded", "active"):
        clock.advance(days=10)
        memory.client.change(written.id, status=status)
    assert [len(memory.profile(as_of=clock.ago(days=n))) for n in (15, 5, 0)] == [1, 0, 1]


def test_forgetting_a_name_takes_its_echoes_and_nothing_else(memory):
    unrelated = ["What shall we cook?", "You might like Ilse Aichinger.", "The Ilse is a river."]
    memory.hear("My name is Ilse Marwood.", f"Nice to meet you, Ilse! {unrelated[0]}")
    memory.hear("Any authors?", f"Hi Ilse! {unrelated[1]} Dear Ms Marwood, read on. {unrelated[2]}")
    memory.hear("Who am I?", "Your name is Ilse.")
    memory.client.forget(memory.only("fact").id)
    assert [turn.text for turn in memory.stored("turn") if turn.role == "assistant"] == [
        f"Nice to meet you, […]! {unrelated[0]}",
        f"Hi […]! {unrelated[1]} Dear Ms […], read on. {unrelated[2]}",
        "Your […].",
    ]


@pytest.mark.parametrize(
    ("said", "reply"),
    [
        ("I'm allergic to kiwi and crab.", "No <crab>, then. Try the soup."),
        ("I'm allergic to kiwi.", "As you're <allergic to kiwis>, use 2 limes.\n\nChill it."),
        ("I work at Fjordlab Marine.", "How is life at <Fjordlab>? Most marine life is small."),
        ("I live in New York.", "<New York's> subway runs all night. New ideas follow."),
        ("I live in 哈尔滨.", "<哈尔滨>的冬天很冷。多穿衣服。"),
    ],
)
def test_a_reply_loses_the_words_that_repeat_what_is_forgotten_and_no_more(memory, said, reply):
    memory.hear(said, re.sub("[<>]", "", reply))
    memory.client.forget(memory.only("fact", "constraint").id)
    assert memory.stored("turn")[1].text == re.sub("<.*>", "[…]", reply)


@pytest.mark.parametrize(
    ("correction", "left"), [("Lives in Leeds.", "Leeds"), ("I live in Lewes.", "[…]")]
)
def test_a_correction_takes_from_a_reply_only_what_it_makes_untrue(memory, correction, left):
    memory.hear("I live in Leeds.", "The 9:15 from Leeds suits you.")
    memory.client.change(memory.only("fact").id, text=correction)
    assert memory.stored("turn")[1].text == f"The 9:15 from {left} suits you."


def test_a_reply_loses_a_statements_other_words_as_well_as_its_value(llm, model):
    model.says(item("My daughter Lena has epilepsy.", "daughter", "Lena"))
    llm.hear("My daughter Lena has epilepsy.", "Lena can swim with epilepsy, if watched.")
    llm.client.forget(llm.only("fact").id)
    assert llm.stored("turn")[1].text == "[…] can swim with […], if watched."


def test_a_turn_forgotten_with_a_statement_leaves_nothing_in_what_that_merges(memory):
    for month, said in enumerate(["I live in Leeds.", "I live in Porto.", "I live in LEEDS!"], 1):
        memory.hear(said, at=f"2025-0{month}-01")
    memory.client.forget_many(memory.id, [memory.stored("fact")[1].id, memory.stored("turn")[2].id])
    assert memory.profile() == ["I live in Leeds."]
    assert "LEEDS" not in memory.everything()


def test_distilling_again_retracts_nothing_by_omission(tmp_path, model):
    def allergy(to, kind="constraint"):
        return item(f"Is allergic to {to}.", "allergic to", to, kind=kind, single=True)

    chats = {
        "omitted": ("I'm allergic to peanuts.", []),
        "first half": ("I'm allergic to peanuts and shellfish.", [allergy("peanuts")]),
        "second half": ("I'm allergic to peanuts and shellfish.", [allergy("shellfish")]),
        "one of two": ("I'm allergic to peanuts. I'm allergic to wool.", [allergy("wool")]),
        "a fact": ("I'm allergic to peanuts.", [allergy("peanuts", "fact")]),
        "another point": (
            "I'm allergic to peanuts. My farm grows peanuts.",
            [item("The farm grows peanuts.", "crop", "peanuts")],
        ),
    }
    with running(tmp_path) as stack:
        for name, (said, _) in chats.items():
            stack.user(name).hear(said)
    with running(tmp_path, **model.environment) as stack:
        for name, (said, items) in chats.items():
            memory = stack.user(name)
            model.says(*items)
            assert stack.client.redistil(name).turns == 1
            memory.flush()
            standing = " ".join(m.text for m in memory.stored("constraint", status="active"))
            assert "allergic to peanuts" in standing, name
            assert all(word in standing for word in ("shellfish", "wool") if word in said), name
