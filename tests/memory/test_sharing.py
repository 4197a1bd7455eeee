"""A recall's `include`, `where` and `speaker`."""

import pytest


def test_a_teams_memories_are_ranked_with_the_users_and_each_line_says_whose_it_is(memory):
    team = memory.stack.user()
    team.remember("Never deploy on a Friday.", kind="constraint")
    team.hear("I live in Berlin.", "Noted.", "We deploy with Argo.")
    memory.hear("I live in Leeds.", "Noted.", "I deploy my blog with rsync.")
    reply = memory.recall("How do we deploy?", include=[team.id])
    assert {m.user_id for m in reply.memories} == {memory.id, team.id}
    assert [c.user_id for c in reply.constraints] == [team.id]
    marked = {
        word: {team.id in line for line in reply.context.splitlines() if word in line}
        for word in ("Never", "Argo", "rsync", "Leeds")
    }
    assert marked == {"Never": {True}, "Argo": {True}, "rsync": {False}, "Leeds": {False}}
    assert "Berlin" not in reply.standing


def test_a_filter_finds_its_few_matches_among_many_better_ones_and_keeps_constraints(memory):
    memory.publish(
        *({"role": "user", "content": f"The build failed on run {n}."} for n in range(200))
    )
    memory.remember("Never force-push.", kind="constraint")
    memory.hear("Compiling broke on the nightly build.", metadata={"tags": ["ci", "old"], "n": 1})
    for where in ({"tags": "ci"}, {"n": [1.0, 2]}, {"tags": ["old", "x"], "n": 1}):
        reply = memory.recall("Why did the build fail?", where=where)
        assert "nightly" in reply.recalled and "on run" not in reply.recalled
        assert "force-push" in reply.standing
    for where in ({"n": "1"}, {"n": True}, {"tags": "ci", "n": 2}):
        assert memory.recalled("Why did the build fail?", where=where) == []


def test_a_statement_has_the_metadata_that_its_turns_share_and_a_written_one_keeps_its_own(memory):
    memory.hear("I live in Leeds.", metadata={"app": "maps", "device": "phone"})
    memory.hear("I live in Leeds.", metadata={"app": "maps", "device": "laptop"})
    memory.remember("I live in Leeds.", metadata={"source": "crm"})
    assert [m.metadata for m in memory.stored("fact")] == [{"app": "maps"}, {"source": "crm"}]


def test_a_statements_metadata_follows_its_turns_as_they_come_and_go(memory):
    first, second = {"tags": ["a", "b"], "paid": True}, {"tags": ["b", "c"], "paid": 1}
    memory.hear("I live in Leeds.", metadata=first)
    memory.hear("I live in Leeds.", metadata=second, session="second")
    memory.remember("I live in Leeds.")
    assert memory.only("fact").metadata == {"tags": ["b"]}
    memory.client.erase(memory.id, "second")
    assert memory.only("fact").metadata == first


def test_a_filter_covers_later_words_and_the_sessions_latest_turns(memory):
    shown, hidden = {"audience": "customer"}, {"audience": "staff"}
    memory.hear("I own a Vespa.", metadata=shown, session="s")
    memory.hear("I crashed my Vespa.", metadata=shown)
    memory.hear("I sold my Vespa.", metadata=hidden, session="s")
    assert "sold" in memory.recall("Vespa", kinds=["fact"]).context
    assert "crashed" in memory.recall("Vespa", kinds=["fact"], where=shown).context
    reply = memory.recall("Vespa", session_id="s", where=shown)
    assert [turn.text for turn in reply.working] == ["I own a Vespa."]
    assert "sold" not in reply.model_dump_json()


@pytest.mark.parametrize(
    ("asker", "own", "other"), [("Ann", "Leeds", "York"), ("bob", "York", "Leeds")]
)
def test_i_is_the_speaker_and_standing_is_theirs_and_the_groups(memory, asker, own, other):
    memory.hear("I live in Leeds. I'm allergic to Leeds cheese.", name="Ann", at="2025-01-01")
    memory.hear("I live in York. I'm allergic to York ham.", name="Bob", at="2025-01-02")
    memory.remember("Answer in French.", kind="constraint")
    reply = memory.recall("Where do I live?", speaker=asker)
    assert own in reply.memories[0].text
    assert own in reply.standing and "French" in reply.standing and other not in reply.standing
    for query in ("What do you know about me?", "What was the first thing I said?"):
        context = memory.recall(query, speaker=asker).context
        assert own in context and other not in context


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"where": {"n": {"gt": 1}}}, "where.n"),
        ({"where": {"AND": [{"n": 1}]}}, "where.AND"),
        ({"where": {"n": []}}, "where.n"),
        ({"where": {"n": None}}, "where.n"),
        ({"where": ["n"]}, "where"),
        ({"where": {str(n): n for n in range(21)}}, "where"),
        ({"include": list("abcdefghi")}, "include"),
        ({"include": "team"}, "include"),
        ({"space": ""}, "space"),
    ],
)
def test_a_scope_that_cannot_be_read_is_refused_by_its_field(stack, given, field):
    reply = stack.http.post("/v1/recall", json={"user_id": "ada", "query": "q"} | given)
    assert (reply.status_code, reply.json()["error"]["field"]) == (422, field)
