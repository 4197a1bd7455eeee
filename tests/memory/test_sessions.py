"""A user's chats can be listed and read back."""

import pytest

from slowwave import SlowwaveError


@pytest.mark.parametrize("read_whole", [1000, 0], ids=["short", "long"])
def test_sessions_are_listed_once_each_by_their_latest_turn(memory, monkeypatch, read_whole):
    monkeypatch.setattr("slowwave_worker.manage.sessions.MOST_TURNS_READ_WHOLE", read_whole)
    for session, day in [("a", 1), ("b", 2), ("c", 3), ("a", 4), ("d", 4)]:
        memory.publish(f"Day {day}.", "Noted.", session=session, at=f"2025-03-0{day}")
    memory.hear("Last.", session="d", at="2025-03-05")
    listed, cursor = [], None
    for _ in range(4):
        page = memory.client.sessions(memory.id, limit=1, cursor=cursor)
        listed, cursor = listed + page.sessions, page.next_cursor
    assert cursor is None
    assert [(s.session_id, s.turns, s.opening) for s in listed] == [
        ("d", 3, "Day 4."), ("a", 4, "Day 1."), ("c", 2, "Day 3."), ("b", 2, "Day 2."),
    ]  # fmt: skip


@pytest.mark.parametrize("turns_a_day", [9, 2, 1])
def test_a_session_is_read_in_order_or_around_a_turn(memory, monkeypatch, turns_a_day):
    monkeypatch.setattr("slowwave_worker.manage.listing.SMALLEST_BATCH", 1)
    said = [
        {"role": "user", "content": f"{n}", "id": f"m{n}", "at": f"2025-03-0{1 + n // turns_a_day}"}
        for n in range(9)
    ]
    memory.hear(*said, session="s")

    def read(**options):
        page = memory.client.memories(memory.id, limit=3, **options)
        return "".join(turn.text for turn in page.memories), page.next_cursor

    in_order = {"session_id": "s", "order": "oldest", "kind": ["turn"]}
    start, cursor = read(**in_order)
    assert (start, read(**in_order, cursor=cursor)[0]) == ("012", "345")
    assert read(session_id="s", around="m4")[0] == "345"
    assert read(around=memory.stored("turn")[8].id) == ("78", None)
    with pytest.raises(SlowwaveError, match="no turn with that id"):
        read(around="m4")


def test_a_users_spaces_are_listed_by_their_latest_use(memory):
    for day, space in enumerate(["work", None, "band", "work"], 1):
        memory.publish(f"Day {day}.", space=space, at=f"2025-03-0{day}")
    memory.flush()
    assert memory.client.spaces(memory.id).spaces == ["work", "band"]
