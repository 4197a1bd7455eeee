from tests.support.processes import eventually
from tests.support.stack import running

KEY = "The spare key is under the blue flowerpot."


def uses(memory, count):
    return (
        eventually(lambda: memory.flush() and memory.only("turn").uses >= count)
        and memory.only("turn").uses
    )


def test_a_turn_ages_fades_and_wakes_when_used(memory, clock):
    memory.hear(KEY)
    assert memory.only().tier == "working"
    clock.advance(hours=25)
    assert memory.sweep().to_episodic == 1
    clock.advance(days=90)
    assert memory.recall("spare key").memories[0].status == "dormant", (
        "ranking does not wait for the sweep"
    )
    assert (memory.sweep().to_dormant, memory.sweep().changes) == (1, [])
    memory.recall("Where is the spare key?", reinforce=True)
    assert uses(memory, 1) == 1
    assert (memory.only().status, round(memory.only().strength, 2)) == ("active", 1)


def test_a_dormant_record_ranks_below_a_live_one(memory, clock):
    memory.hear("Locker 7 holds the tent.", at=clock.ago(days=200))
    memory.hear("Locker 9 holds the tent.", at=clock.ago(days=50))
    assert [m.status for m in memory.recall("tent locker").memories] == ["active", "dormant"]


def test_a_recall_for_the_context_alone_gives_the_same_text_and_counts_uses(memory):
    memory.hear(KEY, session="s")
    memory.client.remember(memory.id, "Is allergic to sesame.", kind="constraint")
    whole = memory.recall("Where is the spare key?")
    lean = memory.recall("Where is the spare key?", only_context=True, reinforce=True)
    assert whole.memories
    assert whole.constraints
    assert lean == whole.model_copy(update={"memories": [], "supporting": [], "constraints": []})
    assert uses(memory, 1) == 1


def test_a_use_counts_once_a_session_or_once_a_day(memory, clock):
    memory.hear(KEY)
    memory.client.recall(memory.id, "spare key", session_id="not-counted", now=clock())
    for session in ("a", "a", "b", None, None):
        memory.client.recall(memory.id, "spare key", session_id=session)
    assert uses(memory, 3) == 3
    clock.advance(days=1)
    memory.client.recall(memory.id, "spare key")
    assert uses(memory, 4) == 4


def test_a_dry_run_looks_ahead_and_changes_nothing(memory, clock):
    memory.hear(KEY)
    before = memory.everything()
    swept = memory.sweep(dry_run=True, now=clock.ago(days=-120))
    assert (swept.to_episodic, swept.to_dormant, swept.changes[0].memory_id) == (
        1,
        1,
        memory.only().id,
    )
    assert memory.everything() == before


def test_pinned_and_important_records_never_fade(memory, clock):
    memory.hear("We decided to rent the barn.", importance=0.95)
    memory.hear(KEY)
    memory.client.change(memory.stored("turn")[1].id, pinned=True)
    clock.advance(days=400)
    assert memory.sweep().to_dormant == 0
    assert memory.only("note").importance == 0.95
    assert memory.only(pinned=True).strength == 1


def test_being_cited_is_a_reference(memory):
    first = memory.client.remember(memory.id, "The pool is capped at 40.", kind="note")
    second = memory.client.remember(
        memory.id, "Alerts fire near the cap.", kind="note", cites=[first.id]
    )
    assert memory.client.memory(first.id).references == 1
    memory.client.forget(second.id)
    assert memory.client.memory(first.id).references == 0


def test_an_idle_session_is_distilled_without_a_flush(memory, clock):
    memory.publish("I play the oboe.")
    eventually(memory.stored)
    assert memory.profile() == []
    clock.advance(minutes=2)
    assert eventually(memory.profile) == ["I play the oboe."]


def test_beat_sweeps_and_retention_applies_to_what_was_already_dormant(tmp_path):
    with running(tmp_path, SLOWWAVE_SWEEP_INTERVAL_S="0.3") as stack:
        memory = stack.user("u")
        memory.hear(KEY, "Noted, the flowerpot.", "I play the oboe.", at=stack.clock.ago(days=300))
        eventually(lambda: len(memory.stored(status="dormant")) == 3)
    with running(tmp_path, SLOWWAVE_RETENTION_DAYS="30") as stack:
        memory = stack.user("u")
        assert memory.sweep().deleted == 0
        stack.clock.advance(days=31)
        assert memory.sweep().deleted == 3
        assert memory.only().text == "I play the oboe."
