"""A listing's filters are exact, and the store applies them."""

from itertools import product
from typing import get_args
from unittest import mock

from slowwave.fields import State, Tier
from slowwave_worker.storage.qdrant import scoping


def test_each_tier_and_status_lists_just_the_memories_that_have_it(memory, clock):
    memory.hear("I live in Leeds.", "Locker 7 holds the tent.", at=clock.ago(days=200))
    memory.hear("I live in Porto.", "I have a cold this week.")
    memory.hear("I'm in Rome this week.")
    memory.remember("The boiler was serviced.", kind="note")
    memory.sweep()
    current = memory.stored(status="active")
    clock.advance(days=30)  # with no sweep, so that what lapses is not written again
    everything = memory.stored()
    assert {m.id for m in current} & {m.id for m in everything if m.status == "superseded"}
    assert len({(m.tier, m.status) for m in everything}) >= 5
    for tier, status in product([None, *get_args(Tier)], [None, *get_args(State)]):
        wanted = [m.id for m in everything if tier in (None, m.tier) and status in (None, m.status)]
        assert [m.id for m in memory.stored(tier=tier, status=status)] == wanted, (tier, status)


def test_a_filter_that_nothing_passes_reads_no_record(memory):
    memory.hear("Locker 7 holds the tent.", "Noted.")
    with mock.patch.object(scoping, "decode_record", wraps=scoping.decode_record) as decode:
        assert memory.stored(status="superseded") == memory.stored(tier="semantic") == []
        assert not decode.called
        assert memory.stored(tier="working")
        assert decode.called
