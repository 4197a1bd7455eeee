"""Many memories are written in one call, which is safe to send again."""

import pytest

from slowwave import Client, SlowwaveError


def test_a_batch_supersedes_in_its_own_order_and_sending_it_again_changes_nothing(memory):
    memory.remember("I have a cat.")
    batch = [
        {"id": 1, "text": "On the free plan.", "attribute": "plan", "value": "free"},
        {"id": 2, "text": "On the pro plan.", "attribute": "plan", "value": "pro"},
        {"id": 3, "text": "I have a cat."},
        {"id": 4, "text": "Visited the showroom.", "kind": "episode"},
    ]
    written = memory.client.remember_many(memory.id, batch).memories
    assert [m.status for m in written] == ["superseded", "active", "active", "active"]
    assert len(memory.stored()) == 4
    memory.client.forget_many(memory.id, [m.id for m in written[2:]])
    again = memory.client.remember_many(memory.id, batch)
    assert (again.memories, again.duplicates) == ([], ["1", "2", "3", "4"])
    assert memory.profile() == ["On the pro plan."]
    assert memory.client.remember_many(memory.id, batch, space="other").duplicates == []


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({"text": " "}, "text"),
        ({"text": "Later.", "at": "2999-01-01"}, "at"),
        ({"text": "Twice.", "id": "new"}, "id"),
        ({"text": "Other words.", "id": "old"}, "id"),
        ({"text": "Everywhere.", "space": "*"}, "space"),
        ({"text": "Builds on.", "cites": ["00000000-0000-0000-0000-000000000000"]}, "cites"),
    ],
)
def test_one_bad_item_is_named_and_nothing_is_stored(memory, bad, field):
    memory.client.remember_many(memory.id, [{"id": "old", "text": "Keeps goats."}])
    with pytest.raises(SlowwaveError) as refusal:
        memory.client.remember_many(memory.id, [{"id": "new", "text": "Keeps bees."}, bad])
    assert refusal.value.field == f"memories.1.{field}"
    assert memory.profile(space="*") == ["Keeps goats."]


def test_a_tenants_fields_can_be_loaded_and_hold_as_the_tenant_said(stack):
    desk = Client(stack.url, stack.client.create_key(tenant="loaded", scopes=["admin"]).secret)
    desk.set_extraction(fields=[{"name": "plan", "single": True}, {"name": "open_ticket"}])
    values = [("plan", "Free"), ("plan", "Pro"), ("open_ticket", "T-1"), ("Open ticket", "T-2")]
    desk.remember_many(
        "ada", [{"text": f"{a}: {v}", "attribute": a, "value": v} for a, v in values]
    )
    standing = desk.recall("ada", "hi").standing
    assert [value for _, value in values if value in standing] == ["Pro", "T-1", "T-2"]


def test_an_allergy_that_is_loaded_without_a_kind_is_in_every_prompt(memory):
    batch = [
        {"text": "Is allergic to peanuts"},
        {"text": "User is allergic to wool", "kind": "fact"},
        {"text": "Plays the oboe"},
    ]
    written = memory.client.remember_many(memory.id, batch).memories
    assert [m.kind for m in written] == ["constraint", "fact", "fact"]
    assert "peanuts" in memory.recall("Book me a table").standing


@pytest.mark.parametrize(
    ("kind", "texts"),
    [
        ("constraint", ["Allergic to peanuts", "Severe nut allergy; carries an EpiPen"]),
        ("constraint", ["Does not eat prawns because of an allergy", "Es alérgica al marisco"]),
        ("constraint", ["Vegan", "Is vegetarian", "User has asthma", "Ada Quill can't eat gluten"]),
        ("constraint", ["Has diabetes, no known allergies", "Cannot eat figs - severe allergy"]),
        ("constraint", ["Not allergic to eggs but allergic to nuts", "No pets: allergic to cats"]),
        ("constraint", ["Doesn't eat shrimp (allergic)", "Has no limits except a kiwi allergy"]),
        ("fact", ["Has no allergies or intolerances", "Has no tree-nut allergy"]),
        ("fact", ["Is not allergic to eggs", "Has no known allergies", "Works as an allergist"]),
        ("fact", ["Wants a vegan recipe", "Lives in Porto", "Is no longer vegetarian"]),
    ],
)
def test_another_services_constraints_are_told_from_its_facts(memory, kind, texts):
    written = memory.client.remember_many(memory.id, [{"text": text} for text in texts]).memories
    assert {m.text: m.kind for m in written} == dict.fromkeys(texts, kind)


def test_an_item_that_is_only_text_is_refused_by_its_place(memory):
    with pytest.raises(SlowwaveError, match=r"memories\.0"):
        memory.client.remember_many(memory.id, ["Keeps bees."])
