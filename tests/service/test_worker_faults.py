"""Faults injected into the pipeline's own steps."""

import threading

import pytest

from slowwave.requests import Sweep
from slowwave_worker.errors import Unavailable
from slowwave_worker.storage.qdrant.repository import Changes, Repository
from tests.support.model import answer, item
from tests.support.processes import eventually


def failing_once(monkeypatch, owner, name, error):
    real, left = getattr(owner, name), [error]

    def flaky(*args, **kwargs):
        if left:
            raise left.pop()
        return real(*args, **kwargs)

    monkeypatch.setattr(owner, name, flaky)
    return left


class Stall:
    """Holds the first write that `chosen` picks just before it reaches the store."""

    def __init__(self, monkeypatch, chosen):
        self.reached, self.resume, self.done = (threading.Event() for _ in range(3))
        apply = Repository.apply

        def stalled(stored, changes, fence):
            mine = chosen([record for record, _ in changes.written]) and not self.reached.is_set()
            if mine:
                self.reached.set()
                self.resume.wait(60)
            apply(stored, changes, fence)
            if mine:
                self.done.set()

        monkeypatch.setattr(Repository, "apply", stalled)

    def outlive_leases(self, memory):
        assert self.reached.wait(30)
        state, owner_key = memory.stack.services.redis, memory.owner.key
        leases = memory.stack.redis.keys(f"slowwave:lease:*{owner_key}*")
        memory.stack.redis.delete(*leases)
        with state.database.transaction() as transaction:
            for _, _, queue, job_id in (key.split(":", 3) for key in leases):
                if queue != "write":
                    getattr(state, f"{queue}_queue").jobs.revoke(transaction, job_id)

    def finish(self):
        self.resume.set()
        assert self.done.wait(30)


def test_one_failed_embedding_loses_nothing(memory, monkeypatch):
    left = failing_once(
        monkeypatch, memory.stack.services.encoder.embedder, "embed", RuntimeError()
    )
    memory.hear("One heron.", "Two egrets.", "Three storks.")
    assert (left, len(memory.stored("turn"))) == ([], 3)


def test_a_turn_that_cannot_be_indexed_is_parked_alone(memory, monkeypatch):
    embedder = memory.stack.services.encoder.embedder
    embed, failures = embedder.embed, []
    monkeypatch.setattr(
        embedder,
        "embed",
        lambda texts: failures.append(1) or 1 / 0 if "Poison." in texts else embed(texts),
    )
    memory.publish(*(f"Heron {n}." for n in range(5)), "Poison.", "Three storks.")
    assert (memory.flush().parked, len(memory.stored("turn")), len(failures)) == (1, 6, 9)
    monkeypatch.undo()
    memory.client.replay(memory.id)
    assert (memory.flush().parked, len(memory.stored("turn"))) == (0, 7)


@pytest.mark.parametrize(
    ("queue", "acknowledgement"), [("index_queue", "remove"), ("distil_queue", "finish")]
)
def test_dying_between_write_and_acknowledgement_makes_no_copy(
    llm, model, monkeypatch, queue, acknowledgement
):
    wordings = iter(
        [
            item("Plays the oboe.", "plays", "oboe"),
            item("The oboe is what they play.", "instrument", "the oboe", kind="preference"),
        ]
    )
    model.script = lambda _: answer(
        next(wordings), summary="A chat about playing oboe in a village band."
    )
    left = failing_once(
        monkeypatch, getattr(llm.stack.services.redis, queue), acknowledgement, Unavailable("redis")
    )
    llm.hear("I play the oboe in our village band.")
    assert (left, len(llm.stored("turn")), len(llm.profile()), len(llm.stored("episode"))) == (
        [],
        1,
        1,
        1,
    )


def test_a_worker_that_lost_its_lease_overwrites_nothing(memory, monkeypatch):
    stall = Stall(monkeypatch, bool)
    memory.publish("The heron is back.")
    stall.outlive_leases(memory)
    memory.flush()
    memory.client.forget(memory.only().id)
    stall.finish()
    assert "heron" not in memory.everything()


def test_a_late_distiller_leaves_no_second_copy(llm, model, monkeypatch):
    model.says(item("Plays the oboe.", "plays", "oboe"))
    stall = Stall(monkeypatch, lambda records: any(r.kind == "fact" for r in records))
    llm.publish("I play the oboe.")
    eventually(lambda: llm.client.flush(llm.id, timeout_s=0.1) and stall.reached.is_set())
    stall.outlive_leases(llm)
    llm.flush()
    stall.finish()
    assert eventually(lambda: llm.flush() and llm.profile() == ["Plays the oboe."])


def test_a_late_write_does_not_bring_back_an_erased_user(memory, monkeypatch):
    stall = Stall(monkeypatch, bool)
    memory.publish("The heron is back.")
    stall.outlive_leases(memory)
    memory.client.erase(memory.id)
    stall.finish()
    assert eventually(lambda: not memory.stored() and not memory.client.users(memory.id).users)


def test_the_sweep_erases_a_write_that_reached_the_store_after_its_users_erasure(memory):
    """As when a frozen node thaws: nobody is left waiting for the write, to take it back."""
    services = memory.stack.services
    memory.hear("The heron is back.")
    stored = services.store.of(memory.owner.key)
    [turn] = stored.turns()
    with services.store.writing(memory.owner.key) as work:
        fence = work.lease.fence
    memory.client.erase(memory.id)
    memory.hear("An egret came.")
    stored.apply(
        Changes(written=[(turn, services.encoder.passages([turn.text])[turn.text])]), fence
    )
    assert len(memory.stored("turn")) == 2
    services.sweeper.sweep(None, Sweep())
    assert memory.only("turn").text == "An egret came."


def test_a_turn_whose_write_failed_is_written_again_even_if_it_can_be_read(memory, monkeypatch):
    apply, writes = Repository.apply, []

    def reaching_one_replica(stored, changes, fence):
        apply(stored, changes, fence)
        writes.extend(record.text for record, _ in changes.written if record.kind == "turn")
        if len(writes) == 1:
            raise Unavailable("qdrant")

    monkeypatch.setattr(Repository, "apply", reaching_one_replica)
    memory.hear("The heron is back.")
    assert writes == [memory.only("turn").text] * 2
