"""What the store needs of Qdrant: on Edge, over REST, and on a server if QDRANT_URL is set."""

import os
from contextlib import ExitStack, closing
from datetime import date
from uuid import uuid4

import pytest
from msgspec.structs import replace

from slowwave_worker import wiring
from slowwave_worker.domain.ids import Owner, new_run, turn_id
from slowwave_worker.storage.qdrant.collection import Collection
from slowwave_worker.storage.qdrant.points import DENSE, LIVE, SPARSE, in_session
from slowwave_worker.storage.qdrant.repository import Account, Changes, Search, Store
from tests.rules.builders import POLICY, day, record
from tests.support.scaled import qdrant_stand_in
from tests.support.stack import settings_from

SERVER = {name: value for name, value in os.environ.items() if name.startswith("QDRANT_")}
ENCODER = wiring.make_encoder(settings_from())
ON_A_SERVER = pytest.param(
    "server", marks=pytest.mark.skipif("QDRANT_URL" not in SERVER, reason="no QDRANT_URL")
)


@pytest.fixture(scope="module", params=["edge", "rest", ON_A_SERVER])
def store(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    with ExitStack() as stack:
        where = SERVER
        if request.param == "rest":
            where = {"QDRANT_URL": stack.enter_context(qdrant_stand_in(folder)).url}
        client = wiring.qdrant_client(
            settings_from(**where), folder if request.param == "edge" else None
        )
        collection = Collection(stack.enter_context(closing(client)), f"contract-{uuid4().hex}")
        collection.create(ENCODER.dimensions)
        stack.callback(collection.drop)
        yield Store(lambda: collection, POLICY)


class Writer:
    def __init__(self, store, tenant="t"):
        self.owner = Owner(tenant, uuid4().hex)
        self.shelves = store.of(self.owner)

    def write(self, *texts, said=0, fence=10):
        turns = [
            record(
                "turn",
                text,
                said=said,
                role="user",
                id=turn_id(new_run(), 1),
                **self.owner._asdict(),
            )
            for text in texts
        ]
        self.put(turns, fence)
        return turns

    def put(self, turns, fence):
        encoded = ENCODER.passages([turn.text for turn in turns])
        written = [(turn, encoded[turn.text]) for turn in turns]
        self.shelves.apply(Changes(written=written, account=Account(*self.owner)), fence)

    def search(self, query, using=DENSE, **options):
        [hits] = self.shelves.search(
            [(ENCODER.probe(query), Search(["said"], using, 10, **options))]
        )
        return {str(hit.id): hit.score for hit in hits}


@pytest.fixture
def mine(store):
    return Writer(store)


@pytest.fixture
def theirs(store):
    return Writer(store)


def test_records_come_back_whole_and_only_to_their_owner(mine, theirs):
    [turn] = mine.write("A long log. " * 200)
    labels = [in_session(turn.sources[0].session_id)]
    assert (mine.shelves.get([turn.id]), mine.shelves.find(labels), mine.shelves.count()) == (
        {turn.id: turn},
        [turn],
        1,
    )
    theirs.shelves.apply(Changes(deleted=[turn.id]), 99)
    assert not any(
        [theirs.shelves.get([turn.id]), theirs.shelves.find(labels), theirs.search("log")]
    )
    assert list(mine.shelves.all()) == [turn]


@pytest.mark.parametrize("using", [DENSE, SPARSE])
def test_the_nearest_comes_first(mine, using):
    _, heron = mine.write("The invoice is overdue.", "A heron stood in the pond.")
    assert next(iter(mine.search("heron", using))) == heron.id


def test_another_users_words_do_not_change_a_score(mine, theirs):
    mine.write("A heron stood there.", "The invoice is overdue.")
    before = mine.search("heron", SPARSE)
    theirs.write(*(f"Heron {n}" for n in range(20)))
    assert mine.search("heron", SPARSE) == pytest.approx(before)


def test_a_search_can_be_held_to_some_days(mine):
    mine.write("A heron.", said=0)
    [later] = mine.write("A heron.", said=40)
    assert list(mine.search("heron", days=(date(2025, 2, 1), None))) == [later.id]


def test_an_earlier_lease_cannot_write_over_a_later_one(mine):
    [turn] = mine.write("A heron.", fence=20)
    mine.put([replace(turn, text="Stale.")], 19)
    mine.shelves.apply(
        Changes(updated=[replace(turn, pinned=True)], deleted=[turn.id], buried=[turn.tombstone()]),
        19,
    )
    assert mine.shelves.get([turn.id]) == {turn.id: turn}


def test_an_update_keeps_the_vectors_and_a_tombstone_has_none(mine):
    [turn] = mine.write("A heron.")
    mine.shelves.apply(Changes(updated=[replace(turn, pinned=True)]), 11)
    assert (list(mine.search("heron")), mine.shelves.get([turn.id])[turn.id].pinned) == (
        [turn.id],
        True,
    )
    mine.shelves.apply(Changes(buried=[turn.tombstone()]), 12)
    [point] = mine.shelves._collection.retrieve([turn.id], True, vectors=True)
    assert (point.vector or {}, "thumb" in point.payload) == ({}, False)


def test_only_due_records_are_swept(store, mine):
    [old], [new] = mine.write("Old.", said=0), mine.write("New.", said=9)
    assert list(mine.shelves.due(day(5))) == [old]
    assert mine.owner.key in store.owners_due("t", day(5))
    mine.shelves.apply(Changes(updated=[replace(old, tier="episodic", pinned=True)]), 11)
    assert list(mine.shelves.due(day(999))) == [new]


def test_listing_is_newest_first_across_pages_and_ties(mine):
    turns = [turn for said in (3, 1, 2) for turn in mine.write(*["hi"] * 4, said=said)]
    listed = list(mine.shelves.newest_first(LIVE, [], None, batch=3))
    assert listed == sorted(turns, key=lambda turn: (turn.at, turn.id), reverse=True)


def test_erasing_takes_one_owner_and_their_account(store):
    gone, kept = Writer(store, "erasing"), Writer(store, "erasing")
    gone.write("A heron.")
    kept.write("A heron.")
    gone.shelves.erase()
    assert (gone.shelves.count(), kept.shelves.count()) == (0, 1)
    assert [account.user_id for account in store.accounts("erasing")] == [kept.owner.user_id]
    assert [owner for owner in store.every_owner() if owner.tenant == "erasing"] == [kept.owner]
