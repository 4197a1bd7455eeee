"""Random calls, against a plain model of who may see what.

Tenants, users and spaces all say much the same, so that they would merge, supersede and link if
they could. Each sentence has a mark of its own, which is looked for in all that leaves the server.
"""

import json
import random
import re
from itertools import count, product
from typing import NamedTuple
from uuid import uuid4

import pytest

from slowwave import Client
from tests.support.model import answer, item, turns_in

USERS, SPACES = ("ada", "team"), (None, "work", "play")
SENTENCES = {
    "home": "I live in {}.",
    "allergy": "I'm allergic to {}.",
    "sister": "My sister {} is a vet.",
    "news": "I have since left that town for {}.",
    "written": "The locker is called {}.",
}
QUERIES = (
    "Where do I live?", "What does my sister do?", "and what about her?", "Which locker?", "hi",
    "What do you know about me?", "Where did we leave off?", "Summarise today",
    "What was the first thing I said?", "Where did I use to live?",
)  # fmt: skip
MARK = re.compile(r"zq\d{3}", re.IGNORECASE)
LATER_WORDS_OF_A_CONSTRAINT = re.compile(r'(allergic to \w+\.\\")( \(said later[^)]*\))+')
CALLS = 30


class Said(NamedTuple):
    tenant: str
    user: str
    space: str | None
    topic: str
    what: str

    @property
    def session(self):
        return f"{self.space}-{self.topic}"  # every user has sessions of these names


class World:
    def __init__(self, stack, chance):
        self.stack, self.said, numbers = stack, {}, count(100)
        self.tenants = [uuid4().hex for _ in range(2)]
        self.keys = {
            (tenant, user): stack.client.create_key(
                tenant=tenant, user_id=user, may_forget=True, scopes=None if user else ["admin"]
            ).secret
            for tenant, user in product(self.tenants, (None, *USERS))
        }
        self.admins = {t: Client(stack.url, self.keys[t, None], timeout_s=60) for t in self.tenants}
        places = list(product(self.tenants, USERS, SPACES))
        for topic in "xy":
            for tenant, user, space in chance.sample(places, len(places)):
                marks = {what: f"Zq{next(numbers)}" for what in SENTENCES}
                for what, mark in marks.items():
                    self.said[mark.lower()] = Said(tenant, user, space, topic, what)
                *turns, written = (SENTENCES[what].format(mark) for what, mark in marks.items())
                admin, metadata = self.admins[tenant], {"metadata": {"topic": topic}}
                messages = [{"role": "user", "content": text} | metadata for text in turns]
                admin.publish(user, f"{space}-{topic}", messages, space=space)
                admin.remember(user, written, space=space, **metadata)
            assert all(admin.flush(timeout_s=60).done for admin in self.admins.values())

    def found_in(self, text):
        return {self.said[mark.lower()] for mark in MARK.findall(text)}

    def of(self, tenant, users, spaces):
        return {
            s
            for s in self.said.values()
            if s.tenant == tenant and s.user in users and s.space in spaces
        }


def seen_from(space):
    return SPACES if space == "*" else (None, space)


def exactly(space):
    return SPACES if space in (None, "*") else (space,)


def distil(request):
    items, names = [], []
    for number, _, text in turns_in(request):
        mark, said = MARK.search(text)[0], {"turns": [number], "quote": text}
        if "allergic" in text:
            items.append(item(text, "allergy", mark, kind="constraint", **said))
        elif "sister" in text:
            items.append(item(text, "job", "vet", subject=mark, **said))
            names.append({"name": mark, "aliases": ["my sister"]})
        else:
            items.append(item(text, "home", mark, single=True, **said))
    return answer(*items, names=names, summary=" ".join(each["text"] for each in items))


def check_a_recall(world, chance, http, tenant, user, may_include):
    space, topic = chance.choice((*SPACES, "*")), chance.choice((None, "x", "y"))
    include = chance.choice(([], [*USERS]))
    session = chance.choice([None, *sorted({s.session for s in world.said.values()})])
    asked = {"user_id": user, "space": space, "include": include, "session_id": session}
    asked |= {"where": topic and {"topic": topic}, "reinforce": False}
    reply = http.post("/v1/recall", json=asked | {"query": chance.choice(QUERIES)})
    if include and not may_include:
        assert (reply.status_code, world.found_in(reply.text)) == (403, set())
        return
    seen = world.of(tenant, [user, *include], seen_from(space))
    matching = {s for s in seen if topic in (None, s.topic)}
    constraints = {s for s in seen if s.what == "allergy"}
    assert world.found_in(reply.text) <= seen
    filtered = LATER_WORDS_OF_A_CONSTRAINT.sub(r"\1", reply.text)
    assert world.found_in(filtered) <= matching | constraints
    assert world.found_in(json.dumps(reply.json()["constraints"])) == constraints

    lockers = [mark for mark, s in world.said.items() if s in matching and s.what == "written"]
    reply = http.post(
        "/v1/recall", json=asked | {"query": f"Which locker is {chance.choice(lockers)}?"}
    )
    assert world.found_in(reply.request.content.decode()) <= world.found_in(reply.json()["context"])


def check_the_other_reads(world, chance, http, tenant, user):
    space = chance.choice((*SPACES, "*"))
    asked = {"user_id": user} | ({"space": space} if space else {})
    seen, listed = (world.of(tenant, [user], rule(space)) for rule in (seen_from, exactly))
    constraints = {s for s in seen if s.what == "allergy"}
    for path in ("/v1/profile", "/v1/graph"):
        assert constraints <= world.found_in(http.get(path, params=asked).text) <= seen
    listing = http.get("/v1/memories", params=asked | {"limit": 1000})
    assert world.found_in(listing.text) == listed
    exported = b"".join(world.admins[tenant].export(user, space=space)).decode()
    assert world.found_in(exported) == listed
    openings = world.found_in(http.get("/v1/sessions", params=asked).text)
    assert openings == {s for s in listed if s.what == "home"}
    in_order = {"session_id": "work-x", "order": "oldest"}
    session = world.found_in(http.get("/v1/memories", params=asked | in_order).text)
    assert {s for s in listed if s.session == "work-x" and s.what != "written"} <= session <= listed
    offered = world.found_in(http.post("/v1/forget", json=asked | {"query": "my sister"}).text)
    assert {s for s in listed if s.what == "sister"} <= offered <= listed

    memory = chance.choice(listing.json()["memories"])
    for (keys_tenant, keys_user), key in world.keys.items():
        headers = {"Authorization": f"Bearer {key}"}
        reply = http.get(f"/v1/memories/{memory['id']}", headers=headers)
        is_theirs = keys_tenant == tenant and keys_user in (None, user)
        assert reply.status_code == (200 if is_theirs else 404)
        assert world.found_in(reply.text) <= world.of(tenant, [user] * is_theirs, [memory["space"]])


def check_the_prompts(world, model):
    for request in model.requests:
        [own] = {s[:3] for s in world.found_in(json.dumps(turns_in(request)))}
        assert world.found_in(json.dumps(request)) <= world.of(own[0], [own[1]], (None, own[2]))
    for request in (*model.comparisons, *model.questions):
        assert len({s[:3] for s in world.found_in(json.dumps(request))}) == 1
    assert model.requests and model.comparisons


@pytest.mark.parametrize("distiller", ["rules", "llm"])
def test_nothing_is_seen_outside_its_scope(request, model, distiller):
    chance, model.script = random.Random(distiller), distil
    world = World(request.getfixturevalue(f"{distiller}_stack"), chance)
    clients = {whose: world.stack.http_with(key) for whose, key in world.keys.items()}
    for _ in range(CALLS):
        tenant, user = chance.choice(world.tenants), chance.choice(USERS)
        keys_user = chance.choice((None, None, user))
        http = clients[tenant, keys_user]
        check_a_recall(world, chance, http, tenant, user, may_include=keys_user is None)
        if chance.random() < 0.3:
            check_the_other_reads(world, chance, http, tenant, user)
    if distiller == "llm":
        check_the_prompts(world, model)
    for tenant, admin in world.admins.items():
        feed = admin.changes(limit=1000)
        own = {m.id for user in USERS for m in admin.memories(user, limit=1000).memories}
        assert feed.changes and {change.memory_id for change in feed.changes} <= own
        assert not world.found_in(feed.model_dump_json())
        for user in USERS:
            refused = admin.rejections(user).model_dump_json()
            assert world.found_in(refused) <= world.of(tenant, [user], SPACES)
            admin.erase(user)
