"""Export lines that no server wrote."""

import json
from functools import reduce
from pathlib import Path

import pytest

from slowwave_worker.domain.ids import new_id
from slowwave_worker.domain.user_summary import summary_id

FORMAT_1 = Path(__file__).parents[1] / "data" / "format-1.jsonl"


@pytest.fixture(params=[1, 2])
def fact(request, memory):
    """A record of this user's, in each format."""
    if request.param == 1:
        records = [json.loads(line).get("record", {}) for line in FORMAT_1.read_text().splitlines()]
        old = next(record for record in records if record.get("kind") == "fact")
        return old | {"id": new_id(), "user_id": memory.id}
    fields = {"is": "statement", "kind": "fact", "tier": "semantic", "text": "Keeps bees."}
    return fields | memory.owner._asdict() | {"id": new_id(), "at": "2025-01-01T00:00:00Z"}


def test_a_record_that_would_break_later_calls_is_refused(memory, fact):
    def restore(record):
        return memory.stack.http.post("/v1/restore", content=json.dumps({"record": record}))

    for damage in [
        {"uses": 2**31},
        {"id": summary_id(memory.owner.key)},
        {"user_id": ""},
        {"cited_by": ["ffffffff-ffff-ffff-ffff-fffffffff000"]},
        {"metadata": reduce(lambda inner, _: {"a": inner}, range(300), {})},
    ]:
        assert restore(fact | damage).status_code == 422, list(damage)
    assert restore(fact).json()["restored"] == 1
    assert memory.only("fact").text == fact["text"]
