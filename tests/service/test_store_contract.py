"""What the store needs of Qdrant: on Edge, over REST, and on a server if QDRANT_URL is set."""

from contextlib import ExitStack, closing
from datetime import date
from uuid import uuid4

import pytest
from msgspec.structs import replace

from slowwave_worker.clients import make_encoder
from slowwave_worker.domain.ids import id_at, new_run, turn_id
from slowwave_worker.domain.owner import Owner
from slowwave_worker.domain.record import tombstone_of
from slowwave_worker.domain.scope import Scope
from slowwave_worker.domain.user_summary import UserSummary
from slowwave_worker.storage.connections import qdrant_client
from slowwave_worker.storage.qdrant.alias import CollectionAlias
from slowwave_worker.storage.qdrant.collection import Collection
from slowwave_worker.storage.qdrant.edge import EdgeClient
from slowwave_worker.storage.qdrant.repository import Changes, Repository
from slowwave_worker.storage.search import LIVE, Days, Search
from slowwave_worker.storage.setup import every_owner
from tests.rules.builders import POLICY, day, record
from tests.support.scaled import HAS_SERVER, SERVER, qdrant_stand_in
from tests.support.stack import settings_from

ENCODER = make_encoder(settings_from())
ON_A_SERVER = pytest.param(
    "server", marks=pytest.mark.skipif(not HAS_SERVER, reason="no QDRANT_URL")
)


@pytest.fixture(scope="module", params=["edge", "rest", ON_A_SERVER])
def collection(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    with ExitStack() as stack:
        where = SERVER
        if request.param == "rest":
            stand_in = stack.enter_context(qdrant_stand_in(folder))
            stand_in.wait_until_ready()
            where = {"QDRANT_URL": stand_in.url}
        is_edge = request.param == "edge"
        client = closing(EdgeClient(folder)) if is_edge else qdrant_client(settings_from(**where))
        client, name = stack.enter_context(client), f"contract-{uuid4().hex}"
        shards = CollectionAlias(client, name).shards_for_a_new_collection()
        collection = Collection(client, name, shards)
        collection.create(ENCODER.dimensions)
        stack.callback(collection.drop)
        yield collection


class Writer:
    def __init__(self, collection, tenant="t"):
        self.owner = Owner(tenant, uuid4().hex)
        self.stored = Repository(collection, POLICY, Scope(self.owner.key))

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
        self.stored.apply(Changes(written=written, summary=UserSummary(*self.owner)), fence)

    def search(self, query, by="meaning", **options):
        [hits] = self.stored.search(
            [(ENCODER.query(query), Search(("user_turns",), by, 10, **options))]
        )
        return {id_at(*address): score for address, score in zip(*hits, strict=True)}


@pytest.fixture
def mine(collection):
    return Writer(collection)


@pytest.fixture
def theirs(collection):
    return Writer(collection)


def test_records_come_back_whole_and_only_to_their_owner(mine, theirs):
    [turn] = mine.write("A long log. " * 200)
    assert (
        mine.stored.get([turn.id]),
        mine.stored.in_session(turn.session_id),
        mine.stored.count(),
    ) == (
        {turn.id: turn},
        [turn],
        1,
    )
    theirs.stored.apply(Changes(deleted=[turn.id]), 99)
    assert not any(
        [
            theirs.stored.get([turn.id]),
            theirs.stored.in_session(turn.session_id),
            theirs.search("log"),
        ]
    )
    assert list(mine.stored.everything()) == [turn]


@pytest.mark.parametrize("by", ["meaning", "keywords"])
def test_the_nearest_comes_first(mine, by):
    _, heron = mine.write("The invoice is overdue.", "A heron stood in the pond.")
    assert next(iter(mine.search("heron", by))) == heron.id


def test_another_users_words_do_not_change_a_score(mine, theirs):
    mine.write("A heron stood there.", "The invoice is overdue.")
    before = mine.search("heron", "keywords")
    theirs.write(*(f"Heron {n}" for n in range(20)))
    assert mine.search("heron", "keywords") == pytest.approx(before)


def test_a_search_can_be_held_to_some_days(mine):
    mine.write("A heron.", said=0)
    [later] = mine.write("A heron.", said=40)
    assert list(mine.search("heron", days=Days(date(2025, 2, 1)))) == [later.id]


def test_an_earlier_lease_cannot_write_over_a_later_one(mine):
    [turn] = mine.write("A heron.", fence=20)
    mine.put([replace(turn, text="Stale.")], 19)
    mine.stored.apply(
        Changes(
            updated=[replace(turn, pinned=True)], deleted=[turn.id], tombstones=[tombstone_of(turn)]
        ),
        19,
    )
    assert mine.stored.get([turn.id]) == {turn.id: turn}


def test_an_update_keeps_the_vectors_and_a_tombstone_has_none(mine):
    [turn] = mine.write("A heron.")
    mine.stored.apply(Changes(updated=[replace(turn, pinned=True)]), 11)
    assert (list(mine.search("heron")), mine.stored.get([turn.id])[turn.id].pinned) == (
        [turn.id],
        True,
    )
    mine.stored.apply(Changes(tombstones=[tombstone_of(turn)]), 12)
    [point] = mine.stored._collection.retrieve([turn.id], True, vectors=True)
    assert (point.vector or {}, "int8" in point.payload) == ({}, False)


def test_only_due_records_are_swept(mine):
    [old], [new] = mine.write("Old.", said=0), mine.write("New.", said=9)
    assert list(mine.stored.due(day(5))) == [old]
    mine.stored.apply(Changes(updated=[replace(old, tier="episodic", pinned=True)]), 11)
    assert list(mine.stored.due(day(999))) == [new]


def test_listing_is_newest_first_across_pages_and_ties(mine):
    turns = [turn for said in (3, 1, 2) for turn in mine.write(*["hi"] * 4, said=said)]
    listed = list(mine.stored.newest_first(LIVE, batch=3))
    assert listed == sorted(turns, key=lambda turn: (turn.at, turn.id), reverse=True)


def test_erasing_takes_one_owner_and_their_summary(collection):
    gone, kept = Writer(collection, "erasing"), Writer(collection, "erasing")
    gone.write("A heron.")
    kept.write("A heron.")
    gone.stored.erase()
    assert (gone.stored.count(), kept.stored.count()) == (0, 1)
    assert [owner for owner in every_owner(collection) if owner.tenant == "erasing"] == [kept.owner]


def test_many_updates_keep_their_vectors_and_revive_nothing(mine):
    kept, overtaken, gone = mine.write("A heron.", "An egret.", "A stork.")
    mine.put([overtaken], 30)
    mine.stored.apply(Changes(deleted=[gone.id]), 11)
    mine.stored.apply(
        Changes(updated=[replace(t, pinned=True) for t in (kept, overtaken, gone)]), 12
    )
    assert {turn.id: turn.pinned for turn in mine.stored.records()} == {
        kept.id: True,
        overtaken.id: False,
    }
    assert (len(mine.search("bird")), list(mine.search("heron", "keywords"))) == (2, [kept.id])


def test_a_server_is_sent_a_commits_updates_in_one_operation(mine, monkeypatch):
    collection = mine.stored._collection
    if isinstance(collection._client, EdgeClient):
        pytest.skip("Edge does not sync for each operation")
    turns, operations, write = mine.write(*["ok"] * 240), [], collection._write
    monkeypatch.setattr(collection, "_write", lambda one: operations.append(one) or write(one))
    mine.stored.apply(Changes(updated=[replace(turn, pinned=True) for turn in turns]), 11)
    assert (len(operations), all(turn.pinned for turn in mine.stored.records())) == (1, True)
