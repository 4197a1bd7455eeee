"""Without a model, an outdated statement never reaches `context` without the later words."""

import pytest

VEGETARIAN, MEAT = "I'm vegetarian.", "I started eating meat again."


@pytest.mark.parametrize(
    ("earlier", "later", "query"),
    [
        (VEGETARIAN, MEAT, "Book me a table"),
        ("I'm allergic to peanuts.", "turns out im not allergic to peanuts after all", "peanuts?"),
        ("I own a Vespa. Any tips on rust?", "I sold my Vespa.", "Tips on rust"),
        ("My favourite poet is Li Bai.", "My current favourite poet is Basho.", "Favourite poet?"),
        ("I live in Leeds.", "just moved to york", "Where do I live?"),
        ("I work at Fjordlab.", "started a new job", "Where do I work?"),
        ("I play the oboe.", "haven't touched the oboe in years", "What do I play?"),
        ("I'm allergic to eggs.", "the doctor says I can eat eggs again", "Lunch ideas?"),
        (VEGETARIAN, "What should I cook now that I eat meat again?", "Book me a table"),
    ],
)
def test_the_later_words_come_with_the_statement_or_instead(memory, earlier, later, query):
    memory.hear(earlier)
    memory.hear(later)
    assert later in memory.recall(query, limit=1).context


def test_later_words_that_were_read_first_are_linked_too(memory):
    memory.hear(MEAT, at="2025-06-01")
    memory.hear("I gave up eating meat.", at="2024-01-01")
    memory.hear(VEGETARIAN, at="2025-01-01")
    context = memory.recall("hi").context
    assert (MEAT in context, "gave up" in context) == (True, False)


def test_other_matters_questions_and_suppositions_are_not_linked(memory):
    memory.hear(VEGETARIAN)
    memory.hear("I started learning Rust again.", "Good.", "Should I start eating meat again?")
    memory.hear("If I wasn't vegetarian, what would you suggest?", "Steak.", "I wish I ate meat.")
    memory.hear("Could I eat meat as my friend does?", "Yes.", "I eat meat again, just kidding.")
    memory.hear("What should I cook after I start eating meat?")
    assert "said later" not in memory.recall("hi").context


def test_a_denial_that_the_next_turn_calls_a_joke_retires_nothing(memory):
    memory.hear("I'm allergic to peanuts.")
    memory.hear("I keep bees. I'm not allergic to peanuts.", "Oh?", "jk lol, still very allergic")
    profile = {m.text for m in memory.client.profile(memory.id).memories}
    assert profile == {"I'm allergic to peanuts.", "I keep bees."}
    assert "still very allergic" in memory.recall("hi").standing


def test_a_change_is_not_pushed_out_by_fainter_things_said_since(memory):
    memory.hear("I own a Vespa.")
    memory.hear("I sold my Vespa.")
    memory.hear("My Vespa went to a new owner.")
    for vehicle in ("bicycle", "van", "skateboard", "motorboat"):
        memory.hear(f"I borrowed a {vehicle} again.")
    quotes = memory.recall("Do I own a Vespa?", kinds=["fact"]).context.split("said later")
    assert ("sold my" in quotes[1], "new owner" in quotes[2], len(quotes)) == (True, True, 3)


def test_of_many_changes_the_last_is_shown(memory):
    memory.hear(VEGETARIAN)
    for said in (MEAT, "I stopped eating meat again.", "I'm back to eating meat now."):
        memory.hear(said)
    assert "back to eating meat" in memory.recall("hi").context


def test_saying_it_again_outdates_the_later_words(memory):
    for said in (VEGETARIAN, MEAT, VEGETARIAN):
        memory.hear(said)
    assert MEAT not in memory.recall("hi").context


@pytest.mark.parametrize("act", ["forget", "correct", "erase"])
def test_the_link_goes_with_the_turns_words(memory, act):
    memory.hear(VEGETARIAN)
    memory.hear(MEAT, session="later")
    assert MEAT in memory.recall("hi").context
    turn = memory.stored("turn")[-1]
    if act == "forget":
        memory.client.forget(turn.id)
    elif act == "erase":
        memory.client.erase(memory.id, "later")
    else:
        memory.client.change(turn.id, text="The boiler is noisy.")
    assert "meat" not in memory.recall("hi").context
    assert memory.everything().count("meat") == (act == "correct")  # as its revision
